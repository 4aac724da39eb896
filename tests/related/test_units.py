"""tau and scan count entities where rows repeat them."""

import numpy as np
import psycopg
import pytest
import stats_reference as reference
from kin import create_family, one, random_family, rows
from pytest import approx

FLAT = """
    CREATE TABLE flat AS SELECT parent_id, x, y FROM parents JOIN children ON id = parent_id;
    ALTER TABLE flat ADD FOREIGN KEY (parent_id) REFERENCES parents
"""


@pytest.fixture
def flat(conn):
    """A parent's x, copied onto its children."""
    create_family(conn, *random_family(6, 120, 3, 3, 12))
    conn.execute(FLAT)
    return conn


def by_parents(conn, options=""):
    return one(conn, f"related('parents', 'x', 'children', 'y'{options})")["p_value"]


def test_repeating_rows_adds_no_evidence(conn):
    conn.execute("""
        CREATE TABLE original AS
        SELECT id, abs(hashint4(id)) % 4 AS x, abs(hashint4(id + 999)) % 30 AS y
        FROM generate_series(1, 200) AS id;
        CREATE TABLE fanned AS SELECT original.* FROM original, generate_series(1, 5)""")
    for pair in ("'x', 'y'", "'y', 'x'"):
        expected = one(conn, f"tau('original', {pair})")["p_value"]
        fanned = one(conn, f"tau('fanned', {pair}, unit => '{{id}}')")
        assert (fanned["p_value"], fanned["unit"], fanned["n"]) == (approx(expected), "id", 1000)
        found = one(conn, f"tau('fanned', {pair})")
        assert found["naive_p"] < 1e-9 < 0.1 < found["p_value"] and found["unit"] == "id"


def test_a_foreign_key_is_used_in_both_directions(flat):
    by_rows = one(flat, "tau('flat', 'x', 'y', unit => '{}')")
    assert by_rows["unit"] is None and by_rows["p_value"] < 0.01 < by_parents(flat)
    for pair in ("'y', 'x'", "'x', 'y'"):
        result = one(flat, f"tau('flat', {pair})")
        assert result["p_value"] == result["q_value"] == approx(by_parents(flat))
        assert result["log10_p"] == approx(np.log10(result["p_value"]))
        assert (result["unit"], result["direction"], result["mu_low"]) == (
            "parent_id",
            "none",
            None,
        )
        assert "120 values of parent_id" in result["note"]
    assert (result["mu"], result["n"]) == (by_rows["mu"], by_rows["n"])


def test_the_key_itself_is_tested_by_rows(flat):
    flat.execute("ALTER TABLE flat ADD name text; UPDATE flat SET name = 'n' || parent_id")
    for result in rows(flat, "SELECT * FROM pgdep.scan('flat')"):
        is_pair = {result["x"], result["y"]} == {"x", "y"}
        assert (result["unit"] is not None, result["status"]) == (is_pair, "ok")


def test_an_exception_does_not_rule_a_key_out(flat):
    flat.execute("INSERT INTO flat VALUES (0, 'other', 1)")
    result = one(flat, "tau('flat', 'x', 'y')")
    assert (result["unit"], result["p_value"]) == ("parent_id", approx(by_parents(flat)))


def test_a_key_that_never_repeats_changes_nothing(flat):
    flat.execute(
        "DELETE FROM flat WHERE ctid NOT IN (SELECT min(ctid) FROM flat GROUP BY parent_id)"
    )
    assert one(flat, "tau('flat', 'x', 'y')") == one(flat, "tau('flat', 'x', 'y', unit => '{}')")


def test_rows_without_a_key_are_entities_of_their_own(flat):
    flat.execute("""
        INSERT INTO parents SELECT id, (id % 3)::text FROM generate_series(1000, 1059) AS id;
        INSERT INTO children SELECT id, id / 7 % 3 FROM generate_series(1000, 1059) AS id;
        INSERT INTO flat SELECT NULL, (id % 3)::text, id / 7 % 3
        FROM generate_series(1000, 1059) AS id""")
    assert one(flat, "tau('flat', 'x', 'y')")["p_value"] == approx(by_parents(flat))


@pytest.mark.parametrize("nulls", ["level", "drop"])
def test_nulls(conn, nulls):
    xs, children = random_family(2, 90, 3, 4, 6)
    create_family(
        conn, [x if x != "2" else None for x in xs], [[y or None for y in c] for c in children]
    )
    conn.execute(FLAT)
    result = one(conn, f"tau('flat', 'x', 'y', nulls => '{nulls}', unit => '{{parent_id}}')")
    assert result["p_value"] == approx(by_parents(conn, f", nulls => '{nulls}'"))


