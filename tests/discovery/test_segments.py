"""Groups where a target is unusual: what is found, its figures, and what chance does not give."""

import numpy as np
import pytest
from discovery_tables import assert_conditions_select, create
from scipy import stats

import pgdep


@pytest.fixture(scope="module")
def shop(module_conn):
    rng = np.random.default_rng(1)
    n = 6000
    plan = rng.choice(["basic", "plus", "o'pro", None], n)
    region = rng.choice([*"abcdefgh"], n)
    tier, channel = rng.integers(1, 7, size=n), rng.integers(2, size=n)
    age = rng.normal(45, 12, n)
    high = (plan == "o'pro") & np.isin(region, ["b", "g"])
    low = (tier >= 5) & (channel == 1) & ~high
    left = rng.random(n) < np.where(high, 0.8, np.where(low, 0.02, 0.25))
    spend = rng.lognormal(4, 0.5, n) * np.where((age > 50) & (channel == 0), 2, 1)
    columns = {
        "email": [f"{i}@example.org" for i in range(n)],
        "plan": plan,
        "region": region,
        "region_copy": np.char.upper(region),
        "tier": tier,
        "channel": channel,
        "age": age,
        "noise": rng.integers(5, size=n),
        "reason": np.where(left & (rng.random(n) < 0.5), "price", None),
        "left": np.where(left, "yes", "no"),
        "spend": np.where(rng.random(n) < 0.1, None, spend),
    }
    create(module_conn, "shop", **columns)
    with pgdep.connect(module_conn) as db:
        yield db, columns


def test_planted_groups_are_found_once_each_without_leaks(shop):
    db, columns = shop
    high, low = found = db.segments("shop", "left")
    assert set(high.segment.split(" and ")) == {"plan is o'pro", "region in (b, g)"}
    assert set(low.segment.split(" and ")) == {"tier >= 5", "channel is 1"}
    assert_conditions_select(db, "shop", found)
    left = columns["left"] == "yes"
    inside = left[(columns["plan"] == "o'pro") & np.isin(columns["region"], ["b", "g"])]
    assert (high.y_value, high.n, high.median) == ("yes", len(inside), None)
    assert (high.value, high.overall) == pytest.approx((inside.mean(), left.mean()))
    assert "reason" in high.note


def test_q_values_and_intervals_allow_for_the_search(shop):
    db, _ = shop
    low = db.segments("shop", "left")[1]
    plain = stats.binomtest(round(low.value * low.n), low.n, low.overall)
    interval = plain.proportion_ci(method="wilson")
    assert low.low < interval.low < interval.high < low.high < low.overall
    db.query(f'CREATE VIEW marked AS SELECT {low.condition} AS inside, "left" FROM shop')
    assert 1000 * db.tau("marked", "inside", "left").p_value < low.q_value < 1e-9


def test_a_quantity_has_its_mean_and_median_without_its_nulls(shop):
    db, _ = shop
    [group] = found = db.segments("shop", "spend", where_sql="noise > 0 -- most")
    assert (sorted(group.columns), group.y_value) == (["age", "channel"], None)
    assert_conditions_select(db, "shop", found)
    query = f"""SELECT avg(spend), percentile_cont(0.5) WITHIN GROUP (ORDER BY spend),
                       (SELECT avg(spend) FROM shop WHERE noise > 0)
                FROM shop WHERE {group.condition}"""
    expected = db.connection.execute(query).fetchone()
    assert (group.value, group.median, group.overall) == pytest.approx(expected)
    assert group.overall < group.low < group.value < group.high


def test_options_bound_the_search(shop):
    db, _ = shop
    assert {len(row.columns) for row in db.segments("shop", "left", max_conditions=1)} == {1}
    assert min(row.n for row in db.segments("shop", "left", min_rows=900)) >= 900
    assert not any("plan" in row.columns for row in db.segments("shop", "left", exclude="plan"))
    stayed = db.segments("shop", "left", "no")
    assert (stayed[0].y_value, stayed[0].value < 0.3) == ("no", True)
    sampled = db.segments("shop", "left", sample=0.5)
    assert sampled[0].sample == 0.5
    assert_conditions_select(db, "shop", sampled)


def test_weights_stand_for_rows(shop):
    db, _ = shop
    names = ["plan", "region", "tier", "channel"]
    db.query("""CREATE VIEW summed AS SELECT plan, region, tier, channel, "left", count(*) AS n
                FROM shop GROUP BY 1, 2, 3, 4, 5""")
    weighted = db.segments("summed", "left", weight="n")
    plain = db.segments("shop", "left", columns=names)
    assert [(row.segment, row.n) for row in weighted] == [(row.segment, row.n) for row in plain]


