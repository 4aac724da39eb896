"""Two real shard servers behind a partitioned table, against the same rows in one table."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import psycopg
import pytest
from agreement import assert_same
from clusters import attach, bytes_moved, relayed_server
from hypothesis import given, settings
from hypothesis import strategies as st

import pgdep

pytestmark = pytest.mark.engines

ROWS = 40_000
COLUMNS = """
    id int, half int, region text, churn boolean, price float8, tip numeric, day date,
    seen timestamptz, visits int
"""
GENERATED = f"""
    SELECT i, i % 2, (ARRAY['north', 'south', 'east', '', NULL])[1 + i % 5],
           hashint4(i) & 7 <= i % 5,
           CASE WHEN i % 101 = 0 THEN 'NaN' WHEN i % 103 > 0 THEN hashint4(-i) / 7e3::float8 END,
           CASE WHEN i % 5 < 2 THEN 0 ELSE (hashint4(i + 9) & 65535) / 100.0 END,
           CASE WHEN i = 5 THEN 'infinity' ELSE date '2024-01-01' + i % 400 END,
           timestamptz '2024-01-01 00:00+00' + i * interval '701 s', i % 4
    FROM generate_series(1, {ROWS}) AS i
"""
# Less than a byte a row, where a row of one boolean takes twelve.
COUNTS_ONLY = ROWS


@pytest.fixture(scope="module")
def shards():
    with relayed_server() as first, relayed_server() as second:
        for half, shard in enumerate((first, second)):
            shard.admin.execute(f"""
                CREATE TABLE part ({COLUMNS}); INSERT INTO part {GENERATED} WHERE i % 2 = {half};
                CREATE TABLE scratch (v float8, w int, y int)
            """)
        yield first, second


@pytest.fixture
def cluster(shards, admin, conn):
    """`single` holds every row. `orders` is sharded by range, and `listed` by list."""
    attach(admin, shards)
    conn.execute(f"""
        CREATE TABLE single ({COLUMNS}); INSERT INTO single {GENERATED};
        CREATE TABLE orders ({COLUMNS}) PARTITION BY RANGE (half);
        CREATE TABLE listed ({COLUMNS}) PARTITION BY LIST (half)
    """)
    for half in (0, 1):
        conn.execute(f"""
            CREATE FOREIGN TABLE orders_{half} PARTITION OF orders
                FOR VALUES FROM ({half}) TO ({half + 1})
                SERVER shard_{half} OPTIONS (table_name 'part');
            CREATE FOREIGN TABLE listed_{half} PARTITION OF listed FOR VALUES IN ({half})
                SERVER shard_{half} OPTIONS (table_name 'part')
        """)


@contextmanager
def moving_under(limit, shards):
    before = bytes_moved(shards)
    yield
    assert 0 < bytes_moved(shards) - before < limit


def plans_of(admin, query):
    """The plans that a statement really ran."""
    plans = []
    admin.add_notice_handler(lambda notice: plans.append(notice.message_primary))
    admin.execute("""
        LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
        SET auto_explain.log_nested_statements = on; SET auto_explain.log_level = notice;
        SET auto_explain.log_verbose = on; SET auto_explain.log_analyze = on;
        SET auto_explain.log_format = json
    """)
    admin.execute(query)
    return [json.loads(plan[plan.index("{") :])["Plan"] for plan in plans]


def foreign_scans(plan):
    if plan["Node Type"] == "Foreign Scan" and plan.get("Actual Loops"):
        yield plan
    for child in plan.get("Plans", ()):
        yield from foreign_scans(child)


def assert_as_on_one_table(found, call, *arguments, **options):
    """Shards draw a sample of their own for default edges, so the one table is given theirs."""
    bins = {row.x: json.loads(row.x_bins) for row in found if row.x_bins}
    expected = call("single", *arguments, bins=bins, **options)
    assert_same(found, expected if isinstance(expected, pgdep.Result) else [expected])


def test_a_scan_equals_the_single_tables(cluster, db):
    columns = ["region", "churn", "price", "tip", "day", "seen", "visits"]
    assert_as_on_one_table(db.scan("orders", columns=columns), db.scan, columns=columns)
    found, expected = (
        [row.kind for row in db.describe(source, columns=columns)]
        for source in ("orders", "single")
    )
    assert found == expected


def test_searches_and_stored_runs_work_on_shards(cluster, shards, db):
    columns = ["region", "churn", "visits", "half"]
    drivers, network = partial(db.drivers, y="churn", unit=[]), partial(db.network, unit=[])
    for search in (drivers, network, db.functional_dependencies):
        with moving_under(COUNTS_ONLY, shards):
            found = search("orders", columns=columns)
        assert_same(found, search("single", columns=columns))
    with moving_under(COUNTS_ONLY, shards):
        db.refresh("orders", columns=columns, unit=[])
    assert db.query("SELECT DISTINCT n FROM pgdep.dependencies") == [{"n": ROWS}]


def test_the_order_of_time_is_followed_from_counts(cluster, shards, conn, db):
    for shard in shards:
        shard.admin.execute(
            """CREATE OR REPLACE VIEW drifting AS
               SELECT id, half, (hashint4(id % 400 / 9) & 3)::text AS region,
                      hashint4(-id % 400 / 11) > 0 AS churn, price, tip, day, seen, visits
               FROM part"""
        )
    for half in (0, 1):
        conn.execute(f"ALTER FOREIGN TABLE orders_{half} OPTIONS (SET table_name 'drifting')")
    result = db.tau("orders", "region", "churn")
    assert result.unit == "day" and result.naive_p < 1e-9 and result.p_value > 0.01
    joint = db.tau("orders", ["region", "visits"], "churn")
    assert (joint.unit, joint.p_value) == ("day", None) and joint.naive_p < 1e-9


def test_calls_that_read_rows_work_on_shards(cluster, db):
    few = {"where_sql": "id < 200"}
    found, expected = (
        sorted(
            (row.x_value, row.y_value) for row in db.violations(source, "visits", "churn", **few)
        )
        for source in ("orders", "single")
    )
    assert found == expected != []
    assert len(db.shuffle("orders", "visits", "churn", permutations=3, **few)) == 3
    columns = ["region", "churn", "tip"]
    assert_as_on_one_table(db.scan("orders", columns=columns, jobs=2), db.scan, columns=columns)
    assert "orders_1" in db.scan_plan("orders", columns=columns)[-1].query


def test_shards_are_read_in_slices_whatever_their_encoding(cluster, shards, admin, conn):
    name = "CASE WHEN id % 3 = 0 THEN 'é' ELSE 'e' END || id / 2 % 300"
    rows = f"SELECT {name} AS name, id / 7 % 9 AS kind, id % 5 = 0 AS flag, id % 2 AS half"
    rows += f", ARRAY[{name}] AS boxed FROM generate_series(1, 12000) AS id"
    shards[0].admin.execute(f"CREATE TABLE named AS {rows} WHERE id % 2 = 0")
    shards[1].admin.execute("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    with psycopg.connect(shards[1].dsn, dbname="latin") as latin:
        latin.execute(f"CREATE TABLE named AS {rows} WHERE id % 2 = 1")
    admin.execute("ALTER SERVER shard_1 OPTIONS (SET dbname 'latin')")
    conn.execute(f"""
        CREATE TABLE whole AS {rows}; CREATE TABLE named (LIKE whole) PARTITION BY RANGE (half);
        CREATE FOREIGN TABLE named_0 PARTITION OF named FOR VALUES FROM (0) TO (1)
            SERVER shard_0 OPTIONS (table_name 'named');
        CREATE FOREIGN TABLE named_1 PARTITION OF named FOR VALUES FROM (1) TO (2)
            SERVER shard_1 OPTIONS (table_name 'named');
        CREATE TABLE names AS SELECT DISTINCT name, length(name) AS size FROM whole; ANALYZE names
    """)
    calls = [
        "n, x_levels, pdep, mu, naive_p FROM pgdep.tau('{}', 'name', 'kind', unit => '{{}}')",
        "n, pdep, mu FROM pgdep.tau('{}', 'boxed', 'kind', unit => '{{}}')",
        "x_value, y_value, n FROM pgdep.counts('{}', 'name', 'kind')",
        """mu, p_value, parents, children, orphans FROM pgdep.related(
               'names', 'size', '{}', 'kind', via => '{{name}}', parent_key => '{{name}}')""",
    ]
    expected = [conn.execute("SELECT " + call.format("whole")).fetchall() for call in calls]
    for limit in ("_many_cells", "_many_entities"):
        admin.execute(f"CREATE OR REPLACE FUNCTION pgdep.{limit}() RETURNS int STABLE RETURN 200")
    conn.execute("DISCARD PLANS")
    for call, wanted in zip(calls, expected, strict=True):
        found = conn.execute("SELECT " + call.format("named")).fetchall()
        assert found == [pytest.approx(row) for row in wanted], call

    # Shards select a slice themselves where all are in UTF-8.
    plans = plans_of(admin, "SELECT " + calls[0].format("named_0"))
    sliced = [scan for plan in plans for scan in foreign_scans(plan) if scan["Actual Loops"] > 1]
    assert sliced
    assert all("hashtext" in scan["Remote SQL"] for scan in sliced)
    assert all("GROUP BY" in scan["Remote SQL"] for scan in sliced)


def test_plans_show_counts_from_concurrent_shards(cluster, admin):
    plans = plans_of(admin, "SELECT * FROM pgdep.tau('orders', 'price', 'churn', unit => '{}')")
    scans = [scan for plan in plans for scan in foreign_scans(plan) if scan["Actual Rows"]]
    assert len(scans) >= 6
    for scan in scans:
        assert scan["Relations"].startswith("Aggregate on")
        assert scan["Async Capable"]
        assert scan["Actual Rows"] < 3000
    assert "CASE WHEN" in scans[-1]["Remote SQL"]
    assert scans[-1]["Actual Rows"] == 12 * 2


@pytest.mark.parametrize("statistics", ["RESET ALL", "ANALYZE orders, orders_0, orders_1"])
def test_options_and_bins_move_only_counts(cluster, shards, db, statistics):
    db.connection.execute(statistics)
    db.connection.execute("SET TimeZone = 'America/New_York'")
    for x, options in [
        (["region", "visits"], {"nulls": "drop"}),
        ("region", {"given": "visits", "where_sql": "id > 100 AND region <> 'east'"}),
        ("region", {"weight": "visits"}),
        ("region", {"bins": {"region": {"cold": ["north"], "warm": ["south", ""]}}}),
        ("price", {"bins": {"price": [-1000, 0, 2.5]}}),
        ("id", {"bins": {"id": {"few": "[1,99.5]", "many": "(200,)"}}}),
        *(("seen", {"bins": {"seen": part}}) for part in ("hour", "dow", "month", "year")),
        *(("day", {"bins": {"day": part}}) for part in ("dow", "year")),
    ]:
        with moving_under(COUNTS_ONLY / 5, shards):
            found = db.tau("orders", x, "churn", unit=[], **options)
        assert_same([found], [db.tau("single", x, "churn", unit=[], **options)])


def test_a_zone_named_like_an_abbreviation_keeps_its_summer_time(cluster, db):
    db.connection.execute("SET TimeZone = 'CET'")
    found, expected = (
        db.counts(source, "seen", "churn", bins={"seen": "hour"}) for source in ("orders", "single")
    )
    assert_same(found, expected)


def test_a_foreign_table_alone_counts_on_its_server(cluster, shards, db):
    with moving_under(COUNTS_ONLY / 5, shards):
        found = db.counts("orders_1", "region", "churn")
    assert_same(found, db.counts("single", "region", "churn", where_sql="half = 1"))


def test_quantiles_move_far_less_than_the_values(cluster, shards, db):
    with moving_under(ROWS * 30 / 5, shards):
        cells = db.counts("orders", "price", "churn")
    sizes = [cell.x_total for cell in cells if cell.x_value not in (None, "NaN")]
    assert sizes == pytest.approx([ROWS / 10] * 20, rel=0.5)


def test_local_partitions_and_nested_ones_are_added(cluster, conn, db):
    conn.execute("""
        CREATE TABLE near PARTITION OF orders DEFAULT PARTITION BY HASH (id);
        CREATE TABLE near_0 PARTITION OF near FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        INSERT INTO near SELECT id, 2, 'west', churn, price * 2 FROM single WHERE id < 9000;
        INSERT INTO single SELECT * FROM near
    """)
    columns = ["region", "churn", "price"]
    assert_as_on_one_table(db.scan("orders", columns=columns), db.scan, columns=columns)


def test_filters_that_no_shard_can_run_give_the_same_answer(cluster, db):
    for where_sql in ("public.{}.id > 50", "{}.seen < now()", "id IN (SELECT id FROM orders_0)"):
        found = db.tau("orders", "tip", "churn", where_sql=where_sql.format("orders"))
        assert_as_on_one_table(
            [found], db.tau, "tip", "churn", where_sql=where_sql.format("single")
        )
    assert db.tau("orders", "tip", "churn", where_sql="half = 7").status == "empty"


def test_a_type_that_no_shard_is_sent_gives_the_same_answer(cluster, conn, db):
    conn.execute("""
        CREATE TYPE side AS ENUM ('north', 'south', 'east', '');
        CREATE DOMAIN amount AS float8
    """)
    for table in ("orders", "single"):
        conn.execute(
            f"ALTER TABLE {table} DROP region, ADD region side, DROP price, ADD price amount"
        )
    conn.execute("TRUNCATE single; INSERT INTO single TABLE orders")
    assert_as_on_one_table([db.tau("orders", "price", "region")], db.tau, "price", "region")


def test_a_sample_is_drawn_on_the_shards(cluster, shards, db):
    with moving_under(COUNTS_ONLY / 5, shards):
        drawn = db.tau("orders", "region", "churn", sample=0.25, seed=1, unit=[])
    assert drawn.n == pytest.approx(ROWS / 4, rel=0.05)
    assert db.tau("orders", "visits", "day", sample=0.25, seed=1).n == drawn.n
    assert db.tau("orders", "region", "churn", sample=0.25, seed=2).mu != drawn.mu


def test_a_shards_view_can_be_sampled(cluster, shards, conn, db):
    shards[0].admin.execute("CREATE OR REPLACE VIEW viewed AS SELECT * FROM part")
    conn.execute("ALTER FOREIGN TABLE orders_0 OPTIONS (SET table_name 'viewed')")
    drawn = db.tau("orders", "region", "churn", sample=0.25)
    assert drawn.n == pytest.approx(ROWS / 4, rel=0.05)


def test_bad_weights_on_one_shard_are_refused(cluster, db):
    with pytest.raises(pgdep.BadInput, match='the weight "tip" holds'):
        db.tau("orders", "region", "churn", weight="tip")


def test_the_parents_privileges_apply(cluster, shards, conn, db, make_role):
    bob = pgdep.connect(make_role("bob"))
    conn.execute("GRANT SELECT ON orders_0, orders_1 TO bob")
    with pytest.raises(pgdep.PermissionDenied):
        bob.tau("orders", "region", "churn")
    conn.execute("GRANT SELECT (region, churn) ON orders TO bob")
    with pytest.raises(pgdep.PermissionDenied):
        bob.tau("orders", "visits", "churn")
    with pytest.raises(pgdep.PermissionDenied):
        bob.tau("orders", "region", "churn", where_sql="visits = 1")
    with moving_under(COUNTS_ONLY / 5, shards):
        assert_same(bob.scan("orders"), db.scan("single", columns=["region", "churn"]))


def test_a_grant_on_the_parent_is_enough(cluster, conn, db, make_role):
    bob, notices = make_role("bob"), []
    bob.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    conn.execute("GRANT SELECT ON orders TO bob")
    found = pgdep.connect(bob).tau("orders", "price", "churn")
    assert_as_on_one_table([found], db.tau, "price", "churn")
    assert "through the parent" in notices[0]


def test_the_parents_row_security_applies(cluster, shards, conn, db, make_role):
    bob = pgdep.connect(make_role("bob"))
    for parent in ("orders", "listed"):
        conn.execute(f"""
            GRANT SELECT ON {parent}, {parent}_0, {parent}_1 TO bob;
            ALTER TABLE {parent} ENABLE ROW LEVEL SECURITY;
            CREATE POLICY some_rows ON {parent} USING (visits < 3)
        """)
    found = bob.tau("orders", "tip", "churn")
    assert_as_on_one_table([found], db.tau, "tip", "churn", where_sql="visits < 3")
    with moving_under(COUNTS_ONLY / 5, shards):
        found = bob.counts("listed", "region", "churn")
    assert_same(found, db.counts("single", "region", "churn", where_sql="visits < 3"))


def test_a_shard_that_is_down_is_an_error(cluster, admin, conn, db):
    with relayed_server() as third:
        third.admin.execute(f"CREATE TABLE part ({COLUMNS})")
        admin.execute(f"ALTER SERVER shard_1 OPTIONS (SET host '{third.host}')")
        assert db.tau("orders", "region", "churn").n == ROWS / 2
    for options in ({}, {"sample": 0.5}, {"bins": {"visits": 2}}):
        with pytest.raises(pgdep.ConnectionFailed, match="shard_1"):
            db.tau("orders", "visits", "churn", **options)


def test_shards_work_at_once_and_each_keeps_one_snapshot(cluster, shards, conn, db):
    """Both shards are held at a gate, which both must reach. One then gains a row."""
    for shard, half in zip(shards, (0, 1), strict=True):
        shard.admin.execute("""
            CREATE OR REPLACE VIEW gated AS SELECT * FROM part
            WHERE (SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL);
            SELECT pg_advisory_lock(1)
        """)
        conn.execute(f"ALTER FOREIGN TABLE orders_{half} OPTIONS (SET table_name 'gated')")
    with ThreadPoolExecutor() as pool:
        scan = pool.submit(db.scan, "orders", columns=["region", "churn", "visits", "half"])
        deadline = time.monotonic() + 30
        waiting = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)"
        try:
            while not all(shard.admin.execute(waiting).fetchone()[0] for shard in shards):
                assert time.monotonic() < deadline
                time.sleep(0.01)
            shards[1].admin.execute("INSERT INTO part (id, half) VALUES (0, 1)")
        finally:
            for shard in shards:
                shard.admin.execute("SELECT pg_advisory_unlock(1)")
    shards[1].admin.execute("DELETE FROM part WHERE id = 0")
    assert {row.n for row in scan.result()} == {ROWS}


def test_quantiles_equal_the_single_tables_on_any_distribution(cluster, shards, conn, db):
    conn.execute("""
        CREATE TABLE alone (v float8, w int, y int); CREATE TABLE spread (LIKE alone);
        CREATE FOREIGN TABLE s0 () INHERITS (spread) SERVER shard_0 OPTIONS (table_name 'scratch');
        CREATE FOREIGN TABLE s1 () INHERITS (spread) SERVER shard_1 OPTIONS (table_name 'scratch')
    """)
    # A run is some rows that start at a value and rise by a step, on one shard or the parent.
    runs = st.tuples(
        st.sampled_from(["-Infinity", "-5", "0", "0.1", "7", "1e300", "NaN"]),
        st.sampled_from([0, 0, 1e-15, 0.01, 1]),
        st.sampled_from([1, 7, 20, 300, 2000]),
        st.sampled_from([0, 1, 1, 500]),
        st.integers(0, 2),
    )

    @settings(max_examples=40)
    @given(st.lists(runs, max_size=6), st.sampled_from([None, 2, 3, 25]), st.booleans())
    def check(runs, quantiles, weighted):
        homes = [(shards[0].admin, "scratch"), (shards[1].admin, "scratch"), (conn, "spread")]
        for home, table in [*homes, (conn, "alone")]:
            home.execute(f"TRUNCATE ONLY {table}")
        for start, step, rows, weight, place in runs:
            for home, table in (homes[place], (conn, "alone")):
                home.execute(f"""
                    INSERT INTO {table} SELECT '{start}'::float8 + i * {step}, {weight}, i % 2
                    FROM generate_series(1, {rows}) AS i
                """)
        options = {"bins": quantiles and {"v": quantiles}, "weight": "w" if weighted else None}
        assert_same(*([db.tau(source, "v", "y", **options)] for source in ("spread", "alone")))

    check()
