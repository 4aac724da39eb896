"""The command that explores a schema."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from pgdep import Database, Finding
from pgdep.checks.from_findings import as_rules
from pgdep.cli import options
from pgdep.cli.output import Output, commented_sql, progress_bar, remark
from pgdep.display import LINE_WIDTH, printable, terminal_width
from pgdep.rows.exploring import by_heading


def _new_file(_context: object, _option: object, path: Path | None) -> Path | None:
    if path and path.is_file() and path.stat().st_size:
        raise click.BadParameter(f'"{path}" exists, and may hold your own checks. Name a new file')
    return path


@click.command()
@click.argument("schema", required=False)
@options.database
@options.names_option("--tables", help="Only these tables of the schema. Default: all.")
@options.names_option("--exclude", help="Leave these tables out.")
@click.option("--ddl", is_flag=True, help="Write the statements that declare what was found.")
@click.option(
    "--rules",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_new_file,
    help="Also write the findings to this new file, as checks for `pgdep check`.",
)
@options.output
def explore(db: Database, out: Output, ddl: bool, rules: Path | None, **arguments: Any) -> None:
    """Find a schema's keys, references, hierarchies, copies and faults.

    It changes nothing. SCHEMA is by default the first of the search path.
    """
    with progress_bar("Exploring") as progress:
        findings = db.explore(progress=progress, **arguments)
    shown = findings[: out.limit or None]
    if ddl:
        for finding in shown:
            if finding.ddl:
                click.echo(commented_sql(finding.explanation, finding.ddl))
    elif out.format == "table":
        click.echo("\n".join(_lines(shown)))
    else:
        out.show(findings)
    if rules and findings:
        rules.write_text(as_rules(findings), encoding="utf-8")
        remark(f"Wrote {rules}, which `pgdep check` runs.")
    elif rules:
        remark(f"There is nothing to check, so {rules} was not written.")


def _lines(findings: Sequence[Finding]) -> Iterator[str]:
    wrapper = textwrap.TextWrapper(
        min(LINE_WIDTH, terminal_width()),
        initial_indent="  ",
        subsequent_indent="    ",
        break_on_hyphens=False,
    )
    kinds = [finding.kind for finding in findings]
    for heading, alike in by_heading(findings).items():
        yield heading
        yield from (wrapper.fill(printable(finding.explanation)) for finding in alike)
        yield ""
    if not findings:
        yield "Nothing was found beyond what the constraints say."
    if any(finding.ddl for finding in findings):
        yield "--ddl writes the statements that declare the keys and references."
    if "near_rule" in kinds:
        yield "`pgdep violations TABLE X Y` lists the rows that break a rule."
    if any(finding.exceptions and finding.query for finding in findings):
        yield "--format json gives a query for the rows that are orphans, repeat or disagree."
    if findings:
        yield "--rules FILE writes checks that keep the rows from getting worse."
