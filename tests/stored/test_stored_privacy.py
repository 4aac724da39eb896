import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege
from storing import ORDERS, VIEWS, everything, one, refresh, rows, sees_all

import pgdep

pytestmark = pytest.mark.usefixtures("orders")


def test_results_follow_the_right_to_read_the_table(conn, bob):
    refresh(conn, times=2)
    assert everything(bob) == {}
    conn.execute("GRANT SELECT ON orders TO bob")
    assert sees_all(bob, conn)
    conn.execute("REVOKE SELECT ON orders FROM bob")
    assert everything(bob) == {}


def test_column_grants_show_only_those_columns(conn, bob):
    refresh(conn, """'orders', bins => '{"secret": {"quiet": ["hush1"]}, "region": [1]}'""", 2)
    conn.execute("GRANT SELECT (region, churn) ON orders TO bob")
    seen = everything(bob)
    assert set(seen) >= set(VIEWS)
    assert [view for view in seen if "hush" in seen[view] or "quiet" in seen[view]] == []
    assert [view for view in seen if "channel" in seen[view]] == ["runs"]
    # A q-value would tell of the hidden pairs' p-values.
    assert rows(bob, "SELECT x, y, q_value FROM pgdep.dependencies ORDER BY x") == [
        {"x": "churn", "y": "region", "q_value": None},
        {"x": "region", "y": "churn", "q_value": None},
    ]


@pytest.mark.parametrize(
    "option",
    [
        "given => '{channel}'",
        "weight => 'channel'",
        "unit => '{channel}'",
        "where_sql => 'channel > 0'",
        "sample => 0.9",
    ],
)
def test_a_column_used_by_an_option_is_needed_too(option, conn, bob):
    refresh(conn, f"'orders', '{{region, churn}}', {option}", 2)
    conn.execute("GRANT SELECT (region, churn) ON orders TO bob")
    assert everything(bob) == {}
    conn.execute("GRANT SELECT ON orders TO bob")
    assert sees_all(bob, conn)


@pytest.mark.parametrize(("unit", "hidden"), [("i % 150", "patient"), ("current_date + i", "day")])
def test_a_discovered_unit_or_order_needs_its_column(unit, hidden, conn, bob):
    conn.execute(f"""
        CREATE TABLE visits AS
        SELECT {unit} AS {hidden}, i % 150 < 75 AS a, i % 150 BETWEEN 20 AND 99 AS b, i % 7 AS c
        FROM generate_series(1, 1500) AS i;
        GRANT SELECT (a, b, c) ON visits TO bob
    """)
    refresh(conn, "'visits', '{a, b, c}'", 2)
    assert hidden in one(conn, "SELECT unit FROM pgdep.dependencies WHERE x = 'a' AND y = 'b'")
    seen = everything(bob)
    assert hidden not in str(seen)
    test = "SELECT mu, p_value, note FROM pgdep.dependencies WHERE x = 'a' AND y = 'b'"
    assert bob.execute(test).fetchall() == [(one(conn, test), None, None)]
    conn.execute("GRANT SELECT ON visits TO bob")
    assert sees_all(bob, conn)


def test_a_json_key_goes_by_its_column(conn, bob):
    conn.execute("""
        ALTER TABLE orders ADD attrs jsonb;
        UPDATE orders SET attrs = jsonb_build_object('hush_plan', secret);
        GRANT SELECT (region, churn) ON orders TO bob
    """)
    refresh(conn, times=2)
    seen = everything(bob)
    assert "dependencies" in seen and "hush" not in str(seen)
    conn.execute("GRANT SELECT (attrs) ON orders TO bob")
    assert one(bob, "SELECT count(*) FROM pgdep.count_tables WHERE x = 'attrs.hush_plan'") == 18


@pytest.mark.parametrize(
    ("where_sql", "is_open"),
    [
        ("""channel IN (1, 2) AND "secret" NOT LIKE 'it''s (%' OR Region >= 1.5""", True),
        ("lower(secret) <> '' AND now() > date '2020-01-01' - interval '1 day'", True),
        ("region IN (SELECT id FROM watched)", False),
        ("region IN (TABLE watched)", False),
        ("channel(region)", False),
        ("secret <> current_user", False),
        ("query_to_xml('TABLE watched', true, true, '')::text LIKE '%' || region || '%'", False),
        ("secret <> '' /* ' */ AND region IN (TABLE watched) /* ' */", False),
    ],
)
def test_a_filter_that_may_read_more_than_its_row_is_private(where_sql, is_open, conn, db, bob):
    conn.execute("""
        CREATE TABLE watched AS SELECT 1 AS id;
        CREATE FUNCTION channel(int) RETURNS boolean RETURN $1 IN (TABLE watched);
        GRANT SELECT ON orders TO bob
    """)
    db.refresh("orders", where_sql=where_sql)
    assert bool(everything(bob)) == is_open


