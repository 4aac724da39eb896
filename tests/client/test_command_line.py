"""The command line, as a user at a terminal or a script meets it."""

import csv
import io
import json
import os
import pty
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner
from waiting import wait_until

import pgdep
from pgdep.cli import main

ROOT = Path(__file__).parents[2]
SLEEPERS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event = 'PgSleep'
"""


@pytest.fixture
def run(dsn, conn):
    conn.execute("CREATE TABLE t AS SELECT n % 4 a, n % 2 b, n % 3 c FROM generate_series(1, 60) n")
    return lambda *arguments: CliRunner().invoke(main, [*arguments, "--dsn", dsn])


def start(*arguments, **streams):
    return subprocess.Popen(
        [sys.executable, "-m", "pgdep", *arguments],
        cwd=ROOT,
        text=True,
        env={**os.environ, "TERM": "xterm"},
        # A test run in the background would pass on that Ctrl-C is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    )


def test_the_three_formats_hold_the_same_rows(run):
    rows = json.loads(run("scan", "t", "--format", "json").stdout)
    assert (len(rows), rows[0]["x"], rows[0]["y"], rows[0]["tau"]) == (6, "a", "b", 1)
    written = csv.DictReader(io.StringIO(run("scan", "t", "--format", "csv").stdout))
    assert [float(row["mu"]) for row in written] == [row["mu"] for row in rows]
    table = run("scan", "t", "--limit", "1").stdout
    assert table.splitlines()[2].split()[:3] == ["a", "b", "1.000"]
    assert "--limit 0" in table


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["tau", "t", "b,c", "a", "--where", "c > 0"], {"n": 40, "x_levels": 4}),
        (["tau", "t", "a", "b", "--bins", "a=low: <= 1; high: > 1"], {"x_levels": 2, "tau": 0}),
        (["tau", "t", "a", "b", "--bins", '{"a": [1]}', "--given", "c"], {"given": "c"}),
        (["counts", "t", "a", "b"], {"n": 15, "lift": 2}),
        (["binary_rule", "t", "a", "b", "--where", "a < 2"], {"tt": 15, "tf": 0}),
        (["measure", "SELECT a, b, 2 FROM t"], {"n": 120, "tau": 1}),
    ],
)
def test_commands_pass_their_options(run, arguments, expected):
    row = json.loads(run(*arguments, "--format", "json").stdout)[0]
    assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["scan", "missing"], 1, '"missing" does not exist'),
        (["tau", "t", "a", "b", "--bins", "a=low: (3"], 1, "low: (3"),
        (["scan", "t", "--where", "a >"], 1, "syntax error"),
        (["scan", "gone.csv"], 1, "no file"),
        (["refresh", "t.csv"], 2, "not a file"),
        (["related", "t", "a", "t.csv", "b"], 2, "not a file"),
        (["scan", "t", "--bins", "{"], 2, "invalid JSON"),
        (["scan", "t", "--encoding", "utf-16"], 2, "is for files"),
    ],
)
def test_errors_have_no_traceback(run, arguments, status, cause):
    result = run(*arguments)
    assert (type(result.exception), result.exit_code, result.stdout) == (SystemExit, status, "")
    assert cause in result.stderr


@pytest.mark.parametrize("name", main.commands)
def test_every_command_is_in_the_help_and_the_manual(name):
    assert f"\n  {name} " in CliRunner().invoke(main, ["--help"]).stdout
    assert main.commands[name].help
    assert f"`{name}" in (ROOT / "docs/commands.md").read_text()


def test_the_help_leads_with_the_usual_commands():
    listed = CliRunner().invoke(main, ["--help"]).stdout.split("Start with:")[1]
    assert listed.split()[0] == "drivers" and listed.count("\n  drivers ") == 1
    assert main.questions.keys() < main.commands.keys()


def test_start_up_imports_nothing_heavy():
    script = "import sys, pgdep.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert not {"duckdb", "jinja2", "numpy", "pandas", "rich", "scipy", "sqlglot"} & set(loaded)


@pytest.mark.parametrize(("jobs", "number"), [("1", signal.SIGINT), ("2", signal.SIGTERM)])
def test_a_slow_scan_shows_progress_and_an_interrupt_cancels_it(run, dsn, conn, jobs, number):
    screen, terminal = pty.openpty()
    arguments = ("scan", "t", "-j", jobs, "--where", "pg_sleep(600) IS NOT NULL", "--dsn", dsn)
    with start(*arguments, stderr=terminal) as process, os.fdopen(screen, "rb", 0) as shown:
        os.close(terminal)
        try:
            while b"Scanning" not in shown.read(4096):
                pass
            wait_until(lambda: conn.execute(SLEEPERS).fetchone()[0])
        finally:
            process.send_signal(number)
        assert process.wait() == 128 + number
    assert conn.execute(SLEEPERS).fetchone() == (0,)


def test_a_file_is_scanned_without_a_server(tmp_path):
    path = tmp_path / "My towns.csv"
    path.write_text("Towns\n\nzip;town\n" + "007;Bath\n7;Ely\n07;Ely\n" * 5)
    result = CliRunner().invoke(main, ["scan", str(path), "--format", "json"])
    first = json.loads(result.stdout)[0]
    assert (first["x"], first["x_levels"], first["tau"], first["n"]) == ("zip", 3, 1, 15)
    assert "above the header" in result.stderr


def test_the_demo_stays_up_until_interrupted():
    with start("demo", "--keep", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            dsn = next(line for line in process.stderr if "psql '" in line).split("'")[1]
            with psycopg.connect(dsn) as connection:
                folder = Path(connection.info.host)
                query = "SELECT p_value FROM pgdep.tau('orders','region','churn')"
                assert connection.execute(query).fetchone()[0] < 0.001
        finally:
            process.send_signal(signal.SIGINT)
        shown, _ = process.communicate()
    assert process.returncode == 0
    assert ["product", "category"] in [line.split()[:2] for line in shown.splitlines()]
    assert "churn is best predicted by region, then late" in shown and "clustered" in shown
    assert "3 of 34 rows" in shown and max(map(len, shown.splitlines())) <= 100
    assert not folder.exists()


def test_the_scan_table_says_what_it_left_out(run, conn):
    conn.execute("""
        CREATE TABLE w AS SELECT n AS id, 'u' || greatest(n, 9) AS "user, full", n / 10 AS age,
                                 n / 300 AS half, 0 AS zero
        FROM generate_series(0, 599) AS n""")
    table, remarks = run("scan", "w").stdout.split("how well", 1)
    assert "age (binned)" in table and "user" not in table
    said = " ".join(remarks.split())
    assert "too many values): user, full." in said
    assert "differs): id." in said and "only): zero." in said
    assert "Binned: age, id." in run("scan", "w", "--bins", "id,age=10").stdout
    assert "zero" not in run("describe", "w", "--exclude", "zero").stdout


def test_answers_are_in_words(run, conn):
    conn.execute("""CREATE TABLE w AS SELECT n * 0.5 AS age,
                    abs(hashint4(n)) % 600 < n AS old FROM generate_series(1, 600) AS n""")
    said = run("drivers", "w", "old", "--bins", "age=100,200", "--unit", "").stdout
    assert "up to 100" in said and "over 200" in said and "(,100]" not in said
    assert run("tau", "t", "a", "b", "--unit", "").stdout.startswith("a determines b.")
    assert run("tau", "t", "a", "c").stdout.startswith("There is no evidence that a predicts c.")
    assert run("violations", "t", "a", "b").stdout == "No row breaks the rule.\n"
    conn.execute("CREATE VIEW wide AS SELECT *, 4 AS d, 5 AS e FROM t")
    assert '{"a": 0, "b": 0, ...}' in run("violations", "wide", "a", "c").stdout


def test_each_interface_words_a_remedy_that_works_in_it(run, db):
    db.query("CREATE TABLE w AS SELECT (ARRAY['it''s on', 'off'])[b + 1] AS state, b FROM t")
    with pytest.raises(pgdep.BadInput) as refusal:
        db.binary_rule("w", "state", "b")
    assert refusal.value.hint.endswith(""": x_true="it's on".""")
    assert db.binary_rule("w", "state", "b", **refusal.value.options[0]).tf == 30
    flags = shlex.split(run("binary-rule", "w", "state", "b").stderr.rpartition(": ")[2][:-2])
    assert flags == ["--x-true", "it's on"]
    assert run("binary-rule", "w", "state", "b", *flags).exit_code == 0


def test_an_output_that_is_not_unicode_still_gets_the_table(dsn, conn):
    conn.execute("CREATE TABLE w AS SELECT unnest(ARRAY['Zoë', '東京']) AS x, 1 AS y")
    result = CliRunner("cp1252").invoke(main, ["counts", "w", "x", "y", "--dsn", dsn])
    _, rule, *rows = result.stdout.splitlines()
    assert (set(rule), [row.split()[0] for row in rows]) == ({"-"}, ["Zoë", r"\u6771\u4eac"])
