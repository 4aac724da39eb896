import subprocess
from contextlib import ExitStack
from itertools import count

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from storing import ORDERS

restores = count(1)


@pytest.fixture
def orders(conn):
    """The table `orders`, which belongs to `analyst`."""
    conn.execute(ORDERS)


@pytest.fixture
def bob(make_role):
    return make_role("bob")


@pytest.fixture
def dump(server):
    """`dump(dsn, *options)` gives pg_dump's script, or raises CalledProcessError."""

    def run(dsn, *options):
        program = [server.bin_dir / "pg_dump", *options, dsn]
        return subprocess.run(program, capture_output=True, text=True, check=True).stdout

    return run


@pytest.fixture
def restore(server, passing_roles):
    """`restore(script)` gives a superuser's connection to a new database that has run it."""
    with ExitStack() as cleanup:

        def run(script, into=server):
            name = f"restored_{next(restores)}"
            home = cleanup.enter_context(psycopg.connect(into.dsn, autocommit=True))
            home.execute(f"CREATE DATABASE {name}")
            if into is server:
                cleanup.callback(home.execute, f"DROP DATABASE {name} WITH (FORCE)")
            dsn = make_conninfo(into.dsn, dbname=name)
            psql = [server.bin_dir / "psql", "-Xq1", "-vON_ERROR_STOP=1", "-f-", dsn]
            subprocess.run(psql, input=script, text=True, check=True, stdout=subprocess.DEVNULL)
            return cleanup.enter_context(psycopg.connect(dsn, autocommit=True))

        yield run
