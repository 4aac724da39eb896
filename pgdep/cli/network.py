"""The network command."""

from __future__ import annotations

from typing import Any

import click

from pgdep import Database, to_graphviz, to_mermaid
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar

_DRAWINGS = {"graphviz": to_graphviz, "mermaid": to_mermaid}


@click.command()
@options.source
@click.option("--draw", type=click.Choice(list(_DRAWINGS)), help="Write a diagram's source.")
@options.alpha
@click.option("--max-given", type=int, metavar="N", help="Test given up to N columns. Default: 3.")
@options.min_mu("Also remove an edge that is weaker than this, alone or given others.")
@options.together(options.columns, options.exclude, options.unit, options.row_options)
@options.output
def network(db: Database, out: Output, draw: str | None, **arguments: Any) -> None:
    """Find the links that no other columns explain.

    \b
    pgdep network orders --draw graphviz | dot -Tsvg > orders.svg
    """
    with progress_bar("Testing") as progress:
        edges = db.network(progress=progress, **arguments)
    if draw:
        click.echo(_DRAWINGS[draw](edges[: out.limit or None]), nl=False)
    else:
        out.show(edges, *(["Direction is predictive, not causal."] if edges else []))
