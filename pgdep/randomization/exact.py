"""The whole null distribution, by equation 22 of the first paper.

The equation's probability is a product of one hypergeometric term for each cell, so tables are
grown a cell at a time. Partial tables that leave the same y totals, in any order, and have the
same score have the same future, and are merged. Scores are N * pdep times a common multiple of
the x totals: integers, so ties are exact.
"""

from math import lcm
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgdep.randomization.errors import too_many_tables
from pgdep.randomization.null import Null
from pgdep.randomization.table import Floats, Ints, Table, renumber

# Work is counted in array elements, and is charged before it is done.
MAX_WORK = 12_000_000
_STEP_OVERHEAD = 500
_BIG_INTEGER_PENALTY = 4

# int64, or Python's integers where that would overflow.
_Scores = NDArray[Any]


class _Budget:
    def __init__(self, work: float) -> None:
        self._left = work

    def spend(self, work: float) -> None:
        self._left -= work
        if self._left < 0:
            raise too_many_tables()


def enumerate_tables(table: Table, max_work: float) -> Null:
    """The distribution of pdep over all tables with these margins in each stratum."""
    table = table.varying()
    sizes = table.x_totals[table.x_totals > 1]
    steps = np.bincount(table.stratum[np.unique(table.x, return_index=True)[1]], table.x_totals > 1)
    overhead = _STEP_OVERHEAD * float(steps @ table.y_levels)
    _Budget(max_work).spend(overhead)
    unit = lcm(*np.unique(sizes).tolist())
    fits = unit * int(table.n.sum()) < 2**63
    dtype = np.dtype(np.int64 if fits else object)
    budget = _Budget((max_work - overhead) / (1 if fits else _BIG_INTEGER_PENALTY))
    gains: _Scores = np.zeros(1, dtype)
    probabilities: Floats = np.ones(1)
    for stratum in table.strata():
        scores, shares = _stratum_scores(stratum, unit, dtype, budget)
        budget.spend(2 * len(gains) * len(scores))
        sums = np.add.outer(gains, scores - _observed_score(stratum, unit)).ravel()
        gains, codes = np.unique(sums, return_inverse=True)
        probabilities = np.bincount(codes, np.outer(probabilities, shares).ravel()).astype(float)
    return Null((gains / unit).astype(np.float64), probabilities)


def _observed_score(table: Table, unit: int) -> int:
    cells = zip(table.n.tolist(), table.x_totals[table.x].tolist(), strict=True)
    return sum(n * n * (unit // size) for n, size in cells if size > 1)


def _stratum_scores(
    table: Table, unit: int, dtype: np.dtype[Any], budget: _Budget
) -> tuple[_Scores, Floats]:
    left, scores, probabilities = np.sort(table.y_totals)[None], np.zeros(1, dtype), np.ones(1)
    # Levels of one row score the same in every table, so they take whatever is left at the end.
    for size in np.sort(table.x_totals[table.x_totals > 1]).tolist():
        wanted, others = np.full(len(left), size), left.sum(axis=1)
        for j in range(left.shape[1]):
            others = others - left[:, j]
            low, high = np.maximum(0, wanted - others), np.minimum(wanted, left[:, j])
            budget.spend((high - low + 1).sum(dtype=float) * (left.shape[1] + 2))
            parent, cell, chance = _branch(low, high, left[:, j], others, wanted)
            left, wanted, others = left[parent], wanted[parent] - cell, others[parent]
            left[:, j] -= cell
            scores = scores[parent] + cell.astype(dtype) ** 2 * (unit // size)
            probabilities = probabilities[parent] * chance
        left, scores, probabilities = _merge(np.sort(left, axis=1), scores, probabilities)
    return _merge(left[:, :0], scores, probabilities)[1:]


def _branch(
    low: Ints, high: Ints, good: Ints, bad: Ints, wanted: Ints
) -> tuple[Ints, Ints, Floats]:
    """Every value of the next cell of every partial table, with its hypergeometric chance.

    Ratios of neighbouring terms keep their precision where log factorials of N would not.
    """
    counts = high - low + 1
    starts = np.cumsum(counts) - counts
    parent = np.repeat(np.arange(len(counts)), counts)
    cell = low[parent] + np.arange(len(parent)) - starts[parent]
    rest = wanted[parent] - cell
    up = (good[parent] - cell + 1.0) * (rest + 1.0)
    down = cell * (bad[parent] - rest).astype(np.float64)
    up[starts] = down[starts] = 1
    logs = np.cumsum(np.log(up / down))
    weights = np.exp(logs - np.maximum.reduceat(logs, starts)[parent])
    return parent, cell, weights / np.add.reduceat(weights, starts)[parent]


def _merge(left: Ints, scores: _Scores, probabilities: Floats) -> tuple[Ints, _Scores, Floats]:
    codes = renumber(*left.T, np.unique(scores, return_inverse=True)[1])
    first = np.unique(codes, return_index=True)[1]
    return left[first], scores[first], np.bincount(codes, probabilities).astype(np.float64)
