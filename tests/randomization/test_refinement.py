"""A scan's rough p-values, replaced by those of a permutation test."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from pgdep.cli import main

# Their closed-form p-values are all coarse.
NEAR_SIGNIFICANT = [[5, 1, 0], [1, 3, 1], [0, 1, 2], [0, 0, 1]]
INDEPENDENT = [[2, 2], [2, 2]]


def load(db, matrix):
    cells = [(*at, n) for at, n in np.ndenumerate(matrix)]
    db.query(
        """CREATE TABLE t AS SELECT x, y, 1 AS constant
           FROM unnest($1::int[], $2::int[], $3::int[]) AS cells (x, y, n),
                generate_series(1, n)""",
        np.array(cells).T.tolist(),
    )


def by_pair(rows):
    return {(row.x, row.y): row for row in rows}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_rough_p_value_becomes_exact_and_q_values_follow(db, jobs):
    load(db, NEAR_SIGNIFICANT)
    done = []
    before = by_pair(db.scan("t"))
    after = by_pair(db.scan("t", refine=True, jobs=jobs, progress=done.append))
    assert list(after) == list(before)
    assert before["x", "y"].p_value == pytest.approx(0.0443541942979)
    row = after["x", "y"]
    assert (row.p_value, 10**row.log10_p) == pytest.approx([0.0331097473955] * 2)
    assert row.note.endswith("The p-value is exact.")
    tested = [row, after["y", "x"]]
    expected = stats.false_discovery_control([row.p_value for row in tested])
    assert [row.q_value for row in tested] == pytest.approx(expected)
    untouched = {
        "p_value": 0,
        "log10_p": 0,
        "q_value": 0,
        "naive_p": 0,
        "note": "",
        "direction": "",
    }
    assert row.to_dict() | untouched == pytest.approx(before["x", "y"].to_dict() | untouched)
    assert after["x", "constant"].to_dict() == pytest.approx(before["x", "constant"].to_dict())
    assert sum(done) == pytest.approx(1)


@pytest.mark.parametrize(
    "matrix",
    [INDEPENDENT, [[12, 0], [0, 12]], [[520, 480, 500], [480, 520, 500], [500, 500, 500]]],
    ids=["far from significant", "beyond doubt", "not coarse"],
)
def test_other_rows_keep_the_closed_form(db, matrix):
    load(db, matrix)
    assert db.scan("t", refine=True) == db.scan("t")


def test_a_test_of_order_is_not_replaced_by_one_that_ignores_it(db):
    load(db, NEAR_SIGNIFICANT)
    ranges = {"x": [0, 1, 2], "y": [0, 1]}
    assert db.scan("t", bins=ranges, refine=True) == db.scan("t", bins=ranges)


def test_direction_follows_the_refined_p_values(db):
    # The exact p-value is 1 / 21: there is evidence, which the closed form just misses.
    load(db, [[0, 2], [1, 2], [4, 0]])
    before, after = by_pair(db.scan("t")), by_pair(db.scan("t", refine=True))
    assert (before["x", "y"].direction, before["y", "x"].direction) == ("none", "none")
    assert (after["x", "y"].direction, after["y", "x"].direction) == ("x->y", "y->x")


def test_many_tables_are_sampled_repeatably(db):
    # Of 200 pairs of rows, three share their y.
    db.query(
        """CREATE TABLE t AS
           SELECT (i / 2)::text AS x, CASE WHEN i < 6 THEN i / 2 ELSE i % 197 END::text AS y
           FROM generate_series(0, 399) AS i"""
    )
    rows = db.scan("t", refine=True)
    assert rows == db.scan("t", refine=True)
    row = by_pair(rows)["x", "y"]
    assert row.note.endswith("The p-value is from 9,999 permutations.")
    shuffled = db.permutation_test("t", "x", "y", 399, method="shuffle", seed=1)
    assert row.p_value == pytest.approx(shuffled.p_value, abs=4 * shuffled.p_error)


def test_the_command_refines(db, dsn):
    load(db, NEAR_SIGNIFICANT)
    result = CliRunner().invoke(main, ["scan", "t", "--refine", "--dsn", dsn, "--format", "json"])
    assert json.loads(result.stdout) == db.scan("t", refine=True).to_dicts()
