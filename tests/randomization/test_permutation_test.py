"""pgdep.shuffle, the permutation test and its commands, against the paper and one another."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import psycopg
import pytest
from click.testing import CliRunner

import pgdep
from pgdep.cli import main

TABLE_1 = [[2, 0], [1, 1], [0, 1]]
FOUR_BY_THREE = [[5, 1, 0], [1, 3, 1], [0, 1, 2], [0, 0, 1]]
METHODS = ["exact", "margins", "shuffle"]


def load(db, *strata):
    """Table t holds the rows of a count table for each z."""
    cells = [(z, *at, n) for z, matrix in enumerate(strata) for at, n in np.ndenumerate(matrix)]
    db.query(
        """CREATE TABLE t AS SELECT z, x, y
           FROM unnest($1::int[], $2::int[], $3::int[], $4::int[]) AS cells (z, x, y, n),
                generate_series(1, n)""",
        np.array(cells).T.tolist(),
    )


def assert_near(test, p):
    assert abs(test.p_value - p) <= 4 * test.p_error + 1e-12


def test_table_3b(db):
    load(db, TABLE_1)
    test = db.permutation_test("t", "x", "y")
    assert (test.method, test.permutations, test.p_error) == ("exact", None, 0)
    assert (test.p_value, test.null_mean, test.expected_pdep) == pytest.approx((0.6, 0.76, 0.76))
    outcomes = [[*outcome.to_dict().values()] for outcome in test.distribution]
    assert np.allclose(outcomes, [[0.6, 0.4, 1], [0.8, 0.4, 0.6], [1, 0.2, 0.2]])


# The paper prints two digits of each, and rounds the first down.
@pytest.mark.parametrize(
    ("copies", "p"),
    {
        2: 0.0666666666667,
        3: 0.0155844155844,
        4: 0.00265142494245,
        6: 4.92755357428e-5,
        8: 1.47568653339e-6,
        16: 7.81747320574e-13,
    }.items(),
)
def test_table_5(db, copies, p):
    load(db, copies * np.array(TABLE_1))
    test = db.permutation_test("t", "x", "y", method="exact")
    assert test.p_value == pytest.approx(p, rel=1e-9, abs=0)
    assert test.null_mean == pytest.approx(0.52 + 0.48 * 2 / (5 * copies - 1))


@pytest.mark.parametrize("method", METHODS)
def test_methods_agree_with_enumeration_and_theorem_2(db, method):
    load(db, FOUR_BY_THREE)
    test = db.permutation_test("t", "x", "y", 2999, method=method, seed=1)
    assert_near(test, 0.0331097473955)
    assert test.expected_pdep == pytest.approx(0.483174603175)
    assert test.null_mean == pytest.approx(test.expected_pdep, abs=0.005)
    if method != "exact":
        assert test.p_value == (1 + test.hits) / 3000


@pytest.mark.parametrize("method", METHODS)
def test_permutations_stay_within_strata(db, method):
    # z decides most of both x and y, and nothing else links them.
    load(db, [[16, 4], [4, 1]], [[1, 4], [4, 16]])
    test = db.permutation_test("t", "x", "y", 999, method=method, given="z", seed=1)
    assert test.p_value == 1
    assert test.null_mean == pytest.approx(0.68 + 0.32 / 24, abs=0.003)
    assert db.permutation_test("t", "x", "y", 999, method=method, seed=1).p_value < 0.05


def test_shuffle_gives_the_measures_of_table_3b_and_exact_ties(db):
    load(db, TABLE_1)
    draws, observed = db.shuffle("t", "x", "y", 1000, seed=1), db.tau("t", "x", "y")
    assert [draw.draw for draw in draws] == [*range(1, 1001)]
    measures = sorted({(draw.pdep, draw.tau, draw.mu) for draw in draws})
    assert np.allclose(measures, [[0.6, 1 / 6, -2 / 3], [0.8, 7 / 12, 1 / 6], [1, 1, 1]])
    assert measures[1] == (observed.pdep, observed.tau, observed.mu)
    assert np.mean([draw.pdep >= observed.pdep for draw in draws]) == pytest.approx(0.6, abs=0.06)


def test_a_seed_repeats_the_draws_in_any_row_order_on_any_connections(db):
    load(db, FOUR_BY_THREE)
    draws = db.shuffle("t", "x", "y", 60, seed=7)
    db.query("CREATE TEMP TABLE reversed AS SELECT * FROM t ORDER BY x DESC, y DESC")
    assert db.shuffle("reversed", "x", "y", 60, seed=7) == draws
    assert db.shuffle("t", "x", "y", 60, seed=8) != draws
    assert db.shuffle("t", "x", "y", 60) != db.shuffle("t", "x", "y", 60)
    for jobs in (1, 3):
        done = []
        test = db.permutation_test(
            "reversed", "x", "y", 60, method="shuffle", seed=7, jobs=jobs, progress=done.append
        )
        assert test.null_mean == pytest.approx(np.mean([draw.pdep for draw in draws]), rel=1e-12)
        assert (len(done), sum(done)) == (jobs, pytest.approx(1))


def test_the_seed_does_not_decide_the_callers_next_random(db, conn):
    load(db, TABLE_1)

    def next_random(own_seed):
        conn.execute("SELECT setseed(%s)", [own_seed])
        conn.execute("SELECT pgdep.shuffle('t', 'x', 'y', 3, 0.5)")
        return conn.execute("SELECT random()").fetchone()

    assert next_random(0.1) == next_random(0.1) != next_random(0.2)


def test_a_cancelled_shuffle_hands_the_generator_back_too(db, conn):
    load(db, TABLE_1)

    def next_random(permutations):
        conn.execute("SELECT setseed(0.1)")
        try:
            conn.execute("SELECT pgdep.shuffle('t', 'x', 'y', %s, 0.5)", [permutations])
        except psycopg.errors.QueryCanceled:
            return "cancelled", conn.execute("SELECT random()").fetchone()
        return "finished", conn.execute("SELECT random()").fetchone()

    _, finished = next_random(3)
    conn.execute("SET statement_timeout = '1s'")
    assert next_random(10**6) == ("cancelled", finished)


@pytest.mark.parametrize("method", METHODS)
def test_every_option_applies_in_a_read_only_transaction(db, conn, method):
    db.query("CREATE TABLE calls (plan text, toll numeric, n int)")
    db.query(
        """INSERT INTO calls VALUES ('a', 1, 1), ('a', 2, 1), ('b', 3, 1), ('b', 9, 1), ('c', 7, 1),
               ('c', NULL, 5), ('test', 1, 50), ('c', 1, 0)"""
    )
    options = {"bins": {"toll": "[3]"}, "nulls": "drop", "weight": "n"}
    conn.execute("BEGIN READ ONLY")
    test = pgdep.connect(conn).permutation_test(
        "calls", "plan", "toll", 999, method=method, where_sql="plan <> 'test'", seed=1, **options
    )
    assert (test.n, test.pdep) == (5, pytest.approx(0.8))
    assert_near(test, 0.6)


def test_several_x_columns_and_a_sample(db):
    load(db, 40 * np.array(TABLE_1), 40 * np.array(TABLE_1)[:, ::-1])
    options = {"sample": 0.5, "seed": 3}
    test = db.permutation_test("t", ["z", "x"], "y", 99, method="margins", **options)
    observed = db.tau("t", ["z", "x"], "y", **options)
    assert (test.n, test.pdep, test.p_value) == (observed.n, observed.pdep, 0.01)
    assert test.null_mean == pytest.approx(observed.expected_pdep, abs=0.005)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("matrix", "status"),
    [
        ([[0]], "empty"),
        ([[2], [3]], "constant_y"),
        ([[2, 3]], "constant_x"),
        ([[1, 0], [1, 0], [0, 1]], "key_x"),
        ([[1, 1, 0], [0, 0, 1]], "key_y"),
    ],
)
def test_a_table_that_no_permutation_changes_has_p_1(db, method, matrix, status):
    load(db, matrix)
    test = db.permutation_test("t", "x", "y", 9, method=method)
    assert (test.status, test.p_value, test.null_mean) == (status, 1, test.pdep)
    observed = db.tau("t", "x", "y")
    assert db.shuffle("t", "x", "y", 1) == [pgdep.Draw(1, observed.pdep, observed.tau, observed.mu)]


def test_margins_do_not_depend_on_the_number_of_rows(db):
    db.query(
        """CREATE TABLE t AS SELECT x, y, 10 ^ 12 + (x = y)::int * 10 ^ 6 AS n
           FROM generate_series(1, 3) AS x, generate_series(1, 3) AS y"""
    )
    # Chi-square is 2, on 4 degrees of freedom.
    assert_near(db.permutation_test("t", "x", "y", weight="n", seed=1), 2 / np.e)
    for method in ("exact", "shuffle"):
        with pytest.raises(pgdep.BadInput, match="margins") as refusal:
            db.permutation_test("t", "x", "y", weight="n", method=method)
        assert refusal.value.sqlstate == "54000"


@pytest.mark.parametrize("method", METHODS)
def test_repeated_rows_count_once_with_a_unit(db, method):
    load(db, TABLE_1)
    db.query("ALTER TABLE t ADD id serial")
    db.query("INSERT INTO t SELECT t.* FROM t, generate_series(1, 4 * id)")
    test = db.permutation_test("t", "x", "y", 999, method=method, unit="id", seed=1)
    assert (test.n, test.unit) == (5, "id")
    assert (test.pdep, test.expected_pdep, test.mu) == pytest.approx((0.8, 0.76, 1 / 6))
    assert_near(test, 0.6)


LATE_OF_TEN = [1, 2, 4, 3, 7, 9]


def load_planes(db):
    db.query("CREATE TABLE planes (plane int PRIMARY KEY)")
    db.query("INSERT INTO planes SELECT generate_series(1, 6)")
    db.query(
        """CREATE TABLE t AS SELECT plane::int, plane > 3 AS x, flight <= late AS y
           FROM unnest($1::int[]) WITH ORDINALITY AS fleet (late, plane),
                generate_series(1, 10) AS flight""",
        [LATE_OF_TEN],
    )


@pytest.mark.parametrize("method", METHODS)
def test_whole_entities_are_permuted(db, method):
    load_planes(db)
    gaps = [abs(sum(half) - 13) for half in combinations(LATE_OF_TEN, 3)]
    test = db.permutation_test("t", "x", "y", 1999, method=method, unit="plane", seed=1)
    assert_near(test, np.mean(np.array(gaps) >= gaps[0]))
    assert test.null_mean == pytest.approx(test.expected_pdep, abs=0.003 if test.hits else 1e-12)


def test_a_foreign_key_is_the_unit_unless_rows_are_called_independent(db):
    load_planes(db)
    named = db.permutation_test("t", "x", "y", unit="plane")
    db.query("ALTER TABLE t ADD FOREIGN KEY (plane) REFERENCES planes")
    assert db.permutation_test("t", "x", "y") == named
    assert len({draw.pdep for draw in db.shuffle("t", "x", "y", 200, seed=1)}) == len(
        named.distribution
    )
    as_rows = db.permutation_test("t", "x", "y", unit=[])
    assert (named.n, as_rows.n, as_rows.unit) == (6, 60, None)
    assert as_rows.p_value < 0.01 < named.p_value
    assert db.scan("t", columns=["x", "y"], refine=True) == db.scan("t", columns=["x", "y"])


def test_a_unit_must_determine_x(db):
    load_planes(db)
    db.query("ALTER TABLE t ADD FOREIGN KEY (plane) REFERENCES planes, ADD flight serial")
    db.query("UPDATE t SET flight = flight % 2")
    with pytest.raises(pgdep.BadInput, match=r"(?s)plane.*Swap x and y"):
        db.permutation_test("t", "y", "x", unit="plane")
    with pytest.raises(pgdep.BadInput, match=r"(?s)plane.*pgdep\.tau"):
        db.permutation_test("t", "y", "flight", unit="plane")


@pytest.mark.parametrize("method", METHODS)
def test_rows_without_a_key_and_entities_that_span_strata(db, method):
    # Counted once each and in their main stratum, these are Table 1 and one more entity.
    db.query(
        """CREATE TABLE t (id, z, x, y, n) AS VALUES (NULL, 0, 0, 0, 2), (1, 0, 1, 0, 3),
               (1, 1, 1, 1, 2), (2, 0, 1, 1, 9), (NULL, 0, 2, 1, 1), (3, 1, 2, 0, 1),
               (4, 0, 0, NULL, 5)"""
    )
    options = {"unit": "id", "given": "z", "weight": "n", "nulls": "drop", "seed": 1}
    test = db.permutation_test("t", "x", "y", 999, method=method, **options)
    assert (test.n, test.pdep, test.mu) == pytest.approx((6, 5 / 6, 1 / 6))
    assert_near(test, 0.6)


def test_a_declared_key_is_shuffled_like_any_other(db):
    db.query("CREATE TABLE t (x int PRIMARY KEY, y int)")
    db.query("INSERT INTO t VALUES (1, 1), (2, 1), (3, 2)")
    assert db.shuffle("t", "x", "y", 1) == [pgdep.Draw(1, 1, 1, None)]
    assert db.permutation_test("t", "y", "x").pdep == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "arguments",
    [{"method": "bootstrap"}, {"permutations": 0}, {"permutations": 1.5}, {"jobs": 0}, {"y": "x"}],
    ids=str,
)
def test_bad_arguments_are_refused(db, arguments):
    load(db, TABLE_1)
    with pytest.raises(pgdep.BadInput):
        db.permutation_test(**{"source": "t", "x": "x", "y": "y", **arguments})


@pytest.mark.parametrize("permutations", [0, None, 2**31 - 1])
def test_shuffle_refuses_a_bad_number_of_permutations(db, permutations):
    load(db, TABLE_1)
    with pytest.raises(pgdep.BadInput, match="permutations"):
        db.query("SELECT pgdep.shuffle('t', 'x', 'y', $1::int)", [permutations])


def test_the_plot_shows_the_distribution_and_the_observed_value(db):
    from matplotlib.figure import Figure

    load(db, TABLE_1)
    axes = db.permutation_test("t", "x", "y").plot(Figure().subplots())
    tops = [segment[1] for segment in axes.collections[0].get_segments()]
    assert np.allclose(tops, [[0.6, 0.4], [0.8, 0.4], [1, 0.2]])
    assert axes.lines[0].get_xdata()[0] == pytest.approx(0.8)


def test_the_manuals_query(db):
    page = (Path(__file__).parents[2] / "docs" / "p-values.md").read_text()
    load(db, TABLE_1)
    db.query("CREATE VIEW orders AS SELECT x AS region, y AS churn FROM t")
    [row] = db.query(page.rpartition("```sql")[2].partition("```")[0])
    test = db.permutation_test("t", "x", "y", 99, method="shuffle", seed=1)
    assert row["p_value"] == pytest.approx(test.p_value)


def test_the_commands(db, dsn, tmp_path):
    def run(command, *arguments):
        line = [command, "t", "x", "y", "--dsn", dsn, "--format", "json", *arguments]
        return json.loads(CliRunner().invoke(main, line, catch_exceptions=False).stdout)

    load(db, TABLE_1)
    [test] = run("permutation-test", "--plot", str(tmp_path / "null.svg"))
    assert (test["method"], test["p_value"]) == ("exact", pytest.approx(0.6))
    assert "observed" in (tmp_path / "null.svg").read_text()
    outcomes = run("permutation-test", "--distribution")
    assert [outcome["probability"] for outcome in outcomes] == pytest.approx([0.4, 0.4, 0.2])
    draws = run("shuffle", "--permutations", "5", "--seed", "1")
    assert draws == db.shuffle("t", "x", "y", 5, seed=1).to_dicts()
