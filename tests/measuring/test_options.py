"""The options of tau, scan, counts and binary_rule, against counts made in Python."""

from collections import Counter, defaultdict
from itertools import permutations

import numpy as np
import pytest
from count_tables import assert_has, close, definitions
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import pgdep

NAMES = "abcde"
value = st.sampled_from([None, 0, 1, 1, 2])
tables = st.lists(st.tuples(*[value] * 4, st.integers(0, 3)), max_size=40).map(
    lambda rows: [dict(zip(NAMES, row, strict=True)) for row in rows]
)
options = st.fixed_dictionaries(
    {},
    optional={
        "given": st.sampled_from([["c"], ["c", "d"]]),
        "nulls": st.sampled_from(["level", "drop"]),
        "weight": st.just("e"),
        "where_sql": st.just("d IS DISTINCT FROM 2 -- a comment"),
        "bins": st.sampled_from([{name: [0]} for name in "abc"]),
    },
)


def load(db, rows):
    db.query("DROP TABLE IF EXISTS t")
    db.query("CREATE TABLE t (a int, b int, c int, d int, e int)")
    db.connection.cursor().executemany(
        "INSERT INTO t VALUES (%(a)s, %(b)s, %(c)s, %(d)s, %(e)s)", rows
    )


def counted(rows, xs, y, given=(), nulls=None, weight=None, where_sql=None, bins=()):
    """The cells of each stratum, and the rows that hold a NULL."""
    strata, null_rows = defaultdict(Counter), 0
    for row in rows:
        n = row[weight] if weight else 1
        if not n or (where_sql and row["d"] == 2):
            continue
        row = row | {name: row[name] > 0 for name in bins if row[name] is not None}
        has_null = any(row[name] is None for name in (*xs, y, *given))
        null_rows += n * has_null
        if not (has_null and nulls == "drop"):
            strata[tuple(map(row.get, given))][tuple(map(row.get, xs)), row[y]] += n
    return list(strata.values()), null_rows


def expected(rows, xs, y, **options):
    strata, null_rows = counted(rows, xs, y, **options)
    x_levels, y_levels = ({cell[side] for cells in strata for cell in cells} for side in (0, 1))
    matrices = ([[cells[i, j] for j in y_levels] for i in x_levels] for cells in strata)
    return definitions(*matrices) | {
        **{"x": ", ".join(xs), "y": y, "given": ", ".join(options.get("given", ())) or None},
        **{"x_levels": len(x_levels), "y_levels": len(y_levels), "null_rows": null_rows},
    }


@settings(max_examples=60)
@given(rows=tables, options=options)
def test_options_in_any_combination(db, rows, options):
    load(db, rows)
    names = [
        name for name in NAMES if name not in (*options.get("given", ()), options.get("weight"))
    ]
    scanned = db.scan("t", **options)
    assert sorted((row.x, row.y) for row in scanned) == [*permutations(names, 2)]
    for row in scanned:
        assert_has(row, expected(rows, [row.x], row.y, **options))
    single = db.tau("t", scanned[0].x, scanned[0].y, **options).to_dict()
    assert_has(scanned[0], {**single, "q_value": scanned[0].q_value})
    assert_has(db.tau("t", names[1:], "a", **options), expected(rows, names[1:], "a", **options))


@settings(max_examples=40)
@given(rows=tables, options=options)
def test_counts(db, rows, options):
    load(db, rows)
    options = {name: value for name, value in options.items() if name not in ("given", "bins")}
    cells = sum(counted(rows, "a", "b", **options)[0], Counter())
    found = db.counts("t", "a", "b", **options)
    assert len(found) == len(cells)
    for cell in found:
        x, y = (label and int(label) for label in (cell.x_value, cell.y_value))
        n, x_total = cells[(x,), y], sum(n for (i, _), n in cells.items() if i == (x,))
        y_total = sum(n for (_, j), n in cells.items() if j == y)
        chance = x_total * y_total / cells.total()
        totals = {"n": n, "x_total": x_total, "y_total": y_total}
        assert_has(cell, {**totals, "share": n / x_total, "expected": chance, "lift": n / chance})


