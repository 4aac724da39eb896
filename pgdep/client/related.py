"""Tests across related tables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, Unpack

from pgdep.client.arguments import Names
from pgdep.client.base import Progress
from pgdep.client.sources import Source
from pgdep.client.topic import Topic
from pgdep.results import Result
from pgdep.rows.related import Relationship

Aggregate = Literal["sum", "avg", "min", "max", "count", "mode"]


class JoinOptions(TypedDict, total=False):
    """How a link table joins the child table, and which rows count."""

    child_via: Names | None
    child_key: Names | None
    bins: Mapping[str, Any] | None
    nulls: Literal["level", "drop"] | None
    where_sql: str | None


class Related(Topic):
    """Tests across related tables."""

    def related(
        self,
        parent: Source,
        x: str,
        child: Source,
        y: str | None = None,
        aggregate: Aggregate | None = None,
        via: Names | None = None,
        parent_key: Names | None = None,
        through: Source | None = None,
        alpha: float | None = None,
        **options: Unpack[JoinOptions],
    ) -> Relationship:
        """Whether a parent's x goes with its children's y, counting parents, not joined rows.

        Every child counts, unless an `aggregate` stands for each parent's children. The join
        comes from the foreign keys; `via` chooses among them, or names an undeclared one.
        """
        pair: dict[str, Any] = {"parent": parent, "x": x, "child": child, "y": y, **options}
        pair.update(via=via, parent_key=parent_key, through=through)
        return self._client.call(
            "related", Relationship, aggregate=aggregate, alpha=alpha, **pair
        ).one()

    def scan_related(
        self,
        parent: Source,
        child: Source | None = None,
        *,
        columns: Names | None = None,
        child_columns: Names | None = None,
        exclude: Names | None = None,
        aggregate: Aggregate | None = None,
        via: Names | None = None,
        parent_key: Names | None = None,
        through: Source | None = None,
        alpha: float | None = None,
        progress: Progress | None = None,
        **options: Unpack[JoinOptions],
    ) -> Result[Relationship]:
        """Every parent column against every child column, over every foreign key into `parent`."""
        return self._client.call(
            "scan_related",
            Relationship,
            parent=parent,
            child=child,
            columns=columns,
            child_columns=child_columns,
            exclude=exclude,
            aggregate=aggregate,
            via=via,
            parent_key=parent_key,
            through=through,
            alpha=alpha,
            progress=progress,
            **options,
        )
