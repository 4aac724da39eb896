"""Connecting: whose connection it is, and what the user hears when it cannot be used."""

import traceback
from urllib.parse import quote

import psycopg
import pytest
import sqlalchemy
from click.testing import CliRunner
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus

import pgdep
from pgdep.cli import main

SECRET = "hunter2"


@pytest.fixture
def nowhere(tmp_path_factory):
    """A socket folder in which no server listens."""
    return str(tmp_path_factory.mktemp("none"))


def test_pg_variables_and_a_bare_database_name(dsn, monkeypatch):
    parts = conninfo_to_dict(dsn)
    for key in ("host", "port", "user"):
        monkeypatch.setenv(f"PG{key.upper()}", parts[key])
    with pgdep.connect(parts["dbname"]) as db:
        assert db.version() == pgdep.__version__
    monkeypatch.setenv("PGDATABASE", parts["dbname"])
    with pgdep.connect() as db:
        assert parts["dbname"] in repr(db)
    assert db.connection.closed


def test_no_server(nowhere):
    with pytest.raises(pgdep.ConnectionFailed, match=r"(?s)cannot connect.*dsn="):
        pgdep.connect(make_conninfo(host=nowhere))


def test_not_installed(empty_dsn):
    with pgdep.connect(empty_dsn) as db, pytest.raises(pgdep.NotInstalled, match="pgdep install"):
        db.scan("orders")


def test_another_version(db, admin):
    admin.execute(
        "CREATE OR REPLACE FUNCTION pgdep.version() RETURNS text LANGUAGE sql RETURN '99.0.0'"
    )
    with pytest.raises(pgdep.VersionMismatch, match=rf"99\.0\.0.*{pgdep.__version__}"):
        db.scan("orders")


def test_only_psycopg_connections_are_borrowed():
    with pytest.raises(pgdep.BadInput, match="psycopg 3"):
        pgdep.connect(5432)


def test_a_borrowed_connection_keeps_its_transaction_and_settings(dsn):
    with psycopg.connect(dsn) as connection:
        with pgdep.connect(connection) as db:
            db.version()
            assert connection.info.transaction_status == TransactionStatus.IDLE
            connection.execute("CREATE TABLE draft (); SET LOCAL work_mem = '7MB'")
            with db._client.settings(work_mem="9MB"):
                assert db.query("SHOW work_mem") == [{"work_mem": "9MB"}]
            with pytest.raises(pgdep.BadInput), db._client.settings(work_mem="9MB"):
                db.query("SELECT 1 / 0")
        assert connection.execute("SHOW work_mem").fetchone() == ("7MB",)
        connection.rollback()
        assert connection.execute("SELECT to_regclass('draft')").fetchone() == (None,)


def test_a_connection_in_pipeline_mode_gives_the_rows(conn):
    with conn.pipeline():
        conn.execute("CREATE TABLE t AS SELECT n % 4 a, n % 2 b FROM generate_series(1, 60) n")
        db = pgdep.connect(conn)
        assert [row.n for row in db.scan("t")] == [60, 60]
        with pytest.raises(pgdep.BadInput, match="no column"):
            db.tau("t", "a", "c")
        assert db.tau(pgdep.Query("TABLE t"), "a", "b").tau == 1


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "pg8000"])
def test_sqlalchemy_with_any_driver(driver, dsn, conn):
    conn.execute("""
        CREATE SCHEMA shop;
        CREATE TABLE shop.t AS SELECT n % 4 a, n % 2 b FROM generate_series(1, 60) n""")
    parts = conninfo_to_dict(dsn)
    socket = {"unix_sock": "{host}/.s.PGSQL.{port}".format(**parts)}
    url = sqlalchemy.URL.create(
        f"postgresql+{driver}",
        parts["user"],
        database=parts["dbname"],
        query=socket if driver == "pg8000" else {"host": parts["host"], "port": parts["port"]},
    )
    engine = sqlalchemy.create_engine(url)
    with pgdep.connect(engine) as db:
        assert db.tau("shop.t", "a", "b").tau == 1
    assert engine.pool.checkedout() == 0
    with engine.connect() as connection:
        connection.exec_driver_sql("SET search_path = shop")
        with pgdep.connect(connection) as db:
            assert db.scan("t", jobs=2)[0].n == 60
        connection.exec_driver_sql("DELETE FROM t WHERE a = 0")
        if driver == "psycopg":
            assert pgdep.connect(connection).tau("t", "a", "b").n == 45
        else:
            with pytest.raises(pgdep.BadInput, match="uncommitted"):
                pgdep.connect(connection)
    engine.dispose()


def test_a_misspelt_keyword_is_named_with_the_nearest(db):
    for keyword, nearest in [("where", "where_sql"), ("job", "jobs")]:
        with pytest.raises(pgdep.BadInput, match=f'"{keyword}"\nHint: Did you mean {nearest}?'):
            db.scan("t", **{keyword: 2})


def test_a_failed_transaction_is_left_for_its_owner(dsn):
    with psycopg.connect(dsn) as connection:
        with pytest.raises(psycopg.Error):
            connection.execute("SELECT 1 / 0")
        with pytest.raises(pgdep.Error, match="Roll back"):
            pgdep.connect(connection).version()
        connection.rollback()
        assert pgdep.connect(connection).version() == pgdep.__version__


@pytest.mark.parametrize(
    ("query", "kind", "sqlstate"),
    [
        ("TABLE pg_authid", pgdep.PermissionDenied, "42501"),
        ("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(9)", pgdep.Cancelled, "57014"),
        ("SELECT pg_terminate_backend(pg_backend_pid())", pgdep.ConnectionFailed, "57P01"),
        ("SELECT '\ud800'", pgdep.BadInput, "22021"),
    ],
    ids=["denied", "cancelled", "terminated", "unsendable"],
)
def test_failures_belong_to_one_family(db, query, kind, sqlstate):
    with pytest.raises(pgdep.Error) as caught:
        db.query(query)
    assert (type(caught.value), caught.value.sqlstate) == (kind, sqlstate)


@pytest.mark.parametrize(
    "template",
    [
        "host={folder} password={secret}",
        "host={folder} password=a {secret}",
        "host={folder} password='{secret}",
        "host={folder} user= password={secret}",
        "postgresql://ann:{secret}@{escaped}/shop",
        "postgresql://ann:a@{secret}@{escaped}/shop",
        "postgresql://ann:{secret}%zz@{escaped}/shop",
        "postgresql+psycopg://ann:{secret}@{escaped}/shop",
    ],
)
def test_passwords_stay_out_of_errors(template, nowhere, monkeypatch):
    monkeypatch.setenv("PGHOST", nowhere)
    dsn = template.format(folder=nowhere, escaped=quote(nowhere, safe=""), secret=SECRET)
    with pytest.raises(pgdep.Error) as caught:
        pgdep.connect(dsn)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    for arguments in (["scan", "t", "--dsn", dsn], ["install", dsn], ["scan", dsn], [dsn]):
        result = CliRunner().invoke(main, arguments)
        assert "Error:" in result.output
        assert SECRET not in result.output
