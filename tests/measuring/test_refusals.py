"""Bad input gets its SQLSTATE, its cause and a remedy."""

import psycopg
import pytest


@pytest.fixture(scope="module")
def conn(module_conn):
    module_conn.execute(
        """CREATE TABLE t AS SELECT i % 3 AS x, i % 2 AS y, 'r' || i % 4 AS region, 1 AS "Ab",
               1 AS "aB", i - 2 AS negative, i / 2.0 AS half, nullif(i, 1) AS gap, to_json(i) AS j,
               'NaN'::float8 AS nan, 'Infinity'::numeric AS infinite, 9e14 AS huge,
               1e400 AS vast, i::real * 1e6::real AS n
           FROM generate_series(1, 9) AS i;
           CREATE INDEX i ON t (x); CREATE SEQUENCE s; CREATE MATERIALIZED VIEW unfilled AS TABLE t
           WITH NO DATA"""
    )
    return module_conn


def refusal(conn, query):
    with pytest.raises(psycopg.Error) as raised:
        conn.execute(query)
    return raised.value.diag


def assert_refused(conn, query, sqlstate, cause, remedy):
    error = refusal(conn, query)
    assert (error.sqlstate, cause in error.message_primary) == (sqlstate, True), (
        error.message_primary
    )
    assert remedy in error.message_hint


CALLS = {
    "tau(NULL, 'x', 'y')": ("22004", "not a table", "Name a table"),
    "tau(0, 'x', 'y')": ("42P01", "not a table", "Name a table"),
    "scan('i')": ("42809", "i is not a table", "Name a table"),
    "scan('s')": ("42809", "s is not a table", "Name a table"),
    "scan('unfilled')": ("55000", "not been populated", "REFRESH"),
    "tau('t', 'regoin', 'y')": ("42703", 'no column "regoin"', 'Did you mean "region"?'),
    "tau('t', 'x', 'ctid')": ("42703", 'no column "ctid"', "Did you mean"),
    "tau('t', '', 'y')": ("42703", 'no column ""', "Did you mean"),
    "tau('t', 'x + 1', 'y')": ("42703", 'no column "x + 1"', 'Did you mean "x"?'),
    "tau('t', 'ab', 'y')": ("42702", '"Ab", "aB"', "letter case"),
    "tau('t', NULL, 'y')": ("22004", "is NULL", "Name a column"),
    "tau('t', NULL::text[], 'y')": ("22004", "is NULL", "Name a column"),
    "tau('t', 'x', NULL)": ("22004", "is NULL", "Name a column"),
    "tau('t', '{}'::text[], 'y')": ("22023", "no column", "one or more"),
    "tau('t', '{x,region}', 'y')": ("42703", "{x,region}", "ARRAY["),
    "tau('t', 'x', 'X')": ("22023", "both x and y", "different columns"),
    "counts('t', ARRAY['x', 'y'], 'y')": ("22023", "both x and y", "different columns"),
    "tau('t', 'x', 'y', given => '{y}')": ("22023", "also x or y", "out of given"),
    "tau('t', 'x', 'y', given => '{j}')": ("42804", "cannot be grouped", "casts it"),
    "scan('t', given => '{regio}')": ("42703", "regio", '"region"'),
    "scan('t', unit => '{regio}')": ("42703", "regio", '"region"'),
    "scan('t', '{x,regio}')": ("42703", "regio", '"region"'),
    "scan('t', '{x,NULL}')": ("22004", "is NULL", "Name a column"),
    "scan_part('t', 3, 2)": ("22023", "no part 3 of 2", "from 1"),
    "binary_rule('t', 'region', 'y')": ("22023", 'which value of "region"', "x_true =>"),
    "binary_rule('t', 'y', 'x')": ("22023", 'which value of "x"', "y_true =>"),
    "binary_rule('t', 'region', 'y', 'r9')": ("22023", "never holds", "pgdep.counts"),
    "binary_rule('t', 'x', 'y', 'one')": ("22023", '"one"', "integer"),
    "measure(1, 1, -1)": ("22023", "cannot be -1", "whole number"),
    "measure(1, 1, 0.5)": ("22023", "cannot be 0.5", "whole number"),
    "measure(1, 1, NULL)": ("22023", "cannot be NULL", "whole number"),
    "measure(1, 1, 'NaN')": ("22023", "cannot be NaN", "whole number"),
    "measure(x, y, huge) FROM t": ("22003", "10^15", "counts rows"),
    "measure(1, 1, 1e15) FROM generate_series(1, 10000)": ("22003", "10^15", "counts rows"),
}
OPTIONS = {
    "nulls => 'keep'": ("22023", '"keep"', "'drop'"),
    "sample => 0": ("22023", "sample cannot be 0", "fraction"),
    "sample => 1.5": ("22023", "sample cannot be 1.5", "fraction"),
    "sample => 'NaN'": ("22023", "sample cannot be NaN", "fraction"),
    "sample => 0.5, weight => 'n'": ("22023", "weighted", "Leave it out"),
    "weight => 'negative'": ("22023", "holds -1", "whole number"),
    "weight => 'half'": ("22023", "holds 0.5", "whole number"),
    "weight => 'gap'": ("22023", "holds NULL", "never NULL"),
    "weight => 'nan'": ("22023", "holds NaN", "whole number"),
    "weight => 'infinite'": ("22023", "holds Infinity", "whole number"),
    "weight => 'huge'": ("22003", "10^15", "counts rows"),
    "weight => 'vast'": ("22003", "10^15", "counts rows"),
    "weight => 'region'": ("42804", "of type text", "whole number"),
    "weight => 'nn'": ("42703", '"nn"', "Did you mean"),
    "where_sql => 'WHERE x = 1'": ("42601", "where_sql", "without the word WHERE"),
    "where_sql => 'x ='": ("42601", "end of input", "one condition"),
    "where_sql => 'true) OR (true'": ("42601", "where_sql", "one condition"),
    "where_sql => 'true; SELECT 1'": ("42601", "where_sql", "one condition"),
    "where_sql => 'true, true'": ("42804", "where_sql", "one condition"),
    "where_sql => 'x'": ("42804", "boolean", "one condition"),
    "where_sql => 'count(*) > 1'": ("42803", "aggregate", "one condition"),
    "where_sql => 'regio = ''r1'''": ("42703", "where_sql", "t.region"),
    "bins => '[1]'": ("22023", "JSON object", "For example"),
    """bins => '{"xx": 5}'""": ("42703", '"xx"', 'Did you mean "x"?'),
    """bins => '{"x": 5, "X": 4}'""": ("22023", "twice", "Keep one"),
    """bins => '{"x": null}'""": ("22023", "not a rule", "cut points"),
    """bins => '{"x": 1}'""": ("22023", "number of quantiles", "from 2"),
    """bins => '{"x": 2.5}'""": ("22023", "number of quantiles", "whole number"),
    """bins => '{"x": [2, 1]}'""": ("22023", "ascend", "lower values first"),
    """bins => '{"x": ["a"]}'""": ("22023", 'bins for "x"', "integer"),
    """bins => '{"x": "month"}'""": ("22023", "has no month", "cut points"),
    """bins => '{"x": {"a": "[0,1]", "b": "[1,2]"}}'""": ("22023", "overlap", "round bracket"),
    """bins => '{"x": {"a": "0 to 1"}}'""": ("22023", "neither a range", '"(0,3]"'),
}


