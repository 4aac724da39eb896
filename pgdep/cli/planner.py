"""The command that advises the query planner."""

from __future__ import annotations

from typing import Any

import click

from pgdep import Database
from pgdep.cli import options
from pgdep.cli.output import Output, commented_sql, progress_bar
from pgdep.display import DEFAULT_ROWS


@click.command()
@options.source
@options.min_mu("Only pairs at least this strong. Default: 0.1.")
@options.together(options.columns, options.exclude, options.sample, options.seed)
@options.output
def suggest_statistics(db: Database, out: Output, **arguments: Any) -> None:
    """Suggest CREATE STATISTICS for better estimates.

    It runs none of them. Columns that have statistics together already are left out.
    """
    with progress_bar("Measuring") as progress:
        found = db.suggest_statistics(progress=progress, **arguments)
    if out.format != "table":
        out.show(found)
        return
    # Not a table, which would wrap statements that are there to be copied.
    shown = found[: DEFAULT_ROWS if out.limit is None else out.limit or None]
    for suggestion in shown:
        click.echo(commented_sql(suggestion.reason, suggestion.ddl))
    if len(shown) < len(found):
        click.echo(f"-- First {len(shown):,} of {len(found):,}. --limit 0 shows all.")
    click.echo(
        "-- Run those that your queries filter on, then ANALYZE the table."
        if found
        else "-- No pair of columns lacks statistics that it needs."
    )
