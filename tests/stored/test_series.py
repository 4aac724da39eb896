"""A reader follows one author's runs, which keep their bins and no other role can displace."""

import json

import psycopg
import pytest
from storing import ORDERS, everything, one, refresh, rows

import pgdep

pytestmark = pytest.mark.usefixtures("orders")

FOLLOWED = "SELECT DISTINCT author FROM pgdep.dependencies"
MEASURES = """
    CREATE TABLE measures AS
    SELECT i * 37 % 101 / 7.0::float8 AS miles, i % 12 * 1.5 AS size, i % 2 = 0 AS even,
           timestamptz '2024-01-01 12:00Z' + i * interval '5 hours' AS at
    FROM generate_series(1, 600) AS i
"""


def dashboard(connection):
    latest = ("dependencies", "drift", "changes", "count_tables", "columns")
    return [rows(connection, f"SELECT t::text FROM pgdep.{view} t ORDER BY 1") for view in latest]


@pytest.mark.parametrize("author", ["analyst", "nightly"])
def test_no_other_role_changes_a_dashboard_or_a_check(author, conn, bob, make_role, tmp_path):
    job, bi = conn if author == "analyst" else make_role(author), make_role("bi")
    conn.execute(f"GRANT SELECT ON orders TO {author}, bi")
    refresh(job)
    conn.execute("UPDATE orders SET churn = channel < 2")
    refresh(job)
    before = dashboard(job)
    assert all(before) and dashboard(bi) == before

    conn.execute("GRANT SELECT (channel, secret) ON orders TO bob")
    refresh(bob, times=2)
    conn.execute("GRANT SELECT ON orders TO bob")
    refresh(bob, "'orders', where_sql => 'region < 0'", 2)
    refresh(bob, times=2)
    bob.execute("SELECT pgdep.share('orders', 'public')")
    assert dashboard(job) == dashboard(bi) == before
    assert one(bob, FOLLOWED) == "bob"
    (rules := tmp_path / "rules.toml").write_text("[[drift]]\nsource = 'orders'")
    passed = [pgdep.connect(role).check(rules).one().passed for role in (job, bi, bob)]
    assert passed == [False, False, True]

    refresh(job)
    job.execute("SELECT pgdep.forget('orders', 1)")
    assert one(bi, FOLLOWED) == author


def test_the_owners_whole_run_leads_an_older_series(conn, bob, make_role):
    bi = make_role("bi")
    conn.execute("GRANT SELECT ON orders TO bob, bi")
    refresh(bob)
    refresh(conn, "'orders', where_sql => 'region > 0'")
    refresh(conn, "'orders', '{region, churn}'")
    assert one(bi, FOLLOWED) == "bob"
    refresh(conn)
    assert one(bi, FOLLOWED) == "analyst"


def test_a_series_keeps_its_edges_and_kinds_but_cuts_dates_anew(conn, db):
    conn.execute(MEASURES)
    db.refresh("measures")
    first = {column.column_name: column.bins for column in db.columns()}
    conn.execute("""UPDATE measures SET size = size + miles / 7, miles = miles * 1.609,
                                        at = at + interval '1 year'""")
    for _ in range(2):
        db.refresh("measures")
        now = {column.column_name: column.bins for column in db.columns()}
        assert {name for name in first if first[name] != now[name]} == {"at"}
    top = json.loads(first["miles"])[-1]
    assert db.count_tables("measures", "miles", "even")[-1].x_total == one(
        conn, "SELECT count(*) FROM measures WHERE miles > %s", top
    )


def test_kept_bins_change_no_result(conn, db):
    conn.execute(MEASURES)
    for _ in range(2):
        db.refresh("measures", given="miles")
    scores = "SELECT DISTINCT x, y, round(strength::numeric, 9), log10_p::real, unit, note, status"
    assert len(rows(conn, f"{scores} FROM pgdep.dependency_history")) == 6


def test_nothing_is_kept_from_too_few_rows_or_another_type(conn, db):
    conn.execute(f"{MEASURES}; CREATE TABLE young AS TABLE measures LIMIT 15")
    db.refresh("young")
    conn.execute("INSERT INTO young TABLE measures")
    db.refresh("young")
    assert db.dependencies("young", "miles", "even").one().x_levels <= 10
    conn.execute("ALTER TABLE young ALTER miles TYPE text USING miles > 5")
    db.refresh("young")
    assert db.dependencies("young", "miles", "even").one().x_levels == 2


def test_a_series_goes_on_when_a_json_key_changes_its_type(conn, db):
    conn.execute(f"{MEASURES}; ALTER TABLE measures ADD attrs jsonb")
    for value in ("miles", "'far' || even"):
        conn.execute(f"UPDATE measures SET attrs = jsonb_build_object('trip', {value})")
        db.refresh("measures")
    assert {cell.x_value for cell in db.count_tables("measures", "attrs.trip", "even")} == {"NaN"}


def test_a_sample_of_rows_and_excluded_columns_stay_in_a_series(conn, db):
    first = db.refresh("orders", sample=100, exclude=["secret"])
    conn.execute("INSERT INTO orders TABLE orders")
    db.refresh("orders", sample=100, exclude=["secret"])
    assert [(run.sample, run.columns) for run in db.runs()] == [(100, "region, churn, channel")] * 2
    assert [row.previous_run_id for row in db.drift()] == [first] * 6
    assert db.count_tables()[0].sample == db.dependencies()[0].sample < 1


