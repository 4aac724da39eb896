import pytest
from releases import (
    ORDERS,
    STORE,
    WAYS,
    Refused,
    catalog,
    contents,
    execute,
    first_release,
    later_release,
    put_to_use,
)

import pgdep
from pgdep.bundle import Bundle


@pytest.mark.parametrize("way", WAYS)
def test_an_upgrade_keeps_rows_and_views_and_equals_a_fresh_install(
    way, install_by, new_dsn, tmp_path
):
    upgraded, fresh, later = new_dsn(), new_dsn(), later_release(tmp_path)
    install_by(way, upgraded, first_release(tmp_path))
    put_to_use(upgraded)
    before = contents(upgraded)

    install_by(way, upgraded, later)
    install_by("client", fresh, later)
    # The first run gives the tables row security.
    execute(fresh, "SELECT pgdep.store_run('any', '{}')")

    assert contents(upgraded, before) == before
    assert execute(upgraded, "SELECT *, pgdep.version() FROM pgdep.note_sizes()") == [
        (5, 6, "10.0.0")
    ]
    assert catalog(upgraded) == catalog(fresh)
    execute(upgraded, STORE)


@pytest.mark.parametrize("way", WAYS)
def test_a_downgrade_is_refused(way, install_by, new_dsn, tmp_path):
    dsn = new_dsn()
    install_by(way, dsn, later_release(tmp_path))
    before = catalog(dsn)
    with pytest.raises(Refused, match=r"cannot go back to 9\.0\.0|no update path"):
        install_by(way, dsn, first_release(tmp_path))
    assert catalog(dsn) == before


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"migrations/9001_notes.sql": "SELECT 1;"}, "changed or missing: 9001_notes.sql"),
        ({"sql/install/after/9_fault.sql": "SELECT 1 / 0;"}, "division by zero"),
    ],
    ids=["edited migration", "fault at the end"],
)
@pytest.mark.slow
def test_a_failed_upgrade_changes_nothing(way, files, message, install_by, new_dsn, tmp_path):
    dsn = new_dsn()
    install_by(way, dsn, first_release(tmp_path))
    before = catalog(dsn)
    with pytest.raises(Refused, match=message):
        install_by(way, dsn, later_release(tmp_path, files))
    assert catalog(dsn) == before


@pytest.mark.slow
def test_an_upgrade_by_a_superuser_keeps_the_owner_and_what_was_revoked(new_dsn, tmp_path):
    upgraded, fresh, later = new_dsn(), new_dsn(), later_release(tmp_path)
    pgdep.install(upgraded, bundle=first_release(tmp_path))
    pgdep.install(fresh, bundle=later)
    for dsn in (upgraded, fresh):
        execute(dsn, "REVOKE ALL ON SCHEMA pgdep FROM PUBLIC")
        execute(dsn, "REVOKE ALL ON FUNCTION pgdep.note_sizes FROM PUBLIC")
    assert pgdep.install(f"{upgraded} user=postgres", bundle=later) == "9.0.0"
    assert catalog(upgraded) == catalog(fresh)


@pytest.mark.parametrize("way", ["client", "extension"])
@pytest.mark.parametrize("restorer", ["postgres", "installer"])
@pytest.mark.slow
def test_a_restored_dump_has_every_row_and_can_be_upgraded(
    way, restorer, install_by, new_dsn, run_program, tmp_path
):
    original, restored, dump = new_dsn(), new_dsn(), tmp_path / "dump"
    install_by(way, original, first_release(tmp_path))
    put_to_use(original)

    run_program("pg_dump", "--format=custom", f"--file={dump}", original)
    run_program("pg_restore", "--exit-on-error", f"--dbname={restored} user={restorer}", dump)

    assert contents(restored) == contents(original)
    # A sequence that the dump left out would now repeat a key.
    execute(restored, STORE)
    later = later_release(tmp_path)
    install_by(way, f"{restored} user={restorer}", later)
    install_by(way, original, later)
    assert catalog(restored) == catalog(original)


@pytest.mark.parametrize("way", ["client", "extension"])
def test_a_restored_dump_shows_each_role_what_it_saw(way, install_by, new_dsn, run_program):
    original, restored = new_dsn(), new_dsn()
    install_by(way, original, Bundle())
    execute(
        original,
        f"""{ORDERS}
        CREATE TABLE granted (gone int, LIKE orders); ALTER TABLE granted DROP gone;
        CREATE TABLE replaced AS TABLE orders; CREATE TABLE dropped AS TABLE orders;
        CREATE VIEW shared AS TABLE orders; GRANT SELECT (region, churn) ON granted TO analyst;
        ALTER TABLE dropped ENABLE ROW LEVEL SECURITY;
        SELECT pgdep.refresh(name::regclass)
        FROM unnest('{{orders, granted, replaced, dropped, shared}}'::text[]) AS name;
        SELECT pgdep.share('shared', 'analyst');
        DROP TABLE replaced, dropped;
        CREATE TABLE replaced (LIKE orders); GRANT SELECT ON replaced TO analyst""",
    )
    run_program("psql", "-X", "-vON_ERROR_STOP=1", restored, input=run_program("pg_dump", original))

    seen = "SELECT source_name, count(*) FROM pgdep.dependencies GROUP BY 1 ORDER BY 1"
    guarded = "SELECT source_name FROM pgdep._stored_runs WHERE source_name = 'dropped'"
    for dsn in (original, restored):
        assert execute(dsn, guarded, user="postgres") == [("dropped",)]
        assert execute(dsn, guarded, user="postgres", options="-c role=pg_read_all_data") == []
        assert execute(dsn, seen, user="analyst") == [("granted", 2), ("shared", 6)]
        assert execute(dsn, "SELECT count(*) FROM pgdep.runs") == [(5,)]
        execute(dsn, "SELECT pgdep.unshare('shared', 'analyst')")
        assert execute(dsn, seen, user="analyst") == [("granted", 2)]
