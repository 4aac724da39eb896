"""The SQL that Bins writes, run on PostgreSQL, DuckDB and SQLite."""

import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
import sqlglot
from binning import TOLL, Case, cases, numeric_cases
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from pgdep import BadInput, Bins
from pgdep.bins import STYLES

COLUMN = 'the "value"'


class Engine:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, sql_type, values):
        """Fill table t, and return the values that it holds."""
        if self.dialect == "sqlite":
            # SQLite has no NaN, no decimals and no dates.
            values = [value for value in values if value == value]
        marks = "%s, %s" if self.dialect == "postgres" else "?, ?"
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.connection.execute(f'CREATE TABLE t (i integer, "the ""value""" {sql_type})')
        self.connection.execute(
            f"INSERT INTO t VALUES {', '.join([f'({marks})'] * len(values))}",
            [item for i, value in enumerate(values) for item in (i, self.stored(value))],
        )
        return values

    def stored(self, value):
        if self.dialect == "sqlite" and isinstance(value, date | Decimal):
            return value.isoformat() if isinstance(value, date) else float(value)
        return value

    def evaluate(self, bins, **options):
        expression = bins.sql(COLUMN, self.dialect, **options)
        rows = self.connection.execute(f"SELECT {expression} FROM t ORDER BY i").fetchall()
        return [row[0] for row in rows]


@pytest.fixture(scope="module", params=["postgres", "duckdb", "sqlite"])
def engine(request):
    if request.param == "postgres":
        yield Engine("postgres", request.getfixturevalue("module_conn"))
        return
    driver = duckdb if request.param == "duckdb" else sqlite3
    with closing(driver.connect(":memory:")) as connection:
        yield Engine(request.param, connection)


@settings(max_examples=80)
@given(case=cases)
def test_conditions_agree_with_python(engine, case: Case):
    expected = [*map(case.label, engine.load(case.sql_type, case.values))]
    bins = Bins.parse(case.spec)
    assert engine.evaluate(bins) == expected
    assert engine.evaluate(bins, style="if") == expected


@settings(max_examples=60)
@given(case=numeric_cases, decimals=st.integers(0, 3))
def test_arithmetic_agrees_with_python(engine, case: Case, decimals):
    expected = [*map(case.label, engine.load(case.sql_type, case.values))]
    bins = Bins.parse(case.spec)
    names = {code: name for name, code in bins.codes.items()} | {None: None}
    codes = engine.evaluate(bins, style="least_greatest", decimals=decimals)
    assert [names[code] if code == code else "NaN" for code in codes] == expected


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("sql_type", ["decimal(9,3)", "double precision"])
def test_the_papers_toll_example_takes_one_query(engine, style, sql_type):
    tolls = ["0", "0.01", "2.99", "2.995", "3", "3.01", "10", "10.01", "-1"]
    engine.load(sql_type, [*map(Decimal, tolls), None])
    bins = Bins.parse("0: 0; 2: (0, 3]; 5: (3, 10]; 10: > 10")
    level = bins.sql(COLUMN, engine.dialect, style, decimals=2)
    counts = engine.connection.execute(f"SELECT {level}, count(*) FROM t GROUP BY 1").fetchall()
    levels = [0, 2, 5, 10, -1] if style == "least_greatest" else ["0", "2", "5", "10", "outside"]
    assert dict(counts) == {**dict(zip(levels, [1, 4, 2, 1, 1], strict=True)), None: 1}


def test_groups_of_numbers_and_of_booleans(engine):
    engine.load("integer", [1, 2, 3, -4, 5, None])
    bins = Bins.parse("odd: 1, 3, 3; even: {2, -4}")
    assert engine.evaluate(bins) == ["odd", "even", "odd", "even", "outside", None]
    assert engine.evaluate(bins, style="least_greatest") == [1, 2, 1, 2, 0, None]
    engine.load("boolean", [True, False, None])
    assert engine.evaluate(Bins.parse("yes: true")) == ["yes", "outside", None]


