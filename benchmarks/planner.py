"""The planner's error on random filters of real tables, without and with suggest_statistics.

Run `python -m benchmarks.planner [FOLDER/TABLE]...`, with public data in the folder that
PGDEP_TEST_DATA names. A filter asks for one random row's values in two to four random columns. Its
error is the larger of the estimated and the true rows, over the smaller. Every figure of a table
comes from one ANALYZE, so that they differ only by the statistics that are left in place.
"""

import random
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
import psycopg
from psycopg import sql

import pgdep
from benchmarks.shapes import load
from pgdep.local_server import LocalServer

TABLES = (
    "single/adult",
    "single/mushroom",
    "single/ames",
    "afd/hospital",
    "nycflights13/planes",
    "nycflights13/weather",
    "nycflights13/flights",
)
Filters = list[tuple[sql.Composed, int]]


def random_filters(connection: psycopg.Connection, table: str, count: int) -> Filters:
    """Each filter's query, with its true rows."""
    draw = random.Random(1)
    connection.execute("SELECT setseed(0.5)")
    rows = connection.execute(
        f"""SELECT (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(to_jsonb(t))
                    WHERE value IS NOT NULL)
            FROM (SELECT * FROM {table} ORDER BY random() LIMIT {count}) AS t"""
    ).fetchall()
    conditions = [
        sql.SQL(" AND ").join(
            sql.SQL("{} = {}").format(sql.Identifier(name), row[name])
            for name in draw.sample(sorted(row), draw.randint(2, 4))
        )
        for (row,) in rows
    ]
    counts = sql.SQL(", ").join(sql.SQL("count(*) FILTER (WHERE {})").format(c) for c in conditions)
    name = sql.Identifier(table)
    true = connection.execute(sql.SQL("SELECT {} FROM {}").format(counts, name)).fetchall()[0]
    explain = sql.SQL("EXPLAIN (FORMAT JSON) SELECT FROM {} WHERE {}")
    return [(explain.format(name, c), n) for c, n in zip(conditions, true, strict=True)]


def errors(connection: psycopg.Connection, filters: Filters, without: Sequence[str]) -> np.ndarray:
    """The median, the 90th and the 99th percentile."""
    with connection.transaction(force_rollback=True):
        if without:
            connection.execute(f"DROP STATISTICS {', '.join(without)}")
        ratios = [
            connection.execute(query).fetchall()[0][0][0]["Plan"]["Plan Rows"] / rows
            for query, rows in filters
        ]
    return np.quantile(np.maximum(ratios, np.reciprocal(ratios)), [0.5, 0.9, 0.99])


def report(db: pgdep.Database, table: str, count: int) -> str:
    connection = db.connection
    connection.execute(f"ANALYZE {table}")
    filters = random_filters(connection, table, count)
    with connection.transaction(force_rollback=True):
        statements = [suggestion.ddl for suggestion in db.suggest_statistics(table)]
        connection.execute(f"{' '.join(statements)} ANALYZE {table}")
        names = [statement.split()[2] for statement in statements]
        before, after = errors(connection, filters, names), errors(connection, filters, [])
        alone = [errors(connection, filters, list({*names} - {kept})) / before for kept in names]
    worst = np.max(alone, axis=0) if alone else np.ones(3)
    figures = " | ".join(f"{old:.2f} -> {new:.2f}" for old, new in zip(before, after, strict=True))
    return f"| {table} | {len(names)} | {figures} | {worst[0]:.3f}, {worst[1]:.3f} |"


@click.command(help=__doc__)
@click.argument("tables", nargs=-1)
@click.option("--filters", default=500, show_default=True, help="For each table.")
def main(tables: tuple[str, ...], filters: int) -> None:
    print(
        "| Table | Suggestions | Median | 90th percentile | 99th | Worst one alone, over none |\n"
        + "| --- " * 6
        + "|"
    )
    with LocalServer({"jit": "off"}) as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        for path in tables or TABLES:
            load(db.connection, path)
            print(report(db, Path(path).name, filters), flush=True)


if __name__ == "__main__":
    main()
