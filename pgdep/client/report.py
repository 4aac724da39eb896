"""The HTML report: reads each of its sections, under one snapshot."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, Unpack

from pgdep.client.arguments import Names, RowOptions
from pgdep.client.base import Progress
from pgdep.client.discovery import Discovery, Edge
from pgdep.client.measuring import Dependency
from pgdep.client.related import Related
from pgdep.errors import BadInput, PermissionDenied
from pgdep.overview import SMALLEST_MU, Overview, is_near_key, is_notable
from pgdep.report import Report
from pgdep.report.contents import Contents
from pgdep.report.count_table import CountTable
from pgdep.results import Result

OPTIONAL_SECTIONS = ("network", "rules", "related")
_RULE_OPTIONS = ("columns", "weight", "where_sql", "sample", "seed")
_LIMIT_EXCEEDED = "54"


class Reporting(Discovery, Related):
    """The HTML report."""

    def report(
        self,
        source: str,
        target: str | None = None,
        *,
        skip: Collection[str] = (),
        columns: Names | None = None,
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
        chosen: dict[str, Any] = {"columns": columns, "unit": unit, **options}
        chosen = {name: value for name, value in chosen.items() if value is not None}
        stages = 1 + (target is not None) + len({"network", "rules"} - skipped)
        stage = (lambda done: progress(done / stages)) if progress else None
        with self.snapshot():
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
            }
            for name, read in sections.items():
                if name not in skipped:
                    _add_section(contents, name, read)
        return render(contents)

    def _scanned(self, source: str, options: dict[str, Any], progress: Progress | None) -> Contents:
        arguments = {"source": source, **options}
        records = self.select("(measured).*, counts", "_report_scan", arguments, progress)
        tables = {
            (record["x"], record["y"]): CountTable.from_json(record["counts"])
            for record in records
            if record["counts"]
        }
        return Contents(source, options, Overview(Result.from_records(Dependency, records)), tables)

    def _edges(self, contents: Contents, progress: Progress | None) -> Sequence[Edge]:
        """The network of the columns that are in a notable pair. Near keys would link to all."""
        overview = contents.overview
        names = {name for row in overview.pairs if is_notable(row) for name in (row.x, row.y)}
        names -= {row.x for row in overview.rows if is_near_key(row)}
        if len(names) < 2:
            return []
        options: dict[str, Any] = {**contents.options, "columns": sorted(names)}
        return self.network(contents.source, min_mu=SMALLEST_MU, progress=progress, **options)


def _add_section(contents: Contents, name: str, read: Callable[[], Sequence[Any]]) -> None:
    """A section that passes a limit, or needs a privilege, says so and spares the others."""
    try:
        contents.sections[name] = read()
    except (BadInput, PermissionDenied) as error:
        if isinstance(error, BadInput) and not (error.sqlstate or "").startswith(_LIMIT_EXCEEDED):
            raise
        contents.refusals[name] = error.message
