"""The null that permutes x among whole entities, when rows repeat them.

An entity is its vector of y shares. The statistic is pdep with every entity weighing the same:
the sum over x levels of |sum of vectors|^2 / entities in the level, over the number of entities.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product
from math import lgamma, log

import numpy as np
from numpy.typing import ArrayLike

from pgdep.randomization.errors import too_many_tables
from pgdep.randomization.margins import StratifiedShuffle
from pgdep.randomization.null import BATCH_ELEMENTS, ROUNDING, Null
from pgdep.randomization.table import Floats, Ints, Table, lookup, renumber, totals


class EntitySampler:
    """Cells by entity. Within a stratum, an entity has one x."""

    def __init__(
        self, stratum: ArrayLike, entity: ArrayLike, x: ArrayLike, y: ArrayLike, n: ArrayLike
    ) -> None:
        zs, entities, xs, ys, counts = np.array([stratum, entity, x, y, n], dtype=np.int64)
        self._entity, self._y = renumber(zs, entities), renumber(ys)
        self._shares = counts / totals(self._entity, counts)[self._entity]
        self._x = lookup(self._entity, renumber(zs, xs))
        self._stratum = lookup(self._entity, renumber(zs))
        self._level_sizes, self._stratum_sizes = np.bincount(self._x), np.bincount(self._stratum)
        self._shuffle = StratifiedShuffle(self._x, self._stratum_sizes)
        self.entities = len(self._x)
        self.width = len(counts)
        self.observed = float(self._statistic(self._x[None])[0])

    def as_table(self) -> Table | None:
        """If every entity has one y, this is the ordinary test on a table that counts entities."""
        if self.width > self.entities:
            return None
        y = lookup(self._entity, self._y)
        return Table.of(self._stratum, self._x, y, np.ones_like(y))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self._statistic(self._shuffle.draw(count, rng))

    def enumerate(self, max_work: float) -> Null:
        """Score every distinct assignment of x: they are equally likely."""
        log_assignments = _log_factorials(self._stratum_sizes) - _log_factorials(self._level_sizes)
        if log_assignments + log(4 * self.width) > log(max_work):
            raise too_many_tables()
        strata = np.split(self._x, np.cumsum(self._stratum_sizes)[:-1])
        assignments = map(np.concatenate, product(*(_arrangements(x.tolist()) for x in strata)))
        scores = []
        while batch := list(islice(assignments, BATCH_ELEMENTS // self.width + 1)):
            scores.append(self._statistic(np.array(batch)))
        gains = np.concatenate(scores) - self.observed
        return Null.of_sample(gains, ROUNDING * self.observed, exact=True)

    def _statistic(self, x: Ints) -> Floats:
        from scipy.sparse import csr_array

        count, levels = len(x), len(self._level_sizes)
        rows = x.take(self._entity, axis=1) + levels * np.arange(count)[:, None]
        sums = csr_array(
            (np.tile(self._shares, count), (rows.ravel(), np.tile(self._y, count))),
            shape=(count * levels, self._y.max() + 1),
        )
        lengths = np.add.reduceat(sums.data**2, sums.indptr[:-1]).reshape(count, levels)
        return np.asarray((lengths / self._level_sizes).sum(axis=1))


def _log_factorials(sizes: Ints) -> float:
    return sum(lgamma(size + 1) for size in sizes.tolist())


def _arrangements(labels: Sequence[int]) -> Iterator[Ints]:
    """The distinct orders of the labels."""
    rarest = min(set(labels), key=labels.count)
    others = [label for label in labels if label != rarest]
    if not others:
        yield np.array(labels)
        return
    rests = list(_arrangements(others))
    for places in combinations(range(len(labels)), len(labels) - len(others)):
        before = np.array(places) - np.arange(len(places))
        for rest in rests:
            yield np.insert(rest, before, rarest)
