"""Tests across related tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from pgdep.client.arguments import Names
from pgdep.client.base import Client, Progress
from pgdep.results import Result, Row

Aggregate = Literal["sum", "avg", "min", "max", "count", "mode"]


class JoinOptions(TypedDict, total=False):
    """How a link table joins the child table, and which rows count."""

    child_via: Names | None
    child_key: Names | None
    bins: Mapping[str, Any] | None
    nulls: Literal["level", "drop"] | None
    where_sql: str | None


@dataclass(frozen=True, repr=False)
class Relationship(Row):
    """Whether a parent's x goes with its children's y: a row of `pgdep.relationship`."""

    leading = ("x", "child", "via", "y", "aggregate", "mu", "naive_p", "p_value", "verdict")
    spare = ("aggregate", "via", "naive_p")
    details = (
        *("entity_p", "degree_p", "pooled_p", "cluster_p", "parents", "children"),
        *("x_bins", "y_bins", "explanation", "note"),
    )

    mu: float | None
    p_value: float
    naive_p: float
    entity_p: float | None
    degree_p: float | None
    pooled_p: float | None
    cluster_p: float | None
    parents: int
    children: int
    childless: int
    orphans: int
    share_tested: float | None
    verdict: str
    explanation: str
    child: str
    x: str
    y: str | None
    q_value: float | None
    parent: str
    via: str
    aggregate: str | None
    null_keys: int
    log10_p: float
    x_bins: str | None
    y_bins: str | None
    note: str | None


class Related(Client):
    """Tests across related tables."""

    def related(
        self,
        parent: str,
        x: str,
        child: str,
        y: str | None = None,
        aggregate: Aggregate | None = None,
        via: Names | None = None,
        parent_key: Names | None = None,
        through: str | None = None,
        alpha: float | None = None,
        **options: Unpack[JoinOptions],
    ) -> Relationship:
        """Whether a parent's x goes with its children's y, counting parents, not joined rows.

        Every child counts, unless an `aggregate` stands for each parent's children. The join
        comes from the foreign keys; `via` chooses among them, or names an undeclared one.
        """
        pair: dict[str, Any] = {"parent": parent, "x": x, "child": child, "y": y, **options}
        pair.update(via=via, parent_key=parent_key, through=through)
        return self.call("related", Relationship, aggregate=aggregate, alpha=alpha, **pair).one()

    def scan_related(
        self,
        parent: str,
        child: str | None = None,
        *,
        columns: Names | None = None,
        child_columns: Names | None = None,
        aggregate: Aggregate | None = None,
        via: Names | None = None,
        parent_key: Names | None = None,
        through: str | None = None,
        alpha: float | None = None,
        progress: Progress | None = None,
        **options: Unpack[JoinOptions],
    ) -> Result[Relationship]:
        """Every parent column against every child column, over every foreign key into `parent`."""
        return self.call(
            "scan_related",
            Relationship,
            parent=parent,
            child=child,
            columns=columns,
            child_columns=child_columns,
            aggregate=aggregate,
            via=via,
            parent_key=parent_key,
            through=through,
            alpha=alpha,
            progress=progress,
            **options,
        )
