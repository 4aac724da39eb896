"""Reads the rows of a CSV or TSV file, accounting for every one."""

from __future__ import annotations

import gzip
import itertools
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from pgdep.errors import BadInput
from pgdep.files.layout import Layout, find_layout
from pgdep.files.names import check_width, column_names, tidy
from pgdep.files.reading import Contents, FileOptions, Notify, counted, quoted
from pgdep.files.spellings import UNIT
from pgdep.files.types import typed_columns

_SAMPLED_LINES = 200
_LONGEST_LINE = 8_000_000

# The first branch is only a shortcut for the usual value, which needs nothing.
_TIDY = r"""
    CREATE MACRO tidy(cell) AS CASE
        WHEN regexp_full_match(cell, '[!-~]([ -~]*[!-~])?') THEN cell
        ELSE nullif(trim(
            nfc_normalize(regexp_replace(replace(cell, chr(0), ''), '\p{Zs}', ' ', 'g')),
            ' ' || chr(9) || chr(10) || chr(65279)), '')
    END
"""
_FIRST_FAULT = r"""
    SELECT line, error_type::VARCHAR, csv_line FROM reject_errors
    WHERE error_type::VARCHAR <> 'MISSING COLUMNS'
       OR NOT regexp_full_match(replace(csv_line, $delimiter, ''), '[\s\p{Zs}\x00\x1a]*')
    ORDER BY line LIMIT 1
"""
_QUOTE_FAULT = "UNQUOTED VALUE"
_FAULTS = {
    "MISSING COLUMNS": "has fewer fields than the header's {width}",
    "TOO MANY COLUMNS": "has more fields than the header's {width}",
    _QUOTE_FAULT: "has a quote that is not closed at the end of its field",
    "LINE SIZE OVER MAXIMUM": f"is longer than {_LONGEST_LINE:,} bytes",
}


def read_text(
    duck: DuckDBPyConnection, path: Path, scratch: Path, options: FileOptions, notify: Notify
) -> Contents:
    """Read the file into DuckDB, and give its columns their types."""
    rows = scratch / "rows.csv"
    layout = _copy_rows(path, rows, options, notify)
    check_width(len(layout.headings))
    fields = [f"c{position}" for position in range(len(layout.headings))]
    duck.execute(_TIDY)
    _read_rows(duck, rows, layout, fields)
    rows.unlink()
    _drop_other_rows(duck, layout, fields, notify)
    names = dict(zip(fields, column_names(layout.headings, notify), strict=True))
    if options.get("header_line") != 0:
        _drop_unnamed_and_empty(duck, layout, names, notify)
    return Contents(typed_columns(duck, names, layout.delimiter, options, notify), "cells")


def _copy_rows(path: Path, rows: Path, options: FileOptions, notify: Notify) -> Layout:
    """Write what is under the header as UTF-8 with one kind of line end."""
    encoding = options.get("encoding") or "utf-8"
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with (
            opener(path, "rt", encoding=encoding) as source,
            rows.open("w", encoding="utf-8", newline="") as target,
        ):
            head = [source.readline().removeprefix("\ufeff")]
            head += itertools.islice(source, _SAMPLED_LINES + (options.get("header_line") or 0))
            layout = find_layout(head, options, notify)
            target.writelines(head[layout.lines_before_rows :])
            shutil.copyfileobj(source, target)
    except UnicodeError as error:
        raise BadInput(
            f"the file is not {encoding} text: {error}",
            sqlstate="22021",
            hint="Name its encoding, such as --encoding cp1252 (Excel on Windows) or utf-16.",
        ) from None
    except LookupError:
        raise BadInput(
            f"unknown encoding {quoted(encoding)}", hint="Try utf-8, cp1252, latin-1 or utf-16."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"the gzip file is damaged: {error}") from None
    return layout


