"""No setting of the caller's changes a result, and no call changes a setting."""

import psycopg
import pytest
from every_call import STATE, assert_same, everything

SETTINGS = {
    "strings": "standard_conforming_strings=off backslash_quote=off escape_string_warning=on",
    "arrays": "array_nulls=off transform_null_equals=on",
    "output": "DateStyle=SQL,DMY IntervalStyle=sql_standard TimeZone=Asia/Kolkata "
    "extra_float_digits=-15 bytea_output=escape",
    "no path": "search_path= plan_cache_mode=force_generic_plan work_mem=64kB",
    "no hashing": "enable_hashagg=off enable_hashjoin=off enable_tidscan=off enable_material=off",
    "no sorting": "enable_sort=off enable_mergejoin=off enable_seqscan=off enable_nestloop=off",
    "parallel": "parallel_setup_cost=0 parallel_tuple_cost=0 min_parallel_table_scan_size=0",
}


@pytest.mark.parametrize("settings", SETTINGS)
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
