"""Every command, with odd names and values, in other encodings, and with a password at hand."""

import csv
import io
import json

import psycopg
import pytest
from click.testing import CliRunner
from every_call import ODD_NAMES, ODD_TEXT, ROLES, Tables
from psycopg.conninfo import make_conninfo

import pgdep
from pgdep.cli import main
from pgdep.client.arguments import quote

PASSWORD = "s3cret-w0rd"
# These take no names or values from a database.
OTHERS = {"bins", "demo", "sql", "install", "uninstall"}


def commands(t, folder):
    source, parent = t.table("child"), t.table("parent")
    pair = [source, t["few"], t["near"]]
    some = [source, "--columns", ",".join(quote(t[r]) for r in ("region", "few", "near", "flag"))]
    rules = folder / "rules.toml"
    keys = {"source": source, "x": t["ref"], "y": t["region"]}
    rules.write_text(
        "[[rule]]\n"
        + "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in keys.items())
    )
    counted = f"SELECT {quote(t['few'])}, {quote(t['near'])}, count(*) FROM {source} GROUP BY 1, 2"
    sides = [f"{quote(t['few'])} {test} {quote(t['near'])}" for test in ("=", "<>")]
    return [
        ["scan", source, "--jobs", "2"],
        ["scan-plan", source],
        ["describe", source],
        ["tau", *pair],
        ["counts", *pair],
        ["binary-rule", source, t["flag"], t["w"], "--y-true", "2"],
        ["measure", counted],
        ["permutation-test", *pair, "--permutations", "20", "--seed", "1"],
        ["shuffle", *pair, "--permutations", "2"],
        ["drivers", source, t["near"]],
        ["segments", source, t["near"]],
        ["compare", *some, *sides],
        ["explain-change", source, t["flag"], *sides],
        ["functional-dependencies", *some],
        ["violations", *pair],
        ["network", *some],
        ["suggest-statistics", *some],
        ["explore", t.schema],
        ["check", str(rules)],
        ["related", parent, t["trait"], source, t["near"]],
        ["scan-related", parent, "--child-columns", some[2]],
        ["refresh", *some],
        ["refresh", *some],
        ["share", source, "installer"],
        *([view, source] for view in ("runs", "dependencies", "dependency-history", "drift")),
        *([view, source] for view in ("count-tables", "columns", "changes", "shares")),
        ["reclaim", source],
        ["unshare", source, "installer"],
        ["forget", source],
        ["report", *some, "--target", t["near"], "--output", str(folder / "report.html")],
    ]


def run(dsn, *arguments):
    result = CliRunner().invoke(main, [*arguments, "--dsn", make_conninfo(dsn, password=PASSWORD)])
    assert isinstance(result.exception, SystemExit | None), result.exception
    assert PASSWORD not in result.output
    return result


def has_formats(name):
    return any(option.name == "format" for option in main.commands[name].params)


def run_all(dsn, tables, folder, format):
    written = {}
    for arguments in commands(tables, folder):
        result = run(dsn, *arguments, *["--format", format] * has_formats(arguments[0]))
        assert result.exit_code == 0, (arguments, result.output)
        written[arguments[0]] = result.stdout
    assert PASSWORD not in (folder / "report.html").read_text()
    return written


def test_every_command_is_run(tmp_path):
    assert {arguments[0] for arguments in commands(Tables(), tmp_path)} | OTHERS == {*main.commands}


@pytest.fixture(scope="module")
def odd(module_conn):
    names = dict(zip(ROLES, ODD_NAMES, strict=True), parent="a.b", child=ODD_NAMES[2] + '"\n')
    return Tables(ODD_NAMES[6], names, ODD_TEXT).create(module_conn)


def test_odd_names_and_values_in_json(module_dsn, module_conn, odd, tmp_path):
    written = run_all(module_dsn, odd, tmp_path, "json")
    rows = {name: json.loads(text) for name, text in written.items() if has_formats(name)}
    assert [name for name in rows if not rows[name]] == ["changes"]
    assert {row["x"] for row in rows["scan"]} == set(ODD_NAMES[:9])
    counted = module_conn.execute(
        f"SELECT {quote(odd['few'])}, {quote(odd['near'])}, count(*) "
        f"FROM {odd.table('child')} GROUP BY 1, 2"
    )
    assert {(row["x_value"], row["y_value"], row["n"]) for row in rows["counts"]} == set(counted)
    for row in rows["suggest-statistics"]:
        with module_conn.transaction(force_rollback=True):
            module_conn.execute(row["ddl"])
    for row in rows["explore"]:
        assert not row["query"] or module_conn.execute(row["query"]).rowcount == row["exceptions"]


def test_odd_names_and_values_for_people(module_dsn, odd, tmp_path):
    for name, text in run_all(module_dsn, odd, tmp_path, "table").items():
        assert odd["many"] not in text, f"{name} prints a raw line break"
    result = run(module_dsn, "scan", odd.table("child"), "--format", "csv")
    names = {row["x"] for row in csv.DictReader(io.StringIO(result.stdout, newline=""))}
    assert names == set(ODD_NAMES[:9])


def test_no_command_shows_the_password_when_it_cannot_connect(module_dsn, tmp_path):
    missing = make_conninfo(module_dsn, dbname="missing")
    for arguments in [*commands(Tables(), tmp_path), ["install"], ["uninstall"]]:
        assert "does not exist" in run(missing, *arguments).output, arguments


def test_a_database_that_cannot_convert_from_unicode(server, tmp_path):
    encoding, letters = "SQL_ASCII", "é"
    dsn = make_conninfo(server.dsn, dbname=encoding)
    with psycopg.connect(server.dsn, autocommit=True) as admin:
        admin.execute(
            f"CREATE DATABASE \"{encoding}\" TEMPLATE template0 ENCODING {encoding} LOCALE 'C'"
        )
        try:
            assert run(dsn, "install").exit_code == 0
            names = {role: letters + role for role in ("child", *ROLES)}
            tables = Tables(letters, names, f"'{letters}' || {{}}")
            with psycopg.connect(dsn, client_encoding="UTF8") as conn:
                tables.create(conn)
            counts = json.loads(run_all(dsn, tables, tmp_path, "json")["counts"])
            assert {row["x_value"] for row in counts} == {f"{letters}{n}" for n in range(3)}
        finally:
            admin.execute(f'DROP DATABASE "{encoding}" (FORCE)')


def test_a_borrowed_connection_without_an_encoding(module_dsn):
    with (
        psycopg.connect(module_dsn, client_encoding="SQL_ASCII") as conn,
        pytest.raises(pgdep.BadInput, match="client_encoding"),
    ):
        pgdep.connect(conn)


def test_a_borrowed_connection_in_another_encoding(module_dsn, module_conn):
    """In Shift JIS, the second byte of this letter is a backslash."""
    encoding = "SJIS"
    module_conn.execute(
        f"""CREATE TABLE "{encoding}" AS SELECT '表' || i % 4 AS "表", i % 2 AS b, i % 3 AS c
            FROM generate_series(1, 60) AS i"""
    )
    with psycopg.connect(module_dsn, client_encoding=encoding) as conn:
        db = pgdep.connect(conn)
        assert db.scan(encoding, columns=["表", "b", "c"], jobs=2)[0].x == "表"
        assert db.counts(encoding, "表", "b")[0].x_value == "表0"
        assert db.drivers(encoding, "b")[0].leading_values[0]["x_value"] == "表1"
        assert conn.info.parameter_status("client_encoding") == encoding
