"""Commands: drivers, rules, the network and planner advice."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from pgdep import Database, Driver, Result, Row, connect, to_graphviz, to_mermaid
from pgdep.cli import options
from pgdep.cli.output import Output, progress_bar, remark
from pgdep.display import DEFAULT_ROWS, printable
from pgdep.files import is_file_name, open_file
from pgdep.rules_file import read_checks

_DRAWINGS = {"graphviz": to_graphviz, "mermaid": to_mermaid}
_EXPLAINED_DRIVERS = 5
_OFFENDERS = 10


@dataclass(frozen=True, repr=False)
class _Rate(Row):
    x: str
    x_value: str | None
    rows: int
    y_value: str
    rate: str
    lift: float


def _min_mu(help: str) -> options.Decorator:
    return click.option("--min-mu", type=float, metavar="MU", help=help)


_alpha = click.option("--alpha", type=float, metavar="P", help="The tests' level. Default: 0.01.")


@click.command()
@options.source
@options.y
@options.scan_options
@_alpha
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


@click.command()
@options.source
@click.option(
    "--max-columns", type=int, metavar="N", help="Up to N determining columns, 1 to 3. Default: 1."
)
@_min_mu("Only rules at least this strong; 1 for exact ones. Default: 0.7.")
@options.together(options.columns, options.weight, options.where, options.sample, options.seed)
@options.output
def functional_dependencies(db: Database, out: Output, **arguments: Any) -> None:
    """List the rules "X determines Y" that hold exactly or nearly.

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
    out.show(db.violations(**arguments))


@click.command()
@options.source
@click.option("--draw", type=click.Choice(list(_DRAWINGS)), help="Write a diagram's source.")
@_alpha
@click.option("--max-given", type=int, metavar="N", help="Test given up to N columns. Default: 3.")
@_min_mu("Also remove an edge that is weaker than this, alone or given others.")
@options.together(options.columns, options.unit, options.row_options)
@options.output
def network(db: Database, out: Output, draw: str | None, **arguments: Any) -> None:
    """Find the dependencies that no other columns explain.

    \b
    pgdep network orders --draw graphviz | dot -Tsvg > orders.svg
    """
    with progress_bar("Testing") as progress:
        edges = db.network(progress=progress, **arguments)
    if draw:
        click.echo(_DRAWINGS[draw](edges[: out.limit or None]), nl=False)
    else:
        out.show(edges, *(["Direction is predictive, not causal."] if edges else []))


@click.command()
@options.source
@_min_mu("Only pairs at least this strong. Default: 0.1.")
@options.together(options.columns, options.sample, options.seed)
@options.output
def suggest_statistics(db: Database, out: Output, **arguments: Any) -> None:
    """Suggest CREATE STATISTICS for better row estimates.

    It runs none of them. Pairs that have statistics already are left out.
    """
    with progress_bar("Measuring") as progress:
        found = db.suggest_statistics(progress=progress, **arguments)
    if out.format != "table":
        out.show(found)
        return
    # Not a table, which would wrap statements that are there to be copied.
    shown = found[: DEFAULT_ROWS if out.limit is None else out.limit or None]
    for suggestion in shown:
        click.echo(f"-- {printable(suggestion.reason)}\n{printable(suggestion.ddl)}\n")
    if len(shown) < len(found):
        click.echo(f"-- First {len(shown):,} of {len(found):,}. --limit 0 shows all.")
    click.echo(
        "-- Run those that your queries filter on, then ANALYZE the table."
        if found
        else "-- No pair of columns lacks statistics that it needs."
    )


@click.command()
@click.argument("rules", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--source", metavar="SOURCE", help="A table or file, for checks that name none.")
@options.dsn
@options.output
def check(rules: Path, source: str | None, dsn: str | None, out: Output) -> None:
    """Assert the rules and drift bounds in a TOML file.

    It exits with status 1 if any fails. --limit applies to each failure's offenders.

    \b
    [[rule]]
    source = "addresses"
    x = "zip"
    y = "city"
    max_violations = 10
    """
    # Before a connection or a file's load, so that a mistake shows at once.
    read_checks(rules, source)
    offenders = _OFFENDERS if out.limit is None else out.limit or None
    with ExitStack() as stack:
        if source and is_file_name(source):
            db, source = stack.enter_context(open_file(source, notify=remark))
        else:
            db = stack.enter_context(connect(dsn))
        outcomes = db.check(rules, source, offenders)

    failures = sum(not outcome.passed for outcome in outcomes)
    if out.format == "table":
        for outcome in outcomes:
            verdict = "pass" if outcome.passed else "FAIL"
            click.echo(printable(f"{verdict}  {outcome.name}: {outcome.finding}"))
            if outcome.offenders:
                click.echo(f"\n{outcome.offenders.view(None).text()}\n")
        click.echo(f"{len(outcomes) - failures} passed, {failures} failed.")
    else:
        Output(out.format).show(outcomes)
    if failures:
        sys.exit(1)
