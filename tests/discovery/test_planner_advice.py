"""CREATE STATISTICS statements, held to what EXPLAIN then says."""

import pytest
from discovery_tables import create, load


def estimate(conn, query):
    return conn.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchone()[0][0]["Plan"]["Plan Rows"]


def test_the_statement_repairs_the_estimate_and_is_not_repeated(conn, db):
    conn.execute("""
        CREATE TABLE t AS SELECT i AS id, i % 100 AS a, i % 100 AS b, i % 3 AS c, i % 3 + 1 AS d,
                                 i % 7 AS e, '{}'::json AS blob
        FROM generate_series(1, 10000) AS i; ANALYZE t""")
    query = "SELECT * FROM t WHERE a = 1 AND b = 1"
    first, second = db.suggest_statistics("t")
    assert (first.columns, first.mu, second.columns) == (["a", "b"], 1, ["c", "d"])
    assert first.underestimate == pytest.approx(100, rel=0.02)
    assert estimate(conn, query) == 1
    conn.execute(first.ddl + "ANALYZE t")
    assert estimate(conn, query) == 100
    assert db.suggest_statistics("t") == [second]


def test_statistics_that_do_not_help_filters_do_not_count(conn, db):
    create(conn, "t", a=[1, 2, 3] * 50, b=[1, 2, 3] * 50, c=[1, 2] * 75)
    conn.execute("CREATE STATISTICS t_a_b_stat (ndistinct) ON a, b FROM t")
    conn.execute(db.suggest_statistics("t").one().ddl)
    conn.execute("CREATE STATISTICS wider ON a, b, c FROM t")
    assert db.suggest_statistics("t") == []


def test_awkward_long_and_colliding_names_give_statements_that_run(conn, db):
    names = ["a_b", "c", "a", "b_c", 'x"; DROP TABLE y; --', "é" * 30 + "1", "é" * 30 + "2"]
    create(conn, "My Table", **dict.fromkeys(names, [1, 2, 3] * 50))
    suggestions = db.suggest_statistics("My Table")
    for suggestion in suggestions:
        conn.execute(suggestion.ddl)
    assert conn.execute("SELECT count(*) FROM pg_statistic_ext").fetchone() == (21,)


def test_a_view_is_refused(conn, db):
    conn.execute("CREATE VIEW v AS SELECT 1 AS a, 2 AS b")
    with pytest.raises(ValueError, match="is a view"):
        db.suggest_statistics("v")


def test_the_first_suggestion_repairs_an_estimate_on_planes(conn, db, real_data):
    load(conn, real_data / "nycflights13/planes")
    query = "SELECT * FROM planes WHERE model = '737-7H4' AND seats = 140"
    actual = len(conn.execute(query).fetchall())
    assert estimate(conn, query) < actual / 5
    conn.execute(db.suggest_statistics("planes")[0].ddl + "ANALYZE planes")
    assert estimate(conn, query) == actual
