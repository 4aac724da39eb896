import pytest
from releases import ORDERS, STORE, contents, execute, first_release

import pgdep

SCHEMA = "SELECT to_regnamespace('pgdep')::text"


@pytest.fixture
def release(empty_dsn, tmp_path):
    bundle = first_release(tmp_path)
    pgdep.install(empty_dsn, bundle=bundle)
    return bundle


def test_stored_results_go_only_when_told(empty_dsn, release):
    execute(empty_dsn, ORDERS + STORE)
    before = contents(empty_dsn)
    with pytest.raises(pgdep.Error, match="drop_results=True"):
        pgdep.uninstall(empty_dsn, bundle=release, cascade=True)
    assert contents(empty_dsn) == before

    assert pgdep.uninstall(empty_dsn, bundle=release, drop_results=True) == "9.0.0"
    assert execute(empty_dsn, SCHEMA) == [(None,)]
    assert execute(empty_dsn, "SELECT count(*) FROM orders") == [(200,)]


def test_another_roles_private_run_stops_an_uninstall(dsn):
    execute(dsn, ORDERS + "SELECT pgdep.refresh('orders')")
    with pytest.raises(pgdep.Error, match="drop_results=True"):
        pgdep.uninstall(f"{dsn} user=installer")
    execute(dsn, "SELECT pgdep.share('orders', 'public'), pgdep.forget('orders')")
    assert pgdep.uninstall(f"{dsn} user=installer") == pgdep.__version__


def test_users_objects_are_named_and_go_only_when_told(empty_dsn, release):
    objects = {
        "view public.on_function": "CREATE VIEW on_function AS SELECT pgdep.version()",
        "view public.on_view": "CREATE MATERIALIZED VIEW on_view AS TABLE pgdep.notes",
        "column kept of table public.typed": "CREATE TABLE typed (kept pgdep.note_size[])",
        "column kept of table public.rows": "CREATE TABLE rows (kept pgdep.notes)",
        "column made of table public.stamped": """
            CREATE TABLE stamped (made text DEFAULT pgdep.version())""",
        "function public.mine()": "CREATE FUNCTION mine() RETURNS text RETURN pgdep.version()",
        "table pgdep.mine": "CREATE TABLE pgdep.mine AS SELECT 1 AS n",
        "table pgdep.version": "CREATE TABLE pgdep.version (n int)",
        "sequence pgdep.tickets": "CREATE SEQUENCE pgdep.tickets",
    }
    execute(empty_dsn, ";".join(objects.values()))
    with pytest.raises(pgdep.Error, match="cascade=True") as refusal:
        pgdep.uninstall(empty_dsn, bundle=release, drop_results=True)
    assert [name for name in objects if name not in refusal.value.detail] == []
    assert len(refusal.value.detail.split("; ")) == len(objects)
    assert execute(empty_dsn, "TABLE pgdep.mine") == [(1,)]

    pgdep.uninstall(empty_dsn, bundle=release, cascade=True)
    assert execute(empty_dsn, SCHEMA) == [(None,)]


def test_a_schema_that_is_not_pgdeps_stays(empty_dsn):
    execute(empty_dsn, "CREATE SCHEMA pgdep; CREATE TABLE pgdep.mine AS SELECT 1 AS n")
    assert pgdep.uninstall(empty_dsn, drop_results=True, cascade=True) is None
    assert execute(empty_dsn, "TABLE pgdep.mine") == [(1,)]
