"""What every discovery call shares: its command, its refusals and its odd sources."""

import json

import pytest
from click.testing import CliRunner

import pgdep
from pgdep.cli import main

CALLS = [
    "drivers({}, 'y')",
    "segments({}, 'y', min_rows => 2)",
    "functional_dependencies({}, 3)",
    "violations({}, 'x', 'y')",
    "network({})",
    "suggest_statistics({})",
]


@pytest.fixture(scope="module")
def run(module_dsn, module_conn):
    module_conn.execute("""
        CREATE TABLE t AS SELECT i % 8 AS x, (i % 8 < 2 OR i % 100 = 5) AS y, i % 3 AS z
        FROM generate_series(1, 600) AS i""")

    def invoke(*arguments):
        result = CliRunner().invoke(main, [*arguments, "--dsn", module_dsn])
        assert result.exit_code == 0, result.output
        return result.output

    return invoke


def test_drivers_and_segments_read_as_answers_within_100_columns(run, module_conn):
    module_conn.execute("""
        CREATE VIEW wordy AS SELECT repeat('long value ', 12) || x AS x, z,
            nullif(1000 * x + hashint4(row_number() OVER ()::int) % 4000, 0) AS price,
            CASE WHEN z > 0 THEN (x < 2) <> (row_number() OVER () % 7 = 0) END AS y
        FROM t""")
    rates = run("drivers", "wordy", "y", "--exclude", "price")
    assert rates.startswith("y is best predicted by x (strength")
    assert "How often y is true (overall" in rates
    assert rates.count("Left out: 200 rows in which y is NULL.") == 1
    means = run("drivers", "wordy", "price")
    assert "Where price is highest and lowest (overall mean 3," in means
    groups = run("segments", "wordy", "price")
    assert "Where price is high (overall mean 3," in groups
    assert max(map(len, (rates + means + groups).splitlines())) <= 100
    assert "No group" in run("segments", "t", "z")
    assert [row["x"] for row in json.loads(run("drivers", "t", "y", "--format", "json"))] == [*"xz"]


def test_the_other_commands_give_their_answers(run):
    assert "pgdep violations" in run("functional-dependencies", "t")
    assert len(json.loads(run("violations", "t", "x", "y", "--key", "z", "--format", "json"))) == 3
    assert "not causal" in run("network", "t", "--alpha", "0.001")
    assert "n1 --> " in run("network", "t", "--draw", "mermaid").replace("|", " ")
    assert run("network", "t", "--draw", "graphviz").startswith("digraph")
    assert "ON x, y FROM public.t;\n" in run("suggest-statistics", "t")


@pytest.mark.parametrize(
    ("method", "arguments", "sqlstate"),
    [
        ("drivers", {"y": "nope"}, "42703"),
        ("drivers", {"y": "y", "given": "y"}, "22023"),
        ("drivers", {"y": "y", "alpha": 5}, "22023"),
        ("drivers", {"y": "y", "max_steps": -1}, "22023"),
        ("drivers", {"y": "y", "follow": 4}, "22023"),
        ("segments", {"y": "y", "y_value": "maybe"}, "22023"),
        ("segments", {"y": "y", "max_conditions": 4}, "22023"),
        ("segments", {"y": "y", "min_rows": 0}, "22023"),
        ("functional_dependencies", {"max_columns": 4}, "22023"),
        ("functional_dependencies", {"min_mu": float("nan")}, "22023"),
        ("violations", {"x": "y", "y": "y"}, "22023"),
        ("violations", {"x": "x", "y": "y", "key": "nope"}, "42703"),
        ("network", {"alpha": 0}, "22023"),
        ("network", {"max_given": 9}, "22023"),
        ("suggest_statistics", {"min_mu": 2}, "22023"),
    ],
)
def test_bad_arguments_are_refused_with_a_hint(run, module_conn, method, arguments, sqlstate):
    with pytest.raises(pgdep.BadInput) as refusal:
        getattr(pgdep.connect(module_conn), method)("t", **arguments)
    assert refusal.value.sqlstate == sqlstate
    assert refusal.value.hint


@pytest.mark.parametrize(
    "rows",
    [
        "SELECT 1 AS x, 2 AS y WHERE false",
        "SELECT 1 AS x, 2 AS y",
        "SELECT NULL::int AS x, NULL::text AS y, 1 AS z FROM generate_series(1, 9)",
        "SELECT i AS x, i AS y, point(i, i) AS z FROM generate_series(1, 9) AS i",
    ],
)
def test_degenerate_tables_give_no_findings(conn, rows):
    conn.execute(f"CREATE TABLE odd AS {rows}")
    findings = ["step IS NOT NULL", "true", "NOT is_key", "true", "true", "true"]
    for call, finding in zip(CALLS, findings, strict=True):
        query = f"SELECT * FROM pgdep.{call.format(repr('odd'))} WHERE {finding}"
        assert conn.execute(query).fetchall() == []


def test_odd_names_work_read_only_under_an_empty_search_path(conn):
    conn.execute("""
        CREATE TABLE "a%s'b" AS
        SELECT i % 8 AS x, (i % 8 < 2 OR i % 50 = 5) AS y, i % 4 AS c1, i % 5 AS n,
               i % 3 AS "%I'$$", (i % 8)::text::xid AS k1, ARRAY[i % 2] AS rank,
               i % 6 / 2.0 AS "a, b"
        FROM generate_series(1, 600) AS i;
        SET search_path = ''; SET default_transaction_read_only = on""")
    for call in CALLS:
        query = "SELECT * FROM pgdep." + call.format("""'public."a%s''b"'""")
        assert conn.execute(query).fetchall()
