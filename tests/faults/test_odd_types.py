"""Values of any type are told apart just as GROUP BY tells them apart."""

import psycopg
import pytest
from every_call import DRAW, ODD_TEXT, Tables, assert_same, call, everything
from psycopg.types.json import Jsonb

TYPES = {
    "text": ODD_TEXT,
    "enum": "('e' || {})::mood",
    "hidden_enum": "hidden_mood({})",
    "domain": "{}::nested",
    "citext": "(CASE WHEN random() < 0.5 THEN 'a' ELSE 'A' END || {})::apart.citext",
    "uuid": "md5({}::text)::uuid",
    "array": "CASE {} WHEN 0 THEN '{ }' WHEN 1 THEN '{NULL}' WHEN 2 THEN '{{1},{2}}' "
    "ELSE ARRAY[{}] END",
    "composite": "ROW(nullif({}, 0), NULL)::duo",
    "jsonb": "CASE {} WHEN 0 THEN 'null' WHEN 1 THEN '\"null\"' ELSE jsonb_build_array({}) END",
    "float": "(ARRAY['NaN', 'Infinity', '-Infinity', 0.1, 0.1 + 2e-17]::float8[] || {}::float8)"
    "[least({}, 5) + 1]",
    "numeric": "(ARRAY['NaN', 'Infinity', '-Infinity', 1e400]::numeric[] || {}::numeric)"
    "[least({}, 4) + 1]",
    "moment": "CASE {} WHEN 0 THEN 'infinity' ELSE "
    "timestamptz '2014-10-25 20:00Z' + {} * interval '30 min' END",
    "date": "CASE {} WHEN 0 THEN '-infinity' ELSE date '0044-03-01 BC' + {} END",
    "interval": "{} * interval '-1 day 1 second'",
    "bytea": "int4send({})",
    "bits": "{}::bit(8)",
    "money": "{}::money",
    "range": "int4range(0, {})",
    "inet": "inet '10.0.0.0' + {}",
    "xid": "{}::text::xid",
    "char": 'chr(32 + {})::"char"',
    "extreme": "CASE {} WHEN 0 THEN -9223372036854775808 ELSE 9223372036854775807 - {} END",
}


@pytest.fixture(scope="module", autouse=True)
def types(server, module_dsn):
    labels = ", ".join(f"'e{number}'" for number in range(50))
    with psycopg.connect(module_dsn, user=server.user) as admin:
        admin.execute(
            f"""CREATE SCHEMA apart; GRANT USAGE ON SCHEMA apart TO PUBLIC;
                CREATE EXTENSION citext SCHEMA apart;
                CREATE TYPE mood AS ENUM ({labels});
                CREATE SCHEMA hidden; CREATE TYPE hidden.mood AS ENUM ({labels});
                CREATE FUNCTION hidden_mood(n int) RETURNS hidden.mood LANGUAGE sql
                RETURN ('e' || n)::hidden.mood;
                CREATE DOMAIN counted AS int CHECK (VALUE >= 0); CREATE DOMAIN nested AS counted;
                CREATE TYPE duo AS (a int, b text)"""
        )


@pytest.mark.parametrize("name", ["text", "citext", "composite", "float"])
def test_through_every_function(module_conn, usual, name):
    tables = Tables(f"of {name}", cast=TYPES[name]).create(module_conn)
    assert_same(everything(module_conn, tables), usual)


@pytest.fixture(scope="module")
def large(module_conn):
    """Each type with few values and with many, and one value that a sample is likely to miss."""
    columns = {
        f"{name}_{size}": f"CASE WHEN {size} IS NOT NULL THEN {cast.replace('{}', size)} END"
        for name, cast in TYPES.items()
        for size in ("few", "many")
    }
    module_conn.execute(
        f"""CREATE TABLE numbers AS
            SELECT i % 2 AS w, (few + i % 3) % 4 AS y, nullif(few, 14) AS few,
                   CASE i WHEN 49999 THEN 45 ELSE nullif((few + {DRAW.format(29)}), 9) END AS many
            FROM (SELECT i, {DRAW.format(15)} AS few FROM generate_series(1, 50000) AS i) AS drawn;
            CREATE TABLE large AS
            SELECT y, w, {", ".join(f"{value} AS {name}" for name, value in columns.items())}
            FROM numbers;
            ANALYZE large"""
    )
    return list(columns)


ODD_SETTINGS = """
    -c DateStyle=SQL,DMY -c TimeZone=Pacific/Guam -c IntervalStyle=sql_standard
    -c extra_float_digits=-9 -c bytea_output=escape -c array_nulls=off
    -c quote_all_identifiers=on -c standard_conforming_strings=off
"""


@pytest.mark.parametrize(
    ("method", "weight", "settings"),
    [("bitmaps", None, ODD_SETTINGS), ("tiles", "w", "")],
    ids=["bitmaps under odd settings", "tiles"],
)
def test_fast_counting(module_dsn, module_conn, large, method, weight, settings):
    options = {"source": "large", "bins": Jsonb(dict.fromkeys(large, "none")), "unit": []}
    options |= {"weight": weight} if weight else {}
    with psycopg.connect(module_dsn, options=settings) as conn:
        plan = call(conn, "scan_plan", {**options, "columns": ["y", *large[::2]]})
        found = call(conn, "drivers", {**options, "y": "y", "columns": large, "max_steps": 0})
    assert {step[0] for step in plan if step[1]} == {method}

    expected = {
        size: module_conn.execute(
            f"""WITH cells AS (SELECT {size} AS x, y, sum({weight or 1}) AS n FROM numbers
                               GROUP BY 1, 2 HAVING sum({weight or 1}) > 0)
                SELECT (1 - (sum(n) - sum(squares / n)) / (SELECT sum(n) - sum(n * n) / sum(n)
                        FROM (SELECT sum(n) AS n FROM cells GROUP BY y) AS ys))::float8,
                       sum(n), count(*)
                FROM (SELECT sum(n) AS n, sum(n * n) AS squares FROM cells GROUP BY x) AS xs"""
        ).fetchone()
        for size in ("few", "many")
    }
    assert len(found) == len(large)
    for row in found:
        name, tau, rows, levels = row[0], row[13], row[14], row[16]
        assert (tau, rows, levels) == pytest.approx(expected[name.rpartition("_")[2]]), name


def test_nulls_are_dropped_from_each_of_several_columns_under_a_unit(module_conn):
    tables = Tables("gaps", cast="nullif({}, 1)").create(module_conn)
    module_conn.execute("UPDATE gaps.child SET many = ref % 3")
    pair = {"source": tables.table("child"), "x": ["region", "many"], "y": "flag", "unit": ["ref"]}
    (dropped,) = call(module_conn, "tau", {**pair, "nulls": "drop"})
    (filtered,) = call(module_conn, "tau", {**pair, "where_sql": "region IS NOT NULL"})
    assert "ref" in dropped
    assert dropped[:9] == pytest.approx(filtered[:9])
