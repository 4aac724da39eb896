import psycopg
import pytest
from storing import VIEWS, everything, one, refresh, rows

import pgdep

pytestmark = pytest.mark.usefixtures("orders")

MIXED = """
    CREATE TABLE mixed AS
    SELECT i AS id, nullif(i % 3, 0) AS a, CASE WHEN i % 7 > 0 THEN 'v' || i % 4 END AS b,
           (i * 37 % 101) / 7.0::float8 AS price, 1 AS same, NULL::int AS nothing,
           '{}'::json AS document, 1 + i % 2 AS w
    FROM generate_series(1, 210) AS i
"""
OPTIONS = [
    {},
    {"nulls": "drop"},
    {"given": ["a"], "columns": ["b", "price", "w"]},
    {"weight": "w", "bins": {"price": [3, 12]}, "where_sql": "id > 10"},
    {"sample": 0.5, "seed": 3},
]


def as_scanned(row):
    return {name: row.to_dict()[name] for name in pgdep.Dependency.attributes()}


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_run_holds_what_scan_and_counts_give(options, conn, db):
    conn.execute(MIXED)
    run_id = db.refresh("mixed", **options)

    stored = {(row.x, row.y): row for row in db.dependencies("mixed")}
    scanned = db.scan("mixed", **options)
    assert len(stored) == len(scanned) == db.runs().one().pairs
    for row in scanned:
        assert as_scanned(stored[row.x, row.y]) == pytest.approx(row.to_dict())
    assert {(r.source_schema, r.source_name, r.run_id) for r in stored.values()} == {
        ("public", "mixed", run_id)
    }
    row_options = {k: v for k, v in options.items() if k not in ("given", "columns")}
    for x, y in [("b", "price"), ("price", "b")]:
        cells = db.count_tables("mixed", x, y)
        assert [
            {name: cell.to_dict()[name] for name in pgdep.Cell.attributes()} for cell in cells
        ] == (db.counts("mixed", x, y, **row_options).to_dicts())


def test_cells_sort_as_their_values_do(conn, db):
    conn.execute("""
        CREATE TYPE size AS ENUM ('small', 'medium', 'large');
        CREATE TABLE sorted AS
        SELECT (enum_range(NULL::size))[1 + k] AS size, 100 - k * 46 AS whole, k * 4.5 + 2 AS part,
               k * interval '9 days' AS wait, date '999-01-01' + 400 * k AS day, ARRAY[k] AS list,
               chr(97 + k) AS word, i % 2 = 0 AS flag
        FROM generate_series(1, 3000) AS i, LATERAL (SELECT nullif(ceil(log(i))::int % 4, 3)) t (k)
    """)
    db.refresh("sorted", bins={"day": "year"})
    for x in ("size", "whole", "part", "wait", "day", "list", "word"):
        counted = db.counts("sorted", x, "flag", bins={"day": "year"})
        assert [(c.x_value, c.y_value, c.n) for c in db.count_tables("sorted", x, "flag")] == [
            (c.x_value, c.y_value, c.n) for c in counted
        ]


def test_a_foreign_key_gives_stored_rows_their_unit(conn, db):
    conn.execute("""
        CREATE TABLE customers AS SELECT i AS id FROM generate_series(0, 39) AS i;
        ALTER TABLE customers ADD PRIMARY KEY (id);
        CREATE TABLE visits (customer int REFERENCES customers, tier int, late boolean);
        INSERT INTO visits SELECT i % 40, i % 40 % 2, i % 40 IN (0, 1, 2, 4, 6, 8)
        FROM generate_series(1, 400) AS i
    """)
    db.refresh("visits")
    stored = db.dependencies("visits", "tier", "late").one()
    assert stored.unit == "customer"
    assert stored.p_value == pytest.approx(db.tau("visits", "tier", "late").p_value)


