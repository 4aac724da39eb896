"""Default p-values allow for entities and for the order of time, without being told of them."""

import numpy as np
import pytest
from scipy.stats import binom

import pgdep
from benchmarks import calibration, designs, placebos

BY_NAME = {design.name: design for design in designs.DESIGNS}


def drawn(db, draw, seed=0, **options):
    calibration.load(db, draw(np.random.default_rng(seed), **options))
    return "drawn"


def rates(db, name, trials):
    results = calibration.trials_of(BY_NAME[name], db, np.random.default_rng(1))
    return calibration.rejections(results, trials)


def by_chance(trials):
    """The percentage that a test which keeps the level 0.05 exceeds once in 1,000 runs."""
    return 100 * binom.isf(1e-3, trials, 0.05) / trials


@pytest.mark.parametrize(
    "name",
    [
        "entity: 10% of x redrawn",
        "entity: Pareto sizes",
        "entity: a walk in each",
        "entity: given a column of it",
        "entity: weights",
        "time: walks, as stored",
        "time: sticky categories",
        "time: a switch, AR 0.99",
    ],
)
def test_no_effect_is_seldom_found(db, name):
    default, _, by_rows, _ = rates(db, name, 12)
    assert default <= by_chance(12) < by_rows


@pytest.mark.parametrize(
    "name", ["entity: y free, an effect", "time: walks, an effect", "time: a switch, an effect"]
)
def test_an_effect_is_still_found(db, name):
    assert rates(db, name, 10)[0] >= 60


def test_a_result_names_what_it_assumed(db):
    for draw, unit in ((designs.sticky, "day"), (designs.undated, "(stored order)")):
        result = db.tau(drawn(db, draw), "x", "y")
        assert result.unit == unit and result.naive_p < 1e-6 < result.p_value
        assert result.mu_low is None and "being alike" in result.note
        by_rows = db.tau("drawn", "x", "y", unit=[])
        assert (by_rows.unit, by_rows.p_value) == (None, result.naive_p)


def test_crossed_entities_both_count(db):
    results = (db.tau(drawn(db, designs.crossed, seed), "x", "y") for seed in range(20))
    result = next(result for result in results if result.naive_p < 0.01)
    assert set(result.unit.split(", ")) == {"customer", "product"}


def test_a_second_name_for_an_entity_changes_nothing(db):
    once = db.tau(drawn(db, designs.customers, effect=0.5), "x", "y")
    db.query("CREATE VIEW twice AS SELECT *, customer || '@shop' AS email FROM drawn")
    again = db.tau("twice", "x", "y")
    assert once.unit == "customer" and again.unit in ("customer", "email")
    assert again.log10_p == pytest.approx(once.log10_p)


def test_scan_agrees_with_tau(db):
    for row in db.scan(drawn(db, designs.panel)):
        alone = db.tau("drawn", row.x, row.y)
        assert (row.unit, row.log10_p) == (alone.unit, pytest.approx(alone.log10_p))


def test_the_time_in_which_rows_were_stored_comes_before_another_date(db):
    drawn(db, designs.sticky)
    db.query(
        """CREATE VIEW people AS
           SELECT date '1970-01-01' + hashtext(day::text) % 9000 AS born, * FROM drawn"""
    )
    assert db.tau("people", "x", "y").unit == "day"


def test_another_column_that_cannot_be_computed_is_no_obstacle(db):
    drawn(db, designs.sticky)
    db.query("CREATE VIEW faulty AS SELECT *, 1 / (x - x) AS ratio FROM drawn")
    assert db.tau("faulty", "x", "y").unit == "day"


def test_a_clock_is_tested_by_rows(db):
    result = db.tau(drawn(db, designs.series, phi=1), "day", "y")
    assert (result.unit, result.p_value) == (None, result.naive_p)


def test_rows_sorted_by_a_category_are_no_series(db):
    db.query(
        """CREATE TABLE flowers AS
           SELECT i / 100 AS species, i / 100 + hashint4(i) / 2e9 AS petal,
                  i / 100 + hashint4(-i) / 2e9 AS sepal FROM generate_series(0, 299) AS i"""
    )
    assert {row.unit for row in db.scan("flowers")} == {None}


