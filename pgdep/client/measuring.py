"""Measuring pairs of columns: tau, scan, counts, binary_rule and measure."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

from pgdep.client.arguments import Names, Options, RowOptions, ScanOptions
from pgdep.client.base import Client, Progress
from pgdep.client.parallel import workers
from pgdep.client.refinement import refined_scan
from pgdep.errors import BadInput
from pgdep.results import Result, Row


@dataclass(frozen=True, repr=False)
class Dependency(Row):
    """How well x predicts y: a row of `pgdep.dependency`. Undefined values are None."""

    leading = ("x", "y", "mu", "tau", "pdep", "direction", "p_value", "n", "status", "note")
    spare = ("pdep", "n", "tau")
    details = (
        *("coarse", "mu_low", "mu_high", "mu_reverse", "x_levels", "y_levels", "null_rows"),
        *("given", "unit", "x_bins", "y_bins", "sample"),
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


@dataclass(frozen=True, repr=False)
class Cell(Row):
    """One cell of a count table."""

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
class BinaryRule(Row):
    """The four cells of two binary columns, and how far each implies the other."""

    tt: int
    tf: int
    ft: int
    ff: int
    x_implies_y: float | None
    y_implies_x: float | None
    direction: str | None


@dataclass(frozen=True, repr=False)
class PlanStep(Row):
    """One counting method's share of a scan."""

    leading = ("method", "pairs", "estimated_rows", "estimated_seconds", "columns")

    method: str
    pairs: int
    columns: str | list[str]
    estimated_rows: float | None
    estimated_seconds: float | None
    query: str | None


class Measuring(Client):
    """Read-only measures. Everywhere, x predicts y."""

    def tau(self, source: str, x: Names, y: str, **options: Unpack[Options]) -> Dependency:
        """How well column x, or several columns together, predict column y."""
        return self.call("tau", Dependency, source=source, x=x, y=y, **options).one()

    def scan(
        self,
        source: str,
        *,
        jobs: int = 1,
        refine: bool = False,
        progress: Progress | None = None,
        **options: Unpack[ScanOptions],
    ) -> Result[Dependency]:
        """Every ordered pair of columns, strongest first.

        `jobs` spreads the pairs over that many connections, which read one snapshot.
        `refine` replaces rough p-values by those of a permutation test, where that could matter.
        """
        if jobs == 1 and not refine:
            return self.call("scan", Dependency, source=source, progress=progress, **options)
        # Scanning and refining each report half of the progress.
        stage = (lambda done: progress(done / 2)) if progress and refine else progress
        with workers(self, jobs, source, options.get("where_sql")) as pool:
            if len(pool) == 1:
                rows = self.call("scan", Dependency, source=source, progress=stage, **options)
            else:
                parts = pool.map(
                    lambda worker, part: _scan_part(
                        worker, stage, source=source, part=part, parts=jobs, **options
                    ),
                    range(1, jobs + 1),
                )
                rows = self.fetch(
                    Dependency,
                    "SELECT * FROM pgdep.ranked($1::text[]::pgdep.dependency[])",
                    [[row for part in parts for row in part]],
                )
            return refined_scan(pool, rows, source, options, stage) if refine else rows

    def scan_plan(self, source: str, **options: Unpack[ScanOptions]) -> Result[PlanStep]:
        """How `scan` would count, and its estimated cost, without running it."""
        return self.call("scan_plan", PlanStep, source=source, **options)

    def counts(self, source: str, x: str, y: str, **options: Unpack[RowOptions]) -> Result[Cell]:
        """The count table of x and y, with each cell's share and lift."""
        return self.call("counts", Cell, source=source, x=x, y=y, **options)

    def binary_rule(
        self,
        source: str,
        x: str,
        y: str,
        x_true: object = None,
        y_true: object = None,
        **options: Unpack[RowOptions],
    ) -> BinaryRule:
        """Whether binary x implies binary y, or the reverse.

        `x_true` and `y_true` name the value that counts as true, unless it is true, 1, y, yes or t.
        """
        truths: dict[str, Any] = {"x_true": _label(x_true), "y_true": _label(y_true)}
        rows = self.call("binary_rule", BinaryRule, source=source, x=x, y=y, **truths, **options)
        return rows.one()

    def measure(self, counts: str | Iterable[tuple[object, object, int]]) -> Dependency:
        """The measures of a count table: a query that returns x, y and n, or such tuples."""
        if isinstance(counts, str):
            cells, values = f"(\n{counts.strip().rstrip(';')}\n)", []
        else:
            cells, values = "unnest($1::int[], $2::int[], $3::bigint[])", _coded(counts)
        query = f"""
            SELECT (measured).*
            FROM (SELECT pgdep.measure(x, y, n) AS measured FROM {cells} AS cells (x, y, n)) AS m
        """
        return self.fetch(Dependency, query, values).one()


def _scan_part(worker: Client, progress: Progress | None, **arguments: Any) -> list[str]:
    """One worker's rows, in the text form that reads back without loss."""
    share = (lambda done: progress(done / arguments["parts"])) if progress else None
    with worker.settings(extra_float_digits="3"):
        rows = worker.select("result::text", "scan_part", arguments, share)
    return [row["result"] for row in rows]


def _label(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def _coded(cells: Iterable[tuple[object, object, int]]) -> list[list[int | None]]:
    """Cells as three arrays. Labels are numbered here, so that Python decides which are equal."""
    codes: dict[object, int | None] = {None: None}
    columns: list[list[int | None]] = [[], [], []]
    try:
        for x, y, n in cells:
            columns[0].append(codes.setdefault(x, len(codes)))
            columns[1].append(codes.setdefault(y, len(codes)))
            columns[2].append(int(n) if n == int(n) else operator.index(n))
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(
            f"each cell must be (x, y, n) with a whole count n: {error}",
            hint='For example: [("west", "churned", 12), ("west", "stayed", 88)].',
        ) from error
    return columns
