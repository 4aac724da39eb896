"""Advice for the query planner."""

from __future__ import annotations

from pgdep.client.arguments import Names
from pgdep.client.base import Progress
from pgdep.client.sources import Source
from pgdep.client.topic import Topic
from pgdep.results import Result
from pgdep.rows.planner import StatisticsSuggestion


class Planner(Topic):
    """None keeps the SQL function's default."""

    def suggest_statistics(
        self,
        source: Source,
        *,
        columns: Names | None = None,
        exclude: Names | None = None,
        min_mu: float | None = None,
        sample: float | None = None,
        seed: float | None = None,
        progress: Progress | None = None,
    ) -> Result[StatisticsSuggestion]:
        """CREATE STATISTICS statements, the most useful first. None of them is run."""
        return self._client.call(
            "suggest_statistics",
            StatisticsSuggestion,
            source=source,
            columns=columns,
            exclude=exclude,
            min_mu=min_mu,
            sample=sample,
            seed=seed,
            progress=progress,
        )
