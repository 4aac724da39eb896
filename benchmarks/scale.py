"""Times one scan by each route for large tables, and counts the bytes that it moves.

Run `python -m benchmarks.scale`. Bytes are counted in both directions: between the database and
its two shards, or between the client and the database that measures an engine's counts.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import click
import duckdb
from psycopg.conninfo import make_conninfo

import pgdep

sys.path.append(str(Path(__file__).parents[1] / "tests" / "engines"))
from clusters import RELAY_PORT, attach, bytes_moved, local_spark, relayed_server

COLUMNS = "id bigint, region text, plan int, channel int, churn boolean, amount float8"
SCANNED = ["region", "plan", "channel", "churn", "amount"]
# Arithmetic that PostgreSQL and DuckDB do alike, so that every route has the same rows.
ROWS = """
    SELECT id, 'region ' || h % 12 AS region, (h % 701 % 4)::int AS plan,
           (h % 997 % 6)::int AS channel, h % 101 < 10 + 3 * (h % 12) AS churn,
           h::float8 / 1024 AS amount
    FROM (SELECT id, id * id % 2147483647 * 48271 % 2147483647 AS h
          FROM generate_series({first}::bigint, {last}) AS series (id)) AS hashed
"""
Route = tuple[str, Callable[[], Any], list[Any]]


def routes(stack: ExitStack, rows: int, with_spark: bool) -> Iterator[Route]:
    """Each route's name, its scan, and the servers whose traffic it is charged with."""
    home, *shards = (stack.enter_context(relayed_server()) for _ in range(3))
    pgdep.install(home.dsn)
    attach(home.admin, shards)
    home.admin.execute(f"""
        CREATE TABLE single AS {ROWS.format(first=1, last=rows)};
        CREATE TABLE sharded ({COLUMNS}) PARTITION BY RANGE (id);
        CREATE VIEW fetched AS TABLE sharded
    """)
    for number, shard in enumerate(shards):
        first, last = number * rows // 2 + 1, (number + 1) * rows // 2
        shard.admin.execute(f"CREATE TABLE part AS {ROWS.format(first=first, last=last)}")
        home.admin.execute(f"""
            CREATE FOREIGN TABLE part_{number} PARTITION OF sharded
            FOR VALUES FROM ({first}) TO ({last + 1})
            SERVER shard_{number} OPTIONS (table_name 'part')
        """)
    for server in (home, *shards):
        server.admin.execute("VACUUM ANALYZE")
    db = stack.enter_context(pgdep.connect(home.dsn))

    def scan(client: Any, source: str, **options: Any) -> Callable[[], Any]:
        return lambda: client.scan(source, columns=SCANNED, **options)

    yield "one table", scan(db, "single"), shards
    yield "one table, 1% sample", scan(db, "single", sample=0.01), shards
    yield "two shards", scan(db, "sharded"), shards
    yield "two shards, cut points given", scan(db, "sharded", bins={"amount": [1e5, 1e6]}), shards
    yield "two shards, 1% sample", scan(db, "sharded", sample=0.01), shards
    yield "two shards, rows fetched", scan(db, "fetched"), shards

    folder = Path(stack.enter_context(TemporaryDirectory()))
    path = str(folder / "lake.parquet")
    relayed = make_conninfo(home.dsn, port=RELAY_PORT)
    duck = stack.enter_context(duckdb.connect())
    duck.sql(ROWS.format(first=1, last=rows)).write_parquet(path)
    lake = stack.enter_context(pgdep.connect(duck, database=relayed))
    yield "DuckDB over Parquet", scan(lake, path), [home]
    if with_spark:
        spark = stack.enter_context(local_spark(folder))
        spark.read.parquet(path).createOrReplaceTempView("lake")
        lake = stack.enter_context(pgdep.connect(spark, database=relayed))
        yield "Spark over Parquet, one core", scan(lake, "lake"), [home]


@click.command(help=__doc__)
@click.option("--rows", multiple=True, default=[200_000, 2_000_000], show_default=True)
@click.option("--spark/--no-spark", default=True, show_default=True)
def main(rows: list[int], spark: bool) -> None:
    click.echo("| Rows | Route | Seconds | kB moved | mu of region -> churn |")
    click.echo("| ---: | --- | ---: | ---: | ---: |")
    for size in rows:
        with ExitStack() as stack:
            for name, scan, servers in routes(stack, size, spark):
                before, start = bytes_moved(servers), perf_counter()
                mu = next(row.mu for row in scan() if (row.x, row.y) == ("region", "churn"))
                seconds, moved = perf_counter() - start, bytes_moved(servers) - before
                click.echo(f"| {size:,} | {name} | {seconds:.1f} | {moved / 1e3:,.0f} | {mu:.6f} |")


if __name__ == "__main__":
    main()
