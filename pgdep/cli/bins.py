"""The subcommand that compiles the bins language."""

from __future__ import annotations

import json
import sys

import click

from pgdep.bins import STYLES, Bins
from pgdep.cli.output import remark
from pgdep.display import printable


# A spec may start with a minus sign: -5,0,5.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("spec")
@click.option("--column", metavar="NAME", help="The column to bin. Default: value.")
@click.option("--dialect", metavar="NAME", help="A dialect of sqlglot. Default: postgres.")
@click.option("--style", type=click.Choice(STYLES), help="Default: case.")
@click.option("--decimals", type=int, help="Digits after the point, for least_greatest.")
@click.option(
    "--format",
    type=click.Choice(["sql", "json"]),
    help="Default: sql if any option above is given, otherwise json.",
)
def bins(
    spec: str,
    column: str | None,
    dialect: str | None,
    style: str | None,
    decimals: int | None,
    format: str | None,
) -> None:
    """Print bins as JSON, or as a SQL expression.

    \b
    pgdep bins 'none: 0; low: (0, 3]; medium: (3, 10]; high: > 10'
    pgdep bins 'west: CA, OR; east: NY' --column state --dialect mysql
    pgdep bins '18, 35, 65' --column age --style least_greatest
    """
    rule = Bins.parse(spec)
    asks_for_sql = any(option is not None for option in (column, dialect, style, decimals))
    if format == "json" or not (format or asks_for_sql):
        _echo(json.dumps({column: rule.to_json()} if column else rule.to_json()))
        return
    _echo(rule.sql(column or "value", dialect or "postgres", style or "case", decimals or 0))
    if style == "least_greatest" and rule.bins:
        remark("Codes: " + ", ".join(f"{code} = {name}" for name, code in rule.codes.items()))


def _echo(text: str) -> None:
    click.echo(printable(text) if sys.stdout.isatty() else text)
