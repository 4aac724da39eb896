"""The check command."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from pathlib import Path

import click

from pgdep import Database, connect
from pgdep.checks.rules_file import read_checks
from pgdep.cli import options
from pgdep.cli.change import told
from pgdep.cli.output import Output, remark
from pgdep.files import is_file_name
from pgdep.local_database import open_file

_OFFENDERS = 10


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
    db: Database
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
            out.say(f"{verdict}  {outcome.name}: {outcome.finding}")
            if details := told(outcome.changes or ()) or outcome.offenders:
                click.echo(f"\n{details.view(None).text()}\n")
        click.echo(f"{len(outcomes) - failures} passed, {failures} failed.")
    else:
        Output(out.format).show(outcomes)
    if failures:
        sys.exit(1)
