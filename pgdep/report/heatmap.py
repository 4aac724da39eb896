"""The grid of all pairs, in which each line's column predicts the others."""

from __future__ import annotations

import math

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from pgdep.overview import Overview, is_notable, is_significant
from pgdep.rows.measuring import Dependency

_MOST_COLUMNS = 100


def shown_columns(overview: Overview) -> list[str]:
    """The columns in the strongest pairs, ordered so that those that go together are adjacent."""
    rows = overview.pairs
    names = sorted(list(dict.fromkeys(n for row in rows for n in (row.x, row.y)))[:_MOST_COLUMNS])
    if len(names) < 3:
        return names
    place = {name: index for index, name in enumerate(names)}
    distance = 1 - np.eye(len(names))
    for row in filter(is_notable, overview.pairs):
        if row.x in place and row.y in place:
            both_ways = max(0, (row.strength or 0) + (row.strength_reverse or 0)) / 2
            x, y = place[row.x], place[row.y]
            distance[x, y] = distance[y, x] = 1 - math.sqrt(min(1, both_ways))
    tree = hierarchy.linkage(squareform(distance), "average", optimal_ordering=True)
    return [names[index] for index in hierarchy.leaves_list(tree)]


def shade(row: Dependency) -> float:
    """From 0 to 1. It follows the root of strength, since most real effects are small."""
    return round(math.sqrt(max(0, row.strength or 0)), 2) if is_significant(row) else 0
