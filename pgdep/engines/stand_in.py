"""A temporary view that stands for an engine's table, and the counts that it is supplied with.

sql/3_source/stand_ins.sql is the other half.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Self, TypeVar

import psycopg

from pgdep.client.arguments import quote
from pgdep.client.base import Client
from pgdep.engines.counting import Counter, Grouping
from pgdep.engines.levels import Level, level_of
from pgdep.engines.table import Table
from pgdep.engines.values import listed_values
from pgdep.errors import Error
from pgdep.results import Row

T = TypeVar("T")
_Need = Mapping[str, Any]

_SUPPLIES = 'pg_temp."pgdep supplies"'
_NEED_MESSAGE = "pgdep needs"
_NOT_SUPPLIED = "PD001"
# By default, so few values stay as they are.
_MOST_UNCUT = 20


class StandIn:
    """Exists in the database for the length of a block."""

    def __init__(self, db: Client, table: Table, source: str) -> None:
        self._db = db
        self._table = table
        self._counter = Counter(table)
        self._levels: dict[str, Level] = {}
        #: The name to pass as a call's source.
        self.name = f"pg_temp.{quote(f'pgdep: {source}')}"

    def __enter__(self) -> Self:
        columns = self._table.columns
        outputs = ", ".join(f"NULL::{it.sql_type} AS {quote(name)}" for name, it in columns.items())
        with self._db.snapshot():
            # Unlike query, fetch first checks that this version of pgdep is installed.
            view = f"CREATE VIEW {self.name} AS SELECT {outputs} WHERE pgdep._refuse_rows()"
            self._db.fetch(Row, view)
            self._db.query(
                f"CREATE TABLE {_SUPPLIES} (key text, part int, content json, UNIQUE (key, part))"
            )
            # PostgreSQL shortens long names.
            names = self._db.query("SELECT $1::text[]::name[]::text[] AS names", [list(columns)])
        self._table.columns = dict(zip(names[0]["names"], columns.values(), strict=True))
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._db.connection.closed:
            self._db.query(f"DROP VIEW {self.name}")
            self._db.query(f"DROP TABLE {_SUPPLIES}")

    def answer(self, call: Callable[[], T]) -> T:
        """Make a call about the stand-in again and again, supplying what it lacks each time."""
        needs: dict[str, _Need] = {}

        def on_notice(notice: psycopg.errors.Diagnostic) -> None:
            if notice.message_primary == _NEED_MESSAGE:
                need = json.loads(notice.message_detail or "", parse_float=Decimal)
                needs[need["key"]] = need

        self._db.connection.add_notice_handler(on_notice)
        try:
            while True:
                try:
                    return call()
                except Error as error:
                    if error.sqlstate != _NOT_SUPPLIED or not needs:
                        raise
                self._supply(list(needs.values()))
                needs.clear()
        finally:
            self._db.connection.remove_notice_handler(on_notice)

    def _supply(self, needs: Sequence[_Need]) -> None:
        keys_by_weight: dict[str | None, dict[Grouping, str]] = {}
        profiled = [need for need in needs if need["kind"] == "values"]
        if profiled:
            self._counter.survey([need["name"] for need in profiled], profiled[0]["weight"])
        for need in needs:
            if need["kind"] == "values":
                self._store(need["key"], [*map(json.dumps, self._profile(need))])
            elif need["kind"] == "outcome":
                self._store(need["key"], [json.dumps(need["outcome"])])
            else:
                grouping = tuple(map(self._level, need["levels"]))
                keys_by_weight.setdefault(need["weight"], {})[grouping] = need["key"]
        for weight, keys in keys_by_weight.items():
            for grouping, parts in self._counter.tables(list(keys), weight):
                self._store(keys[grouping], [json.dumps(it, separators=(",", ":")) for it in parts])

    def _profile(self, need: _Need) -> list[object]:
        """A column's totals, and its values and their counts if it may be cut into bins."""
        name, weight, bins = need["name"], need["weight"], need["bins"]
        totals = self._counter.totals[name]
        if bins is None or (bins == 0 and totals.seen <= _MOST_UNCUT):
            return [totals._asdict(), [], []]
        return [totals._asdict(), *listed_values(self._table, name, weight, bins, need["most"])]

    def _level(self, wanted: Mapping[str, Any]) -> Level:
        if (key := repr(wanted)) not in self._levels:
            self._levels[key] = level_of(self._table.columns[wanted["name"]], wanted)
        return self._levels[key]

    def _store(self, key: str, parts: Sequence[str]) -> None:
        rows = ", ".join(f"($1, {part}, ${part + 2}::text::json)" for part in range(len(parts)))
        self._db.query(f"INSERT INTO {_SUPPLIES} VALUES {rows}", [key, *parts])