def test_weights_count_rows(flat):
    flat.execute("CREATE VIEW cells AS SELECT *, count(*) AS n FROM flat GROUP BY parent_id, x, y")
    result = one(flat, "tau('cells', 'x', 'y', weight => 'n', unit => '{parent_id}')")
    assert result["p_value"] == approx(by_parents(flat))


def test_several_x_and_a_composite_unit(flat):
    flat.execute("""CREATE VIEW split AS SELECT parent_id / 10 AS tens, parent_id % 10 AS ones,
                                                x = '0' AS a, x = '1' AS b, y FROM flat""")
    result = one(flat, "tau('split', ARRAY['a', 'b'], 'y', unit => '{tens,ones}')")
    assert (result["p_value"], result["unit"]) == (approx(by_parents(flat)), "tens, ones")


def test_the_key_with_fewest_entities_wins(flat):
    flat.execute("""
        CREATE TABLE shelves AS SELECT DISTINCT parent_id * 2 + y % 2 AS id FROM flat;
        ALTER TABLE shelves ADD PRIMARY KEY (id);
        ALTER TABLE flat ADD a_shelf int REFERENCES shelves;
        UPDATE flat SET a_shelf = parent_id * 2 + y % 2""")
    assert one(flat, "tau('flat', 'x', 'y')")["unit"] == "parent_id"


@pytest.mark.parametrize(
    "options",
    ["", ", nulls => 'drop'", ", given => '{z}'", ", unit => '{parent_id}'", ", sample => 0.7"],
)
def test_scan_equals_tau(flat, options):
    flat.execute("""
        ALTER TABLE flat ADD tier int, ADD z int, ADD price float8;
        UPDATE flat SET tier = nullif(parent_id % 4, 0), z = abs(hashtid(ctid)) % 2,
                        price = nullif(abs(hashtid(ctid)) % 97, 5)""")
    with flat.transaction():
        flat.execute("SET TRANSACTION READ ONLY")
        scanned = rows(flat, f"SELECT * FROM pgdep.scan('flat'{options})")
    assert sum(row["unit"] is not None for row in scanned) >= 6
    for row in scanned:
        alone = one(flat, f"tau('flat', '{row['x']}', '{row['y']}'{options})")
        assert {**row, "q_value": 0, "notes": 0} == approx({**alone, "q_value": 0, "notes": 0})


def test_given_a_column_of_the_entity_adds_up_strata(flat):
    flat.execute("ALTER TABLE flat ADD z int; UPDATE flat SET z = parent_id % 2")
    xs, children = random_family(6, 120, 3, 3, 12)
    vectors = [[ys.count(y) / len(ys) for y in range(3)] for ys in children]
    expected = reference.entity_test((xs[::2], vectors[::2]), (xs[1::2], vectors[1::2])).p
    assert one(flat, "tau('flat', 'x', 'y', given => '{z}')")["p_value"] == approx(expected)


def test_an_entity_in_many_strata_is_evidence_once(flat):
    flat.execute("CREATE VIEW copies AS SELECT * FROM flat, generate_series(1, 8) AS z")
    result = one(flat, "tau('copies', 'x', 'y', given => '{z}', unit => '{parent_id}')")
    assert result["p_value"] == approx(by_parents(flat))
    assert "only in the stratum" in result["note"]


def test_columns_that_vary_within_a_named_unit(conn):
    conn.execute("""
        SELECT setseed(0.5);
        CREATE TABLE visits AS
        SELECT trial, id, random() < a AS x, random() < b AS y
        FROM (SELECT trial, id, random() AS a, random() AS b
              FROM generate_series(1, 40) AS trial, generate_series(1, 40) AS id) AS people,
             generate_series(1, 40);
        CREATE INDEX ON visits (trial);
        CREATE VIEW echoes AS SELECT trial, id, x, x AS y FROM visits""")
    rejections = """SELECT count(*) FILTER (WHERE p_value < 0.05) AS n
        FROM generate_series(1, 40) AS k,
             pgdep.tau(%s, 'x', 'y', unit => %s::text[], where_sql => 'trial = ' || k)"""
    assert rows(conn, rejections, "visits", "{}")[0]["n"] > 8
    assert rows(conn, rejections, "visits", "{id}")[0]["n"] <= 5
    assert rows(conn, rejections, "echoes", "{id}")[0]["n"] == 40


