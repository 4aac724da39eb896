"""The entity, degree, pooled and cluster tests, against known values and their definitions."""

from fractions import Fraction

import numpy as np
import pytest
import stats_reference as reference
from kin import (
    by_degree,
    create_family,
    enumerated_cumulants,
    enumerated_pooled_p,
    one,
    random_family,
    shares,
)
from pytest import approx
from scipy.stats import rankdata

FAMILY = "'parents', 'x', 'children', 'y'"
ENTITIES = """
    ARRAY(SELECT ROW(0, ARRAY[x], 1, degree, 0, NULL, v::float8[])::pgdep._entity
          FROM unnest(%s::int[], %s::int[], %s::text[]) AS given (x, degree, v))
"""


def as_entities(xs, degrees, vectors):
    return [xs, degrees, ["{" + ",".join(map(str, vector)) + "}" for vector in vectors]]


def cumulants(conn, xs, vectors):
    return conn.execute(
        f"""SELECT k2, k3 FROM pgdep._cumulants(
                %s, (pgdep._margin(%s::bigint[])).as_x,
                (pgdep._spreads({ENTITIES}, false))[1].as_y)""",
        [len(xs), np.bincount(xs).tolist(), *as_entities(xs, [1] * len(xs), vectors)],
    ).fetchone()


def test_known_entity_test(module_conn):
    values = [[1], [2], [4], [3], [7], [9]]
    assert cumulants(module_conn, [0, 0, 0, 1, 1, 1], values) == approx(
        (118.293333333, 1268.29511111)
    )
    create_family(module_conn, "aaabbb", values)
    for aggregate in ("sum", "avg", "min", "max"):
        result = one(module_conn, f"related({FAMILY}, '{aggregate}')")
        assert result["entity_p"] == result["p_value"] == approx(0.13623371763, rel=1e-9)


def test_known_pooled_test(module_conn):
    values = [[1], [2], [4], [3], [7], [9], [0, 0], [1, 1], [1, 1], [5, 5]]
    create_family(module_conn, "aaabbbaabb", values)
    assert one(module_conn, f"related({FAMILY}, 'avg')")["pooled_p"] == approx(
        0.0518865011559, rel=1e-9
    )


def test_known_summed_test(module_conn):
    entities = as_entities(
        [1, 1, 1, 2, 2, 2, 1, 1, 2, 2],
        [1] * 6 + [2] * 4,
        [[v] for v in (1, 2, 4, 3, 7, 9, 0, 1, 1, 5)],
    )
    (p,) = module_conn.execute(
        f"""SELECT exp(log_p) FROM (SELECT {ENTITIES}) AS given (entities), pgdep._summed_test(
                pgdep._entity_groups(entities, 1), pgdep._spreads(entities, true))""",
        entities,
    ).fetchone()
    assert p == approx(0.119286055961, rel=1e-9)


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("labels", ["001", "0011", "00112", "000112", "0000112"])
def test_cumulants_equal_enumeration(module_conn, labels, width):
    xs = [int(label) for label in labels]
    vectors = np.random.default_rng([width, len(xs)]).random((len(xs), width))
    expected = enumerated_cumulants(xs, vectors)
    assert cumulants(module_conn, xs, vectors.tolist()) == approx(expected, rel=1e-8, abs=1e-13)


@pytest.mark.parametrize("seed", range(3))
def test_pooled_test_equals_enumeration(module_conn, seed):
    rng = np.random.default_rng(seed)
    xs = [
        x
        for _ in range(15)
        for x in rng.permutation(list("aabbc" if rng.random() < 0.5 else "abcc"))
    ]
    degrees = np.sort(np.arange(len(xs)) % 12 + 1)
    children = [rng.integers(3, size=degree).tolist() for degree in degrees]
    create_family(
        module_conn, [*xs, *xs, "a"], [*children, *([0] * 20 + c for c in children), [1] * 99]
    )
    family = [*xs, *xs], [*children, *([0] * 20 + c for c in children)]
    strata = by_degree(*family, shares(family[1]))
    result = one(module_conn, f"related({FAMILY})")
    assert result["pooled_p"] == approx(enumerated_pooled_p(strata), rel=1e-8)
    assert result["share_tested"] == approx(1 - 99 / result["children"])


