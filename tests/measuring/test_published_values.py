"""The first paper's tables, vectors from exact arithmetic, and values that R computed."""

import csv
from fractions import Fraction
from itertools import combinations

import pytest
from count_tables import (
    CHILDREN,
    TABLE_1,
    WOMEN,
    assert_has,
    close,
    load,
    matrices,
    measured,
    occurring,
    small_counts,
    sums,
    transposed,
)
from hypothesis import assume, example, given, settings

TABLES = {
    "table 1": [TABLE_1],
    "table 1 reversed": [transposed(TABLE_1)],
    "table 1 four times": [[[8, 0], [4, 4], [0, 4]]],
    "children": [CHILDREN],
    "children reversed": [transposed(CHILDREN)],
    "women": [WOMEN],
    "women reversed": [transposed(WOMEN)],
    "4 x 3": [[[5, 1, 0], [1, 3, 1], [0, 1, 2], [0, 0, 1]]],
    "flat": [[[1, 1], [1, 1]]],
    "lopsided": [[[999999985, 5], [9, 1]]],
    "strata": [TABLE_1, [[2, 1, 0], [0, 1, 2]]],
}
# pdep, pdep_y, expected_pdep, tau and mu.
MEASURES = {
    "table 1": "0.8 0.52 0.76 0.583333333333 0.166666666667",
    "table 1 reversed": "0.533333333333 0.36 0.52 0.270833333333 0.0277777777778",
    "children": "0.946558680165 0.925305469388 0.925317666405 0.284535033596 0.284418184835",
    "children reversed": "0.844127697486 0.782138455643 0.782174030683 0.284535033596 "
    "0.284418184835",
    "women": "0.775282124390 0.752310883798 0.752351329441 0.0927422284182 0.0925940563177",
    "women reversed": "0.802343420754 0.782138455643 0.782174030683 0.0927422284182 "
    "0.0925940563177",
    "4 x 3": "0.613333333333 0.342222222222 0.483174603175 0.412162162162 0.251842751843",
    "flat": "0.5 0.5 0.666666666667 0 -0.5",
    "lopsided": "0.9999999882 0.999999988 0.999999988 0.0166666649333 0.01666666395",
    "strata": "0.666666666667 0.418181818182 0.6 0.427083333333 0.166666666667",
}
# EW - W, its variance and third cumulant, the step of its values, and the p-value.
TESTS = {
    "table 1": "0.2 0.56 0.144 1 0.637895531087",
    "table 1 reversed": "0.0666666666667 0.373333333333 0.156444444444 0.809523809524 "
    "0.683070767762",
    "table 1 four times": "4.58947368421 0.884306121341 1.32407337719 0.325 0.00215158870207",
    "children": "130.101209283 0.0112169972836 0.00346461957931 0.0158500674726 0",
    "women": "140.451119061 0.122745975203 0.122167051716 0.00986781390255 5.33616103305e-125",
    "4 x 3": "1.95238095238 0.772970521542 0.668943887556 0.453140096618 0.0443541942979",
    "flat": "-0.666666666667 0.888888888889 0.592592592593 1 0.913413528353",
    "lopsided": "0.199999966 2.400000084e-9 4.800004248e-10 0.20000017 5.999999865e-8",
    "strata": "0.733333333333 0.986666666667 0.0302222222222 0.855855855856 0.377476561718",
}


def named(names, figures):
    return dict(zip(names.split(), map(float, figures.split()), strict=True))


@pytest.mark.parametrize("table", MEASURES)
def test_measures(db, table):
    expected = named("pdep pdep_y expected_pdep tau mu", MEASURES[table])
    assert_has(measured(db, *TABLES[table]), expected, rel=1e-11)
    if table != "strata":
        assert_has(db.measure("SELECT x, y, n FROM t"), expected, rel=1e-11)
    if table != "lopsided":
        load(db, *TABLES[table], rows=True)
        assert_has(db.tau("t", "x", "y", given="z"), expected, rel=1e-11)
        [row] = [row for row in db.scan("t", given="z") if row.x == "x"]
        assert_has(row, expected, rel=1e-11)


@pytest.mark.parametrize("table", TESTS)
def test_default_p_values(db, table):
    row, parts = measured(db, *TABLES[table]), sums(db)
    found = {**parts, "step": parts["kh"] / parts["k2"], "p": row.p_value}
    expected = named("d k2 k3 step p", TESTS[table])
    # The lopsided table has the floor, which is close to its exact p-value.
    assert found.pop("p") == close(expected.pop("p"), 1e-3 if table == "lopsided" else 1e-9, 0)
    assert_has(found, expected, abs=0)
    assert row.coarse == (expected["step"] > expected["k2"] ** 0.5 / 4)


def test_a_p_value_that_underflows_keeps_its_logarithm(db):
    assert -400 < measured(db, CHILDREN).log10_p < -308
    assert measured(db, WOMEN).log10_p == close(-124.272771071)


def test_the_interval_of_mu(db):
    assert_has(measured(db, WOMEN), {"mu_low": 0.0725374626796, "mu_high": 0.112650649956})


