"""The tables that the benchmarks scan: generated ones, and real ones from PGDEP_TEST_DATA."""

import gzip
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psycopg

WORDS = [
    "north",
    "south",
    "east",
    "west",
    "online",
    "store",
    "phone",
    "partner",
    "gold",
    "silver",
    "bronze",
    "trial",
    "card",
    "cash",
    "invoice",
    "voucher",
]


def zipf(levels: int) -> str:
    """SQL for a number from 1 to `levels`, drawn in inverse proportion to its size."""
    weights = [1 / level for level in range(1, levels + 1)]
    edges = [sum(weights[:level]) / sum(weights) for level in range(levels)]
    return f"width_bucket(random(), '{{{','.join(map(str, edges))}}}'::float8[])"


def word(levels: int, padding: int = 0) -> str:
    words = ",".join(text + " of many words" * padding for text in WORDS)
    return f"('{{{words}}}'::text[])[{zipf(levels)}]"


def few_levels(count: int, most: int, padding: int = 0) -> list[str]:
    """Columns of 2 to `most` levels, half of them text and half integers."""
    levels = [2 + place * 7 % (most - 1) for place in range(count)]
    return [word(n, padding) if place % 2 else zipf(n) for place, n in enumerate(levels)]


def select(columns: list[str], rows: int) -> str:
    listed = ", ".join(f"{column} AS c{place}" for place, column in enumerate(columns))
    return f"SELECT {listed} FROM generate_series(1, {rows}) AS i"


def table(columns: list[str], rows: int) -> Callable[[str], str]:
    return lambda name: f"CREATE TABLE {name} AS {select(columns, rows)}"


def view(name: str) -> str:
    return f"""
        {table(few_levels(20, 16), 1_000_000)(f"{name}_rows")};
        CREATE VIEW {name} AS SELECT * FROM {name}_rows WHERE c0 > 0"""


def partitioned(name: str) -> str:
    parts = "".join(
        f"CREATE TABLE {name}_{part} PARTITION OF {name} FOR VALUES IN ({part});"
        for part in range(12)
    )
    return f"""
        {table([*few_levels(19, 16), "i % 12"], 1_000_000)(f"{name}_rows")};
        CREATE TABLE {name} (LIKE {name}_rows) PARTITION BY LIST (c19); {parts}
        INSERT INTO {name} TABLE {name}_rows; DROP TABLE {name}_rows"""


def with_foreign_keys(name: str) -> str:
    """Orders that repeat two columns of their customer."""
    customer = "(i * 7919::bigint % 20000)::int"
    columns = [customer, f"{customer} % 5", f"{customer} % 7", zipf(40), *few_levels(8, 10)]
    return f"""
        CREATE TABLE {name}_customers (id int PRIMARY KEY);
        INSERT INTO {name}_customers SELECT generate_series(0, 19999);
        CREATE TABLE {name}_stores (id int PRIMARY KEY);
        INSERT INTO {name}_stores SELECT generate_series(1, 40);
        {table(columns, 500_000)(name)};
        ALTER TABLE {name} ADD FOREIGN KEY (c0) REFERENCES {name}_customers,
                           ADD FOREIGN KEY (c3) REFERENCES {name}_stores"""


