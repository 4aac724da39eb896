"""Chooses the links that the page's network tests and draws."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from pgdep.display import number
from pgdep.overview import SMALLEST_STRENGTH
from pgdep.report.graph import Link
from pgdep.rows.measuring import Dependency
from pgdep.rows.network import Edge

_MOST_TRIED = 120
_TRIED_PER_COLUMN = 2
_MOST_DIRECT = 70
_MOST_INDIRECT = 12
_STRONG = 0.2


def least_mu(pairs: Sequence[Dependency]) -> float:
    """The mu from which pairs are tried. More pairs would be slow, and a tangle."""
    columns = len({name for row in pairs for name in (row.x, row.y)})
    most = min(_MOST_TRIED, _TRIED_PER_COLUMN * columns)
    mus = sorted((row.mu or 0 for row in pairs), reverse=True)
    return SMALLEST_STRENGTH if len(mus) <= most else mus[most - 1] - 1e-9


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
