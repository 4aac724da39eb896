"""Permutation tests: in the database, or from the count table that it returns."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

from pgdep.client.arguments import Cast, Names, Options, UnseededOptions
from pgdep.client.base import Client, Progress
from pgdep.client.connection import open_twin
from pgdep.client.parallel import MAX_JOBS, Workers
from pgdep.client.sources import Source
from pgdep.client.topic import Topic
from pgdep.errors import BadInput
from pgdep.randomization.result import PermutationTest
from pgdep.results import Result
from pgdep.rows.randomization import Draw

if TYPE_CHECKING:
    from pgdep.randomization.null import Null

Method = Literal["auto", "exact", "margins", "shuffle"]
METHODS: tuple[str, ...] = get_args(Method)
MAX_PERMUTATIONS = 10_000_000
DEFAULT_PERMUTATIONS = 9999
# One statement shuffles about this many rows, so that progress shows and no timeout is met.
_ROWS_PER_STATEMENT = 500_000
_DRAWS_PER_STATEMENT = 500


class Randomization(Topic):
    """Permutation tests."""

    def shuffle(
        self,
        source: Source,
        x: Names,
        y: str,
        permutations: int | None = None,
        seed: float | None = None,
        *,
        progress: Progress | None = None,
        **options: Unpack[UnseededOptions],
    ) -> Result[Draw]:
        """The measures after each of some ORDER BY random() permutations of y."""
        pair: dict[str, Any] = {"source": source, "x": x, "y": y, "seed": seed, **options}
        return self._client.call(
            "shuffle", Draw, permutations=permutations, progress=progress, **pair
        )

    def permutation_test(
        self,
        source: Source,
        x: Names,
        y: str,
        permutations: int = DEFAULT_PERMUTATIONS,
        *,
        method: Method = "auto",
        jobs: int = 1,
        progress: Progress | None = None,
        **options: Unpack[Options],
    ) -> PermutationTest:
        """How often a shuffled y is predicted by x at least as well as the real one.

        "exact" enumerates all tables with the observed totals, "margins" samples them, and "auto"
        takes the cheaper. "shuffle" permutes rows in the database, on `jobs` connections.
        """
        from pgdep.randomization.methods import design_of, null_distribution

        if method not in METHODS:
            raise BadInput(f"there is no method {method!r}", hint=f"Use {', '.join(METHODS)}.")
        permutations = _count("permutations", permutations, MAX_PERMUTATIONS)
        jobs, seed = _count("jobs", jobs, MAX_JOBS), options.get("seed")
        observed = read_design(self._client, source, x, y, options)
        if method == "shuffle":
            null = self._shuffled_null(observed, permutations, seed, jobs, progress)
        else:
            null = null_distribution(design_of(observed), method, permutations, seed, progress)
            method = "margins" if null.draws else "exact"
        pdep, n = observed["pdep"], observed["n"]
        outcome = {
            "method": method,
            "p_value": null.p_value,
            "p_error": null.p_error,
            "permutations": null.draws,
            "hits": null.hits,
            "null_mean": None if pdep is None else pdep + null.mean / n,
            "seed": seed,
        }
        known = {**observed, **outcome}
        return PermutationTest(
            null=null, **{name: known[name] for name in PermutationTest.attributes()}
        )

    def _shuffled_null(
        self,
        observed: Mapping[str, Any],
        permutations: int,
        seed: float | None,
        jobs: int,
        progress: Progress | None,
    ) -> Null:
        """The server expands the counts to rows again, so the connections share no snapshot."""
        import numpy as np

        from pgdep.randomization.null import Null

        size = min(_DRAWS_PER_STATEMENT, 1 + _ROWS_PER_STATEMENT // max(observed["n"], 1))
        size = min(size, -(-permutations // jobs))
        cells = {
            name: Cast(observed[name], "bigint[]" if name == "counts" else "int[]")
            for name in ("strata", "entities", "xs", "ys", "counts")
        }

        def gains(worker: Client, first: int) -> list[float]:
            last = min(first + size - 1, permutations)
            arguments = {**cells, "first_draw": first, "last_draw": last, "seed": seed}
            rows = worker.select("gain", "_shuffled", arguments)
            if progress:
                progress(len(rows) / permutations)
            return [row["gain"] for row in rows]

        with ExitStack() as stack:
            twins = [
                stack.enter_context(Client(open_twin(self.connection), owned=True))
                for _ in range(jobs - 1)
            ]
            parts = Workers([self._client, *twins]).map(gains, range(1, permutations + 1, size))
        return Null.of_sample(np.concatenate(parts), tolerance=0)


def read_design(
    client: Client, source: Source, x: Names, y: str, options: Mapping[str, object]
) -> dict[str, Any]:
    """A pair's measures, with its cells as parallel lists of level numbers."""
    pair = {"source": source, "x": Cast(x, "text[]"), "y": y}
    return client.select("*", "_design", {**pair, **options})[0]


def _count(name: str, value: Any, most: int) -> int:
    if not hasattr(value, "__index__") or not 1 <= value <= most:
        raise BadInput(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return operator.index(value)