def test_counts_come_in_the_order_of_the_values(db):
    db.query("CREATE TYPE size AS ENUM ('small', 'large')")
    db.query("CREATE TABLE t (x, y) AS VALUES (10, 'small'::size), (9, 'large'), (9, 'small')")
    cells = [(cell.x_value, cell.y_value) for cell in db.counts("t", "x", "y")]
    assert cells == [("9", "small"), ("9", "large"), ("10", "small")]


@pytest.fixture
def noise(db):
    rng = np.random.default_rng(1)
    a, c, d = rng.integers(4, size=(3, 4000))
    b = np.where(rng.random(4000) < 0.1, a, rng.integers(4, size=4000))
    db.query(
        """CREATE TABLE t AS SELECT *, 1 AS constant
           FROM unnest($1::int[], $2::int[], $3::int[], $4::int[]) AS drawn (a, b, c, d)""",
        [column.tolist() for column in (a, b, c, d)],
    )


def test_a_scan_is_ranked_and_has_benjamini_hochberg_q_values(db, noise):
    rows = list(db.scan("t"))
    tested, others = rows[:12], rows[12:]
    assert {row.status for row in others} == {"constant_x", "constant_y"}
    assert {row.q_value for row in others} == {None}
    assert [row.mu for row in tested] == sorted((row.mu for row in tested), reverse=True)
    q = stats.false_discovery_control([row.p_value for row in tested])
    assert [row.q_value for row in tested] == pytest.approx(q, rel=1e-9, abs=0)


def test_columns_choose_the_pairs(db, noise):
    assert [(row.x, row.y) for row in db.scan("t", columns=["A", "a", "constant"])] == [
        ("constant", "a"),
        ("a", "constant"),
    ]
    assert not db.scan("t", columns=["a"])
    assert not db.scan("t", columns=[])


@pytest.mark.parametrize("parts", [2, 3, 25])
def test_the_parts_of_a_scan_hold_each_pair_once(db, noise, parts):
    rows = db.query(
        """SELECT x, y FROM generate_series(1, $1::int) AS part,
                            pgdep.scan_part('t', part, $1::int)""",
        [parts],
    )
    pairs = permutations([*"abc", "constant", "d"], 2)
    assert sorted((row["x"], row["y"]) for row in rows) == [*pairs]


@pytest.mark.parametrize("source", ["t", "v"])
def test_a_sample_is_repeatable_and_the_same_in_every_function(db, noise, source):
    db.query("CREATE VIEW v AS SELECT * FROM t")
    row = db.tau(source, "a", "b", sample=0.25, seed=1)
    assert row.sample == 0.25
    assert stats.binomtest(row.n, 4000, 0.25).pvalue > 0.001
    assert row == db.tau(source, "a", "b", sample=0.25, seed=1)
    assert row.mu != db.tau(source, "a", "b", sample=0.25, seed=2).mu
    assert db.tau(source, "a", "b", sample=0.25) == db.tau(source, "a", "b", sample=0.25)
    scanned = db.scan(source, sample=0.25, seed=1)
    assert {other.n for other in scanned} == {row.n}
    assert next(other.mu for other in scanned if (other.x, other.y) == ("a", "b")) == close(row.mu)
    assert sum(cell.n for cell in db.counts(source, "c", "d", sample=0.25, seed=1)) == row.n
    assert db.tau(source, "a", "b", sample=1) == db.tau(source, "a", "b")
    halved = db.tau(source, "a", "b", sample=0.25, seed=1, where_sql=f"{source}.c < 2")
    assert stats.binomtest(halved.n, row.n).pvalue > 0.001


