"""Rows about what predicts a target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from pgdep.results import Row


class LeadingValue(TypedDict):
    """A value of x among whose `x_total` rows a value of y has `lift` times its usual `rate`."""

    x_value: str | None
    y_value: str
    x_total: int
    rate: float
    lift: float


@dataclass(frozen=True, repr=False)
class Driver(Row):
    """How well x predicts the target y, alone and in a greedy combination."""

    leading = ("x", "mu", "p_value", "step", "gain", "combined_mu", "same_as", "status", "note")
    spare = ("combined_mu",)

    x: str
    y: str
    mu: float | None
    step: int | None
    gain: float | None
    same_as: str | None
    leak: bool
    identifier: bool
    p_value: float | None
    q_value: float | None
    log10_p: float | None
    gain_p: float | None
    combined_mu: float | None
    tau: float | None
    n: int | None
    status: str
    x_levels: int | None
    unit: str | None
    x_bins: str | None
    y_bins: str | None
    sample: float | None
    leading_values: list[LeadingValue] | None
    note: str | None
    strength: float | None
