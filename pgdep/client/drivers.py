"""What predicts a target, and where it is unusual."""

from __future__ import annotations

from typing import Any, Unpack

from pgdep.client.arguments import Cast, Names, RowOptions, ScanOptions, as_label
from pgdep.client.base import Progress
from pgdep.client.sources import Source
from pgdep.client.topic import Topic
from pgdep.results import Result
from pgdep.rows.drivers import Driver, Segment


class Drivers(Topic):
    """None keeps the SQL function's default."""

    def drivers(
        self,
        source: Source,
        y: str,
        *,
        y_value: object = None,
        alpha: float | None = None,
        max_steps: int | None = None,
        follow: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[ScanOptions],
    ) -> Result[Driver]:
        """Every other column against y, strongest first, with those up to `follow` joins away.

        The combination takes at most `max_steps` columns, while gains are significant at `alpha`.
        """
        search: dict[str, Any] = {
            "y_value": as_label(y_value),
            "alpha": alpha,
            "max_steps": max_steps,
            "follow": follow,
            **options,
        }
        return self._client.call("drivers", Driver, source=source, y=y, progress=progress, **search)

    def segments(
        self,
        source: Source,
        y: str,
        y_value: object = None,
        *,
        max_conditions: int | None = None,
        min_rows: int | None = None,
        alpha: float | None = None,
        follow: int | None = None,
        columns: Names | None = None,
        exclude: Names | None = None,
        unit: Names | None = None,
        progress: Progress | None = None,
        **options: Unpack[RowOptions],
    ) -> Result[Segment]:
        """Groups of rows in which y's mean, or the rate of `y_value`, is unusually high or low."""
        return self._client.call(
            "segments",
            Segment,
            source=source,
            y=y,
            y_value=as_label(y_value),
            max_conditions=max_conditions,
            min_rows=Cast(min_rows, "bigint"),
            alpha=alpha,
            follow=follow,
            columns=columns,
            exclude=exclude,
            unit=unit,
            progress=progress,
            **options,
        )
