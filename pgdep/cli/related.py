"""Commands: tests across related tables."""

from __future__ import annotations

from typing import Any, get_args

import click

from pgdep import Database
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar, remark
from pgdep.client.related import Aggregate

_join_options = options.together(
    click.option(
        "--aggregate",
        type=click.Choice(get_args(Aggregate), case_sensitive=False),
        help="Let this stand for each parent's children. Default: every child counts.",
    ),
    options.names_option(
        "--via", help="The columns that refer to the parent. Default: from foreign keys."
    ),
    options.names_option("--parent-key", help="The parent's columns that they refer to."),
    click.option("--through", metavar="TABLE", help="A link table between parent and child."),
    options.names_option("--child-via", help="The link table's columns that refer to the child."),
    options.names_option("--child-key", help="The child's columns that they refer to."),
    click.option("--alpha", type=float, metavar="P", help="The verdict's level. Default: 0.01."),
    options.bins,
    options.nulls,
    options.where,
)


@click.command()
@options.table("parent")
@click.argument("x")
@options.table("child")
@click.argument("y", required=False)
@options.database
@_join_options
@options.output
def related(db: Database, out: Output, **arguments: Any) -> None:
    """Test a parent table's X against its children's Y.

    It counts parents: a test of the joined rows would find much that is not there. Y may be left
    out with --aggregate count.

    \b
    pgdep related customers region orders churn
    """
    out.show(db.related(**arguments))


@click.command()
@options.table("parent")
@options.table("child", required=False)
@options.database
@options.names_option("--columns", help="Only these columns of the parent. Default: all.")
@options.names_option("--child-columns", help="Only these columns of the child. Default: all.")
@options.exclude
@_join_options
@options.output
def scan_related(db: Database, out: Output, **arguments: Any) -> None:
    """Test all columns of a table against its children's.

    The children are the tables with a foreign key into PARENT, or only CHILD.
    """
    with progress_bar("Scanning") as progress:
        result = db.scan_related(progress=progress, **arguments)
    out.show(result, *(["`pgdep related` explains a row."] if result else []))
    if not result:
        remark(
            "No foreign key leads to columns to test. To join without one, name CHILD and --via."
        )
