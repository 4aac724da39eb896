"""Times a permutation test against shuffling the rows in numpy.

Run `python -m benchmarks.permutations`. Our time includes counting the table in PostgreSQL.
numpy starts with the level codes already in memory.
"""

from time import perf_counter

import click
import numpy as np
from numpy.typing import NDArray

import pgdep
from pgdep.local_server import LocalServer

LEVELS = 10


def pdep(x: NDArray[np.intp], y: NDArray[np.intp]) -> float:
    """x comes multiplied by the number of levels, since that need not be repeated."""
    cells = np.bincount(x + y, minlength=LEVELS**2).reshape(LEVELS, LEVELS)
    return float((cells**2 / cells.sum(axis=1, keepdims=True)).sum() / len(x))


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000, show_default=True)
@click.option("--permutations", default=9999, show_default=True)
@click.option(
    "--numpy-permutations",
    default=500,
    show_default=True,
    help="How many shuffles numpy really makes. Its time is scaled up to --permutations.",
)
def main(rows: int, permutations: int, numpy_permutations: int) -> None:
    rng = np.random.default_rng(1)
    x, y = rng.integers(LEVELS, size=(2, rows))
    with LocalServer() as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        db.query(
            "CREATE TABLE t AS SELECT * FROM unnest($1::int[], $2::int[]) AS drawn (x, y)",
            [x.tolist(), y.tolist()],
        )
        db.query("VACUUM ANALYZE t")
        times = []
        for _ in range(5):
            start = perf_counter()
            test = db.permutation_test("t", "x", "y", permutations, seed=1)
            times.append(perf_counter() - start)

    x *= LEVELS
    observed, hits = pdep(x, y), 0
    start = perf_counter()
    for _ in range(numpy_permutations):
        rng.shuffle(y)
        hits += pdep(x, y) >= observed
    theirs = (perf_counter() - start) * permutations / numpy_permutations
    their_p = (1 + hits) / (1 + numpy_permutations)
    if abs(their_p - test.p_value) > 2 / np.sqrt(min(permutations, numpy_permutations)):
        raise click.ClickException(f"the p-values differ: {test.p_value} and {their_p}")

    ours = float(np.median(times))
    click.echo(f"{permutations:,} permutations, {rows:,} rows, {LEVELS} x {LEVELS} levels")
    click.echo(f"pgdep ({test.method})  {ours:.3f} s, median of 5; first {times[0]:.3f} s")
    click.echo(f"numpy shuffling  {theirs:.1f} s, scaled from {numpy_permutations:,} shuffles")
    click.echo(f"p-values         {test.p_value:.3f} and {their_p:.3f}")
    click.echo(f"ratio            {theirs / ours:.0f}x")


if __name__ == "__main__":
    main()