@pytest.mark.parametrize(("x_levels", "y_levels"), [(2, 2), (5, 4), (3, 12)])
def test_replication_equals_exact_arithmetic(module_conn, x_levels, y_levels):
    xs, children = random_family(y_levels, 240, x_levels, y_levels, 8)
    create_family(module_conn, xs, children)
    result = one(module_conn, f"related({FAMILY})")
    vectors = [[Fraction(ys.count(y), len(ys)) for y in range(y_levels)] for ys in children]
    assert result["entity_p"] == approx(reference.entity_test((xs, vectors)).p, rel=1e-8)
    logs = [[np.log(len(ys))] for ys in children]
    assert result["degree_p"] == approx(reference.entity_test((xs, logs)).p, rel=1e-8)
    assert result["pooled_p"] == approx(
        reference.pooled_test(*by_degree(xs, children, vectors)), rel=1e-8
    )


def test_a_rare_x_adds_up_the_strata(module_conn):
    xs, children = random_family(1, 80, 1, 2, 4)
    xs[:4] = "rare", "rare", "rare", "rare"
    create_family(module_conn, xs, children)
    expected = reference.entity_test(*by_degree(xs, children, shares(children))).p
    assert one(module_conn, f"related({FAMILY})")["pooled_p"] == approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("aggregate", "function"), [("sum", sum), ("avg", np.mean), ("min", min), ("max", max)]
)
def test_aggregation_equals_exact_arithmetic(module_conn, aggregate, function):
    xs, children = random_family(3, 150, 3, 9, 4)
    create_family(module_conn, xs, children)
    values = [[float(function(ys))] for ys in children]
    result = one(module_conn, f"related({FAMILY}, '{aggregate}')")
    assert result["entity_p"] == approx(reference.entity_test((xs, values)).p, rel=1e-8)
    assert result["pooled_p"] == approx(
        reference.pooled_test(*by_degree(xs, children, values)), rel=1e-8
    )


@pytest.mark.parametrize("extreme", [1e9, 1e300, float("inf"), float("nan")])
def test_heavy_tailed_aggregates_are_ranked(module_conn, extreme):
    rng = np.random.default_rng(2)
    xs, values = rng.choice(["a", "b"], 40).tolist(), rng.integers(15, size=39).tolist()
    create_family(module_conn, xs, [[v] for v in [*values, extreme]], "float8")
    wild = one(module_conn, f"related({FAMILY}, 'max')")
    create_family(module_conn, xs, [[rank] for rank in rankdata([*values, 99])], "float8")
    assert wild["entity_p"] == approx(one(module_conn, f"related({FAMILY}, 'max')")["entity_p"])


@pytest.mark.parametrize("y_levels", [3, 40])
def test_naive_and_cluster_tests_are_those_of_the_flattened_table(module_conn, y_levels):
    create_family(module_conn, *random_family(5, 40, 3, y_levels, 5))
    module_conn.execute("CREATE VIEW flat AS SELECT * FROM parents JOIN children ON id = parent_id")
    result, flat = one(module_conn, f"related({FAMILY})"), one(module_conn, "tau('flat', 'x', 'y')")
    assert (result["mu"], result["naive_p"]) == approx((flat["mu"], flat["p_value"]))
    within = one(module_conn, "tau('flat', 'id', 'y', given => '{x}')")
    assert result["cluster_p"] == approx(within["p_value"], rel=1e-8)


def test_an_effect_shows_among_hundreds_of_levels(module_conn):
    rng = np.random.default_rng(0)
    xs = ["a", "b"] * 40
    children = [(rng.integers(150, size=30) + 150 * (x == "a")).tolist() for x in xs]
    create_family(module_conn, xs, children)
    assert one(module_conn, f"related({FAMILY})")["p_value"] < 1e-4


@pytest.mark.parametrize(
    ("xs", "children", "reason"),
    [
        ("", [], "no parent has children"),
        ("ab", [[], []], "no parent has children"),
        ("aaaa", [[1, 2], [1], [2], [2]], "x has only one value"),
        ("aabb", [[1, 1], [1], [1], [1]], "y has only one value"),
        ("abcd", [[1, 2], [1], [2], [2]], "x is different in every parent"),
        ("aabb", [[1, 2], [3], [4], list(range(5, 50))], "y never repeats"),
        ("aabbb", [[1, 2, 2]] * 4 + [[1, 2, 2] * 7], "every shuffle"),
        ("aaabbb", [[1, 2, 2]] * 5 + [[1, 1, 2]], "every shuffle"),
    ],
)
def test_nothing_to_test(module_conn, xs, children, reason):
    create_family(module_conn, xs, children)
    result = one(module_conn, f"related({FAMILY})")
    assert (result["verdict"], result["p_value"], result["q_value"]) == ("untestable", 1, None)
    assert reason in result["explanation"]
