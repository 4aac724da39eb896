"""Other sessions, cancellation and a full disk never give a wrong result or leave a trace."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from every_call import STATE, Tables, assert_same, call
from psycopg import errors

import pgdep

GATE = """
    CREATE FUNCTION gate() RETURNS boolean LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
    BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END $$
"""
WAITING = "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted"
WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'parallel worker'"
ROWS = "SELECT i % 2 AS part, i % 3 AS a, i % 6 AS b, i / 7.0 AS c FROM generate_series(1, 900) i"


def wait_for(conn, query):
    deadline = time.monotonic() + 60
    while not conn.execute(query).fetchone()[0]:
        assert time.monotonic() < deadline, query
        time.sleep(0.005)


@pytest.fixture
def background():
    with ThreadPoolExecutor(20) as pool:
        yield pool.submit


@pytest.fixture
def other(dsn, background):
    """A second session. It closes first, so that a failed test leaves nobody waiting."""
    with psycopg.connect(dsn, autocommit=True) as connection:
        yield connection


def filterable(tables, where_sql):
    return {
        label: {**arguments, "where_sql": where_sql}
        for label, arguments in tables.calls().items()
        if label not in ("suggest_statistics", "explore")
    }


def test_every_function_reads_one_snapshot(conn, background, other):
    tables = Tables().create(conn)
    conn.execute(GATE + "; CREATE TABLE kept AS TABLE plain.child")
    for label, arguments in filterable(tables, "(SELECT gate())").items():
        if label == "scan_plan":
            continue
        expected = call(conn, label, arguments)
        other.execute("SELECT pg_advisory_lock(1)")
        running = background(call, conn, label, arguments)
        wait_for(other, WAITING)
        other.execute(
            """DELETE FROM plain.child WHERE key % 3 = 0;
               UPDATE plain.child SET few = 'new', amount = -1 WHERE key % 3 = 1;
               UPDATE plain.parent SET trait = NULL"""
        )
        other.execute("SELECT pg_advisory_unlock(1)")
        assert_same({label: running.result()}, {label: expected}, with_text=True)
        other.execute(
            """TRUNCATE plain.child; INSERT INTO plain.child TABLE kept;
               UPDATE plain.parent SET trait = 'v' || id % 4"""
        )


@pytest.fixture
def sources(conn):
    conn.execute(
        f"""CREATE TABLE t AS {ROWS}; CREATE VIEW v AS TABLE t; CREATE VIEW nested AS TABLE v;
            CREATE TABLE parted (LIKE t) PARTITION BY LIST (part);
            CREATE TABLE zero PARTITION OF parted FOR VALUES IN (0);
            CREATE TABLE one PARTITION OF parted FOR VALUES IN (1);
            INSERT INTO parted TABLE t; {GATE}"""
    )


@pytest.mark.parametrize(
    ("source", "ddl"),
    [
        ("t", f"TRUNCATE t; INSERT INTO t {ROWS}"),
        ("nested", f"TRUNCATE t; INSERT INTO t {ROWS}"),
        ("parted", "ALTER TABLE parted ALTER a TYPE bigint"),
        ("t", f"ALTER TABLE t RENAME TO old; CREATE TABLE t AS {ROWS}"),
        (
            "parted",
            """CREATE TABLE fresh AS TABLE one; ALTER TABLE parted DETACH PARTITION one;
               ALTER TABLE parted ATTACH PARTITION fresh FOR VALUES IN (1)""",
        ),
    ],
    ids=["reload", "reload behind views", "rewrite", "swap", "swap of a partition"],
)
def test_a_table_replaced_while_a_call_waits_never_looks_empty(
    db, sources, background, other, source, ddl
):
    with other.transaction():
        other.execute(ddl)
        running = background(db.scan, source)
        wait_for(other, WAITING)
    with pytest.raises(pgdep.Error, match="Run the call again") as refusal:
        running.result()
    assert refusal.value.sqlstate == "40001"
    assert {row.n for row in db.scan(source)} == {900}


def test_ddl_during_a_scan_waits_or_goes_unseen(db, sources, background, other):
    other.execute("CREATE TABLE two AS SELECT 2 AS part, a, b, c FROM t")
    other.execute("SELECT pg_advisory_lock(1); SET lock_timeout = 10")
    running = background(db.scan, "parted", where_sql="(SELECT gate())")
    wait_for(other, WAITING)
    for ddl in ("TRUNCATE one", "ALTER TABLE parted DROP a", "DROP TABLE parted"):
        with pytest.raises(errors.LockNotAvailable):
            other.execute(ddl)
    other.execute("ALTER TABLE parted ATTACH PARTITION two FOR VALUES IN (2)")
    other.execute("SELECT pg_advisory_unlock(1)")
    assert {row.n for row in running.result()} == {900}
    assert {row.n for row in db.scan("parted")} == {1800}


def test_a_cancelled_call_leaves_the_session_as_it_was(conn, background, other):
    tables = Tables().create(conn)
    conn.execute(GATE)
    other.execute("SELECT pg_advisory_lock(1)")
    calls = filterable(tables, "(SELECT gate())")
    calls["refresh"] = calls["scan"]
    with conn.transaction():
        before = conn.execute(STATE).fetchall()
        for label, arguments in calls.items():
            with pytest.raises(errors.QueryCanceled), conn.transaction():
                running = background(call, conn, label, arguments)
                wait_for(other, WAITING)
                conn.cancel_safe()
                running.result()
        assert conn.execute(STATE).fetchall() == before


def test_cancelling_stops_the_parallel_workers(db, conn, admin, background):
    Tables().create(conn, rows=50_000)
    session = db.connection
    conn.execute(
        f"""CREATE FUNCTION slow_in_a_worker() RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE AS $$
            BEGIN
                RETURN pg_backend_pid() = {session.info.backend_pid} OR pg_sleep(60) IS NULL;
            END $$"""
    )
    before = session.execute(STATE).fetchall()
    running = background(
        db.scan, "plain.child", where_sql="slow_in_a_worker()", progress=lambda done: None
    )
    wait_for(admin, f"{WORKERS} AND wait_event = 'PgSleep'")
    session.cancel_safe()
    with pytest.raises(pgdep.Cancelled):
        running.result()
    assert session.execute(STATE).fetchall() == before
    wait_for(admin, f"SELECT ({WORKERS}) = 0")


def test_a_timeout_leaves_no_setting_or_cursor(db, sources):
    db.version()
    session = db.connection
    with session.transaction():
        session.execute("SET LOCAL statement_timeout = 500")
        before = session.execute(STATE).fetchall()
        with pytest.raises(pgdep.Cancelled, match="statement timeout"):
            db.scan("t", where_sql="pg_sleep(60) IS NULL", progress=lambda done: None)
        with pytest.raises(pgdep.Cancelled, match="statement timeout"):
            db.measure(
                "SELECT i, i, 1 FROM generate_series(1, 999) i WHERE i < 900 OR pg_sleep(9) IS NULL"
            )
        assert session.execute(STATE).fetchall() == before


def test_a_full_temp_file_limit(conn, admin):
    conn.execute(
        """CREATE VIEW wide AS SELECT repeat(md5((i / 2)::text), 60) AS a, i % 2 AS b, i % 3 AS c
           FROM generate_series(1, 80000) AS i"""
    )
    admin.execute("SET temp_file_limit = '1MB'")
    db = pgdep.connect(admin)
    before = db.connection.execute(STATE).fetchall()
    with pytest.raises(pgdep.Error, match="temp_file_limit") as failure:
        db.scan("wide")
    assert failure.value.sqlstate == "53400"
    assert failure.value.hint
    assert db.connection.execute(STATE).fetchall() == before
    wait_for(admin, "SELECT count(*) = 0 FROM pg_ls_tmpdir()")
    assert db.tau("wide", "b", "c").n == 80000


def test_twenty_users_at_once(dsn, conn, background):
    """Each has a filter of their own."""
    tables = Tables().create(conn, rows=5000)
    labels = ["scan by unit", "tau", "network", "related", "shuffle"]

    def work(user):
        label = labels[user % len(labels)]
        arguments = {**tables.calls()[label], "where_sql": f"key % 20 <> {user}"}
        with psycopg.connect(dsn) as session:
            return {label: call(session, label, arguments)}

    together = [background(work, user) for user in range(20)]
    for user, running in enumerate(together):
        assert_same(running.result(), work(user), with_text=True)