@pytest.mark.parametrize("columns", [None, ["a", "b"]], ids=["some complete", "none complete"])
@pytest.mark.parametrize(("nulls", "extra"), [("level", 1), ("drop", 0)])
def test_columns_have_their_own_levels_and_nulls(columns, nulls, extra, conn, db):
    conn.execute(MIXED)
    db.refresh("mixed", columns=columns, nulls=nulls)
    expected = {
        "a": ("integer", 2 + extra, 70, "ok"),
        "b": ("text", 4 + extra, 30, "ok"),
        "id": ("integer", 210, 0, "key"),
        "price": ("double precision", 10, 0, "ok"),
        "same": ("integer", 1, 0, "constant"),
        "nothing": ("integer", extra, 210, "constant" if extra else "empty"),
        "document": ("json", None, 0, "unsupported"),
        "w": ("integer", 2, 0, "ok"),
    }
    assert {
        c.column_name: (c.data_type, c.levels, c.null_rows, c.status) for c in db.columns()
    } == {name: expected[name] for name in columns or expected}
    assert db.runs().one().n == 210


@pytest.mark.parametrize(
    ("query", "n", "pairs"),
    [("SELECT 1 AS a, 2 AS b WHERE false", 0, 2), ("SELECT 1 AS a", 1, 0)],
    ids=["no rows", "one column"],
)
def test_a_source_with_nothing_to_test_is_stored(query, n, pairs, conn, db):
    conn.execute(f"CREATE TABLE bare AS {query}")
    db.refresh("bare")
    assert [(run.n, run.pairs) for run in db.runs()] == [(n, pairs)]
    assert len(db.dependencies()) == pairs


def test_only_history_and_runs_show_earlier_runs(conn):
    first, second = refresh(conn), refresh(conn)
    for view in VIEWS:
        expected = [first, second] if view in ("dependency_history", "runs") else [second]
        assert one(conn, f"SELECT array_agg(DISTINCT run_id) FROM pgdep.{view}") == expected


def test_large_count_tables_and_long_values_are_left_out(conn, db):
    conn.execute("ALTER TABLE orders ADD essay text; UPDATE orders SET essay = repeat('e', 5000)")
    db.refresh("orders", max_cells=10)
    assert {(cell.x, cell.y) for cell in db.count_tables() if cell.x < cell.y} == {
        ("churn", "region"),
        ("channel", "churn"),
        ("churn", "secret"),
    }
    db.refresh("orders", max_cells=0)
    assert len(db.count_tables()) == 0 < len(db.dependencies())


def test_drift_skips_runs_that_are_not_comparable(conn, db):
    first = db.refresh("orders")
    assert db.drift() == []
    for options in [
        {"where_sql": "channel > 0"},
        {"nulls": "drop"},
        {"sample": 0.5},
        {"given": "channel"},
        {"bins": {"region": [1]}},
        {"weight": "channel"},
        {"unit": "channel"},
    ]:
        db.refresh("orders", **options)
        assert db.drift() == [], options
    db.refresh("orders", columns=["region", "channel"])
    assert [row.previous_run_id for row in db.drift()] == [first] * 2

    conn.execute("UPDATE orders SET churn = channel < 2")
    db.refresh("orders")
    assert {row.previous_run_id for row in db.drift()} == {first} and len(db.drift()) == 12
    change = db.drift("orders", "region", "churn").one()
    assert (change.previous_tau, change.tau, change.tau_change) == pytest.approx((1, 0, -1))
    assert change.mu_change == pytest.approx(-3 / 236 - 1)
    assert not change.bins_changed


def test_forget_keeps_the_newest_and_leaves_nothing_behind(conn, db, admin):
    conn.execute("CREATE TABLE other AS TABLE orders")
    other = refresh(conn, "'other'")
    newest = refresh(conn, times=4)
    assert one(conn, "SELECT pgdep.forget('orders'::regclass, 2)") == 2
    assert [run.run_id for run in db.runs()] == [newest, newest - 1, other]
    conn.execute("DROP TABLE orders")
    assert (db.forget("orders"), db.forget("public.other")) == (2, 1)
    assert everything(admin) == {}


