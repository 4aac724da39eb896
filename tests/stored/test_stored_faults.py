import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from storing import everything, one, refresh
from waiting import wait_until

import pgdep
from pgdep.bundle import Bundle

pytestmark = pytest.mark.usefixtures("orders")

# Holds a refresh at its last step, when its run and its pairs are written.
HOLD_THE_END = "LOCK pgdep._stored_cells IN SHARE MODE"
SETTINGS = "SELECT array_agg(name || setting) FROM pg_settings WHERE name NOT LIKE 'plpgsql.%'"


def wait_for(connection, query):
    return wait_until(lambda: connection.execute(query).fetchone())[0]


def waiting_backend(admin):
    return wait_for(
        admin,
        """SELECT pid FROM pg_stat_activity
           WHERE datname = current_database() AND wait_event_type = 'Lock'""",
    )


@pytest.fixture
def holder(dsn, server):
    """A superuser's open transaction."""
    with psycopg.connect(dsn, user=server.user) as connection:
        yield connection


@pytest.mark.parametrize(
    ("fault", "exit_code", "message"),
    [
        ("pg_cancel_backend", 1, "canceling statement"),
        ("pg_terminate_backend", 1, "terminating connection"),
        (signal.SIGINT, 130, "Cancelled."),
        (signal.SIGKILL, -9, ""),
    ],
    ids=["cancelled", "backend killed", "Ctrl-C", "client killed"],
)
def test_an_interrupted_refresh_leaves_nothing(fault, exit_code, message, dsn, conn, admin, holder):
    refresh(conn)
    before = everything(admin)
    holder.execute(HOLD_THE_END)
    with subprocess.Popen(
        [sys.executable, "-m", "pgdep", "refresh", "orders", "--dsn", dsn],
        cwd=Bundle().root,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would pass on its own deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as client:
        backend = waiting_backend(admin)
        assert everything(admin) == before
        if isinstance(fault, str):
            admin.execute(f"SELECT {fault}({backend})")
        else:
            client.send_signal(fault)
        complaint = client.stderr.read()
    holder.rollback()
    wait_for(admin, f"SELECT true WHERE NOT EXISTS (SELECT FROM pg_stat_get_activity({backend}))")

    assert client.returncode == exit_code
    assert message in complaint and "Traceback" not in complaint
    assert everything(admin) == before
    assert refresh(conn) == one(conn, "SELECT min(run_id) FROM pgdep.dependencies")


def test_a_timeout_or_an_error_leaves_no_run_and_no_setting(conn, admin, holder):
    conn.execute("SET statement_timeout = '1s'")
    before = one(conn, SETTINGS)
    borrowed = pgdep.connect(conn)
    holder.execute(HOLD_THE_END)
    with pytest.raises(pgdep.Cancelled):
        borrowed.refresh("orders")
    holder.rollback()
    assert one(conn, SETTINGS) == before
    conn.execute("RESET statement_timeout")
    with pytest.raises(pgdep.BadInput, match="division by zero"):
        borrowed.refresh("orders", where_sql="1 / (region - 3) < 9")
    assert everything(admin) == {}


def test_a_refresh_belongs_to_the_callers_transaction(conn, admin):
    with conn.transaction(force_rollback=True):
        before = one(conn, SETTINGS)
        pgdep.connect(conn).refresh("orders")
        assert one(conn, SETTINGS) == before
        assert one(conn, "SELECT count(*) FROM pgdep.runs") == 1
        assert everything(admin) == {}
    assert everything(admin) == {}


def test_a_refresh_that_waited_for_a_reload_reads_the_new_rows(conn, admin, holder):
    holder.execute("TRUNCATE orders; INSERT INTO orders (region) SELECT generate_series(1, 7)")
    with ThreadPoolExecutor() as threads:
        run = threads.submit(refresh, conn)
        waiting_backend(admin)
        holder.commit()
    assert one(conn, "SELECT n FROM pgdep.runs WHERE run_id = %s", run.result()) == 7


def test_a_run_reads_one_snapshot_and_the_later_start_is_the_latest(conn, db, admin, holder):
    holder.execute("SELECT pg_advisory_xact_lock(1)")
    conn.execute("""CREATE FUNCTION held() RETURNS boolean
                    RETURN pg_advisory_xact_lock_shared(1) IS NOT NULL""")
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(refresh, conn, "'orders', where_sql => 'held()'")
        waiting_backend(admin)
        admin.execute("INSERT INTO orders TABLE orders")
        quick = db.refresh("orders")
        holder.rollback()
    assert {(r.run_id, r.n) for r in db.dependency_history()} == {
        (slow.result(), 240),
        (quick, 480),
    }
    assert {row.run_id for row in db.dependencies()} == {quick}


def test_twenty_at_once_refresh_forget_and_read_whole_runs(dsn, conn):
    refresh(conn)

    def work(_):
        with psycopg.connect(dsn, autocommit=True) as own:
            with own.transaction():
                run_id = refresh(own)
                own.execute("SELECT pgdep.forget('orders', 3)")
            seen = "SELECT count(*), count(DISTINCT run_id) FROM pgdep.dependencies"
            assert own.execute(seen).fetchone() == (12, 1)
            return run_id

    with ThreadPoolExecutor(20) as threads:
        run_ids = set(threads.map(work, range(20)))
    assert len(run_ids) == 20
    conn.execute("SELECT pgdep.forget('orders', 3)")
    kept = "SELECT run_id, count(*) FROM pgdep.dependency_history GROUP BY 1 ORDER BY 1"
    assert conn.execute(kept).fetchall() == [(run_id, 12) for run_id in sorted(run_ids)[-3:]]
