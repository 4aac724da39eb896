"""Every kind of source, read by an ordinary role in a READ ONLY transaction."""

import psycopg
import pytest
from count_tables import WOMEN, assert_has, definitions, load
from psycopg import sql

import pgdep

SOURCES = {
    "table": "CREATE TABLE s AS TABLE t",
    "unlogged": "CREATE UNLOGGED TABLE s AS TABLE t",
    "temporary": "CREATE TEMP TABLE s AS TABLE t",
    "view": "CREATE VIEW s AS TABLE t",
    "materialized view": "CREATE MATERIALIZED VIEW s AS TABLE t",
    "view over the caller's path": """
        CREATE FUNCTION same(i int) RETURNS int LANGUAGE sql AS 'SELECT i';
        CREATE FUNCTION again(i int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN same(i); END';
        CREATE VIEW s AS SELECT again(x) AS x, y FROM t""",
    "partitioned": """
        CREATE TABLE s (x int, y int) PARTITION BY LIST (x);
        CREATE TABLE s0 (gone int, y int, x int); ALTER TABLE s0 DROP gone;
        ALTER TABLE s ATTACH PARTITION s0 FOR VALUES IN (0);
        CREATE TABLE s1 PARTITION OF s DEFAULT PARTITION BY LIST (y);
        CREATE TABLE s11 PARTITION OF s1 DEFAULT; INSERT INTO s SELECT x, y FROM t""",
    "inherited": """
        CREATE TABLE s AS SELECT x, y FROM t WHERE x = 0;
        CREATE TABLE child (more int) INHERITS (s);
        INSERT INTO child SELECT x, y FROM t WHERE x = 1""",
    "dead rows and stale statistics": """
        CREATE TABLE s AS SELECT x + 5 AS x, y FROM t; ANALYZE s; DELETE FROM s;
        INSERT INTO s SELECT x, y FROM t""",
}


@pytest.fixture
def db(conn):
    client = pgdep.connect(conn)
    load(client, WOMEN, rows=True)
    return client


def assert_reads_all_rows(conn):
    db, expected = pgdep.connect(conn), definitions(WOMEN)
    conn.execute("BEGIN READ ONLY")
    settings = conn.execute("SELECT name, setting FROM pg_settings WHERE name !~ 'plpgsql'")
    before = dict(settings)
    assert_has(db.tau("s", "x", "y"), expected)
    assert_has(next(row for row in db.scan("s") if (row.x, row.y) == ("x", "y")), expected)
    assert [cell.n for cell in db.counts("s", "x", "y")] == [*WOMEN[0], *WOMEN[1]]
    assert db.binary_rule("s", "x", "y").tt == 327
    assert db.tau("s", "x", "y", where_sql="x = 1", bins={"y": 2}).n == 762
    sampled = db.tau("s", "x", "y", sample=0.5, seed=1)
    assert 2900 < sampled.n < 3200
    assert {row.n for row in db.scan("s", sample=0.5, seed=1)} == {sampled.n}
    assert dict(conn.execute("SELECT name, setting FROM pg_settings")).items() >= before.items()
    conn.execute("ROLLBACK")


@pytest.mark.parametrize("kind", SOURCES)
def test_sources(db, conn, kind):
    conn.execute(SOURCES[kind])
    assert_reads_all_rows(conn)


def test_a_foreign_table(db, conn, admin, server):
    admin.execute(
        sql.SQL(
            """CREATE EXTENSION postgres_fdw;
               CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host {}, dbname {});
               CREATE USER MAPPING FOR analyst SERVER here
                   OPTIONS (user 'analyst', password_required 'false');
               CREATE FOREIGN TABLE s (x int, y int) SERVER here OPTIONS (table_name 't');
               GRANT SELECT ON s TO analyst"""
        ).format(server.host, conn.info.dbname)
    )
    assert_reads_all_rows(conn)


