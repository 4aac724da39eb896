"""Commands that find what predicts a target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import click

from pgdep import Database, Driver, Result, Row
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar

_EXPLAINED_DRIVERS = 5


@dataclass(frozen=True, repr=False)
class _Rate(Row):
    x: str
    x_value: str | None
    rows: int
    y_value: str
    rate: str
    lift: float


@click.command()
@options.source
@options.y
@options.scan_options
@options.alpha
@click.option("--max-steps", type=int, metavar="N", help="Combine N columns at most. Default: 5.")
@options.output
def drivers(db: Database, out: Output, **arguments: Any) -> None:
    """Find what predicts column Y, alone and in combination.

    Each step adds the column with the largest gain: its mu given the columns of earlier steps.
    Likely leaks, identifiers and duplicates take no step.
    """
    with progress_bar("Measuring") as progress:
        found = db.drivers(progress=progress, **arguments)
    out.show(found)
    if out.format == "table" and (rates := Result(_Rate, _leading_rates(found))):
        out.say("", f"Where a value of {found[0].y} is commoner than usual:", "")
        Output(limit=0).show(rates)


def _leading_rates(found: Sequence[Driver]) -> Iterator[_Rate]:
    telling = [
        driver
        for driver in found
        if driver.leading_values and not (driver.leak or driver.identifier or driver.same_as)
    ]
    for rank, driver in enumerate(telling):
        if rank < _EXPLAINED_DRIVERS or driver.step:
            for value in driver.leading_values or ():
                yield _Rate(
                    driver.x,
                    value["x_value"],
                    value["x_total"],
                    value["y_value"],
                    f"{value['rate']:.1%} against {value['rate'] / value['lift']:.1%}",
                    float(value["lift"]),
                )
