"""Random tables with the observed margins: the permutation null without the rows."""

from collections.abc import Iterator

import numpy as np

from pgdep.randomization.null import Sampler
from pgdep.randomization.table import Floats, Ints, Table

# Drawing one cell costs about as much as shuffling and counting this many rows.
_ROWS_PER_CELL = 5
# scipy's random_table tabulates log factorials up to N, and a cell costs it sqrt(N).
_RANDOM_TABLE_ROWS = 20_000
_RANDOM_TABLE_CELLS = 10_000
# numpy's hypergeometric sampler refuses urns of this size.
_LARGE_URN = 10**9
MAX_COST = 30_000_000


def cost(table: Table) -> int:
    """The work of one draw, in shuffled rows."""
    table = table.varying()
    return int(np.minimum(_dense_cost(table), table.stratum_totals).sum())


def samplers(table: Table) -> list[Sampler]:
    """Draw each stratum cell by cell or row by row, whichever is fewer."""
    table = table.varying()
    is_dense = _dense_cost(table) < table.stratum_totals
    result: list[Sampler] = [DenseSampler(part) for part in table.select(is_dense).strata()]
    return result if is_dense.all() else [*result, SparseSampler(table.select(~is_dense))]


def _dense_cost(table: Table) -> Ints:
    return _ROWS_PER_CELL * table.x_levels * table.y_levels


class DenseSampler:
    """Draws the cells of one stratum."""

    def __init__(self, table: Table) -> None:
        self._x, self._y = table.x_totals, table.y_totals
        self._rows, cells = int(self._x.sum()), len(self._x) * len(self._y)
        self._shares = self._y / self._rows
        self._by_scipy = self._rows <= _RANDOM_TABLE_ROWS and cells <= _RANDOM_TABLE_CELLS
        self.width = cells if self._by_scipy else len(self._y)
        matrix = np.zeros((len(self._x), 1, len(self._y)), dtype=np.int64)
        matrix[table.x, 0, table.y] = table.n
        self.observed = float(self._statistic(iter(matrix))[0])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        if not self._by_scipy:
            return self._statistic(self._urn_rows(count, rng))
        from scipy.stats import random_table

        tables = random_table.rvs(self._x, self._y, size=count, random_state=rng)
        return self._statistic(iter(tables.swapaxes(0, 1)))

    def _statistic(self, rows: Iterator[Ints]) -> Floats:
        """N (pdep - pdep(Y)) as a sum of squared deviations, which stays precise at any N."""
        terms = (
            np.square(row - size * self._shares).sum(axis=1) / size
            for row, size in zip(rows, self._x, strict=True)
        )
        return np.asarray(sum(terms))

    def _urn_rows(self, count: int, rng: np.random.Generator) -> Iterator[Ints]:
        """Each x level in turn takes its rows from the y values that are left."""
        left = np.repeat(self._y[:, None], count, axis=1)
        rows_left = self._rows
        for size in self._x[:-1]:
            row = np.empty_like(left)
            wanted, others = np.full(count, size), np.full(count, rows_left)
            for j, available in enumerate(left[:-1]):
                others -= available
                row[j] = hypergeometric(available, others, wanted, rng)
                wanted -= row[j]
            row[-1] = wanted
            left -= row
            rows_left -= int(size)
            yield row.T
        yield left.T


def hypergeometric(good: Ints, bad: Ints, wanted: Ints, rng: np.random.Generator) -> Ints:
    """The good items in a sample without replacement, from urns of any size."""
    if max(good.max(), bad.max()) < _LARGE_URN:
        return rng.hypergeometric(good, bad, wanted)
    # Deal every item into one of two piles by a fair coin. The sample is the first pile,
    # cut down or topped up from the second, so one urn of half the size remains to draw from.
    good_first, bad_first = rng.binomial(good, 0.5), rng.binomial(bad, 0.5)
    enough = good_first + bad_first >= wanted
    return np.where(enough, 0, good_first) + hypergeometric(
        np.where(enough, good_first, good - good_first),
        np.where(enough, bad_first, bad - bad_first),
        np.where(enough, wanted, wanted - good_first - bad_first),
        rng,
    )


class StratifiedShuffle:
    """Permutes values within consecutive strata. Strata of one size are shuffled together."""

    def __init__(self, values: Ints, sizes: Ints) -> None:
        starts = np.cumsum(sizes) - sizes
        self._values = values
        self._blocks = [starts[sizes == size, None] + np.arange(size) for size in np.unique(sizes)]

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        result = np.empty((count, len(self._values)), dtype=np.int64)
        for block in self._blocks:
            copies = np.tile(self._values[block], (count, 1, 1))
            result[:, block] = rng.permuted(copies, axis=2, out=copies)
        return result


class SparseSampler:
    """Shuffles level codes, for strata with more cells than their rows could fill."""

    def __init__(self, table: Table) -> None:
        x, y = np.repeat(table.x, table.n), np.repeat(table.y, table.n)
        self._shuffle = StratifiedShuffle(y, table.stratum_totals)
        # A level of x with one row adds the same to pdep, whichever y it gets.
        self._repeated = np.flatnonzero(table.x_totals[x] > 1)
        cells = len(table.x_totals) * len(table.y_totals)
        self._key_type = np.int32 if cells < 2**31 else np.int64
        self._offsets = x[self._repeated] * len(table.y_totals)
        self._weights = 2 / table.x_totals[x[self._repeated]]
        self.width = len(y)
        self.observed = float(self._statistic(y[None])[0])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self._statistic(self._shuffle.draw(count, rng))

    def _statistic(self, y: Ints) -> Floats:
        """Twice the pairs of rows that share a cell, each over its x total."""
        cells = (y.take(self._repeated, axis=1) + self._offsets).astype(self._key_type)
        cells.sort(axis=1)
        place = np.arange(cells.shape[1], dtype=np.int32)
        cell_start = np.maximum.accumulate(place * (np.diff(cells, prepend=-1) != 0), axis=1)
        return np.asarray(((place - cell_start) * self._weights).sum(axis=1))
