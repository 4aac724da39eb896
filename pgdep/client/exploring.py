"""A whole schema at once."""

from __future__ import annotations

from pgdep.client.arguments import Cast, Names
from pgdep.client.base import Progress
from pgdep.client.topic import Topic
from pgdep.results import Result
from pgdep.rows.exploring import Finding


class Exploring(Topic):
    """None keeps the SQL function's default."""

    def explore(
        self,
        schema: str | None = None,
        *,
        tables: Names | None = None,
        exclude: Names | None = None,
        progress: Progress | None = None,
    ) -> Result[Finding]:
        """A schema's undeclared keys and references, hierarchies, copies and faults.

        `tables` and `exclude` name tables of the schema. No DDL is run.
        """
        return self._client.call(
            "explore",
            Finding,
            schema=schema,
            tables=Cast(tables, "text[]"),
            exclude=exclude,
            progress=progress,
        )
