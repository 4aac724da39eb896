"""Rows of the network of dependencies."""

from __future__ import annotations

from dataclasses import dataclass

from pgdep.results import Row


@dataclass(frozen=True, repr=False)
class Edge(Row):
    """A dependency that no other columns explain. x is the better predictor, not the cause."""

    leading = ("x", "y", "strength", "mu", "direction", "p_value", "unit", "note")
    spare = ("mu",)

    x: str
    y: str
    mu: float
    p_value: float
    direction: str
    mu_reverse: float | None
    log10_p: float
    n: int
    tests: int
    unit: str | None
    x_bins: str | None
    y_bins: str | None
    sample: float | None
    note: str | None
    strength: float