@pytest.mark.parametrize("call", CALLS)
def test_bad_calls(conn, call):
    assert_refused(conn, f"SELECT pgdep.{call}", *CALLS[call])


@pytest.mark.parametrize("option", OPTIONS)
def test_bad_options(conn, option):
    calls = ["tau('t', 'x', 'y', {})", "scan('t', {})", "counts('t', 'x', 'y', {})"]
    for call in calls if "nulls" in option else [*calls, "binary_rule('t', 'x', 'y', {})"]:
        assert_refused(conn, "SELECT pgdep." + call.format(option), *OPTIONS[option])


def test_an_unknown_table(conn):
    assert refusal(conn, "SELECT pgdep.scan('nowhere')").sqlstate == "42P01"


def test_too_many_columns(conn):
    conn.execute(f"CREATE TABLE wide ({', '.join(f'c{i} int' for i in range(1600))})")
    assert_refused(conn, "SELECT pgdep.scan('wide')", "54011", "limit of 1000", "columns option")


def test_missing_privileges(dsn, admin):
    admin.execute("CREATE TABLE t (x int, y int, secret int)")
    with psycopg.connect(dsn, autocommit=True) as conn:
        grant = "GRANT SELECT ON public.t TO analyst"
        assert_refused(conn, "SELECT pgdep.scan('t')", "42501", "permission denied", grant)
        admin.execute("GRANT SELECT (x, y) ON t TO analyst")
        grant = "GRANT SELECT (secret) ON public.t TO analyst"
        assert_refused(conn, "SELECT pgdep.tau('t', 'x', 'secret')", "42501", '"secret"', grant)
        filtered = "SELECT pgdep.tau('t', 'x', 'y', where_sql => 'secret = 1')"
        assert_refused(conn, filtered, "42501", "permission denied", "GRANT")
        assert "secret" not in refusal(conn, "SELECT pgdep.tau('t', 'x', 'secre')").message_hint
