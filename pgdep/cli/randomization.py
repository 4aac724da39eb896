"""Commands that permute a column."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pgdep import BadInput, Database
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar
from pgdep.client.randomization import DEFAULT_PERMUTATIONS, METHODS

_pair_options = options.together(
    *(options.given, options.unit, options.bins, options.nulls, options.weight),
    *(options.where, options.sample),
    click.option("--seed", type=float, metavar="NUMBER", help="Repeats the draws and the sample."),
)


@click.command()
@options.source
@options.x
@options.y
@click.option("--method", type=click.Choice(METHODS), default="auto", show_default=True)
@click.option("--permutations", default=DEFAULT_PERMUTATIONS, metavar="N", show_default=True)
@click.option("--distribution", is_flag=True, help="Write the null distribution instead.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also draw the distribution, into a .png, .svg or .pdf file.",
)
@_pair_options
@options.jobs
@options.output
def permutation_test(
    db: Database, out: Output, distribution: bool, plot: Path | None, **arguments: Any
) -> None:
    """Test whether X predicts Y better than a shuffled Y.

    The method exact enumerates all tables with the observed totals, margins samples them, and
    auto takes the cheaper. The method shuffle permutes rows in the database, on --jobs connections.
    """
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("name a .png, .svg or .pdf file", param_hint="--plot")
    with progress_bar("Permuting") as progress:
        test = db.permutation_test(progress=progress, **arguments)
    out.show(test.distribution if distribution else test)
    if plot:
        figure: Any = test.plot().figure
        try:
            figure.savefig(plot)
        except OSError as error:
            raise BadInput(f"cannot write {plot}: {error.strerror}") from error


@click.command()
@options.source
@options.x
@options.y
@click.option("--permutations", default=999, metavar="N", show_default=True)
@_pair_options
@options.output
def shuffle(db: Database, out: Output, **arguments: Any) -> None:
    """List the measures after each random shuffle of Y."""
    with progress_bar("Shuffling") as progress:
        draws = db.shuffle(progress=progress, **arguments)
    out.show(draws)
