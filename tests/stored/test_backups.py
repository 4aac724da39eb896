"""Roles that may read all data can dump the runs, and a restore changes nobody's view."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from storing import ORDERS, as_role, dsn_of, everything, one, refresh

import pgdep
from pgdep.local_server import LocalServer

pytestmark = pytest.mark.usefixtures("orders")

SEEN = "SELECT source_name, run_id, count(*) FROM pgdep.dependency_history GROUP BY 1, 2 ORDER BY 2"
WATCHES = "SELECT count(*) FROM pg_event_trigger"


@pytest.fixture
def backup(admin, make_role):
    connection = make_role("backup")
    admin.execute("GRANT pg_read_all_data TO backup")
    return connection


def reads_values(connection):
    return "hush" in str(everything(connection))


def test_a_backup_job_keeps_working_and_has_the_runs(conn, backup, dump, restore):
    conn.execute("CREATE VIEW private AS TABLE orders")
    conn.execute("SELECT pgdep.refresh('orders'), pgdep.refresh('private')")
    restored = restore(dump(dsn_of(backup)))
    assert as_role(restored, "analyst", SEEN) == [("orders", 1, 12), ("private", 2, 12)]


@pytest.mark.parametrize("source", ["orders", "over_orders"])
def test_rows_that_a_policy_hides_stay_hidden_from_it(source, conn, backup, dump):
    conn.execute("""
        CREATE VIEW over_orders AS TABLE orders; ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
        CREATE TABLE open AS SELECT i % 2 AS a, 'plain' || i % 3 AS b FROM generate_series(1, 60) i
    """)
    others = ("--exclude-table=*orders", "--data-only")
    refresh(conn, "'open'")
    assert "plain1,plain2" in dump(dsn_of(backup), *others)

    refresh(conn, f"'{source}'")
    assert not reads_values(backup)
    with pytest.raises(subprocess.CalledProcessError):
        dump(dsn_of(backup), *others)
    partial = dump(dsn_of(backup), *others, "--enable-row-security")
    assert "plain1,plain2" in partial and "hush" not in partial

    conn.execute("SELECT pgdep.forget(%s)", [source])
    assert "plain1,plain2" in dump(dsn_of(backup), *others)


@pytest.fixture
def watched(admin):
    """pgdep belongs to a role that may have event triggers."""
    admin.execute("REASSIGN OWNED BY installer TO CURRENT_USER")
    pgdep.install(admin)


def test_a_watched_database_is_closed_at_once_and_can_be_dumped(
    watched, conn, admin, bob, make_role, dump, restore
):
    refresh(conn)
    backup = make_role("backup")
    admin.execute(
        "GRANT pg_read_all_data TO backup; GRANT ALL ON ALL TABLES IN SCHEMA pgdep TO bob"
    )
    assert everything(bob) == {}
    assert not one(bob, "SELECT has_table_privilege('pgdep._errands', 'TRIGGER')")
    restored = restore(dump(dsn_of(backup)))
    assert as_role(restored, "analyst", SEEN) == [("orders", 1, 12)]

    cells = "SELECT count(*) FROM pgdep._stored_cells"
    for superuser in (admin, restored):
        assert as_role(superuser, "backup", cells) == [(6,)]
        as_role(superuser, "analyst", "ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
        assert as_role(superuser, "backup", cells) == [(0,)]
        superuser.execute("DROP TABLE orders")
        assert as_role(superuser, "backup", cells) == [(0,)]
    pgdep.install(restored)
    assert pgdep.uninstall(restored, drop_results=True) == pgdep.__version__


def test_the_watch_holds_up_no_ddl_and_serves_no_other_owner(watched, conn, admin, dsn):
    refresh(conn)
    warnings = []
    conn.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    with psycopg.connect(dsn) as reader:
        reader.execute("TABLE pgdep.runs")
        conn.execute("GRANT SELECT ON orders TO PUBLIC; ALTER TABLE orders ADD note text")
        assert warnings == []
        conn.execute("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
        assert "could not guard" in warnings[0]
    with pytest.raises(psycopg.errors.DependentObjectsStillExist):
        admin.execute("ALTER FUNCTION pgdep._watch OWNER TO analyst")
    admin.execute("DROP SCHEMA pgdep CASCADE")
    assert one(admin, WATCHES) == 0


def test_a_plain_owner_or_a_setting_means_no_watch(admin, dump, restore):
    pgdep.install(admin)
    assert one(admin, WATCHES) == 0
    admin.execute("REASSIGN OWNED BY installer TO CURRENT_USER; SET pgdep.event_trigger = off")
    pgdep.install(admin)
    restored = restore(dump(dsn_of(admin), "--exclude-schema=pgdep"))
    assert one(restored, "SELECT count(*) FROM orders") == 240


def test_an_unwatched_one_is_closed_ahead_while_no_role_could_dump_it(conn, admin, bob, dump):
    refresh(conn)
    admin.execute("GRANT SELECT ON ALL TABLES IN SCHEMA pgdep TO bob")
    assert set(everything(bob)) == {"_stored_links"}
    admin.execute("GRANT pg_read_all_data TO bob; ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
    assert not reads_values(bob)

    admin.execute("ALTER TABLE orders DISABLE ROW LEVEL SECURITY")
    conn.execute("SELECT pgdep.forget('orders', keep => 1)")
    assert "hush0,hush1" in dump(dsn_of(bob), "--data-only")


def test_otherwise_the_next_write_closes_it(conn, admin, bob, backup):
    refresh(conn)
    admin.execute("GRANT SELECT ON ALL TABLES IN SCHEMA pgdep TO bob")
    conn.execute("SELECT pgdep.store_run('other', '{}')")
    assert everything(bob) == {} and reads_values(backup)
    conn.execute("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
    conn.execute("SELECT pgdep.store_run('other', '{}')")
    assert not reads_values(backup)
    conn.execute("DROP TABLE orders; SELECT pgdep.store_run('other', '{}')")
    assert not reads_values(backup)


def test_the_first_guarded_runs_can_come_at_once(conn, dsn, backup):
    conn.execute("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")

    def work(_):
        with psycopg.connect(dsn, autocommit=True) as own:
            return refresh(own)

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(work, range(4))) == [1, 2, 3, 4]
    assert not reads_values(backup)


def test_a_dump_without_the_tables_keeps_the_runs(conn, admin, bob, dump, restore):
    refresh(conn)
    restored = restore(
        dump(dsn_of(admin), "--schema=pgdep", "--exclude-table-data=pgdep._stored_links")
    )
    assert as_role(restored, "analyst", SEEN) == [("orders", 1, 12)]
    restored.execute(f"{ORDERS}; GRANT SELECT ON orders TO bob")
    assert as_role(restored, "bob", SEEN) == []
    assert as_role(restored, "installer", "SELECT pgdep.reclaim('public.orders')") == [(1,)]
    assert as_role(restored, "bob", SEEN) == [("orders", 1, 12)]


def with_a_past(conn, admin, make_role):
    """Runs whose table or author has changed since the last write. Returns each role's sight."""
    gone, renamed, _ = (make_role(name) for name in ("reused", "old_name", "bi"))
    conn.execute("""
        CREATE TABLE masked AS TABLE orders; CREATE VIEW shared AS TABLE orders;
        CREATE TABLE gapped (dropped int, LIKE orders); ALTER TABLE gapped DROP dropped;
        GRANT SELECT ON orders TO reused, old_name; GRANT SELECT ON masked TO bi;
        SELECT pgdep.refresh('masked'), pgdep.refresh('shared'), pgdep.share('shared', 'bi'),
               pgdep.refresh('gapped')
    """)
    refresh(gone)
    refresh(renamed)
    conn.execute("""
        DROP TABLE masked; CREATE TABLE masked (LIKE orders); GRANT SELECT ON masked TO bi;
        GRANT SELECT (region, secret) ON gapped TO bi
    """)
    admin.execute("""
        DROP OWNED BY reused; DROP ROLE reused; CREATE ROLE reused;
        ALTER ROLE old_name RENAME TO new_name
    """)
    return {
        "bi": [("shared", 2, 12), ("gapped", 3, 2)],
        "reused": [],
        "new_name": [("orders", 4, 12), ("orders", 5, 12)],
    }


