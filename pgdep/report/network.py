"""The network of dependencies, drawn so that no two names overlap."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import networkx
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pgdep.client.discovery import Edge
from pgdep.display import number
from pgdep.report.charts import ACCENT, Figure, figure, label

_MOST_EDGES = 80
_LONGEST_NAME = 20
_WIDEST = 1220
_LINE_PIXELS = 52
_CHARACTER_PIXELS = 7.2
# Room for three times the names leaves space for the arrows between them.
_SLOTS_PER_NAME = 3

Point = NDArray[np.float64]


def drawn_edges(edges: Sequence[Edge]) -> Sequence[Edge]:
    """The strongest, since a denser drawing cannot be read."""
    return edges[:_MOST_EDGES]


def network(edges: Sequence[Edge], pair_keys: Mapping[tuple[str, str], str]) -> Figure:
    """Names joined by arrows, each with a dot that opens the pair's count table."""
    graph = networkx.Graph((edge.x, edge.y) for edge in edges)
    half_widths = {name: min(len(name), _LONGEST_NAME) * _CHARACTER_PIXELS / 2 + 7 for name in graph}
    slot_width = 2 * max(half_widths.values()) + 24
    places = dict(zip(graph, _layout(graph, slot_width), strict=True))
    right, bottom = np.max(list(places.values()), axis=0)
    middles = [(places[edge.x] + places[edge.y]) / 2 for edge in edges]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [middle[0] for middle in middles],
        "y": [middle[1] for middle in middles],
        "marker": {"size": 8, "color": ACCENT},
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


def _layout(graph: networkx.Graph, slot_width: float) -> Point:
    """A slot of a brick pattern for each name, such that linked names are near each other."""
    wanted = _SLOTS_PER_NAME * len(graph)
    across = math.ceil(math.sqrt(2.5 * wanted * _LINE_PIXELS / slot_width))
    across = min(across, int(_WIDEST / slot_width - 0.5))
    slots = np.array(
        [
            ((column + line % 2 / 2) * slot_width, line * _LINE_PIXELS)
            for line, column in itertools.product(range(math.ceil(wanted / across)), range(across))
        ]
    )
    steps = networkx.floyd_warshall_numpy(graph)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() / 2 + 1.5
    distances = {
        name: dict(zip(graph, row, strict=True)) for name, row in zip(graph, steps, strict=True)
    }
    free = np.array(list(networkx.kamada_kawai_layout(graph, dist=distances).values()))
    # Turned so that its longest side lies along the page's.
    free = free @ np.linalg.svd(free - free.mean(axis=0))[2].T
    if np.ptp(slots[:, 1]) > np.ptp(slots[:, 0]):
        free = free[:, ::-1]
    free = (free - free.min(axis=0)) / np.maximum(np.ptp(free, axis=0), 0.5) * slots.max(axis=0)
    places: Point = slots[linear_sum_assignment(cdist(free, slots, "sqeuclidean"))[1]]
    return places - places.min(axis=0)


def _arrow(
    edge: Edge, places: Mapping[str, Point], half_widths: Mapping[str, float]
) -> dict[str, Any]:
    start, end = places[edge.x], places[edge.y]
    sideways, upright = np.maximum(abs(end - start) / np.hypot(*(end - start)), 1e-9)
    # The distances from the names' centres to the edges of their boxes.
    tail, head = (min(half_widths[name] / sideways, 14 / upright) for name in (edge.x, edge.y))
    width = 1 + 2.5 * math.sqrt(max(0, edge.mu))
    return {
        **{"ax": start[0], "ay": start[1], "axref": "x", "ayref": "y", "x": end[0], "y": end[1]},
        "text": "",
        "startstandoff": tail,
        "standoff": head,
        "arrowside": "none" if edge.direction == "none" else "end",
        "arrowhead": 2,
        "arrowwidth": width,
        "arrowsize": 2.2 / width**0.7,
        "arrowcolor": ACCENT,
        "opacity": 0.4 + 0.5 * math.sqrt(max(0, edge.mu)),
    }


def _name(name: str, place: Point) -> dict[str, Any]:
    return {
        "x": place[0],
        "y": place[1],
        "text": label(name, _LONGEST_NAME),
        "showarrow": False,
        "bgcolor": "#f1f4f7",
        "bordercolor": "#b8c4cf",
        "borderpad": 3,
    }