def test_row_security_hides_results_both_ways(conn, bob, make_role):
    carol = make_role("carol")
    conn.execute("""
        GRANT SELECT ON orders TO bob, carol; ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON orders USING (region = length(current_user) % 4)
    """)
    refresh(conn)
    assert everything(bob) == {}
    refresh(bob)
    assert one(bob, "SELECT array_agg(n) FROM pgdep.runs") == [60]
    assert everything(carol) == {}
    assert one(conn, "SELECT n FROM pgdep.dependencies") == 240


@pytest.mark.parametrize(
    ("definition", "is_open"),
    [
        ("VIEW derived AS TABLE orders", False),
        ("MATERIALIZED VIEW derived AS TABLE orders", True),
        (
            """TABLE derived (LIKE orders) PARTITION BY LIST (region);
               CREATE TABLE part PARTITION OF derived DEFAULT; INSERT INTO derived TABLE orders""",
            True,
        ),
    ],
    ids=["view", "materialized view", "partitioned table"],
)
def test_a_view_may_answer_differently_for_each_role(definition, is_open, conn, bob):
    conn.execute(f"CREATE {definition}; GRANT SELECT ON derived TO bob")
    refresh(conn, "'derived'")
    assert bool(everything(bob)) == is_open


def test_a_foreign_part_makes_a_table_private(conn, admin, bob):
    admin.execute("""
        CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
        CREATE FOREIGN TABLE far () INHERITS (orders) SERVER files OPTIONS (filename '/dev/null');
        GRANT SELECT ON orders, far TO PUBLIC
    """)
    refresh(conn)
    refresh(conn, "'far'")
    assert everything(bob) == {}


@pytest.mark.parametrize(
    "change",
    [
        "DROP TABLE orders",
        f"DROP TABLE orders; {ORDERS}; GRANT SELECT ON orders TO bob",
        f"ALTER TABLE orders RENAME TO old; REVOKE ALL ON old FROM bob; {ORDERS};"
        "GRANT SELECT ON orders TO bob",
        "REVOKE USAGE ON SCHEMA public FROM PUBLIC",
    ],
    ids=["dropped", "re-created", "swapped", "schema closed"],
)
def test_a_name_alone_gives_no_access(change, conn, admin, bob):
    conn.execute("GRANT SELECT ON orders TO bob")
    refresh(conn, times=2)
    admin.execute(change)
    assert everything(bob) == {}
    assert set(VIEWS) <= set(everything(conn))


def test_making_a_table_of_the_old_name_gives_no_access(conn, bob):
    refresh(conn)
    conn.execute("DROP TABLE orders")
    bob.execute(ORDERS)
    assert everything(bob) == {}
    assert one(bob, "SELECT pgdep.forget('orders')") == 0


@pytest.mark.parametrize(
    "change", ["RENAME secret TO hidden", "DROP secret"], ids=["renamed", "dropped"]
)
def test_a_new_column_of_the_old_name_gives_no_access(change, conn, bob):
    refresh(conn)
    conn.execute(f"ALTER TABLE orders {change}; ALTER TABLE orders ADD secret text")
    conn.execute("GRANT SELECT (region, churn, secret) ON orders TO bob")
    assert one(bob, "SELECT array_agg(DISTINCT x) FROM pgdep.count_tables") == ["churn", "region"]


def test_runs_follow_a_renamed_role_and_not_a_new_one_of_its_name(conn, admin, bob, dsn):
    conn.execute("CREATE VIEW v AS TABLE orders; GRANT SELECT ON v TO bob")
    refresh(bob, "'v'")
    admin.execute("ALTER ROLE bob RENAME TO robert")
    assert one(bob, "SELECT author FROM pgdep.runs") == "robert"
    admin.execute("DROP OWNED BY robert; DROP ROLE robert; CREATE ROLE bob LOGIN")
    with psycopg.connect(dsn, user="bob", autocommit=True) as namesake:
        assert everything(namesake) == {}
    assert one(admin, "SELECT author FROM pgdep.runs") == "bob"
    with pgdep.connect(f"{dsn} user=installer") as owner:
        assert owner.forget("v") == 1


