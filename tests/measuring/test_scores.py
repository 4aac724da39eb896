"""strength, the second score and the floor, against enumeration and scipy."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from count_tables import assert_has, close, load, measured
from scipy.stats import chi2_contingency, hypergeom, poisson

STEPS = [[8, 3, 1, 0], [2, 6, 5, 1], [0, 1, 4, 9]]
RANGES = {"y": [0, 1, 2, 3, 4]}


def score(db, which, bins="{}"):
    """One score of the loaded cells, with its cumulants."""
    return db.query(
        f"""SELECT (((pair.sums).forward).{which}).*
            FROM pgdep._new_request('', 't', weight => 'n', bins => $1::text::jsonb) AS request,
                 pgdep._measure_pairs(request, pgdep._columns(request, '{{x,y}}'), '{{1}}', '{{2}}')
                     AS pair""",
        [bins],
    )[0]


def disagreement(xs, ys):
    """The steps between any two rows of one x, over the rows of that x."""
    rows = list(zip(xs, ys, strict=True))
    return sum(Fraction(abs(y - b), xs.count(x)) for x, y in rows for a, b in rows if a == x)


def as_rows(matrix):
    cells = [at for at, n in np.ndenumerate(matrix) for _ in range(n)]
    return [x for x, _ in cells], [y for _, y in cells]


def test_a_near_miss_counts_for_less(db):
    load(db, STEPS)
    result = db.tau("t", "x", "y", weight="n", bins=RANGES)
    strength = 1 - Fraction(1159, 42) / Fraction(1850, 39)
    assert_has(result, {"strength": strength, "mu": 0.222844272844})
    assert result.strength_reverse == result.mu_reverse
    # Twice the first score's p-value, since the second is tried too.
    assert result.p_value == result.naive_p == close(2 * 9.28794539707e-07, abs=0)
    assert_has(score(db, "first", '{"y": [0, 1, 2]}'), {"k2": 3.140240387204, "k3": 8.783096108839})


@pytest.mark.parametrize("seed", range(6))
def test_the_ordered_score_has_the_moments_of_all_shuffles(db, seed):
    ys = [0, 1, 2, *np.random.default_rng(seed).integers(3, size=seed % 4 + 1).tolist()]
    xs = [0, 0, 1, 1, 2, 0, 3][: len(ys)]
    matrix = np.zeros((4, 3), int)
    np.add.at(matrix, (xs, ys), 1)
    load(db, matrix)
    null = np.array([disagreement(xs, order) for order in set(permutations(ys))])
    d = null.mean() - null
    expected = {"d": null.mean() - disagreement(xs, ys), "k2": (d**2).mean(), "k3": (d**3).mean()}
    assert_has(score(db, "first", '{"y": [0, 1]}'), expected)


def test_strata_add_their_steps_and_keep_their_distances(db):
    strata = STEPS, [[4, 0, 0, 1], [1, 0, 0, 3], [0, 0, 0, 0]]
    load(db, *strata)
    w = expected = 0
    for xs, ys in map(as_rows, strata):
        w += disagreement(xs, ys)
        expected += disagreement([0] * len(ys), ys) * (len(xs) - len(set(xs))) / (len(xs) - 1)
    result = db.tau("t", "x", "y", given="z", weight="n", bins=RANGES)
    assert result.strength == close(1 - w / expected)


def test_only_ranges_are_in_order(db):
    load(db, STEPS)
    for bins in ({}, {"y": {"a": [0], "b": [1], "c": [2, 3]}}, {"y": [1]}):
        result = db.tau("t", "x", "y", weight="n", bins=bins)
        assert result.strength == result.mu


def test_a_scan_ranks_and_directs_by_strength(db):
    db.query(
        """CREATE TABLE homes AS
           SELECT size, size + noise / 4 AS price, (noise * 3)::int::text AS style,
                  CASE WHEN i % 50 > 0 THEN exp(3 * size) + noise END AS tax
           FROM generate_series(1, 4000) AS i, LATERAL (
               SELECT abs(hashint4(i) / 2147483648::float8) AS size,
                      abs(hashint4(-i) / 2147483648::float8) AS noise) AS drawn"""
    )
    rows = db.scan("homes")
    strengths = [round(row.strength, 10) for row in rows]
    assert strengths == sorted(strengths, reverse=True)
    assert rows[0].strength > rows[0].mu + 0.1
    for row in rows:
        alone = db.tau("homes", row.x, row.y)
        assert (row.strength, row.log10_p) == pytest.approx((alone.strength, alone.log10_p))
        if row.direction != "none":
            assert (row.direction == "x->y") == (row.strength > row.strength_reverse)


def test_the_second_score_is_chi_square_with_exact_moments(db):
    db.query("SET LOCAL search_path = pgdep, public")
    result = db.query(
        """SELECT k2, k3, kh / k2 AS step, exp(_log_tail(0.392539682540, k2, k3, kh)) AS p
           FROM _margin('{6,5,3,1}') AS x, _margin('{6,5,4}') AS y,
                _shuffled_score(x, 2, _as_distances(y.as_x, 15, 1), y.least_step / 2)"""
    )[0]
    expected = {"k2": 0.031634833421, "k3": 0.005232229439, "step": 0.092476492911}
    assert_has(result, {**expected, "p": 0.044619255406})


@pytest.mark.parametrize(
    ("matrix", "pooled"),
    [
        ([[90, 40, 2], [80, 50, 12]], [[90, 40, 2], [80, 50, 12]]),
        ([[90, 40, 1, 5], [80, 50, 6, 2]], [[90, 40, 6], [80, 50, 8]]),
        ([[90, 40, 2, 1], [80, 50, 12, 3]], [[91, 40, 2], [83, 50, 12]]),
    ],
)
def test_scarce_levels_are_pooled(db, matrix, pooled):
    load(db, matrix)
    second = score(db, "second")
    assert second["d"] + second["mean"] == close(chi2_contingency(pooled).statistic)


def test_levels_of_like_size_need_no_second_score(db):
    load(db, [[30, 40, 20], [35, 30, 25]])
    assert score(db, "second")["d"] is None


def test_an_effect_on_a_rare_value_is_seen(db):
    matrix = [[192, 192, 16], *[[200, 199, 1]] * 4]
    assert measured(db, matrix).p_value < 1e-3
    assert measured(db, matrix, matrix).p_value < 1e-6


def test_one_thin_cell_gives_no_tiny_p_value(db):
    exact = hypergeom.sf(4, 10000, 10, 10)
    alone = measured(db, [[5, 5], [9985, 5]]).p_value
    assert exact < alone == close(poisson.sf(4, 0.01), rel=1e-4, abs=0)
    assert measured(db, [[5, 5], [9985, 5]], [[1, 0], [0, 1]]).p_value > exact / 10


@pytest.mark.parametrize("size", [12, 19])
def test_a_small_perfect_table_keeps_its_evidence(db, size):
    exact = 2 * hypergeom.pmf(size, 2 * size, size, size)
    assert exact / 10 < measured(db, [[size, 0], [0, size]]).p_value < 1000 * exact


def test_the_poisson_tail_is_scipys(db):
    cases = [(1e-9, 1), (0.5, 1), (0.01, 5), (9.9, 20), (3, 9), (2, 150)]
    for e, t in cases:
        [row] = db.query("SELECT pgdep._log_poisson_tail($1::float8, $2::float8) AS p", [e, t])
        assert row["p"] == pytest.approx(poisson.logsf(t - 1, e), abs=3e-3)