def load(connection: psycopg.Connection, real: str) -> None:
    path = Path(os.environ["PGDEP_TEST_DATA"], real)
    connection.execute(path.with_suffix(".sql").read_bytes())
    with connection.cursor().copy(f"COPY {path.name} FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(gzip.decompress(path.with_suffix(".csv.gz").read_bytes()))


def as_loaded(name: str) -> str:
    return ""


def flights_with_quantities(name: str) -> str:
    return f"""
        CREATE TABLE {name} AS
        SELECT month, day, hour, minute, carrier, flight, tailnum, origin, dest, distance,
               dep_time::float8, arr_time::float8, dep_delay::float8, arr_delay::float8,
               air_time::float8
        FROM flights"""


@dataclass(frozen=True)
class Shape:
    description: str
    ddl: Callable[[str], str]
    #: A real table to load first, as FOLDER/NAME.
    real: str | None = None

    def create(self, connection: psycopg.Connection, name: str) -> None:
        if self.real:
            load(connection, self.real)
        connection.execute(f"SELECT setseed(0.5); {self.ddl(name)}".encode())
        connection.execute("VACUUM (ANALYZE, FREEZE)")


ANSWER = "nullif(floor(8 * random()), 0)::smallint"
ORDER = [
    "i::bigint",
    *(f"random() < {share}" for share in (0.5, 0.1, 0.01)),
    *("100 * random()", "exp(5 * random())"),
    *(f"'state ' || {zipf(50)}", f"'shop ' || {zipf(25)}", zipf(800)),
    *(word(4), word(9), zipf(5), "1 + i / 40000", "i % 7"),
]

CUSTOMER = [
    "i::bigint",
    *("'u' || (2e7 * random())::int", "(2e5 * random())::int", "'p' || (2000 * random() ^ 2)::int"),
    *("'s' || (50 * random())::int", "100 * random()", "random() < 0.3", *few_levels(4, 13)),
]
TICKET = [
    *(
        f"'team ' || {zipf(60)}",
        f"'agent ' || {zipf(700)}",
        zipf(250),
        f"md5({zipf(90)}::text)",
    ),
    *("(i / 1000)::float8", f"nullif({zipf(35)}, 1)", *few_levels(18, 12)),
]
RARE = "CASE WHEN random() < 0.1 THEN (5000 * random())::int ELSE 0 END"
CLAIM = [*[RARE] * 3, "(40000 * random())::int", zipf(400), "'d' || i % 365", *few_levels(14, 8)]

TAILED = [f"'v' || floor(-ln(random()) * {0.3 + place % 7 / 5})" for place in range(42)]

SHAPES = {
    "tall": Shape("1M x 20, 2 to 16 levels", table(few_levels(20, 16), 1_000_000)),
    "wide": Shape("300k x 60, 2 to 10 levels", table(few_levels(60, 10), 300_000)),
    "ten_million": Shape("10M x 20", table(few_levels(20, 16), 10_000_000)),
    "ten_times_the_pairs": Shape("300k x 189", table(few_levels(189, 10), 300_000)),
    "many_columns": Shape("100k x 300", table(few_levels(300, 10), 100_000)),
    "small": Shape("1,000 x 20", table(few_levels(20, 16), 1_000)),
    "long_text": Shape("300k x 12, 200-byte text", table(few_levels(12, 16, 14), 300_000)),
    "many_nulls": Shape(
        "1M x 20, 60% NULL",
        table([f"CASE WHEN random() < 0.4 THEN {c} END" for c in few_levels(20, 16)], 1_000_000),
    ),
    "continuous": Shape("500k x 12 floats", table(["exp(3 * random())"] * 12, 500_000)),
    "rare_values": Shape("200k x 42, text with rare values", table(TAILED, 200_000)),
    "foreign_keys": Shape("500k x 12, two foreign keys", with_foreign_keys),
    "through_view": Shape("a view of 1M x 20", view),
    "partitioned": Shape("1M x 20 in 12 partitions", partitioned),
    "questionnaire": Shape("200k x 40, 7 even levels and NULL", table([ANSWER] * 40, 200_000)),
    "orders": Shape("400k x 14 of mixed types, with an id", table(ORDER, 400_000)),
    "customers": Shape("1M x 11, with an id, e-mails and 200k customers", table(CUSTOMER, 10**6)),
    "tickets": Shape("700k x 24, 2 to 700 levels", table(TICKET, 700_000)),
    "claims": Shape("120k x 20, four sparse amounts", table(CLAIM, 120_000)),
    "mushroom": Shape("8,124 x 23", as_loaded, "single/mushroom"),
    "adult": Shape("32,561 x 15", as_loaded, "single/adult"),
    "ames": Shape("2,930 x 72", as_loaded, "single/ames"),
    "travel_posts": Shape("72,181 x 13", as_loaded, "travel_se/travel_posts"),
    "flights_15": Shape(
        "336,776 x 15, five binned", flights_with_quantities, "nycflights13/flights"
    ),
}