def test_a_readers_own_function_plan_and_statistics_tell_nothing(conn, admin, bob):
    refresh(conn, times=2)
    admin.execute("ANALYZE")
    bob.execute("""
        CREATE FUNCTION shout(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001
        AS $$ BEGIN RAISE 'saw %', $1; END $$
    """)
    for view in VIEWS:
        assert rows(bob, f"SELECT FROM pgdep.{view} AS t WHERE shout(t::text)") == []
    plan = "EXPLAIN (ANALYZE, TIMING off, SUMMARY off, BUFFERS off) SELECT * FROM pgdep.{} = {}"
    for test in ("runs WHERE n", "dependency_history WHERE n"):
        right, wrong = (str(rows(bob, plan.format(test, guess))) for guess in (240, 777))
        assert right.replace("= 240", "= 777") == wrong
    assert rows(bob, "SELECT attname FROM pg_stats WHERE schemaname = 'pgdep'") == []


def test_sharing_covers_past_and_future_runs_until_it_is_taken_back(conn, db, admin, bob):
    admin.execute("CREATE ROLE bi; GRANT bi TO bob")
    conn.execute("CREATE VIEW v AS TABLE orders")
    db.refresh("v")
    db.share("v", "bi")
    db.share("v", "BI")
    conn.execute("DROP VIEW v; CREATE VIEW v AS TABLE orders")
    db.refresh("v")
    assert sees_all(bob, conn)
    assert [(share.author, share.reader) for share in db.shares()] == [("analyst", "bi")]
    db.refresh("orders")
    assert one(bob, "SELECT array_agg(DISTINCT source_name) FROM pgdep.runs") == ["v"]

    assert one(bob, "SELECT pgdep.unshare('v', 'bi')") is False
    assert db.unshare("v", "bi") is True
    assert everything(bob) == {}


@pytest.mark.parametrize(
    "loss",
    [
        "REVOKE ALL ON orders FROM bob",
        "REVOKE USAGE ON SCHEMA public FROM PUBLIC",
        "ALTER TABLE orders ENABLE ROW LEVEL SECURITY",
        "ALTER TABLE orders ADD other int; REVOKE ALL ON orders FROM bob;"
        "GRANT SELECT (other) ON orders TO bob",
        "REVOKE ALL ON orders FROM bob; ALTER TABLE orders RENAME TO sales",
        "REVOKE ALL ON orders FROM bob; DROP TABLE orders",
    ],
)
def test_a_share_covers_only_its_authors_runs_while_the_author_could_compute_them(
    loss, conn, admin, bob, make_role
):
    carol = make_role("carol")
    conn.execute("GRANT SELECT (region, churn) ON orders TO bob")
    refresh(conn)
    bob.execute("SELECT pgdep.share('orders', 'public')")
    assert everything(carol) == {}
    bobs = refresh(bob, "'orders', where_sql => 'region > 0'")
    assert one(carol, "SELECT array_agg(run_id) FROM pgdep.runs") == [bobs]
    admin.execute(loss)
    assert everything(carol) == {}


@pytest.mark.parametrize("source", ["orders", "as_invoker"])
def test_a_share_of_a_run_under_a_policy_lasts_as_long_as_that_policy(source, conn, bob, make_role):
    carol = make_role("carol")
    conn.execute("""
        CREATE VIEW as_invoker WITH (security_invoker) AS TABLE orders;
        GRANT SELECT ON orders, as_invoker TO bob; ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON orders TO bob USING (region < 2)
    """)
    bob.execute(f"SELECT pgdep.refresh('{source}'), pgdep.share('{source}', 'carol')")
    conn.execute("CREATE POLICY others ON orders TO carol USING (true)")
    assert one(carol, "SELECT n FROM pgdep.runs") == 120
    conn.execute("ALTER POLICY own ON orders USING (false)")
    assert everything(carol) == {}


