import shutil
import subprocess

import psycopg
import pytest
from every_call import Tables, everything

from pgdep.local_server.server import server_account


@pytest.fixture(scope="module")
def plain(module_conn):
    return Tables().create(module_conn)


@pytest.fixture(scope="module")
def usual(module_conn, plain):
    """What every function gives for plain names, types and settings."""
    return everything(module_conn, plain)


@pytest.fixture
def capped(request, server, module_dsn):
    """A session whose server process cannot have more than 300 MB, or as many as the parameter,
    nor over 10 MB of temporary files."""
    if not shutil.which("prlimit"):
        pytest.skip("needs prlimit, from util-linux")
    cap = getattr(request, "param", 300) * 2**20
    with psycopg.connect(module_dsn, autocommit=True, user=server.user) as admin:
        admin.execute("GRANT SET ON PARAMETER temp_file_limit TO PUBLIC")
    with psycopg.connect(module_dsn, autocommit=True) as conn:
        conn.execute("SET temp_file_limit = '10MB'")
        command = ["prlimit", f"--pid={conn.info.backend_pid}", f"--data={cap}"]
        subprocess.run(command, check=True, **server_account())
        yield conn
