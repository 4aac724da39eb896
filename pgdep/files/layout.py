"""Finds the table in a text file: its delimiter, its header and where its rows begin."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from pgdep.errors import BadInput
from pgdep.figures import counted
from pgdep.files.names import check_width
from pgdep.files.reading import FileOptions, Notify, quoted

# On a tie the first wins: commas are the likeliest to stand inside values.
_DELIMITERS = "\t;,|"
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


class _Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> set[int]:
        return {position for position, cell in enumerate(self.cells) if cell}


@dataclass(frozen=True)
class Layout:
    """The shape of a text file."""

    delimiter: str
    headings: Sequence[str]
    lines_before_rows: int


def find_layout(head: Sequence[str], options: FileOptions, notify: Notify) -> Layout:
    """The layout that the file's first lines show."""
    header_line = options.get("header_line")
    start = max((header_line or 1) - 1, 0)
    if not any(line.strip() for line in head[start:]):
        raise BadInput(f"the file is empty{f' from line {header_line} on' if start else ''}")
    delimiter = _chosen_delimiter(options) or _likeliest_delimiter(head, start)
    records = _records(head, start, delimiter)
    if not records:
        raise BadInput("the file has no values")
    check_width(_usual_width(records)[0])
    if header_line == 0:
        return Layout(delimiter, [""] * len(records[0].cells), 0)
    position = _header_position(records) if header_line is None else 0
    header = records[position]
    if position:
        notify(
            f"Left out {counted(position, 'line')} above the header on line {header.first_line}, "
            f"starting with {quoted(head[records[0].first_line - 1].strip())}."
        )
    rows = records[position + 1 :]
    if header_line is None:
        _refuse_data_as_header(header, rows)
    return Layout(delimiter, _headings(header, rows), header.last_line)


def _headings(header: _Record, rows: Sequence[_Record]) -> list[str]:
    """R writes no heading, not even an empty one, over the names of its rows."""
    is_one_short = rows and all(len(row.cells) == len(header.cells) + 1 for row in rows)
    are_named = len({row.cells[0] for row in rows}) == len(rows)
    if is_one_short and are_named and any(row.cells[-1] for row in rows):
        return ["", *header.cells]
    return header.cells


def _chosen_delimiter(options: FileOptions) -> str | None:
    delimiter = options.get("delimiter")
    if delimiter in ("tab", r"\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n\0'):
        raise BadInput("the delimiter must be one character, or the word tab")
    return delimiter


def _likeliest_delimiter(head: Sequence[str], start: int) -> str:
    """The one that splits the most lines into one same number of fields."""
    shares = {}
    for delimiter in _DELIMITERS:
        records = _records(head, start, delimiter)
        width, share = _usual_width(records) if records else (0, 0)
        if width > 1:
            shares[delimiter] = share
    if not shares:
        raise BadInput(
            f"found no table of two or more columns; the file starts {quoted(head[start].strip())}",
            hint="Name a separator other than a comma, semicolon, tab or |, or the encoding",
            options=[{"delimiter": " "}, {"encoding": "utf-16"}],
        )
    return max(shares, key=lambda delimiter: shares[delimiter])


def _records(head: Sequence[str], start: int, delimiter: str) -> list[_Record]:
    """The records that hold something."""
    reader = csv.reader(head[start:], delimiter=delimiter, skipinitialspace=True)
    records, previous = [], start
    # A huge field ends the sample early. Faults are reported when the rows are read.
    with suppress(csv.Error):
        for cells in reader:
            records.append(
                _Record(previous + 1, start + reader.line_num, [cell.strip() for cell in cells])
            )
            previous = records[-1].last_line
    return [record for record in records if record.filled]


def _usual_width(records: Sequence[_Record]) -> tuple[int, float]:
    """The commonest number of fields, and the share of the records that have it."""
    widths = Counter(len(record.cells) for record in records)
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / len(records)


def _header_position(records: Sequence[_Record]) -> int:
    """The first record that names most columns. Titles and remarks name few."""
    width, _ = _usual_width(records)
    used = set().union(*(record.filled for record in records if len(record.cells) == width))
    for position, record in enumerate(records):
        is_remark = record.cells[0].startswith("#") and len(record.cells) != width
        # Data frames are saved with an unnamed first column.
        names_most = 2 * len(record.filled) > len(used) or record.filled == used - {0}
        if names_most and not is_remark:
            return position
    return 0


def _refuse_data_as_header(header: _Record, rows: Sequence[_Record]) -> None:
    below = {cell for row in rows if row.cells != header.cells for cell in enumerate(row.cells)}
    numbers_are_names = _counts_on(header) and not any(map(_counts_on, rows[:1]))
    like_data = [
        position
        for position, cell in enumerate(header.cells)
        if cell
        and (not numbers_are_names if _NUMBER.fullmatch(cell) else (position, cell) in below)
    ]
    if 2 * len(like_data) > len(header.filled):
        raise BadInput(
            f"line {header.first_line} looks like data, not like column names: "
            + quoted(", ".join(header.cells)),
            hint="Say that the file has no header, or that these are the names",
            options=[{"header_line": 0}, {"header_line": header.first_line}],
        )


def _counts_on(record: _Record) -> bool:
    """Whether its numbers are three or more whole ones in equal steps, as a run of years is."""
    numbers = [cell for cell in record.cells if _NUMBER.fullmatch(cell)]
    if len(numbers) < 3 or not all(it.isdecimal() and len(it) < 10 for it in numbers):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(numbers)}
    return len(steps) == 1 and steps != {0}
