"""The network of dependencies."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pgdep.display import number
from pgdep.report.charts import ACCENT, Figure, figure, label
from pgdep.report.layout import Points, layout
from pgdep.rows.network import Edge

_MOST_EDGES = 80
_LONGEST_NAME = 20
_CHARACTER_PIXELS = 7.2


def drawn_edges(edges: Sequence[Edge]) -> Sequence[Edge]:
    """The strongest, since a denser drawing cannot be read."""
    return edges[:_MOST_EDGES]


def network(edges: Sequence[Edge], pair_keys: Mapping[tuple[str, str], str]) -> Figure:
    """Names joined by arrows, each with a dot that opens the pair's count table."""
    nodes = list(dict.fromkeys(name for edge in edges for name in (edge.x, edge.y)))
    links = np.array([(nodes.index(edge.x), nodes.index(edge.y)) for edge in edges])
    half_widths = {
        name: min(len(name), _LONGEST_NAME) * _CHARACTER_PIXELS / 2 + 7 for name in nodes
    }
    slot_width = 2 * max(half_widths.values()) + 36
    places = dict(zip(nodes, layout(links, slot_width), strict=True))
    right, bottom = np.max(list(places.values()), axis=0)
    # A little off the middle, where edges tend to cross.
    middles = [0.57 * places[edge.x] + 0.43 * places[edge.y] for edge in edges]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [middle[0] for middle in middles],
        "y": [middle[1] for middle in middles],
        "marker": {"size": 7, "color": ACCENT},
        "hoverinfo": "text",
        "hovertext": [f"{label(e.x)} \u2192 {label(e.y)}<br>mu {number(e.mu)}" for e in edges],
        "customdata": [pair_keys.get((edge.x, edge.y)) for edge in edges],
    }
    arrows = [_arrow(edge, places, half_widths) for edge in edges]
    names = [_name(name, place) for name, place in places.items()]
    # One unit of either axis is one pixel.
    return figure(
        [dots],
        annotations=arrows + names,
        width=right + slot_width,
        height=bottom + 48,
        margin=dict.fromkeys("lrtb", 0),
        xaxis={"visible": False, "range": [-slot_width / 2, right + slot_width / 2]},
        yaxis={"visible": False, "range": [bottom + 24, -24]},
    )


def _arrow(
    edge: Edge, places: Mapping[str, Points], half_widths: Mapping[str, float]
) -> dict[str, Any]:
    start, end = places[edge.x], places[edge.y]
    sideways, upright = np.maximum(abs(end - start) / np.hypot(*(end - start)), 1e-9)
    # The distances from the names' centres to the edges of their boxes.
    tail, head = (min(half_widths[name] / sideways, 14 / upright) for name in (edge.x, edge.y))
    width = 1 + 2 * math.sqrt(max(0, edge.mu))
    return {
        **{"ax": start[0], "ay": start[1], "axref": "x", "ayref": "y", "x": end[0], "y": end[1]},
        "text": "",
        "startstandoff": tail,
        "standoff": head,
        "arrowside": "none" if edge.direction == "none" else "end",
        "arrowhead": 2,
        "arrowwidth": width,
        "arrowsize": 1.7 / width**0.7,
        "arrowcolor": ACCENT,
        "opacity": 0.4 + 0.5 * math.sqrt(max(0, edge.mu)),
    }


def _name(name: str, place: Points) -> dict[str, Any]:
    return {
        "x": place[0],
        "y": place[1],
        "text": label(name, _LONGEST_NAME),
        "showarrow": False,
        "bgcolor": "#f1f4f7",
        "bordercolor": "#b8c4cf",
        "borderpad": 3,
    }
