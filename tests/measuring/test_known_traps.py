"""Inputs that similar tools get wrong."""

import pytest
from count_tables import assert_has, close, load, measured


def pairs(db, xs, ys, x_type="text", y_type="text"):
    db.query(
        f"""CREATE TABLE t AS SELECT x::{x_type}, y::{y_type}
            FROM unnest($1::text[], $2::text[]) AS pairs (x, y)""",
        [[value if value is None else str(value) for value in side] for side in (xs, ys)],
    )


@pytest.fixture(params=["tau", "scan", "measure"])
def measure(request, db):
    """Column x of table t predicting column y, by each of the ways to ask."""
    return {
        "tau": lambda: db.tau("t", "x", "y"),
        "scan": lambda: next(row for row in db.scan("t", columns=["x", "y"]) if row.x == "x"),
        "measure": lambda: db.measure("SELECT x, y, count(*) FROM t GROUP BY x, y"),
    }[request.param]


def test_x_predicts_y(db, measure):
    pairs(db, "11223", "11122", "int", "int")
    assert_has(
        measure(), {"tau": 7 / 12, "mu": 1 / 6, "tau_reverse": 13 / 48, "mu_reverse": 1 / 36}
    )


def test_direction_follows_mu_once_there_is_evidence(db):
    assert measured(db, [[2, 0], [1, 1], [0, 1]]).direction == "none"
    assert measured(db, [[20, 0], [10, 10], [0, 10]]).direction == "x->y"
    assert db.tau("t", "y", "x", weight="n").direction == "y->x"
    assert measured(db, [[9, 0, 0], [0, 9, 0], [0, 0, 9]]).direction == "none"


def test_empty_cells_count_in_chi_square(db, measure):
    pairs(db, "01234", "01234")
    assert_has(measure(), {"chi2": 20, "dof": 16, "cramers_v": 1})


def test_an_effect_size_has_no_continuity_correction(db, measure):
    load(db, [[20, 30], [35, 15]], rows=True)
    assert_has(measure(), {"cramers_v": (1 / 11) ** 0.5, "tau": 1 / 11, "tau_reverse": 1 / 11})


def test_null_is_a_level_unless_dropped(db, measure):
    pairs(db, [*"aabb", None, None], "uuvvuv")
    assert_has(measure(), {"tau": 2 / 3, "mu": 4 / 9, "n": 6, "null_rows": 2})
    assert_has(db.tau("t", "x", "y", nulls="drop"), {"tau": 1, "n": 4, "null_rows": 2})


def test_null_is_merged_with_no_value(db, measure):
    pairs(db, ["0", "", "NULL", None] * 2, "abcd" * 2)
    assert_has(measure(), {"x_levels": 4, "tau": 1, "null_rows": 2})
    assert {cell.x_value for cell in db.counts("t", "x", "y")} == {"0", "", "NULL", None}


def test_nulls_are_dropped_for_each_pair(db):
    db.query("CREATE TABLE t (a, b, c) AS VALUES (NULL, 1, 1), (2, NULL, 2), (3, 3, NULL)")
    assert [(row.n, row.null_rows) for row in db.scan("t", nulls="drop")] == [(1, 2)] * 6


def test_a_note_says_when_nulls_carry_a_dependency(db, measure):
    db.query(
        """CREATE TABLE t AS SELECT x, y FROM generate_series(1, 600) AS i
           LEFT JOIN (SELECT i, i % 2 AS x, i % 3 AS y FROM generate_series(1, 480) AS i) AS parent
               USING (i) ORDER BY hashint4(i)"""
    )
    assert measure().mu > 0.25
    assert "NULLs carry" in measure().note
    dropped = db.tau("t", "x", "y", nulls="drop")
    assert (dropped.tau, dropped.note) == (close(0), None)
    db.query("UPDATE t SET y = x")
    assert measure().note is None


