"""The HTML report: reads each of its sections, under one snapshot."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

from pgdep.client.arguments import Cast, Names, Parameters, RowOptions
from pgdep.client.base import Progress, part_of
from pgdep.client.drivers import Drivers
from pgdep.client.exploring import Exploring
from pgdep.client.related import Related
from pgdep.client.sources import Source
from pgdep.errors import BadInput, Error
from pgdep.overview import FALSE_DISCOVERY_RATE, SMALLEST_STRENGTH, Overview
from pgdep.report import Report, catalog
from pgdep.report.answer import Answer, Bar
from pgdep.report.contents import Contents
from pgdep.report.count_table import CountTable
from pgdep.report.rules import shown_rules
from pgdep.results import Result, Row
from pgdep.rows.measuring import Dependency
from pgdep.rows.network import Edge
from pgdep.rows.related import Relationship
from pgdep.rows.rules import FunctionalDependency

OPTIONAL_SECTIONS = ("segments", "network", "rules", "related")
_SECTION_ROWS: dict[str, type[Row]] = {"network": Edge, "rules": FunctionalDependency}
#: The server keeps no larger count table.
_MOST_CELLS = 20_000
_ROW_OPTIONS = ("weight", "where_sql", "sample", "seed")
_LIMIT_EXCEEDED, _NOT_SUPPORTED, _NO_PRIVILEGE = "54", "0A000", "42501"


class Reporting(Drivers, Related, Exploring):
    """The HTML report."""

    def report(
        self,
        source: Source,
        target: str | None = None,
        *,
        skip: Collection[str] = (),
        columns: Names | None = None,
        exclude: Names | None = None,
        unit: Names | None = None,
        progress: Progress | None = None,
        **options: Unpack[RowOptions],
    ) -> Report:
        """One page about a table, which starts with what drives `target` if that is given.

        `skip` names sections to leave out: "segments", "network", "rules" or "related".
        """
        from pgdep.report.page import render

        skipped = {skip} if isinstance(skip, str) else set(skip)
        if unknown := skipped.difference(OPTIONAL_SECTIONS):
            raise BadInput(
                f'there is no section "{min(unknown)}" to skip',
                hint=f"Choose from {', '.join(OPTIONAL_SECTIONS)}.",
            )
        table = str(source)
        chosen: dict[str, Any] = {"columns": columns, "exclude": exclude, "unit": unit, **options}
        chosen = {name: value for name, value in chosen.items() if value is not None}
        with self.snapshot():
            with self._client.suggesting_tables():
                joins = self._joins(table)
            skipped.update([] if joins else ["related"], ["segments"] if target is None else [])
            stage = part_of(
                progress, 1 + (target is not None) + len({"segments", "related"} - skipped)
            )
            # First, so that a misspelt target is refused before the slow part.
            answer = None if target is None else self._answer(table, target, chosen, stage)
            named = {"columns": [*_listed(columns), target]} if columns and target else {}
            contents = self._scanned(table, chosen | named, _SECTION_ROWS.keys() - skipped, stage)
            contents.options, contents.answer = chosen, answer
            self._add_rule_tables(table, contents)
            if answer:
                with _unless_refused(contents, "charts"):
                    answer.bars = self._bars(table, contents, answer)
            if answer and "segments" not in skipped:
                with _unless_refused(contents, "segments"):
                    answer.segments = self.segments(table, answer.target, progress=stage, **chosen)
            if "related" not in skipped:
                with _unless_refused(contents, "related"):
                    contents.sections["related"] = self._verdicts(joins, chosen, stage)
        return render(contents)

    def report_schema(self, schema: str, *, progress: Progress | None = None) -> Report:
        """One page about a schema: its tables, their references, and what `explore` finds."""
        from pgdep.report.schema import render_schema

        with self.snapshot():
            findings = self.explore(schema, progress=progress)
            tables = self.query(catalog.TABLES, [schema])
            declared = self.query(catalog.FOREIGN_KEYS, [[table["source"] for table in tables]])
        return render_schema(schema, tables, declared, findings)

    def _answer(
        self, table: str, target: str, options: dict[str, Any], progress: Progress | None
    ) -> Answer:
        drivers = self.drivers(table, target, progress=progress, **options)
        return Answer(drivers[0].y if drivers else target, drivers)

    def _scanned(
        self,
        table: str,
        options: Mapping[str, object],
        sections: Collection[str] = (),
        progress: Progress | None = None,
    ) -> Contents:
        """A scan with its count tables, and the sections that start from its results."""
        arguments = {
            **{"source": table, "sections": Cast(sorted(sections), "text[]"), **options},
            **{"most_q": FALSE_DISCOVERY_RATE, "least_strength": SMALLEST_STRENGTH},
        }
        records = self._client.select(
            "(measured).*, section, content", "_report", arguments, progress
        )
        rows = [record for record in records if not record["section"]]
        overview = Overview(Result.from_records(Dependency, rows))
        tables: dict[tuple[str, str], CountTable] = {}
        contents = Contents(self._origin(table), options, overview, tables)
        for record in records[len(rows) :]:
            section, content = record["section"], record["content"]
            if isinstance(content, str):
                contents.refusals[section] = content
            elif section != "table":
                contents.sections[section] = Result.from_records(_SECTION_ROWS[section], content)
            elif content:
                tables[tuple(content["pair"])] = CountTable.from_json(content)
        return contents

    def _bars(self, table: str, contents: Contents, answer: Answer) -> dict[str, list[Bar]]:
        """The target by each driver's commonest values, and by those where it is extreme."""
        if answer.overall is None:
            return {}
        labels = {}
        for row in answer.charted:
            counts = contents.table_of(row.x, answer.target)
            extremes = [value["x_value"] for value in row.leading_values or ()]
            labels[row.x] = [*dict.fromkeys([*(counts.x_labels if counts else ()), *extremes])]
        arguments = {
            **_only(contents.options, "bins", "nulls", *_ROW_OPTIONS),
            **{"source": table, "y": answer.target, "y_value": answer.y_value},
            "x_values": Cast(labels, "jsonb"),
        }
        bars: dict[str, list[Bar]] = {}
        for bar in self._client.select("*", "_target_by_values", arguments):
            bars.setdefault(bar["x"], []).append(Bar(bar["x_value"], bar["n"], bar["mean"]))
        return bars

    def _add_rule_tables(self, table: str, contents: Contents) -> None:
        options = _only(contents.options, *_ROW_OPTIONS)
        rules = contents.sections.get("rules", ())
        pairs = {(row.x, row.y): row for row in contents.overview.rows}
        for rule in shown_rules(rules, exact=False) + shown_rules(rules, exact=True):
            pair = pairs.get((rule.x, rule.y or ""))
            if not pair or (pair.y, pair.x) in contents.rule_tables or rule.x_levels > _MOST_CELLS:
                continue
            if pair.status != "ok" or pair.x_bins or pair.y_bins or pair.null_rows:
                raw = {"columns": [pair.x, pair.y], "nulls": "drop", "unit": []}
                options |= raw | {"bins": {pair.x: "none", pair.y: "none"}}
                contents.rule_tables |= self._scanned(table, options).tables
            elif counts := contents.table_of(pair.x, pair.y):
                contents.rule_tables[pair.x, pair.y] = counts

    def _joins(self, table: str) -> list[dict[str, Any]]:
        parameters = Parameters()
        query = catalog.JOINS.format(source=parameters.add(table, "regclass"))
        return self.query(query, parameters.values)

    def _verdicts(
        self, joins: Sequence[dict[str, Any]], options: dict[str, Any], progress: Progress | None
    ) -> list[Relationship]:
        if partial := options.keys() & {"where_sql", "sample", "weight"}:
            raise BadInput(
                f"these tests read whole tables, so they cannot follow {min(partial)}",
                sqlstate=_NOT_SUPPORTED,
            )
        return [
            row
            for join in joins
            for row in self.scan_related(
                join["parent"],
                join["child"],
                columns=options.get("columns") if join["is_parent"] else None,
                child_columns=options.get("columns") if join["is_child"] else None,
                progress=part_of(progress, len(joins)),
                **_only(options, "bins", "nulls", "exclude"),
            )
        ]


def _listed(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _only(options: Mapping[str, object], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


@contextmanager
def _unless_refused(contents: Contents, section: str) -> Iterator[None]:
    """A section that passes a limit, or needs a privilege, says so and spares the others."""
    try:
        yield
    except Error as error:
        if not (error.sqlstate or "").startswith((_LIMIT_EXCEEDED, _NOT_SUPPORTED, _NO_PRIVILEGE)):
            raise
        contents.refusals[section] = error.message
