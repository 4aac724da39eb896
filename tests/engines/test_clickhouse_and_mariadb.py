"""ClickHouse and MariaDB, really run, against the same rows measured in PostgreSQL."""

from contextlib import closing

import pytest
from agreement import assert_same
from clusters import local_mariadb

import pgdep

pytestmark = [pytest.mark.engines, pytest.mark.slow]

# Each column's expression in PostgreSQL, and its types in ClickHouse and in MariaDB. Most names
# are ones that a count query might take for its own aliases.
COLUMNS = {
    "id": ("i", "UInt32", "int"),
    "c0": ("i % 3", "Int8", "int"),
    "c1": ("hashint4(i) & 3", "Int64", "bigint"),
    "w": ("(hashint4(-i) & 1) + i % 3", "UInt64", "int"),
    "pgdep_c0": (
        "(ARRAY['north', 'it''s 100%', '', 'NULL', NULL])[1 + i % 5]",
        "LowCardinality(Nullable(String))",
        "varchar(20)",
    ),
    "n": ("(ARRAY['a', 'b'])[1 + i % 2]", "Enum8('a' = 1, 'b' = 2)", "enum('a', 'b')"),
    "v": (
        "CASE WHEN i % 103 > 0 THEN hashint4(i + 1) / 7e3::float8 END",
        "Nullable(Float64)",
        "double",
    ),
    "k0": (
        "(1e15 + (hashint4(i + 9) & 255) / 100.0 + i % 3)::numeric(20, 2)",
        "Decimal(20, 2)",
        "decimal(20, 2)",
    ),
    "born": ("date '1969-01-01' + i % 700", "Date32", "date"),
    "seen": (
        "timestamptz '1969-12-01 00:00+00' + i * interval '7001.000501 s'",
        "DateTime64(6, 'UTC')",
        None,
    ),
    "paid": (
        "timestamptz '2024-01-01 00:00+00' + i % 900 * interval '1 h'",
        "DateTime('UTC')",
        None,
    ),
    "sent": ("timestamp '1969-12-01' + i * interval '7001.000501 s'", None, "datetime(6)"),
    "opens": ("time '00:00' + i % 800 * interval '100.25 s'", None, "time(6)"),
    "waited": ("(i % 800 - 100) * interval '1000.25 s'", None, "time(6)"),
}


def execute(connection, statement, rows=None):
    with closing(connection.cursor()) as cursor:
        cursor.executemany(statement, rows) if rows else cursor.execute(statement)


@pytest.fixture(scope="module", params=["clickhouse", "mariadb"])
def places(request, module_dsn):
    """pgdep on an engine and on PostgreSQL, which both have the table t."""
    is_clickhouse = request.param == "clickhouse"
    opened = closing(pytest.importorskip("chdb.dbapi").connect()) if is_clickhouse else None
    types = {name: it[2 - is_clickhouse] for name, it in COLUMNS.items() if it[2 - is_clickhouse]}
    with opened or local_mariadb() as connection, pgdep.connect(module_dsn) as home:
        outputs = ", ".join(f"{COLUMNS[name][0]} AS {name}" for name in types)
        home.query("DROP TABLE IF EXISTS t")
        home.query(f"CREATE TABLE t AS SELECT {outputs} FROM generate_series(1, 2000) AS i")
        texts = ", ".join(f"replace({name}::text, '+00', '')" for name in types)
        definitions = ", ".join(f"{name} {kind}" for name, kind in types.items())
        execute(connection, f"CREATE TABLE t ({definitions}) ENGINE = Memory")
        execute(
            connection,
            f"INSERT INTO t VALUES ({', '.join(['%s'] * len(types))})",
            home.connection.execute(f"SELECT {texts} FROM t").fetchall(),
        )
        yield pgdep.connect(connection, request.param, database=home.connection), home


def test_a_scan_equals_postgresqls(places):
    assert_same(*(db.scan("t") for db in places))


def test_drivers_equal_postgresqls(places):
    columns = ["c0", "c1", "pgdep_c0", "n", "k0"]
    assert_same(*(db.drivers("t", "w", columns=columns) for db in places))


def test_names_mean_the_tables_columns(places):
    for x, y, options in [
        ("c1", "c0", {}),
        ("c1", "n", {"where_sql": "w > 1 AND c0 < 2"}),
        ("born", "c0", {"where_sql": "v > 0 AND k0 > 1000000000000001", "weight": "w"}),
        (["pgdep_c0", "n"], "w", {"given": "c0", "nulls": "drop"}),
    ]:
        assert_same(*([db.tau("t", x, y, **options)] for db in places))


def test_bins_give_postgresqls_count_tables(places):
    names = places[1].query("SELECT * FROM t LIMIT 1")[0]
    for x, rule in [
        ("pgdep_c0", {"cold": ["north"], "odd": ["it's 100%", ""]}),
        ("n", {"first": ["a", "z"]}),
        ("v", "low: < -5.5; none: 0; high: [1000, 2e5)"),
        ("k0", "1000000000000000.01, 1000000000000001.255"),
        ("k0", "low: <= 1000000000000000.01; one: 1000000000000001.25"),
        ("k0", "none"),
        ("born", ["1969-02-01", "1970-03-01 12:00"]),
        ("born", "early: < 1969-06-01; late: >= 1970-02-01"),
        ("born", "dow"),
        ("born", "year"),
        ("seen", "hour"),
        ("seen", "early: <= 1969-12-01 01:56:41.000501+00:00"),
        ("paid", ["2024-01-05"]),
        ("sent", "month"),
        ("sent", "early: <= 1969-12-01 01:56:41.000501"),
        ("opens", "none"),
        ("opens", 4),
        ("waited", 4),
        ("waited", ["-1 days -02:00:00", "90:00", "5 days"]),
    ]:
        if x in names:
            assert_same(*(db.counts("t", x, "c0", bins={x: rule}) for db in places))
