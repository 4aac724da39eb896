"""A null distribution, and the Monte Carlo loop that estimates one."""

import os
import struct
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from pgdep.randomization.table import Floats

# Array elements that one batch of draws may hold: enough to hide Python's overhead.
BATCH_ELEMENTS = 1 << 20
_BATCH_DRAWS = 2500
_MAX_THREADS = 8
# Sums of positive terms that differ by less than this fraction are taken as tied.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Null:
    """Outcomes of permuting, as ascending gains in N * pdep over the observed table.

    A tie with the observed table is a gain of exactly zero. `draws` is None if it is exact.
    """

    gains: Floats
    probabilities: Floats
    draws: int | None = None

    @classmethod
    def of_sample(cls, gains: Floats, tolerance: float, *, exact: bool = False) -> "Null":
        """From equally likely outcomes, which rounding may have moved by up to `tolerance`."""
        gains = np.sort(np.where(np.abs(gains) <= tolerance, 0.0, gains))
        starts = np.flatnonzero(np.diff(gains, prepend=-np.inf) > tolerance / 2)
        counts = np.diff(starts, append=len(gains))
        return cls(gains[starts], counts / len(gains), None if exact else len(gains))

    @property
    def tail(self) -> float:
        """The share of outcomes at least as strong as the observed one."""
        return 1.0 if self.gains[0] >= 0 else min(1.0, self.probabilities[self.gains >= 0].sum())

    @property
    def mean(self) -> float:
        return float(self.gains @ self.probabilities)

    @property
    def hits(self) -> int | None:
        return None if self.draws is None else round(self.tail * self.draws)

    @property
    def p_value(self) -> float:
        if self.draws is None or self.hits is None:
            return float(self.tail)
        return (1 + self.hits) / (1 + self.draws)

    @property
    def p_error(self) -> float:
        """The Monte Carlo standard error of the p-value."""
        return float(np.sqrt(self.p_value * (1 - self.p_value) / self.draws)) if self.draws else 0.0


class Sampler(Protocol):
    """Draws one part's share of N * pdep, up to a constant that `observed` has too."""

    observed: float
    # The number of array elements that each draw occupies.
    width: int

    def draw(self, count: int, rng: np.random.Generator) -> Floats: ...


class _Batch(NamedTuple):
    sampler: Sampler
    draws: slice
    seed: np.random.SeedSequence

    def gains(self) -> Floats:
        count, rng = self.draws.stop - self.draws.start, np.random.default_rng(self.seed)
        return self.sampler.draw(count, rng) - self.sampler.observed


def simulate(
    samplers: Sequence[Sampler],
    draws: int,
    seed: float | None = None,
    progress: Callable[[float], object] | None = None,
) -> Null:
    """Add up independent parts. Each batch has its own stream, so threads change no result."""
    gains = np.zeros(draws)
    batches = _batches(samplers, draws, seed)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        while some := list(islice(batches, 8 * _MAX_THREADS)):
            for batch, part in zip(some, pool.map(_Batch.gains, some), strict=True):
                gains[batch.draws] += part
                if progress:
                    progress(len(part) / draws / len(samplers))
    return Null.of_sample(gains, ROUNDING * (1 + sum(sampler.observed for sampler in samplers)))


def _batches(samplers: Sequence[Sampler], draws: int, seed: float | None) -> Iterator[_Batch]:
    seeds = np.random.SeedSequence(None if seed is None else list(struct.pack("<d", seed)))
    for sampler in samplers:
        size = min(_BATCH_DRAWS, 1 + BATCH_ELEMENTS // sampler.width)
        for start in range(0, draws, size):
            yield _Batch(sampler, slice(start, min(start + size, draws)), seeds.spawn(1)[0])
