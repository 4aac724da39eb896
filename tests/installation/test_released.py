"""What users built and stored with pgdep 0.1.1 outlasts an upgrade, and one more after it."""

import re
import runpy

import pytest
from releases import WAYS, catalog, contents, execute, first_release

import pgdep
from pgdep.bundle import Bundle

TABLES = """
    CREATE TABLE regions (id int PRIMARY KEY, coastal boolean);
    INSERT INTO regions SELECT i, i < 2 FROM generate_series(0, 3) AS i;
    CREATE TABLE orders AS
    SELECT i % 4 AS region, i % 4 < 2 OR i = 3 AS churn, nullif(i % 5, 0) AS channel
    FROM generate_series(1, 200) AS i;
    ALTER TABLE orders ADD FOREIGN KEY (region) REFERENCES regions;
    CREATE VIEW recent AS TABLE orders;
    GRANT SELECT (region, churn) ON orders TO analyst;
"""
RUNS = """
    SELECT pgdep.refresh('orders'), pgdep.refresh('orders'), pgdep.refresh('recent'),
           pgdep.share('recent', 'analyst'),
           pgdep.store_run('lake', ARRAY(SELECT pgdep.tau('orders', 'region', 'churn')),
                           '[{"x": "region", "y": "churn", "x_value": "0", "n": 5}]'),
           pgdep.share('lake', 'public');
"""
READING = [
    "tau('orders', 'channel', 'churn')",
    "tau('orders', ARRAY['channel'], 'churn', NULL, NULL, 'drop', NULL, '{}', 'region > 0', 1, 0)",
    "scan('orders', nulls => 'drop')",
    "scan_part('orders', 1, 2)",
    "ranked(ARRAY(SELECT pgdep.scan('orders')))",
    "counts('orders', 'region', 'churn')",
    "counts('orders', ARRAY['region'], 'churn')",
    "binary_rule('regions', 'coastal', 'id', 'true', '1', where_sql => 'id IN (1, 2)')",
    "scan_plan('orders')",
    "shuffle('orders', 'channel', 'churn', 3, 0.5, unit => '{}')",
    "related('regions', 'coastal', 'orders', 'churn')",
    "scan_related('regions')",
    "drivers('orders', 'churn')",
    "functional_dependencies('orders')",
    "violations('orders', 'region', 'churn')",
    "network('orders')",
    "suggest_statistics('orders')",
    "version()",
]
WRITING = [
    "refresh('orders')",
    "store_run('more', '{}')",
    "share('orders', 'analyst')",
    "unshare('orders', 'analyst')",
    "forget('more')",
]
SETTINGS = """
    CREATE VIEW measured AS SELECT (pgdep.measure(region, churn, 1)).mu FROM orders;
    CREATE TABLE kept AS SELECT scan FROM pgdep.scan('orders');
    REVOKE ALL ON FUNCTION pgdep.refresh FROM PUBLIC;
    REVOKE ALL ON FUNCTION pgdep.scan FROM PUBLIC;
    GRANT ALL ON FUNCTION pgdep.scan TO analyst WITH GRANT OPTION;
    REVOKE ALL ON pgdep.columns FROM PUBLIC;
"""
PUBLIC = """SELECT DISTINCT proname FROM pg_proc
            WHERE pronamespace = 'pgdep'::regnamespace AND proname !~ '^_' AND prokind = 'f'"""
VIEWS = "SELECT viewname FROM pg_views WHERE schemaname = 'pgdep' AND viewname !~ '^_'"
RETIRED = "SELECT DISTINCT proname FROM pg_proc WHERE proname ~ '^_retired_.*_tau'"

each_way = pytest.mark.parametrize(
    "way", [WAYS[0], *(pytest.param(way, marks=pytest.mark.slow) for way in WAYS[1:])]
)


@pytest.fixture(scope="module")
def release(released):
    return runpy.run_path(released / "pgdep/bundle.py")["Bundle"](released, "0.1.1", ())