@pytest.mark.parametrize(
    ("call", "sqlstate"),
    [
        ("refresh(NULL)", "22004"),
        ("refresh('orders', '{regoin}')", "42703"),
        ("refresh('orders', max_cells => -1)", "22023"),
        ("refresh('orders', where_sql => 'region >')", "42601"),
        ("forget('orders', -1)", "22023"),
        ("forget('orders', NULL)", "22023"),
        ("forget('no such')", "42P01"),
        ("share('orders', 'nobody')", "42704"),
        ("unshare('orders', 'nobody')", "42704"),
        ("store_run('', '{}')", "22023"),
        ("store_run('a', NULL)", "22023"),
        ("store_run('a', '{NULL}')", "22023"),
        ("store_run('a', '{}', '{}')", "22023"),
        ("""store_run('a', '{}', '[{"x": "a", "y": "b", "n": 1.5}]')""", "22023"),
        ("""store_run('a', '{}', '[{"x": "a", "y": "b", "n": 1}]')""", "22023"),
        ("""store_run('a', '{}', options => '{"source_id": 1}')""", "22023"),
    ],
)
def test_bad_input_gets_a_hint_and_loses_nothing(call, sqlstate, conn):
    refresh(conn, "'orders', '{region, churn}'")
    before = everything(conn)
    with pytest.raises(psycopg.Error) as refusal:
        conn.execute(f"SELECT pgdep.{call}")
    assert refusal.value.sqlstate == sqlstate and refusal.value.diag.message_hint
    assert everything(conn) == before


def test_odd_names_and_settings_change_nothing(conn, db, make_role):
    reader = make_role('Re"ad er')
    conn.execute('''
        CREATE SCHEMA "My $$"; CREATE TABLE "My $$"."Or.%s'ders" AS
        SELECT region AS "a, b", churn AS "ключ\n""" FROM orders
    ''')
    db.query("SET search_path = ''")
    name = "My $$.Or.%s'ders"
    db.refresh(name)
    db.share(name, 'Re"ad er')
    assert rows(reader, "SELECT x, y, tau FROM pgdep.dependencies ORDER BY tau DESC LIMIT 1") == [
        {"x": "a, b", "y": 'ключ\n"', "tau": 1}
    ]
    conn.execute('DROP SCHEMA "My $$" CASCADE')
    assert db.unshare(name, 'Re"ad er') and db.forget(name) == 1


def test_a_filter_uses_the_callers_search_path(conn, db):
    conn.execute("CREATE FUNCTION is_west(int) RETURNS boolean RETURN $1 = 0")
    db.refresh("orders", where_sql="is_west(region)")
    assert db.runs().one().n == 60


def test_results_from_elsewhere_fill_every_view(db):
    scanned, counts = db.scan("orders"), db.counts("orders", "region", "churn")
    for _ in range(2):
        db.store_run(
            "lake/orders", scanned, {("region", "churn"): counts}, engine="duckdb", unit=[]
        )
    run = db.runs("pg_external.lake/orders")[0]
    assert (run.source_schema, run.engine, run.n, run.unit) == ("pg_external", "duckdb", 240, "")
    assert {(r.x, r.y): as_scanned(r) for r in db.dependencies()} == {
        (r.x, r.y): r.to_dict() for r in scanned
    }
    assert [(c.x_value, c.y_value, c.n, c.lift) for c in db.count_tables(x="churn")] == [
        ("false", "2", 60, 2),
        ("false", "3", 60, 2),
        ("true", "0", 60, 2),
        ("true", "1", 60, 2),
    ]
    assert [column.levels for column in db.columns()] == [5, 2, 4, 3]
    assert {row.mu_change for row in db.drift()} == {0}
    assert db.forget("lake/orders") == 2