@pytest.mark.parametrize("rights", ["SELECT ON orders", "pg_read_all_data, pg_write_all_data"])
def test_no_role_can_change_or_delete_anothers_runs(rights, conn, admin, bob):
    admin.execute(f"GRANT {rights} TO bob")
    refresh(conn, times=2)
    before = everything(conn)
    assert one(bob, "SELECT pgdep.forget('orders')") == 0
    bob.execute("""INSERT INTO pgdep._errands
                   VALUES ('forget', 'public', 'orders', NULL, 0, 'analyst'::regrole)""")
    for statement in (
        "DELETE FROM pgdep._stored_runs",
        "UPDATE pgdep._stored_runs SET n = 1",
        "INSERT INTO pgdep._stored_runs (run_id) VALUES (99)",
        "INSERT INTO pgdep._stored_pairs (run_id, x, y) VALUES (2, 'a', 'b')",
        "DELETE FROM pgdep._stored_cells",
        "TRUNCATE pgdep._stored_columns",
        "UPDATE pgdep._stored_links SET relation = 'pg_am'",
        """INSERT INTO pgdep._stored_shares VALUES
           ('public', 'orders', pgdep._named_role('analyst'), pgdep._named_role('bob'))""",
        """CREATE VIEW mine AS TABLE pgdep._new_runs; CREATE TRIGGER t INSTEAD OF INSERT ON mine
           FOR EACH ROW EXECUTE FUNCTION pgdep._write_new_run(); INSERT INTO mine VALUES (NULL)""",
        """CREATE VIEW mine AS TABLE pgdep._errands; CREATE TRIGGER t INSTEAD OF INSERT ON mine
           FOR EACH ROW EXECUTE FUNCTION pgdep._run_errand(); INSERT INTO mine VALUES (NULL)""",
        "SELECT pgdep._forget('analyst'::regrole, 'public', 'orders', 0)",
    ):
        with pytest.raises(InsufficientPrivilege):
            bob.execute(statement)
    assert everything(conn) == before


def test_rows_handed_in_never_become_a_tables_results(conn, bob):
    conn.execute("GRANT SELECT ON orders TO bob")
    refresh(conn)
    handed_in = """
        INSERT INTO pgdep._new_runs (source, run, pairs)
        SELECT %s::regclass, jsonb_populate_record(NULL::pgdep._stored_runs, jsonb_build_object(
                   'source_schema', 'public', 'source_name', 'orders', 'max_cells', 0,
                   'source_id', 'orders'::regclass::oid,
                   'author', pgdep._named_role('analyst'))),
               ARRAY[json_populate_record(NULL::pgdep.dependency, '{"x":"a","y":"b","mu":0.7}')]
    """
    bob.execute(handed_in, ["orders"])
    bob.execute(handed_in, [None])
    forged = "SELECT DISTINCT author FROM pgdep.dependency_history WHERE x = 'region' ORDER BY 1"
    assert conn.execute(forged).fetchall() == [("analyst",), ("bob",)]
    assert rows(conn, "SELECT FROM pgdep.dependency_history WHERE x = 'a'") == []
    assert rows(bob, "SELECT source_schema, author FROM pgdep.dependencies WHERE mu = 0.7") == [
        {"source_schema": "pg_external", "author": "bob"}
    ]


def test_an_authors_own_operators_do_not_shape_what_others_see(conn, bob):
    conn.execute("GRANT SELECT ON orders TO bob")
    bob.execute("""
        CREATE FUNCTION never(int, numeric) RETURNS boolean RETURN false;
        CREATE OPERATOR >= (LEFTARG = int, RIGHTARG = numeric, FUNCTION = never)
    """)
    refresh(bob, "'orders', where_sql => 'region >= 0.0'")
    assert one(conn, "SELECT n FROM pgdep.runs") == 240


def test_a_label_is_its_authors_until_shared(db, bob):
    db.store_run("orders", db.scan("orders"))
    assert everything(bob) == {}
    db.share("pg_external.orders", "bob")
    assert one(bob, "SELECT count(*) FROM pgdep.dependencies") == 12


def test_a_filter_runs_only_as_its_author_and_only_during_refresh(conn, admin, bob):
    conn.execute("GRANT SELECT ON orders TO bob")
    bob.execute("""
        CREATE FUNCTION as_bob() RETURNS boolean LANGUAGE plpgsql AS $$
        BEGIN ASSERT current_user = 'bob'; RETURN true; END $$
    """)
    refresh(bob, "'orders', where_sql => 'as_bob()'", 2)
    bob.execute("SELECT pgdep.share('orders', 'analyst')")
    assert sees_all(conn, bob) and sees_all(admin, bob)
