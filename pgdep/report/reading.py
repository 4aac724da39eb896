"""The HTML report: reads each of its sections, under one snapshot."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, Unpack

from pgdep.client.arguments import Names, Parameters, RowOptions
from pgdep.client.base import Progress
from pgdep.client.drivers import Drivers
from pgdep.client.network import Network
from pgdep.client.related import Related
from pgdep.client.rules import Rules
from pgdep.client.sources import Source
from pgdep.errors import BadInput, Error
from pgdep.overview import Overview
from pgdep.report import Report
from pgdep.report.contents import Contents
from pgdep.report.count_table import CountTable
from pgdep.results import Result
from pgdep.rows.measuring import Dependency
from pgdep.rows.network import Edge
from pgdep.rows.related import Relationship

OPTIONAL_SECTIONS = ("network", "rules", "related")
_RULE_OPTIONS = ("columns", "exclude", "weight", "where_sql", "sample", "seed")
_LIMIT_EXCEEDED, _NOT_SUPPORTED, _NO_PRIVILEGE = "54", "0A000", "42501"
# The readable tables that a foreign key joins to the source, in either direction.
_JOINS = """
    SELECT DISTINCT confrelid::regclass::text AS parent, conrelid::regclass::text AS child,
           confrelid = source AS is_parent, conrelid = source AS is_child
    FROM pg_catalog.pg_constraint, (SELECT {source}) AS named (source)
    WHERE contype = 'f' AND conparentid = 0 AND source IN (conrelid, confrelid)
      AND pg_catalog.has_table_privilege(conrelid, 'SELECT')
      AND pg_catalog.has_table_privilege(confrelid, 'SELECT')
    ORDER BY parent, child
"""


class Reporting(Drivers, Rules, Network, Related):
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
        """One page about a table, with the drivers of `target` if that is given.

        `skip` names sections to leave out: "network", "rules" or "related".
        """
        from pgdep.report.page import render

        skipped = {skip} if isinstance(skip, str) else set(skip)
        if unknown := skipped.difference(OPTIONAL_SECTIONS):
            raise BadInput(
                f'there is no section "{min(unknown)}" to skip',
                hint=f"Choose from {', '.join(OPTIONAL_SECTIONS)}.",
            )
        chosen: dict[str, Any] = {"columns": columns, "exclude": exclude, "unit": unit, **options}
        chosen = {name: value for name, value in chosen.items() if value is not None}
        with self.snapshot():
            with self._client.suggesting_tables():
                joins = self._joins(source)
            if not joins:
                skipped.add("related")
            stage = _part(
                progress, 1 + (target is not None) + len(OPTIONAL_SECTIONS) - len(skipped)
            )
            # First, so that a misspelt target is refused before the slow part.
            drivers = (
                None if target is None else self.drivers(source, target, progress=stage, **chosen)
            )
            contents = self._scanned(source, chosen, stage)
            contents.drivers = drivers
            rule_options = {name: chosen[name] for name in _RULE_OPTIONS if name in chosen}
            sections: dict[str, Callable[[], Sequence[Any]]] = {
                "network": lambda: self._edges(contents, stage),
                "rules": lambda: self.functional_dependencies(
                    source, progress=stage, **rule_options
                ),
                "related": lambda: self._verdicts(joins, chosen, stage),
            }
            for name, read in sections.items():
                if name not in skipped:
                    _add_section(contents, name, read)
        return render(contents)

    def _scanned(
        self, source: Source, options: dict[str, Any], progress: Progress | None
    ) -> Contents:
        arguments = {"source": source, **options}
        records = self._client.select("(measured).*, counts", "_report_scan", arguments, progress)
        tables = {
            (record["x"], record["y"]): CountTable.from_json(record["counts"])
            for record in records
            if record["counts"]
        }
        return Contents(
            str(source), options, Overview(Result.from_records(Dependency, records)), tables
        )

    def _edges(self, contents: Contents, progress: Progress | None) -> Sequence[Edge]:
        least = contents.weakest_edge
        pairs = [row for row in contents.linkable_pairs if (row.mu or 0) >= least]
        if not (names := sorted({name for row in pairs for name in (row.x, row.y)})):
            return []
        options: dict[str, Any] = {**contents.options, "columns": names}
        return self.network(contents.source, min_mu=least, progress=progress, **options)

    def _joins(self, source: Source) -> list[dict[str, Any]]:
        parameters = Parameters()
        query = _JOINS.format(source=parameters.add(source, "regclass"))
        return self.query(query, parameters.values)

    def _verdicts(
        self, joins: Sequence[dict[str, Any]], options: dict[str, Any], progress: Progress | None
    ) -> list[Relationship]:
        if partial := options.keys() & {"where_sql", "sample", "weight"}:
            raise BadInput(
                f"these tests read whole tables, so they cannot follow {min(partial)}",
                sqlstate=_NOT_SUPPORTED,
            )
        shared = {name: options[name] for name in ("bins", "nulls") if name in options}
        return [
            row
            for join in joins
            for row in self.scan_related(
                join["parent"],
                join["child"],
                columns=options.get("columns") if join["is_parent"] else None,
                child_columns=options.get("columns") if join["is_child"] else None,
                progress=_part(progress, len(joins)),
                **shared,
            )
        ]


def _part(progress: Progress | None, parts: int) -> Progress | None:
    return (lambda done: progress(done / parts)) if progress else None


def _add_section(contents: Contents, name: str, read: Callable[[], Sequence[Any]]) -> None:
    """A section that passes a limit, or needs a privilege, says so and spares the others."""
    try:
        contents.sections[name] = read()
    except Error as error:
        if not (error.sqlstate or "").startswith((_LIMIT_EXCEEDED, _NOT_SUPPORTED, _NO_PRIVILEGE)):
            raise
        contents.refusals[name] = error.message
