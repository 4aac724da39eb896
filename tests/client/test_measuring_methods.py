"""The client's methods give what the SQL functions give."""

import signal
import threading
from pathlib import Path

import psycopg
import pytest
from psycopg import sql

import pgdep
from pgdep.client.parallel import workers
from pgdep.demo.shop import create_shop
from pgdep.results import with_notes

COLUMNS = ["region", "category", "amount", "late", "churn"]


@pytest.fixture(scope="module")
def shop(module_conn, module_dsn):
    create_shop(module_conn)
    with pgdep.connect(module_dsn) as db:
        yield db


@pytest.fixture
def pairs(conn):
    conn.execute("CREATE TABLE t AS SELECT n % 4 a, n % 2 b, n % 3 c FROM generate_series(1, 60) n")


def test_tau_has_every_sql_column_in_order(shop):
    (expected,) = shop.query("SELECT * FROM pgdep.tau('orders', 'region', 'churn')")
    assert list(with_notes(shop.tau("orders", "region", "churn")).items()) == list(expected.items())


def test_options_arrive(shop):
    found = shop.tau(
        "orders",
        ["amount", "late"],
        "churn",
        given="region",
        unit=[],
        bins={"amount": "low: <= 30; high: > 30"},
        nulls="drop",
        where_sql="product LIKE '%e%'",
    )
    (kept,) = shop.query("SELECT count(*) FROM orders WHERE product LIKE '%e%'")
    assert (found.n, found.given, found.unit) == (kept["count"], "region", None)
    assert "high" in found.x_bins


def test_counts_rule_and_measure_agree(shop):
    cells = shop.counts("orders", "late", "churn")
    n = {(cell.x_value, cell.y_value): cell.n for cell in cells}
    rule = shop.binary_rule("orders", "late", "churn", y_true=False)
    assert (rule.tt, rule.ft) == (n["true", "false"], n["false", "false"])
    tau = pytest.approx(shop.tau("orders", "late", "churn").tau)
    assert shop.measure((x, y, count) for (x, y), count in n.items()).tau == tau
    assert shop.measure("SELECT late, churn, count(*) FROM orders GROUP BY 1, 2;").tau == tau
    with pytest.raises(pgdep.BadInput, match="whole count"):
        shop.measure([("a", "b", 1.5)])


def test_scan_plan_covers_the_pairs(shop):
    assert sum(step.pairs for step in shop.scan_plan("orders", columns=COLUMNS)) == 10


@pytest.mark.parametrize("jobs", [1, 3])
def test_scan_is_the_same_on_any_number_of_connections(shop, jobs):
    fractions = []
    found = shop.scan("orders", columns=COLUMNS, jobs=jobs, progress=fractions.append)
    expected = shop.query("SELECT * FROM pgdep.scan('orders', $1::text[])", [COLUMNS])
    assert [row.notes for row in found] == [row.pop("notes") for row in expected]
    assert found.to_dicts() == [pytest.approx(row) for row in expected]
    assert sum(fractions) == pytest.approx(1, abs=0.01)


def test_more_jobs_than_pairs(db, pairs):
    assert db.scan("t", columns=["a", "b"], jobs=4) == db.scan("t", columns=["a", "b"])


def test_workers_share_a_snapshot_and_the_callers_settings(db, conn, pairs):
    db.query("SET TimeZone = 'Asia/Tokyo'")
    query = "SELECT count(*), current_setting('TimeZone') AS zone, pg_backend_pid() AS pid FROM t"
    with workers(db._client, 3, "t") as pool:
        conn.execute("DELETE FROM t")
        seen = [client.query(query)[0] for client in pool.clients]
    assert {(row["count"], row["zone"]) for row in seen} == {(60, "Asia/Tokyo")}
    assert len({row["pid"] for row in seen}) == 3
    assert all(client.connection.closed for client in pool.clients)


def test_one_workers_error_stops_the_others(db, pairs):
    with (
        workers(db._client, 2, "t") as pool,
        pytest.raises(pgdep.BadInput, match="division by zero"),
    ):
        pool.map(lambda client, query: client.query(query), ["SELECT pg_sleep(600)", "SELECT 1/0"])


@pytest.mark.parametrize(
    "change", ["DELETE FROM t WHERE c = 0", "CREATE TEMP TABLE t AS TABLE t LIMIT 40"]
)
def test_jobs_see_what_only_the_callers_session_sees(dsn, pairs, change):
    with psycopg.connect(dsn) as connection:
        connection.execute(change)
        assert {row.n for row in pgdep.connect(connection).scan("t", jobs=2)} == {40}


@pytest.mark.parametrize("name", ["Sales", "a.b", 'it\'s "100%" $1', "123"])
def test_names_are_taken_as_typed(db, conn, pairs, name):
    rename = sql.SQL("ALTER TABLE t RENAME a TO {0}; ALTER TABLE t RENAME TO {0}")
    conn.execute(rename.format(sql.Identifier(name)))
    assert db.tau(name, name, "b").tau == 1
    assert db.scan(f"public.{name}", jobs=2)[0].x == name


def test_wrong_names_get_a_suggestion(shop):
    with pytest.raises(pgdep.BadInput, match="Did you mean orders"):
        shop.scan("order")
    with pytest.raises(pgdep.BadInput, match=r"(?s)regoin.*region"):
        shop.tau("orders", "regoin", "churn")


def test_the_manuals_example_runs(shop, module_dsn):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    names = {"dsn": module_dsn}
    exec(page.split("```python")[1].split("```")[0], names)
    assert names["frame"].set_index(["x", "y"]).mu["product", "category"] > 0.99


def test_a_signal_that_reaches_a_workers_thread_still_interrupts(db, pairs):
    def task(client, _):
        client.query("SELECT pg_sleep(0.2)")
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        finished.append(client.query("SELECT pg_sleep(20)"))

    finished = []
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with workers(db._client, 2, "t") as pool, pytest.raises(KeyboardInterrupt):
            pool.map(task, [1])
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert finished == []
