"""Commands that measure pairs of columns."""

from __future__ import annotations

from typing import Any

import click

from pgdep import Database, Dependency
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar
from pgdep.cli.scan_summary import show_scan
from pgdep.report.words import verb

_LEVEL = 0.05


@click.command()
@options.source
@options.together(options.columns, options.exclude, options.row_options)
@options.output
def describe(db: Database, out: Output, **arguments: Any) -> None:
    """Show what each column is taken to be, and why.

    Quantities and times are cut into bins, and a scan leaves out identifiers. To overrule that,
    give --bins: "none" makes a category, and cut points or quantiles a quantity.
    """
    out.show(db.describe(**arguments))


@click.command()
@options.source
@options.scan_options
@options.jobs
@click.option("--refine", is_flag=True, help="Replace rough p-values by a permutation test's.")
@options.output
def scan(db: Database, source: str, out: Output, **arguments: Any) -> None:
    """Measure every ordered pair of columns, strongest first.

    SOURCE is a table or view, or a CSV, Excel or Parquet file. The table shows each pair in its
    stronger direction; CSV and JSON hold both directions, with every measure.
    """
    with progress_bar("Scanning") as progress:
        result = db.scan(source, progress=progress, **arguments)
    show_scan(out, result)


@click.command()
@options.source
@options.scan_options
@options.output
def scan_plan(db: Database, source: str, out: Output, **arguments: Any) -> None:
    """Estimate a scan's cost, without running it.

    The SQL of each step is in --format json and --format csv.
    """
    out.show(db.scan_plan(source, **arguments))


@click.command()
@options.source
@options.x
@options.y
@options.pair_options
@options.output
def tau(db: Database, out: Output, **arguments: Any) -> None:
    """Measure how well column X predicts column Y.

    SOURCE is a table or view, or a CSV, Excel or Parquet file. X may be several columns: a,b.
    """
    row = db.tau(**arguments)
    if row.status == "ok" and row.p_value is not None:
        out.say(_verdict(row, row.p_value))
        out.say("")
    out.show(row)


def _verdict(row: Dependency, p_value: float) -> str:
    given = f", given {row.given}" if row.given else ""
    if p_value > _LEVEL:
        return f"There is no evidence that {row.x} predicts {row.y}{given}."
    return f"{row.x} {verb(row.strength)} {row.y}{given}."


@click.command()
@options.source
@options.x
@options.y
@options.row_options
@options.output
def counts(db: Database, out: Output, **arguments: Any) -> None:
    """Show the count table of X and Y, with shares and lifts.

    A cell's share is the part of its X value's rows that have its Y value. Its lift is its count
    over the count expected if X and Y were independent.
    """
    out.show(db.counts(**arguments))


@click.command()
@options.source
@click.argument("x")
@options.y
@click.option("--x-true", metavar="VALUE", help="The value of X that counts as true.")
@click.option("--y-true", metavar="VALUE", help="The value of Y that counts as true.")
@options.together(options.bins, options.weight, options.where, options.sample, options.seed)
@options.output
def binary_rule(db: Database, out: Output, **arguments: Any) -> None:
    """Tell whether binary X implies binary Y, or the reverse.

    Unless named, the true value is true, 1, y, yes or t, in any letter case.
    """
    out.show(db.binary_rule(**arguments))


@click.command()
@click.argument("query")
@options.database
@options.output
def measure(db: Database, query: str, out: Output) -> None:
    """Measure the counts that a query returns as x, y, n.

    \b
    pgdep measure 'SELECT region, churn, count(*) FROM orders GROUP BY 1, 2'
    """
    out.show(db.measure(query))
