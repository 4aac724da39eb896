"""The view changes, and the drift bounds of pgdep check that rest on it."""

import time

import pytest
import sales
from click.testing import CliRunner
from psycopg.types.json import Jsonb

import pgdep
from pgdep.cli import main


@pytest.fixture
def check(tmp_path, db):
    def run(bound="max_change = 0.05", client=db):
        (tmp_path / "rules.toml").write_text(f'[[drift]]\nsource = "sales"\n{bound}')
        return client.check(tmp_path / "rules.toml").one()

    return run


@pytest.fixture
def stored(conn, db):
    """Ten days of sales, and their run."""
    sales.create(conn)
    db.refresh("sales", unit=[])


@pytest.fixture
def after(conn, db, check, stored):
    """The check after some statements and a refresh, all of which are then undone."""

    def run(*statements, **options):
        with db.connection.transaction(force_rollback=True):
            for statement in statements:
                db.query(statement)
            db.refresh("sales", unit=[])
            return check(**options)

    return run


def day(number, rows=200):
    return f"INSERT INTO sales {sales.ROWS.format(200 * number, 200 * number + rows)}"


def test_each_fault_between_runs_fails_and_is_named(after):
    assert after().passed
    for statement, cause in {
        "ALTER TABLE sales DROP channel": "The column channel is gone.",
        "ALTER TABLE sales ALTER rush TYPE text": "The column rush is of type text",
        "DELETE FROM sales WHERE id % 5 > 0": "The number of rows fell from 2,000 to 400.",
        "DELETE FROM sales WHERE id % 10 = 0": "The number of rows fell from 2,000 to 1,800.",
        "UPDATE sales SET sold_on = '1970-01-01'": "sold_on is",
        "UPDATE sales SET id = NULL WHERE id % 2 = 0": "id is NULL in 50% of rows, against 0%",
        "DELETE FROM sales": "has no rows",
    }.items():
        outcome = after(statement)
        assert not outcome.passed and cause in outcome.finding, (statement, outcome.finding)
    for column, (assignment, kind) in sales.SPOILS.items():
        outcome = after(f"UPDATE sales SET {assignment}")
        assert not outcome.passed and f"{column} is" in outcome.finding, outcome.finding
        assert kind in {change.kind for change in outcome.changes}


def test_growth_new_dates_and_new_columns_are_no_drift(after):
    for statements in ([day(10)], [day(10, 3000)], ["ALTER TABLE sales ADD note text"]):
        outcome = after(*statements)
        assert outcome.passed, outcome.finding


def test_history_does_not_dilute_a_bad_load(after):
    for column, (assignment, _) in sales.SPOILS.items():
        outcome = after(
            day(10), f"UPDATE sales SET {assignment} WHERE id >= 2000", bound="max_change = 0.15"
        )
        assert not outcome.passed and f"{column} is" in outcome.finding, outcome.finding
        assert all(change.of_added_rows for change in outcome.changes)


def test_an_unsteady_past_does_not_excuse_a_gross_fault(conn, db, after):
    conn.execute("UPDATE sales SET channel = NULL WHERE id < 600 AND id % 5 < 3")
    db.refresh("sales", unit=[])
    assert after(day(10)).passed
    spoil = "UPDATE sales SET channel = NULL WHERE id >= 2000"
    assert "channel is NULL in 100%" in after(day(10), spoil).finding


def test_a_large_load_is_judged_as_finely_as_a_small_one(after):
    spoil = "UPDATE sales SET channel = 'c0' WHERE id >= 2000 AND channel IN ('c1', 'c2')"
    assert "channel is c0 in" in after(day(10, 1500), spoil).finding


def test_a_window_moves_on_without_drift_but_not_with_a_fault(after):
    replaced = ("DELETE FROM sales", day(10, 1500))
    assert after(*replaced).passed
    assert after("DELETE FROM sales WHERE id < 200", day(10)).passed
    assert "channel is NULL" in after(*replaced, "UPDATE sales SET channel = NULL").finding
    assert "rows fell" in after("DELETE FROM sales", day(10, 400)).finding


def test_old_rows_that_are_stamped_anew_are_not_taken_for_new_ones(conn, db, after):
    conn.execute("ALTER TABLE sales ADD built_at timestamp DEFAULT '2025-01-01'")
    db.refresh("sales", unit=[])
    stamp = "UPDATE sales SET built_at = '2025-01-02'"
    spoil = "UPDATE sales SET channel = 'c0' WHERE channel = 'c1'"
    for load in ([], [day(10)]):
        assert after(*load, stamp).passed
        assert "channel is c" in after(*load, stamp, spoil).finding


def test_a_bound_may_name_columns(after):
    spoil = f"UPDATE sales SET {sales.SWAP}"
    for bound, passes in {
        'x = "channel"': True,
        'y = "region"': False,
        'x = "region"\ny = "depot"': False,
        'x = "depot"\ny = "rush"': True,
        'x = "nothing"': False,
        "max_change = 0.6": True,
    }.items():
        assert after(spoil, bound=bound).passed == passes, bound
    assert "is gone" in after("ALTER TABLE sales DROP rush", bound='y = "rush"').finding