def test_nulls_also_carry_a_dependency_that_few_complete_rows_show(db):
    db.query(
        """CREATE TABLE t (x, y, n) AS
           VALUES (1, 1, 28000), (2, 2, 200), (2, 1, 20), (NULL, NULL, 5000)"""
    )
    assert db.tau("t", "x", "y", weight="n").note.endswith("without them, mu is 0.908.")


def test_a_constant_target_has_no_score(db, measure):
    pairs(db, "1122", "uuuu")
    assert_has(measure(), {"tau": None, "mu": None, "status": "constant_y"})


@pytest.mark.parametrize("declared", ["", "PRIMARY KEY"])
def test_a_row_id_sorts_last(db, declared):
    db.query(f"CREATE TABLE t (x int {declared}, y text, z int)")
    db.query("INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', 1), (4, 'c', 1)")
    expected = {"tau": 1, "mu": None, "status": "key_x", "x_levels": 4, "chi2": 8, "dof": 6}
    assert_has(db.tau("t", "x", "y"), {**expected, "theil_u": 1, "g3": 1, "lambda": 1})
    rows = db.scan("t")
    assert [row.status for row in rows][-2:] == ["key_x", "key_x"]
    assert_has(rows[-2], expected)


def test_integer_codes_are_categories(db, measure):
    pairs(db, [10, 10, 20, 20, 30, 30], "uuvvuu", "int")
    assert_has(measure(), {"tau": 1, "x_bins": None})


def test_zero_has_its_own_bin_and_the_rest_is_still_split(db):
    pairs(db, [0] * 930 + [n / 100 for n in range(1, 73)], "ab" * 501, "float8")
    sizes = {cell.x_value: cell.x_total for cell in db.counts("t", "x", "y")}
    assert [*sizes.values()] == pytest.approx([930] + [8] * 9, abs=2)
    assert next(iter(sizes)) == "(,0]"


def test_only_the_cells_that_occur_are_held(db, measure):
    # A full table would have 10^8 cells.
    db.query("CREATE TABLE t AS SELECT i / 2 x, (i + 1) / 2 y FROM generate_series(0, 19999) AS i")
    assert_has(measure(), {"x_levels": 10000, "y_levels": 10001, "pdep": 0.5, "dof": 99990000})


def test_nothing_is_left_to_test_once_given_determines_x(db):
    db.query("CREATE TABLE t AS SELECT i % 4 z, i % 2 x, i % 8 y FROM generate_series(1, 80) AS i")
    assert db.tau("t", "x", "y").p_value < 1e-6
    row = db.tau("t", "x", "y", given="z")
    assert_has(row, {"status": "untestable", "p_value": 1, "mu": 0, "direction": "none"})


def test_the_same_traps_in_new_yorks_flights(db, load_public):
    for table in ("flights", "planes", "weather"):
        load_public(f"nycflights13/{table}")
    db.query("CREATE VIEW j AS SELECT type, engines FROM flights LEFT JOIN planes USING (tailnum)")
    joined = db.tau("j", "type", "engines")
    assert "NULLs carry" in joined.note
    dropped = db.tau("j", "type", "engines", nulls="drop")
    assert dropped.pdep - dropped.pdep_y < (joined.pdep - joined.pdep_y) / 10

    sizes = {cell.x_value: cell.x_total for cell in db.counts("weather", "precip", "origin")}
    [dry] = db.query("SELECT count(*) FROM weather WHERE precip = 0")
    assert sizes["(,0]"] == dry["count"]
    assert 5 < len(sizes) <= 10

    [plain] = db.query(
        """SELECT sum(n * n / total) / sum(n) AS pdep
           FROM (SELECT count(*) AS n, sum(count(*)) OVER (PARTITION BY tailnum) AS total
                 FROM flights GROUP BY tailnum, flight) AS cells"""
    )
    assert_has(db.tau("flights", "tailnum", "flight"), {"x_levels": 4044, **plain})
