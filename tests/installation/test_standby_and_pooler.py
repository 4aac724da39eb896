import os
import shutil
import subprocess

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from releases import ORDERS, execute
from waiting import wait_until

import pgdep
from pgdep.local_server import LocalServer
from pgdep.local_server.server import server_account

POOLER_PORT = 6432
POOLER_SETTINGS = """
[databases]
* = host={folder} port={port} user=analyst
[pgbouncer]
unix_socket_dir = {folder}
listen_port = {pooler_port}
auth_type = any
pool_mode = transaction
server_round_robin = 1
"""
SESSION_STATE = """
    SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val
        AND name NOT IN ('application_name', 'client_encoding')
    UNION ALL SELECT name FROM pg_prepared_statements
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
"""


class Standby(LocalServer):
    def __init__(self, primary):
        super().__init__()
        self.primary = primary

    def creation_command(self):
        options = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        return [self.bin_dir / "pg_basebackup", f"--dbname={self.primary.dsn}", *options]


def check_measuring(dsn):
    """Four equal regions each fix an evenly split churn, which halves the choice of region."""
    expected = {("region", "churn"): 1, ("churn", "region"): 1 / 3, ("channel", "churn"): 0}
    with pgdep.connect(dsn) as db:
        assert db.tau("orders", "region", "churn").tau == pytest.approx(1)
        assert (
            sorted(cell.n for cell in db.counts("orders", "region", "churn") if cell.n) == [50] * 4
        )
        for jobs in (1, 2):
            rows = db.scan("orders", jobs=jobs, progress=lambda fraction: None)
            found = {(row.x, row.y): row.tau for row in rows if (row.x, row.y) in expected}
            assert found == pytest.approx(expected)


@pytest.fixture
def pooled_dsn(server, empty_dsn):
    """Through pgbouncer, which hands each transaction to the next of its server connections."""
    if not (program := shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")):
        pytest.skip("pgbouncer is not installed")
    settings = server.directory / "pgbouncer.ini"
    settings.write_text(
        POOLER_SETTINGS.format(folder=server.host, port=server.port, pooler_port=POOLER_PORT)
    )
    dsn = make_conninfo(empty_dsn, port=POOLER_PORT)
    with subprocess.Popen([program, "--quiet", settings], **server_account()) as pooler:
        try:
            wait_until(lambda: psycopg.pq.PGconn.ping(dsn.encode()) == psycopg.pq.Ping.OK)
            with psycopg.connect(dsn) as one, psycopg.connect(dsn) as other:
                one.execute("SELECT")
                other.execute("SELECT")
            yield dsn
        finally:
            pooler.kill()


def test_a_hot_standby_measures_and_refuses_an_install(server, dsn):
    execute(dsn, ORDERS + "SELECT pgdep.refresh('orders')")
    with Standby(server) as standby:
        replica = make_conninfo(dsn, host=standby.host)
        assert execute(replica, "SELECT pg_is_in_recovery()") == [(True,)]
        check_measuring(replica)
        with pgdep.connect(replica) as db:
            assert len(db.dependencies("orders")) == 6
            with pytest.raises(pgdep.Error, match="read-only"):
                db.refresh("orders")
        with pytest.raises(pgdep.Error, match="primary"):
            pgdep.install(f"{replica} user=installer")


def test_installing_and_measuring_through_pgbouncer_leave_no_session_state(pooled_dsn):
    assert len({execute(pooled_dsn, "SELECT pg_backend_pid()")[0] for _ in range(4)}) > 1
    pgdep.install(pooled_dsn)
    execute(pooled_dsn, ORDERS)
    check_measuring(pooled_dsn)
    with pgdep.connect(pooled_dsn) as db:
        assert db.refresh("orders") == db.runs("orders").one().run_id
        assert db.forget("orders") == 1
    assert [execute(pooled_dsn, SESSION_STATE) for _ in range(4)] == [[]] * 4
    assert pgdep.uninstall(pooled_dsn) == pgdep.__version__