def with_a_longer_tau(folder, version, earlier, arguments):
    """This checkout, where tau has more arguments and drops NULLs by default."""
    path = "sql/7_features/tau.sql"
    text, changed = re.subn(
        r"(?s)(FUNCTION pgdep\.tau\(.*?DEFAULT )'level'(.*?)(\) RETURNS)",
        rf"\1'drop'\2, {arguments}\3",
        (Bundle().root / path).read_text(encoding="utf-8"),
    )
    assert changed == 2
    return first_release(folder, {path: text}, version, (earlier,))


def put_to_use(dsn):
    """Returns the queries that show what is stored, through the user's own views."""
    calls = READING + WRITING
    assert {call.partition("(")[0] for call in calls} == {name for (name,) in execute(dsn, PUBLIC)}
    execute(dsn, TABLES + RUNS + SETTINGS + "CREATE SCHEMA calls")
    for number, call in enumerate(calls):
        rows = f"* FROM pgdep.{call}" if call in READING else f"count(*) FROM pgdep.{call}"
        execute(dsn, f"CREATE VIEW calls.v{number} AS SELECT {rows}")
    views = [view for (view,) in execute(dsn, VIEWS)]
    for view in views:
        execute(dsn, f"CREATE VIEW my_{view} AS TABLE pgdep.{view}")
    execute(dsn, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC")
    execute(dsn, "REVOKE SELECT ON orders, recent FROM PUBLIC")
    return [f"SELECT t::text FROM my_{view} AS t ORDER BY 1" for view in views]


def assert_views_equal_calls(dsn):
    for number, call in enumerate(READING):
        viewed, called = (
            execute(dsn, f"TABLE calls.v{number}"),
            execute(dsn, f"SELECT * FROM pgdep.{call}"),
        )
        assert viewed == [row[: len(viewed[0])] for row in called], call


def assert_privileges_are_kept(dsn):
    held = """SELECT proname, has_function_privilege('public', oid, 'EXECUTE'),
                     has_function_privilege('analyst', oid, 'EXECUTE WITH GRANT OPTION')
              FROM pg_proc WHERE proname IN ('drivers', 'refresh', 'scan') ORDER BY 1"""
    assert execute(dsn, held) == [
        ("drivers", True, False),
        ("refresh", False, False),
        ("scan", False, True),
    ]
    assert execute(dsn, "SELECT has_table_privilege('public', 'pgdep.columns', 'SELECT')") == [
        (False,)
    ]


@each_way
def test_an_upgrade_keeps_runs_shares_views_and_privileges(
    way, release, install_by, new_dsn, run_program
):
    dsn, restored = new_dsn(), new_dsn()
    install_by(way, dsn, release)
    stored = put_to_use(dsn)
    before = {user: contents(f"{dsn} user={user}", stored) for user in ("installer", "analyst")}
    assert all(all(seen.values()) for seen in before.values())

    install_by(way, dsn, Bundle())
    run_program("psql", "-X", "-vON_ERROR_STOP=1", restored, input=run_program("pg_dump", dsn))

    for database in (dsn, restored):
        assert {user: contents(f"{database} user={user}", stored) for user in before} == before
        assert execute(database, "SELECT count((scan).mu), count((scan).strength) FROM kept") == [
            (6, 0)
        ]
    assert_privileges_are_kept(dsn)
    assert_views_equal_calls(restored)
    for number in range(len(READING), len(READING + WRITING)):
        assert execute(restored, f"TABLE calls.v{number}") == [(1,)]
    assert execute(restored, "SELECT count(*) FROM pgdep.runs") == [(5,)]


def test_with_nothing_built_on_it_an_upgrade_equals_a_fresh_install(release, new_dsn):
    upgraded, fresh = new_dsn(), new_dsn()
    pgdep.install(upgraded, bundle=release)
    execute(upgraded, TABLES + RUNS)
    assert pgdep.install(upgraded) == "0.1.1"
    pgdep.install(fresh)
    # The first run gives the tables row security.
    execute(fresh, "SELECT pgdep.store_run('any', '{}')")
    assert catalog(upgraded) == catalog(fresh)


def test_an_upgrade_shows_each_role_what_it_saw(release, new_dsn, run_program):
    original, restored = new_dsn(), new_dsn()
    pgdep.install(original, bundle=release)
    execute(
        original,
        f"""{TABLES} CREATE TABLE masked AS TABLE orders; CREATE TABLE dropped AS TABLE orders;
        CREATE TABLE policed AS TABLE orders; CREATE POLICY p ON policed USING (region < 3);
        ALTER TABLE policed ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        SELECT pgdep.refresh(name::regclass), pgdep.refresh(name::regclass)
        FROM unnest('{{orders, masked, dropped, policed}}'::text[]) AS name;
        SELECT pgdep.share('policed', 'analyst'), pgdep.share('dropped', 'analyst');
        DROP TABLE masked, dropped;
        CREATE TABLE masked (LIKE orders); GRANT SELECT ON masked TO analyst""",
    )
    script = run_program("pg_dump", f"{original} user=postgres")
    run_program("psql", "-X", "-vON_ERROR_STOP=1", f"{restored} user=postgres", input=script)
    seen = "SELECT source_name, count(*) FROM pgdep.drift GROUP BY 1 ORDER BY 1"
    expected = [("dropped", 6), ("orders", 2), ("policed", 6)]
    for dsn in (original, restored):
        assert execute(dsn, seen, user="analyst") == expected
        pgdep.install(dsn)
        assert execute(dsn, seen, user="analyst") == expected


def test_a_new_treatment_of_columns_is_no_drift(release, new_dsn):
    dsn = new_dsn()
    pgdep.install(dsn, bundle=release)
    execute(
        dsn,
        """CREATE TABLE homes AS
           SELECT i % 3 AS size, i % 6 < 2 AS sold, 100000 + i % 3 * 150000 + i * 7 AS price,
                  i * 37 % 101 / 7.0 AS area, i % 390 || '@example.com' AS email,
                  jsonb_build_object('plan', i % 2) AS attrs
           FROM generate_series(1, 400) AS i;
           SELECT pgdep.refresh('homes')""",
    )
    pgdep.install(dsn)
    execute(dsn, "SELECT pgdep.refresh('homes')")
    drift = execute(dsn, "SELECT x, y, mu_change, status = previous_status FROM pgdep.drift")
    assert {row[:2] for row in drift} >= {("size", "sold"), ("sold", "size")}
    assert [row for row in drift if abs(row[2]) > 1e-12 or not row[3]] == []
    assert execute(dsn, "TABLE pgdep.changes") == []


@each_way
def test_a_function_gains_arguments_and_a_default_under_a_view(
    way, release, install_by, new_dsn, run_program, tmp_path
):
    original, dsn = new_dsn(), new_dsn()
    install_by(way, original, release)
    execute(original, f"{TABLES} CREATE VIEW older AS SELECT * FROM pgdep.{READING[0]}")
    assert execute(original, "SELECT n FROM older") == [(200,)]
    one_more = "more text[] DEFAULT ARRAY['a', ')']"
    install_by(way, original, with_a_longer_tau(tmp_path, "9.0.0", "0.1.1", one_more))
    execute(original, f"CREATE VIEW newer AS SELECT * FROM pgdep.{READING[0]}")

    superusers = f"{dsn} user=postgres"
    run_program(
        "psql", "-X", "-vON_ERROR_STOP=1", superusers, input=run_program("pg_dump", original)
    )
    two_more = f"{one_more}, most double precision DEFAULT 1"
    install_by(way, superusers, with_a_longer_tau(tmp_path, "9.1.0", "9.0.0", two_more))
    both = f"SELECT older.n, newer.n, tau.n FROM older, newer, pgdep.{READING[0]}"
    assert execute(dsn, both) == [(160, 160, 160)]
    assert len(execute(dsn, RETIRED)) == 2

    execute(dsn, "DROP VIEW older")
    install_by(way, superusers, with_a_longer_tau(tmp_path, "9.2.0", "9.1.0", two_more))
    assert len(execute(dsn, RETIRED)) == 1
    execute(dsn, "DROP VIEW newer")
    if way == "extension":
        execute(superusers, "DROP EXTENSION pgdep")
    else:
        pgdep.uninstall(dsn, bundle=Bundle(tmp_path / "9.2.0"))
    assert execute(dsn, RETIRED) == []
