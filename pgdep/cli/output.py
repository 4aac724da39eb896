"""Writes results as a table for people, or as CSV or JSON for programs."""

from __future__ import annotations

import csv
import io
import json
import math
import re
import sys
import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any

import click

from pgdep import display
from pgdep.client.base import Progress
from pgdep.results import Result, Row

FORMATS = ("table", "csv", "json")
_SECONDS_BEFORE_PROGRESS = 0.7
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Output:
    """Where a command's results go."""

    format: str = "table"
    #: The most rows to write: 0 for all, None for the format's default.
    limit: int | None = None

    def show(self, result: Row | Result[Any], *footer: str) -> None:
        """Write a command's result; only a table is followed by the lines of `footer`."""
        if self.format == "table":
            view = result.view() if isinstance(result, Row) else self._view(result)
            view.footer.extend(map(display.printable, footer))
            self._write(view)
            return
        rows = Result(type(result), [result]) if isinstance(result, Row) else result
        rows = rows[: self.limit or None]
        click.echo(_as_json(rows) if self.format == "json" else _as_csv(rows), nl=False)

    def say(self, *lines: str) -> None:
        """Write sentences for people, which CSV and JSON leave out."""
        if self.format == "table":
            self._write(display.View([], [], [display.printable(line) for line in lines]))

    def table(self, rows: Sequence[Mapping[str, str]], text_columns: Sequence[str]) -> None:
        """Write finished cells for people. Columns other than `text_columns` hold numbers."""
        if self.format == "table":
            cells = [{name: display.printable(text) for name, text in row.items()} for row in rows]
            numeric = frozenset(rows[0]) - set(text_columns)
            self._write(display.View(list(rows[0]), cells, numeric=numeric))

    def confirm(self, sentence: str, row: Row) -> None:
        """Write what a command did: a sentence for people, or a row for programs."""
        if self.format == "table":
            self.say(sentence)
        else:
            self.show(row)

    def _write(self, view: display.View) -> None:
        click.echo(view.text())

    def _view(self, result: Result[Any]) -> display.View:
        limit = display.DEFAULT_ROWS if self.limit is None else self.limit or None
        return result.view(limit, "--limit 0 shows all; --format csv adds every column.")


def commented_sql(comment: str, statement: str) -> str:
    """A statement to be copied, and so on one line, under a comment that is wrapped."""
    lines = textwrap.wrap(display.printable(comment), display.LINE_WIDTH - len("-- "))
    return "".join(f"-- {line}\n" for line in lines) + f"{display.printable(statement)}\n"


def remark(text: str) -> None:
    """Tell the user something on standard error, whatever the format."""
    click.echo(display.printable(text), err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """A `progress` argument that draws a bar once a call proves slow; None without a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(display.printable(label), total=1)
    timer = threading.Timer(_SECONDS_BEFORE_PROGRESS, bar.start)
    timer.start()
    try:
        yield lambda fraction: bar.advance(task, fraction)
    finally:
        timer.cancel()
        timer.join()
        bar.stop()


def _as_json(rows: Result[Any]) -> str:
    lines = (json.dumps(_plain(record), allow_nan=False) for record in rows.to_dicts())
    return "[" + ",\n ".join(lines) + "]\n"


def _plain(value: object) -> object:
    """A value in JSON's own types."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Row):
        return _plain(value.to_dict())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Result):
        return [_plain(item) for item in value]
    return value.isoformat() if isinstance(value, date) else str(value)


def _as_csv(rows: Result[Any]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(rows.row_type.attributes())
    writer.writerows(map(_csv_cell, record.values()) for record in rows.to_dicts())
    return buffer.getvalue()


def _csv_cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return str(value).lower() if isinstance(value, bool) else value
    plain = _plain(value)
    text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    # A spreadsheet would run such text as a formula.
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return display.printable(text) if sys.stdout.isatty() else text
