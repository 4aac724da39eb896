"""compare: what differs between two sets of rows."""

import numpy as np
import pytest
import sales
from click.testing import CliRunner
from scipy.stats import chi2_contingency

import pgdep
from pgdep.cli import main

HALVES = ("id % 2 = 0", "id % 2 = 1")


@pytest.fixture(scope="module")
def db(module_conn):
    sales.create(module_conn, rows=4000)
    return pgdep.connect(module_conn)


def counted(db, cells, **options):
    """compare of a count table, whose rows are (is_later, x, y, n)."""
    db.query("DROP TABLE IF EXISTS cells")
    db.query("CREATE TABLE cells (later boolean, x text, y text, n bigint)")
    db.connection.cursor().executemany("INSERT INTO cells VALUES (%s, %s, %s, %s)", cells)
    return db.compare("cells", "NOT later", "later", weight="n", exclude="later", **options)


def table(later, counts):
    return [(later, f"x{i}", f"y{j}", int(n)) for (i, j), n in np.ndenumerate(np.array(counts))]


def test_rows_drawn_alike_do_not_differ(db):
    assert db.compare("sales", *HALVES) == []
    assert db.compare("sales", "true", "true") == []


@pytest.mark.parametrize("column", sales.SPOILS)
def test_a_spoilt_column_is_in_every_change(db, column):
    assignment, kind = sales.SPOILS[column]
    sales.create(db.connection, "spoilt")
    db.query(f"UPDATE spoilt SET {assignment} WHERE id % 4 > 1")
    found = db.compare("spoilt", "id % 4 < 2", "id % 4 > 1")
    assert kind in {change.kind for change in found}
    assert all(column in (change.x, change.y) and 0 < change.size <= 1 for change in found)
    assert [change.size for change in found] == sorted((c.size for c in found), reverse=True)


def test_volume_nulls_and_shares_are_as_counted(db):
    before = [(False, "a", "u", 600e6), (False, "b", "u", 400e6)]
    after = [(True, "a", "u", 100e6), (True, "b", "u", 300e6), (True, None, "u", 100e6)]
    rows, values, nulls = counted(db, before + after)
    assert (rows.kind, rows.before, rows.after, rows.size) == ("rows", 1e9, 5e8, 0.5)
    assert rows.explanation == "The number of rows fell from 1,000,000,000 to 500,000,000."
    assert (nulls.kind, nulls.x, nulls.before, nulls.after, nulls.size) == (
        "nulls",
        "x",
        0,
        0.2,
        0.2,
    )
    assert values.size == pytest.approx(0.35, abs=1e-4)
    assert values.explanation == "NULLs aside, x is b in 75% of rows, against 40% before."


def test_the_q_value_of_a_share_is_near_chi_square(db):
    counts = [[5000, 5000], [5200, 4800]]
    cells = table(False, counts[:1]) + table(True, counts[1:])
    expected = chi2_contingency(counts).pvalue
    assert counted(db, cells, columns="y").one().q_value == pytest.approx(expected, rel=0.1)


def test_swapped_labels_show_though_margins_and_mu_stay(db):
    change = counted(
        db, table(False, [[9e8, 1e8], [1e8, 9e8]]) + table(True, [[1e8, 9e8], [9e8, 1e8]])
    ).one()
    assert (change.kind, change.value, change.before, change.after) == (
        "dependency",
        "x0 -> y1",
        0.1,
        0.9,
    )
    assert change.size == pytest.approx(0.8, abs=1e-4)
    assert change.explanation == "Where x is x0, y is y1 in 90% of rows, against 10% before."


@pytest.mark.parametrize("seed", range(4))
def test_a_change_of_mix_is_no_change_of_dependency(db, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 1000, (3, 4)) * 1000
    by_x, by_y = rng.integers(1, 9, (3, 1)), rng.integers(1, 9, (1, 4))
    for before, after in (
        (counts, counts * by_x),
        (counts, counts * by_y),
        (np.full((3, 4), 10**6), by_x * by_y * 10**6),
    ):
        kinds = {change.kind for change in counted(db, table(False, before) + table(True, after))}
        assert kinds == {"rows", "values"}


