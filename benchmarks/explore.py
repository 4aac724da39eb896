"""Scores explore on four real databases, times it beside Desbordante, and tries a large schema.

Run `python -m benchmarks.explore [PART]...`. The parts accuracy and speed read public data from the
folder that PGDEP_TEST_DATA names. Their foreign keys are the truth, and are left out of the tables.
"""

from urllib.parse import quote

import click
import desbordante
import pandas as pd
from adbc_driver_postgresql import dbapi as adbc

import pgdep
from benchmarks.footprint import footprint
from benchmarks.known_references import found_references, tables_of, true_references, use
from benchmarks.scan import best
from pgdep.local_server import LocalServer

DATABASES = ("chinook", "northwind", "nycflights13", "travel_se")
# Every table has the same serial key, so that only names and ranges can tell them apart.
_LARGE_TABLE = """
    CREATE TABLE large.{name} AS
    SELECT id, 1 + floor({rows} * random())::int AS {parent}_id, zip, 'city ' || zip / 10 AS city,
           'country ' || zip / 200 AS country, md5('{name}' || id) AS token,
           floor(-20 * ln(1 - random()))::int AS quantity, random() AS amount,
           date '2020-01-01' + id / 100 AS day, random() < 0.1 AS flag
    FROM (SELECT id, floor(2000 * random())::int AS zip FROM generate_series(1, {rows}) AS id) AS t;
    ALTER TABLE large.{name} ADD PRIMARY KEY (id); ANALYZE large.{name}"""


def uri_of(db: pgdep.Database) -> str:
    at = db.connection.info
    return f"postgresql://{at.user}@/{at.dbname}?host={quote(at.host)}&port={at.port}"


def accuracy(db: pgdep.Database) -> None:
    for renamed, keyless in (False, False), (False, True), (True, False), (True, True):
        true, found = set(), set()
        for database in DATABASES:
            use(db.connection, database)
            true |= true_references(db.connection, database)
            found |= found_references(db, renamed=renamed, keyless=keyless)
        hits = len(true & found)
        print(
            f"{'Renamed' if renamed else 'Named'} columns, {'no' if keyless else 'with'} primary "
            f"keys: recall {hits} of {len(true)}, precision {hits} of {len(found)}"
        )
        for verdict, references in ("missed", true - found), ("false", found - true):
            for child, parent, columns in sorted(references):
                print(f"    {verdict}: {child} -> {parent} {sorted(columns)}", flush=True)


def with_desbordante(uri: str, database: str) -> None:
    """Its inclusions of one column and its unique sets, which a person has yet to judge."""
    frames = []
    with adbc.connect(uri) as connection, connection.cursor() as cursor:
        for table in tables_of(database):
            cursor.execute(f"TABLE {database}.{table}")
            if len(rows := cursor.fetch_arrow_table()):
                frames.append(rows.to_pandas(types_mapper=pd.ArrowDtype))
    inclusions = desbordante.ind.algorithms.Spider()
    inclusions.load_data(tables=frames)
    inclusions.execute()
    for frame in frames:
        keys = desbordante.ucc.algorithms.HPIValid()
        keys.load_data(table=frame)
        keys.execute()


def speed(db: pgdep.Database) -> None:
    uri = uri_of(db)
    print("| Seconds | pgdep | Desbordante | Ratio |\n| --- | ---: | ---: | ---: |")
    for database in DATABASES:
        use(db.connection, database)
        ours = best(db.explore, 3)
        theirs = best(lambda database=database: with_desbordante(uri, database), 3)
        print(f"| {database} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}x |", flush=True)


def large(db: pgdep.Database, tables: int = 200, rows: int = 100_000) -> None:
    names = [f"t{chr(97 + number // 20)}{chr(97 + number % 20)}z" for number in range(tables)]
    parents = {name: names[number // 2 - 1] for number, name in enumerate(names)}
    db.connection.execute("CREATE SCHEMA large")
    for name, parent in parents.items():
        db.connection.execute(_LARGE_TABLE.format(name=name, parent=parent, rows=rows))
    taken = footprint(
        uri_of(db), "CREATE TABLE large.found AS SELECT * FROM pgdep.explore('large')"
    )
    references = "SELECT source, target FROM large.found WHERE kind = 'reference'"
    found = db.connection.execute(references).fetchall()
    hits = sum((f"large.{name}", f"large.{parent}") in found for name, parent in parents.items())
    print(
        f"{tables} tables of {rows:,} rows: {taken.seconds:.0f} s, {taken.private / 1e6:.0f} MB of "
        f"memory, {taken.temporary / 1e6:.0f} MB of temporary files, "
        f"recall {hits} of {tables}, precision {hits} of {len(found)}"
    )


PARTS = {part.__name__: part for part in (accuracy, speed, large)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    with LocalServer() as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        for name in parts or PARTS:
            PARTS[name](db)


if __name__ == "__main__":
    main()
