"""Rows about what changed, and why."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from pgdep.results import Row
from pgdep.rows.stored import OfRun


@dataclass(frozen=True, repr=False)
class Change(Row):
    """One way in which two sets of rows differ."""

    leading: ClassVar[tuple[str, ...]] = (
        "kind",
        "x",
        "y",
        "value",
        "before",
        "after",
        "size",
        "q_value",
    )
    spare = ("q_value", "kind")

    kind: Literal["rows", "column", "nulls", "values", "dependency"]
    x: str | None
    y: str | None
    value: str | None
    before: float | None
    after: float | None
    size: float
    q_value: float | None
    explanation: str
    sample: float | None


@dataclass(frozen=True, repr=False)
class StoredChange(Change, OfRun):
    """A change since the previous comparable run: a row of `pgdep.changes`."""

    leading = ("source_name", "kind", "x", "y", "value", "before", "after", "size", "is_drift")

    is_drift: bool
    of_added_rows: bool
    previous_run_id: int


@dataclass(frozen=True, repr=False)
class Contribution(Row):
    """What one value of x adds to the change in a mean or a rate."""

    leading = (
        *("x", "x_value", "share_before", "share_after", "value_before", "value_after"),
        *("mix", "rate", "note"),
    )
    spare = ("share_before", "share_after")

    x: str
    x_value: str | None
    share_before: float
    share_after: float
    value_before: float | None
    value_after: float | None
    mix: float
    rate: float
    y_value: str | None
    overall_before: float
    overall_after: float
    score: float
    note: str | None
    sample: float | None
