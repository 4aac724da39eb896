"""explain_change: where a change in a mean or a rate comes from."""

from itertools import groupby

import pytest
import sales
from click.testing import CliRunner

import pgdep
from pgdep.cli import main

SIDES = ("NOT later", "later")


@pytest.fixture(scope="module")
def db(module_conn):
    """Later, phones are commoner and convert as rarely as ever, and one country spends less."""
    draw = sales.DRAW.format
    module_conn.execute(f"""
        CREATE TABLE visits AS
        SELECT later, device, country, 'b' || {draw(7)} AS browser, 's' || {draw(307)} AS shop,
               chance AS draw, chance < CASE device WHEN 'phone' THEN 100 ELSE 500 END AS converted,
               nullif({draw(101)} + 50 - 40 * ((later AND country = 'c2') IS TRUE)::int,
                      99)::float8 AS spend
        FROM (SELECT i, i > 4000 AS later, 'c' || nullif({draw(5)}, 4) AS country,
                     {draw(1009)} AS chance,
                     CASE WHEN {draw(13)} < 4 + 5 * (i > 4000)::int THEN 'phone' ELSE 'desk' END
                         AS device
              FROM generate_series(1, 9000) AS i) AS drawn;
        ANALYZE visits""")
    return pgdep.connect(module_conn)


def by_column(found):
    return {x: list(rows) for x, rows in groupby(found, lambda row: row.x)}


@pytest.mark.parametrize(
    ("y", "y_value", "outcome"),
    [
        ("spend", None, "spend"),
        ("converted", None, "converted::int"),
        ("converted", False, "(NOT converted)::int"),
        ("country", "c1", "(country = 'c1')::int"),
    ],
)
def test_every_column_splits_the_whole_change(db, y, y_value, outcome):
    [means] = db.query(f"""
        SELECT avg({outcome}) FILTER (WHERE NOT later)::float8 AS before,
               avg({outcome}) FILTER (WHERE later)::float8 AS after FROM visits""")
    columns = by_column(db.explain_change("visits", y, *SIDES, y_value))
    assert len(columns) == 7
    assert (len(columns["shop"]), columns["shop"][-1].x_value) == (201, "(others)")
    for rows in columns.values():
        assert sum(row.mix + row.rate for row in rows) == pytest.approx(
            means["after"] - means["before"]
        )
        assert sum(row.share_before for row in rows) == pytest.approx(1)
        assert sum(row.share_after * (row.value_after or 0) for row in rows) == pytest.approx(
            means["after"]
        )


def test_a_change_of_mix_is_put_down_to_its_column(db):
    columns = by_column(db.explain_change("visits", "converted", *SIDES, exclude="draw"))
    assert (next(iter(columns)), list(columns)[-1]) == ("device", "later")
    assert sum(row.mix for row in columns["device"]) == pytest.approx(-0.4 * 5 / 13, abs=0.02)
    assert "no value" in columns["later"][0].note


def test_a_change_of_rate_is_put_down_to_its_value(db):
    first = db.explain_change("visits", "spend", *SIDES)[0]
    assert (first.x, first.x_value, first.y_value) == ("country", "c2", None)
    assert first.rate == pytest.approx(-40 / 5, abs=1)


def test_simpsons_paradox_in_the_kidney_stones(db):
    # Charig and others, 1986: open surgery does better on each size of stone, and worse overall.
    db.query("""CREATE TABLE stones (later, size, cured, n) AS VALUES
        (false, 'small', true, 81), (false, 'small', false, 6), (false, 'large', true, 192),
        (false, 'large', false, 71), (true, 'small', true, 234), (true, 'small', false, 36),
        (true, 'large', true, 55), (true, 'large', false, 25)""")
    found = db.explain_change("stones", "cured", *SIDES, weight="n", columns="size")
    small = next(row for row in found if row.x_value == "small")
    assert (small.y_value, small.overall_before) == ("true", pytest.approx(273 / 350))
    assert small.rate == pytest.approx((87 + 270) / 700 * (234 / 270 - 81 / 87))
    assert small.mix == pytest.approx(183 / 350 * ((234 / 270 + 81 / 87) / 2 - (273 + 289) / 700))
    assert all(row.rate < 0 < row.mix for row in found)


def test_a_column_that_restates_the_rate_comes_last(db):
    db.query("CREATE VIEW restated AS SELECT *, spend < 60 AS is_low FROM visits")
    columns = by_column(db.explain_change("restated", "is_low", *SIDES, exclude="later"))
    assert (next(iter(columns)), list(columns)[-1]) == ("country", "spend")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("spend", "false", "later"), "before_sql selects no rows"),
        (("spend", "later", "spend IS NULL"), "after_sql selects no rows"),
        (("spend", "spend IS NULL", "spend IS NULL"), "before_sql selects no rows"),
        (("device", *SIDES, "tablet"), 'no value "tablet"'),
        (("spent", *SIDES), 'no column "spent"'),
        (("converted", "false", "false"), "selects no rows"),
    ],
)
def test_a_mistake_is_named(db, arguments, complaint):
    with pytest.raises(pgdep.BadInput, match=complaint):
        db.explain_change("visits", *arguments)


def test_the_command_starts_with_the_answer(db, module_dsn):
    arguments = ["explain-change", "visits", "converted", *SIDES, "--dsn", module_dsn]
    lines = CliRunner().invoke(main, arguments, env={"COLUMNS": "100"}).output.splitlines()
    assert lines[0].startswith("The rate of converted = true went from 3")
    assert max(map(len, lines)) <= 100
