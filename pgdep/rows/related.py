"""Rows about related tables."""

from __future__ import annotations

from dataclasses import dataclass

from pgdep.results import Row


@dataclass(frozen=True, repr=False)
class Relationship(Row):
    """Whether a parent's x goes with its children's y: a row of `pgdep.relationship`."""

    leading = ("x", "child", "via", "y", "aggregate", "strength", "naive_p", "p_value", "verdict")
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
    strength: float | None