@pytest.mark.parametrize("order", ["price", "price DESC", "i % 4, price"])
def test_a_table_sorted_by_its_target_keeps_its_drivers(db, order):
    db.query(
        f"""CREATE TABLE gems AS
            SELECT carat, carat + hashint4(-i) / 9e9 AS price
            FROM generate_series(1, 1500) AS i, float8(hashint4(i) / 2e9) AS carat
            ORDER BY {order}"""
    )
    result = db.tau("gems", "carat", "price")
    assert (result.unit, result.p_value) == (None, result.naive_p)


def test_a_short_list_is_no_unit_for_what_predicts_the_choice_from_it(db):
    db.query(
        """CREATE TABLE trips AS
           SELECT 'to ' || airport AS airport, hashint4(airport) > 0 AS is_far,
                  abs(hashint4(-airport) % 2) + abs(hashint4(-i) % 2) AS carrier
           FROM generate_series(1, 15000) AS i, abs(hashint4(i) % 25) AS airport"""
    )
    assert db.tau("trips", "carrier", "is_far").unit is None
    assert db.tau("trips", "is_far", "carrier").unit == "airport"


def test_a_lookup_is_a_unit_only_for_its_own_columns(db):
    db.connection.execute(
        """CREATE TABLE statuses AS SELECT generate_series(0, 3) AS id;
           ALTER TABLE statuses ADD PRIMARY KEY (id);
           CREATE TABLE trips AS
           SELECT carrier, status_id, status_id = 0 AS cancelled
           FROM generate_series(1, 3000) AS i, abs(hashint4(i) % 5) AS carrier,
                abs(hashint4(-i) % (4 + 40 * carrier) % (4 + carrier)) AS drawn,
                least(drawn, 3) AS status_id;
           ALTER TABLE trips ADD FOREIGN KEY (status_id) REFERENCES statuses"""
    )
    result = db.tau("trips", "carrier", "cancelled")
    assert result.unit is None and result.p_value < 1e-6
    assert db.tau("trips", "cancelled", "carrier").unit == "status_id"


@pytest.mark.postgresql_18
def test_a_temporal_key_is_a_unit(db):
    db.connection.execute(
        """CREATE TABLE plans (pid int4range, valid daterange,
                               PRIMARY KEY (pid, valid WITHOUT OVERLAPS));
           INSERT INTO plans SELECT int4range(i, i + 1), '[2020-01-01,2030-01-01)'
           FROM generate_series(0, 59) AS i;
           CREATE TABLE uses AS
           SELECT int4range(p, p + 1) AS pid, daterange(day, day + 1) AS valid,
                  abs(hashint4(p) % 3) AS x, hashint4(p) % 3 = 0 OR hashint4(-i) > 0 AS y
           FROM generate_series(1, 3000) AS i, mod(i, 60) AS p, date_pli('2020-01-01', i) AS day;
           ALTER TABLE uses ADD FOREIGN KEY (pid, PERIOD valid) REFERENCES plans"""
    )
    result = db.tau("uses", "x", "y")
    # So far out in the tail, only a named unit gets the exact test.
    named = db.tau("uses", "x", "y", unit="pid")
    assert (result.unit, result.log10_p) == ("pid", pytest.approx(named.log10_p, abs=1))
    assert result.naive_p < result.p_value / 1e10


def test_a_large_table_is_judged_like_a_small_one(db):
    db.query(
        """CREATE TABLE large AS
           SELECT timestamp '2020-01-01' + i * interval '1 minute' AS at, 'c' || c AS customer,
                  hashint4(c) & 7 AS label, hashint4(-c) > hashint4(i) AS likes,
                  hashint4(i / 500) & 7 AS weather, hashint4(-i / 700) > hashint4(-i) AS late
           FROM generate_series(1, 70000) AS i, abs(hashint4(i + 70000) % 7000) AS c"""
    )
    db.query("CREATE VIEW wrapped AS TABLE large")
    for source in ("large", "wrapped"):
        for x, y, unit in (("label", "likes", "customer"), ("weather", "late", "at")):
            result = db.tau(source, x, y)
            assert result.unit == unit and result.naive_p < 0.01 < result.p_value


