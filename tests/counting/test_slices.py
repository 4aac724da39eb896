"""Reading in slices changes no answer. The limits are lowered, so that small tables need them."""

import pytest
from test_large_tables import MEASURES, lower

RELATED = """x, y, mu, strength, p_value, entity_p, degree_p, pooled_p, cluster_p, parents,
             children, childless, orphans, null_keys, note FROM pgdep.{}"""
JOIN = "via => '{owner}', parent_key => '{id}'"
AVERAGE = f"related('owners', 'tier', 't', 'amount', 'avg', {JOIN})"
UNITS = "given => '{few}', unit => '{owner}'"


@pytest.fixture
def t(conn):
    conn.execute(
        """SELECT setseed(0.2);
           CREATE TABLE owners AS
           SELECT id, nullif(id % 4, 3) AS tier, 'r' || id % 3 AS region
           FROM generate_series(1, 190) AS id;
           CREATE TABLE t AS
           SELECT i, nullif((200 * random())::int, 0) AS owner,
                  nullif('m' || (300 * random())::int, 'm7') AS many,
                  ('n' || (200 * random())::int)::char(5) AS padded,
                  md5(i % 150 || '')::uuid AS tag,
                  nullif((15 * random())::int, 3) AS some_, (9 * random() ^ 9)::int AS few,
                  random() < 0.3 AS flag, random() AS amount, i % 150 / 10 AS tens
           FROM generate_series(1, 1200) AS i;
           ALTER TABLE t ADD tier int; UPDATE t SET tier = owner % 3;
           CREATE VIEW v AS TABLE t; CREATE VIEW sorted AS TABLE t ORDER BY i;
           ANALYZE t, owners"""
    )


def in_slices(admin):
    lower(admin, "_many_cells()", 120)
    lower(admin, "_many_entities()", 60)


def assert_same(conn, admin, queries):
    usual = [conn.execute(f"SELECT {query}").fetchall() for query in queries]
    in_slices(admin)
    # A plan does not notice that an argument's default has changed.
    conn.execute("DISCARD PLANS")
    for query, rows in zip(queries, usual, strict=True):
        assert rows, query
        sliced = conn.execute(f"SELECT {query}").fetchall()
        assert sliced == [pytest.approx(row) for row in rows], query


def test_measures(conn, admin, t):
    calls = [
        "'t', 'many', 'some_'",
        "'t', 'amount', 'many', nulls => 'drop'",
        "'t', 'padded', 'many'",
        "'t', 'tag', 'owner'",
        "'t', '{many, flag}'::text[], 'some_', given => '{few}', nulls => 'drop'",
        "'t', 'some_', 'amount', given => '{many}'",
        "'t', 'some_', 'amount', given => '{few}'",
        "'v', 'many', 'owner'",
        "'sorted', 'many', 'owner'",
    ]
    assert_same(
        conn, admin, [f"{MEASURES} FROM pgdep.tau({call}, unit => '{{}}')" for call in calls]
    )


def test_lists_and_rules(conn, admin, t):
    queries = [
        "* FROM pgdep.counts('t', 'many', 'some_')",
        "* FROM pgdep.counts('t', '{amount, padded}'::text[], 'owner')",
        "* FROM pgdep.describe('t')",
        "x, y, mu, is_key, n FROM pgdep.functional_dependencies('t')",
        "found::text FROM pgdep.violations('t', 'many', 'flag', nulls => 'level') AS found",
        "found::text FROM pgdep.violations('t', 'flag', 'few', '{i}') AS found",
        "found::text FROM pgdep.explore('public') AS found WHERE kind = 'key'",
    ]
    assert_same(conn, admin, queries)


def test_a_seed_gives_the_same_permutations(conn, admin, t):
    pairs = ["'flag', 'some_'", "'many', 'some_'", "'few', 'many'"]
    queries = [
        f"* FROM pgdep.shuffle('t', {pair}, 3, 0.5, {given}, unit => '{{}}')"
        for pair in pairs
        for given in ("NULL", "'{tens}'")
    ]
    assert_same(conn, admin, queries)


def test_entities(conn, admin, t):
    queries = [
        f"{MEASURES} FROM pgdep.tau('t', 'tier', 'some_', unit => '{{owner}}')",
        f"{MEASURES} FROM pgdep.tau('t', 'tier', 'flag', {UNITS})",
        f"n, pdep, expected_pdep, mu FROM pgdep._design('t', '{{tier}}', 'some_', {UNITS})",
    ]
    assert_same(conn, admin, queries)


def test_entities_are_dealt_whole(conn, admin, t):
    """Were an entity split, or a level scored in parts, mu would not average 0."""
    in_slices(admin)
    [(mean, error)] = conn.execute(
        """SELECT avg(mu), stddev(mu) / 10
           FROM pgdep.shuffle('t', 'tier', 'some_', 100, 0.5, unit => '{owner}')"""
    )
    assert abs(mean) < 3 * error < 0.002


