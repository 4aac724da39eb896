"""A query as a source: measured as a view would be, without writing and without a trace."""

import json

import psycopg
import pytest
from click.testing import CliRunner

import pgdep
from pgdep import Query
from pgdep.cli import main

JOINED = "SELECT kind, y FROM t JOIN kinds USING (x) WHERE kind NOT LIKE '%z$1' -- some\n;"
LEFT_BEHIND = "SELECT relname FROM pg_class WHERE relpersistence = 't'"


@pytest.fixture(scope="module")
def db(module_conn, module_dsn):
    module_conn.execute("""
        CREATE TABLE t AS SELECT n % 6 AS x, n % 2 AS y FROM generate_series(1, 60) AS n;
        CREATE TABLE kinds AS SELECT x, 'k' || x % 4 AS kind FROM generate_series(0, 5) AS x;
        CREATE SEQUENCE counter;
        CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t; SELECT 1'""")
    module_conn.execute(f"CREATE VIEW joined AS {JOINED}")
    with pgdep.connect(module_dsn) as db:
        yield db


def test_a_query_gives_what_its_view_gives(db):
    assert db.scan(Query(JOINED), jobs=2) == db.scan("joined")
    assert db.drivers(Query(JOINED), "y") == db.drivers("joined", "y")
    assert "What predicts what in the query" in db.report(Query(JOINED)).html
    related = db.related(Query("TABLE kinds"), "kind", Query("TABLE t"), "y", None, "x", "x")
    assert (related.parents, related.children) == (6, 60)
    assert not db.query(LEFT_BEHIND)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT x, wipe() + y AS y FROM t", "only reads"),
        ("SELECT nextval('counter') % 2 AS x, y FROM t", "only reads"),
        ("WITH gone AS (DELETE FROM t RETURNING *) TABLE gone", "one SELECT"),
        ("TABLE t; DROP TABLE t", "one SELECT"),
        ("DELETE FROM t RETURNING *", "one SELECT"),
        ("", "one SELECT"),
        ("SELECT * FROM t, kinds", "a name of its own"),
        ("TABLE kind", "Did you mean kinds"),
    ],
)
def test_a_query_cannot_write(db, query, cause):
    with pytest.raises(pgdep.Error, match=cause):
        db.tau(Query(query), "x", "y")
    state = db.query("SELECT count(*), bool_or(is_called) FROM t, counter")
    assert (state, db.query(LEFT_BEHIND)) == ([{"count": 60, "bool_or": False}], [])


def test_a_run_of_a_query_is_not_stored(db):
    with pytest.raises(pgdep.Error, match="To store results, name a view"):
        db.refresh(Query("TABLE t"))


def test_the_callers_transaction_is_seen_and_stays_writable(db, module_dsn):
    with psycopg.connect(module_dsn) as connection:
        connection.execute("DELETE FROM t WHERE x = 0")
        assert pgdep.connect(connection).tau(Query("TABLE t"), "x", "y").n == 50
        assert connection.execute("DELETE FROM t").rowcount == 50
        assert not connection.execute(LEFT_BEHIND).fetchall()
        connection.rollback()
        connection.read_only = True
        with pytest.raises(pgdep.BadInput, match="needs a temporary view"):
            pgdep.connect(connection).scan(Query("TABLE t"))


def test_the_option_stands_in_place_of_the_source(db, module_dsn):
    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, "--dsn", module_dsn, "--format", "json"])

    for arguments in (["--query", JOINED, "kind", "y"], ["kind", "y", f"--query={JOINED}"]):
        [row] = json.loads(run("tau", *arguments).stdout)
        assert (row["x"], row["tau"], row["n"]) == ("kind", 1, 60)
    assert run("scan", "t", "--query", JOINED).exit_code == 2
