"""Awkward tables take little memory, and a failed call would log none of their values."""

import pytest


def in_one_process(conn, query):
    """The cap does not reach workers."""
    conn.execute("SET max_parallel_workers_per_gather = 0")
    return conn.execute(query).fetchall()


@pytest.mark.parametrize("capped", [150], indirect=True)
def test_hundreds_of_partitions(capped):
    parts = "".join(
        f"CREATE TABLE day{day} PARTITION OF daily FOR VALUES IN ({day});" for day in range(500)
    )
    capped.execute(
        f"""CREATE TABLE daily (day int, a int, b text, amount float8) PARTITION BY LIST (day);
            {parts} INSERT INTO daily SELECT i % 500, i % 3, 'b' || i % 6, sqrt(i)
                    FROM generate_series(1, 12000) AS i"""
    )
    query = "SELECT n, tau FROM pgdep.scan('daily', unit => '{}') WHERE (x, y) = ('b', 'a')"
    with capped.transaction():
        assert capped.execute(query).fetchall() == [(12000, 1)]
        assert capped.execute("SHOW max_parallel_workers_per_gather").fetchone() == ("2",)
    [(drawn,)] = capped.execute(
        "SELECT pgdep._rows_on_pages(pgdep._new_request('', %s), 0.2)", ["daily"]
    )
    assert 1600 < capped.execute(f"SELECT count(*) {drawn}").fetchone()[0] < 3200


@pytest.mark.slow
@pytest.mark.parametrize("capped", [250], indirect=True)
def test_a_thousand_strata(capped):
    capped.execute(
        """SELECT setseed(0.3); CREATE TABLE sales AS
           SELECT *, random() < 0.1 + length(state) % 2 / 4.0 + length(product) % 2 / 5.0
                                + a::int / 9.0 AS y
           FROM (SELECT 's' || (49 * random())::int AS state,
                        'p' || (24 * random())::int AS product,
                        random() < 0.5 AS a, random() < 0.5 AS b, random() < 0.5 AS c
                 FROM (SELECT generate_series(1, 1000000)) AS i) AS drawn; ANALYZE sales"""
    )
    query = "SELECT x FROM pgdep.drivers('sales', 'y') WHERE step IS NOT NULL ORDER BY x"
    assert in_one_process(capped, query) == [("a",), ("product",), ("state",)]


@pytest.mark.slow
@pytest.mark.parametrize("capped", [250], indirect=True)
def test_a_pair_of_over_a_million_cells(capped):
    capped.execute(
        """CREATE TABLE grid AS SELECT 'x' || i / 1000 AS x, 'y' || i % 1000 AS y
           FROM (SELECT generate_series(0, 1199999)) AS numbers (i); ANALYZE grid"""
    )
    query = "SELECT x_levels, y_levels, pdep FROM pgdep.tau('grid', 'x', 'y')"
    assert capped.execute(query).fetchall() == [(1200, 1000, pytest.approx(1 / 1000))]


@pytest.mark.slow
@pytest.mark.parametrize("capped", [250], indirect=True)
def test_many_parents_through_a_link_table_that_is_a_view(capped):
    capped.execute(
        """CREATE TABLE authors AS SELECT i AS id, i % 2 AS tier
           FROM (SELECT generate_series(0, 499999)) AS numbers (i);
           CREATE TABLE books AS SELECT i AS id, i % 10 AS genre
           FROM (SELECT generate_series(0, 1000099)) AS numbers (i);
           CREATE TABLE written AS SELECT id AS book, id % 500000 AS author FROM books
           WHERE id < 1000000; CREATE VIEW credits AS TABLE written LIMIT 2000000;
           ANALYZE authors, books, written"""
    )
    query = """SELECT parents, children, null_keys, mu FROM pgdep.related(
                   'authors', 'tier', 'books', 'genre', through => 'credits', via => '{author}',
                   parent_key => '{id}', child_via => '{book}', child_key => '{id}')"""
    # A tier leaves five of the ten genres, so tau is (1/5 - 1/10) / (1 - 1/10).
    assert in_one_process(capped, query) == [(500000, 1000000, 100, pytest.approx(1 / 9, rel=1e-4))]


@pytest.mark.slow
@pytest.mark.parametrize("capped", [200], indirect=True)
def test_millions_of_rows_are_shuffled_in_memory(capped):
    capped.execute(
        """CREATE TABLE halves AS SELECT i % 2 AS x, i % 2 AS y, 1000000 AS w
           FROM generate_series(1, 2) AS i"""
    )
    [(tau,)] = capped.execute("SELECT tau FROM pgdep.shuffle('halves', 'x', 'y', 1, weight => 'w')")
    # n times tau is chi-squared, with one degree of freedom.
    assert 2e6 * tau < 30


@pytest.mark.slow
@pytest.mark.parametrize("capped", [400], indirect=True)
def test_a_scan_of_700_columns(capped):
    """They are identifiers, whose rows take as much memory as any, and little time."""
    names = ", ".join(f"'a' || (i + {place}) % 95 AS c{place}" for place in range(700))
    capped.execute(f"CREATE TABLE broad AS SELECT {names} FROM generate_series(1, 100) AS i")
    capped.execute("RESET temp_file_limit")
    assert capped.execute("SELECT count(*) FROM pgdep.scan('broad')").fetchone() == (700 * 699,)


