"""A pair's count table, cut down to its largest values."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pgdep.report.words import Label

_LEAST_TELLING_SHARE = 0.01
_LEAST_TELLING_ROWS = 5
# "100% against 99.6%" shows nothing.
_MOST_OVERALL = 0.9


class Highlight(NamedTuple):
    """A value of x that makes a value of y more likely."""

    x_value: Label
    y_value: Label
    share: float
    overall: float


@dataclass(frozen=True)
class CountTable:
    """Rows are x. A last row or column beyond the labels adds up that many other values."""

    x_labels: Sequence[Label]
    x_others: int
    y_labels: Sequence[Label]
    y_others: int
    counts: Sequence[Sequence[int]]

    @classmethod
    def from_json(cls, table: Mapping[str, Any]) -> CountTable:
        """From the result of `pgdep._short_table`."""
        height, width = (len(table[f"{s}_labels"]) + bool(table[f"{s}_others"]) for s in "xy")
        counts = [[0] * width for _ in range(height)]
        for x, y, n in table["cells"]:
            counts[x - 1][y - 1] = n
        return cls(
            table["x_labels"], table["x_others"], table["y_labels"], table["y_others"], counts
        )

    def transposed(self) -> CountTable:
        """The table of y predicting x."""
        counts = list(zip(*self.counts, strict=True))
        return CountTable(self.y_labels, self.y_others, self.x_labels, self.x_others, counts)

    def highlight(self) -> Highlight | None:
        """The cell that adds most to the mutual information, unless its x is a mere anecdote."""
        x_totals = [sum(row) for row in self.counts]
        y_totals = [sum(column) for column in zip(*self.counts, strict=True)]
        total = sum(x_totals)
        best, most = None, 0.0
        for x_value, row, x_total in zip(self.x_labels, self.counts, x_totals, strict=False):
            if not x_total or (self.x_others and x_total < _LEAST_TELLING_SHARE * total):
                continue
            for y_value, n, y_total in zip(self.y_labels, row, y_totals, strict=False):
                cell = Highlight(x_value, y_value, n / x_total, y_total / total)
                if n < _LEAST_TELLING_ROWS or cell.overall > _MOST_OVERALL:
                    continue
                if (information := n * math.log(cell.share / cell.overall)) > most:
                    best, most = cell, information
        return best
