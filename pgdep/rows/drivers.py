"""Rows about what predicts a target."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from pgdep.results import Row


class LeadingValue(TypedDict):
    """A value of x, among whose `x_total` rows y is high or low.

    `rate` is the share of those rows that have `y_value`. A quantity also has means and medians.
    """

    x_value: str | None
    y_value: str
    x_total: int
    rate: float
    lift: float
    overall_rate: float
    side: Literal["high", "low"]
    mean: NotRequired[float]
    median: NotRequired[float]
    overall_mean: NotRequired[float]
    overall_median: NotRequired[float]


@dataclass(frozen=True, repr=False)
class Driver(Row):
    """How well x predicts the target y, alone and in a greedy combination."""

    leading = ("x", "strength", "p_value", "step", "gain", "same_as", "note")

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
    combined_strength: float | None


@dataclass(frozen=True, repr=False)
class Segment(Row):
    """A group of rows in which the target y is unusually high or low."""

    leading = ("segment", "n", "y_value", "value", "overall", "median", "q_value", "note")
    spare = ("median",)

    segment: str
    condition: str
    columns: list[str]
    n: int
    y_value: str | None
    value: float
    overall: float
    median: float | None
    low: float
    high: float
    q_value: float
    y: str
    share: float
    unit: str | None
    sample: float | None
    note: str | None


def by_side(segments: Iterable[Segment]) -> dict[tuple[str | None, bool], list[Segment]]:
    """Segments by their y_value and by whether they are high, which come first."""
    groups: dict[tuple[str | None, bool], list[Segment]] = {}
    for row in sorted(segments, key=lambda row: row.value < row.overall):
        groups.setdefault((row.y_value, row.value > row.overall), []).append(row)
    return groups
