"""Every counting method gives the counts of a plain GROUP BY."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_counts import MIXED, assert_counts, assert_scan_equals_tau, create, draw, methods

COLUMN_KINDS = {
    "int": "{}",
    "negative": "(-3 * {})::smallint",
    "bigint": "{} + 5000000000",
    "small bigint": "{}::bigint",
    "text": "'v' || {}",
    "padded": "({} || 'x')::char(9)",
    "numeric": "{}::numeric(9)",
    "boolean": "{} % 2 = 0",
    "uuid": "md5({}::text)::uuid",
    "array": "CASE WHEN {0} IS NOT NULL THEN ARRAY[{0}] END",
    "jsonb": "to_jsonb({})",
}


@settings(max_examples=40)
@given(
    rows=st.sampled_from([0, 1, 2, 63, 64, 65, 700, 3000]),
    columns=st.lists(
        st.tuples(
            st.sampled_from(sorted(COLUMN_KINDS)),
            st.sampled_from([1, 2, 3, 4, 7, 8, 16, 17, 40, 150]),
            st.sampled_from([0, 0, 0.2, 1]),
        ),
        min_size=3,
        max_size=6,
    ),
    weighted=st.booleans(),
)
def test_random_tables(conn, rows, columns, weighted):
    conn.execute("DROP TABLE IF EXISTS drawn, t")
    drawn = {
        f"c{place}": f"CASE WHEN random() >= {nulls} THEN {draw(levels)} END"
        for place, (_, levels, nulls) in enumerate(columns)
    }
    create(conn, rows, "drawn", **drawn)
    typed = [
        f"{COLUMN_KINDS[kind].format(c)} AS {c}"
        for c, (kind, _, _) in zip(drawn, columns, strict=True)
    ]
    typed += [f"{draw(4)} AS w"] * weighted
    conn.execute(f"CREATE TABLE t AS SELECT {', '.join(typed)} FROM drawn")
    assert_counts(conn, "t", weight="w" if weighted else None)


def test_all_three_methods_in_one_parallel_scan(conn):
    create(conn, 20_000, **MIXED, essay="repeat('long', (i % 200 = 0)::int * i * 8)")
    assert methods(conn, "t") == {"bitmaps", "tiles", "grouped"}
    assert_scan_equals_tau(conn, "t")


def test_columns_that_fill_several_words(conn):
    create(conn, 500, **{f"c{place}": draw(2 + place % 9) for place in range(30)})
    assert methods(conn, "t") == {"bitmaps"}
    assert_counts(conn, "t")


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    "change",
    ["a = 9", "a = NULL", "a = -2147483648", "b = 'new'", "b = NULL", "c = 9000000000000000000"],
)
def test_a_value_that_the_sample_misses(conn, change, weight):
    create(conn, 40_000, i="i", a=draw(3), b=f"'v' || {draw(3)}", c=f"{draw(3)}::bigint", w="1")
    conn.execute(f"UPDATE t SET {change} WHERE i = 39999; ALTER TABLE t DROP i")
    conn.execute("CREATE VIEW first_rows_first AS TABLE t")
    assert_counts(conn, "t", weight=weight)
    assert_counts(conn, "first_rows_first", weight=weight)


def test_stale_and_absent_statistics_and_dead_rows(conn):
    create(conn, 10, **MIXED)
    create(conn, 50_000, "more", **MIXED)
    conn.execute("INSERT INTO t TABLE more; DELETE FROM t WHERE small = 2")
    conn.execute("UPDATE t SET word = 'changed' WHERE flag AND small = 1")
    assert_counts(conn, "t")
    conn.execute("CREATE TABLE unanalysed AS TABLE t; DELETE FROM more WHERE many <> 'k1'")
    assert_counts(conn, "unanalysed")
    assert_counts(conn, "more")


@pytest.mark.parametrize("levels", [3, 60])
def test_equal_values_that_print_differently(conn, admin, levels):
    admin.execute("CREATE SCHEMA elsewhere; GRANT USAGE ON SCHEMA elsewhere TO PUBLIC")
    admin.execute("CREATE EXTENSION citext SCHEMA elsewhere")
    has_icu = conn.execute("SELECT 1 FROM pg_collation WHERE collname = 'und-x-icu'").fetchone()
    caseless = "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    if has_icu:
        conn.execute(f"CREATE COLLATION caseless {caseless}")
    spelled = f"(CASE WHEN random() < 0.5 THEN 'a' ELSE 'A' END || {draw(levels)})"
    create(
        conn,
        12_000,
        folded=f"{spelled}::elsewhere.citext",
        collated=f"{spelled} COLLATE caseless" if has_icu else spelled,
        scaled=f"round({draw(levels)}, {draw(3)})",
        zero=f"{draw(2)} * (1 - 2 * {draw(2)})::float8",
        span=f"(ARRAY['1 day', '24 hours', '1 mon'])[1 + {draw(3)}]::interval",
    )
    assert_counts(conn, "t", bins='{"scaled": "none"}', spellings_vary=True)


def test_row_security_and_column_grants(conn, make_role):
    create(conn, 30_000, **MIXED)
    reader, narrow = make_role("reader"), make_role("narrow")
    conn.execute(
        """ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON t USING (small <> 3);
           GRANT SELECT ON t TO reader; GRANT SELECT (flag, small, many) ON t TO narrow"""
    )
    for role in (reader, narrow):
        assert role.execute("SELECT count(*) < 20000 FROM t").fetchone() == (True,)
        assert_counts(role, "t")


@pytest.mark.parametrize("source", ["parted", "parent", "joined", "stored", "temporary"])
def test_kinds_of_source(conn, source):
    create(conn, 70_000, **MIXED)
    ddl = {
        "parted": """
            CREATE TABLE parted (LIKE t) PARTITION BY LIST (small);
            CREATE TABLE one PARTITION OF parted FOR VALUES IN (1);
            CREATE TABLE none PARTITION OF parted FOR VALUES IN (99);
            CREATE TABLE rest PARTITION OF parted DEFAULT PARTITION BY HASH (many);
            CREATE TABLE even PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE odd PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
            INSERT INTO parted TABLE t; ANALYZE parted""",
        "parent": "CREATE TABLE parent AS TABLE t LIMIT 100; ALTER TABLE t INHERIT parent",
        "joined": "CREATE VIEW joined AS SELECT t.* FROM t JOIN (VALUES (1), (1), (2)) v (small) "
        "USING (small)",
        "stored": "CREATE MATERIALIZED VIEW stored AS TABLE t",
        "temporary": "CREATE TEMPORARY TABLE temporary AS TABLE t",
    }
    conn.execute(ddl[source])
    assert_counts(conn, source, where="word IS DISTINCT FROM 'a'")


def test_a_filter_that_workers_cannot_run(conn):
    create(conn, 70_000, **MIXED)
    conn.execute(
        """CREATE FUNCTION wanted(n int) RETURNS boolean LANGUAGE plpgsql AS
           $$ BEGIN RETURN 10 / (n - 1) > 0; EXCEPTION WHEN OTHERS THEN RETURN false; END $$"""
    )
    assert_counts(conn, "t", where="flag AND wanted(small)")


def test_rows_that_differ_from_pass_to_pass_still_give_whole_tables(conn):
    conn.execute(
        f"""CREATE VIEW t AS SELECT {draw(3)} AS a, {draw(4)} AS b, {draw(9000)} AS c
            FROM generate_series(1, 3000)"""
    )
    assert conn.execute("SELECT count(*), min(n), max(n) FROM pgdep.scan('t')").fetchone() == (
        6,
        3000,
        3000,
    )


@pytest.mark.parametrize(
    "options",
    [
        "",
        ", nulls => 'drop'",
        ", given => '{word}'",
        ", given => '{word, small}', nulls => 'drop'",
        ", weight => 'w'",
        ", sample => 0.5, seed => 3",
        """, bins => '{"sparse": 4, "amount": {"low": "(,1]", "never": "[50,60]"}}'""",
    ],
)
def test_scan_equals_tau(conn, options):
    columns = {**MIXED, "many": f"'k' || {draw(120)}", "w": draw(3)}
    create(conn, 2500, **columns, amount="2 * random()", id="i", code="md5(i::text)")
    conn.execute(
        """ALTER TABLE t ADD PRIMARY KEY (id), ADD answer text;
           UPDATE t SET answer = CASE WHEN flag OR id % 3 = 0 THEN 'Yes' ELSE 'no' END"""
    )
    assert_scan_equals_tau(conn, "t", options)


def test_keys_that_no_index_declares(conn):
    create(conn, 20_000, a=draw(3), b=draw(4), key="i", almost="least(i, 19999)")
    assert_scan_equals_tau(conn, "t")
    scan = "pgdep.scan('t', columns => '{a,b,key,almost}')"
    statuses = dict(conn.execute(f"SELECT x, status FROM {scan} WHERE y = 'a'"))
    assert statuses == {"b": "ok", "key": "key_x", "almost": "ok"}


def test_a_view_whose_first_rows_look_like_a_key(conn):
    conn.execute(
        """CREATE VIEW t AS SELECT i % 2 AS a, i % 3 AS b, least(i, 8001) AS c
           FROM generate_series(1, 400020) AS i"""
    )
    levels = conn.execute("SELECT DISTINCT x_levels FROM pgdep.scan('t') WHERE x = 'c'")
    assert levels.fetchall() == [(8001,)]


def test_the_plan_covers_every_pair_and_shows_queries_that_run(conn):
    create(conn, 30_000, **MIXED, amount="random()", key="i")
    conn.execute("ALTER TABLE t ADD PRIMARY KEY (key)")
    plan = conn.execute("SELECT * FROM pgdep.scan_plan('t')").fetchall()
    assert sum(step[1] for step in plan) == 21
    for _, pairs, _, rows, seconds, query, memory, temporary in plan:
        assert (memory < 500, temporary) == (True, 0)
        assert rows == 30_000
        assert seconds > 0
        assert not pairs or conn.execute(query).fetchall()


def test_a_column_in_the_order_of_the_rows_is_surveyed_in_full(conn):
    create(conn, 60_000, month="i / 20001", a=draw(3), b=draw(4))
    surveyed = conn.execute("SELECT columns FROM pgdep.scan_plan('t') WHERE method = 'survey'")
    assert surveyed.fetchall() == [(["month"],)]
