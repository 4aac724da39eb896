"""Flights, loaded day by day, and their fall in lateness from June to September."""

from datetime import date

import pytest

import pgdep
from benchmarks.replay import FAULTS, is_caught, replay
from benchmarks.shapes import load

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def db(module_conn, real_data):
    load(module_conn, "nycflights13/flights")
    module_conn.execute("""
        DELETE FROM flights WHERE month NOT IN (6, 7, 9);
        ALTER TABLE flights DROP dep_time, DROP sched_dep_time, DROP arr_time, DROP sched_arr_time,
            DROP flight, DROP tailnum, DROP minute""")
    module_conn.execute("VACUUM (FULL, ANALYZE) flights")
    return pgdep.connect(module_conn)


def test_ordinary_days_pass_and_each_planted_fault_fails(db, tmp_path):
    # July 1 had long delays, and July 4 few flights.
    outcomes = list(replay(db, tmp_path / "rules.toml", date(2013, 7, 1), 4, 14, 4))
    assert len(outcomes) == 4 + len(FAULTS)
    for day, fault, outcome in outcomes:
        assert is_caught(fault, outcome) if fault else outcome.passed, (day, fault, outcome.finding)


def test_lateness_fell_in_the_evening_and_not_by_a_change_of_airlines(db):
    found = db.explain_change(
        "flights", "arr_delay", "month = 6", "month = 9", bins={"arr_delay": [15]}
    )
    assert (found[0].overall_before, found[0].overall_after) == pytest.approx(
        (8340 / 27075, 3575 / 27010)
    )
    order = list(dict.fromkeys(row.x for row in found))
    assert set(order[:3]) == {"dep_delay", "day", "hour"}
    assert set(order[-2:]) == {"month", "time_hour"}
    assert int(next(row.x_value for row in found if row.x == "hour")) >= 15
    assert abs(sum(row.mix for row in found if row.x == "carrier")) < 0.005
