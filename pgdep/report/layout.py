"""Places a graph's nodes on a brick pattern, so that their names never overlap."""

from __future__ import annotations

import itertools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

Points = NDArray[np.float64]

_WIDEST = 1220
_LINE_PIXELS = 76
_SLOTS_PER_NODE = 2.5
_ROUNDS = 4
_SPREADING_ROUNDS = 200
# In pixels of edge length, what an edge that runs through a name costs.
_OBSTRUCTION = 500


def layout(links: NDArray[np.int_], slot_width: float) -> Points:
    """Each node's centre in pixels, from 0 up. A link is the numbers of two nodes."""
    nodes = int(links.max()) + 1
    wanted = _SLOTS_PER_NODE * nodes
    across = math.ceil(math.sqrt(2 * wanted * _LINE_PIXELS / slot_width))
    across = min(across, int(_WIDEST / slot_width - 0.5))
    lines = itertools.product(range(math.ceil(wanted / across)), range(across))
    slots = np.array(
        [((at + line % 2 / 2) * slot_width, line * _LINE_PIXELS) for line, at in lines]
    )
    taken = linear_sum_assignment(cdist(_spread(links, slots.max(axis=0)), slots, "sqeuclidean"))[1]
    name_size = np.array([slot_width / 2.5, 20])
    for _, node in itertools.product(range(_ROUNDS), range(nodes)):
        free = np.setdiff1d(np.arange(len(slots)), np.delete(taken, node))
        taken[node] = free[_costs(node, slots[free], slots[taken], links, name_size).argmin()]
    places: Points = slots[taken] - slots[taken].min(axis=0)
    # Between two lines with nodes, one empty line is enough.
    heights, line = np.unique(places[:, 1], return_inverse=True)
    places[:, 1] = np.minimum(np.diff(heights, prepend=0), 2 * _LINE_PIXELS).cumsum()[line]
    return places


def _spread(links: NDArray[np.int_], size: Points) -> Points:
    """Free positions within `size`, at distances that follow the graph's."""
    adjacent = np.zeros((links.max() + 1,) * 2)
    adjacent[tuple(links.T)] = 1
    steps = shortest_path(adjacent, directed=False)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() / 2 + 1.5
    # Stress majorization, from a circle: each node moves to where the others would have it.
    angles = np.linspace(0, 2 * np.pi, len(steps), endpoint=False)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    weights = np.where(steps > 0, np.maximum(steps, 1) ** -2, 0)
    for _, node in itertools.product(range(_SPREADING_ROUNDS), range(len(steps))):
        away = points[node] - points
        wished = points + away * (steps[node] / np.maximum(np.hypot(*away.T), 1e-9))[:, None]
        points[node] = weights[node] @ wished / weights[node].sum()
    # Turned so that its longest side lies along the page's.
    points = points @ np.linalg.svd(points - points.mean(axis=0))[2].T
    if size[1] > size[0]:
        points = points[:, ::-1]
    spread: Points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 0.5) * size
    return spread


def _costs(
    node: int, candidates: Points, places: Points, links: NDArray[np.int_], name_size: Points
) -> Points:
    """For each place that a node could take: the length of its edges, and what gets in the way."""
    is_own = (links == node).any(axis=1)
    costs = np.zeros(len(candidates))
    for start, end in places[links[~is_own]]:
        costs += _OBSTRUCTION * _touches(start, end, candidates, name_size)
    for neighbour in links[is_own].sum(axis=1) - node:
        others = np.delete(places, [node, neighbour], axis=0)
        crossed = _touches(candidates[:, None], places[neighbour], others, name_size).sum(axis=1)
        costs += np.linalg.norm(candidates - places[neighbour], axis=1) + _OBSTRUCTION * crossed
    return costs


def _touches(start: Points, end: Points, centres: Points, radii: Points) -> NDArray[np.bool_]:
    """Whether a segment enters the ellipses around some centres."""
    along, offset = (end - start) / radii, (centres - start) / radii
    nearest = np.clip((offset * along).sum(axis=-1) / (along**2).sum(axis=-1), 0, 1)
    inside: NDArray[np.bool_] = np.linalg.norm(offset - nearest[..., None] * along, axis=-1) < 1
    return inside
