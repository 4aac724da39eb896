"""pgdep.measure over count queries."""

import numpy as np
import pytest
from count_tables import TABLE_1, assert_has, close, definitions, load

import pgdep

# Three values of each type, of which the first two are equal but print differently if they can.
VALUES = {
    "numeric": ("1.0", "1.00", "2"),
    "float8": ("0", "-0", "1e-320"),
    "real": ("NaN", "NaN", "0.1"),
    "interval": ("1 day", "24 hours", "-1 day +1 second"),
    "bpchar": ("a", "a  ", "b"),
    "varchar(3)": ("", "", "NULL"),
    "bit(2)": ("01", "01", "00"),
    "int[]": ("{1,NULL}", "{1,NULL}", "{}"),
    "jsonb": ('{"a": 1.0}', '{"a": 1}', "null"),
    "bytea": ("a", "a", "\\x00"),
    "inet": ("10.0.0.1", "10.0.0.1/32", "10.0.0.1/8"),
    "numrange": ("[1,2.0)", "[1,2)", "empty"),
    "timestamptz": ("2024-01-01 01:00+01", "2024-01-01 00:00Z", "infinity"),
    "xid": ("1", "1", "2"),
    "boolean": ("t", "t", "f"),
    "mood": ("sad", "sad", "ok"),
    "couple": ("(1.0,)", "(1,)", "(,)"),
    "positive": ("1.0", "1", "2"),
    "citext": ("Oak", "oak", "elm"),
}


@pytest.mark.parametrize("sql_type", VALUES)
def test_values_of_any_type_are_compared_as_group_by_does(db, sql_type):
    db.connection.execute(
        """CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE TYPE couple AS (a numeric, b text);
           CREATE DOMAIN positive AS numeric CHECK (VALUE > 0); CREATE EXTENSION citext"""
    )
    db.query(
        f"""CREATE TABLE t AS SELECT v::{sql_type}, i % 2 = 0 AS even
            FROM unnest($1::text[]) WITH ORDINALITY AS listed (v, i)""",
        [[*VALUES[sql_type], None] * 2],
    )
    forward, backward = definitions([[2, 2], [2, 0], [0, 2]]), definitions([[2, 2, 0], [2, 0, 2]])
    scanned = {row.x: row for row in db.scan("t", columns=["v", "even"])}
    for row in (db.measure("SELECT v, even, 1 FROM t"), db.tau("t", "v", "even"), scanned["v"]):
        assert_has(row, {**forward, "null_rows": 2})
    for row in (db.measure("SELECT even, v, 1 FROM t"), db.tau("t", "even", "v"), scanned["even"]):
        assert_has(row, backward)
    assert len(db.counts("t", "v", "even")) == 4


@pytest.mark.parametrize(
    "arguments",
    [
        *("x, y, n", "x::text, y::text, n::int", "x, y, n::numeric(9, 2)", "x, y, n::smallint"),
        *("(x, z), y, n", "ARRAY[x], (y, z), n", "to_json(x), point(y, y), n"),
        'x::text COLLATE "C", y, n',
    ],
)
def test_arguments(db, arguments):
    load(db, TABLE_1)
    [row] = db.query(f"SELECT (m).* FROM (SELECT pgdep.measure({arguments}) AS m FROM t) AS t")
    assert_has(row, definitions(TABLE_1))


def test_a_domain_that_refuses_null(db):
    load(db, TABLE_1)
    db.query("CREATE DOMAIN code AS int NOT NULL")
    assert db.measure("SELECT x::code, y::code, n FROM t").mu == close(1 / 6)


def test_one_columns_collation_is_never_applied_to_the_other(db):
    if not db.query("SELECT 1 FROM pg_collation WHERE collname = 'und-x-icu'"):
        pytest.skip("this server has no ICU")
    db.connection.execute(
        """CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2',
                                     deterministic = false);
           CREATE TABLE t (x text, y text COLLATE caseless);
           INSERT INTO t VALUES ('a', 'u'), ('A', 'U'), ('b', 'v')"""
    )
    assert_has(db.tau("t", "x", "y"), {"x_levels": 3, "y_levels": 2})
    assert db.measure("SELECT ascii(x), y, 1 FROM t").y_levels == 2
    assert db.measure('SELECT x COLLATE "C", y COLLATE "C", 1 FROM t').y_levels == 3
    with pytest.raises(pgdep.Error, match="nondeterministic"):
        db.measure("SELECT x, y, 1 FROM t")


def test_no_rows(db):
    assert_has(db.measure("SELECT 1, 1, 1 WHERE false"), {"n": 0, "status": "empty", "tau": None})


@pytest.fixture
def groups(db):
    strata = np.random.default_rng(1).integers(4, size=(4, 30, 25)).tolist()
    load(db, *strata)
    return strata


@pytest.mark.parametrize("plan", ["enable_sort", "enable_hashagg"])
def test_long_interleaved_groups(db, groups, plan):
    with db._client.settings(**{plan: "off"}):
        rows = db.query(
            """SELECT (m).* FROM (
                   SELECT z, pgdep.measure(x, y, n) AS m
                   FROM (SELECT * FROM t ORDER BY x, y) AS t GROUP BY ROLLUP (z)) AS t ORDER BY z"""
        )
    for row, matrix in zip(rows, [*groups, np.sum(groups, axis=0).tolist()], strict=True):
        assert_has(row, definitions(matrix))
    assert db.query("SELECT name FROM pg_cursors WHERE name <> ''") == []


def test_one_call_can_be_written_twice_expanded_filtered_and_ordered(db, groups):
    [row] = db.query(
        """SELECT (pgdep.measure(x, y, n)).*, (pgdep.measure(x, y, n ORDER BY n)).mu AS ordered,
                  (pgdep.measure(x, y, n) FILTER (WHERE z = 0)).mu AS first
           FROM t WHERE z < 2"""
    )
    both = definitions(np.sum(groups[:2], axis=0).tolist())
    assert_has(row, {**both, "ordered": both["mu"], "first": definitions(groups[0])["mu"]})


def test_in_a_view_and_a_read_only_transaction(db, groups):
    db.query("CREATE VIEW v AS SELECT z, pgdep.measure(x, y, n) AS m FROM t GROUP BY z")
    db.connection.execute("SET TRANSACTION READ ONLY")
    assert_has(db.query("SELECT (m).* FROM v WHERE z = 1")[0], definitions(groups[1]))


@pytest.mark.parametrize("sql_type", ["smallint", "bigint", "numeric", "real", "float8"])
def test_a_count_may_be_of_any_number_type(db, sql_type):
    cells = "VALUES (1, 1, 2), (2, 1, 1), (2, 2, 1), (3, 2, 1)"
    found = db.measure(f"SELECT x, y, n::{sql_type} FROM ({cells}) AS cells (x, y, n)")
    assert (found.n, found.pdep) == (5, pytest.approx(0.8))
