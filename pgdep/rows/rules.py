"""Rows about rules of the form "x determines y"."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pgdep.results import Row


@dataclass(frozen=True, repr=False)
class FunctionalDependency(Row):
    """A rule "x determines y" that holds exactly or nearly; or a key, which has no y."""

    leading = ("x", "y", "mu", "exact", "violating_rows", "n", "note")
    spare = ("n",)

    x: str
    y: str | None
    mu: float | None
    exact: bool
    violating_rows: int
    is_key: bool
    n: int
    x_levels: int
    p_value: float | None
    log10_p: float | None
    x_columns: list[str]
    sample: float | None
    note: str | None


@dataclass(frozen=True, repr=False)
class Violation(Row):
    """A row whose y is not the commonest among the rows with its x."""

    spare = ("x_total",)

    row_key: dict[str, Any]
    x_value: str | None
    y_value: str | None
    expected: str | None
    share: float
    tied: bool
    x_total: int
