"""Drivers and segments in other tables: joins, their names, their units and their rights."""

import numpy as np
import pytest
from discovery_tables import assert_conditions_select, create

import pgdep

PLACEBOS = 40


@pytest.fixture(scope="module")
def db(module_conn):
    """Orders of customers in towns. A town's climate and an order's number of lines matter."""
    rng = np.random.default_rng(1)
    climate, habit = rng.integers(3, size=120), rng.random(120)
    placebos = {f"placebo{i}": rng.integers(4, size=120) for i in range(PLACEBOS)}
    create(module_conn, "towns", id=np.arange(120), climate=climate, **placebos)
    town = rng.integers(120, size=600)
    create(module_conn, "customers", id=np.arange(600), town=town, sign=rng.integers(4, size=600))
    customer, degree = rng.integers(600, size=3000), rng.integers(6, size=3000)
    fragile = rng.random(3000) < 0.3
    chance = 0.35 * (climate == 2)[town][customer] + 0.3 * habit[town][customer]
    late = rng.random(3000) < chance + 0.04 * degree + 0.15 * (fragile & (degree > 0))
    customer = np.where(rng.random(3000) < 0.05, None, customer)
    create(module_conn, "orders", id=np.arange(3000), customer=customer, late=late * 1)
    order = np.repeat(np.arange(3000), degree)
    create(
        module_conn,
        "lines",
        order_id=order,
        price=rng.lognormal(size=len(order)),
        packing=np.where(fragile[order], "foam", rng.choice(["box", "bag"], len(order))),
    )
    module_conn.execute("""
        ALTER TABLE towns ADD PRIMARY KEY (id);
        ALTER TABLE customers ADD PRIMARY KEY (id), ADD FOREIGN KEY (town) REFERENCES towns;
        ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer) REFERENCES customers;
        ALTER TABLE lines ADD FOREIGN KEY (order_id) REFERENCES orders""")
    with pgdep.connect(module_conn) as client:
        yield client


@pytest.fixture(scope="module")
def found(db):
    return {driver.x: driver for driver in db.drivers("orders", "late", follow=2, max_steps=3)}


def test_a_driver_two_joins_away_is_found_and_tested_by_its_entity(found):
    assert next(x for x in found if x.startswith("towns.")) == "towns.climate"
    assert found["towns.climate"].q_value < 1e-6
    assert found["towns.climate"].unit == "towns.id"
    assert found["towns.climate"].leading_values[0]["x_value"] == "2"
    assert {driver.n for driver in found.values()} == {3000}


def test_placebos_there_are_seldom_significant(found):
    assert sum(found[f"towns.placebo{i}"].p_value < 0.05 for i in range(PLACEBOS)) <= 5


def test_children_are_summed_up_and_compared_at_an_equal_number(db, found):
    assert found["count of lines.order_id"].p_value < 1e-6
    assert found["commonest lines.packing"].p_value < 1e-3
    assert found["mean of lines.price"].p_value > 0.05
    db.query("""CREATE VIEW by_hand AS SELECT late, count(order_id) AS n, avg(price) AS price
                FROM orders LEFT JOIN lines ON order_id = id GROUP BY id""")
    assert db.tau("by_hand", "price", "late").p_value < 1e-3
    assert found["count of lines.order_id"].mu == pytest.approx(db.tau("by_hand", "n", "late").mu)


def test_options_name_followed_columns(db):
    near = {driver.x for driver in db.drivers("orders", "late", follow=1, exclude="customers.sign")}
    assert "customers.town" in near and not near & {"customers.sign", "towns.climate"}
    bins = {"towns.climate": [1]}
    [binned] = db.drivers("orders", "late", follow=2, columns="towns.climate", bins=bins)
    assert binned.leading_values[0]["x_value"] == "(1,)"
    with pytest.raises(pgdep.BadInput, match="offer no column"):
        db.drivers("orders", "late", follow=1, columns="customers.nope")


@pytest.mark.parametrize(
    "column", ["towns.climate", "count of lines.order_id", "commonest lines.packing"]
)
def test_a_segments_condition_runs_on_the_source_alone(db, column):
    segments = db.segments("orders", "late", follow=2, columns=column)
    assert segments[0].columns == [column]
    assert_conditions_select(db, "orders AS renamed", segments)
    [driver] = db.drivers("orders", "late", follow=2, columns=column)
    sizes = [value["x_total"] for value in driver.leading_values]
    assert min(sizes) <= segments[0].n < 3000 - min(sizes)


def test_rows_that_lead_nowhere_can_be_a_segment(conn):
    conn.execute("""
        CREATE TABLE users AS SELECT i AS id, i % 4 = 0 AND i % 5 > 0 OR i % 7 = 0 AS quit
        FROM generate_series(1, 800) AS i;
        ALTER TABLE users ADD PRIMARY KEY (id);
        CREATE TABLE visits (id int REFERENCES users);
        INSERT INTO visits SELECT id FROM users, generate_series(1, id % 4)""")
    db = pgdep.connect(conn)
    [idle] = db.segments("users", "quit", follow=1)
    assert (idle.segment, idle.n) == ("count of visits.id is 0", 200)
    assert_conditions_select(db, "users", [idle])


def test_cycles_and_two_paths_are_named_and_rights_are_kept(conn, make_role):
    conn.execute("""
        CREATE TABLE ports (id int PRIMARY KEY, size int, secret int, hub int REFERENCES ports);
        CREATE TABLE trips (
            origin int REFERENCES ports, dest int REFERENCES ports, late int);
        INSERT INTO ports SELECT i, i % 3, i % 2, i % 5 FROM generate_series(0, 29) AS i;
        INSERT INTO trips SELECT i % 30, i % 29, i % 7 / 4 FROM generate_series(1, 200) AS i""")
    found = pgdep.connect(conn).drivers("trips", "late", follow=3, max_steps=0)
    assert {driver.x for driver in found if driver.x.endswith("ports.size")} == {
        f"{way} -> ports.size" for way in ("origin", "dest", "origin -> hub", "dest -> hub")
    }
    assert {driver.n for driver in found} == {200}

    guest = pgdep.connect(make_role("guest"))
    conn.execute("GRANT SELECT ON trips TO guest")
    assert {driver.x for driver in guest.drivers("trips", "late", follow=3)} == {"origin", "dest"}
    conn.execute("GRANT SELECT (id, size) ON ports TO guest")
    assert {driver.x for driver in guest.drivers("trips", "late", follow=3)} == {
        *("origin", "dest", "origin -> ports.size", "dest -> ports.size")
    }
