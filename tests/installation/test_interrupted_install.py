import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from releases import ORDERS, catalog, contents, execute, first_release, put_to_use
from waiting import wait_until

import pgdep
from pgdep.bundle import Bundle

WAITING = """
    SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock'
"""
# Holds an install at its last step, when all its other work is done.
HOLD_THE_END = "COMMENT ON FUNCTION pgdep.version() IS 'held'"


@pytest.mark.parametrize(
    ("fault", "exit_code", "message"),
    [
        ("backend", 1, "terminating connection"),
        (signal.SIGTERM, 143, "Cancelled."),
        (signal.SIGKILL, -9, ""),
    ],
    ids=["backend killed", "client terminated", "client killed"],
)
def test_an_interrupted_install_changes_nothing(fault, exit_code, message, empty_dsn, tmp_path):
    # The install under test would drop this release's internal function, and change the version.
    earlier = first_release(tmp_path, version="0.0.1")
    pgdep.install(empty_dsn, bundle=earlier)
    put_to_use(empty_dsn)
    execute(empty_dsn, "DELETE FROM pgdep._migrations WHERE name = '9001_notes.sql'")
    before = catalog(empty_dsn), contents(empty_dsn)

    with psycopg.connect(empty_dsn) as holder:
        holder.execute(HOLD_THE_END)
        with subprocess.Popen(
            [sys.executable, "-m", "pgdep", "install", "--dsn", empty_dsn],
            cwd=Bundle().root,
            stderr=subprocess.PIPE,
            text=True,
        ) as client:
            [(backend,)] = wait_until(lambda: execute(empty_dsn, WAITING))
            if fault == "backend":
                execute(empty_dsn, f"SELECT pg_terminate_backend({backend})")
            else:
                client.send_signal(fault)
            complaint = client.stderr.read()
        holder.rollback()
    wait_until(lambda: not execute(empty_dsn, f"SELECT 1 FROM pg_stat_get_activity({backend})"))

    assert client.returncode == exit_code
    assert message in complaint and "Traceback" not in complaint
    assert (catalog(empty_dsn), contents(empty_dsn)) == before
    assert pgdep.install(empty_dsn) == "0.0.1"


def test_installs_at_the_same_time_take_turns(empty_dsn):
    strict = f"{empty_dsn} options='-c default_transaction_isolation=serializable'"
    with ThreadPoolExecutor() as threads, psycopg.connect(empty_dsn) as first:
        first.execute("SELECT")
        pgdep.install(first)
        others = [threads.submit(pgdep.install, strict) for _ in range(2)]
        wait_until(lambda: len(execute(empty_dsn, WAITING)) == 2)
    assert [other.result() for other in others] == [pgdep.__version__] * 2


def test_an_upgrade_under_dashboards_and_refreshes_fails_nobody(dsn):
    execute(dsn, ORDERS + "SELECT pgdep.refresh('orders')")
    queries = ["TABLE pgdep.dependencies", "SELECT pgdep.refresh('orders')"]
    with ThreadPoolExecutor() as threads, psycopg.connect(dsn) as slow_reader:
        slow_reader.execute("TABLE pgdep.runs")
        upgrade = threads.submit(pgdep.install, f"{dsn} user=installer")
        wait_until(lambda: execute(dsn, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        others = [threads.submit(execute, dsn, query) for query in queries]
        wait_until(lambda: len(execute(dsn, WAITING)) == 2 or others[1].done())
    assert upgrade.result() == pgdep.__version__
    assert [len(other.result()) for other in others] == [6, 1]
