"""Functional dependencies and the rows that break them."""

from fractions import Fraction
from itertools import combinations

import by_definition
import pytest
from discovery_tables import create
from hypothesis import given, settings
from hypothesis import strategies as st

NAMES = "abcde"


def tables(values, width):
    return st.lists(st.tuples(*[st.sampled_from(values)] * width), min_size=2, max_size=14)


def complete(rows, places):
    return [row for row in rows if all(row[place] is not None for place in places)]


def minimal_rules(rows, min_mu):
    """Every set of columns, tried in order of size. A key is a rule whose y is None."""
    found, exact = {}, set()
    varying = [c for c in range(5) if len({row[c] for row in rows} - {None}) > 1]
    for size in (1, 2, 3):
        sets = list(combinations(varying, size))
        for y in (None, *varying):
            for xs in (xs for xs in sets if y not in xs):
                parts = [part for k in (1, 2, 3) for part in combinations(xs, k)]
                if any((part, z) in exact for part in parts for z in (None, y, *xs)):
                    continue
                used = complete(rows, xs if y is None else (*xs, y))
                levels = len(by_definition.groups(used, xs))
                if y is None:
                    if levels == len(used) > 1:
                        found[xs, y] = (None, 0)
                        exact.add((xs, y))
                    continue
                mu = by_definition.mu(used, xs, y)
                is_new = mu == 1 or not any((part, y) in found for part in parts)
                if mu is not None and mu >= min_mu and levels > 1 and is_new:
                    found[xs, y] = (pytest.approx(float(mu)), by_definition.misses(used, xs, y))
                    exact |= {(xs, y)} if mu == 1 else set()
    return found


@settings(max_examples=40)
@given(rows=tables([0, 1, 2], 5) | tables([0, 1, 1, 2, 3, 0, None], 5), tenths=st.integers(3, 10))
def test_the_search_finds_what_trying_every_set_finds(conn, db, rows, tenths):
    create(conn, "t", **dict(zip(NAMES, zip(*rows, strict=True), strict=True)))
    found = {
        (tuple(map(NAMES.index, rule.x_columns)), rule.y and NAMES.index(rule.y)): (
            rule.mu,
            rule.violating_rows,
        )
        for rule in db.functional_dependencies("t", 3, tenths / 10)
    }
    assert found == minimal_rules(rows, Fraction(tenths, 10))


def test_rules_come_by_mu_and_a_key_comes_once(conn, db):
    conn.execute("""
        CREATE TABLE t AS
        SELECT i AS id, i % 50 / 7.0 AS zip, i % 50 / 10 + (i = 7)::int AS city, i % 7 AS size,
               (i % 50 * 3 + i % 7) % 11 AS price, 1 AS constant, '{}'::json AS blob
        FROM generate_series(1, 1400) AS i""")
    found = db.functional_dependencies("t")
    assert [(r.x, r.y, r.exact, r.violating_rows, r.is_key) for r in found] == [
        ("zip", "city", False, 1, False),
        ("id", None, True, 0, True),
    ]
    wider = db.functional_dependencies("t", max_columns=2, min_mu=1)
    assert [(r.x_columns, r.note) for r in wider if r.y == "price"] == [(["zip", "size"], None)]


def test_a_rule_that_few_rows_bear_out_says_so(conn, db):
    create(conn, "t", x=[1, 1, 2, 3, 4, 5], y=[1, 1, 2, 1, 2, 2])
    [rule] = db.functional_dependencies("t")
    assert rule.exact
    assert "chance" in rule.note


def test_too_many_sets_are_refused_before_counting(conn, db):
    create(conn, "t", **{f"c{i}": [1] for i in range(60)})
    with pytest.raises(ValueError, match="limit") as refusal:
        db.functional_dependencies("t", max_columns=3)
    assert refusal.value.sqlstate == "54000"


def test_only_the_minority_row_is_a_violation(conn, db):
    create(conn, "t", id=[1, 2, 3, 4], code=[2, 2, 2, 3], wood=["oak", "oak", "oka", "elm"])
    conn.execute("ALTER TABLE t ADD PRIMARY KEY (id) INCLUDE (wood)")
    assert db.violations("t", "code", "wood").to_dicts() == [
        {
            "row_key": {"id": 3},
            "x_value": "2",
            "y_value": "oka",
            "expected": "oak",
            "share": pytest.approx(2 / 3),
            "tied": False,
            "x_total": 3,
        }
    ]


@settings(max_examples=40)
@given(rows=tables([0, 1, 2, None], 3), nulls=st.sampled_from(["level", "drop"]))
def test_violations_are_the_rows_outside_each_majority(conn, db, rows, nulls):
    rows = [(*row, number) for number, row in enumerate(rows)]
    create(conn, "t", **dict(zip(("a", "b", "y", "id"), zip(*rows, strict=True), strict=True)))
    expected = {}
    for group in by_definition.groups(
        complete(rows, range(3)) if nulls == "drop" else rows, [0, 1]
    ):
        values = [row[2] for row in group]
        most = max(map(values.count, values))
        winner, *rivals = [value for value in (0, 1, 2, None) if values.count(value) == most]
        verdict = (None if winner is None else str(winner), most / len(group), bool(rivals))
        expected |= {row[3]: verdict for row in group if row[2] != winner}
    found = db.violations("t", ["a", "b"], "y", key="id", nulls=nulls)
    assert len(found) == len(expected)
    assert {row.row_key["id"]: (row.expected, row.share, row.tied) for row in found} == expected