def test_joins(conn, admin, t):
    calls = [
        f"related('owners', 'tier', 't', 'flag', {JOIN})",
        f"related('owners', 'tier', 't', 'some_', {JOIN}, nulls => 'drop')",
        AVERAGE,
        f"related('owners', 'region', 't', 'few', 'mode', {JOIN}, where_sql => 'id < 150')",
        f"related('owners', 'tier', 'v', 'some_', {JOIN})",
        f"related('owners', 'tier', 'sorted', 'some_', {JOIN})",
        f"scan_related('owners', 't', child_columns => '{{flag, many}}', {JOIN})",
    ]
    assert_same(conn, admin, [RELATED.format(call) for call in calls])


def test_joins_through_a_link_table(conn, admin, t):
    """Some children have no link, some have several, and some links lead nowhere."""
    conn.execute(
        """CREATE TABLE links AS
           SELECT nullif((1300 * random())::int, 5) AS i, nullif((200 * random())::int, 0) AS owner
           FROM generate_series(1, 1500); ANALYZE links"""
    )
    through = f"{JOIN}, through => 'links', child_via => '{{i}}', child_key => '{{i}}'"
    outcomes = ["'flag'", "'some_', nulls => 'drop'", "'amount', 'avg'", "'some_', 'count'"]
    calls = [f"related('owners', 'tier', 't', {outcome}, {through})" for outcome in outcomes]
    calls.append(f"related('owners', 'tier', 't', 'flag', {through}, where_sql => 'id < 150')")
    assert_same(conn, admin, [RELATED.format(call) for call in calls])


def test_keys_that_are_equal_but_spelled_differently_share_a_slice(conn, admin, t):
    admin.execute("CREATE EXTENSION citext")
    conn.execute(
        """CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2',
                                      deterministic = false)"""
    )
    keys = [
        ("id::numeric(9, 2)", "owner::bigint"),
        ("id", "owner::real"),
        ("id::char(6)", "owner::varchar"),
        ("('k' || id)::citext", "('K' || owner)::citext"),
        ("date '2020-01-01' + id", "(date '2020-01-01' + owner)::timestamp"),
        ("('k' || id) COLLATE caseless", "'K' || owner"),
        ("ARRAY[id::numeric]", "ARRAY[owner::numeric(9, 2)]"),
        ("id::bit(9)", "owner::bit(9)"),
        ("id::text::tsvector", "owner::text::tsvector"),
    ]
    for place, (of_parent, of_child) in enumerate(keys):
        conn.execute(
            f"""CREATE TABLE p{place} AS SELECT {of_parent} AS id, tier FROM owners;
                CREATE TABLE c{place} AS SELECT {of_child} AS owner, amount FROM t;
                ANALYZE p{place}, c{place}"""
        )
    call = "related('p{0}', 'tier', 'c{0}', 'amount', 'avg', {1})"
    queries = [RELATED.format(call.format(place, JOIN)) for place in range(len(keys))]
    assert_same(conn, admin, queries)


def test_slices_stay_small_however_many_they_become(conn, admin, t):
    usual = conn.execute("SELECT " + RELATED.format(AVERAGE)).fetchone()
    lower(admin, "_many_entities()", 2)
    [(slices,)] = conn.execute(
        "SELECT pgdep._entity_slices(pgdep._new_request('public', 't'), 190, NULL)"
    )
    assert slices == 95
    assert conn.execute("SELECT " + RELATED.format(AVERAGE)).fetchone() == pytest.approx(usual)


def test_a_filter_that_changes_between_readings_loses_no_label(conn, admin, t):
    in_slices(admin)
    [(n, unlabelled)] = conn.execute(
        """SELECT sum(n), count(*) FILTER (WHERE y_value IS NULL) FROM pgdep.counts(
               't', 'many', 'tag', where_sql => 'i % 150 < 60 OR i < 150 AND random() < 0.5')"""
    )
    assert 480 < n < 570
    assert unlabelled == 0


def test_a_column_that_has_grown_too_varied_is_compared_by_its_number_of_values(db, conn, admin):
    conn.execute(
        """CREATE TABLE t AS SELECT i > 300 AS is_late, i % 3 AS a, i % 5 AS b,
                  'v' || CASE WHEN i > 300 THEN i / 3 ELSE i % 2 END AS code
           FROM generate_series(1, 1200) AS i; ANALYZE t"""
    )
    in_slices(admin)
    lower(admin, "_most_levels()", 100)
    changes = db.compare("t", "NOT is_late", "is_late", exclude=["is_late"])
    assert [(row.kind, row.x, row.before, row.after) for row in changes] == [
        ("values", "code", 2, 301),
        ("rows", None, 300, 900),
    ]
