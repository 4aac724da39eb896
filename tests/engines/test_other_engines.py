"""Spark, DuckDB and plain DB-API connections, against the same rows measured in PostgreSQL."""

import gzip
import json
import math
import sqlite3
from contextlib import closing

import duckdb
import pytest
import sqlglot
from agreement import assert_same
from clusters import local_spark
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

import pgdep
from pgdep.engines import counting
from pgdep.engines.sessions import Session

pytestmark = pytest.mark.engines

SHOP = """
    CREATE TABLE shop AS
    SELECT i AS id, (ARRAY['north', 'it''s 100% \\', '', 'NULL', NULL])[1 + i % 5] AS "the region",
           hashint4(i) & 7 <= i % 5 + i % 3 AS churn, i % 3 AS plan, 2 - i % 3 AS tier,
           CASE WHEN i % 101 = 0 THEN 'NaN' WHEN i % 103 > 0 THEN hashint4(-i) / 7e3::float8 END
               AS price,
           (i % 70 / 10.0)::real AS rate, (hashint4(i + 1) & 63) + 20 * (i % 5) AS age,
           (CASE WHEN i % 5 < 2 THEN 0 ELSE (hashint4(i + 9) & 65535) / 100.0 END)::numeric(9, 2)
               AS tip,
           date '2024-01-01' + i % 400 AS day,
           timestamptz '2024-01-01 00:00+00' + i * interval '7001.5 s' AS seen
    FROM generate_series(1, 3000) AS i
"""
SHOP_TYPES = ["INT", "TEXT", "BOOLEAN", "INT", "INT", "DOUBLE", "FLOAT", "INT", "DECIMAL(9,2)"]
SHOP_TYPES += ["DATE", "TIMESTAMPTZ"]
SPARK = pytest.param("spark", marks=pytest.mark.spark)


@pytest.fixture(scope="module")
def home(module_dsn):
    with pgdep.connect(module_dsn) as db:
        db.connection.execute(SHOP)
        yield db


@pytest.fixture(scope="module")
def shop_file(home, tmp_path_factory):
    return as_parquet(home, "shop", SHOP_TYPES, tmp_path_factory.mktemp("lake"))


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    pytest.importorskip("pyspark")
    with local_spark(tmp_path_factory.mktemp("warehouse")) as session:
        yield session


@pytest.fixture
def duck():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


@pytest.fixture
def lake(duck, home):
    """pgdep on `duck`."""
    with pgdep.connect(duck, database=home.connection) as engine:
        yield engine


@pytest.fixture(params=["duckdb", "postgres", SPARK])
def shop(request, home, shop_file, module_conn):
    """pgdep on an engine that has the table shop. PostgreSQL plays any DB-API connection."""
    if request.param == "postgres":
        return pgdep.connect(module_conn, "postgres", database=home.connection)
    return over_parquet(request, shop_file, home)


def as_parquet(db, table, types, folder):
    text, path = folder / f"{table}.csv", folder / f"{table}.parquet"
    with db.connection.cursor().copy(f"COPY {table} TO STDOUT (FORMAT csv, HEADER)") as copy:
        text.write_bytes(b"".join(copy))
    rows = duckdb.read_csv(str(text), dtype=types, allow_quoted_nulls=False)
    rows.write_parquet(str(path))
    return path


def over_parquet(request, path, db):
    if request.param == "spark":
        engine = request.getfixturevalue("spark")
        engine.read.parquet(str(path)).createOrReplaceTempView(path.stem)
    else:
        engine = request.getfixturevalue("duck")
        engine.execute(f"CREATE TEMP VIEW {path.stem} AS FROM '{path}'")
    return pgdep.connect(engine, database=db.connection)


@pytest.fixture
def queries(monkeypatch):
    """Each query that an engine really ran, with the number of rows that it sent."""
    ran, run = [], Session.rows

    def recorded(session, query):
        rows = run(session, query.copy())
        ran.append((query, len(rows)))
        return rows

    monkeypatch.setattr(Session, "rows", recorded)
    return ran


def test_a_scan_equals_postgresqls(shop, home):
    # A driver does not tell single from double precision, which moves the edges.
    exclude = ["rate"] if shop._session.dialect == "postgres" else None
    assert_same(*(db.scan("shop", exclude=exclude) for db in (shop, home)))


def test_entities_are_found_from_counts(duck, lake):
    duck.execute(
        """CREATE TABLE t AS SELECT 'c' || i % 200 AS customer, hash(i % 200) % 5 AS label,
                                    hash(i % 200 + 999) > hash(-i) AS y FROM range(6000) r (i)"""
    )
    result = lake.tau("t", "label", "y")
    assert result.unit == "customer" and result.naive_p < 1e-3 and result.p_value > 0.01
    assert "200 values of customer" in lake.tau("t", "label", "y", unit="customer").note


