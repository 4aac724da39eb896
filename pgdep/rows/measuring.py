"""Rows about a pair of columns."""

from __future__ import annotations

from dataclasses import dataclass

from pgdep.results import Row


@dataclass(frozen=True, repr=False)
class Dependency(Row):
    """How well x predicts y: a row of `pgdep.dependency`. Undefined values are None."""

    leading = ("x", "y", "strength", "mu", "tau", "direction", "p_value", "n", "status", "note")
    spare = ("n", "tau", "mu")
    details = (
        *("pdep", "coarse", "mu_low", "mu_high", "strength_reverse", "x_levels", "y_levels"),
        *("null_rows", "naive_p", "given", "unit", "x_bins", "y_bins", "sample"),
    )

    x: str
    y: str
    tau: float | None
    mu: float | None
    pdep: float | None
    direction: str | None
    p_value: float | None
    n: int
    status: str
    pdep_y: float | None
    expected_pdep: float | None
    expected_tau: float | None
    tau_reverse: float | None
    mu_reverse: float | None
    x_levels: int | None
    y_levels: int | None
    log10_p: float | None
    q_value: float | None
    coarse: bool | None
    mu_low: float | None
    mu_high: float | None
    chi2: float | None
    dof: int | None
    chi2_p: float | None
    cramers_v: float | None
    theil_u: float | None
    lambda_: float | None
    g3: float | None
    given: str | None
    unit: str | None
    x_bins: str | None
    y_bins: str | None
    null_rows: int | None
    sample: float | None
    note: str | None
    strength: float | None
    strength_reverse: float | None
    naive_p: float | None


@dataclass(frozen=True, repr=False)
class CellCounts(Row):
    """What every cell of a count table has, stored or not."""

    spare = ("y_total", "x_total", "expected")

    x_value: str | None
    y_value: str | None
    n: int
    x_total: int
    y_total: int
    share: float
    expected: float
    lift: float


@dataclass(frozen=True, repr=False)
class Cell(CellCounts):
    """One cell of a count table."""

    leading = tuple(CellCounts.attributes())

    sample: float | None = None


@dataclass(frozen=True, repr=False)
class BinaryRule(Row):
    """The four cells of two binary columns, and how far each implies the other."""

    tt: int
    tf: int
    ft: int
    ff: int
    x_implies_y: float | None
    y_implies_x: float | None
    direction: str | None
    sample: float | None = None


@dataclass(frozen=True, repr=False)
class PlanStep(Row):
    """One counting method's share of a scan."""

    leading = (
        *("method", "pairs", "estimated_rows", "estimated_seconds"),
        *("estimated_memory_mb", "estimated_temp_mb", "columns"),
    )
    spare = ("columns",)

    method: str
    pairs: int
    columns: str | list[str]
    estimated_rows: float | None
    estimated_seconds: float | None
    query: str | None
    estimated_memory_mb: int | None
    estimated_temp_mb: int | None


@dataclass(frozen=True, repr=False)
class DescribedColumn(Row):
    """One column of a source, as pgdep treats it."""

    spare = ("data_type", "null_rows")

    column_name: str
    data_type: str
    kind: str
    levels: int | None
    null_rows: int | None
    bins: str | None
    reason: str
