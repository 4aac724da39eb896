"""Has an engine count many tables in few passes over its rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from sqlglot import exp

from pgdep.bins.dialects import call
from pgdep.engines.columns import TEXT
from pgdep.engines.levels import Level
from pgdep.engines.table import Table
from pgdep.errors import BadInput

Grouping = tuple[Level, ...]

#: The most cells fetched at once, and so the most in one count table.
MOST_CELLS = 5_000_000
# A grouping set is known by a bit for each level, in a 32-bit integer.
_MOST_LEVELS = 30
_MOST_SETS = 64
_WITH_GROUPING_SETS = frozenset({
    "athena", "bigquery", "databricks", "duckdb", "oracle", "postgres", "presto", "redshift",
    "snowflake", "spark", "trino", "tsql",
})  # fmt: skip


class Totals(NamedTuple):
    """A column's rows, those of them that are not NULL, and its distinct values."""

    rows: int
    present: int
    seen: int


class Counter:
    """Counts one table's rows."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._rows = math.inf
        self.totals: dict[str, Totals] = {}

    def survey(self, names: Sequence[str], weight: str | None) -> None:
        """Find the totals of some columns in one pass, so that a key's values need not travel."""
        new = {f"c{place}": name for place, name in enumerate(names) if name not in self.totals}
        if not new:
            return
        values = {alias: self._table.columns[name].value for alias, name in new.items()}
        query = exp.select("SUM(w)").from_(
            self._table.rows(values, weight=weight).subquery("valued")
        )
        for alias in new:
            present = f"SUM(CASE WHEN {alias} IS NULL THEN 0 ELSE w END)"
            query = query.select(present, f"COUNT(DISTINCT {alias})", copy=False)
        rows, *found = (int(total or 0) for total in self._table.session.rows(query)[0])
        self._rows = rows
        for place, name in enumerate(new.values()):
            self.totals[name] = Totals(rows, found[2 * place], found[2 * place + 1])

    def tables(
        self, groupings: Sequence[Grouping], weight: str | None
    ) -> Iterator[tuple[Grouping, list[list[Any]]]]:
        """Each grouping with its cells: a list of counts, then a list of values for each level."""
        for grouping in groupings:
            if any(self._levels(level) > MOST_CELLS for level in grouping if self._is_known(level)):
                raise _too_many_cells(grouping)
        for batch in self._passes(groupings):
            yield from self._count(batch, weight)

    def _is_known(self, level: Level) -> bool:
        return level.plain is not None and level.name in self.totals

    def _levels(self, level: Level) -> float:
        if self._is_known(level):
            return self.totals[level.name].seen + 1
        return level.most or MOST_CELLS

    def _passes(self, groupings: Sequence[Grouping]) -> Iterator[list[Grouping]]:
        most_sets = _MOST_SETS if self._table.session.dialect in _WITH_GROUPING_SETS else 1
        batch: list[Grouping] = []
        cells = 0.0
        for grouping in groupings:
            added = min(self._rows, math.prod(map(self._levels, grouping)))
            if batch and (
                len(batch) == most_sets
                or len(set(grouping).union(*batch)) > _MOST_LEVELS
                or cells + added > MOST_CELLS
            ):
                yield batch
                batch, cells = [], 0
            batch.append(grouping)
            cells += added
        if batch:
            yield batch

    def _count(
        self, batch: Sequence[Grouping], weight: str | None
    ) -> Iterator[tuple[Grouping, list[list[Any]]]]:
        levels = dict.fromkeys(level for grouping in batch for level in grouping)
        places = {level: place for place, level in enumerate(levels)}
        rows = self._table.session.rows(self._query(batch, places, weight))
        if len(rows) > MOST_CELLS:
            raise _too_many_cells(batch[0])
        by_absent: dict[int, list[Sequence[Any]]] = {}
        for row in rows:
            by_absent.setdefault(int(row[-1]), []).append(row)
        for grouping in batch:
            absent = sum(1 << place for level, place in places.items() if level not in grouping)
            cells = by_absent.get(absent, [])
            values = (_values(level, places[level], cells) for level in grouping)
            yield grouping, [[int(cell[-2]) for cell in cells], *values]

    def _query(
        self, batch: Sequence[Grouping], places: Mapping[Level, int], weight: str | None
    ) -> exp.Select:
        """The levels, the count, and a bit for each level that the row is not grouped by."""
        names = {level: f"c{place}" for level, place in places.items()}
        expressions = {name: level.expression for level, name in names.items()}
        rows = self._table.rows(expressions, weight=weight)
        sets = [[exp.column(names[level]) for level in grouping] for grouping in batch]
        absent: exp.Expr = exp.Literal.number(0)
        group = exp.Group(expressions=sets[0]) if sets[0] else None
        if len(batch) > 1:
            bits = (call("GROUPING", exp.column(names[it])) * (1 << places[it]) for it in places)
            absent = reduce(lambda one, other: exp.Add(this=one, expression=other), bits, absent)
            tuples = [exp.Tuple(expressions=members) for members in sets]
            group = exp.Group(grouping_sets=[exp.GroupingSets(expressions=tuples)])
        counted = exp.select(*names.values(), "SUM(w) AS n", exp.alias_(absent, "gone"))
        counted = counted.from_(rows.subquery("levels"))
        counted.set("group", group)
        outputs = (_output(level, exp.column(name)) for level, name in names.items())
        query = exp.select(*outputs, "n", "gone").from_(counted.subquery("counted"))
        return query.limit(MOST_CELLS + 1)


def _output(level: Level, value: exp.Expr) -> exp.Expr:
    if level.plain is None:
        return value
    if level.plain.sql_type == TEXT:
        # Under the engine's collation, equal texts may be spelled differently from cell to cell.
        value = exp.Window(this=exp.Min(this=value), partition_by=[value.copy()], over="OVER")
    return level.plain.sent(value)


def _values(level: Level, place: int, cells: Sequence[Sequence[Any]]) -> list[Any]:
    values = [cell[place] for cell in cells]
    if level.plain is None:
        return [value if value is None else int(value) for value in values]
    return [*map(level.plain.text, values)]


def _too_many_cells(grouping: Grouping) -> BadInput:
    names = " and ".join(f'"{level.name}"' for level in grouping)
    return BadInput(
        f"the count table of {names} has more than the limit of {MOST_CELLS} cells",
        hint="Use bins or where_sql, or leave out columns whose values hardly repeat.",
        sqlstate="54000",
    )