def test_a_role_with_some_columns_scans_those(db, conn, make_role):
    reader = make_role("reader")
    conn.execute("CREATE TABLE s AS TABLE t; GRANT SELECT (x, y) ON s TO reader")
    assert_reads_all_rows(reader)
    assert {row.x for row in pgdep.connect(reader).scan("s")} == {"x", "y"}


def test_row_security_applies(db, conn, make_role):
    reader = make_role("reader")
    conn.execute(
        """CREATE TABLE s AS TABLE t; INSERT INTO s SELECT 1, x + 1, y FROM t; ANALYZE s;
           ALTER TABLE s ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON s USING (z = 0);
           GRANT SELECT ON s TO reader"""
    )
    assert_reads_all_rows(reader)


@pytest.mark.parametrize("path", ["''", "traps, pg_catalog, public", "public, pgdep"])
def test_any_search_path(db, conn, path):
    conn.execute(
        """CREATE SCHEMA traps;
           CREATE FUNCTION traps.never(int, int) RETURNS boolean LANGUAGE sql AS 'SELECT false';
           CREATE OPERATOR traps.<= (LEFTARG = int, RIGHTARG = int, FUNCTION = traps.never);
           CREATE TABLE cells (x int); CREATE TABLE counted (x int)"""
    )
    conn.execute(f"SET search_path = {path}")
    for query in ("pgdep.tau('public.t', 'x', 'y')", "pgdep.scan('public.t', '{x,y}')"):
        [(mu,)] = conn.execute(f"SELECT mu FROM {query} LIMIT 1")
        assert mu == pytest.approx(0.0925940563177)


def test_a_scan_reads_one_snapshot(db, conn, admin):
    # Each read of the view has another connection commit one more row.
    admin.execute("CREATE EXTENSION dblink")
    admin.execute(
        sql.SQL(
            """CREATE FUNCTION written() RETURNS boolean LANGUAGE sql SECURITY DEFINER AS $$
               SELECT dblink_exec({}, 'INSERT INTO t VALUES (0, 0, 0)') IS NOT NULL $$"""
        ).format(f"host={admin.info.host} dbname={admin.info.dbname} user={admin.info.user}")
    )
    conn.execute("CREATE VIEW s AS SELECT *, x / 2.0 AS half FROM t WHERE (SELECT written())")
    assert {row.n for row in db.scan("s")} == {6125}
    assert db.tau("t", "x", "y").n > 6126


def test_a_type_that_cannot_be_grouped_never_stops_a_scan(db, conn):
    conn.execute(
        """CREATE TYPE wrapped AS (j json);
           CREATE TABLE s AS SELECT x, y, to_json(x) AS j, point(x, y) AS p, box(point(x, y)) AS b,
               ARRAY[to_json(x)] AS js, ROW(to_json(x))::wrapped AS w FROM t"""
    )
    assert [row.status for row in db.scan("s")] == ["ok"] * 2 + ["unsupported"] * 40
    assert_has(db.tau("s", ["x", "j"], "y"), {"status": "unsupported", "tau": None})
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="cannot be grouped"):
        conn.execute("SELECT pgdep.counts('s', 'j', 'y')")


def test_a_declared_key_gives_what_counting_gives(db, conn):
    conn.execute(
        """CREATE TABLE s (id int PRIMARY KEY, code text NOT NULL UNIQUE, y int, z int, f float8);
           INSERT INTO s SELECT i, i, nullif(i % 3, 0), nullif(i % 4, 0), i
           FROM generate_series(1, 50) AS i; CREATE UNIQUE INDEX ON s (f);
           ALTER TABLE s ALTER f SET NOT NULL; CREATE TABLE plain AS TABLE s"""
    )
    for options in (
        {},
        {"given": "z"},
        {"nulls": "drop"},
        {"given": "id"},
        {"where_sql": "id = 1"},
    ):
        counted = {(row.x, row.y): row.to_dict() for row in db.scan("plain", **options)}
        for row in db.scan("s", **options):
            assert_has(row, {**counted[row.x, row.y], "note": row.note})