def test_kinds_equal_postgresqls(shop, home):
    found, expected = (
        [(row.column_name, row.kind, row.levels) for row in db.describe("shop")]
        for db in (shop, home)
    )
    assert found == expected


def test_quantiles_of_more_values_than_are_listed_are_exact(duck, lake):
    duck.execute("CREATE TABLE t AS SELECT i * i / 7 AS v, i % 2 AS y FROM range(30000) r (i)")
    cells = lake.counts("t", "v", "y", bins={"v": 3})
    assert {cell.x_total for cell in cells} == {10000}


def test_drivers_equal_postgresqls(shop, home):
    columns = ["id", "the region", "plan", "tier", "age", "tip"]
    found = shop.drivers("shop", "churn", columns=columns)
    assert_same(found, home.drivers("shop", "churn", columns=columns))
    assert {row.x: row.step for row in found if row.step} == {"the region": 1, "plan": 2}
    assert {row.x: row.same_as for row in found if row.same_as} == {"tier": "plan"}


def test_options_apply_as_in_postgresql(shop, home):
    for x, options in [
        (["The Region", "plan"], {"nulls": "drop"}),
        ("the region", {"given": "plan", "where_sql": "id % 7 > 1 OR id < 50 -- some"}),
        ("tip", {"weight": "plan", "where_sql": "id < 9 OR id > 90"}),
        ("age", {"bins": {"age": 4}}),
        ("tip", {"where_sql": "id < 0"}),
    ]:
        assert_same(*([db.tau("shop", x, "churn", **options)] for db in (shop, home)))


def test_bins_give_postgresqls_count_tables(shop, home):
    for x, rule in [
        ("the region", {"cold": ["north"], "odd": ["it's 100% \\", ""]}),
        ("price", "low: < -5.5; none: 0; high: [1000, 2e5)"),
        ("age", [18, 35.5, 65]),
        ("tip", "none"),
        ("day", ["2024-02-01", "2024-03-01 12:00"]),
        ("day", "dow"),
        ("seen", "hour"),
        ("seen", "month"),
        ("day", "year"),
        *([("rate", [0.1, 0.3])] if shop._session.dialect != "postgres" else []),
        *([("rate", "low: <= 0.1; one: 0.3")] if shop._session.dialect != "postgres" else []),
    ]:
        assert_same(*(db.counts("shop", x, "churn", bins={x: rule}) for db in (shop, home)))


@pytest.mark.parametrize("engine", ["duckdb", SPARK], indirect=True)
@pytest.mark.slow
def test_flights_agree_with_postgresql(engine, flights):
    columns = ["month", "carrier", "origin", "dest", "hour", "dep_delay", "tailnum", "time_hour"]
    found = engine.scan("flights", columns=columns)
    # PostgreSQL takes a large table's edges from a sample.
    bins = {row.x: json.loads(row.x_bins) for row in found if row.x_bins}
    assert bins.keys() == {"dep_delay", "time_hour"}
    assert_same(found, flights.scan("flights", columns=columns, bins=bins))
    late = {"columns": columns[:6], "bins": {**bins, "arr_delay": [15]}, "nulls": "drop"}
    assert_same(*(db.drivers("flights", "arr_delay", **late) for db in (engine, flights)))


