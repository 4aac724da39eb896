"""Answers on public data whose truth is known."""

import csv

import pytest
from discovery_tables import load


def pairs(path):
    with path.open() as file:
        return [tuple(row[:2]) for row in csv.reader(file)][1:]


@pytest.mark.parametrize("table", ["adult_copy_01", "adult_typo_05", "adult_bogus_10"])
def test_a_rule_survives_injected_errors(conn, db, real_data, table):
    load(conn, real_data / "afd" / table)
    names = ["education", "education_num", "occupation", "sex"]
    found = {(rule.x, rule.y): rule for rule in db.functional_dependencies(table, columns=names)}
    assert not found["education", "education_num"].exact


def test_most_of_the_hospital_rules_are_found(conn, db, real_data):
    load(conn, real_data / "afd/hospital")
    found = {(rule.x, rule.y) for rule in db.functional_dependencies("hospital")}
    missed = set(pairs(real_data / "afd/hospital.fds.csv")) - found
    # These two columns are constant but for their typos, which nothing predicts.
    assert {y for _, y in missed} == {"state", "hospital_type"}


def test_only_the_minority_of_each_plane_model_is_listed(conn, db, real_data):
    load(conn, real_data / "nycflights13/planes")
    rules = {(rule.x, rule.y): rule for rule in db.functional_dependencies("planes")}
    assert rules["model", "manufacturer"].mu == pytest.approx(0.858, abs=5e-4)
    assert rules["model", "manufacturer"].violating_rows == 262
    assert len(db.violations("planes", "model", "manufacturer")) == 262
    assert [y for x, y in rules if x == "tailnum"] == [None]


# The scores of causal-learn's PC with chi-square at 0.01.
@pytest.mark.parametrize(
    ("name", "theirs"), [("asia", 0.769), ("sachs", 1), ("child", 1), ("alarm", 0.978)]
)
def test_the_skeleton_is_as_good_as_pc(conn, db, real_data, name, theirs):
    table = load(conn, real_data / f"bayesnet/bn_{name}")
    true = set(map(frozenset, pairs(real_data / f"bayesnet/{table}.edges.csv")))
    found = {frozenset((edge.x, edge.y)) for edge in db.network(table)}
    assert round(2 * len(true & found) / (len(true) + len(found)), 3) >= theirs


@pytest.mark.slow
def test_late_arrivals_follow_late_departures(conn, db, real_data):
    load(conn, real_data / "nycflights13/flights")
    found = db.drivers("flights", "arr_delay", bins={"arr_delay": [15]}, nulls="drop", max_steps=1)
    assert (found[0].x, found[0].step) == ("dep_delay", 1)
    assert found[0].leading_values[0]["rate"] > 0.99
    assert {driver.x for driver in found if driver.identifier} == {"flight", "tailnum"}


def test_house_prices_are_answered_in_dollars(conn, db, real_data):
    load(conn, real_data / "single/ames")
    first = db.drivers("ames", "sale_price", max_steps=1)[0]
    assert (first.x, first.step) == ("neighborhood", 1)
    assert first.strength == pytest.approx(0.42, abs=0.01)
    dearest = conn.execute("""SELECT neighborhood, avg(sale_price)::float8 FROM ames
                              GROUP BY 1 ORDER BY 2 DESC LIMIT 1""").fetchone()
    highest = first.leading_values[0]
    assert (highest["x_value"], highest["mean"]) == (dearest[0], pytest.approx(dearest[1]))
