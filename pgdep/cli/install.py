"""Commands: put pgdep into a database, and take it out."""

from __future__ import annotations

from pathlib import Path

import click

from pgdep import installation
from pgdep.bundle import Bundle
from pgdep.cli import options
from pgdep.version import __version__


@click.command()
@options.dsn
def install(dsn: str | None) -> None:
    """Add pgdep to a database, or upgrade it.

    It creates the schema pgdep in one transaction, needs no superuser and is safe to repeat.
    """
    before = installation.install(dsn)
    if before is None:
        click.echo(f"Installed pgdep {__version__}.")
    elif before == __version__:
        click.echo(f"pgdep {__version__} was already installed; its functions are renewed.")
    else:
        click.echo(f"Upgraded pgdep from {before} to {__version__}.")


@click.command()
@options.dsn
@click.option("--drop-results", is_flag=True, help="Delete the stored results too.")
@click.option("--cascade", is_flag=True, help="Drop your own objects that depend on pgdep too.")
def uninstall(dsn: str | None, drop_results: bool, cascade: bool) -> None:
    """Remove pgdep from a database.

    Unless told to, it refuses to take stored results or your own views with it.
    """
    before = installation.uninstall(dsn, drop_results=drop_results, cascade=cascade)
    click.echo(f"Removed pgdep {before}." if before else "pgdep is not installed there.")


@click.command()
@click.option(
    "--extension",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Write the files for CREATE EXTENSION into this folder instead.",
)
def sql(folder: Path | None) -> None:
    """Print the install script, to read or to pipe into psql.

    \b
    pgdep sql | psql DATABASE
    pgdep sql --extension "$(pg_config --sharedir)/extension"
    """
    if folder is None:
        click.echo(Bundle().psql_script().encode(), nl=False)
        return
    for file in Bundle().write_extension(folder):
        click.echo(file)
