"""Stored results, for BI tools: making, reading, sharing and forgetting runs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from pgdep.client.arguments import Cast, Parameters, ScanOptions, spellings
from pgdep.client.base import Progress
from pgdep.client.topic import Topic
from pgdep.results import R, Result
from pgdep.rows.measuring import Cell, Dependency
from pgdep.rows.stored import Drift, Run, Share, StoredCell, StoredColumn, StoredDependency


class Stored(Topic):
    """Stored results. A `source` here may also be a label or a table that is gone."""

    def refresh(
        self,
        source: str,
        *,
        max_cells: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[ScanOptions],
    ) -> int:
        """Scan a table or view, store the results, and return the run's id.

        Count tables are stored for the pairs with at most `max_cells` cells, 1,000 by default.
        """
        # The server would finish and commit a lone statement even after its client had died.
        with self._client.settings():
            run_id: int = self._client.value(
                "refresh", source=source, max_cells=max_cells, progress=progress, **options
            )
        return run_id

    def store_run(
        self,
        label: str,
        rows: Iterable[Dependency],
        counts: Mapping[tuple[str, str], Iterable[Cell]] | None = None,
        *,
        engine: str | None = None,
        **options: Unpack[ScanOptions],
    ) -> int:
        """Store results computed elsewhere as a run of the source `pg_external.label`.

        `counts` holds count tables by (x, y). The options are recorded, and not applied.
        """
        cells = [
            {"x": x, "y": y, "x_value": cell.x_value, "y_value": cell.y_value, "n": cell.n}
            for (x, y), table in (counts or {}).items()
            for cell in table
        ]
        parameters = Parameters()
        recorded = ", ".join(
            f"{parameters.add(name, 'text')}, {parameters.argument(name, value)}"
            for name, value in options.items()
            if value is not None
        )
        records = [row.to_dict() for row in rows]
        results = parameters.add(json.dumps(records, ensure_ascii=False), "text")
        query = f"""
            SELECT pgdep.store_run(
                {parameters.add(label, "text")},
                ARRAY(SELECT json_populate_recordset(NULL::pgdep.dependency, {results}::json)),
                {parameters.add(cells, "jsonb")}, jsonb_build_object({recorded}),
                {parameters.add(engine, "text")})
        """
        self._client.check_version()
        return int(self.query(query, parameters.values)[0]["store_run"])

    def forget(self, source: str, keep: int = 0) -> int:
        """Delete all but the newest `keep` of your runs of a source; return how many went.

        For the owner of a table, this applies to the runs of every role.
        """
        return int(self._call("forget", source, Cast(keep, "int"))[0])

    def reclaim(self, source: str, author: str | None = None) -> int:
        """Tie a source's runs to the table that now has its name; return how many runs changed.

        Runs whose author is gone become yours, or `author`'s.
        """
        return int(self._call("reclaim", source, Cast(author, "text"))[0])

    def share(self, source: str, reader: str) -> None:
        """Let a role see your past and future runs of a source, values included."""
        self._call("share", source, Cast(reader, "text"))

    def unshare(self, source: str, reader: str) -> bool:
        """Take back what `share` gave; return whether there was such a share."""
        return bool(self._call("unshare", source, Cast(reader, "text"))[0])

    def runs(self, source: str | None = None) -> Result[Run]:
        """The stored runs, newest first."""
        return self._view("runs", Run, source, "run_id DESC")

    def dependencies(
        self, source: str | None = None, x: str | None = None, y: str | None = None
    ) -> Result[StoredDependency]:
        """The pairs of each source's latest run, strongest first."""
        order = "status <> 'ok', coalesce(strength, mu) DESC NULLS LAST, run_id, x, y"
        return self._view("dependencies", StoredDependency, source, order, x=x, y=y)

    def dependency_history(
        self, source: str | None = None, x: str | None = None, y: str | None = None
    ) -> Result[StoredDependency]:
        """The pairs of every run, newest run first."""
        order = "run_id DESC, status <> 'ok', coalesce(strength, mu) DESC NULLS LAST, x, y"
        return self._view("dependency_history", StoredDependency, source, order, x=x, y=y)

    def drift(
        self, source: str | None = None, x: str | None = None, y: str | None = None
    ) -> Result[Drift]:
        """Each pair's change since the previous comparable run, largest first."""
        order = "status = previous_status, abs(mu_change) DESC NULLS LAST, run_id, x, y"
        return self._view("drift", Drift, source, order, x=x, y=y)

    def count_tables(
        self, source: str | None = None, x: str | None = None, y: str | None = None
    ) -> Result[StoredCell]:
        """The stored cells of each source's latest run."""
        order = "run_id, x, y, x_order, y_order"
        return self._view("count_tables", StoredCell, source, order, x=x, y=y)

    def columns(self, source: str | None = None) -> Result[StoredColumn]:
        """The columns of each source's latest run."""
        return self._view("columns", StoredColumn, source, "run_id, column_name")

    def shares(self, source: str | None = None) -> Result[Share]:
        """The shares that you have given or received."""
        return self._view("shares", Share, source, "source_schema, source_name, author, reader")

    def _call(self, function: str, source: str, *others: Cast) -> list[Any]:
        """The row that a function returns for the table that `source` spells, or else its text."""
        parameters = Parameters()
        tables = [
            f"pgdep._table({parameters.add(name, 'text')})::text" for name in spellings(source)
        ]
        name = f"coalesce({', '.join(tables)}, {parameters.add(source, 'text')})"
        arguments = ", ".join([name, *(parameters.add(*other) for other in others)])
        self._client.check_version()
        [row] = self.query(f"SELECT * FROM pgdep.{function}({arguments})", parameters.values)
        return list(row.values())

    def _view(
        self, view: str, row_type: type[R], source: str | None, order: str, **names: str | None
    ) -> Result[R]:
        if source is not None:
            # Looked up first: the views' indexes serve only conditions on constants.
            names["source_schema"], names["source_name"] = self._call("_stored_source", source)
        parameters = Parameters()
        tests = [
            f"{column} = {parameters.add(name, 'text')}"
            for column, name in names.items()
            if name is not None
        ]
        query = f"SELECT * FROM pgdep.{view} WHERE {' AND '.join(tests) or 'true'} ORDER BY {order}"
        return self.fetch(row_type, query, parameters.values)
