"""What predicts a target: ranking, duplicates, leaks, identifiers and the greedy combination."""

import by_definition
import numpy as np
import pytest
from discovery_tables import create, noisy

import pgdep


def by_name(drivers):
    return {driver.x: driver for driver in drivers}


def steps(drivers):
    return [d.x for d in sorted((d for d in drivers if d.step), key=lambda d: d.step)]


@pytest.fixture(scope="module")
def churn(module_conn):
    rng = np.random.default_rng(1)
    n = 4000
    plan, region, noise = rng.integers(3, size=n), rng.integers(4, size=n), rng.integers(5, size=n)
    left = rng.random(n) < 0.05 + 0.25 * plan + 0.3 * (region == 0)
    columns = {
        "id": np.arange(n),
        "plan": plan,
        "plan_name": np.array(["basic", "plus", "pro"])[plan].tolist(),
        "echo": noisy(rng, plan, 0.4, 3),
        "region": region,
        "noise": noise,
        "reason": np.where(left, rng.choice(["price", "moved"], n), None).tolist(),
        "cohort": [f"c{code}" for code in plan * 400 + rng.integers(400, size=n)],
        "country": ["NZ"] * n,
        "churn": np.where(left, "yes", "no").tolist(),
    }
    create(module_conn, "customers", **columns)
    with pgdep.connect(module_conn) as db:
        yield db, db.drivers("customers", "churn"), columns


def test_every_other_column_has_the_measures_of_tau(churn):
    db, drivers, columns = churn
    assert set(by_name(drivers)) == set(columns) - {"churn"}
    for driver in drivers:
        alone = db.tau("customers", driver.x, "churn")
        assert (driver.status, driver.n) == (alone.status, alone.n)
        assert (driver.mu, driver.log10_p) == pytest.approx((alone.mu, alone.log10_p))


def test_order_is_by_evidence_and_then_strength_with_identifiers_after(churn):
    _, drivers, _ = churn
    assert [driver.x for driver in drivers] == [
        *("reason", "plan", "plan_name", "region", "echo", "cohort", "noise", "country", "id")
    ]


