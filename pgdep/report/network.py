"""Chooses the links that the page's network draws."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from pgdep.display import number
from pgdep.report.graph import Link
from pgdep.rows.measuring import Dependency
from pgdep.rows.network import Edge

_MOST_DIRECT = 70
_MOST_INDIRECT = 12
_STRONG = 0.2


def links(
    edges: Sequence[Edge], pairs: Sequence[Dependency], charted: Collection[set[str]]
) -> list[Link]:
    """The strongest edges, and dashed, the other pairs that are strong or have a chart."""
    direct = [{edge.x, edge.y} for edge in edges[:_MOST_DIRECT]]
    others = [
        row
        for row in pairs
        if ((row.strength or 0) >= _STRONG or {row.x, row.y} in charted)
        and {row.x, row.y} not in direct
    ]
    return [
        *(_link(row, is_dashed=False) for row in edges[:_MOST_DIRECT]),
        *(
            _link(row, is_dashed=True)
            for place, row in enumerate(others)
            if place < _MOST_INDIRECT or {row.x, row.y} in charted
        ),
    ]


def _link(row: Edge | Dependency, *, is_dashed: bool) -> Link:
    strength = max(0, row.strength or 0)
    title = f"{row.x} \u2192 {row.y}: strength {number(strength)}"
    return Link(row.x, row.y, title, math.sqrt(strength), is_dashed, row.direction == "x->y")
