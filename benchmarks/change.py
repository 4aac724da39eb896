"""Times compare beside hand-written SQL, which computes no p-values.

Run `python -m benchmarks.change`. Times are in seconds, the best of --repeats, and a ratio is the
peer's time over ours. With PGDEP_TEST_DATA set, it also compares two months of flights.
"""

import os
from itertools import combinations

import click

import pgdep
from benchmarks.discovery import Bench, agree
from benchmarks.shapes import few_levels, select
from pgdep.local_server import LocalServer

_SIDES = """count(*) FILTER (WHERE {before})::float8 AS b,
            count(*) FILTER (WHERE {after})::float8 AS a
            FROM {table} WHERE {before} OR {after}"""


def distances(bench: Bench, levels: dict[str, str], **sides: str) -> dict[tuple[str, ...], float]:
    """The total variation distance of each column, and of each pair."""
    found = {}
    for names in (*combinations(levels, 1), *combinations(levels, 2)):
        query = f"""
            SELECT sum(abs(move)) / 2 FROM (
                SELECT a / sum(a) OVER () - b / sum(b) OVER () AS move
                FROM (SELECT {_SIDES.format(**sides)}
                      GROUP BY {", ".join(levels[name] for name in names)}) AS cells) AS moves"""
        found[names] = bench.connection.execute(query.encode()).fetchall()[0][0]
    return found


def race(bench: Bench, table: str, before: str, after: str) -> None:
    """The peer is given our cut points."""
    levels = {
        column.column_name: column.column_name
        if column.bins is None
        else f"width_bucket({column.column_name}, "
        f"ARRAY{column.bins.replace(chr(34), chr(39))}::{column.data_type}[])"
        for column in bench.db.describe(table, where_sql=before)
        if column.kind not in ("identifier", "key")
    }

    def ours() -> dict[tuple[str, ...], float]:
        found = bench.db.compare(table, before, after)
        return {(str(change.x),): change.size for change in found if change.kind == "values"}

    sizes, theirs = bench.race(
        f"compare, {table}, {len(levels)} columns",
        ours,
        lambda: distances(bench, levels, table=table, before=before, after=after),
    )
    plain = [name for name in sizes if levels[name[0]] == name[0]]
    agree(bool(plain) and all(abs(sizes[name] - theirs[name]) < 0.2 for name in plain), "sizes")


@click.command(help=__doc__)
@click.option("--rows", default=500_000, show_default=True, help="Of the generated table.")
@click.option("--repeats", default=2, show_default=True)
def main(rows: int, repeats: int) -> None:
    with LocalServer({"shared_buffers": "1GB"}) as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        bench = Bench(db, rows, repeats)
        print(f"{'':<46}{'pgdep':>8}{'peer':>8}{'ratio':>8}")
        drawn = select(few_levels(20, 16), rows)
        bench.create(
            "generated",
            f"SELECT *, random() < 0.3 + 0.3 * (c0 = 1)::int AS later FROM ({drawn}) AS drawn",
        )
        race(bench, "generated", "NOT later", "later")
        if "PGDEP_TEST_DATA" in os.environ:
            race(bench, bench.real("nycflights13/flights")[0], "month = 6", "month = 9")


if __name__ == "__main__":
    main()