def test_a_rule_that_breaks_into_too_many_cells_shows_by_its_mu(db):
    db.query("""CREATE TABLE towns AS SELECT i >= 6000 AS later, 'z' || i % 200 AS zip,
                       'c' || CASE WHEN i < 6000 THEN i % 40 ELSE abs(hashint4(i) % 40) END AS city
                FROM generate_series(0, 11999) AS i""")
    change = db.compare("towns", "NOT later", "later", exclude="later").one()
    assert (change.x, change.y, change.before) == ("zip", "city", 1)
    assert change.after == pytest.approx(0, abs=0.01)


def test_a_quantity_is_told_at_the_cut_that_shows_most(db):
    db.query("""CREATE TABLE prices AS
                SELECT i > 1000 AS later, i % 100 + 1 + 30 * (i > 1000)::int AS price
                FROM generate_series(1, 2000) AS i""")
    found = db.compare(
        "prices", "NOT later", "later", columns="price", bins={"price": [10, 20, 40, 60, 80, 120]}
    )
    assert found.one().explanation == "price is above 40 in 90% of rows, against 60% before."


def test_equal_values_that_print_differently_are_one(db):
    db.query("""CREATE TABLE scaled AS SELECT i > 200 AS later, i % 3 AS kind,
                       round(i % 3, CASE WHEN i > 200 THEN 2 ELSE 0 END) AS size
                FROM generate_series(1, 400) AS i""")
    assert db.compare("scaled", "NOT later", "later", exclude="later") == []


def test_a_column_that_stops_repeating_is_told(db):
    db.query("""CREATE TABLE coded AS SELECT i > 1500 AS later,
                       CASE WHEN i > 1500 THEN md5(i::text) ELSE 'c' || i % 5 END AS code
                FROM generate_series(1, 3000) AS i""")
    change = db.compare("coded", "NOT later", "later", columns="code").one()
    assert change.explanation == "The number of different values of code rose from 5 to 1,500."


def test_no_later_rows_is_a_change_and_no_earlier_rows_a_mistake(db):
    change = db.compare("sales", "true", "false").one()
    assert (change.kind, change.after, change.size) == ("rows", 0, 1)
    for before, after, complaint in (
        ("false", "true", "before_sql selects no rows"),
        ("true", " ", "after_sql is empty"),
        ("true", "regoin = 'north'", "after_sql: column"),
        ("true) OR (true", "true", "before_sql: syntax error"),
    ):
        with pytest.raises(pgdep.BadInput, match=complaint):
            db.compare("sales", before, after)


def test_the_command_answers_in_sentences(db, module_dsn):
    def run(*sides):
        arguments = ["compare", "sales", *sides, "--dsn", module_dsn]
        return CliRunner().invoke(main, arguments, env={"COLUMNS": "100"}).output

    assert run(*HALVES) == "Nothing differs by more than chance.\n"
    output = run("rush", "NOT rush")
    assert "rush is false in 100% of rows, against 0% before." in output
    assert max(map(len, output.splitlines())) <= 100


def test_a_sample_estimates_the_rows_and_says_so(db):
    assert db.compare("sales", *HALVES, sample=0.2) == []
    change = db.compare("sales", "true", "id % 4 = 0", columns="channel", sample=0.5).one()
    assert (change.before, change.after, change.sample) == pytest.approx((4000, 1000, 0.5), rel=0.1)


@pytest.mark.slow
def test_few_splits_at_random_show_any_difference(db):
    splits = [f"hashint4extended(id, {seed}) % 2 = 0" for seed in range(12)]
    names = ["depot", "rush", "channel", "miles"]
    found = [db.compare("sales", half, f"NOT {half}", columns=names) for half in splits]
    assert sum(any(change.kind != "rows" for change in changes) for changes in found) <= 2