@pytest.mark.parametrize("matrix", [[[500, 2], [2, 500]], [[3, 2]] * 50], ids=["rule", "sparse"])
def test_no_interval_where_it_fails(db, matrix):
    assert_has(measured(db, matrix), {"status": "ok", "mu_low": None, "mu_high": None})


@pytest.mark.parametrize(
    ("copies", "chi2", "p"),
    [
        (1, 2.91666666667, 0.232623657917),
        (6, 17.5, 1.58461325116e-4),
        (16, 140 / 3, 7.35295806e-11),
    ],
)
def test_chi_square_of_table_5(db, copies, chi2, p):
    row = measured(db, [[copies * n for n in row] for row in TABLE_1])
    assert_has(row, {"chi2": chi2, "dof": 2, "chi2_p": p}, abs=0)


@pytest.mark.parametrize(
    ("matrix", "forward", "backward", "direction"),
    [(CHILDREN, 0.312335958005, 1, "y->x"), (WOMEN, 0.429133858268, 0.368658399098, "x->y")],
)
def test_the_rules_of_section_3(db, matrix, forward, backward, direction):
    assert measured(db, matrix).direction == direction
    (ff, ft), (tf, tt) = matrix
    expected = {"x_implies_y": forward, "y_implies_x": backward, "direction": direction}
    expected |= {"tt": tt, "tf": tf, "ft": ft, "ff": ff}
    assert_has(db.binary_rule("t", "x", "y", weight="n"), expected)


@settings(max_examples=40)
@given(matrix=matrices(small_counts).map(occurring))
@example(matrix=TABLE_1)
@example(matrix=CHILDREN)
@example(matrix=WOMEN)
def test_theorem_1(db, matrix):
    assume(matrix)
    gain = sum(
        Fraction((sum(upper) * b - sum(lower) * a) ** 2, sum(upper) * sum(lower))
        for upper, lower in combinations(matrix, 2)
        for a, b in zip(upper, lower, strict=True)
    )
    row = db.measure((x, y, n) for x, ns in enumerate(matrix) for y, n in enumerate(ns))
    assert row.pdep - row.pdep_y == close(gain / row.n**2)


@pytest.mark.parametrize(
    ("matrix", "status", "pdep", "tau", "mu"),
    [
        ([[0]], "empty", None, None, None),
        ([[1]], "constant_y", 1, None, None),
        ([[2], [3]], "constant_y", 1, None, None),
        ([[2, 3]], "constant_x", 0.52, 0, 0),
        ([[1, 0], [0, 1]], "key_x", 1, 1, None),
        ([[1, 0], [1, 0], [0, 1]], "key_x", 1, 1, None),
        ([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]], "key_y", 2 / 5, 1 / 4, 0),
        ([[2, 0], [1, 1]], "untestable", 3 / 4, 1 / 3, 0),
        ([[10**12, 0], [10**12 - 1, 1]], "untestable", 1, 1 / (2 * 10**12 - 1), 0),
    ],
)
def test_tables_that_cannot_be_tested(db, matrix, status, pdep, tau, mu):
    row = measured(db, matrix)
    expected = {"status": status, "pdep": pdep, "tau": tau, "mu": mu, "direction": "none"}
    assert_has(row, {**expected, "p_value": 1, "log10_p": 0, "q_value": None, "mu_low": None})
    assert row.note.startswith("Not testable: ")
    assert mu is None or row.mu == 0


def test_a_perfect_score_is_no_evidence_by_itself(db):
    row = measured(db, [[2, 0], [0, 1]])
    assert (row.mu, row.direction) == (close(1), "none")
    assert 0.2 < row.p_value < 0.5


RENAMED = {"kx": "x_levels", "ky": "y_levels", "p_value": "chi2_p"}
NOT_SHIPPED = {"x", "y", "tau_low", "tau_high", "mu_plus"}


@pytest.mark.parametrize(
    "table",
    [
        *("textbook/paper_table1", "textbook/gk1954", "afd/hospital"),
        *("single/titanic", "single/mushroom", "single/adult"),
        pytest.param("single/ames", marks=pytest.mark.slow),
    ],
)
def test_every_pair_agrees_with_r(db, real_data, load_public, table):
    name = load_public(table)
    pairs = list(csv.DictReader((real_data / f"{table}.expected.csv").read_text().splitlines()))
    columns = sorted({pair["x"] for pair in pairs})
    options = {"nulls": "drop", "bins": dict.fromkeys(columns, "none")}
    scanned = {(row.x, row.y): row for row in db.scan(name, columns=columns, **options)}
    assert len(scanned) == len(pairs)
    for number, pair in enumerate(pairs):
        expected = {
            RENAMED.get(column, column): float(value) if value else None
            for column, value in pair.items()
            if column not in NOT_SHIPPED
        }
        assert_has(scanned[pair["x"], pair["y"]], expected, abs=1e-10)
        if number % 7 == 0:
            assert_has(db.tau(name, pair["x"], pair["y"], **options), expected, abs=1e-10)
