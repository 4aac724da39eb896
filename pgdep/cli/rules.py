"""Commands about rules of the form "X determines Y"."""

from __future__ import annotations

from typing import Any

import click

from pgdep import Database
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar
from pgdep.display import LONGEST_KEY


@click.command()
@options.source
@click.option(
    "--max-columns", type=int, metavar="N", help="Up to N determining columns, 1 to 3. Default: 1."
)
@options.min_mu("Only rules at least this strong; 1 for exact ones. Default: 0.7.")
@options.together(
    options.columns, options.exclude, options.weight, options.where, options.sample, options.seed
)
@options.output
def functional_dependencies(db: Database, out: Output, **arguments: Any) -> None:
    """List the exact and near rules "X determines Y".

    Values are not binned, and each rule leaves out its rows with a NULL.
    """
    with progress_bar("Searching") as progress:
        rules = db.functional_dependencies(progress=progress, **arguments)
    hints = []
    if any(rule.violating_rows for rule in rules):
        hints.append("pgdep violations SOURCE X Y lists the rows that break a rule.")
    if arguments["max_columns"] is None:
        hints.append("--max-columns 2 also tries pairs of columns as X.")
    out.show(rules, *hints)


@click.command()
@options.source
@options.x
@options.y
@options.names_option("--key", help="Show these columns of a row. Default: its key, or else all.")
@click.option(
    "--nulls",
    type=click.Choice(["level", "drop"]),
    help="Count NULL as a value, or leave its rows out (the default).",
)
@options.together(options.bins, options.weight, options.where)
@options.output
def violations(db: Database, out: Output, **arguments: Any) -> None:
    """List the rows that break the rule "X determines Y".

    Their Y is not the commonest among the rows with their X. X may be several columns: a,b.
    """
    rows = db.violations(**arguments)
    if rows and len(rows[0].row_key) > LONGEST_KEY:
        out.show(rows, "--key names the columns that identify a row; --format csv has them all.")
    elif rows or out.format != "table":
        out.show(rows)
    else:
        out.say("No row breaks the rule.")
