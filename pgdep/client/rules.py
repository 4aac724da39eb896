"""Rules of the form "x determines y", and the rows that break them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from pgdep.client.arguments import Names
from pgdep.client.base import Progress
from pgdep.client.sources import Source
from pgdep.client.topic import Topic
from pgdep.results import Result
from pgdep.rows.rules import FunctionalDependency, Violation


class Rules(Topic):
    """None keeps the SQL function's default."""

    def functional_dependencies(
        self,
        source: Source,
        max_columns: int | None = None,
        min_mu: float | None = None,
        *,
        columns: Names | None = None,
        exclude: Names | None = None,
        weight: str | None = None,
        where_sql: str | None = None,
        sample: float | None = None,
        seed: float | None = None,
        progress: Progress | None = None,
    ) -> Result[FunctionalDependency]:
        """The minimal rules of up to `max_columns` determining columns, and then the keys."""
        return self._client.call(
            "functional_dependencies",
            FunctionalDependency,
            source=source,
            max_columns=max_columns,
            min_mu=min_mu,
            columns=columns,
            exclude=exclude,
            weight=weight,
            where_sql=where_sql,
            sample=sample,
            seed=seed,
            progress=progress,
        )

    def violations(
        self,
        source: Source,
        x: Names,
        y: str,
        *,
        key: Names | None = None,
        bins: Mapping[str, Any] | None = None,
        nulls: Literal["level", "drop"] | None = None,
        weight: str | None = None,
        where_sql: str | None = None,
    ) -> Result[Violation]:
        """The rows that break "x determines y", clearest first. `key` chooses `row_key`."""
        return self._client.call(
            "violations",
            Violation,
            source=source,
            x=x,
            y=y,
            key=[key] if isinstance(key, str) else key,
            bins=bins,
            nulls=nulls,
            weight=weight,
            where_sql=where_sql,
        )
