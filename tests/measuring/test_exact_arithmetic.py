"""Measures, cumulants and tails on random and extreme tables, against rationals and scipy."""

from math import log, sqrt

import numpy as np
import pytest
import stats_reference as reference
from count_tables import (
    assert_has,
    close,
    definitions,
    enumerated_cumulants,
    exact_cumulants,
    extreme_counts,
    load,
    matrices,
    measured,
    occurring,
    small_counts,
    sums,
    transposed,
)
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from scipy import special, stats

any_strata = st.lists(matrices(small_counts) | matrices(extreme_counts), min_size=1, max_size=3)


@settings(max_examples=100)
@given(strata=any_strata)
def test_measures_follow_their_definitions(db, strata):
    row, backward = measured(db, *strata), definitions(*map(transposed, strata))
    reverse = {"tau_reverse": backward["tau"], "mu_reverse": backward["mu"]}
    expected = definitions(*strata)
    # Logarithms are taken in floats, so each row may add a rounding error.
    assert row.theil_u == close(expected.pop("theil_u"), abs=1e-10 + 1e-16 * row.n)
    assert_has(row, expected | reverse, abs=1e-10)
    assert 0 <= row.p_value <= 1
    if row.dof:
        assert row.chi2_p == close(stats.chi2.sf(row.chi2, row.dof), rel=1e-8, abs=1e-300)


def assert_cumulants(db, strata, cumulants):
    assume(any(map(occurring, strata)))
    row, found = measured(db, *strata), sums(db)
    k2, k3 = map(sum, zip(*map(cumulants, filter(occurring, strata)), strict=True))
    assert (row.status == "ok") == (k2 > 0)
    assert found["k2"] == close(k2, abs=0)
    assert found["k3"] == close(k3, abs=1e-6 * sqrt(k2) ** 3)
    if k2:
        exact = definitions(*strata)
        d = exact["n"] * (exact["pdep"] - exact["expected_pdep"])
        assert found["d"] == close(d, abs=1e-7 * sqrt(k2))


few_rows = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=9).map(
    lambda rows: [[rows.count((x, y)) for y in range(4)] for x in range(4)]
)


@settings(max_examples=35)
@given(strata=st.lists(few_rows, min_size=1, max_size=2))
def test_cumulants_against_every_table(db, strata):
    assert_cumulants(db, strata, enumerated_cumulants)


@settings(max_examples=35)
@given(strata=st.lists(matrices(extreme_counts, most=3), min_size=1, max_size=2))
def test_cumulants_of_extreme_margins(db, strata):
    assert_cumulants(db, strata, exact_cumulants)


@settings(max_examples=35)
@given(strata=any_strata)
@example(strata=[[[5, 0], [50_000_000, 7]]])
@example(strata=[[[5, 0], [10**14, 7]]])
def test_p_values_and_intervals_against_rationals(db, strata):
    assume(all(map(occurring, strata)))
    row, expected = measured(db, *strata), reference.pdep_test(*strata)
    assert row.p_value == close(expected.p, rel=1e-6, abs=1e-300)
    if row.mu_low is not None:
        low, high = np.clip(reference.mu_interval(occurring(strata[0])), 0, 1)
        assert_has(row, {"mu_low": low, "mu_high": high}, abs=1e-7)


@pytest.mark.parametrize("rows", [10**3, 10**6, 2**26 + 5, 2**32 + 5, 10**14])
def test_nearly_independent_tables_of_any_size(db, rows):
    shares = np.outer([0.5, 0.3, 0.2], [0.6, 0.3, 0.1]).ravel()
    matrix = np.random.default_rng(1).multinomial(rows, shares).reshape(3, 3).tolist()
    row, expected = measured(db, matrix), definitions(matrix)
    assert row.n == rows
    assert_has(row, {name: expected[name] for name in ("mu", "chi2")}, rel=1e-7, abs=0)


@pytest.mark.parametrize("rows", [10**9, 10**11 + 7, 10**14 + 3])
def test_an_empty_cell_beside_a_huge_one(db, rows):
    matrix = [[rows, 5], [9, 0]]
    assert measured(db, matrix).chi2 == close(definitions(matrix)["chi2"], abs=0)


def test_thousands_of_sparse_levels_against_scipy(db):
    rng = np.random.default_rng(2)
    matrix = stats.contingency.crosstab(*(rng.zipf(1.3, (2, 1500)) % 2000)).count
    row = db.measure((x, y, matrix[x, y]) for x, y in zip(*matrix.nonzero(), strict=True))
    chi2, p, dof, _ = stats.chi2_contingency(matrix, correction=False)
    v = stats.contingency.association(matrix)
    assert_has(row, {"chi2": chi2, "dof": dof, "chi2_p": p, "cramers_v": v}, rel=1e-8, abs=0)


def test_equal_strata_each_count(db):
    strata = [[[2, 0], [1, 1], [0, 1]]] * 40 + [[[0, 3], [2, 1]]] * 7 + [[[1]]] * 5
    load(db, *strata, rows=True)
    assert_has(db.tau("t", "x", "y", given="z", bins={"z": "none"}), definitions(*strata))


def evaluated(db, call, *columns):
    lists = ", ".join(f"${place}::float8[]" for place in range(1, len(columns) + 1))
    rows = db.query(
        f"SELECT {call} AS result FROM unnest({lists}) AS arguments (a, x)",
        [np.asarray(column, float).tolist() for column in columns],
    )
    return np.array([row["result"] for row in rows])


@pytest.mark.parametrize("a", [*10.0 ** np.arange(-30, -11, 6), *10.0 ** np.arange(-11, 13), 0.5])
def test_gamma_tails(db, a):
    # For a huge shape, scipy is itself wrong from 4.5 standard deviations below the mean.
    x = np.array([*a + sqrt(a) * np.arange(-4, 38, 0.5), *10.0 ** np.arange(-40, 3, 0.5), a + 1])
    x = x[(x > 0) & (special.gammaincc(a, x) > 1e-300)]
    found = evaluated(db, "pgdep._log_gamma_tail(a, x)", [a] * len(x), x)
    assert found == pytest.approx(np.log(special.gammaincc(a, x)), rel=1e-6, abs=1e-6)


def test_gamma_tails_beyond_the_range_of_floats(db):
    x = 10.0 ** np.arange(3, 16)
    found = evaluated(db, "pgdep._log_gamma_tail(a, x)", [3] * len(x), x)
    assert found == pytest.approx(-x + np.log(1 + x + x * x / 2), rel=1e-12)


def test_normal_tails(db):
    z = np.array([*np.arange(-40, 40, 0.37), 0, 1e-100, -1e-100, 1e-9, 1e3, 1e8, -1e8])
    found = evaluated(db, "pgdep._log_normal_tail(a)", z, z)
    assert found == pytest.approx(special.log_ndtr(-z), rel=1e-11, abs=1e-13)
    assert found[z == 0] == close(log(0.5))


@pytest.mark.parametrize("base", [1, 10**4, 10**7, 10**12])
def test_even_levels_that_mostly_disagree(db, base):
    matrix = [[base + a * b * (1 + base // 10**4) for b in range(5)] for a in range(5)]
    row, expected = measured(db, matrix), definitions(matrix)
    assert_has(row, {name: expected[name] for name in ("mu", "chi2")}, rel=1e-7, abs=0)
    assert 0 <= row.p_value <= 1
