"""Measuring pairs of columns: describe, tau, scan, counts, binary_rule and measure."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, Unpack

from pgdep.client.arguments import BinaryOptions, Names, Options, RowOptions, ScanOptions, as_label
from pgdep.client.base import Client, Progress, part_of
from pgdep.client.parallel import workers
from pgdep.client.refinement import refined_scan
from pgdep.client.sources import Source
from pgdep.client.topic import Topic
from pgdep.errors import BadInput
from pgdep.results import Result
from pgdep.rows.measuring import BinaryRule, Cell, Dependency, DescribedColumn, PlanStep


class Measuring(Topic):
    """Read-only measures. Everywhere, x predicts y."""

    def describe(
        self,
        source: Source,
        *,
        columns: Names | None = None,
        exclude: Names | None = None,
        **options: Unpack[RowOptions],
    ) -> Result[DescribedColumn]:
        """What every method takes each column to be, with its bins and the reason."""
        return self._client.call(
            "describe", DescribedColumn, source=source, columns=columns, exclude=exclude, **options
        )

    def tau(self, source: Source, x: Names, y: str, **options: Unpack[Options]) -> Dependency:
        """How well column x, or several columns together, predict column y."""
        return self._client.call("tau", Dependency, source=source, x=x, y=y, **options).one()

    def scan(
        self,
        source: Source,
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
            return self._client.call(
                "scan", Dependency, source=source, progress=progress, **options
            )
        stage = part_of(progress, 2 if refine else 1)
        with workers(self._client, jobs, source, options.get("where_sql")) as pool:
            if len(pool) == 1:
                rows = self._client.call(
                    "scan", Dependency, source=source, progress=stage, **options
                )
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

    def scan_plan(self, source: Source, **options: Unpack[ScanOptions]) -> Result[PlanStep]:
        """How `scan` would count, and its estimated cost, without running it."""
        return self._client.call("scan_plan", PlanStep, source=source, **options)

    def counts(self, source: Source, x: str, y: str, **options: Unpack[RowOptions]) -> Result[Cell]:
        """The count table of x and y, with each cell's share and lift."""
        return self._client.call("counts", Cell, source=source, x=x, y=y, **options)

    def binary_rule(
        self,
        source: Source,
        x: str,
        y: str,
        x_true: object = None,
        y_true: object = None,
        **options: Unpack[BinaryOptions],
    ) -> BinaryRule:
        """Whether binary x implies binary y, or the reverse.

        `x_true` and `y_true` name the value that counts as true, unless it is true, 1, y, yes or t.
        """
        truths: dict[str, Any] = {"x_true": as_label(x_true), "y_true": as_label(y_true)}
        rows = self._client.call(
            "binary_rule", BinaryRule, source=source, x=x, y=y, **truths, **options
        )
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
    share = part_of(progress, arguments["parts"])
    with worker.settings(extra_float_digits="3"):
        rows = worker.select("result::text", "scan_part", arguments, share)
    return [row["result"] for row in rows]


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