def test_a_series_keeps_its_time_zone_and_styles(conn):
    conn.execute("""
        CREATE TABLE visits AS
        SELECT at, extract(dow FROM at AT TIME ZONE 'UTC') IN (0, 6) AS weekend,
               i % 2 * interval '1 day' AS wait, date '2024-01-01' + i % 3 AS day
        FROM generate_series(1, 500) AS i,
             LATERAL (SELECT timestamptz '2024-01-01 00:00Z' + i * interval '1 hour') AS t (at);
        SET TimeZone = 'UTC'
    """)
    cells = "SELECT x, y, x_value, y_value, n FROM pgdep.count_tables ORDER BY 1, 2, 3, 4"
    refresh(conn, """'visits', bins => '{"at": "dow"}'""")
    before = rows(conn, cells)
    conn.execute("SET TimeZone = 'Asia/Tokyo'; SET IntervalStyle = iso_8601")
    with conn.transaction():
        refresh(conn, """'visits', bins => '{"at": "dow"}'""")
        assert one(conn, "SHOW TimeZone") == "Asia/Tokyo"
    assert rows(conn, cells) == before
    assert one(conn, "SELECT mu FROM pgdep.drift WHERE x = 'at' AND y = 'weekend'") == 1
    assert one(conn, "SELECT array_agg(time_zone) FROM pgdep.runs") == ["UTC", "UTC"]


def test_a_rebuilt_table_keeps_its_history_for_others_once_its_owner_says_so(conn, db, bob):
    conn.execute("GRANT SELECT ON orders TO bob")
    refresh(conn)
    conn.execute(f"DROP TABLE orders; {ORDERS}; GRANT SELECT ON orders TO bob")
    refresh(conn)
    assert len(db.drift()) == 12
    assert one(bob, "SELECT pgdep.reclaim('orders')") == 0
    assert rows(bob, "TABLE pgdep.drift") == []
    assert [db.reclaim("orders"), db.reclaim("orders")] == [1, 0]
    assert dashboard(bob) == dashboard(conn)


@pytest.mark.parametrize(
    "change", ["SELECT", "ALTER TABLE orders RENAME TO sales", f"DROP TABLE orders; {ORDERS}"]
)
def test_a_tables_owner_forgets_every_run_of_it(change, conn, admin, bob):
    conn.execute("GRANT SELECT ON orders TO bob")
    refresh(bob)
    refresh(bob, "'orders', where_sql => 'region IN (SELECT 1)'")
    conn.execute(change)
    assert one(conn, "SELECT pgdep.forget(%s)", "sales" if "sales" in change else "orders") == 2
    assert everything(admin) == {}


def test_the_runs_of_a_dropped_role_can_be_reclaimed(conn, admin, db, bob):
    conn.execute("GRANT SELECT ON orders TO bob")
    refresh(bob)
    refresh(bob, "'orders', where_sql => 'region IN (SELECT 1)'")
    assert db.reclaim("orders") == 0
    admin.execute("DROP OWNED BY bob; DROP ROLE bob")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        conn.execute("SELECT pgdep.reclaim('orders', 'installer')")
    assert db.reclaim("orders") == 1
    assert [run.author for run in db.runs()] == ["analyst"]
    assert one(admin, "SELECT pgdep.reclaim('orders', 'analyst')") == 1
    assert [run.author for run in db.runs()] == ["analyst", "analyst"]


@pytest.mark.parametrize(
    ("result", "cells"),
    [
        ({"mu": 1e308}, []),
        ({"mu": -1e308}, []),
        ({"tau": "NaN"}, []),
        ({"p_value": -1}, []),
        ({"n": -1}, []),
        ({}, [{"x": "a", "y": "b", "n": 1e15}]),
        ({}, [{"x": "a", "y": "b", "n": 1e14}] * 10),
    ],
    ids=str,
)
def test_numbers_that_no_data_can_give_are_refused(result, cells, conn):
    with pytest.raises(psycopg.errors.InvalidParameterValue) as refusal:
        conn.execute(
            """SELECT pgdep.store_run(
                   'mine', ARRAY[jsonb_populate_record(NULL::pgdep.dependency, %s)], %s)""",
            [json.dumps({"x": "a", "y": "b"} | result), json.dumps(cells)],
        )
    assert refusal.value.diag.message_hint


@pytest.mark.parametrize(
    ("store", "source"),
    [
        ("SELECT pgdep.store_run('orders', '{}')", "pg_external.orders"),
        ("SELECT pgdep.store_run('weekly', '{}')", "pg_external.weekly"),
        ("CREATE TEMP TABLE orders (a int); SELECT pgdep.refresh('orders')", "orders"),
    ],
)
def test_a_stranger_cannot_share_under_a_name_in_use(store, source, conn, bob):
    conn.execute("SELECT pgdep.store_run('weekly', '{}')")
    bob.execute(store)
    with pytest.raises(psycopg.errors.DuplicateObject):
        bob.execute("SELECT pgdep.share(%s, 'public')", [source])
    assert one(conn, "SELECT array_agg(author) FROM pgdep.runs") == ["analyst"]
