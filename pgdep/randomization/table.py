"""A count table in coordinate form, which is all that the null distribution depends on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def renumber(*keys: Ints) -> Ints:
    """Codes 0, 1, ... for the distinct combinations of keys, in their sorted order."""
    order = np.lexsort(keys[::-1])
    changes = np.zeros(len(order), dtype=bool)
    for key in keys:
        changes[1:] |= np.diff(key[order]) != 0
    codes = np.empty(len(order), dtype=np.int64)
    codes[order] = np.cumsum(changes)
    return codes


def totals(codes: Ints, counts: Ints) -> Ints:
    """The sum of the counts of each code, in integers: bincount would use floats."""
    result = np.zeros(codes.max(initial=-1) + 1, dtype=np.int64)
    np.add.at(result, codes, counts)
    return result


def lookup(codes: Ints, values: Ints) -> Ints:
    """The value of each code, where the code determines it."""
    result = np.zeros(codes.max(initial=-1) + 1, dtype=np.int64)
    result[codes] = values
    return result


@dataclass(frozen=True)
class Table:
    """Cells in order of stratum, x and y. Levels are numbered on, from stratum to stratum."""

    stratum: Ints
    x: Ints
    y: Ints
    n: Ints

    @classmethod
    def of(cls, stratum: ArrayLike, x: ArrayLike, y: ArrayLike, n: ArrayLike) -> Self:
        """From cells with any integer codes. Repeated cells are added, empty ones dropped."""
        columns = np.array([stratum, x, y, n], dtype=np.int64)
        zs, xs, ys, counts = columns[:, columns[3] > 0]
        cell = renumber(zs, xs, ys)
        codes = (renumber(zs), renumber(zs, xs), renumber(zs, ys))
        zs, xs, ys = (lookup(cell, code) for code in codes)
        return cls(zs, xs, ys, totals(cell, counts))

    @cached_property
    def x_totals(self) -> Ints:
        return totals(self.x, self.n)

    @cached_property
    def y_totals(self) -> Ints:
        return totals(self.y, self.n)

    @cached_property
    def stratum_totals(self) -> Ints:
        return totals(self.stratum, self.n)

    @cached_property
    def x_levels(self) -> Ints:
        """The number of x levels in each stratum."""
        return np.bincount(lookup(self.x, self.stratum))

    @cached_property
    def y_levels(self) -> Ints:
        return np.bincount(lookup(self.y, self.stratum))

    def select(self, strata: NDArray[np.bool_]) -> Self:
        if strata.all():
            return self
        keep = strata[self.stratum]
        return self.of(self.stratum[keep], self.x[keep], self.y[keep], self.n[keep])

    def varying(self) -> Self:
        """Without the strata where x or y is a constant or a key: no permutation moves pdep."""
        rows, levels = self.stratum_totals, np.array([self.x_levels, self.y_levels])
        return self.select((levels.min(axis=0) > 1) & (levels.max(axis=0) < rows))

    def strata(self) -> Iterator[Self]:
        edges = np.searchsorted(self.stratum, np.arange(len(self.stratum_totals) + 1))
        for part in map(slice, edges[:-1], edges[1:]):
            x, y = self.x[part], self.y[part]
            yield type(self)(np.zeros_like(x), x - x.min(), y - y.min(), self.n[part])
