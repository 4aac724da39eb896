"""The directed heatmap: each row's column predicts each column's."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from pgdep.display import number
from pgdep.overview import Overview, is_notable, is_significant
from pgdep.report.charts import ACCENT, Figure, figure, label
from pgdep.rows.measuring import Dependency

MOST_COLUMNS = 100
_GRID_PIXELS = 940
_CHARACTER_PIXELS = 6.5
_TICKS = (0, 0.01, 0.1, 0.3, 0.6, 1)

Pairs = Mapping[tuple[str, str], Dependency]


def shown_columns(overview: Overview) -> list[str]:
    """The columns in the strongest pairs, ordered so that those that go together are adjacent."""
    rows = overview.pairs
    names = sorted(list(dict.fromkeys(n for row in rows for n in (row.x, row.y)))[:MOST_COLUMNS])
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


def heatmap(names: Sequence[str], pairs: Pairs) -> Figure:
    """Colour follows the root of strength, since most real effects are small on its scale."""
    grid = [[pairs.get((x, y)) for y in names] for x in names]
    cell = min(48, max(13, _GRID_PIXELS // len(names)))
    labels = [*map(label, names)]
    margin = round(min(28, max(map(len, names))) * _CHARACTER_PIXELS) + 44
    side = cell * len(names)
    trace = {
        "type": "heatmap",
        "z": [[_shade(row) for row in line] for line in grid],
        "text": [[_inscription(row) for row in line] for line in grid],
        "texttemplate": "%{text}" if cell >= 32 else "",
        "hovertext": [[_description(row) for row in line] for line in grid],
        "hoverinfo": "text",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#f1f4f7"], [0.3, "#b5d6ec"], [0.7, ACCENT], [1, "#0a2540"]],
        "colorbar": {
            "title": {"text": "strength"},
            "tickvals": [math.sqrt(tick) for tick in _TICKS],
            "ticktext": [str(tick) for tick in _TICKS],
            "thickness": 12,
            "outlinewidth": 0,
            "lenmode": "pixels",
            "len": min(260, max(side, 170)),
            "y": 1,
            "yanchor": "top",
        },
    }
    axis: dict[str, Any] = {
        "tickvals": list(range(len(names))),
        "ticktext": labels,
        "tickfont": {"size": 12 if cell > 16 else 10.5},
        "ticks": "",
        "ticklabelstandoff": 4,
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
        "showspikes": cell < 32,
        "spikethickness": 1,
        "spikecolor": "#c2410c",
    }
    return figure(
        [trace],
        width=margin + side + 100,
        height=margin + max(side, 170) + 10,
        margin={"l": margin, "t": margin, "r": 100, "b": 10 + max(0, 170 - side)},
        xaxis={**axis, "side": "top", "tickangle": -90, "title": _title("\u2026 predicts this")},
        yaxis={**axis, "autorange": "reversed", "title": _title("Knowing this \u2026")},
    )


def _title(text: str) -> dict[str, Any]:
    return {"text": text, "standoff": 10}


def _shade(row: Dependency | None) -> float | None:
    if row is None or row.status != "ok":
        return None
    return round(math.sqrt(max(0, row.strength or 0)), 3) if is_significant(row) else 0


def _inscription(row: Dependency | None) -> str:
    if row is None or not is_notable(row):
        return ""
    strength = row.strength or 0
    return "1" if strength > 1 - 1e-12 else f"{min(strength, 0.99):.2f}".removeprefix("0")


def _description(row: Dependency | None) -> str:
    if row is None or row.strength is None:
        return ""
    doubt = "" if is_significant(row) else ", could be chance"
    return f"{label(row.x, 64)} \u2192 {label(row.y, 64)}<br>strength {number(row.strength)}{doubt}"
