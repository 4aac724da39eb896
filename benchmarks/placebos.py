"""Random labels on real tables, which can have no effect, for the calibration."""

import gzip
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from numpy.random import Generator

import pgdep
from pgdep import Dependency

_LABELS_A_FILE = 25


class Placebo(NamedTuple):
    """Each value of `key` gets a random label, which is tested against `y`."""

    name: str
    table: str
    #: The table's first rows, and those of its columns that are kept.
    rows: int
    columns: str
    key: str
    y: str
    #: SQL for the label, from a random bigint. By default it is one of four.
    label: str = "{} & 3"


PLACEBOS = (
    Placebo(
        "planes, January",
        "nycflights13/flights",
        27_004,
        "time_hour, carrier, tailnum, dest, arr_delay > 15 AS late",
        "tailnum",
        "late",
    ),
    Placebo(
        "travel users",
        "travel_se/travel_posts",
        20_000,
        "creation_date, owner_user_id, post_type_id, score > 4 AS liked",
        "owner_user_id",
        "liked",
    ),
    Placebo(
        "weather, a daily coin",
        "nycflights13/weather",
        8_703,
        "time_hour, time_hour::date AS day, temp",
        "day",
        "temp",
        "{} & 1",
    ),
    Placebo(
        "weather, a walk",
        "nycflights13/weather",
        8_703,
        "time_hour, temp",
        "time_hour",
        "temp",
        "sum({} / 1e18::float8) OVER (ORDER BY time_hour)",
    ),
)


def _load(db: pgdep.Database, data: Path, placebo: Placebo) -> None:
    """The placebo's rows as the table `facts`, without keys."""
    path = data / placebo.table
    db.connection.execute(path.with_suffix(".sql").read_bytes())
    with (
        gzip.open(path.with_suffix(".csv.gz")) as lines,
        db.connection.cursor().copy(f"COPY {path.name} FROM STDIN CSV HEADER".encode()) as copy,
    ):
        copy.write(b"".join(islice(lines, placebo.rows + 1)))
    db.query(f"CREATE TABLE facts AS SELECT {placebo.columns} FROM {path.name}")
    db.query(
        f"""CREATE TABLE labels AS
            SELECT DISTINCT {placebo.key} FROM facts WHERE {placebo.key} IS NOT NULL"""
    )
    db.query("ANALYZE facts, labels")


def _label(placebo: Placebo, rng: Generator) -> str:
    return placebo.label.format(f"hashtextextended({placebo.key}::text, {rng.integers(2**31)})")


def through_view(
    data: Path, placebo: Placebo, db: pgdep.Database, rng: Generator
) -> Iterator[Dependency]:
    _load(db, data, placebo)
    while True:
        db.query(
            f"""CREATE OR REPLACE VIEW labelled AS SELECT * FROM facts
                JOIN (SELECT *, {_label(placebo, rng)} AS label FROM labels OFFSET 0) AS drawn
                USING ({placebo.key})"""
        )
        yield db.tau("labelled", "label", placebo.y)


def from_file(
    data: Path, placebo: Placebo, db: pgdep.Database, rng: Generator
) -> Iterator[Dependency]:
    _load(db, data, placebo)
    names = [f"label{number}" for number in range(_LABELS_A_FILE)]
    with tempfile.TemporaryDirectory() as folder, pgdep.local() as loaded:
        path = Path(folder, "labelled.csv")
        while True:
            labels = ", ".join(f"{_label(placebo, rng)} AS {name}" for name in names)
            query = f"SELECT *, {labels} FROM facts WHERE {placebo.key} IS NOT NULL"
            with db.connection.cursor().copy(
                f"COPY ({query}) TO STDOUT CSV HEADER".encode()
            ) as out:
                path.write_bytes(b"".join(out))
            table = loaded.load(path, "labelled")
            yield from (loaded.tau(table, name, placebo.y) for name in names)


ROUTES = {"through a view": through_view, "from a file": from_file}
