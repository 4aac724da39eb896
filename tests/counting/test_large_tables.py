"""The ways for very large count tables and very many pairs, tried under lowered limits."""

import psycopg
import pytest

MEASURES = "x, y, status, n, x_levels, null_rows, tau, strength, log10_p, q_value, direction"


def lower(admin, function, value):
    admin.execute(f"CREATE OR REPLACE FUNCTION pgdep.{function} RETURNS int STABLE RETURN {value}")


@pytest.fixture
def t(conn):
    conn.execute(
        """CREATE TABLE t AS
           SELECT 'a' || hashint4(i) % 40 AS a, nullif('b' || hashint4(-i) % 30, 'b0') AS b,
                  'a' || hashint4(i) % 40 % 5 AS c, hashint4(i + 7) % 2 AS d, i % 2 = 0 AS e
           FROM generate_series(1, 3000) AS i; ANALYZE t"""
    )


@pytest.mark.parametrize(
    ("limit", "call"),
    [
        ("_many_cells()", "scan('t')"),
        ("_most_pairs()", "scan('t')"),
    ],
)
def test_results_are_the_same(conn, admin, t, limit, call):
    query = f"SELECT {MEASURES} FROM pgdep.{call}"
    usual = conn.execute(query).fetchall()
    lower(admin, limit, {"_many_cells()": 100, "_most_pairs()": 3}[limit])
    conn.execute("DISCARD PLANS")
    assert conn.execute(query).fetchall() == [pytest.approx(row) for row in usual]


def test_too_many_cells_stop_a_pair_but_not_a_scan(conn, admin, t):
    lower(admin, "_many_cells()", 100)
    lower(admin, "_most_cells(work_mem text)", 1000)
    left_out = conn.execute("SELECT x, y, status, note FROM pgdep.scan('t') WHERE n IS NULL")
    assert [(x, y, status, "work_mem" in note) for x, y, status, note in left_out] == [
        ("a", "b", "too_large", True),
        ("b", "a", "too_large", True),
    ]
    for call in (
        "tau('t', 'a', 'b')",
        "counts('t', 'a', 'b')",
        "functional_dependencies('t', 1, 0)",
    ):
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="limit of 1000 cells"):
            conn.execute(f"SELECT pgdep.{call}")


def test_a_report_that_cannot_hold_its_scan_is_the_same(db, admin, t):
    usual = db.report("t").html.partition("<footer")[0]
    lower(admin, "_most_pairs()", 2)
    assert db.report("t").html.partition("<footer")[0] == usual


def test_a_report_outlives_a_refused_section(db, conn, admin):
    conn.execute("""CREATE TABLE t AS SELECT v AS price, v * 2 AS gross
                    FROM generate_series(1, 3000) AS i, sqrt(hashint4(i) & 1023) AS v; ANALYZE t""")
    lower(admin, "_many_cells()", 100)
    lower(admin, "_most_cells(work_mem text)", 500)
    page = db.report("t", unit=[]).html
    assert "Left out: the count table has more than the limit of 500 cells" in page
    assert 'class="graph"' in page


def test_rules_are_found_block_by_block(conn, admin, t):
    lower(admin, "_most_pairs()", 1)
    rules = conn.execute("SELECT x, y FROM pgdep.functional_dependencies('t') WHERE exact")
    assert rules.fetchall() == [("a", "c")]


def test_a_refusal_reads_little_of_a_huge_source(conn, admin):
    lower(admin, "_most_cells(work_mem text)", 20000)
    conn.execute(
        """CREATE VIEW huge AS SELECT i::text AS a, (1 / (i - 50000))::text AS b
           FROM (SELECT generate_series(1, 25000000)) AS numbers (i)"""
    )
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="limit of 20000 cells"):
        conn.execute("SELECT pgdep.tau('huge', 'a', 'b')")


def test_cells_that_the_estimate_missed_are_refused(conn, admin, t):
    lower(admin, "_most_cells(work_mem text)", 1000)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="limit of 1000 cells"):
        conn.execute("SELECT pgdep.tau('t', 'a', 'b')")


def test_work_mem_raises_the_limit_on_the_rows_of_measure(conn, admin):
    lower(admin, "_most_cells(work_mem text)", "pg_size_bytes(work_mem) / 4096")
    query = "SELECT (pgdep.measure(i % 2, i % 3, 1)).n FROM generate_series(1, 900) AS i"
    conn.execute("SET work_mem = '4MB'")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="limit of 341 rows"):
        conn.execute(query)
    conn.execute("SET work_mem = '128MB'")
    assert conn.execute(query).fetchone() == (900,)


def test_a_scan_gives_its_shared_room_back(conn, admin, t):
    admin.execute(
        """CREATE OR REPLACE FUNCTION pgdep._has_shared_room(bytes int) RETURNS boolean
           LANGUAGE plpgsql STABLE AS $$
           BEGIN RAISE NOTICE 'asked'; RETURN pg_try_advisory_xact_lock(1); END $$"""
    )
    notices = []
    conn.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    with conn.transaction():
        conn.execute("SELECT FROM pgdep.scan('t', unit => '{}')")
        assert "asked" in notices
        assert admin.execute("SELECT pg_try_advisory_xact_lock(1)").fetchone() == (True,)


def test_rows_go_to_workers_only_while_there_is_shared_room(conn, admin):
    has_room = "SELECT pgdep._has_shared_room(12000000)"
    with conn.transaction(), admin.transaction():
        assert conn.execute("SELECT pgdep._has_shared_room(14000000)").fetchone() == (True,)
        assert admin.execute(has_room).fetchone() == (False,)
        assert admin.execute("SELECT pgdep._has_shared_room(1000000)").fetchone() == (True,)
    assert admin.execute(has_room).fetchone() == (True,)
