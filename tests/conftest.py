"""Fixtures: one private server a process, and a fresh copy of a template database a test."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest
from hypothesis import HealthCheck, settings
from psycopg import sql
from psycopg.conninfo import make_conninfo
from pytest_postgresql.janitor import DatabaseJanitor

import pgdep
from pgdep.local_server import LocalServer
from pgdep.local_server.binaries import find_binaries, major_version

TEMPLATE = "pgdep_template"
RELEASED_COMMIT = "ed6d1d3"
database_numbers = count(1)

# A developer's own connection settings must not steer the tests to another server.
for variable in list(os.environ):
    if variable.startswith("PG") and not variable.startswith("PGDEP_"):
        del os.environ[variable]

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("repeatable")


def pytest_collection_modifyitems(config, items):
    too_new = [item for item in items if item.get_closest_marker("postgresql_18")]
    if too_new and major_version(find_binaries()) < 18:
        config.hook.pytest_deselected(items=too_new)
        items[:] = [item for item in items if item not in too_new]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_skipped((yield))


def failed_if_skipped(report):
    """A run with the public data sets is meant to be complete."""
    if report.skipped and os.environ.get("PGDEP_TEST_DATA") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}. With PGDEP_TEST_DATA set, no test may skip."
    return report


def connect(dsn, **overrides):
    return psycopg.connect(dsn, autocommit=True, **overrides)


@contextmanager
def new_database(server, template, name=None):
    """The DSN, for the ordinary role `analyst`, of a database in which any role may create."""
    name = name or f"test_{next(database_numbers)}"
    with DatabaseJanitor(
        user=server.user, host=server.host, port=server.port, dbname=name, template_dbname=template
    ) as janitor:
        with janitor.cursor(name) as cursor:
            cursor.execute(f"GRANT CREATE ON DATABASE {name} TO PUBLIC")
            cursor.execute("GRANT CREATE ON SCHEMA public TO PUBLIC")
        yield make_conninfo(server.dsn, dbname=name, user="analyst")


@pytest.fixture(scope="session")
def server():
    """The running LocalServer. The ordinary role `installer` owns pgdep in its template."""
    with LocalServer({"autovacuum": "off"}) as local:
        with connect(local.dsn) as superuser:
            superuser.execute("CREATE ROLE installer LOGIN; CREATE ROLE analyst LOGIN")
        with new_database(local, None, TEMPLATE) as template:
            pgdep.install(make_conninfo(template, user="installer"))
            yield local


@pytest.fixture
def passing_roles(server):
    """Drops the roles that a test made, once its databases are gone."""
    with connect(server.dsn) as superuser:
        before = set(superuser.execute("SELECT rolname FROM pg_roles"))
        yield
        for (role,) in set(superuser.execute("SELECT rolname FROM pg_roles")) - before:
            superuser.execute(sql.SQL("DROP ROLE {}").format(sql.Identifier(role)))


@pytest.fixture
def dsn(server, passing_roles):
    """A fresh database with pgdep installed, as the ordinary role `analyst`."""
    with new_database(server, TEMPLATE) as fresh:
        yield fresh


@pytest.fixture
def empty_dsn(server, passing_roles):
    """A fresh database without pgdep, as `analyst`."""
    with new_database(server, None) as fresh:
        yield fresh


@pytest.fixture
def conn(dsn):
    """An autocommit connection to `dsn`."""
    with connect(dsn) as connection:
        yield connection


@pytest.fixture
def admin(server, dsn):
    """A superuser's autocommit connection to the same database."""
    with connect(dsn, user=server.user) as connection:
        yield connection


@pytest.fixture
def db(dsn):
    """The pgdep client, on a connection of its own to `dsn`."""
    with pgdep.connect(dsn) as client:
        yield client


@pytest.fixture
def make_role(admin, dsn):
    """`make_role("bob")` creates an ordinary role and returns its autocommit connection."""
    with ExitStack() as connections:

        def make(name):
            admin.execute(sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(name)))
            return connections.enter_context(connect(dsn, user=name))

        yield make


@pytest.fixture(scope="module")
def module_dsn(server):
    """Like `dsn`, but one for a whole test file: for tables that are loaded once and only read."""
    with new_database(server, TEMPLATE) as shared:
        yield shared


@pytest.fixture(scope="module")
def module_conn(module_dsn):
    """An autocommit connection to `module_dsn`."""
    with connect(module_dsn) as connection:
        yield connection


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A folder with the files of pgdep 0.1.1, from git's history."""
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(
        ["git", "archive", RELEASED_COMMIT], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode != 0:
        pytest.skip(f"git cannot find the commit {RELEASED_COMMIT}")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that PGDEP_TEST_DATA names."""
    if not (folder := os.environ.get("PGDEP_TEST_DATA")):
        pytest.skip("PGDEP_TEST_DATA is not set")
    return Path(folder).resolve(strict=True)
