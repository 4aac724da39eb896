"""The oracle's closed forms, against enumeration."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import stats_reference as reference
from count_tables import enumerated_cumulants, matrices, occurring, small_counts
from hypothesis import assume, given, settings


@settings(max_examples=60)
@given(matrix=matrices(small_counts, most=3).map(occurring))
def test_the_cumulants_of_a_table(matrix):
    assume(matrix and np.sum(matrix) <= 14)
    assert reference.cumulants(*reference.margins(matrix))[:2] == enumerated_cumulants(matrix)


@pytest.mark.parametrize("labels", ["aab", "aabb", "aabbc", "aaabbc", "aaaabbc"])
@pytest.mark.parametrize("width", [1, 3])
def test_the_cumulants_of_entities(labels, width):
    sevenths = np.random.default_rng(0).integers(0, 8, (len(labels), width))
    vectors = sevenths.astype(object) * Fraction(1, 7)
    null = np.array([reference.between(order, vectors) for order in set(permutations(labels))])
    mean = null.mean()
    outcome = reference.entity_test((list(labels), vectors))
    assert outcome.d == reference.between(list(labels), vectors) - mean
    assert (outcome.k2, outcome.k3) == (((null - mean) ** 2).mean(), ((null - mean) ** 3).mean())
