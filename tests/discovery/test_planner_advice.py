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
    assert {name for suggestion in suggestions for name in suggestion.columns} == set(names)
    assert db.suggest_statistics("My Table") == []


def test_a_rule_with_more_values_than_a_list_holds_is_repaired_for_all_of_them(conn, db):
    conn.execute("""CREATE TABLE t AS SELECT i % 1000 AS zip, i % 1000 / 10 AS city
                    FROM generate_series(1, 30000) AS i""")
    conn.execute(db.suggest_statistics("t").one().ddl + "ANALYZE t")
    query = "SELECT * FROM t WHERE zip = {} AND city = {}"
    assert {estimate(conn, query.format(zip, zip // 10)) for zip in range(1000)} == {30}


def test_a_looser_pair_gets_a_list_that_is_long_enough(conn, db):
    conn.execute("""CREATE TABLE t AS SELECT i % 100 AS a, (i + i / 100 % 3) % 100 AS b
                    FROM generate_series(1, 9000) AS i""")
    conn.execute(db.suggest_statistics("t").one().ddl + "ANALYZE t")
    query = "SELECT * FROM t WHERE a = {} AND b = {}"
    assert {estimate(conn, query.format(a, (a + 2) % 100)) for a in range(100)} == {30}


@pytest.mark.parametrize(("towns", "rows"), [(50, 200), (2000, 5)])
def test_a_hierarchy_is_repaired_by_one_statement(conn, db, towns, rows):
    conn.execute(f"""
        CREATE TABLE t AS SELECT town * 25 / {towns} AS county, town * 5 / {towns} AS state, town
        FROM (SELECT i % {towns} AS town FROM generate_series(1, 10000) AS i) AS drawn""")
    suggestion = db.suggest_statistics("t").one()
    assert (suggestion.columns[0], suggestion.ddl.count(";")) == ("town", 1)
    conn.execute(suggestion.ddl + "ANALYZE t")
    assert estimate(conn, "SELECT * FROM t WHERE town = 1 AND county = 0 AND state = 0") == rows
    assert estimate(conn, "SELECT * FROM t WHERE county = 0 AND state = 0") == 400


def test_each_partition_is_repaired_and_a_new_one_is_noticed(conn, db):
    conn.execute("""
        CREATE TABLE t (i int, a int, b int) PARTITION BY RANGE (i);
        CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (10000);
        CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (10000) TO (20000);
        INSERT INTO t SELECT i, i % 100, i % 100 FROM generate_series(0, 19999) AS i""")
    conn.execute(db.suggest_statistics("t").one().ddl + "ANALYZE t")
    assert estimate(conn, "SELECT * FROM t WHERE a = 1 AND b = 1") == 200
    assert db.suggest_statistics("t") == []
    conn.execute("CREATE TABLE t3 PARTITION OF t DEFAULT")
    ddl = db.suggest_statistics("t").one().ddl
    assert ddl.endswith("FROM public.t3;") and ddl.count(";") == 1


@pytest.mark.postgresql_18
def test_a_virtual_column_is_repaired_by_its_expression(conn, db):
    conn.execute("""
        CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a / 2), c int GENERATED ALWAYS AS (a));
        INSERT INTO t SELECT i % 50 FROM generate_series(1, 5000) AS i""")
    conn.execute(db.suggest_statistics("t").one().ddl + "ANALYZE t")
    assert estimate(conn, "SELECT * FROM t WHERE a = 6 AND b = 3") == 100
    assert db.suggest_statistics("t") == []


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
    assert estimate(conn, query) == pytest.approx(actual, rel=0.03)
