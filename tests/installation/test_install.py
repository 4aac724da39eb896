import psycopg
import pytest
from click.testing import CliRunner
from releases import WAYS, Refused, catalog, execute

import pgdep
from pgdep.bundle import Bundle
from pgdep.cli import main

UNDESCRIBED = """
    WITH relations AS (
        SELECT * FROM pg_class
        WHERE relnamespace = 'pgdep'::regnamespace
          AND relkind IN ('r', 'v', 'c') AND NOT starts_with(relname, '_'))
    SELECT oid::regprocedure::text FROM pg_proc
    WHERE pronamespace = 'pgdep'::regnamespace AND NOT starts_with(proname, '_')
      AND obj_description(oid, 'pg_proc') IS NULL
    UNION ALL
    SELECT relname FROM relations WHERE relkind <> 'c' AND obj_description(oid, 'pg_class') IS NULL
    UNION ALL
    SELECT relname || '.' || attname FROM relations JOIN pg_attribute ON attrelid = relations.oid
    WHERE attnum > 0 AND NOT attisdropped AND col_description(attrelid, attnum) IS NULL
    ORDER BY 1
"""


def command(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_commands_say_what_they_did(empty_dsn):
    version = pgdep.__version__
    assert command("install", "--dsn", empty_dsn) == f"Installed pgdep {version}.\n"
    before = catalog(empty_dsn)
    assert "already installed" in command("install", "--dsn", empty_dsn)
    assert catalog(empty_dsn) == before
    assert command("uninstall", "--dsn", empty_dsn) == f"Removed pgdep {version}.\n"
    assert "not installed" in command("uninstall", "--dsn", empty_dsn)


def test_the_printed_script_installs_what_the_client_takes_over(empty_dsn, run_program):
    output = run_program("psql", "-X", empty_dsn, input=command("sql"))
    assert output == f"pgdep {pgdep.__version__} is installed.\n"
    assert pgdep.install(empty_dsn) == pgdep.__version__


def test_the_written_files_make_an_extension_that_drops_cleanly(extensible_server, new_dsn):
    dsn = new_dsn()
    command("sql", "--extension", str(extensible_server.extension_folder))
    execute(dsn, "CREATE EXTENSION pgdep")
    assert execute(dsn, "SELECT pgdep.version()", user="analyst") == [(pgdep.__version__,)]
    with pytest.raises(pgdep.Error, match="DROP EXTENSION pgdep"):
        pgdep.uninstall(dsn, drop_results=True, cascade=True)
    execute(dsn, "DROP EXTENSION pgdep")
    assert pgdep.install(dsn) is None


@pytest.mark.parametrize(
    ("first", "second", "advice"),
    [
        ("extension", "client", "ALTER EXTENSION pgdep UPDATE"),
        ("extension", "psql", "ALTER EXTENSION pgdep UPDATE"),
        ("client", "extension", "run `pgdep uninstall` first"),
    ],
)
def test_each_way_detects_the_others(first, second, advice, install_by, new_dsn):
    dsn = new_dsn()
    install_by(first, dsn, Bundle())
    with pytest.raises(Refused, match=advice):
        install_by(second, dsn, Bundle())


@pytest.mark.parametrize("way", WAYS)
def test_a_schema_of_the_same_name_is_left_alone(way, install_by, new_dsn):
    dsn = new_dsn()
    execute(dsn, "CREATE SCHEMA pgdep; CREATE FUNCTION pgdep._mine() RETURNS int RETURN 1")
    with pytest.raises(Refused, match="holds objects that are not pgdep's"):
        install_by(way, dsn, Bundle())
    assert execute(dsn, "SELECT pgdep._mine()") == [(1,)]


def test_a_role_that_may_not_create_schemas_gets_a_hint_that_works(new_dsn):
    dsn = new_dsn()
    with pytest.raises(pgdep.PermissionDenied) as refusal:
        pgdep.install(f"{dsn} user=analyst")
    execute(dsn, refusal.value.hint.partition(": ")[2], user="postgres")
    assert pgdep.install(f"{dsn} user=analyst") is None


@pytest.mark.parametrize("change", [pgdep.install, pgdep.uninstall])
def test_only_the_owner_changes_the_install(change, dsn):
    with pytest.raises(pgdep.PermissionDenied, match="belongs to role installer"):
        change(dsn)


def test_other_roles_can_use_it_whatever_the_default_privileges(new_dsn):
    dsn = new_dsn()
    execute(dsn, "ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC")
    execute(dsn, "ALTER DEFAULT PRIVILEGES REVOKE ALL ON TYPES FROM PUBLIC")
    pgdep.install(dsn)
    assert execute(dsn, "SELECT pgdep.version()", user="analyst") == [(pgdep.__version__,)]


def test_default_privileges_do_not_open_the_stored_tables(new_dsn):
    dsn = new_dsn()
    execute(dsn, "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO analyst, PUBLIC")
    pgdep.install(dsn)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        execute(dsn, "TRUNCATE pgdep._stored_pairs", user="analyst")
    assert execute(dsn, "TABLE pgdep.runs", user="analyst") == []


def test_a_limit_on_who_may_store_outlasts_an_install(new_dsn):
    dsn = new_dsn()
    pgdep.install(dsn)
    execute(dsn, "REVOKE INSERT ON pgdep._new_runs FROM PUBLIC")
    pgdep.install(dsn)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        execute(dsn, "SELECT pgdep.store_run('mine', '{}')", user="analyst")


def test_the_callers_settings_do_not_change_what_is_installed(new_dsn):
    plain, unusual = new_dsn(), new_dsn()
    pgdep.install(plain)
    settings = {
        "search_path": "",
        "standard_conforming_strings": "off",
        "transform_null_equals": "on",
        "array_nulls": "off",
        "quote_all_identifiers": "on",
    }
    options = " ".join(f"-c {name}={value}" for name, value in settings.items())
    pgdep.install(f"{unusual} options='{options}'")
    assert catalog(unusual) == catalog(plain)


def test_it_joins_the_callers_transaction_and_keeps_its_settings(empty_dsn):
    settings = "SELECT name, setting FROM pg_settings UNION ALL SELECT 'role', current_user"
    with psycopg.connect(empty_dsn) as connection:
        before = connection.execute(settings).fetchall()
        pgdep.install(connection)
        assert set(before) <= set(connection.execute(settings))
        connection.rollback()
    assert execute(empty_dsn, "SELECT to_regnamespace('pgdep')") == [(None,)]


def test_every_public_function_view_and_column_has_a_comment(admin):
    assert admin.execute(UNDESCRIBED).fetchall() == []
    admin.execute("CREATE VIEW pgdep.v AS SELECT 1 AS c")
    admin.execute("CREATE FUNCTION pgdep.f() RETURNS int RETURN 1")
    assert admin.execute(UNDESCRIBED).fetchall() == [("pgdep.f()",), ("v",), ("v.c",)]


def test_the_creator_of_the_owning_role_gets_a_hint_that_works(empty_dsn, server):
    execute(empty_dsn, "CREATE ROLE manager LOGIN CREATEROLE", user=server.user)
    manager = f"{empty_dsn} user=manager"
    execute(manager, "CREATE ROLE keeper LOGIN")
    pgdep.install(f"{empty_dsn} user=keeper")
    with pytest.raises(pgdep.PermissionDenied, match="belongs to role keeper") as refusal:
        pgdep.install(manager)
    execute(manager, refusal.value.hint.partition(": ")[2])
    assert pgdep.install(manager) == pgdep.__version__
