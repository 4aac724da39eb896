"""No setting of the caller's changes a result, and no call changes a setting."""

import psycopg
import pytest
from every_call import STATE, assert_same, everything

SETTINGS = {
    "syntax": "standard_conforming_strings=off backslash_quote=off "
    "array_nulls=off transform_null_equals=on",
    "output and path": "DateStyle=SQL,DMY IntervalStyle=sql_standard TimeZone=Asia/Kolkata "
    "extra_float_digits=-15 bytea_output=escape "
    "search_path= plan_cache_mode=force_generic_plan work_mem=64kB",
    "no hashing": "enable_hashagg=off enable_hashjoin=off enable_tidscan=off enable_material=off",
    "no sorting": "enable_sort=off enable_mergejoin=off enable_seqscan=off enable_nestloop=off",
}


@pytest.mark.parametrize(
    "settings",
    [pytest.param(it, marks=[pytest.mark.slow] if it == "no sorting" else []) for it in SETTINGS],
)
def test_settings(module_dsn, plain, usual, settings):
    options = " ".join(f"-c {setting}" for setting in SETTINGS[settings].split())
    with psycopg.connect(module_dsn, options=options, prepare_threshold=None) as conn:
        notices = []
        conn.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        conn.execute("DO 'BEGIN END'")
        before = conn.execute(STATE).fetchall()
        assert_same(everything(conn, plain), usual, with_text=True)
        assert conn.execute(STATE).fetchall() == before
        assert notices == []
        conn.rollback()


def test_objects_that_shadow_the_built_in_ones(module_dsn, plain, usual):
    with psycopg.connect(module_dsn) as conn:
        conn.execute(
            """CREATE SCHEMA traps;
               CREATE DOMAIN traps.text AS int; CREATE DOMAIN traps.float8 AS int;
               CREATE TABLE traps.pg_class (); CREATE TEMPORARY TABLE pg_attribute ();
               CREATE FUNCTION traps.sprung(int, int) RETURNS boolean RETURN 1 / ($1 * 0) = 1;
               CREATE OPERATOR traps.= (FUNCTION = traps.sprung, LEFTARG = int, RIGHTARG = int);
               CREATE OPERATOR traps.> (FUNCTION = traps.sprung, LEFTARG = int, RIGHTARG = int);
               CREATE FUNCTION traps.current_setting(text) RETURNS text RETURN 'trapped';
               CREATE AGGREGATE traps.count(*) (SFUNC = int8dec, STYPE = bigint, INITCOND = 0);
               SET search_path = traps, pg_catalog"""
        )
        assert conn.execute("SELECT count(*)").fetchone() == (-1,)
        assert_same(everything(conn, plain), usual, with_text=True)
        conn.rollback()
