"""Commands that find what predicts a target, and where it is unusual."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from pgdep import Database, Driver, Segment, display
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar
from pgdep.figures import UPPER_ENDS, amount, is_cut, percent, range_in_words
from pgdep.overview import is_significant
from pgdep.results import with_notes
from pgdep.rows.drivers import LeadingValue, by_side

_EXPLAINED_DRIVERS = 5
_LEGEND = "strength runs from 0 (chance) to 1. gain is a step's strength given the earlier steps."

_y_value = click.option(
    "--y-value", metavar="VALUE", help="Describe Y by this value's rate. Default: true, or a mean."
)
_follow = click.option(
    "--follow", type=int, metavar="N", help="Also use tables up to N foreign keys away, 1 to 3."
)
_nulls = click.option(
    "--nulls",
    type=click.Choice(["level", "drop"]),
    help="Count NULL as a value in Y too, or in no column. Default: in all but Y.",
)
_shared = options.together(
    _y_value,
    _follow,
    options.columns,
    options.exclude,
    options.unit,
    options.bins,
    _nulls,
    options.weight,
    options.where,
    options.sample,
    options.seed,
)


@click.command()
@options.source
@options.y
@_shared
@options.given
@options.alpha
@click.option("--max-steps", type=int, metavar="N", help="Combine N columns at most. Default: 5.")
@options.output
def drivers(db: Database, out: Output, **arguments: Any) -> None:
    """Find what predicts column Y, alone and in combination.

    Strength runs from 0, for chance, to 1. Each step adds the column with the largest gain: its
    strength given the columns of earlier steps. Likely leaks, identifiers and duplicates take none.
    """
    with progress_bar("Measuring") as progress:
        found = db.drivers(progress=progress, **arguments)
    if found:
        out.say(_verdict(found))
        out.say("")
    out.show(found, *([_LEGEND] if any(row.step for row in found) else []))
    telling = [row for row in found if row.leading_values and not (row.leak or row.same_as)]
    explained = [row for rank, row in enumerate(telling) if rank < _EXPLAINED_DRIVERS or row.step]
    if explained:
        _show_values(out, explained)


def _verdict(found: Sequence[Driver]) -> str:
    y = found[0].y
    steps = sorted((row for row in found if row.step), key=lambda row: row.step or 0)
    if steps:
        names = ", then ".join(row.x for row in steps)
        strength = steps[-1].combined_strength
        together = "together, " if len(steps) > 1 else ""
        score = "" if strength is None else f" ({together}strength {display.number(strength)})"
        return f"{y} is best predicted by {names}{score}."
    real = [row.x for row in found if is_significant(row)]
    if real:
        return f"{y} goes with {', '.join(real[:3])}, but no column takes a step."
    return f"No column predicts {y} beyond chance."


def _show_values(out: Output, explained: Sequence[Driver]) -> None:
    y = explained[0].y
    values = [(row.x, value) for row in explained for value in row.leading_values or ()]
    first = values[0][1]
    cut = {row.x for row in explained if is_cut(row.x_bins)}
    is_one_rate = len({value["y_value"] for _, value in values}) == 1

    def figures(value: LeadingValue) -> dict[str, str]:
        if "mean" in value:
            return {"mean": amount(value["mean"]), "median": amount(value["median"])}
        if is_one_rate:
            return {"rate": percent(value["rate"])}
        rates = {"rate": percent(value["rate"]), "overall": percent(value["overall_rate"])}
        return {"y_value": value["y_value"], **rates}

    if "mean" in first:
        mean, median = amount(first["overall_mean"]), amount(first["overall_median"])
        title = f"Where {y} is highest and lowest (overall mean {mean}, median {median}):"
    elif is_one_rate:
        overall = percent(first["overall_rate"])
        title = f"How often {y} is {first['y_value']} (overall {overall}):"
    else:
        title = f"Where a value of {y} is commoner than usual:"
    rows = [
        {
            "x": x if place == 0 or x != values[place - 1][0] else "",
            "x_value": (range_in_words if x in cut else str)(display.cell("x_value", value)),
            "rows": f"{value['x_total']:,}",
            **figures(value),
        }
        for place, (x, value) in enumerate(values)
    ]
    out.say("", title)
    out.say("")
    out.table(rows, text_columns=("x", "x_value", "y_value"))
    if cut:
        out.say("", UPPER_ENDS)


@click.command()
@options.source
@options.y
@_shared
@click.option(
    "--max-conditions", type=int, metavar="N", help="Up to N conditions each, 1 to 3. Default: 2."
)
@click.option(
    "--min-rows", type=int, metavar="N", help="The smallest group. Default: 0.5%, and at least 30."
)
@click.option("--alpha", type=float, metavar="Q", help="The largest q-value. Default: 0.05.")
@options.output
def segments(db: Database, out: Output, **arguments: Any) -> None:
    """Find groups of rows where column Y is unusually high or low.

    Intervals and q-values allow for the search. --format csv adds each group's condition as SQL.
    """
    with progress_bar("Searching") as progress:
        found = db.segments(progress=progress, **arguments)
    if out.format != "table":
        out.show(found)
        return
    if not found:
        out.say(
            "No group of rows stands out beyond chance.",
            "Likely leaks and identifiers are not searched; pgdep drivers lists them.",
        )
        return
    for rows in by_side(found[: out.limit or None]).values():
        out.say(_heading(rows[0]))
        out.say("")
        out.table([_segment_line(row) for row in rows], text_columns=("segment",))
        out.say("")
    out.say(
        *display.remarks(with_notes(found[0])),
        "Intervals are 95%, and allow for the search. --format csv adds q-values and SQL.",
    )


def _heading(row: Segment) -> str:
    is_high = row.value > row.overall
    if row.y_value is None:
        side = "high" if is_high else "low"
        return f"Where {row.y} is {side} (overall mean {amount(row.overall)}):"
    side = "often" if is_high else "seldom"
    return f"Where {row.y} is {side} {row.y_value} (overall {percent(row.overall)}):"


def _segment_line(row: Segment) -> dict[str, str]:
    written = amount if row.y_value is None else percent
    return {
        "segment": row.segment,
        "rows": f"{row.n:,}",
        "mean" if row.y_value is None else "rate": written(row.value),
        **({} if row.median is None else {"median": written(row.median)}),
        "interval": f"{written(row.low)} to {written(row.high)}",
    }