def _read_rows(duck: DuckDBPyConnection, rows: Path, layout: Layout, fields: Sequence[str]) -> None:
    """Fill the table `cells`, or name the first line that does not fit the header."""
    fault = _try_reading(duck, rows, layout, fields, quote='"')
    # Many programs write TSV without quoting, so that a quote is a character like any other.
    if fault and fault[1] == _QUOTE_FAULT and layout.delimiter == "\t":
        fault = _try_reading(duck, rows, layout, fields, quote="")
    if fault:
        line, kind, text = fault
        problem = _FAULTS.get(kind, "cannot be read").format(width=len(fields))
        raise BadInput(
            f"row {line + layout.lines_before_rows} {problem}: {quoted(text.strip())}",
            sqlstate="22P04",
            hint="Mend or remove that row; a value that holds the delimiter needs double quotes, "
            "with its own quotes doubled. If the layout is misread, pass --header-line or "
            "--delimiter.",
        )


def _try_reading(
    duck: DuckDBPyConnection, rows: Path, layout: Layout, fields: Sequence[str], quote: str
) -> tuple[int, str, str] | None:
    duck.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
    # DuckDB's own detection stays off: it skips lines that do not fit, without a word.
    duck.execute(
        f"""
        CREATE OR REPLACE TABLE cells AS
        SELECT {", ".join(f"tidy({field}) AS {field}" for field in fields)}
        FROM read_csv($path, auto_detect = false, header = false, columns = $columns,
                      delim = $delimiter, quote = $quote, escape = $quote,
                      store_rejects = true,
                      max_line_size = {_LONGEST_LINE}, buffer_size = {4 * _LONGEST_LINE})
        """,
        {
            "path": str(rows),
            "columns": dict.fromkeys(fields, "VARCHAR"),
            "delimiter": layout.delimiter,
            "quote": quote,
        },
    )
    faults = duck.execute(_FIRST_FAULT, {"delimiter": layout.delimiter}).fetchall()
    return faults[0] if faults else None


def _drop_other_rows(
    duck: DuckDBPyConnection, layout: Layout, fields: Sequence[str], notify: Notify
) -> None:
    """Leave out empty rows, repeats of the header, its units and a total, and say so."""

    def delete(condition: str, *values: object) -> int:
        return int(duck.execute(f"DELETE FROM cells WHERE {condition}", values).fetchall()[0][0])

    first_value = f"coalesce({', '.join(fields)})"
    if count := delete(f"{first_value} IS NULL"):
        notify(f"Left out {counted(count, 'row')} with no values.")
    headings = [tidy(heading) or None for heading in layout.headings]
    is_header = f"c0 IS NOT DISTINCT FROM $1 AND [{', '.join(fields)}] IS NOT DISTINCT FROM $2"
    if count := delete(is_header, headings[0], headings):
        notify(f"Left out {counted(count, 'repeat')} of the header.")
    is_total = f"regexp_full_match({first_value}, '(?i)(grand )?totals?:?')"
    if delete(_only_at("max", is_total)):
        notify("Left out the last row, which is a total.")
    is_units = f"regexp_full_match(concat({', '.join(fields)}), '(-|{UNIT})+')"
    if delete(_only_at("min", is_units)):
        notify("Left out the first row under the header, which holds only units or dashes.")
    if not duck.execute("SELECT 1 FROM cells LIMIT 1").fetchall():
        raise BadInput("the file has a header but no rows")


def _only_at(end: str, condition: str) -> str:
    """The first or last row, if no other meets the condition: several such rows are data."""
    return f"""
        rowid = (SELECT {end}(rowid) FROM cells)
        AND rowid = (SELECT min(rowid) FROM cells WHERE {condition} HAVING count(*) = 1)
    """


def _drop_unnamed_and_empty(
    duck: DuckDBPyConnection, layout: Layout, names: dict[str, str], notify: Notify
) -> None:
    """Forget the columns that stray delimiters make, and point out other unnamed ones."""
    for (field, name), heading in zip(list(names.items()), layout.headings, strict=True):
        if tidy(heading):
            continue
        if duck.execute(f"SELECT 1 FROM cells WHERE {field} IS NOT NULL LIMIT 1").fetchall():
            notify(f'A column with no heading is named "{name}".')
        else:
            del names[field]
