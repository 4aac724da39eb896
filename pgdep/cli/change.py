"""Commands that tell what changed, and why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import click

from pgdep import Change, Contribution, Database, Result, Row, StoredChange, display
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar
from pgdep.figures import amount, range_in_words

_EXPLAINING_COLUMNS = 5
_LEAST_SCORE = 0.1  # Of the best column's.
_VALUES_A_COLUMN = 3

_sides = options.together(click.argument("before_sql"), click.argument("after_sql"))
_shared = options.together(
    options.columns,
    options.exclude,
    options.bins,
    options.weight,
    options.where,
    options.sample,
    options.seed,
)


@dataclass(frozen=True, repr=False)
class _Told(Row):
    leading = ("source", "size", "drift", "change")

    size: float
    change: str
    sample: float | None
    drift: bool | None = None
    source: str | None = None


def told(changes: Sequence[Change]) -> Result[Any]:
    """Changes as sentences, for a table. Their source is named if there are several."""
    several = len({change.run_id for change in changes if isinstance(change, StoredChange)}) > 1

    def line(change: Change) -> _Told:
        plain = (change.size, change.explanation, change.sample)
        if not isinstance(change, StoredChange):
            return _Told(*plain)
        return _Told(*plain, change.is_drift, change.source_name if several else None)

    return Result(_Told, map(line, changes))


def _show(out: Output, changes: Result[Change] | Result[StoredChange], otherwise: str) -> None:
    if out.format != "table":
        out.show(changes)
    elif changes:
        out.show(told(changes))
    else:
        out.say(otherwise)


@click.command()
@options.source
@_sides
@_shared
@options.output
def compare(db: Database, out: Output, **arguments: Any) -> None:
    """Find what differs between two sets of rows.

    \b
    pgdep compare flights 'month = 6' 'month = 9'

    Each set is a SQL condition. A size is the share of the rows that would have to change to
    undo the difference.
    """
    with progress_bar("Comparing") as progress:
        found = db.compare(progress=progress, **arguments)
    _show(out, found, "Nothing differs by more than chance.")


@click.command()
@click.argument("source", required=False)
@options.database
@options.output
def changes(db: Database, source: str | None, out: Output) -> None:
    """Show what changed since the previous stored run."""
    _show(out, db.changes(source), "No change, or no earlier run to compare with.")


@click.command()
@options.source
@options.y
@_sides
@click.option("--y-value", metavar="VALUE", help="Explain the rate of this value of Y.")
@_shared
@options.output
def explain_change(db: Database, y: str, out: Output, **arguments: Any) -> None:
    """Find where a change in the mean or rate of Y comes from.

    \b
    pgdep explain-change flights arr_delay 'month = 6' 'month = 9'

    Each column splits the whole change. mix is what comes of its values' shares, and rate what
    comes of Y changing within them.
    """
    with progress_bar("Measuring") as progress:
        found = db.explain_change(y=y, progress=progress, **arguments)
    if out.format != "table" or out.limit is not None or not found:
        out.show(found)
    else:
        click.echo(_answer(y, found))


def _answer(y: str, found: Sequence[Contribution]) -> str:
    first = found[0]
    before, after = first.overall_before, first.overall_after
    is_mean = first.y_value is None
    subject = f"The mean of {y}" if is_mean else f"The rate of {y} = {first.y_value}"
    opening = [
        f"{subject} went from {_level(first, before)} to {_level(first, after)}, "
        f"by {_step(first, after - before)}{'' if is_mean else ' points'}.",
        "A column splits that into mix, as its values' shares moved, and rate, "
        "as y moved within them.",
    ]
    columns = [list(rows) for _, rows in groupby(found, lambda row: row.x)]
    shown = [
        rows
        for rows in columns[:_EXPLAINING_COLUMNS]
        if rows[0].score >= _LEAST_SCORE * first.score
    ]
    names = {rows[0].x for rows in shown}
    closing = [rows[0].note for rows in columns if rows[0].note and _bears_on(rows[0], names)]
    if plain := [rows for rows in columns if rows not in shown and not rows[-1].note]:
        mix, x = max(
            ((sum(r.mix for r in rows), rows[0].x) for rows in plain), key=lambda m: abs(m[0])
        )
        largest = f"{x} has the largest mix: {_step(first, mix)}"
        closing.insert(0, f"Of the other columns with few values, {largest}.")
    closing += display.of_records([first.to_dict()], (), ()).footer
    closing.append("--limit 0 lists every value of every column.")

    heads = ["x", "value", "share of rows", "mean of y" if is_mean else "rate of y", "mix", "rate"]
    lines = [dict(zip(heads, line, strict=True)) for rows in shown for line in _lines(rows)]
    table = display.View(heads, lines, [*map(display.printable, closing)], frozenset(heads[2:]))
    return f"{display.View([], [], [*map(display.printable, opening)]).text()}\n\n{table.text()}"


def _bears_on(row: Contribution, shown: set[str]) -> bool:
    """That a column repeats another is news only if the other is shown."""
    originals = {note["values"].get("original") for note in row.notes or ()} - {None}
    return originals <= shown


def _lines(rows: Sequence[Contribution]) -> Iterator[tuple[str, ...]]:
    """A column's totals, and then its values that add the most."""
    first = rows[0]
    mix, rate = sum(row.mix for row in rows), sum(row.rate for row in rows)
    yield display.printable(first.x), "all", "", "", _step(first, mix), _step(first, rate)
    for row in rows[:_VALUES_A_COLUMN]:
        yield (
            "",
            range_in_words(display.cell("x_value", row.to_dict())),
            f"{row.share_before:.1%} to {row.share_after:.1%}",
            f"{_level(row, row.value_before)} to {_level(row, row.value_after)}",
            _step(row, row.mix),
            _step(row, row.rate),
        )


def _level(row: Contribution, value: float | None) -> str:
    if value is None:
        return "none"
    return display.number(value) if row.y_value is None else f"{value:.1%}"


def _step(row: Contribution, value: float) -> str:
    if row.y_value is not None:
        return f"{100 * value:+z.1f}"
    return "+" * (value > 0) + amount(value, beside=row.overall_after - row.overall_before)
