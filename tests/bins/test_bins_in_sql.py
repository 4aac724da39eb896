"""The `bins` option of the SQL functions, against a plain Python evaluation."""

import json
from collections import Counter
from datetime import datetime
from decimal import Decimal

import pytest
from binning import TOLL, Case, cases, json_values
from hypothesis import given, settings
from hypothesis import strategies as st

import pgdep
from pgdep.client.arguments import Cast


@pytest.fixture(scope="module")
def db(module_conn):
    return pgdep.connect(module_conn)


def load(db, sql_type, values):
    db.query("DROP TABLE IF EXISTS t")
    db.query(f"CREATE TABLE t (i integer, v {sql_type})")
    db.connection.cursor().executemany("INSERT INTO t VALUES (%s, %s)", enumerate(values))


def levels(db, rule):
    """The level of each row, in order."""
    cells = db.counts("t", "v", "i", bins={"v": rule})
    return [cell.x_value for cell in sorted(cells, key=lambda cell: int(cell.y_value))]


@settings(max_examples=120)
@given(case=cases)
def test_levels_agree_with_python(db, case: Case):
    load(db, case.sql_type, case.values)
    assert levels(db, case.spec) == [*map(case.label, case.values)]


@settings(max_examples=40)
@given(case=cases)
def test_bins_apply_to_y_and_given_and_can_be_passed_back(db, case: Case):
    load(db, case.sql_type, case.values * 2)
    db.query("ALTER TABLE t ADD odd boolean GENERATED ALWAYS AS (i % 2 = 1) STORED")
    sizes = Counter(map(case.label, case.values * 2))
    as_y = db.tau("t", "odd", "v", bins={"v": case.spec})
    assert as_y.pdep_y == pytest.approx(sum((n / sizes.total()) ** 2 for n in sizes.values()))
    assert db.tau("t", "odd", "v", bins={"v": json.loads(as_y.y_bins)}).pdep == as_y.pdep
    as_given = db.tau("t", "odd", "i", given="v", bins={"v": case.spec})
    assert as_given.pdep_y == pytest.approx(len(sizes) / sizes.total())


@pytest.mark.parametrize("sql_type", ["numeric", "real", "double precision"])
def test_the_papers_toll_example(db, sql_type):
    tolls = ["0", "0.01", "2.995", "3", "3.01", "10", "10.01", "-1", "NaN"]
    load(db, sql_type, [*map(Decimal, tolls), None])
    expected = ["none", "low", "low", "low", "medium", "medium", "high", "outside", "NaN", None]
    assert levels(db, TOLL) == expected


def test_named_bins_are_listed_in_the_order_of_their_values(db):
    load(db, "numeric", [-1, 11, 5, 0, 1, None])
    cells = db.counts("t", "v", "i", bins={"v": TOLL})
    assert [cell.x_value for cell in cells] == ["none", "low", "medium", "high", "outside", None]


def test_a_bound_means_what_a_real_column_prints(db):
    load(db, "real", [Decimal("0.1"), Decimal("0.7"), Decimal("0.8")])
    assert levels(db, "a: <= 0.1; b: 0.7; c: > 0.7") == ["a", "b", "c"]


def test_ranges_and_groups_mix(db):
    load(db, "smallint", [17, 18, 90, 98, 99])
    expected = ["outside", "adult", "adult", "refused", "refused"]
    assert levels(db, "refused: 98, 99; adult: [18, 90]; huge: > 100000") == expected


@pytest.mark.parametrize(
    ("part", "expected"),
    [("hour", [23, 0]), ("dow", [0, 6]), ("month", [12, 2]), ("year", [2023, 2020])],
)
def test_date_parts(db, part, expected):
    load(db, "timestamp", [datetime(2023, 12, 31, 23, 59), datetime(2020, 2, 29), None])
    assert levels(db, part) == [*map(str, expected), None]


TYPES = ["integer", "numeric", "float8", "text", "date", "timestamptz", "interval", "boolean"]
TYPES += ["money", "time", "list", "jsonb", "json", "couple", "xid", "name"]


@pytest.fixture(scope="module")
def every_type(db):
    db.query("CREATE TYPE couple AS (a int, b int)")
    db.query(
        """CREATE TABLE every_type AS
           SELECT i % 2 AS y, i AS integer, i / 4.0 AS numeric, i / 4.0::float8 AS float8,
                  i::text AS text, date '2023-12-20' + i AS date,
                  timestamptz '2024-01-01' + i * interval '5 hours' AS timestamptz,
                  i * interval '1 minute' AS interval, i % 3 = 0 AS boolean, i::money AS money,
                  time '0:00' + i * interval '1 hour' AS time, ARRAY[i] AS list,
                  to_jsonb(i) AS jsonb, to_json(i) AS json, (i, 3)::couple AS couple,
                  i::text::xid AS xid, i::name AS name
           FROM generate_series(0, 29) AS i"""
    )


@settings(max_examples=400)
@given(column=st.sampled_from(TYPES), rule=json_values)
def test_any_json_counts_every_row_or_is_refused(db, every_type, column, rule):
    bins = Cast({column: rule}, "jsonb")
    try:
        cells = db._client.call(
            "counts", pgdep.Cell, source="every_type", x=column, y="y", bins=bins
        )
    except pgdep.BadInput as error:
        assert error.sqlstate == "22023" or (column, rule) == ("json", "none"), error
        assert error.hint
    else:
        assert sum(cell.n for cell in cells) == 30


@pytest.mark.parametrize(
    ("column", "values"),
    [
        *(("couple", ["(1,3)", "(2,3)"]), ("jsonb", ["1", "2.0"])),
        *(("name", [1, 2]), ("money", [1, 2]), ("time", ["11:00", "12:00"])),
    ],
)
def test_groups_of_any_type(db, every_type, column, values):
    cells = db.counts("every_type", column, "y", bins={column: {"a": values}})
    assert {cell.x_value: cell.x_total for cell in cells} == {"a": 2, "outside": 28}


@pytest.mark.parametrize(
    "rule",
    [
        {"a": "(0,3]", "b": "[3,4)"},
        {"a": [1], "b": "[0,2]"},
        {"a": [1], "b": [1.0]},
        {"outside": [1]},
        {"a": "(3,0]"},
        [3, 2],
        1,
        list(range(1000)),
    ],
    ids=lambda rule: str(rule)[:30],
)
def test_sql_refuses_what_python_refuses(db, every_type, rule):
    with pytest.raises(pgdep.BadInput):
        pgdep.Bins.from_json(rule)
    with pytest.raises(pgdep.BadInput):
        db.tau("every_type", "numeric", "y", bins={"numeric": rule})
