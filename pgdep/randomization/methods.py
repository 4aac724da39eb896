"""Chooses between enumerating a null distribution and sampling it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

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


def design_of(cells: Mapping[str, Any]) -> Design:
    """What is permuted, from the arrays that the server returns."""
    strata, entities, *table = (cells[key] for key in ("strata", "entities", "xs", "ys", "counts"))
    if not entities:
        return Table.of(strata, *table)
    sampler = EntitySampler(strata, entities, *table)
    return sampler.as_table() or sampler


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
