"""The report command."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

from pgdep import Database
from pgdep.cli import options
from pgdep.cli.output import progress_bar, remark
from pgdep.report.reading import OPTIONAL_SECTIONS


def _page_path(context: click.Context, _option: object, path: Path) -> Path:
    """Checked before the slow part. The suffix keeps a slip from overwriting the data."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("the file's name must end in .html")
    if not path.exists() and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f'the folder "{path.parent}" is missing or cannot be written to')
    is_default = context.get_parameter_source("output") is click.core.ParameterSource.DEFAULT
    if is_default and path.is_file() and b"pgdep" not in path.read_bytes():
        raise click.BadParameter(f'"{path}" exists, and pgdep did not write it. Name the file')
    return path


@click.command()
@options.source
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
    default="report.html",
    show_default=True,
    callback=_page_path,
    help="The page to write.",
)
@click.option("--target", metavar="COLUMN", help="Start with what drives this column.")
@click.option("--schema", metavar="NAME", help="Describe a whole schema, in place of SOURCE.")
@click.option(
    "--skip",
    multiple=True,
    type=click.Choice(OPTIONAL_SECTIONS),
    help="Leave out a section, to save its time. Repeatable.",
)
@options.together(options.columns, options.exclude, options.unit, options.row_options)
def report(db: Database, output: Path, schema: str | None, **arguments: Any) -> None:
    """Write one HTML page about a table or a schema, which works offline.

    SOURCE is a table or view, or a CSV, Excel or Parquet file. The page holds values of the table.
    """
    if schema is not None and (unused := [name for name, value in arguments.items() if value]):
        flag = "query" if unused[0] == "source" else unused[0].removesuffix("_sql")
        raise click.UsageError(f"--{flag} is for a table, and --schema names a schema")
    with progress_bar("Reading") as progress:
        if schema is None:
            page = db.report(progress=progress, **arguments)
        else:
            page = db.report_schema(schema, progress=progress)
    page.save(output)
    remark(f"Wrote {output}.")
