"""For tests and benchmarks: servers behind relays that count bytes, a local Spark and MariaDB."""

import getpass
import os
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from psycopg import sql

from pgdep.local_server import LocalServer

RELAY_PORT = 6000


class Relay(socketserver.ThreadingUnixStreamServer):
    """A second socket for a LocalServer, in the same folder, under the port RELAY_PORT."""

    daemon_threads = True

    def __init__(self, server):
        self.target = f"{server.host}/.s.PGSQL.{server.port}"
        self.moved = {"to the server": 0, "from the server": 0}
        path = server.directory / f".s.PGSQL.{RELAY_PORT}"
        super().__init__(str(path), None)
        path.chmod(0o777)

    def finish_request(self, client, address):
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(self.target)
            threading.Thread(
                target=self.pump, args=(client, server, "to the server"), daemon=True
            ).start()
            self.pump(server, client, "from the server")

    def pump(self, source, sink, way):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                self.moved[way] += len(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def relayed_server(settings=None):
    """A running LocalServer, with its `relay` and a superuser's connection, `admin`."""
    with (
        LocalServer({"autovacuum": "off", **(settings or {})}) as server,
        Relay(server) as server.relay,
        psycopg.connect(server.dsn, autocommit=True) as server.admin,
    ):
        threading.Thread(target=server.relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.relay.shutdown()


def bytes_moved(servers):
    return sum(sum(server.relay.moved.values()) for server in servers)


def attach(admin, shards):
    """Declares the shards as the foreign servers shard_0, shard_1..., which every role may use."""
    admin.execute("CREATE EXTENSION postgres_fdw")
    for number, shard in enumerate(shards):
        admin.execute(
            sql.SQL("""
                CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                    host {host}, port {port}, dbname 'postgres',
                    async_capable 'true', fetch_size '10000');
                CREATE USER MAPPING FOR PUBLIC SERVER {name}
                    OPTIONS (user 'postgres', password_required 'false');
                GRANT USAGE ON FOREIGN SERVER {name} TO PUBLIC
            """).format(
                name=sql.Identifier(f"shard_{number}"), host=shard.host, port=str(RELAY_PORT)
            )
        )


def local_spark(folder):
    """A Spark session on one core, which stops at the end of a `with` block."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        # Java's second compiler costs more than it saves in so short a life.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder),
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


@contextmanager
def local_mariadb():
    """A connection to a new MariaDB server, which only listens on a socket of its own."""
    import pymysql

    program = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("MariaDB is not installed")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "socket")
        settings = [f"--datadir={folder}", f"--socket={path}", f"--user={getpass.getuser()}"]
        settings += ["--skip-networking", "--skip-grant-tables", "--innodb-log-file-size=8M"]
        with subprocess.Popen(
            [program, "--no-defaults", *settings], stderr=subprocess.DEVNULL
        ) as server:
            try:
                while not path.exists():
                    assert server.poll() is None, "MariaDB did not start"
                    time.sleep(0.05)
                with pymysql.connect(unix_socket=str(path), autocommit=True) as connection:
                    connection.query("CREATE DATABASE lake COLLATE utf8mb4_nopad_bin")
                    connection.select_db("lake")
                    yield connection
            finally:
                server.kill()