def test_a_column_without_evidence_never_ranks_above_one_with_it(conn, db):
    rng = np.random.default_rng(6)
    zips = rng.integers(500, size=2000)
    create(
        conn,
        "t",
        zip=zips.astype(str),
        noise=rng.integers(5, size=2000),
        city=noisy(rng, zips // 25, 0.02, 20),
    )
    assert [driver.x for driver in db.drivers("t", "city", max_steps=0)] == ["zip", "noise"]
    # The most that chance gives to many small groups exceeds a faint but certain effect.
    flag = rng.integers(2, size=20_000)
    sparse = {f"sparse{i}": rng.integers(6000, size=20_000).astype(str) for i in range(4)}
    create(conn, "t", flag=flag, **sparse, y=(rng.random(20_000) < 0.48 + 0.04 * flag) * 1)
    first, second, *_ = db.drivers("t", "y", columns=["flag", *sparse], max_steps=0)
    assert first.x == "flag"
    assert first.strength < second.strength


def test_leaks_identifiers_and_duplicates_are_marked(churn):
    _, drivers, _ = churn
    assert [d.x for d in drivers if d.leak] == ["reason"]
    assert "leak" in drivers[0].note
    assert {d.x for d in drivers if d.identifier} == {"id", "cohort"}
    assert {d.x: d.same_as for d in drivers if d.same_as} == {"plan_name": "plan"}


def test_the_combination_takes_the_causes_and_stops(churn):
    _, drivers, columns = churn
    assert steps(drivers) == ["plan", "region"]
    rows = list(zip(columns["plan"], columns["region"], columns["churn"], strict=True))
    second = by_name(drivers)["region"]
    assert second.gain == pytest.approx(float(by_definition.mu(rows, [1], 2, given=[0])))
    assert second.combined_mu == pytest.approx(float(by_definition.mu(rows, [0, 1], 2)))


def test_leading_values_give_the_rate_and_lift_of_the_true_value(churn):
    _, drivers, columns = churn
    left, in_region = np.array(columns["churn"]) == "yes", columns["region"] == 0
    highest, *others = by_name(drivers)["region"].leading_values
    assert highest == {
        "x_value": "0",
        "y_value": "yes",
        "x_total": in_region.sum(),
        "rate": pytest.approx(left[in_region].mean()),
        "lift": pytest.approx(left[in_region].mean() / left.mean()),
        "overall_rate": pytest.approx(left.mean()),
        "side": "high",
    }
    rates = sorted((left[columns["region"] == region].mean() for region in (1, 2, 3)), reverse=True)
    assert [value["rate"] for value in others] == pytest.approx(rates)
    assert by_name(drivers)["noise"].leading_values is None


def test_a_quantity_is_answered_in_its_units_and_never_from_a_few_rows(conn, db):
    i = np.arange(1, 3001)
    size, price = np.where(i > 2995, 9, i % 3), 100_000 + i % 3 * 150_000 + i * 7
    price[-5:] *= 10
    create(conn, "t", size=size, price=price)
    [driver] = db.drivers("t", "price")
    assert driver.strength > 0.5
    assert driver.combined_strength == pytest.approx(driver.strength)
    assert [value["x_value"] for value in driver.leading_values] == ["2", "0"]
    for value in driver.leading_values:
        own = price[size == int(value["x_value"])]
        assert (value["mean"], value["median"]) == pytest.approx((own.mean(), np.median(own)))
        overall = (value["overall_mean"], value["overall_median"])
        assert overall == pytest.approx((price.mean(), np.median(price)))


def test_steps_towards_a_quantity_go_by_strength(conn, db):
    rng = np.random.default_rng(7)
    a, b = rng.integers(4, size=(2, 2000))
    create(conn, "t", a=a, b=b, y=rng.normal(a + b / 2))
    second = db.drivers("t", "y")[1]
    assert second.gain == pytest.approx(db.tau("t", "b", "y", given="a").strength)
    assert second.combined_strength == pytest.approx(db.tau("t", ["a", "b"], "y").strength)


def test_rows_without_a_target_are_left_out_unless_nulls_says_otherwise(conn, db):
    rng = np.random.default_rng(8)
    asked, cause = rng.integers(2, size=(2, 1000))
    answer = np.where(asked, noisy(rng, cause, 0.7, 2), None)
    create(conn, "t", asked=noisy(rng, asked, 0.3, 2), cause=cause, answer=answer)
    first, second = db.drivers("t", "answer")
    assert (first.x, first.n, second.step) == ("cause", asked.sum(), None)
    assert f"{1000 - asked.sum()} rows" in first.note
    first, _ = db.drivers("t", "answer", nulls="level")
    assert (first.x, first.n) == ("asked", 1000)


def test_options_narrow_the_search(churn):
    db, _, _ = churn
    assert steps(db.drivers("customers", "churn", max_steps=1)) == ["plan"]
    assert steps(db.drivers("customers", "CHURN", columns=["echo", "churn"])) == ["echo"]
    within = db.drivers("customers", "churn", given="plan", columns=["echo", "region", "noise"])
    assert steps(within) == ["region"]
    assert db.drivers("customers", "churn", columns=["churn"]) == []
    assert {d.status for d in db.drivers("customers", "churn", where_sql="false")} == {"empty"}


def test_weights_stand_for_rows(churn):
    db, _, _ = churn
    db.query("""CREATE VIEW summed AS
                SELECT plan, region, noise, churn, count(*) AS n
                FROM customers GROUP BY 1, 2, 3, 4""")
    weighted = db.drivers("summed", "churn", weight="n")
    plain = db.drivers("customers", "churn", columns=["plan", "region", "noise"])
    assert [d.gain for d in weighted] == pytest.approx([d.gain for d in plain])
    assert steps(weighted) == ["plan", "region"]


def test_noise_seldom_takes_a_step(conn, db):
    rng = np.random.default_rng(2)
    false_steps = 0
    for _ in range(20):
        create(conn, "t", **{f"c{i}": rng.integers(4, size=200) for i in range(11)})
        false_steps += len(steps(db.drivers("t", "c0", alpha=0.05)))
    # The best of ten passes an uncorrected test 8 times in 20.
    assert false_steps <= 3


def test_quantities_are_summarised_in_deciles_and_codes_are_not(conn, db):
    rng = np.random.default_rng(3)
    minutes, store = rng.integers(2000, size=8000), rng.integers(60, size=8000)
    late = rng.random(8000) < minutes / 4000 + 0.4 * (store % 2)
    create(conn, "t", minutes=minutes, store=store, late=late.astype(int))
    found = by_name(db.drivers("t", "late"))
    assert not found["minutes"].identifier
    assert found["minutes"].leading_values[0]["x_value"] == "(1800,)"
    assert int(found["store"].leading_values[0]["x_value"]) % 2 == 1
    assert set(steps(found.values())) == {"minutes", "store"}


@pytest.mark.parametrize("nulls", ["level", "drop"])
def test_gains_follow_the_rule_for_nulls(conn, db, nulls):
    rng = np.random.default_rng(4)
    a, b, c = rng.integers(3, size=(3, 2000))
    y = (rng.random(2000) < 0.05 + 0.3 * a + 0.15 * b).astype(int)
    a, b, y = (np.where(rng.random(2000) < 0.1, None, column) for column in (a, b, y))
    create(conn, "t", a=a, b=b, c=c, y=y)
    rows = [row for row in zip(a, b, y, strict=True) if nulls == "level" or None not in row]
    second = by_name(db.drivers("t", "y", nulls=nulls))["b"]
    assert second.step == 2
    assert second.gain == pytest.approx(float(by_definition.mu(rows, [1], 2, given=[0])))
    assert second.combined_mu == pytest.approx(float(by_definition.mu(rows, [0, 1], 2)))


def test_of_a_nearly_universal_true_value_the_exception_is_described(conn, db):
    create(conn, "t", x=[1] * 900 + [2] * 100, ok=[1] * 950 + [0] * 50)
    value = db.drivers("t", "ok").one().leading_values[0]
    assert (value["x_value"], value["y_value"], value["lift"]) == ("2", "0", 10)


def test_a_foreign_key_with_many_values_takes_no_step(conn, db):
    buyer = np.arange(4000) % 400
    create(conn, "t", buyer=buyer, region=buyer % 4, y=(buyer % 4 == 0) * (buyer % 3 > 0) * 1)
    conn.execute("""CREATE TABLE buyers (buyer int PRIMARY KEY);
                    INSERT INTO buyers SELECT generate_series(0, 399);
                    ALTER TABLE t ADD FOREIGN KEY (buyer) REFERENCES buyers""")
    found = db.drivers("t", "y")
    assert steps(found) == ["region"]
    assert [(d.x, d.identifier, d.leak) for d in found] == [
        ("region", False, False),
        ("buyer", True, False),
    ]


def test_a_label_of_customers_is_tested_on_customers(conn, db):
    rng = np.random.default_rng(5)
    label, habit = rng.integers(6, size=60), rng.random(60)
    owner = np.repeat(np.arange(60), 50)
    create(conn, "t", owner=owner, label=label[owner], y=(rng.random(3000) < habit[owner]) * 1)
    conn.execute("""CREATE TABLE owners AS SELECT DISTINCT owner FROM t;
                    ALTER TABLE owners ADD PRIMARY KEY (owner);
                    ALTER TABLE t ADD FOREIGN KEY (owner) REFERENCES owners""")
    [naive] = db.drivers("t", "y", columns="label", unit=[])
    [honest] = db.drivers("t", "y", columns="label")
    assert (naive.step, naive.unit) == (1, None)
    assert (honest.step, honest.unit, honest.leading_values) == (None, "owner", None)
    assert honest.p_value == pytest.approx(db.tau("t", "label", "y").p_value)
    assert len(db.network("t", columns=["label", "y"], unit=[])) == 1
    assert db.network("t", columns=["label", "y"]) == []
