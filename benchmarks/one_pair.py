"""Times the functions that measure one pair, beside the bare GROUP BY that they rest on.

Run `python -m benchmarks.one_pair`. Times are medians of alternating runs, in milliseconds.
"""

from collections.abc import Callable
from statistics import median
from time import perf_counter

import click
import psycopg

import pgdep
from benchmarks.shapes import SHAPES
from pgdep.local_server import LocalServer

PAIR = "SELECT c2, c3, count(*) FROM {} GROUP BY 1, 2"
CALLS = {
    "`tau`": ("SELECT * FROM pgdep.tau('{}', 'c2', 'c3')", PAIR),
    "`counts`": ("SELECT * FROM pgdep.counts('{}', 'c2', 'c3')", PAIR),
    "`measure`": (f"SELECT pgdep.measure(c2, c3, count) FROM ({PAIR}) AS cells", PAIR),
    "`tau` with `given`": (
        "SELECT * FROM pgdep.tau('{}', 'c2', 'c3', given => ARRAY['c1'])",
        "SELECT c1, c2, c3, count(*) FROM {} GROUP BY 1, 2, 3",
    ),
}


def cell(ours: Callable[[], object], bare: Callable[[], object]) -> str:
    times: tuple[list[float], list[float]] = [], []
    began = perf_counter()
    while perf_counter() < began + 4:
        for work, taken in zip((ours, bare), times, strict=True):
            start = perf_counter()
            work()
            taken.append(1000 * (perf_counter() - start))
    mine, theirs = map(median, times)
    return f"{mine:.3g} ({mine / theirs:.2f}x)"


@click.command(help=__doc__)
def main() -> None:
    with (
        LocalServer({"shared_buffers": "2GB"}) as server,
        psycopg.connect(server.dsn, autocommit=True, prepare_threshold=None) as connection,
    ):
        pgdep.install(connection)
        db, tables = pgdep.connect(connection), ("small", "tall")
        for name in tables:
            SHAPES[name].create(connection, name)

        def run(query: str, table: str) -> Callable[[], object]:
            return lambda: connection.execute(query.format(table)).pgresult

        print("| Call | 1,000 rows | 1M rows |\n| --- | --- | --- |")
        for call, (ours, bare) in CALLS.items():
            cells = [cell(run(ours, table), run(bare, table)) for table in tables]
            print(f"| {call} | {' | '.join(cells)} |")
        cells = [cell(lambda t=t: db.tau(t, "c2", "c3"), run(PAIR, t)) for t in tables]
        print(f"| `db.tau` in Python | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
