"""A server whose extension folder the tests may write in, and the three ways to install."""

import shutil
import subprocess
from itertools import count
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from releases import Refused, execute

import pgdep
from pgdep.local_server import LocalServer

database_numbers = count(1)


@pytest.fixture(scope="session")
def extensible_server(server):
    """PostgreSQL finds its folders relative to its programs, so a copy of those gets its own."""
    folders = dict(execute(server.dsn, "SELECT name, setting FROM pg_config"))
    programs, libraries, shared = (
        Path(folders[name]) for name in ("BINDIR", "PKGLIBDIR", "SHAREDIR")
    )

    def mirrored(path):
        mirror = server.directory / "mirror" / path.relative_to("/")
        mirror.parent.mkdir(parents=True, exist_ok=True)
        return mirror

    for name in ("initdb", "pg_ctl", "postgres"):
        shutil.copy(programs / name, mirrored(programs / name))
    # A conda build looks only where it was installed, by a path that is padded to be rewritten.
    postgres, new_path = mirrored(programs / "postgres"), bytes(mirrored(shared)) + b"\0"
    old_path = bytes(shared).ljust(len(new_path), b"\0")
    postgres.write_bytes(postgres.read_bytes().replace(old_path, new_path))
    linked = [path for path in shared.iterdir() if path.name != "extension"]
    for path in (libraries, *linked, *shared.glob("extension/plpgsql*")):
        mirrored(path).symlink_to(path)

    local = LocalServer({"autovacuum": "off"})
    local.bin_dir = mirrored(programs)
    local.extension_folder = mirrored(shared / "extension")
    with local:
        execute(local.dsn, "CREATE ROLE installer LOGIN; CREATE ROLE analyst LOGIN")
        yield local


@pytest.fixture
def new_dsn(extensible_server):
    """Each call makes an empty database, and returns the DSN of its owner, `installer`."""
    names = []

    def create():
        names.append(f"blank_{next(database_numbers)}")
        execute(extensible_server.dsn, f"CREATE DATABASE {names[-1]} OWNER installer")
        return make_conninfo(extensible_server.dsn, dbname=names[-1], user="installer")

    yield create
    for name in names:
        execute(extensible_server.dsn, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def run_program(server):
    """Runs one of PostgreSQL's client programs, and returns its output."""

    def run(name, *arguments, input=None):
        done = subprocess.run(
            [server.bin_dir / name, *arguments], input=input, capture_output=True, encoding="utf-8"
        )
        if done.returncode != 0:
            raise Refused(done.stderr)
        return done.stdout

    return run


@pytest.fixture
def install_by(extensible_server, run_program):
    """`install_by(way, dsn, bundle)` installs or upgrades, or raises `Refused`."""

    def as_extension(dsn, bundle):
        bundle.write_extension(extensible_server.extension_folder)
        present = execute(dsn, "SELECT 1 FROM pg_extension WHERE extname = 'pgdep'")
        execute(dsn, "ALTER EXTENSION pgdep UPDATE" if present else "CREATE EXTENSION pgdep")

    ways = {
        "client": lambda dsn, bundle: pgdep.install(dsn, bundle=bundle),
        "psql": lambda dsn, bundle: run_program("psql", "-X", dsn, input=bundle.psql_script()),
        "extension": as_extension,
    }

    def install(way, dsn, bundle):
        try:
            ways[way](dsn, bundle)
        except (pgdep.Error, psycopg.Error) as error:
            raise Refused(str(error)) from error

    return install
