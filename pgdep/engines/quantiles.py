"""Counts a column in spans of values on an engine, until PostgreSQL's rule finds exact cuts.

sql/4_levels/remote_quantiles.sql explains the method, and judges the spans.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from pgdep.client.base import Client
from pgdep.engines.levels import bucket
from pgdep.engines.table import Table
from pgdep.errors import Error

#: So few rows are counted value by value.
FEW_ROWS = 20_000
_PIVOTS = 100
_DRAWS_PER_PIVOT = 20
# Spans are split a batch at a time, which bounds a query's length.
_MOST_SPLIT = 100


class _Span(NamedTuple):
    low: str
    high: str
    n: int


def find_cuts(db: Client, table: Table, name: str, rule: int | None, weight: str | None) -> str:
    """A column's cut points as JSON, which is null if the column is to stay as it is."""
    counter = _SpanCounter(table, name, weight)
    spans = counter.split([])
    while True:
        judged = db.query(
            "SELECT coalesce(cuts, 'null')::text AS cuts, open FROM pgdep._judged_spans("
            "$1::text::regtype, $2::text::jsonb, $3::text[], $4::text[], $5::bigint[])",
            [
                table.columns[name].sql_type,
                rule and json.dumps(rule),
                *([span[field] for span in spans] for field in range(3)),
            ],
        )[0]
        if not judged["open"]:
            return str(judged["cuts"])
        wide = [spans[place - 1] for place in judged["open"][:_MOST_SPLIT]]
        narrow = counter.split(wide)
        if len(narrow) <= len(wide) or sum(s.n for s in narrow) != sum(s.n for s in wide):
            raise Error(
                f'the values of "{name}" changed while its quantiles were being found',
                hint="Measure a snapshot of the table, or give cut points in bins.",
                sqlstate="40001",
            )
        spans = [span for span in spans if span not in wide] + narrow


class _SpanCounter:
    def __init__(self, table: Table, name: str, weight: str | None) -> None:
        self._table = table
        self._column = table.columns[name]
        self._weight = weight

    def split(self, spans: Sequence[_Span]) -> list[_Span]:
        """Narrower spans for the rows of some spans, or of the whole column."""
        column = self._column
        keys = [column.value]
        if (not spans or sum(span.n for span in spans) > FEW_ROWS) and (
            pivots := self._pivots(spans)
        ):
            keys = [bucket(column, pivots), self._is_among(pivots)]
            if len(spans) > 1:
                keys.append(bucket(column, [span.high for span in spans]))
        named = {f"k{place}": key for place, key in enumerate(keys)}
        keyed = self._rows(spans, named).subquery("keyed")
        ends = (column.sent(end(this=exp.column("v"))) for end in (exp.Min, exp.Max))
        query = exp.select(*ends, "SUM(w)").from_(keyed).group_by(*named)
        return [
            _Span(str(column.text(low)), str(column.text(high)), int(n))
            for low, high, n in self._table.session.rows(query)
        ]

    def _rows(self, spans: Sequence[_Span], keys: Mapping[str, exp.Expr]) -> exp.Select:
        """The keys and the value `v` of the rows in some spans, or of all that have a value."""
        column, value = self._column, self._column.value
        tests: list[exp.Expr] = [value.is_(exp.Null()).not_()]
        if is_nan := column.is_nan():
            tests.append(is_nan.not_())
        if spans:
            ranges = (value.between(column.literal(s.low), column.literal(s.high)) for s in spans)
            tests.append(exp.or_(*ranges, wrap=False))
        return self._table.rows({"v": value, **keys}, *tests, weight=self._weight)

    def _is_among(self, pivots: Sequence[str]) -> exp.Expr:
        test = self._column.value.isin(*map(self._column.literal, pivots))
        return exp.case().when(test, exp.Literal.number(1)).else_(exp.Literal.number(0))

    def _pivots(self, spans: Sequence[_Span]) -> list[str]:
        """Ascending values that divide the rows about evenly. Any would give the same cuts."""
        column = self._column
        shuffled = self._rows(spans, {}).order_by(self._table.session.target.random())
        drawn = shuffled.limit(_PIVOTS * _DRAWS_PER_PIVOT)
        query = exp.select(column.sent(exp.column("v"))).from_(drawn.subquery("drawn"))
        values = self._table.session.rows(query.order_by("drawn.v"))
        return [str(column.text(row[0])) for row in values[::_DRAWS_PER_PIVOT]]