def test_a_key_that_the_caller_cannot_read_is_not_used(flat, make_role):
    reader = make_role("reader")
    flat.execute("GRANT SELECT (x, y) ON flat TO reader")
    assert "parent_id" not in str(one(reader, "tau('flat', 'x', 'y')"))


def test_a_unit_must_be_a_column_that_can_be_grouped(flat):
    flat.execute("ALTER TABLE flat ADD extra json")
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="cannot be grouped"):
        one(flat, "tau('flat', 'x', 'y', unit => '{extra}')")
    with pytest.raises(psycopg.errors.UndefinedColumn, match="parent_id"):
        one(flat, "tau('flat', 'x', 'y', unit => '{parent}')")


def test_very_rare_outcomes_keep_their_precision(conn):
    conn.execute("""
        CREATE TABLE clicks AS
        SELECT id, id % 3 AS x, y, total, CASE WHEN y THEN hits ELSE total - hits END AS n
        FROM generate_series(1, 30) AS id, abs(hashint4(id) % 50) AS hits,
             unnest(ARRAY[true, false]) AS y, unnest(ARRAY[100, 100000000000]) AS total""")
    call = "tau('clicks', 'x', 'y', weight => 'n', unit => '{{id}}', where_sql => 'total = {}')"
    common, rare = (one(conn, call.format(total))["p_value"] for total in (100, 10**11))
    assert rare == approx(common, rel=1e-4)


@pytest.mark.parametrize("value", ["ARRAY[y]", "to_jsonb(y)", "y::money", "y::text::varchar(3)"])
def test_any_type_of_y(flat, value):
    flat.execute(f"CREATE VIEW typed AS SELECT parent_id, x, {value} AS y FROM flat")
    result = one(flat, "tau('typed', 'x', 'y', unit => '{parent_id}')")
    assert result["p_value"] == approx(by_parents(flat))


def test_a_key_that_determines_only_some_x_columns_is_the_unit(conn):
    conn.execute("""
        CREATE TABLE parents (id int PRIMARY KEY);
        INSERT INTO parents SELECT generate_series(1, 60);
        CREATE TABLE flat (parent_id int REFERENCES parents, x int, coin boolean, y boolean);
        SELECT setseed(0)""")
    by_rows = by_default = 0
    for _ in range(20):
        conn.execute("""
            TRUNCATE flat;
            WITH drawn AS (SELECT id, floor(3 * random()) AS x, random() AS rate FROM parents)
            INSERT INTO flat
            SELECT id, x, random() < 0.5, random() < rate FROM drawn, generate_series(1, 40)""")
        call = "tau('flat', ARRAY['x', 'coin'], 'y'{})"
        by_rows += one(conn, call.format(", unit => '{}'"))["p_value"] < 0.05
        by_default += one(conn, call.format(""))["p_value"] < 0.05
    assert by_default <= 3 and by_rows >= 10


@pytest.mark.parametrize("call", ["drivers('flat', 'y', max_steps => 1)", "network('flat')"])
def test_units_are_allowed_for_once(flat, admin, call):
    """The planner runs the argument of unnest to estimate its length, unless it is a subquery."""
    with admin.transaction():
        admin.execute(f"SET LOCAL track_functions = 'pl'; SELECT pgdep.{call}")
        counted = "SELECT pg_stat_get_xact_function_calls('pgdep._with_units'::regproc)"
        assert admin.execute(counted).fetchone() == (1,)


def test_a_share_of_a_large_tables_entities_stands_for_all(conn):
    """Each entity's rows are copies of one, so the test of the originals is the right one."""
    conn.execute("""
        CREATE TABLE original AS
        SELECT id % 50 AS shop, date '2020-01-01' + id / 50 AS day, abs(hashint4(id)) % 4 AS x,
               abs(hashint4(id + 9999)) % 100 < 40 + 4 * (abs(hashint4(id)) % 4) AS y
        FROM generate_series(1, 4000) AS id;
        ALTER TABLE original ADD PRIMARY KEY (shop, day);
        CREATE TABLE fanned AS SELECT original.* FROM original, generate_series(1, 10);
        ALTER TABLE fanned ADD FOREIGN KEY (shop, day) REFERENCES original; ANALYZE fanned""")
    expected = one(conn, "tau('original', 'x', 'y', unit => '{}')")["log10_p"]
    found = one(conn, "tau('fanned', 'x', 'y')")
    assert found["unit"] == "shop, day" and expected < -3
    assert found["log10_p"] == approx(expected, rel=0.2)