def sights(superuser, roles):
    return {role: as_role(superuser, role, SEEN) for role in roles}


def test_a_restore_changes_nobodys_view(conn, admin, make_role, dump, restore):
    expected = with_a_past(conn, admin, make_role)
    restored = restore(dump(dsn_of(admin)))
    assert sights(admin, expected) == sights(restored, expected) == expected
    assert as_role(restored, "new_name", "SELECT pgdep.forget('orders')") == [(1,)]


@pytest.mark.slow
def test_nor_does_a_restore_of_a_restore_into_new_clusters(conn, admin, make_role, dump, restore):
    expected = with_a_past(conn, admin, make_role)
    script, eras = dump(dsn_of(admin)), set()
    for turn in range(3):
        with LocalServer({"autovacuum": "off"}) as fresh:
            roles = ["installer", "analyst", *expected]
            with psycopg.connect(fresh.dsn, autocommit=True) as superuser:
                # In another order each time, so that the same OIDs stand for other roles.
                for role in roles[turn:] + roles[:turn]:
                    superuser.execute(f"CREATE ROLE {role}")
            restored = restore(script, fresh)
            assert sights(restored, expected) == expected
            as_role(restored, "analyst", "SELECT pgdep.refresh('gapped')")
            expected["bi"].append(("gapped", 6 + turn, 2))
            assert sights(restored, expected) == expected
            eras.add(one(restored, "SELECT pgdep._era()"))
            script = dump(dsn_of(restored))
    assert len(eras) < 3
