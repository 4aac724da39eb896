"""Enumerated and sampled nulls of count tables, against the paper and against brute force."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import permutations, product
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pgdep.randomization import margins
from pgdep.randomization.entities import EntitySampler
from pgdep.randomization.errors import TooLargeError
from pgdep.randomization.methods import null_distribution
from pgdep.randomization.null import simulate
from pgdep.randomization.table import Table

TABLE_1 = np.array([[2, 0], [1, 1], [0, 1]])


def table(*strata):
    cells = [(z, *at, n) for z, matrix in enumerate(strata) for at, n in np.ndenumerate(matrix)]
    return Table.of(*zip(*cells, strict=True))


def exact(design):
    return null_distribution(design, "exact", 0)


def assert_same_distribution(sample, whole):
    """By the Dvoretzky-Kiefer-Wolfowitz bound, a true sample fails once in 100,000 times."""
    sampled, true = (
        np.append(0, null.probabilities.cumsum())[np.searchsorted(null.gains, whole.gains + 1e-9)]
        for null in (sample, whole)
    )
    assert np.abs(sampled - true).max() < 2.5 / np.sqrt(sample.draws)
    assert abs(sample.tail - whole.tail) < 2.5 / np.sqrt(sample.draws)


def brute_force(strata):
    """Gains and their chances over all permutations. An entity is its x and its y values."""

    def score(xs, entities):
        sums = defaultdict(Fraction)
        for x, (_, ys) in zip(xs, entities, strict=True):
            for y in ys:
                sums[x, y] += Fraction(1, len(ys))
        return sum(total**2 / xs.count(x) for (x, _), total in sums.items())

    gains = []
    for entities in strata:
        xs = tuple(x for x, _ in entities)
        gains.append([score(p, entities) - score(xs, entities) for p in set(permutations(xs))])
    outcomes = Counter(map(sum, product(*gains)))
    return {gain: outcomes[gain] / outcomes.total() for gain in sorted(outcomes)}


def strata_of(most_rows):
    entity = st.tuples(
        st.integers(0, 2), st.lists(st.integers(0, 2), min_size=1, max_size=most_rows)
    )
    return st.lists(st.lists(entity, min_size=1, max_size=6), min_size=1, max_size=2)


def assert_matches_brute_force(design, strata):
    expected, null = brute_force(strata), exact(design)
    assert null.gains == pytest.approx([*map(float, expected)], abs=1e-12)
    assert null.probabilities == pytest.approx([*expected.values()])
    assert null.p_value == pytest.approx(sum(p for gain, p in expected.items() if gain >= 0))
    assert_same_distribution(null_distribution(design, "margins", 2000, seed=1), null)


@settings(max_examples=100)
@given(strata_of(1))
def test_rows_against_every_permutation(strata):
    cells = [(z, x, ys[0], 1) for z, rows in enumerate(strata) for x, ys in rows]
    assert_matches_brute_force(Table.of(*zip(*cells, strict=True)), strata)


@settings(max_examples=60)
@given(strata_of(3))
def test_entities_against_every_permutation(strata):
    cells = [
        (z, entity, x, y, n)
        for z, entities in enumerate(strata)
        for entity, (x, ys) in enumerate(entities)
        for y, n in Counter(ys).items()
    ]
    assert_matches_brute_force(EntitySampler(*zip(*cells, strict=True)), strata)


@pytest.mark.parametrize(
    "matrix",
    [[[30, 70], [45, 55]], [[999_999_985, 5], [9, 1]], [[3 * 10**9, 4], [10**9, 6]]],
    ids=["small", "one rare cell", "past 2^32"],
)
def test_two_by_two_is_hypergeometric(matrix):
    (a, b), (c, d) = matrix
    total, values = a + b + c + d, np.arange(b + d + 1)
    distance = np.abs(values * total - (b + d) * (c + d))
    ways = np.array([comb(c + d, k) * comb(a + b, b + d - k) for k in values.tolist()])
    chances = (ways / comb(total, b + d)).astype(float)
    null = exact(table(matrix))
    assert null.p_value == pytest.approx(chances[distance >= distance[d]].sum(), rel=1e-9)
    assert_same_distribution(null_distribution(table(matrix), "margins", 5000, seed=1), null)


def test_scores_beyond_64_bits_stay_exact():
    primes = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59]
    null = exact(table([[size - (size == 5), int(size == 5)] for size in primes]))
    # The one odd row scores higher the smaller its group.
    assert null.p_value == pytest.approx((2 + 3 + 5) / sum(primes))


@pytest.mark.parametrize("way", ["random_table", "urn", "rows"])
def test_every_sampler_draws_the_exact_distribution(way, monkeypatch):
    counts = table([[9, 3, 1], [4, 6, 2], [1, 2, 5]])
    if way == "urn":
        monkeypatch.setattr(margins, "_RANDOM_TABLE_ROWS", 0)
    sampler = margins.SparseSampler(counts) if way == "rows" else margins.DenseSampler(counts)
    assert_same_distribution(simulate([sampler], 40_000, seed=1), exact(counts))


def test_dense_and_sparse_strata_add_up():
    counts = table([[20, 10], [12, 18]], TABLE_1, [[7, 7]], [[15, 9], [9, 15]])
    assert len({type(sampler) for sampler in margins.samplers(counts)}) == 2
    assert_same_distribution(null_distribution(counts, "margins", 20_000, seed=1), exact(counts))


def test_huge_urns_have_the_hypergeometric_mean_and_variance():
    good, bad, wanted = 3 * 10**12, 10**12, 15 * 10**11
    urns = (np.full(20_000, size) for size in (good, bad, wanted))
    draws = margins.hypergeometric(*urns, np.random.default_rng(1))
    spread = np.sqrt(wanted * 0.75 * 0.25 * (1 - wanted / (good + bad)))
    assert stats.kstest((draws - 0.75 * wanted) / spread, "norm").pvalue > 0.001


def test_auto_enumerates_few_tables_and_samples_many():
    assert null_distribution(table(16 * TABLE_1), "auto", 99).draws is None
    assert null_distribution(table(np.full((10, 10), 10**4)), "auto", 99).draws == 99


def test_auto_takes_thousands_of_levels():
    x, y = np.random.default_rng(1).integers(0, 3000, (2, 6000))
    null = null_distribution(Table.of(0 * x, x, y, 1 + 0 * x), "auto", 199, seed=1)
    assert null.p_value > 0.01
    assert null_distribution(Table.of(0 * x, x, x // 2, 1 + 0 * x), "auto", 199).p_value == 1 / 200


@pytest.mark.parametrize("shape", [(10, 10), (2, 2), (300, 300)])
def test_exact_refuses_too_many_tables(shape):
    with pytest.raises(TooLargeError, match="margins"):
        exact(table(np.full(shape, 10**8)))


def test_a_seed_repeats_the_draws_on_any_number_of_threads(monkeypatch):
    def gains(seed):
        return null_distribution(table(np.full((3, 3), 10**4)), "margins", 6000, seed).gains

    first = gains(0.5)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    assert np.array_equal(gains(0.5), first)
    assert not np.array_equal(gains(0.25), first)
