import os
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from releases import execute
from waiting import wait_until

import pgdep
from pgdep.bundle import Bundle
from pgdep.client.connection import open_twin
from pgdep.local_server import LocalServer

HOLD_A_SERVER = """
import sys
from pgdep.client.connection import open_twin
from pgdep.local_server import LocalServer
with LocalServer() as server:
    print(server.directory, flush=True)
    sys.stdin.read()
"""


def processes(directory):
    postmaster = psutil.Process(int((directory / "data/postmaster.pid").read_text().split()[0]))
    return [postmaster, *postmaster.children()]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_it_is_private_and_ends_with_its_block(tmp_path, monkeypatch):
    too_long_for_a_socket = tmp_path / ("long" * 30)
    too_long_for_a_socket.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(too_long_for_a_socket))
    with pytest.raises(ZeroDivisionError), LocalServer({"cluster_name": "it's \\n"}) as local:
        assert stat.S_IMODE(local.directory.stat().st_mode) == 0o700
        assert execute(local.dsn, "SHOW listen_addresses") == [("",)]
        assert execute(local.dsn, "SHOW cluster_name") == [("it's \\n",)]
        running = processes(local.directory)
        raise ZeroDivisionError
    assert not local.directory.exists()
    wait_until(lambda: not any(map(is_alive, running)))


@pytest.mark.parametrize("death", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_it_ends_when_its_clients_process_group_is_killed(death):
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_A_SERVER],
        cwd=Bundle().root,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as client:
        directory = Path(client.stdout.readline().strip())
        running = processes(directory)
        os.killpg(client.pid, death)
    assert client.returncode == -death
    wait_until(lambda: not directory.exists() and not any(map(is_alive, running)))


def test_a_failed_start_gives_the_reason_and_leaves_nothing():
    local = LocalServer({"work_mem": "plenty"})
    with pytest.raises(pgdep.Error, match='invalid value for parameter "work_mem"'), local:
        pass
    assert not local.directory.exists()


def test_a_folder_without_postgresql_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PGDEP_PG_BIN", str(tmp_path))
    with pytest.raises(pgdep.Error, match=f"PGDEP_PG_BIN is {tmp_path}, which holds no"):
        LocalServer()


def test_variables_meant_for_another_server_do_not_apply(server, monkeypatch):
    for variable, value in {
        "PGHOSTADDR": "not an address",
        "PGOPTIONS": "-c role=absent",
        "PGCHANNELBINDING": "require",
        "PGGSSENCMODE": "require",
        "PGTARGETSESSIONATTRS": "standby",
        "PGREQUIREAUTH": "scram-sha-256",
    }.items():
        monkeypatch.setenv(variable, value)
    with pgdep.connect(server.dsn) as db, open_twin(db.connection) as twin:
        assert twin.execute("SHOW unix_socket_directories").fetchone() == (server.host,)
