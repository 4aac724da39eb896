"""Decorators for the options that subcommands share, named as the client's arguments are."""

from __future__ import annotations

import csv
import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

import click

from pgdep import Query, connect
from pgdep.cli.group import QUERY, FileOption
from pgdep.cli.output import FORMATS, Output, remark
from pgdep.client.parallel import MAX_JOBS
from pgdep.display import DEFAULT_ROWS
from pgdep.files import is_file_name
from pgdep.files.reading import FileOptions
from pgdep.local_database import open_file

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


def together(*decorators: Decorator) -> Decorator:
    """Several decorators as one; the help lists their options in this order."""
    return lambda function: functools.reduce(lambda f, d: d(f), reversed(decorators), function)


def split_names(text: str) -> list[str]:
    """Column names separated by commas; a name that holds a comma is written in double quotes."""
    if "," not in text:
        return [text] if text else []
    try:
        return [name for name in next(csv.reader([text], skipinitialspace=True)) if name]
    except csv.Error:
        raise click.BadParameter("put each name of the list in double quotes") from None


def names_option(*flags: str, help: str) -> Decorator:
    """An option that takes column names, repeated or with commas; None when it is absent."""

    def gather(_context: object, _option: object, texts: Sequence[str]) -> list[str] | None:
        return [name for text in texts for name in split_names(text)] if texts else None

    return click.option(*flags, multiple=True, metavar="A,B", callback=gather, help=help)


def _one_or_several(_context: object, _argument: object, text: str) -> str | list[str]:
    names = split_names(text)
    return names[0] if len(names) == 1 else names


def _bins(_context: object, _option: object, texts: Sequence[str]) -> dict[str, Any] | None:
    rules: dict[str, Any] = {}
    for text in texts:
        names, equals, rule = text.partition("=")
        if text.lstrip().startswith("{"):
            try:
                rules.update(json.loads(text))
            except (ValueError, RecursionError) as error:
                raise click.BadParameter(f"invalid JSON: {error}") from None
        elif equals and (named := split_names(names.strip())) and rules.keys().isdisjoint(named):
            rules.update(dict.fromkeys(named, rule))
        else:
            raise click.BadParameter("write COLUMN=RULE once for each column, as in age=18,35,65")
    return rules or None


x = click.argument("x", callback=_one_or_several)
y = click.argument("y")
dsn = click.option(
    "--dsn", metavar="DSN", help="Connection string or URL. Default: the PG* variables."
)
columns = names_option("--columns", help="Only these columns. Default: all.")
exclude = names_option("--exclude", help="Leave out these columns.")
given = names_option("--given", help="Measure within each value of these columns.")
unit = names_option(
    "--unit",
    help="The entity that rows repeat; '' for independent rows. Default: found in the data.",
)
bins = click.option(
    "--bins",
    multiple=True,
    metavar="COLUMN=RULE",
    callback=_bins,
    help="Bin a column: age=18,35,65 or income=5 or day=month or 'toll=none: 0; some: > 0'. "
    "Repeat it for each rule (a,b=10 bins two columns), or pass one JSON object.",
)
nulls = click.option(
    "--nulls",
    type=click.Choice(["level", "drop"]),
    help="Count NULL as a value (the default), or drop its rows pair by pair.",
)
weight = click.option("--weight", metavar="COLUMN", help="Each row's count, in aggregated data.")
where = click.option(
    "--where", "--where-sql", "where_sql", metavar="SQL", help="Only rows that meet this condition."
)
sample = click.option(
    "--sample", type=float, metavar="SIZE", help="Read a share (0.1) or a number (50000) of rows."
)
seed = click.option("--seed", type=float, metavar="NUMBER", help="Chooses the sample.")
jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, MAX_JOBS),
    default=1,
    metavar="N",
    help="Work on this many connections, which read one snapshot.",
)
alpha = click.option("--alpha", type=float, metavar="P", help="The tests' level. Default: 0.01.")

row_options = together(bins, nulls, weight, where, sample, seed)
pair_options = together(given, unit, row_options)
scan_options = together(columns, exclude, pair_options)


def min_mu(help: str) -> Decorator:
    """Add --min-mu, whose meaning and default differ between commands."""
    return click.option("--min-mu", type=float, metavar="MU", help=help)


def output(function: Function) -> Function:
    """Add --format and --limit, and pass `out`, an `Output`."""

    @click.option("--format", type=click.Choice(FORMATS), default="table", show_default=True)
    @click.option(
        "--limit",
        type=click.IntRange(0),
        metavar="N",
        help=f"Write N rows at most; 0 for all. Default: {DEFAULT_ROWS} in a table, else all.",
    )
    @functools.wraps(function)
    def run(format: str, limit: int | None, **arguments: Any) -> Any:
        return function(out=Output(format, limit), **arguments)

    return run


def database(function: Function) -> Function:
    """Add --dsn, and pass `db`, an open `Database`."""

    @dsn
    @functools.wraps(function)
    def run(dsn: str | None, **arguments: Any) -> Any:
        with connect(dsn) as db:
            return function(db=db, **arguments)

    return run


def table(name: str, required: bool = True) -> Decorator:
    """Add an argument that names a table, where a file cannot stand in for it."""

    def refuse_file(context: click.Context, argument: click.Parameter, value: str | None) -> object:
        if value and is_file_name(value):
            raise click.BadParameter("this command needs a table in a database, not a file")
        return value

    return click.argument(name, required=required, callback=refuse_file)


def _file_option(name: str, **settings: Any) -> Decorator:
    flag = "--" + name.replace("_", "-")
    return click.option(flag, f"file_{name}", cls=FileOption, **settings)


_file_options = together(
    _file_option("encoding", metavar="NAME", help="A file's encoding. Default: utf-8."),
    _file_option("sheet", metavar="NAME", help="A spreadsheet's sheet. Default: the first."),
    _file_option("delimiter", metavar="CHAR", help="A file's field separator."),
    _file_option(
        "header_line",
        type=click.IntRange(0),
        metavar="N",
        help="A file's line of column names; 0 if it has none.",
    ),
    _file_option("decimal", type=click.Choice(["point", "comma"]), help="A file's decimal mark."),
    _file_option(
        "date_order", type=click.Choice(["dmy", "mdy"]), help="A file's day and month order."
    ),
    _file_option("missing", multiple=True, metavar="VALUE", help="Read this as NULL in a file."),
    _file_option("text", multiple=True, metavar="COLUMN", help="Read a file's column as text."),
)


def source(function: Function) -> Function:
    """Add SOURCE (a table or a file) and --query, and pass `db` with a `source` there."""

    @click.argument("source")
    @click.option(QUERY, metavar="SQL", help="Read this SELECT statement, in place of SOURCE.")
    @dsn
    @_file_options
    @functools.wraps(function)
    def run(source: str, query: str | None, dsn: str | None, **arguments: Any) -> Any:
        if "://" in source:
            raise click.UsageError("SOURCE is a table or a local file; a server goes after --dsn")
        given = {name: arguments.pop(f"file_{name}") for name in FileOptions.__annotations__}
        reading = {name: value for name, value in given.items() if value not in (None, ())}
        if is_file_name(source):
            if dsn:
                remark("A file is read on a private local server; --dsn is not used.")
            with open_file(source, notify=remark, **reading) as (db, table):
                return function(db=db, source=table, **arguments)
        if reading:
            flag = next(iter(reading)).replace("_", "-")
            raise click.UsageError(f"--{flag} is for files, and SOURCE names a table")
        with connect(dsn) as db:
            return function(db=db, source=source if query is None else Query(query), **arguments)

    return run