@pytest.mark.parametrize("source", ["t", "v"])
def test_sampling_makes_no_dependency(db, source):
    db.query("CREATE TABLE t AS SELECT i % 3 AS x, i % 4 AS y FROM generate_series(1, 1200) AS i")
    db.query("CREATE VIEW v AS SELECT * FROM t")
    assert min(db.tau(source, "x", "y", sample=0.2, seed=s).p_value for s in range(20)) > 0.001


@pytest.mark.parametrize("sql_type", ["smallint", "bigint", "numeric(9, 2)", "real", "float8"])
def test_a_weight_of_any_type_of_number(db, sql_type):
    db.query(f"CREATE TABLE t (x int, y int, n {sql_type})")
    db.query("INSERT INTO t VALUES (1, 1, 30000), (1, 1, 30000), (2, 2, 2), (2, 1, 1), (3, 3, 0)")
    assert_has(db.tau("t", "x", "y", weight="n"), definitions([[60000, 0], [1, 2]]))


def test_a_name_is_exact_or_differs_in_case_and_is_never_run(db):
    odd = ['a"; DROP TABLE t; --', "%s %1$I $1 $$", "two\nlines", "Größe", "n", "c1", "value"]
    odd += ["weight", "source", "count", "user", "x"]
    columns = ", ".join(
        f'i % {30 + place} / 2.0 AS "{name.replace(chr(34), chr(34) * 2)}"'
        for place, name in enumerate(odd)
    )
    db.query(f'CREATE TABLE "T t%" AS SELECT {columns}, i % 2 "X" FROM generate_series(1, 200) i')
    rows = db.scan("T t%")
    assert {row.x for row in rows} == {*odd, "X"}
    for name in odd:
        [row] = [row for row in rows if (row.x, row.y) == (name, "X")]
        assert db.tau("T t%", name, "X").mu == close(row.mu)
        assert len(db.counts("T t%", "X", name, sample=0.9)) >= 10
    assert db.tau("T t%", "GRößE", "X").x == "Größe"


@pytest.mark.parametrize(
    ("sql_type", "true", "false"),
    [
        *(("boolean", "t", "f"), ("int", "1", "0"), ("numeric", "1.00", "0.00")),
        *(("float8", "1", "0"), ("text", "Y", "N"), ("text", "YES", "no"), ("char(3)", "y", "n")),
        ("text", "True", "False"),
    ],
)
def test_true_values_that_need_no_naming(db, sql_type, true, false):
    db.query(f"CREATE TABLE t (x {sql_type}, y {sql_type}, n int)")
    cells = [(true, true, 40), (true, false, 2), (false, true, 30), (false, false, 50)]
    db.connection.cursor().executemany("INSERT INTO t VALUES (%s, %s, %s)", cells)
    assert db.tau("t", "x", "y", weight="n").direction == "x->y"
    db.query("INSERT INTO t (x, n) SELECT x, 7 FROM t")
    rule = db.binary_rule("t", "x", "y", weight="n")
    assert rule == pgdep.BinaryRule(40, 2, 30, 50, 40 / 42, 40 / 70, "x->y")
    never = db.binary_rule("t", "x", "y", weight="n", where_sql="n IN (30, 50)")
    assert never == pgdep.BinaryRule(0, 0, 30, 50, None, 0, "none")


def test_true_values_by_name_or_by_bin(db):
    db.query(
        """CREATE TABLE t (plan, toll) AS
           VALUES ('gold', 2.50), ('gold', 2.5), ('basic', 2.5), ('trial', 0), ('gold', NULL)"""
    )
    expected = pgdep.BinaryRule(2, 0, 1, 1, 1, 2 / 3, "x->y")
    assert db.binary_rule("t", "plan", "toll", "gold", 2.5) == expected
    bins = {"toll": "none: 0; some: > 0"}
    assert db.binary_rule("t", "plan", "toll", "gold", "some", bins=bins) == expected
    assert db.binary_rule("t", "plan", "toll", "gold", 2.5, where_sql="false").tt == 0
