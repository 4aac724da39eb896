"""Writes a spreadsheet's sheet as CSV, so that it is read as any text file is."""

from __future__ import annotations

import csv
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from pgdep.errors import BadInput
from pgdep.files.reading import Notify, quoted

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def write_sheet(path: Path, target: Path, sheet: str | None, notify: Notify) -> None:
    """Write the named sheet, or else the first."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            first, *others = names = book.sheet_names
            if sheet is not None and sheet not in names:
                choices = [{"sheet": name} for name in names]
                raise BadInput(f"there is no sheet {quoted(sheet)}", hint="Try", options=choices)
            if sheet is None and others:
                notify(f"Read the sheet {quoted(first)}, and not {quoted(', '.join(others))}.")
            chosen = book.get_sheet_by_name(sheet or first, load_merged_cells=False)
            rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, OSError) as error:
        raise BadInput(f'cannot read "{path}": {error}', sqlstate="22P04") from error
    with target.open("w", encoding="utf-8", newline="") as text:
        csv.writer(text).writerows(map(_as_shown, row) for row in rows)


def _as_shown(cell: object) -> object:
    """A spreadsheet holds whole numbers as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
