"""What predicts a target."""

from __future__ import annotations

from typing import Any, Unpack

from pgdep.client.arguments import ScanOptions
from pgdep.client.base import Progress
from pgdep.client.sources import Source
from pgdep.client.topic import Topic
from pgdep.results import Result
from pgdep.rows.drivers import Driver


class Drivers(Topic):
    """None keeps the SQL function's default."""

    def drivers(
        self,
        source: Source,
        y: str,
        *,
        alpha: float | None = None,
        max_steps: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[ScanOptions],
    ) -> Result[Driver]:
        """Every other column against y, strongest first.

        The combination takes at most `max_steps` columns, while gains are significant at `alpha`.
        """
        search: dict[str, Any] = {"alpha": alpha, "max_steps": max_steps, **options}
        return self._client.call("drivers", Driver, source=source, y=y, progress=progress, **search)