@pytest.mark.parametrize("capped", [150], indirect=True)
def test_columns_that_hardly_repeat_are_not_counted(capped):
    names = ", ".join(f"md5((i + {place})::text) AS name{place}" for place in range(8))
    capped.execute(
        f"""CREATE TABLE people AS SELECT {names}, i % 2 AS a, i % 4 AS b
            FROM generate_series(1, 30000) AS i"""
    )
    query = "SELECT x, y FROM pgdep.scan('people') WHERE n IS NOT NULL ORDER BY x"
    assert in_one_process(capped, query) == [("a", "b"), ("b", "a")]


def test_statistics_neither_mislead_the_plan_nor_bound_a_chunk(module_conn):
    rows = "SELECT i % 2 AS a, i % 3 AS b, i % 5 AS c FROM generate_series(1, {}) AS i"
    module_conn.execute(f"CREATE TABLE grown AS {rows.format(2)}; ANALYZE grown")
    module_conn.execute(f"INSERT INTO grown {rows.format(60000)}")
    [(estimate,)] = module_conn.execute("SELECT max(estimated_rows) FROM pgdep.scan_plan('grown')")
    assert 30000 < estimate < 120000

    [(largest, covered)] = module_conn.execute(
        """SELECT max(n), sum(n)
           FROM jsonb_populate_record(pgdep._new_request('public', 'grown'),
                                      '{"estimated_rows": 2}') AS request,
                unnest(pgdep._stretches(request, 1000, 5000, 3)),
                generate_series(first, first + pages * chunks - 1, pages) AS page,
                LATERAL (SELECT count(*) FROM grown WHERE ctid >= format('(%s,0)', page)::tid
                            AND ctid < format('(%s,0)', page + pages)::tid) AS chunk (n)"""
    )
    assert largest <= 5000
    assert covered == 60002


def queries_that_read(conn, call):
    """The context that an error would have logged, in each query that applies the filter."""
    contexts = []
    conn.add_notice_handler(lambda notice: contexts.append(notice.message_primary))
    conn.execute(
        """CREATE OR REPLACE FUNCTION reports() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
           DECLARE context text;
           BEGIN GET DIAGNOSTICS context = PG_CONTEXT; RAISE NOTICE '%', context; RETURN true; END
           $$"""
    )
    conn.execute(f"SELECT FROM pgdep.{call}, where_sql => '(SELECT reports())')")
    return "\n".join(contexts)


@pytest.fixture(scope="module")
def secrets(module_conn):
    module_conn.execute(
        """CREATE TYPE mood AS ENUM ('secret', 'secretive');
           CREATE TABLE private AS
           SELECT 'secret' || i % 3 AS few, 'secret@' || i % 300 AS many, 987650 + i % 6 AS close,
                  98765 * 10 ^ (i % 4) AS far, (enum_range(NULL::mood))[1 + i % 2] AS mood,
                  random() + (i % 6 > 3)::int + i % 2 AS amount
           FROM generate_series(1, 1500) AS i ORDER BY random()"""
    )


@pytest.mark.parametrize(
    "call",
    [
        "scan('private'",
        "scan('private', given => '{few}'",
        "network('private'",
        "drivers('private', 'few'",
        "drivers('private', 'amount'",
        "segments('private', 'amount'",
        "segments('private', 'mood', exclude => '{many}'",
        "explain_change('private', 'few', 'amount < 1', 'amount > 1'",
        "compare('private', 'amount < 1', 'amount > 1'",
        "functional_dependencies('private'",
        "refresh('private'",
    ],
)
def test_no_query_holds_a_value_of_the_table(module_conn, secrets, call):
    with module_conn.transaction():
        logged = queries_that_read(module_conn, call)
        [(left,)] = module_conn.execute("SELECT current_setting('pgdep.values', true)")
    assert "SQL statement" in logged
    assert "secret" not in logged
    assert "98765" not in logged
    assert not left


def test_a_table_outside_ordinary_pages_is_read_without_their_addresses(conn, admin):
    admin.execute("CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler")
    conn.execute(
        """CREATE TABLE t (a int, b int, c int) PARTITION BY LIST (a);
           CREATE TABLE zero PARTITION OF t FOR VALUES IN (0);
           CREATE TABLE rest PARTITION OF t DEFAULT USING other;
           INSERT INTO t SELECT i % 2, i % 3, i % 5 FROM generate_series(1, 15000) AS i;
           ANALYZE t"""
    )
    logged = queries_that_read(conn, "scan('t', sample => 0.9")
    assert "pgdep codings" in logged
    assert [word for word in ("ctid", "tableoid", "TABLESAMPLE") if word in logged] == []


@pytest.mark.slow
@pytest.mark.parametrize("capped", [500], indirect=True)
def test_very_many_entities_that_differ_are_tested_on_a_sample(capped):
    capped.execute(
        """SELECT setseed(0.3);
           CREATE TABLE buyers AS SELECT id, random() < 0.5 AS is_member, random() < 0.5 AS coin
           FROM generate_series(1, 500000) AS id; ALTER TABLE buyers ADD PRIMARY KEY (id);
           CREATE TABLE bills AS SELECT id, 100 * random() + 2 * is_member::int AS amount
           FROM buyers; ANALYZE buyers, bills"""
    )
    query = """SELECT p_value, parents, children, note
               FROM pgdep.related('buyers', '{}', 'bills', 'amount', 'avg', via => '{{id}}')"""
    [(p_value, parents, children, note)] = in_one_process(capped, query.format("is_member"))
    # The means differ by 15 standard errors in 200,000 rows.
    assert 1e-80 < p_value < 1e-30
    assert (parents, children) == (500000, 500000)
    assert "fixed sample" in note
    assert in_one_process(capped, query.format("coin"))[0][0] > 0.001
