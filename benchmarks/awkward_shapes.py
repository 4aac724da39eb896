"""Tables that are hard on a server's memory. Each has the columns a, b and y."""

from collections.abc import Callable

from benchmarks.shapes import few_levels, zipf

COMMON = f"{zipf(5)} AS a, 'b' || {zipf(7)} AS b, random() < 0.3 AS y"


def rows(count: float, columns: list[str]) -> str:
    listed = ", ".join(f"{column} AS c{place}" for place, column in enumerate(columns))
    return f"SELECT {COMMON}, {listed} FROM generate_series(1, {int(count)}) AS i"


def partitions(scale: float) -> list[str]:
    days = int(182.5 * scale)
    others = [f"date '2020-01-01' + i % {days}", "100 * random()", *few_levels(15, 12)]
    return [
        f"CREATE TABLE unparted AS {rows(100 * days, others)}",
        "CREATE TABLE t (LIKE unparted) PARTITION BY RANGE (c0)",
        *(
            f"CREATE TABLE t{day} PARTITION OF t FOR VALUES "
            f"FROM (date '2020-01-01' + {day}) TO (date '2020-01-01' + {day + 1})"
            for day in range(days)
        ),
        "INSERT INTO t TABLE unparted; DROP TABLE unparted; ANALYZE t",
    ]


def near_unique(scale: float) -> list[str]:
    count = int(100_000 * scale)
    others = [
        *("i::bigint", "gen_random_uuid()", "'user' || (i * 0.99)::int || '@example.com'"),
        "CASE WHEN random() > 0.3 THEN '+1' || (1e9 + 9e9 * random())::bigint END",
        *(f"'name ' || (random() * {count // share})::int" for share in (2, 3, 5)),
        f"'10.0.0.0'::inet + (random() * {count})::int",
        "now() - random() * interval '900 days'",
        "CASE WHEN random() > 0.6 THEN repeat(md5(i::text), 3) END",
        *("'z' || (9000 * random())::int", "'city ' || (3000 * random() ^ 2)::int"),
        *(zipf(50), "round(500 * random()::numeric, 2)", "(18 + 60 * random())::int"),
    ]
    return [f"CREATE TABLE t AS {rows(count, others)}; ANALYZE t"]


def stale_statistics(scale: float) -> list[str]:
    others = [*few_levels(4, 9), f"'shop ' || {zipf(300)}"]
    return [
        f"CREATE TABLE t WITH (autovacuum_enabled = off) AS {rows(2, others)}; ANALYZE t",
        f"INSERT INTO t {rows(500_000 * scale, others)}",
    ]


def strata(scale: float) -> list[str]:
    others = ["'s' || (49 * random())::int", "'p' || (24 * random())::int", *["random() < 0.5"] * 4]
    chance = "0.1 + length(c0) % 2 / 4.0 + length(c1) % 2 / 5.0 + c2::int / 9.0"
    return [
        f"""CREATE TABLE t AS SELECT a, b, random() < {chance} AS y, c0, c1, c2, c3, c4, c5
            FROM ({rows(390_000 * scale, others)}) AS drawn; ANALYZE t"""
    ]


def columns(scale: float) -> list[str]:
    others = [f"{zipf(2 + place % 5)}::smallint" for place in range(int(100 * scale) - 3)]
    return [f"CREATE TABLE t AS {rows(2000, others)}; ANALYZE t"]


def many_cells(scale: float) -> list[str]:
    """Nearly every row has a combination of a and y of its own."""
    return [
        f"""CREATE TABLE t AS SELECT (9000 * random())::int AS a, 'b' || {zipf(7)} AS b,
                   'city ' || (3000 * random())::int AS y, md5(i::text) AS c0
            FROM generate_series(1, {int(300_000 * scale)}) AS i; ANALYZE t"""
    ]


def entities(scale: float) -> list[str]:
    """Each value of a has a few rows, which share b."""
    count = int(100_000 * scale)
    return [
        f"""CREATE TABLE t AS SELECT a, 'b' || a % 7 AS b, random() < 0.3 AS y, {zipf(12)} AS c0,
                   'shop ' || a % 500 AS c1, 100 * random() AS c2, md5(random()::text) AS c3
            FROM (SELECT ({count} * random())::int AS a
                  FROM generate_series(1, {3 * count})) AS drawn;
            ANALYZE t"""
    ]


def limited_view(scale: float) -> list[str]:
    """The entities behind a view that no filter can enter."""
    view = "CREATE VIEW t AS TABLE stored LIMIT 1000000000"
    return [*entities(scale), "ALTER TABLE t RENAME TO stored", view]


def narrow(scale: float) -> list[str]:
    """Three integers, so that any copy of the rows is nearly as large as the table."""
    return [
        f"""CREATE TABLE t AS SELECT ({80_000 * scale} * random())::int AS a, {zipf(7)} AS b,
                   (2000 * random())::int AS y
            FROM generate_series(1, {int(250_000 * scale)}); ANALYZE t"""
    ]


#: The statements that create the table or view t, at some multiple of its least size.
AWKWARD: dict[str, Callable[[float], list[str]]] = {
    shape.__name__: shape
    for shape in (
        *(partitions, near_unique, stale_statistics, strata),
        *(columns, many_cells, entities, limited_view, narrow),
    )
}
