"""Large input works up to each limit of docs/limits.md and is refused past it, in little memory."""

import psycopg
import pytest
from every_call import Tables, call


def columns(count):
    return f"ARRAY(SELECT 'c' || generate_series(1, {count}))"


@pytest.fixture(scope="module", autouse=True)
def tables(module_conn):
    listed = ", ".join(f"(i % {2 + place % 5})::smallint AS c{place}" for place in range(1600))
    module_conn.execute(
        f"""CREATE TABLE wide AS SELECT {listed} FROM generate_series(1, 120) AS i;
            CREATE VIEW wide_view AS TABLE wide;
            CREATE TABLE heavy AS SELECT i AS a, i % 2 AS b, 500000000000000 AS w
            FROM generate_series(1, 3) AS i"""
    )


def test_the_cap_holds(capped):
    with pytest.raises(psycopg.errors.OutOfMemory):
        capped.execute("SELECT length(repeat('x', %s))", [300 * 2**20])


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        *(
            (f"{function}('wide')", "1000 for one call")
            for function in (
                *("scan", "scan_plan", "refresh"),
                *("functional_dependencies", "suggest_statistics"),
            )
        ),
        (f"network('wide', columns => {columns(301)})", "300"),
        (f"refresh('wide', columns => {columns(301)})", "300"),
        (f"drivers('wide', 'c0', {columns(1001)})", "1000 for one call"),
        ("scan_related('heavy', 'wide', via => '{c0}', parent_key => '{a}')", "1000 for one"),
        (f"tau('wide', {columns(101)}, 'c0')", "100 columns"),
        (f"scan('wide', '{{c0, c1599}}', given => {columns(1500)})", "100 columns"),
        (f"functional_dependencies('wide', 2, columns => {columns(116)})", "250000 sets"),
        ("functional_dependencies('heavy', 4)", "from 1 to 3"),
        ("network('heavy', max_given => 5)", "from 0 to 4"),
        ("drivers('heavy', 'a', max_steps => 21)", "from 0 to 20"),
        ("""tau('heavy', 'a', 'b', bins => '{"a": 1001}')""", "from 2 to 1000"),
        (
            "tau('heavy', 'a', 'b', bins => "
            "jsonb_build_object('a', ARRAY(SELECT generate_series(1, 100000))))",
            "1000 bins",
        ),
        (
            "tau('heavy', 'a', 'b', bins => jsonb_build_object('a', "
            "jsonb_build_object('all', ARRAY(SELECT generate_series(1, 100000)))))",
            "10000 values",
        ),
        ("tau('heavy', 'a', 'b', weight => 'w')", r"10\^15"),
        ("shuffle('heavy', 'a', 'b', weight => 'w', where_sql => 'a < 3')", "100000000 for"),
        ("shuffle('heavy', 'a', 'b', 10000001)", "10,000,000"),
        ("refresh('heavy', max_cells => 100001)", "to 100000"),
        ("store_run(repeat('x', 1001), '{}')", "1000 bytes"),
    ],
    ids=lambda value: value[:40],
)
def test_a_refusal_names_its_limit(capped, call, limit):
    with pytest.raises(psycopg.Error, match=limit) as refusal:
        capped.execute(f"SELECT pgdep.{call}")
    assert refusal.value.sqlstate[:2] in ("22", "54")
    assert refusal.value.diag.message_hint


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT tau FROM pgdep.tau('wide', 'c1599', 'c1')", 1),
        ("SELECT tau FROM pgdep.tau('wide_view', 'c1599', 'c1', sample => 0.5)", 1),
        (f"SELECT x_levels FROM pgdep.tau('wide', {columns(100)}, 'c0')", 60),
        ("SELECT count(*) FROM pgdep.violations('wide', 'c0', 'c1599')", 80),
        (f"SELECT count(*) FROM pgdep.violations('wide', {columns(100)}, 'c0', '{{c0}}')", 0),
        (f"SELECT min(n) FROM pgdep.scan('wide', '{{c0,c200,c201}}', {columns(100)})", 120),
        (f"SELECT count(*) FROM pgdep.drivers('wide', 'c0', {columns(1000)}) WHERE tau = 1", 600),
    ],
    ids=["tau", "sample", "100 x", "violations", "violations of 100", "100 given", "drivers"],
)
def test_the_widest_table(capped, query, expected):
    assert capped.execute(query).fetchone() == (expected,)


def test_many_pairs_fit_in_memory(capped):
    listed = ", ".join(f"(i + {place}) % 60 / 7.0::float8 AS c{place}" for place in range(100))
    capped.execute(f"CREATE TABLE floats AS SELECT {listed} FROM generate_series(1, 60) AS i")
    query = "SELECT count(DISTINCT (x, y)), min(n), max(n) FROM pgdep.scan('floats')"
    assert capped.execute(query).fetchone() == (100 * 99, 60, 60)


def test_values_of_a_megabyte(capped):
    """They differ in their last characters alone."""
    capped.execute(
        """CREATE TABLE long AS SELECT repeat('x', 1048576) || i / 2 AS a, i / 2 % 2 AS b
           FROM generate_series(0, 119) AS i"""
    )
    query = "SELECT tau, x_levels FROM pgdep.drivers('long', 'b')"
    assert capped.execute(query).fetchall() == [(1, 60)]
    query = "SELECT (pgdep.measure(a, b, 1)).x_levels FROM (TABLE long LIMIT 30) AS head"
    assert capped.execute(query).fetchall() == [(15,)]
    capped.execute("RESET temp_file_limit")
    query = "SELECT length(x_value), n FROM pgdep.counts('long', 'a', 'b', where_sql => %s)"
    assert capped.execute(query, ["length(a) = 1048577"]).fetchall() == [(1048577, 2)] * 10


def test_counts_past_32_bits(module_conn):
    """Scaling every weight scales the counts, and leaves tau as it is."""
    scale = 5 * 10**11
    small = Tables("small").create(module_conn)
    large = Tables("large").create(module_conn)
    module_conn.execute(f"ALTER TABLE large.child ALTER w TYPE bigint USING w * {scale}")
    # The places of a count and of a ratio in each function's rows.
    places = {
        "tau": (7, 2),
        "tau of several": (7, 2),
        "scan": (7, 2),
        "scan by unit": (7, 2),
        "scan with options": (7, 2),
        "counts": (2, 5),
        "drivers": (14, 13),
        "violations": (6, 4),
    }
    for label, (count, ratio) in places.items():
        few, many = (
            sorted(
                (row[count] * factor, round(row[ratio] or 0, 9))
                for row in call(module_conn, label, {**tables.calls()[label], "weight": "w"})
            )
            for tables, factor in ((small, scale), (large, 1))
        )
        assert many == few, label
        assert many[-1][0] > 2**32
