"""Commands: stored results, for BI tools."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import click

from pgdep import Database, Result, Run
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar, remark
from pgdep.figures import counted
from pgdep.results import Row

_source = options.together(click.argument("source"), options.database)
_any_source = options.together(
    click.argument("source", required=False), options.database, options.output
)
_pair = options.together(
    click.option("--x", metavar="COLUMN", help="Only the pairs in which this column predicts."),
    click.option("--y", metavar="COLUMN", help="Only the pairs that predict this column."),
)


@dataclass(frozen=True, repr=False)
class _Forgotten(Row):
    source: str
    deleted: int


@dataclass(frozen=True, repr=False)
class _Reclaimed(Row):
    source: str
    reclaimed: int


@dataclass(frozen=True, repr=False)
class _Sharing(Row):
    source: str
    reader: str
    shared: bool


@click.command()
@options.table("source")
@options.database
@options.scan_options
@click.option(
    "--max-cells",
    type=int,
    metavar="N",
    help="Store the count tables of pairs with at most N cells. Default: 1000.",
)
@options.output
def refresh(db: Database, source: str, out: Output, **arguments: Any) -> None:
    """Scan a table or view, and store the results as a run."""
    with progress_bar("Scanning") as progress:
        run_id = db.refresh(source, progress=progress, **arguments)
    out.show(Result(Run, (run for run in db.runs(source) if run.run_id == run_id)))


@click.command()
@_source
@click.option(
    "--keep", type=click.IntRange(0), default=0, metavar="N", help="Keep the newest N runs."
)
@options.output
def forget(db: Database, source: str, keep: int, out: Output) -> None:
    """Delete your stored runs of a source.

    For a table's owner, it deletes every role's.
    """
    deleted = db.forget(source, keep)
    out.confirm(f"Deleted {counted(deleted, 'run')}.", _Forgotten(source, deleted))


@click.command()
@_source
@click.option("--author", metavar="ROLE", help="Who gets the runs whose author is gone.")
@options.output
def reclaim(db: Database, source: str, author: str | None, out: Output) -> None:
    """Take over runs that have lost their author or table."""
    reclaimed = db.reclaim(source, author)
    out.confirm(f"Reclaimed {counted(reclaimed, 'run')}.", _Reclaimed(source, reclaimed))


@click.command()
@_source
@click.argument("role")
@options.output
def share(db: Database, source: str, role: str, out: Output) -> None:
    """Let a role see your runs of a source, values included."""
    db.connection.add_notice_handler(lambda notice: remark(f"Note: {notice.message_primary}."))
    db.share(source, role)
    out.confirm(
        f"{role} can see your past and future runs of {source}.", _Sharing(source, role, True)
    )


@click.command()
@_source
@click.argument("role")
@options.output
def unshare(db: Database, source: str, role: str, out: Output) -> None:
    """Take back what share gave."""
    state = "are no longer" if db.unshare(source, role) else "were not"
    out.confirm(f"Your runs of {source} {state} shared with {role}.", _Sharing(source, role, False))


@click.command()
@_any_source
def runs(db: Database, source: str | None, out: Output) -> None:
    """List the stored runs, newest first."""
    out.show(db.runs(source))


@click.command()
@_any_source
@_pair
def dependencies(db: Database, out: Output, **arguments: Any) -> None:
    """Show the latest run's pairs, strongest first."""
    out.show(db.dependencies(**arguments))


@click.command()
@_any_source
@_pair
def dependency_history(db: Database, out: Output, **arguments: Any) -> None:
    """Show the pairs of every stored run."""
    out.show(db.dependency_history(**arguments))


@click.command()
@_any_source
@_pair
def drift(db: Database, out: Output, **arguments: Any) -> None:
    """Show each pair's mu beside the previous run's."""
    out.show(db.drift(**arguments))


@click.command()
@_any_source
@_pair
def count_tables(db: Database, out: Output, **arguments: Any) -> None:
    """Show the count tables of the latest stored run."""
    out.show(db.count_tables(**arguments))


@click.command()
@_any_source
def columns(db: Database, source: str | None, out: Output) -> None:
    """Show the latest run's columns: levels, NULLs and bins."""
    out.show(db.columns(source))


@click.command()
@_any_source
def shares(db: Database, source: str | None, out: Output) -> None:
    """List the shares that you have given or received."""
    out.show(db.shares(source))
