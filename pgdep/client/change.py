"""What changed, and why."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict, Unpack

from pgdep.client.arguments import Names, as_label
from pgdep.client.base import Progress
from pgdep.client.sources import Source
from pgdep.client.stored import Stored
from pgdep.results import Result
from pgdep.rows.change import Change, Contribution, StoredChange


class ChangeOptions(TypedDict, total=False):
    """The shared options that suit a comparison of two sets of rows."""

    columns: Names | None
    exclude: Names | None
    bins: Mapping[str, Any] | None
    weight: str | None
    where_sql: str | None
    sample: float | None
    seed: float | None


class Changes(Stored):
    """`before_sql` and `after_sql` are conditions, each of which selects a set of rows."""

    def compare(
        self,
        source: Source,
        before_sql: str,
        after_sql: str,
        *,
        progress: Progress | None = None,
        **options: Unpack[ChangeOptions],
    ) -> Result[Change]:
        """What differs between two sets of rows by more than chance, the largest first."""
        sides: dict[str, Any] = {"before_sql": before_sql, "after_sql": after_sql, **options}
        return self._client.call("compare", Change, source=source, progress=progress, **sides)

    def explain_change(
        self,
        source: Source,
        y: str,
        before_sql: str,
        after_sql: str,
        y_value: object = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[ChangeOptions],
    ) -> Result[Contribution]:
        """The change in y's mean, or in the rate of `y_value`, split by each other column."""
        sides: dict[str, Any] = {"before_sql": before_sql, "after_sql": after_sql, **options}
        return self._client.call(
            "explain_change",
            Contribution,
            source=source,
            y=y,
            y_value=as_label(y_value),
            progress=progress,
            **sides,
        )

    def changes(self, source: str | None = None) -> Result[StoredChange]:
        """What changed since the previous comparable run, drift first."""
        order = "run_id, NOT is_drift, size DESC, kind DESC, x, y"
        return self._view("changes", StoredChange, source, order)
