"""Chooses between enumerating a null distribution and sampling it."""

from collections.abc import Callable
from contextlib import suppress

from pgdep.randomization import exact, margins
from pgdep.randomization.entities import EntitySampler
from pgdep.randomization.errors import TooLargeError
from pgdep.randomization.null import Null, simulate
from pgdep.randomization.table import Table

Design = Table | EntitySampler

# Enumeration this small takes milliseconds, which no sample is worth saving.
_FREE_WORK = 200_000
# One unit of enumeration takes about as long as shuffling this many rows.
_ROWS_PER_WORK = 4


def draw_cost(design: Design) -> int:
    """The work of one Monte Carlo draw, in shuffled rows."""
    return margins.cost(design) if isinstance(design, Table) else design.width


def null_distribution(
    design: Design,
    method: str,
    draws: int,
    seed: float | None = None,
    progress: Callable[[float], object] | None = None,
) -> Null:
    """By the method "exact" or "margins", or for "auto" by the one that costs less."""
    if method == "exact":
        return _enumerate(design, exact.MAX_WORK)
    cost = draw_cost(design)
    if method == "auto":
        affordable = max(_FREE_WORK, draws * cost / _ROWS_PER_WORK)
        with suppress(TooLargeError):
            return _enumerate(design, min(affordable, exact.MAX_WORK))
    if cost > margins.MAX_COST:
        raise TooLargeError(
            "this table has too many levels and rows to permute",
            hint="Bin the columns, take a sample, or use the closed-form p_value of tau.",
        )
    samplers = margins.samplers(design) if isinstance(design, Table) else [design]
    return simulate(samplers, draws, seed, progress)


def _enumerate(design: Design, max_work: float) -> Null:
    if isinstance(design, Table):
        return exact.enumerate_tables(design, max_work)
    return design.enumerate(max_work)