def test_each_of_several_values_gets_its_groups(conn, db):
    rng = np.random.default_rng(2)
    x, y = rng.integers(6, size=2000), rng.choice([*"abc"], 2000)
    create(conn, "t", x=x, y=np.where((x < 2) & (rng.random(2000) < 0.6), np.where(x, "a", "b"), y))
    found = {(row.segment, row.y_value) for row in db.segments("t", "y")}
    assert found >= {("x is 1", "a"), ("x is 0", "b")}


def test_a_target_alone_has_no_segments(conn, db):
    create(conn, "alone", y=[0, 1] * 30)
    assert db.segments("alone", "y") == []


def test_columns_that_say_nothing_alone_and_a_third_condition(conn, db):
    rng = np.random.default_rng(3)
    a, b, c, d = rng.integers(2, size=(4, 4000))
    xor = rng.random(4000) < 0.3 + 0.3 * (a != b)
    triple = rng.random(4000) < 0.1 + 0.6 * a * b * c
    create(conn, "t", a=a, b=b, c=c, d=d, xor=xor * 1, triple=triple * 1)
    assert sorted(db.segments("t", "xor", exclude="triple")[0].columns) == ["a", "b"]
    [group] = db.segments("t", "triple", max_conditions=3, exclude="xor")
    assert (sorted(group.columns), group.n) == (["a", "b", "c"], (a * b * c).sum())


@pytest.mark.slow
@pytest.mark.parametrize(
    "value",
    [
        "CASE WHEN k = 9 THEN 'NaN' ELSE k * 1.1 + i / 1e4 END::real",
        "CASE WHEN k < 9 THEN timestamptz '2020-01-01' + (k * 100 + i % 50) * interval '1 day' END",
        "(k * 100 + i % 97)::money",
        "(k * 100 + i % 97) * interval '1 second'",
        "k / 10.0",
        "CASE WHEN k < 8 THEN E'a\\\\''{{' || k END",
        "ARRAY[k]",
        "ROW(k, NULL)::pair",
        "(ARRAY['lo', 'hi'])[1 + k / 6]::checked",
    ],
)
def test_conditions_select_their_rows_for_any_type(conn, db, value):
    conn.execute(f"""
        CREATE TYPE pair AS (a int, b int);
        CREATE TYPE level AS ENUM ('lo', 'hi'); CREATE DOMAIN checked AS level;
        CREATE TABLE t AS SELECT {value} AS "x y", hashint4(i) % 10 < 0 AND k >= 6 AS y
        FROM (SELECT i, abs(hashint4(-i)) % 10 AS k FROM generate_series(1, 1500) AS i) AS drawn""")
    found = db.segments("t", "y")
    assert found[0].value > 0.4
    assert_conditions_select(db, "t", found)


@pytest.mark.slow
def test_shuffled_targets_seldom_give_a_segment(conn, db):
    rng = np.random.default_rng(4)
    columns = {f"x{i}": rng.zipf(1.5, 400) % (3 + 3 * i) for i in range(5)}
    targets = {f"rare{i}": (rng.random(400) < 0.05) * 1 for i in range(10)}
    targets |= {f"skewed{i}": rng.lognormal(0, 2, 400) for i in range(10)}
    create(conn, "t", **columns, **targets)
    assert sum(bool(db.segments("t", y, columns=list(columns))) for y in targets) <= 1


def test_labels_of_customers_are_tested_on_customers(conn, db):
    rng = np.random.default_rng(5)
    owner = np.repeat(np.arange(80), 40)
    labels = {f"label{i}": rng.integers(5, size=80)[owner] for i in range(3)}
    create(conn, "t", owner=owner, **labels, y=(rng.random(3200) < rng.random(80)[owner]) * 1)
    assert db.segments("t", "y", columns=list(labels), unit=[])
    assert not db.segments("t", "y", columns=list(labels), unit="owner")


def test_a_unit_widens_the_interval(conn, db):
    rng = np.random.default_rng(6)
    owner = np.repeat(np.arange(300), 20)
    chance = (0.5 * rng.random(300) + 0.4 * (np.arange(300) % 3 == 0))[owner]
    create(conn, "t", owner=owner, label=owner % 3, y=(rng.random(6000) < chance) * 1)
    [rows], [owners] = (db.segments("t", "y", columns="label", unit=u) for u in ([], "owner"))
    assert (owners.segment, owners.unit) == ("label is 0", "owner")
    assert owners.high - owners.low > 1.5 * (rows.high - rows.low)
