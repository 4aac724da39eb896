"""The network of dependencies."""

from __future__ import annotations

from typing import Unpack

from pgdep.client.arguments import Names, RowOptions
from pgdep.client.base import Progress
from pgdep.client.sources import Source
from pgdep.client.topic import Topic
from pgdep.results import Result
from pgdep.rows.network import Edge


class Network(Topic):
    """None keeps the SQL function's default."""

    def network(
        self,
        source: Source,
        alpha: float | None = None,
        *,
        columns: Names | None = None,
        exclude: Names | None = None,
        max_given: int | None = None,
        min_mu: float | None = None,
        unit: Names | None = None,
        progress: Progress | None = None,
        **options: Unpack[RowOptions],
    ) -> Result[Edge]:
        """The pairs that stay dependent given any `max_given` neighbours, strongest first.

        `pgdep.to_graphviz` and `pgdep.to_mermaid` draw them.
        """
        return self._client.call(
            "network",
            Edge,
            source=source,
            alpha=alpha,
            columns=columns,
            exclude=exclude,
            max_given=max_given,
            min_mu=min_mu,
            unit=unit,
            progress=progress,
            **options,
        )
