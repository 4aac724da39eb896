"""The references name all that is public, and the links lead somewhere."""

import inspect
import os
import re

import click
import pytest
from pages import PAGES, ROOT, anchors, links, names, rows, section, text

import pgdep
from pgdep.cli import main

SQL = "docs/sql.md"
PUBLIC_FUNCTIONS = """
    SELECT proname, coalesce(proargnames, '{}') FROM pg_proc
    WHERE pronamespace = 'pgdep'::regnamespace AND proname !~ '^_'
"""


def first_cells(page, heading):
    return names(" ".join(row[0] for row in rows(section(page, heading))))


def test_every_sql_function_is_listed_with_its_arguments(module_conn):
    shared = first_cells(SQL, "Shared options")
    listed = {}
    for call, _, options in rows(section(SQL, "Functions"))[2:]:
        name, own = re.search(r"`(\w+)\((.*?)\)`", call).groups()
        taken = shared - names(options) if options.startswith("All") else names(options)
        listed[name] = {*re.findall(r"\w+", own), *taken}
    installed = module_conn.execute(PUBLIC_FUNCTIONS)
    assert listed == {name: set(arguments) for name, arguments in installed}


@pytest.mark.parametrize(
    ("result", "heading"),
    [
        ("dependency", "The dependency row"),
        ("cell", "counts"),
        ("implication", "binary_rule"),
        ("plan_step", "scan_plan"),
    ],
)
def test_every_result_column_is_listed(module_conn, result, heading):
    columns = module_conn.execute(f"SELECT (NULL::pgdep.{result}).*").description
    assert first_cells(SQL, heading) == {column.name for column in columns}


def test_every_view_is_listed(module_conn):
    views = module_conn.execute(
        "SELECT viewname FROM pg_views WHERE schemaname = 'pgdep' AND viewname !~ '^_'"
    )
    assert first_cells("docs/stored.md", "Views") == {name for (name,) in views}


def test_every_setting_that_a_function_changes_is_listed(module_conn):
    settings = module_conn.execute("""
        SELECT split_part(unnest(proconfig), '=', 1) FROM pg_proc
        WHERE pronamespace = 'pgdep'::regnamespace""")
    assert {name for (name,) in settings} - first_cells(SQL, "Settings") == set()


def test_every_error_code_is_listed(module_conn):
    raised = module_conn.execute("""
        SELECT (regexp_matches(prosrc, $$'([0-9]{2}[0-9P][0-9]{2}|0A000)'$$, 'g'))[1] FROM pg_proc
        WHERE pronamespace = 'pgdep'::regnamespace""")
    assert {"22023", *(code for (code,) in raised)} - first_cells(SQL, "Errors") == set()


def test_the_statuses_have_the_listed_values(module_conn):
    tables = {
        "unsupported": "'{}'::json, n % 2 FROM generate_series(1, 4) AS n",
        "identifier": "'u' || greatest(n, 2), n % 2 FROM generate_series(1, 40) AS n",
        "empty": "1, 1 WHERE false",
        "constant_y": "n % 2, 0 FROM generate_series(1, 4) AS n",
        "constant_x": "0, n % 2 FROM generate_series(1, 4) AS n",
        "key_x": "n, n % 2 FROM generate_series(1, 4) AS n",
        "key_y": "n % 2, n FROM generate_series(1, 4) AS n",
        "untestable": "n % 2, n / 4 FROM generate_series(1, 4) AS n",
        "ok": "n % 2, n % 2 FROM generate_series(1, 4) AS n",
    }
    listed = {row[0].strip("`"): row[2:] for row in rows(section(SQL, "Statuses"))[2:]}
    # That one takes millions of rows, so the tests of large tables lower the limit for it.
    assert listed.keys() - {"too_large"} == tables.keys()
    for status, query in tables.items():
        module_conn.execute(f"CREATE VIEW {status} (x, y) AS SELECT {query}")
        found, *values = module_conn.execute(
            "SELECT status, tau, mu, p_value FROM pgdep.scan(%s) WHERE x = 'x'", [status]
        ).fetchone()
        assert found == status
        for value, cell in zip(values, listed[status], strict=True):
            written = "NULL" if value is None else f"{round(value, 12) + 0:g}"
            assert cell == "As usual" or written in cell.split(" or "), status


def test_every_python_name_and_method_is_listed():
    methods = {name for name, _ in inspect.getmembers(pgdep.Database) if name[0] != "_"}
    assert {*pgdep.__all__, *methods} - names(text("docs/python.md")) == set()


def test_every_command_is_listed():
    listed = re.findall(
        r"`([\w-]+)", " ".join(r[0] for r in rows(section("docs/commands.md", "Commands")))
    )
    assert set(listed) == set(main.commands)


def test_every_option_that_the_manual_gives_a_command_exists():
    context = click.Context(main)
    for page in PAGES:
        for name, rest in re.findall(r"pgdep ([a-z-]+)( [^`|&(\n]*)", text(page)):
            if name in main.commands:
                known = {o for each in main.commands[name].get_params(context) for o in each.opts}
                assert set(re.findall(r"--[a-z][\w-]*", rest)) <= known, f"{page}: {name}"


def test_the_readme_lists_every_page():
    assert set(PAGES) - set(re.findall(r"\((.*?)\)", section("README.md", "The manual"))) == {
        "README.md"
    }


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in links(page):
        if not link.startswith("https://"):
            path, _, anchor = link.partition("#")
            target = os.path.normpath((ROOT / page).parent / path) if path else ROOT / page
            assert (ROOT / target).exists(), link
            assert not anchor or anchor in anchors(target), link
