"""Results as people read them: rounded cells and notes, for a terminal or a notebook."""

from __future__ import annotations

import html
import io
import json
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pgdep.remedies import worded

if TYPE_CHECKING:
    from rich.table import Table

DEFAULT_ROWS = 20
#: The longest line of a sentence, and of a table where there is no terminal to measure.
LINE_WIDTH = 100
LONGEST_TEXT = 600
#: A `row_key` of more columns is a whole row, of which a table shows only the start.
LONGEST_KEY = 4
# Sentences go under the table, numbered, so that they do not squeeze the columns.
NOTE_COLUMNS = ("note", "explanation")
# Control characters, line separators and the marks that reverse the reading direction.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

Record = Mapping[str, Any]


def terminal_width() -> int:
    """The columns that output may fill."""
    return shutil.get_terminal_size((LINE_WIDTH, 24)).columns


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def p_value(p: float) -> str:
    """A p-value in two digits. Far out in the tail, digits would be false precision."""
    if p >= 0.001:
        return f"{p:.2g}"
    return f"{p:.1e}" if p >= 1e-99 else "<1e-99"


def number(value: float) -> str:
    """Three decimals for a score, without passing a near miss off as exactly 0 or 1."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    if 1e-12 < abs(value) < 0.0005:
        return f"{value:.0e}"
    if 0.9995 <= value < 1 - 1e-12:
        return ">0.999"
    return f"{value:z.3f}"


def cell(column: str, record: Record) -> str:
    """One value of a row, rounded and safe to print."""
    value = record[column]
    if value is None:
        return "NULL" if column.endswith("_value") and not _is_probability(column) else ""
    if isinstance(value, float) and column == "seed":
        return str(value).removesuffix(".0")
    if isinstance(value, float):
        return p_value(value) if _is_probability(column) else number(value)
    return _shortened(_as_text(column, value))


def remarks(record: Record, column: str = "note") -> list[str]:
    """The separate remarks in a row's note or explanation, with their remedies worded."""
    if column == "note" and record.get("notes"):
        return [worded(note["text"], note.get("options")) for note in record["notes"]]
    return [record[column]] if record[column] else []


def _shortened(text: str) -> str:
    text = printable(text)
    return text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 3] + "..."


def _as_text(column: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value) if column.endswith(("_id", "seed")) else f"{value:,}"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if isinstance(value, Mapping) and column == "row_key" and len(value) > LONGEST_KEY:
        return _as_text(column, dict([*value.items()][:2]))[:-1] + ", ...}"
    if isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return str(value)


def _is_probability(column: str) -> bool:
    return column in ("p_value", "q_value") or (column.endswith("_p") and column != "log10_p")


@dataclass
class View:
    """A table of finished text, with lines to print under it."""

    columns: list[str]
    rows: list[dict[str, str]]
    footer: list[str] = field(default_factory=list)
    numeric: frozenset[str] = frozenset()
    spare: Sequence[str] = ()
    header: bool = True

    def text(self, width: int | None = None) -> str:
        """Plain text no wider than `width`, which defaults to the terminal's."""
        from rich.console import Console

        width = width or terminal_width()
        buffer = io.StringIO()
        console = Console(
            file=buffer,
            width=width,
            color_system=None,
            force_jupyter=False,
            markup=False,
            emoji=False,
            highlight=False,
        )
        if self.rows:
            console.print(self._table(width), "", sep="")
        for line in self.footer:
            console.print(line, width=min(width, LINE_WIDTH))
        text = "\n".join(line.rstrip() for line in buffer.getvalue().rstrip().splitlines())
        is_unicode = (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf")
        return text if is_unicode else text.replace("\N{BOX DRAWINGS LIGHT HORIZONTAL}", "-")

    def _columns_within(self, width: int) -> list[str]:
        needs = {
            name: max(len(name), *(len(row[name]) for row in self.rows)) + 2
            for name in self.columns
        }
        for name in self.spare:
            if sum(needs.values()) - 2 > width:
                needs.pop(name, None)
        return list(needs)

    def _table(self, width: int) -> Table:
        from rich import box
        from rich.table import Table

        table = Table(
            box=box.SIMPLE_HEAD, show_header=self.header, show_edge=False, padding=(0, 1, 0, 0)
        )
        table.pad_edge = False
        columns = self._columns_within(width)
        for name in columns:
            is_number = name in self.numeric
            # The first column mostly holds names, which are hard to find once they are broken.
            is_whole = is_number or (
                name == columns[0] and all(len(row[name]) <= width / 3 for row in self.rows)
            )
            table.add_column(
                name, justify="right" if is_number else "left", no_wrap=is_whole, overflow="fold"
            )
        for row in self.rows:
            table.add_row(*(row[name] for name in columns))
        return table

    def html(self) -> str:
        """An HTML table in which every value is text."""

        def line(tag: str, cells: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in cells)}</tr>"

        head = f"<thead>{line('th', self.columns)}</thead>" if self.header else ""
        body = "".join(line("td", [row[name] for name in self.columns]) for row in self.rows)
        footer = "".join(f"<p>{html.escape(text)}</p>" for text in self.footer)
        return f"<table>{head}<tbody>{body}</tbody></table>{footer}"


def of_records(records: Sequence[Record], columns: Sequence[str], spare: Sequence[str]) -> View:
    """One line a row. Columns that say nothing are left out, and notes become footnotes."""
    shown = [name for name in columns if not records or _says_something(name, records)]
    rows = [{name: cell(name, record) for name in shown} for record in records]
    general: list[str] = []
    marks: dict[str, str] = {}
    for name in [name for name in shown if name in NOTE_COLUMNS and records]:
        by_row = [[*map(_shortened, remarks(record, name))] for record in records]
        general += [text for text in by_row[0] if all(text in texts for texts in by_row)]
        for row, texts in zip(rows, by_row, strict=True):
            own = [marks.setdefault(it, str(len(marks) + 1)) for it in texts if it not in general]
            row[name] = f"[{','.join(own)}]" if own else ""
        if not any(row[name] for row in rows):
            shown.remove(name)
    numeric = frozenset(
        name for name in shown if any(type(record[name]) in (int, float) for record in records)
    )
    footer = [*general, *(f"[{mark}] {text}" for text, mark in marks.items())]
    samples = {record.get("sample") for record in records}
    if len(samples) == 1 and (sample := samples.pop()) and "sample" not in shown:
        footer.append(f"From a sample of {sample * 100:.3g}% of the rows.")
    return View(shown, rows, footer, numeric, spare)


def _says_something(column: str, records: Sequence[Record]) -> bool:
    silent = (None, "ok") if column == "status" else (None,)
    return any(record[column] not in silent and cell(column, record) for record in records)


def of_record(record: Record, columns: Sequence[str]) -> View:
    """One line a column, for a result that is a single row."""
    cells = {name: cell(name, record) for name in columns}
    noted = [name for name in NOTE_COLUMNS if cells.pop(name, "")]
    notes = [_shortened(text) for name in noted for text in remarks(record, name)]
    rows = [{"column": name, "value": text} for name, text in cells.items() if text]
    return View(["column", "value"], rows, notes, header=False)
