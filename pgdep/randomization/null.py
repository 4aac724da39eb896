"""A null distribution, and the Monte Carlo loop that estimates one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pgdep.randomization.table import Floats

Progress = Callable[[int, int], None]

# Array elements that one batch of draws may hold: enough to hide Python's overhead.
BATCH_ELEMENTS = 1 << 20
# Sums of positive terms that differ by less than this fraction are taken as tied.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Null:
    """Outcomes of permuting, as ascending gains in N * pdep over the observed table.

    A tie with the observed table is a gain of exactly zero. `draws` is None if it is exact.
    """

    gains: Floats
    probabilities: Floats
    draws: int | None = None

    @classmethod
    def of_sample(cls, gains: Floats, scale: float, *, exact: bool = False) -> "Null":
        """From equally likely outcomes, computed in floats from sums of about `scale`."""
        tolerance = _ROUNDING * scale
        gains = np.sort(np.where(np.abs(gains) <= tolerance, 0.0, gains))
        starts = np.flatnonzero(np.diff(gains, prepend=-np.inf) > tolerance / 2)
        counts = np.diff(starts, append=len(gains))
        return cls(gains[starts], counts / len(gains), None if exact else len(gains))

    @property
    def tail(self) -> float:
        """The share of outcomes at least as strong as the observed one."""
        return 1.0 if self.gains[0] >= 0 else min(1.0, self.probabilities[self.gains >= 0].sum())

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


def simulate(
    samplers: Sequence[Sampler], draws: int, seed: int, progress: Progress | None = None
) -> Null:
    """Add up independent parts, a batch of draws at a time."""
    rng = np.random.default_rng(seed % 2**64)
    gains = np.zeros(draws)
    for part, sampler in enumerate(samplers):
        batch = max(1, BATCH_ELEMENTS // sampler.width)
        for start in range(0, draws, batch):
            end = min(start + batch, draws)
            gains[start:end] += sampler.draw(end - start, rng) - sampler.observed
            if progress:
                progress((part * draws + end) // len(samplers), draws)
    return Null.of_sample(gains, sum(sampler.observed for sampler in samplers) + 1)