def test_a_row_is_named_by_its_best_readable_key(conn, db, make_role):
    create(conn, "t", id=[1, 2, 3], named=["a", "b", "c"], x=[1, 1, 1], y=[5, 5, 6])
    conn.execute("ALTER TABLE t ADD UNIQUE (named)")
    assert db.violations("t", "x", "y")[0].row_key == {"id": 3, "named": "c", "x": 1, "y": 6}
    conn.execute("ALTER TABLE t ALTER named SET NOT NULL")
    assert db.violations("t", "x", "y")[0].row_key == {"named": "c"}
    reader = make_role("reader")
    conn.execute("GRANT SELECT (x, y) ON t TO reader")
    listed = reader.execute("SELECT row_key FROM pgdep.violations('t', 'x', 'y')").fetchall()
    assert listed == [({"x": 1, "y": 6},)]


def test_values_are_compared_as_their_type_compares_them(admin, conn, db):
    admin.execute("""CREATE SCHEMA elsewhere; GRANT USAGE ON SCHEMA elsewhere TO PUBLIC;
                     CREATE EXTENSION citext SCHEMA elsewhere""")
    conn.execute("""
        CREATE TABLE t (id int PRIMARY KEY, x elsewhere.citext, y numeric, z int[]);
        INSERT INTO t VALUES (1, 'a', 1.0, '{1}'), (2, 'A', 1.00, '{1}'), (3, 'a', 1, '{1}'),
                             (4, 'A', 2, '{}'), (5, 'a', 2.0, NULL)""")
    for y in ("y", "z"):
        found = db.violations("t", "x", y, nulls="level")
        assert [row.row_key["id"] for row in found] == [4, 5]


def test_bins_weights_and_filters_apply(conn, db):
    create(conn, "t", age=[5, 6, 7, 40, 41], fare=["adult", "adult", "child", "adult", "child"],
           n=[1, 1, 9, 9, 1])  # fmt: skip
    assert db.violations("t", "age", "fare") == []
    found = db.violations("t", "age", "fare", bins={"age": [17]}, weight="n", where_sql="age > 5")
    assert [(row.row_key["age"], row.x_value, row.expected, row.share) for row in found] == [
        (6, "(,17]", "child", 0.9),
        (41, "(17,)", "adult", 0.9),
    ]


def test_a_rule_is_never_exact_on_a_samples_word(conn, db):
    conn.execute("CREATE TABLE t AS SELECT i % 50 a, i % 5 b, i FROM generate_series(1, 2000) AS i")
    rules = db.functional_dependencies("t", sample=0.2)
    assert [(rule.x, rule.y, rule.exact, rule.sample) for rule in rules] == [
        ("a", "b", False, 0.2),
        ("i", None, False, 0.2),
    ]
    assert all("sample" in rule.note for rule in rules)
    for result in (rules, db.counts("t", "a", "b", sample=400), db.drivers("t", "b", sample=0.2)):
        assert "sample of 20%" in str(result)


def test_pairs_that_are_spared_hold_no_rule(conn, db):
    """Columns of many values, with rules on both sides of min_mu. 0.5 spares no pair."""
    conn.execute("""
        SELECT setseed(0.3);
        CREATE TABLE t AS
        SELECT person, CASE WHEN i % 4 > 0 THEN md5((person / 2)::text) END AS home,
               CASE WHEN i % 12 = 0 THEN NULL
                    WHEN random() < 0.86 THEN person % 7 ELSE i % 7 END AS near,
               CASE WHEN random() < 0.75 THEN person % 5 ELSE i % 5 END AS far,
               CASE WHEN i % 3 = 0 THEN person % 9 = 0 END AS rare,
               CASE WHEN i % 3 = 0 THEN i ELSE -(i % 3) END AS mostly,
               i % 3 AS third, i % 11 AS noise, nullif(person % 300, 7) / 2.0 AS amount
        FROM (SELECT i, (8000 * random())::int AS person FROM generate_series(1, 21000) i) AS drawn;
        ANALYZE t""")
    spared, counted = (db.functional_dependencies("t", min_mu=least) for least in (0.55, 0.5))
    for found in (spared, db.functional_dependencies("t")):
        least = 0.55 if found is spared else 0.7
        expected = {(rule.x, rule.y) for rule in counted if rule.mu >= least}
        assert {(rule.x, rule.y) for rule in found} == expected > {("person", "home")}
    hopeful = """
        SELECT ARRAY(SELECT (unnest(firsts), unnest(seconds))::text ORDER BY 1)
        FROM pgdep._new_request('public', 't') AS plain, pgdep._readable_columns('t') AS names,
            jsonb_populate_record(pgdep._with_estimate(plain, names),
                                  jsonb_build_object('work_mem', %s::text)) AS request,
            pgdep._hopeful_pairs(request, pgdep._unbinned_columns(request, names), 0.7, NULL)"""
    whole, in_slices = (conn.execute(hopeful, [size]).fetchone()[0] for size in ("64MB", "1MB"))
    assert whole == in_slices and len(whole) < 36 * 2 / 3
    for options in ("nulls => 'level'", """nulls => 'drop', bins => '{"person": 4}'"""):
        [[reported]] = conn.execute(
            f"SELECT content FROM pgdep._report('t', '{{rules}}', 0.05, 0.01, {options}, "
            "unit => '{}') WHERE section = 'rules'"
        )
        assert {(rule["x"], rule["y"]) for rule in reported} == expected
