"""Quantile bins, against a plain evaluation over the sorted values, and round default edges."""

import json
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


def quantile_cuts(values, bins):
    """Values that hold over a bin's share are fenced in. The other cuts share out the rest."""
    counts = Counter(values)
    heavy = {value for value, n in counts.items() if n > Fraction(len(values), bins)}
    cuts = {low for low, high in pairwise(sorted(counts)) if heavy & {low, high}}
    light = sorted(value for value in values if value not in heavy)
    parts = bins - len(cuts)
    if light:
        cuts |= {light[-(-len(light) * step // parts) - 1] for step in range(1, parts)}
    return sorted(cuts - {max(values)})


def load(db, values, sql_type="float8"):
    db.query("DROP TABLE IF EXISTS t, cells")
    db.query(
        f"""CREATE TABLE t AS SELECT v::{sql_type}, i % 2 AS y
            FROM unnest($1::text[]) WITH ORDINALITY AS listed (v, i)""",
        [[value if value is None else str(value) for value in values]],
    )
    db.query("CREATE TABLE cells AS SELECT v, y, count(*) AS n FROM t GROUP BY v, y")


def cuts(db, source="t", **options):
    return json.loads(db.tau(source, "v", "y", **options).x_bins or "[]")


@st.composite
def samples(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows = draw(st.sampled_from([15, 30, 100, 997, 1200, 2000]))
    values = rng.normal(size=rows).round(draw(st.sampled_from([0, 1, 2, 9]))).tolist()
    for value in draw(st.lists(st.sampled_from([-9.0, 0.0, 0.5, 1.0, 9.0]), max_size=4)):
        values += [value] * int(rows * draw(st.sampled_from([0.05, 1 / 9, 0.12, 0.5])))
    return values


@settings(max_examples=30)
@given(values=samples(), bins=st.sampled_from([2, 3, 7, 10, 50]))
def test_cuts_and_counts(db, values, bins):
    load(db, [*values, None, "NaN"])
    expected, options = quantile_cuts(values, bins), {"bins": {"v": bins}}
    assert cuts(db, **options) == expected
    assert cuts(db, "cells", weight="n", **options) == expected
    if expected:
        sizes = {cell.x_value: cell.x_total for cell in db.counts("t", "v", "y", **options)}
        assert [*sizes.values()] == [*np.bincount(np.searchsorted(expected, values)), 1, 1]
        assert [*sizes][-2:] == ["NaN", None]


@settings(max_examples=25)
@given(values=samples())
def test_a_default_edge_is_within_a_fifth_of_a_bin_of_its_quantile(db, values):
    values = [value + 0.25 for value in values]
    load(db, values)
    edges, exact = cuts(db), quantile_cuts(values, 10) if len(set(values)) > 20 else []
    assert cuts(db, "cells", weight="n") == edges
    assert bool(edges) == bool(exact)
    below = [np.searchsorted(sorted(values), points, side="right") for points in (edges, exact)]
    for rows, others in (below, below[::-1]):
        assert all(min(abs(others - n)) <= len(values) / 50 for n in rows)


def test_quantiles_of_a_large_table_are_exact(db):
    db.query("CREATE TABLE t AS SELECT sqrt(i) v, i % 2 y FROM generate_series(1, 30000) AS i")
    assert cuts(db, bins={"v": 3}) == [10000**0.5, 20000**0.5]


def test_twenty_values_are_categories_and_one_more_is_binned(db):
    load(db, [*np.arange(0.5, 20), None] * 2)
    assert db.tau("t", "v", "y").x_levels == 21
    load(db, [*np.arange(0.5, 21)] * 2)
    assert db.tau("t", "v", "y").x_levels == 10


def test_many_heavy_values_each_keep_a_bin(db):
    load(db, [*range(40)] + [5, 10, 15, 20, 25, 30, 35] * 100)
    sizes = {cell.x_value: cell.x_total for cell in db.counts("t", "v", "y")}
    assert [*sizes.values()].count(101) == 7


@pytest.mark.parametrize(
    ("expression", "first_edges"),
    [
        ("i * 1.003", [100, 200]),
        ("(i * 0.001003)::real", [0.1, 0.2]),
        ("i * 997 - 300000", [-200000, -100000]),
        ("date '2020-01-01' + i * 3", ["2020-09-30", "2021-09-30"]),
        ("timestamp '2020-01-01 00:07' + i * interval '88 hours'", ["2021-01-01", "2022-01-01"]),
        ("timestamptz '2020-01-01 00:07Z' + i * interval '866 s'", ["2020-01-02T00:00:00+00:00"]),
        ("time '00:00:03' + i * interval '35 s'", ["01:00:00", "02:00:00"]),
        ("i * interval '23 hours 50 minutes'", ["100 days", "200 days"]),
    ],
)
def test_default_edges_are_round(db, expression, first_edges):
    db.query(f"CREATE TABLE t AS SELECT {expression} v, i % 2 y FROM generate_series(1, 1000) i")
    with db._client.settings(TimeZone="Asia/Kolkata"):
        assert cuts(db)[: len(first_edges)] == first_edges


@pytest.mark.parametrize(
    "expression",
    [
        *(
            "i / 7::real",
            "i / 7::float8",
            "i / 7.0",
            "(i / 7.0)::numeric(9, 3)",
            "i::money",
            "(16777216 + 2 * i)::real",
        ),
        *("i * 1e300::float8", "i * 1e-310::float8", "1e30 + i / 2.0", "date '2024-01-01' + i"),
        *("date '0050-01-01 BC' + i", "timestamp '2024-01-01' + i * interval '1.000001 s'"),
        *("timestamptz '2024-03-30' + i * interval '1 hour'", "time '0:00' + i * interval '1 min'"),
        *("timetz '0:00+02' + i * interval '1 min'", "(i - 50) * interval '1 day 1 second'"),
        "CASE WHEN i > 85 THEN 'infinity' WHEN i < 15 THEN '-infinity' ELSE i::float8 END",
    ],
)
@pytest.mark.parametrize("style", ["ISO, MDY/postgres/1", "SQL, DMY/sql_standard/-3"])
def test_quantities_of_any_type_under_any_settings(db, expression, style):
    db.query(f"CREATE TABLE t AS SELECT {expression} v, i % 2 y FROM generate_series(1, 100) AS i")
    names = ("DateStyle", "IntervalStyle", "extra_float_digits")
    with db._client.settings(
        **dict(zip(names, style.split("/"), strict=True)), TimeZone="Asia/Kolkata"
    ):
        cells, row = db.counts("t", "v", "y"), db.tau("t", "v", "y")
    sizes = [*{cell.x_value: cell.x_total for cell in cells}.values()]
    deciles = [14, 9, 9, 9, 9, 9, 9, 9, 8, 15] if "CASE" in expression else [10] * 10
    assert np.cumsum(sizes) == pytest.approx(np.cumsum(deciles), abs=2)
    again = db.query(
        "SELECT x_levels, chi2 FROM pgdep.tau('t', 'v', 'y', bins => $1::text::jsonb)",
        [f'{{"v": {row.x_bins}}}'],
    )
    assert again == [{"x_levels": 10, "chi2": pytest.approx(row.chi2)}]


def test_every_function_takes_the_same_edges_from_the_rows_that_it_reads(db):
    load(db, np.random.default_rng(1).normal(size=300).tolist())
    db.query("ALTER TABLE t ADD w float8, ADD other int")
    db.query("UPDATE t SET w = -v, other = CASE WHEN v > 1 THEN y END")
    values = [row["v"] for row in db.query("SELECT v FROM t WHERE v > 0")]
    rows = db.scan("t", where_sql="v > 0", nulls="drop")
    edges = {row.x_bins for row in rows if row.x == "v"} | {r.y_bins for r in rows if r.y == "v"}
    assert [*map(json.loads, edges)] == [cuts(db, where_sql="v > 0")]
    load(db, values)
    assert [*map(json.loads, edges)] == [cuts(db)]


def test_empty_pages_at_the_end_of_a_table_do_not_move_its_edges(db):
    db.query("DROP TABLE IF EXISTS t")
    rows = "SELECT hashint4(i)::float8 AS v, i % 2 AS y FROM generate_series(1, {}) AS i"
    db.query(f"CREATE TABLE t WITH (autovacuum_enabled = off) AS {rows.format(40_000)}")
    before = cuts(db)
    for lost in (1_000, 9_000, 40_000):
        with db.connection.transaction(force_rollback=True):
            db.query(f"INSERT INTO t {rows.format(lost)}")
        assert cuts(db) == before