def test_the_view_gives_the_rows_of_compare(conn, db, stored):
    conn.execute("CREATE TABLE both_runs AS SELECT false AS later, * FROM sales")
    spoils = ", ".join(assignment for assignment, _ in sales.SPOILS.values())
    conn.execute(f"UPDATE sales SET {spoils}; DELETE FROM sales WHERE id % 7 = 0")
    conn.execute("INSERT INTO both_runs SELECT true, * FROM sales")
    db.refresh("sales", unit=[])
    compared = db.compare("both_runs", "NOT later", "later", exclude="later").to_dicts()
    seen = conn.execute(f"SELECT {', '.join(compared[0])} FROM pgdep.changes").fetchall()
    assert {row["kind"] for row in compared} == {"rows", "nulls", "values", "dependency"}
    assert seen == [pytest.approx(tuple(row.values())) for row in compared]


def test_a_check_needs_two_runs_with_rows(conn, db, check, stored):
    assert "no two comparable runs" in check().finding
    for _ in range(2):
        db.refresh("sales", where_sql="id < 0")
    assert not check().passed


def test_another_roles_runs_neither_mend_nor_break_a_check(conn, db, check, stored, make_role):
    conn.execute(f"UPDATE sales SET {sales.SWAP}")
    db.refresh("sales", unit=[])
    failure = check()
    other = pgdep.connect(make_role("other"))
    conn.execute("GRANT SELECT (id, channel, rush) ON sales TO other")
    for options in ({}, {"where_sql": "id < 0"}) * 2:
        other.refresh("sales", **options)
        assert not check().passed
        assert check().changes == failure.changes


def test_the_finding_gives_the_age_and_max_age_bounds_it(db, check, stored):
    db.refresh("sales", unit=[])
    assert " seconds old" in check('max_age = "1 day"').finding
    assert check('max_age = "26h"').passed
    time.sleep(0.01)
    stale = check('max_age = "5 milliseconds"')
    assert not stale.passed and "older than max_age" in stale.finding
    assert "not checked" in check('max_age = "a while"').finding


def test_the_sessions_time_zone_is_no_drift(conn, db, check):
    conn.execute("""CREATE TABLE sales AS SELECT at, at AS made, extract(dow FROM at) < 2 AS early
                    FROM generate_series(timestamptz '2024-01-01', '2024-02-01', '1 hour') AS at""")
    for zone in ("UTC", "Asia/Tokyo"):
        db.query(f"SET TimeZone = '{zone}'")
        db.refresh("sales", bins={"at": "dow"})
    assert check("max_change = 0").passed
    assert db.changes() == []


def test_the_commands_tell_the_cause(conn, db, dsn, stored, tmp_path):
    conn.execute("UPDATE sales SET channel = NULL WHERE id % 4 > 0")
    db.refresh("sales", unit=[])
    (tmp_path / "rules.toml").write_text('[[drift]]\nsource = "sales"')
    for arguments, status in (["check", str(tmp_path / "rules.toml")], 1), (["changes"], 0):
        result = CliRunner().invoke(main, [*arguments, "--dsn", dsn], env={"COLUMNS": "100"})
        assert result.exit_code == status
        assert "channel is NULL in 75% of rows, against 0% before." in result.output
        assert max(map(len, result.output.splitlines())) <= 100


def test_a_window_learns_how_little_it_varies(conn, db, check):
    sales.create(conn, rows=400)
    for number in range(2, 26, 2):
        db.refresh("sales", columns=["sold_on", "channel"], unit=[])
        assert check().passed or number == 2
        conn.execute(f"DELETE FROM sales; {day(number, 400)}")
        conn.execute("UPDATE sales SET channel = NULL WHERE id %% 4 = 0 AND %s = 24", [number])
    db.refresh("sales", columns=["sold_on", "channel"], unit=[])
    assert "channel is NULL in 25% of rows" in check().finding


def test_a_label_from_another_engine_is_judged_by_its_count_tables(conn, db, tmp_path):
    sales.create(conn)
    for spoil in ("rush = rush", "rush = NOT rush"):
        conn.execute(f"UPDATE sales SET {spoil}")
        pair = db.scan("sales", columns=["depot", "rush"], unit=[])
        db.store_run("remote", pair, {("depot", "rush"): db.counts("sales", "depot", "rush")})
    assert [(change.kind, change.is_drift) for change in db.changes()] == [("dependency", True)]


def test_the_numbers_of_a_label_cannot_break_the_view(conn, db):
    for n, null_rows, mu in ((10, 0, 1e-200), (0, 50, -1e15), (1, 0, 0), (30, 10**15, 1e-250)):
        pairs = [
            {"x": x, "y": y, "n": n, "mu": mu, "expected_pdep": 0.5, "x_bins": "[", "null_rows": k}
            for x, y, k in (("a", "b", 0), ("b", "a", 0), ("c", "a", null_rows))
        ]
        results = "ARRAY(SELECT jsonb_populate_recordset(NULL::pgdep.dependency, %s))"
        conn.execute(f"SELECT pgdep.store_run('odd', {results})", [Jsonb(pairs)])
        assert {change.kind for change in db.changes()} <= {"rows"}


def test_a_reader_of_some_columns_sees_only_their_changes(conn, db, stored, make_role):
    conn.execute(f"UPDATE sales SET {sales.SWAP}, channel = NULL")
    db.refresh("sales", unit=[])
    reader = pgdep.connect(make_role("reader"))
    assert reader.changes() == []
    conn.execute("GRANT SELECT (depot, channel) ON sales TO reader")
    assert [(change.kind, change.x) for change in reader.changes()] == [("nulls", "channel")]