def test_a_share_of_the_rows_shows_what_all_do(db):
    db.query(
        """CREATE TABLE large AS
           SELECT 'c' || c AS customer, hashint4(c) & 3 AS label,
                  hashint4(-c) / 4 > hashint4(-i) AS likes
           FROM generate_series(1, 60000) AS i, abs(hashint4(i) % 200) AS c"""
    )
    db.query("CREATE VIEW wrapped AS TABLE large")
    thinned, whole = (db.tau(source, "label", "likes") for source in ("large", "wrapped"))
    assert thinned.unit == "customer" and thinned.naive_p < 0.01 < thinned.p_value
    assert thinned.log10_p == pytest.approx(whole.log10_p, abs=0.2)


def test_empty_last_pages_change_no_glimpse(db):
    drawn(db, designs.customers, count=900)
    glimpse = """SELECT pgdep._glimpsed_rows(
        pgdep._new_request('public', 'drawn'), ROW(9000, NULL, NULL), pgdep._raw_columns('{x}'))"""
    before = db.query(glimpse)
    db.query("INSERT INTO drawn SELECT NULL FROM generate_series(1, 20000)")
    db.query("DELETE FROM drawn WHERE x IS NULL")
    assert db.query(glimpse) == before


def test_permutations_keep_found_entities_whole_and_refuse_a_series(db):
    drawn(db, designs.customers, own=0.98, effect=0.5)
    result = db.permutation_test("drawn", "x", "y", 99)
    assert (result.unit, result.n) == ("customer", 300)
    with pytest.raises(pgdep.BadInput, match='alike within "day"'):
        db.permutation_test(drawn(db, designs.sticky), "x", "y", 99)


@pytest.mark.slow
@pytest.mark.parametrize("table", ["adult", "mushroom", "ames"])
def test_real_findings_are_kept(db, load_public, table):
    rows = db.scan(load_public(f"single/{table}"))
    strong = [row for row in rows if row.status == "ok" and row.mu >= 0.05 and row.naive_p <= 0.01]
    assert strong and [(row.x, row.y) for row in strong if row.p_value > 0.01] == []


@pytest.mark.slow
def test_the_drivers_of_flights_survive_their_lookups(db, load_public):
    load_public("nycflights13/flights")
    db.connection.execute(
        """CREATE TABLE statuses (id int PRIMARY KEY);
           INSERT INTO statuses VALUES (0), (1), (2), (3);
           CREATE TABLE trips AS
           SELECT carrier, month, dest, distance, dep_time IS NULL AS cancelled,
                  CASE WHEN dep_time IS NULL THEN 2 WHEN arr_delay IS NULL THEN 3
                       ELSE (arr_delay > 15)::int END AS status_id
           FROM flights;
           ALTER TABLE trips ADD FOREIGN KEY (status_id) REFERENCES statuses"""
    )
    found = {row.x: row for row in db.drivers("trips", "cancelled")}
    assert found["carrier"].step and found["month"].step
    assert found["carrier"].p_value < 1e-6 and found["month"].p_value < 1e-99
    assert db.tau("trips", "carrier", "distance").p_value < 1e-6


def test_the_length_of_a_track_drives_its_price(db, load_public):
    load_public("chinook/track")
    db.connection.execute(
        """CREATE TABLE genre AS SELECT DISTINCT genre_id FROM track;
           ALTER TABLE genre ADD PRIMARY KEY (genre_id);
           ALTER TABLE track ADD FOREIGN KEY (genre_id) REFERENCES genre"""
    )
    first = next(row for row in db.drivers("track", "unit_price") if row.step == 1)
    assert first.x == "milliseconds" and first.p_value < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("placebo", placebos.PLACEBOS, ids=lambda placebo: placebo.name)
def test_a_random_label_on_real_rows_is_seldom_found(db, real_data, placebo):
    results = placebos.through_view(real_data, placebo, db, np.random.default_rng(0))
    default, _, by_rows, _ = calibration.rejections(results, 20)
    assert default <= by_chance(20) < by_rows
