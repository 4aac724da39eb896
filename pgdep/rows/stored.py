"""Rows of the views of stored results."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from pgdep.results import Row
from pgdep.rows.measuring import CellCounts, Dependency

_SOURCE = ("source_schema", "source_name")


@dataclass(frozen=True, repr=False)
class OfRun(Row):
    """The run that a stored row belongs to."""

    source_schema: str
    source_name: str
    run_id: int
    computed_at: datetime


@dataclass(frozen=True, repr=False)
class Run(OfRun):
    """One stored scan and its options: a row of `pgdep.runs`."""

    leading = (
        *("run_id", *_SOURCE, "computed_at", "author", "n", "pairs", "seconds"),
        *("given", "where_sql", "sample", "engine"),
    )
    spare = ("seconds", "pairs", "source_schema")

    author: str
    n: int | None
    pairs: int
    seconds: float | None
    columns: str
    given: str | None
    bins: str | None
    nulls: str
    weight: str | None
    unit: str | None
    where_sql: str | None
    sample: float | None
    seed: float | None
    max_cells: int
    engine: str | None
    version: str
    time_zone: str | None


@dataclass(frozen=True, repr=False)
class StoredDependency(Dependency, OfRun):
    """A row of `pgdep.dependencies` or `pgdep.dependency_history`."""

    leading = (
        *("source_name", "run_id", "x", "y", "strength", "mu", "p_value", "n", "status", "note"),
    )

    author: str
    where_sql: str | None

    @classmethod
    def attributes(cls) -> dict[str, str]:
        """In the views' order, where the newest columns of a dependency come last."""
        names = super().attributes()
        for name in ("strength", "strength_reverse", "naive_p"):
            names[name] = names.pop(name)
        return names


@dataclass(frozen=True, repr=False)
class Drift(OfRun):
    """A pair's change since the previous comparable run: a row of `pgdep.drift`."""

    leading = (
        *("source_name", "x", "y", "previous_mu", "mu", "mu_change", "bins_changed"),
        *("previous_n", "n", "status"),
    )
    spare = ("previous_n", "n")

    x: str
    y: str
    mu: float | None
    previous_mu: float | None
    mu_change: float | None
    tau: float | None
    previous_tau: float | None
    tau_change: float | None
    bins_changed: bool
    p_value: float | None
    previous_p_value: float | None
    n: int | None
    previous_n: int | None
    direction: str | None
    previous_direction: str | None
    status: str
    previous_status: str
    previous_run_id: int
    previous_computed_at: datetime
    strength: float | None
    previous_strength: float | None
    strength_change: float | None


@dataclass(frozen=True, repr=False)
class OfPair(OfRun):
    """The pair that a stored cell belongs to."""

    x: str
    y: str


@dataclass(frozen=True, repr=False)
class StoredCell(CellCounts, OfPair):
    """A row of `pgdep.count_tables`."""

    leading = ("source_name", "x", "y", "x_value", "y_value", "n", "share", "lift")

    x_order: int
    y_order: int
    sample: float | None


@dataclass(frozen=True, repr=False)
class StoredColumn(OfRun):
    """A column of a source's latest run: a row of `pgdep.columns`."""

    leading = ("source_name", "column_name", "data_type", "levels", "null_rows", "status", "bins")
    spare = ("bins",)

    column_name: str
    data_type: str | None
    levels: int | None
    null_rows: int | None
    bins: str | None
    status: str | None


@dataclass(frozen=True, repr=False)
class Share(Row):
    """A reader's right to see an author's runs of a source: a row of `pgdep.shares`."""

    source_schema: str
    source_name: str
    author: str
    reader: str
