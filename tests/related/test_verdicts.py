"""Small seeded simulations: the flattened table misleads, and the verdicts do not."""

import pytest
from kin import create_family, one

from benchmarks.families import Design, collider, confounded, sloped, unrelated
from benchmarks.related_calibration import simulate


@pytest.mark.parametrize(
    ("design", "aggregate", "trials", "naive", "default", "verdict"),
    [
        (Design("clustered", unrelated, 0.6), None, 60, (0.2, 0.55), (0, 0.05), "clustered"),
        (Design("nothing", unrelated, 0), None, 10, (0, 0.1), (0, 0.1), "no_evidence"),
        (Design("confounded", confounded, 0.6), None, 20, (0.8, 1), (0, 0.1), "degree"),
        (Design("collider", collider, 0.6), None, 20, (0.2, 0.8), (0, 0.1), "inconclusive"),
        (Design("effect", unrelated, 0, 0.775), None, 10, (1, 1), (1, 1), "associated"),
        (Design("mixed", unrelated, 0.6, 0.2), None, 30, (0.9, 1), (0.6, 0.95), "mixed"),
        (Design("paper", sloped, None), "sum", 30, (0.45, 0.9), (0, 0.07), "no_evidence"),
        (Design("binary", confounded, None), "max", 20, (0.4, 1), (0, 0.1), "degree"),
        (Design("binary", confounded, None), "count", 5, (1, 1), (0, 0), "inseparable"),
        (Design("effect", confounded, None, 0.2), "avg", 5, (1, 1), (1, 1), "associated"),
    ],
    ids=lambda value: value.name if isinstance(value, Design) else "",
)
def test_rejection_rates(db, design, aggregate, trials, naive, default, verdict):
    (rates,) = simulate(db, design, (aggregate,), trials, seed=1)
    assert naive[0] <= rates.naive / trials <= naive[1]
    assert default[0] <= rates.default / trials <= default[1]
    assert rates.verdicts.most_common(1)[0][0] == verdict


def test_x_that_is_the_number_of_children(conn):
    children = [[0, parent % 2] for parent in range(20)] + [
        [1, 1, parent % 2] for parent in range(20)
    ]
    create_family(conn, "a" * 20 + "b" * 20, children)
    result = one(conn, "related('parents', 'x', 'children', 'y')")
    assert (result["verdict"], result["p_value"], result["share_tested"]) == ("inseparable", 1, 0)
    assert result["entity_p"] < 0.001
    counted = one(conn, "related('parents', 'x', 'children', aggregate => 'count')")
    assert counted["degree_p"] < 1e-6 and counted["y"] is None


def test_alpha_moves_the_verdict(conn):
    create_family(conn, "aaabbb", [[1], [2], [4], [3], [7], [9]])
    call = "related('parents', 'x', 'children', 'y', 'sum', alpha => {})"
    assert (
        one(conn, call.format(0.1))["explanation"]
        == "There is no evidence that x goes with sum(y)."
    )
    assert one(conn, call.format(0.2))["explanation"] == "x is associated with sum(y)."


def test_a_slight_disparity_does_not_make_a_finding_of_a_sum(conn):
    degrees = [1, 2, 3, 4, 5, 6, 7, 8] * 4 + [1, 1, 2, 3, 5, 6, 7, 8] * 3 + [8, 16] * 8
    children = [[1 + parent % 3 / 10] * degree for parent, degree in enumerate(degrees)]
    create_family(conn, "a" * 32 + "b" * 40, children, "float8")
    result = one(conn, "related('parents', 'x', 'children', 'y', 'sum', alpha => 0.05)")
    assert result["entity_p"] < 0.05 < result["degree_p"]
    assert (result["verdict"], result["p_value"]) == ("degree", result["pooled_p"])
