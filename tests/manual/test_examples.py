"""Runs the manual's examples, page by page, on the demo's shop.

`sql` blocks go to psql, `sh` blocks and the `$` line of a `console` block to the shell, and
`python` blocks to exec. The rest of a `console` block, or a `text` block right after another
block, is the output: it must match but for spacing, and `...` stands for any text.
"""

import os
import re
import subprocess
import sys
from itertools import pairwise

import duckdb
import pytest
from pages import PAGES, ROOT, tokens
from psycopg.conninfo import conninfo_to_dict

import pgdep
from pgdep.demo.shop import create_shop

#: Their examples need more than the shop, and run in tests/stored and tests/related.
TESTED_ELSEWHERE = ("docs/stored.md", "docs/papers.md")
RELEASED_PAGES = ["README", *(f"docs/{name}" for name in (
    "bins", "check", "commands", "discovery", "files", "install", "python", "randomization",
    "reading-results", "related", "report", "scale", "sql", "stored", "tutorial",
))]  # fmt: skip
#: An example that holds one of these is not run.
NEEDS = {
    "./run ": "a new virtual environment; .ci/run uses it",
    "pip install": "a download; see test_packaging.py",
    "-m benchmarks": "a quiet machine",
    "pg_config": "the server's own folders; see test_install.py",
    "CREATE SCHEMA pgdep": "a database without pgdep; see test_install.py",
    "CREATE SERVER": "other servers; see test_shards.py",
    "pgdep.connect(spark)": "Spark and a warehouse; see test_other_engines.py",
    "titanic": "public data; see test_discovery_on_real_data.py",
    "flights arr_delay": "public data; see test_discovery_on_real_data.py",
    "| dot ": "Graphviz",
}


def examples(page):
    """Each example's language and code, and the output that the page shows."""
    for block, following in pairwise([*tokens(page), None]):
        if block.info == "console":
            command, _, shown = block.content.partition("\n")
            yield "console", command.removeprefix("$ "), shown
        elif block.info in ("sql", "sh", "python", "toml"):
            shown = following.content if following and following.info == "text" else "..."
            yield block.info, block.content, shown


def runnable(page):
    return [each for each in examples(page) if not any(mark in each[1] for mark in NEEDS)]


def is_shown(output, shown):
    def squeezed(text):
        return re.sub(r"─+|\s+", "", text)

    pattern = ".*".join(re.escape(squeezed(part)) for part in shown.split("..."))
    return re.fullmatch(pattern, squeezed(output))


@pytest.fixture
def reader(server, dsn, admin, make_role, tmp_path, monkeypatch):
    """A superuser's terminal, with the shop as the default database and as files."""
    create_shop(admin)
    make_role("analysts")
    (tmp_path / "pgdep").write_text(f'#!/bin/sh\nexec "{sys.executable}" -P -m pgdep "$@"\n')
    (tmp_path / "pgdep").chmod(0o755)
    address = conninfo_to_dict(dsn)
    for name, value in {
        "PATH": os.pathsep.join([str(tmp_path), str(server.bin_dir), os.environ["PATH"]]),
        "PYTHONPATH": ROOT,
        "PGHOST": address["host"],
        "PGPORT": address["port"],
        "PGDATABASE": address["dbname"],
        "PGUSER": server.user,
        "DSN": address["dbname"],
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    with admin.cursor().copy("COPY (TABLE orders LIMIT 500) TO STDOUT CSV HEADER") as copy:
        (tmp_path / "orders.csv").write_bytes(b"".join(copy))
    duckdb.sql("COPY (FROM 'orders.csv') TO 'orders.parquet'")
    duckdb.sql("COPY (FROM 'orders.csv') TO 'export.tsv.gz' (DELIMITER '\t')")
    variables = {"pgdep": pgdep, "dsn": address["dbname"]}

    def run(language, code):
        if language == "python":
            exec(code, variables)
            return ""
        if language == "toml":
            (tmp_path / "rules.toml").write_text(code)
            return ""
        psql = ["psql", "-Xq", "--pset=footer=off", "--set=ON_ERROR_STOP=1"]
        done = subprocess.run(
            psql if language == "sql" else ["sh", "-e"],
            input=code,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        # A console block may show a failure, and then its output says so.
        assert done.returncode == 0 or language == "console", f"{code}\n{done.stdout}"
        return done.stdout

    with pgdep.connect() as variables["db"]:
        yield run


@pytest.mark.parametrize("page", [p for p in PAGES if p not in TESTED_ELSEWHERE and runnable(p)])
def test_the_examples_run_and_print_what_the_page_shows(page, reader):
    for language, code, shown in runnable(page):
        output = reader(language, code)
        assert is_shown(output, shown), f"{code}\n{output}"


@pytest.mark.slow
@pytest.mark.parametrize("page", RELEASED_PAGES)
def test_the_examples_of_the_released_manual_still_run(page, reader, released):
    for language, code, shown in runnable(released / f"{page}.md"):
        output = reader(language, code)
        has_failed = bool(re.search(r"(?m)^(Error|Usage|Traceback)", output))
        assert has_failed == ("Error:" in shown), f"{code}\n{output}"
