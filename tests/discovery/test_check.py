"""pgdep check: rules and drift bounds from a TOML file."""

import json

import pytest
from click.testing import CliRunner
from discovery_tables import create

import pgdep
from pgdep.cli import main

RULE = 'source = "t"\n[[rule]]\nx = "zip"\ny = "city"\n'


@pytest.fixture
def rules(tmp_path):
    def write(text):
        (tmp_path / "rules.toml").write_text(text)
        return str(tmp_path / "rules.toml")

    return write


@pytest.fixture
def table(conn):
    """zip -> city has 2 violations in 20 rows; W is 3.2 and EW 9.6 * 18 / 19, so mu is 0.648."""
    create(conn, "t", id=range(20), zip=[1] * 10 + [2] * 10, city=["Ely"] * 12 + ["Rye"] * 8)
    conn.execute("ALTER TABLE t ADD PRIMARY KEY (id)")


def test_each_bound_passes_at_its_edge_and_fails_beyond(db, table, rules):
    for bound, passes in {
        "": False,
        "max_violations = 2": True,
        "max_violations = 1": False,
        "max_violation_share = 0.1": True,
        "max_violation_share = 0.09": False,
        "min_mu = 0.648": True,
        "min_mu = 0.649": False,
        "max_mu = 0.649": True,
        "max_mu = 0.648": False,
        "max_violations = 2\nmin_mu = 0.9": False,
        'where_sql = "id NOT IN (10, 11)"': True,
        'bins = {CITY = {south = ["Ely", "Rye"]}}': True,
    }.items():
        assert db.check(rules(RULE + bound)).one().passed == passes, bound


def test_a_failure_prints_offenders_and_exits_with_1(dsn, table, rules):
    text = RULE + '[[rule]]\nname = "ids"\nx = ["id", "zip"]\ny = "city"'
    result = CliRunner().invoke(main, ["check", rules(text), "--dsn", dsn, "--limit", "1"])
    assert result.exit_code == 1
    assert "FAIL  t: zip -> city: 2 of 20 rows break it" in result.output
    assert '{"id": 10}' in result.output
    assert '{"id": 11}' not in result.output
    assert "pass  ids" in result.output
    result = CliRunner().invoke(main, ["check", rules(text), "--dsn", dsn, "--format", "json"])
    offenders = json.loads(result.output)[0]["offenders"]
    assert [row["row_key"] for row in offenders] == [{"id": 10}, {"id": 11}]
    result = CliRunner().invoke(main, ["check", rules(RULE + "min_mu = 0.5"), "--dsn", dsn])
    assert result.exit_code == 0


def test_a_file_can_be_the_source(tmp_path, rules):
    (tmp_path / "a.csv").write_text("zip,city\n1.5,Ely\n1.5,Ely\n1.5,Eli\n")
    result = CliRunner().invoke(main, ["check", rules(RULE), "--source", str(tmp_path / "a.csv")])
    assert result.exit_code == 1
    assert '"city": "Eli"' in result.output


def test_a_check_that_cannot_be_made_fails_and_the_rest_run(db, table, rules):
    text = f"""{RULE}where_sql = "false"
        [[rule]]\nx = "zap"\ny = "city"
        [[rule]]\nsource = "gone"\nx = "zip"\ny = "city"
        [[rule]]\nx = "id"\ny = "city"
        [[drift]]\nmax_change = 1"""
    outcomes = db.check(rules(text))
    assert [outcome.passed for outcome in outcomes] == [False, False, False, True, False]
    assert 'Did you mean "zip"?' in outcomes[1].finding
    assert "refresh" in outcomes[4].finding


def test_drift_is_bounded_for_all_pairs_or_one(conn, db, table, rules):
    def passed(bound):
        return db.check(rules(f'[[drift]]\nsource = "t"\n{bound}')).one().passed

    db.refresh("t")
    conn.execute("UPDATE t SET city = 'Rye' WHERE zip = 2")
    db.refresh("t")
    assert passed("max_change = 0.352")
    assert not passed("max_change = 0.351")
    assert passed('max_change = 0\nx = "id"')
    failure = db.check(rules('[[drift]]\nx = "zip"\ny = "city"\nmax_change = 0.1'), "t").one()
    assert [(pair.x, pair.y, pair.mu) for pair in failure.offenders] == [("zip", "city", 1)]
    conn.execute("UPDATE t SET city = 'Rye'")
    db.refresh("t")
    assert not passed('max_change = 1\ny = "city"')


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "has no"),
        ("[[rule]\n", "not valid TOML"),
        ("[rule]\nx = 1", r"starts with \[\[rule"),
        ("[[rules]]", "Did you mean rule"),
        (RULE + "max_violation = 3", "Did you mean max_violations"),
        (RULE + "max_violations = true", "whole number"),
        (RULE + "min_mu = nan", "from 0 to 1"),
        (RULE + 'nulls = "keep"', '"level" or "drop"'),
        ('[[rule]]\nsource = "t"\nx = []\ny = "a"', "list of names"),
        ('[[rule]]\nx = "a"\ny = "b"', "rule 1 has no source"),
        ('[[drift]]\nsource = "t"\nmax_age = 26', "max_age must be text"),
    ],
)
def test_a_mistake_in_the_file_is_named(module_conn, rules, text, complaint):
    with pytest.raises(pgdep.BadInput, match=complaint):
        pgdep.connect(module_conn).check(rules(text))