@pytest.fixture(scope="module")
def flights(real_data, home):
    folder = real_data / "nycflights13"
    home.connection.execute((folder / "flights.sql").read_text())
    with home.connection.cursor().copy("COPY flights FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(gzip.decompress((folder / "flights.csv.gz").read_bytes()))
    return home


@pytest.fixture
def engine(request, flights, tmp_path):
    described = flights.connection.execute("SELECT * FROM flights LIMIT 0").description
    path = as_parquet(flights, "flights", [column.type_display for column in described], tmp_path)
    return over_parquet(request, path, flights)


@pytest.mark.parametrize("name", ["duckdb", "sqlite", SPARK])
def test_values_are_compared_as_the_engine_compares_them(name, request, home):
    collation = "UTF8_LCASE" if name == "spark" else "NOCASE"
    rows = " UNION ALL ".join(
        f"SELECT '{x}' AS x, {y} AS y" for x, y in ["a1", "A2", "A2", "b1", "B1", "b2"]
    )
    view = f"CREATE TEMPORARY VIEW cased AS SELECT x COLLATE {collation} AS x, y FROM ({rows}) t"
    if name == "sqlite":
        connection = sqlite3.connect(":memory:")
        request.addfinalizer(connection.close)
        connection.execute(view)
    else:
        connection = request.getfixturevalue("duck" if name == "duckdb" else name)
        connection.sql(view)
    cells = pgdep.connect(connection, database=home.connection).counts("cased", "x", "y")
    assert sorted((c.x_value.lower(), c.y_value, c.n, c.x_total) for c in cells) == [
        ("a", "1", 1, 3),
        ("a", "2", 2, 3),
        ("b", "1", 2, 3),
        ("b", "2", 1, 3),
    ]


def test_the_papers_table_on_sqlite_and_a_private_server():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("""
            CREATE TABLE paper (x, y); INSERT INTO paper VALUES (1,1), (1,1), (2,1), (2,2), (3,2);
            CREATE TABLE late AS
            WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 2000)
            SELECT i % 2 AS y, iif(i > 1500, i / 8.0, NULL) AS sparse,
                   iif(i < 2000, 1, '1') AS mixed
            FROM r
        """)
        with pgdep.connect(connection) as engine:
            found = engine.tau("paper", "x", "y")
            assert (found.tau, found.mu) == pytest.approx((7 / 12, 1 / 6))
            edges = json.loads(engine.tau("late", "sparse", "y", bins={"sparse": 10}).x_bins)
            assert edges == [row / 8 for row in range(1550, 2000, 50)]
            with pytest.raises(pgdep.BadInput, match='"mixed" holds both text and other values'):
                engine.tau("late", "mixed", "y")
            with pytest.raises(pgdep.BadInput, match="would be lost"):
                engine.refresh("paper")
        assert engine.database.connection.closed


def test_quantiles_equal_postgresqls_on_any_distribution(duck, lake, home):
    runs = st.tuples(
        st.sampled_from([-math.inf, -5, 0, 0.1, 7, 1e300, math.nan]),
        st.sampled_from([0, 0, 1e-15, 0.01, 1]),
        st.sampled_from([1, 7, 20, 300]),
        st.sampled_from([0, 1, 1, 500]),
    )

    @settings(max_examples=20)
    @given(st.lists(runs, max_size=6), st.sampled_from([None, 2, 3, 25]), st.booleans())
    def check(runs, bins, weighted):
        for connection in (duck, home.connection):
            connection.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (v float8, w int, y int)")
            for start, step, rows, weight in runs:
                connection.execute(f"""
                    INSERT INTO t SELECT '{start}'::float8 + i * '{step}'::float8, {weight}, i % 2
                    FROM generate_series(1, {rows}) AS series (i)
                """)
        options = {"bins": bins and {"v": bins}, "weight": "w" if weighted else None}
        assert_same(*([db.tau("t", "v", "y", **options)] for db in (lake, home)))

    check()


@pytest.mark.parametrize(
    "dialect",
    ["bigquery", "oracle", "redshift", "snowflake", "trino", "tsql"],
)
def test_other_dialects_mean_the_same_once_translated(dialect, duck, lake, home):
    """These engines are not run: sqlglot reads each query back, and DuckDB runs that."""

    class Translator:
        def cursor(self):
            return self

        def execute(self, text):
            result = duck.execute(sqlglot.transpile(text, read=dialect, write="duckdb")[0])
            self.description, self.fetchall = result.description, result.fetchall

        def close(self):
            pass

    duck.execute("""
        CREATE TABLE t AS SELECT 'v' || i % 3 AS x, i % 6 AS y, i / 8 AS z FROM range(300) AS r (i)
    """)
    assert_same(
        pgdep.connect(Translator(), dialect, database=home.connection).scan("t"), lake.scan("t")
    )


def test_the_most_bins_nest_no_deeper_than_sql_server_allows(duck, lake, queries):
    duck.execute("CREATE TABLE t AS SELECT i AS x, i % 2 AS y FROM range(2000) AS r (i)")
    cells = lake.counts("t", "x", "y", bins={"x": list(range(1, 1999, 2))})
    assert [cell.n for cell in cells] == [1] * 2000

    def depth(case):
        return 0 if case is None else 1 + depth(case.find_ancestor(exp.Case))

    assert max(depth(case) for query, _ in queries for case in query.find_all(exp.Case)) <= 10


def test_a_query_stands_for_a_table(shop, home):
    query = pgdep.Query("SELECT plan + tier * 2 AS mix, churn FROM shop WHERE id > 9 -- some\n;")
    assert_same(*(db.scan(query, where_sql="mix > 2") for db in (shop, home)))
    for text in ("DELETE FROM shop", "SELECT 1; DROP TABLE shop", "SELECT 1) AS a, (SELECT 2"):
        with pytest.raises(pgdep.BadInput, match="the query"):
            shop.scan(pgdep.Query(text))


def test_only_counts_travel_and_pairs_share_passes(duck, lake, queries):
    few = ", ".join(f"(hash(i, {k}) % 3)::int AS c{k}" for k in range(33))
    duck.execute(f"CREATE TABLE wide AS SELECT i AS id, {few} FROM range(5000) AS r (i)")
    rows = lake.scan("wide")
    assert len(rows) == 34 * 33
    assert len(queries) < 15
    assert sum(sent for _, sent in queries) == 1 + 5000 + 33 * 3 + 33 * 32 // 2 * 9
    alone = lake.tau("wide", "c31", "c2")
    assert [row.tau for row in rows if (row.x, row.y) == ("c31", "c2")] == [
        pytest.approx(alone.tau)
    ]


def test_odd_columns_and_names(duck, lake, tmp_path):
    long = "long " * 20
    path = tmp_path / "it's a file.parquet"
    duck.sql(f"""
        SELECT i % 2 AS xmin, chr(0) || i % 2 AS "a ""b"" $1 %s", [i] AS list, i % 2 AS "{long}",
               (TIMESTAMP '2020-01-01' + to_days(i::int))::TIMESTAMP_NS AS nanos,
               to_days(i::int) AS waited, TIME '00:00' + to_minutes(i) AS "at",
               (i % 2)::UBIGINT + 18446744073709551000 AS huge, md5((i % 2)::text)::UUID AS tag
        FROM range(60) AS r (i)
    """).write_parquet(str(path))
    found = {row.x: row for row in lake.scan(str(tmp_path / "*.parquet")) if row.y == "xmin"}
    assert found["list"].status == "unsupported"
    assert [found[x].tau for x in ('a "b" $1 %s', long[:63], "huge", "tag")] == [1] * 4
    assert [found[x].x_levels for x in ("nanos", "waited", "at")] == [10] * 3


def test_results_are_stored_for_the_views(duck, shop_file, db, conn):
    with pgdep.connect(duck, database=db.connection) as engine:
        options = {"columns": ["plan", "churn", "tip"], "where_sql": "id > 10"}
        run = engine.refresh(str(shop_file), "shop", **options)
        expected = engine.scan(str(shop_file), **options)
    stored = conn.execute("""
        SELECT x, y, mu FROM pgdep.dependencies WHERE (source_name, run_id) = ('shop', %s)
    """, [run])  # fmt: skip
    assert sorted(stored) == sorted((row.x, row.y, row.mu) for row in expected)
    totals = conn.execute("SELECT sum(n) FROM pgdep.count_tables GROUP BY x, y").fetchall()
    assert set(totals) == {(2990,)}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("missing", {}, "duckdb: .*missing does not exist"),
        ("t; DROP TABLE t", {}, "does not exist"),
        ("range(3)", {}, "does not exist"),
        ("t", {"columns": ["x", "yy"]}, 'has no column "yy"'),
        ("t", {"where_sql": "true); DROP TABLE t; SELECT (1"}, "where_sql"),
        ("t", {"where_sql": "true; DROP TABLE t"}, "where_sql"),
        ("t", {"where_sql": "z > 1"}, "duckdb: .*z"),
        ("t", {"bins": {"x": [3, 1]}}, "must ascend"),
        ("t", {"bins": {"x": 1}}, "number of quantiles"),
        ("t", {"weight": "w"}, 'the weight "w" holds -1'),
        ("t", {"nulls": "keep"}, "nulls cannot be"),
        ("t", {"sample": 0.5}, "cannot be sampled"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(duck, lake, home, source, options, message):
    duck.execute("CREATE TABLE t AS SELECT i % 3 AS x, i % 2 AS y, i - 1 AS w FROM range(9) r (i)")
    with pytest.raises(pgdep.BadInput, match=message) as refusal:
        lake.scan(source, **options)
    assert refusal.value.hint
    assert not home.query("SELECT FROM pg_class WHERE relnamespace = pg_my_temp_schema()")
    assert lake.tau("t", "x", "y").n == 9


def test_too_many_cells_are_refused(duck, lake, monkeypatch):
    monkeypatch.setattr(counting, "MOST_CELLS", 50)
    duck.execute(
        "CREATE TABLE t AS SELECT i % 9 AS x, i % 8 AS y, i // 2 AS z FROM range(200) r (i)"
    )
    for x in ("x", "z"):
        with pytest.raises(pgdep.BadInput, match="limit of 50 cells"):
            lake.tau("t", x, "y")


def test_connections_are_checked(duck, empty_dsn, conn):
    for connection, dialect, message in [
        (object(), None, "cannot connect"),
        (conn, "x", "dialect"),
    ]:
        with pytest.raises(pgdep.BadInput, match=message):
            pgdep.connect(connection, dialect, database=conn)
    duck.execute("CREATE TABLE t (x int, y int)")
    with pgdep.connect(duck, database=empty_dsn) as engine, pytest.raises(pgdep.NotInstalled):
        engine.scan("t")
