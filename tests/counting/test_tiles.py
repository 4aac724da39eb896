"""Each way of counting a tile, however its rows are read, gives the results of a GROUP BY."""

import pytest
from plain_counts import assert_counts, assert_scan_equals_tau, create, draw, every_column

MANY_LEVELS = {
    "flag": "random() < 0.3",
    "small": f"nullif({draw(9)}, 0)",
    "word": f"'w' || {draw(20)}",
    "shop": f"'s' || nullif({draw(150)}, 0)",
    "product_id": "floor(900 * random() ^ 2)::int",
}
# With enough partners, it pays to order the rows by an anchor.
PARTNERS = {f"p{place}": draw(7) for place in range(9)}
# Some values repeat and most do not. The commonest are NULL and a single value.
HARDLY_REPEATING = {
    "flag": "i % 2 = 0",
    "small": f"CASE WHEN i % 5 > 0 THEN {draw(4)} END",
    "email": f"CASE WHEN i % 5 > 0 THEN 'e' || {draw(20000)} END",
    "card_id": f"CASE WHEN i % 4 = 0 THEN 0 ELSE {draw(15000)} END",
    "pair": f"ARRAY[{draw(200)}, nullif({draw(50)}, 0)]",
    "id": "i",
}
OPTIONS = [
    "",
    ", nulls => 'drop'",
    ", given => '{flag}'",
    ", given => '{flag, small}', nulls => 'drop'",
    ", weight => 'w'",
]


def tile_query(conn, source, options=""):
    options += every_column(conn, source)
    plan = f"SELECT query FROM pgdep.scan_plan('{source}' {options}) WHERE method = 'tiles'"
    return conn.execute(plan).fetchone()[0]


def ways(conn, source):
    """scan_plan shows only the methods."""
    passes = conn.execute(
        """SELECT way
           FROM pgdep._new_request('public', %s) AS plain,
                pgdep._scanned_names(plain, NULL) AS names,
                pgdep._with_estimate(plain, names) AS request,
                pgdep._all_pairs(cardinality(names)) AS pairs,
                pgdep._pair_jobs(request, pgdep._columns(request, names), firsts, seconds) AS jobs,
                pgdep._ways(request, pgdep._first_codings(request, jobs.columns, jobs.jobs, 0),
                            jobs.jobs)""",
        [source],
    )
    return {way for (way,) in passes}


def test_counts_of_every_way(conn, reading):
    create(conn, 20_000, **MANY_LEVELS, **PARTNERS, shift=draw(25))
    assert ways(conn, "t") == {"bitmaps", "ranges", "hash"}
    assert_counts(conn, "t")


@pytest.mark.parametrize("options", OPTIONS)
def test_many_levels(conn, reading, options):
    create(conn, 9000, **MANY_LEVELS, w=draw(3))
    assert_scan_equals_tau(conn, "t", options)


@pytest.mark.parametrize("options", OPTIONS)
def test_values_that_hardly_repeat(conn, reading, options):
    create(conn, 7500, **HARDLY_REPEATING, **({"w": draw(3)} if "weight" in options else {}))
    assert "dense_rank" in tile_query(conn, "t", options)
    assert_scan_equals_tau(conn, "t", options)


def test_ranks_tell_values_apart_as_group_by_does(conn, admin):
    admin.execute("CREATE SCHEMA elsewhere; GRANT USAGE ON SCHEMA elsewhere TO PUBLIC")
    admin.execute("CREATE EXTENSION citext SCHEMA elsewhere")
    conn.execute("CREATE TYPE place AS (x int, y int)")
    create(
        conn,
        5000,
        small=draw(3),
        folded=f"(CASE WHEN i % 2 = 0 THEN 'a' ELSE 'A' END || {draw(6000)})::elsewhere.citext",
        place=f"CASE i % 50 WHEN 0 THEN NULL WHEN 1 THEN ROW(NULL, NULL)::place "
        f"ELSE ROW({draw(6000)}, NULL)::place END",
    )
    assert "dense_rank" in tile_query(conn, "t")
    assert_scan_equals_tau(conn, "t")


def test_a_ranked_column_keeps_its_count_table_if_that_is_small(conn):
    conn.execute(
        """CREATE VIEW t AS SELECT i % 2 AS a, i % 3 AS b, CASE WHEN i % 900 > 0 THEN i END AS c
           FROM generate_series(1, 3000000) AS i WHERE i <= 9000 OR i % 900 = 0"""
    )
    kept = conn.execute(
        """SELECT cardinality((cells).n) FROM pgdep._new_request('public', 't') AS request,
               pgdep._scan_pairs(request, pgdep._columns(request, '{a,b,c}'), 20000)"""
    )
    assert sorted(kept) == [(6,), (8991,), (8991,)]


@pytest.mark.parametrize("change", ["p0 = 77", "p6 = NULL", "shop = -1"])
def test_a_value_that_the_sample_misses(conn, reading, change):
    create(conn, 20_000, i="i", shop=draw(90), **{f"p{place}": draw(20) for place in range(9)})
    conn.execute(f"UPDATE t SET {change} WHERE i = 19999; ALTER TABLE t DROP i")
    conn.execute("CREATE VIEW first_rows_first AS TABLE t")
    assert "ranges" in ways(conn, "first_rows_first")
    assert_counts(conn, "first_rows_first")


def test_far_more_rows_than_estimated(conn):
    create(conn, 40_000, **MANY_LEVELS)
    # A table's pages would correct the estimate.
    conn.execute("CREATE VIEW pageless AS TABLE t")
    misjudged = "length(word) + 0 = length(word)"
    plan = conn.execute(
        "SELECT estimated_rows FROM pgdep.scan_plan('pageless', where_sql => %s)", [misjudged]
    )
    assert plan.fetchone()[0] < 1000
    assert_counts(conn, "pageless", where=misjudged)


def test_a_filter_that_leaves_chunks_empty(conn, reading):
    create(conn, 30_000, **MANY_LEVELS, late="i > 21000")
    assert_counts(conn, "t", where="late")


def test_only_a_few_columns_are_ranked(conn):
    """Each ranked column holds a sort in memory."""
    create(conn, 4000, **{f"c{place}": f"md5({draw(9000)}::text)" for place in range(7)})
    assert tile_query(conn, "t").count("= rank()") <= 4
    assert_scan_equals_tau(conn, "t")