@pytest.mark.parametrize(
    ("part", "expected"),
    [("hour", [23, 0]), ("dow", [0, 6]), ("month", [12, 2]), ("year", [2023, 2020])],
)
def test_date_parts(engine, part, expected):
    engine.load("timestamp", [datetime(2023, 12, 31, 23, 59), datetime(2020, 2, 29), None])
    assert engine.evaluate(Bins.parse(part)) == [*expected, None]


def test_bounds_with_a_time_zone(engine):
    engine.load("timestamptz", ["2024-01-01 10:00:00+00:00", "2024-01-01 05:00:01-05:00"])
    bins = Bins.parse("early: <= 2024-01-01 12:00+02; late: > 2024-01-01T10:00Z")
    assert engine.evaluate(bins) == ["early", "late"]


GENERATED = [
    *("oracle", "mysql", "tsql", "snowflake", "bigquery", "spark", "databricks"),
    *("redshift", "trino", "clickhouse", "postgres", "duckdb", "sqlite"),
]


@pytest.mark.parametrize("dialect", GENERATED)
def test_names_and_labels_stay_text_in_every_dialect(dialect):
    name, label = 'a"b`c]; --', "it's \\'; --"
    bins = Bins.from_json({label: [label]})
    for style in ("case", "if"):
        tree = sqlglot.parse_one(bins.sql(name, dialect, style), read=dialect)
        assert {column.name for column in tree.find_all(exp.Column)} == {name}
        assert {literal.this for literal in tree.find_all(exp.Literal)} == {label, "outside"}


@pytest.mark.parametrize("dialect", GENERATED)
def test_arithmetic_has_no_condition(dialect):
    text = Bins.parse(TOLL).sql("toll", dialect, "least_greatest", 2)
    assert not sqlglot.parse_one(text, read=dialect).find(exp.Case, exp.If)


@pytest.mark.parametrize(("dialect", "function"), [("mysql", "IF("), ("tsql", "IIF(")])
def test_if_is_the_dialects_own(dialect, function):
    assert Bins.parse(TOLL).sql("toll", dialect, "if").startswith(function)


def test_a_long_group_comes_in_lists_that_oracle_takes():
    text = Bins.from_json({"many": list(range(2001))}).sql("v", "oracle")
    lists = sqlglot.parse_one(text, read="oracle").find_all(exp.In)
    assert sorted(len(each.expressions) for each in lists) == [1, 1000, 1000]
    query = f"SELECT {sqlglot.transpile(text, 'oracle', 'duckdb')[0]} FROM range(1999, 2002) t (v)"
    assert duckdb.sql(query).fetchall() == [("many",), ("many",), ("outside",)]


@pytest.mark.parametrize("zone", ["", "+02:00"])
def test_trino_keeps_microseconds(zone):
    assert "TIMESTAMP(6)" in Bins.parse(f"[2024-01-01 00:00:00.000501{zone}]").sql("v", "trino")


def test_an_expression_can_stand_for_the_column():
    text = Bins.parse("[10]").sql(sqlglot.parse_one("4 + 7"), "duckdb", "least_greatest")
    assert duckdb.sql(f"SELECT {text}").fetchall() == [(2,)]


def test_the_most_bins_compile_and_run(module_conn):
    bins = Bins.from_json(list(range(999)))
    engine = Engine("postgres", module_conn)
    engine.load("integer", [500])
    assert engine.evaluate(bins) == ["(499,500]"]
    assert engine.evaluate(bins, style="least_greatest") == [501]


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("5", {}, "edges depend on the data"),
        (TOLL, {"dialect": "orakle"}, "Unknown dialect"),
        (TOLL, {"style": "switch"}, "no style"),
        (TOLL, {"style": "least_greatest", "decimals": -1}, "decimals must be"),
        ("a: x", {"style": "least_greatest"}, "needs numbers"),
        (str(list(range(60))), {"style": "if"}, "at most 50"),
        (str(list(range(9))), {"style": "if", "dialect": "tsql"}, "at most 9"),
        ("dow", {"dialect": "teradata"}, "cannot write 'dow'"),
    ],
)
def test_what_cannot_be_written_is_refused(spec, options, message):
    with pytest.raises(BadInput, match=message):
        Bins.parse(spec).sql("v", **options)
