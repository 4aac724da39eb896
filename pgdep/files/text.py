"""Reads the rows of a CSV or TSV file, accounting for every one."""

from __future__ import annotations

import gzip
import itertools
import shutil
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from duckdb import DuckDBPyConnection

from pgdep.errors import BadInput
from pgdep.figures import counted
from pgdep.files.layout import Layout, find_layout
from pgdep.files.names import check_width, column_names, tidy
from pgdep.files.other_rows import drop_other_rows
from pgdep.files.reading import Contents, FileOptions, Notify, quoted
from pgdep.files.types import typed_columns

_SAMPLED_LINES = 200
_LONGEST_LINE = 8_000_000
# The last can read any bytes.
_USUAL_ENCODINGS = ("utf-8", "cp1252", "utf-16", "latin-1")

# The first branch is only a shortcut for the usual value, which needs nothing.
_TIDY = r"""
    CREATE MACRO tidy(cell) AS CASE
        WHEN regexp_full_match(cell, '[!-~]([ -~]*[!-~])?') THEN cell
        ELSE nullif(trim(
            nfc_normalize(regexp_replace(replace(cell, chr(0), ''), '\p{Zs}', ' ', 'g')),
            ' ' || chr(9) || chr(10) || chr(65279)), '')
    END
"""
# Each kind of fault with its first line, and how many lines have it. Blank lines are no fault.
_FAULTS_FOUND = r"""
    SELECT error_type::VARCHAR, min(line), arg_min(csv_line, line), count(DISTINCT line)
    FROM reject_errors
    WHERE error_type::VARCHAR <> 'MISSING COLUMNS'
       OR NOT regexp_full_match(replace(csv_line, $delimiter, ''), '[\s\p{Zs}\x00\x1a]*')
    GROUP BY ALL ORDER BY 2
"""
_SHORT_ROW = "MISSING COLUMNS"
_QUOTE_FAULT = "UNQUOTED VALUE"
_FAULTS = {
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
    _read_rows(duck, rows, layout, fields, notify)
    rows.unlink()
    drop_other_rows(duck, layout.headings, fields, notify)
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
            hint="Name its encoding",
            options=[{"encoding": name} for name in _USUAL_ENCODINGS if name != encoding.lower()],
        ) from None
    except LookupError:
        raise BadInput(
            f"unknown encoding {quoted(encoding)}", hint="Try utf-8, cp1252, latin-1 or utf-16."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"the gzip file is damaged: {error}") from None
    return layout


def _read_rows(
    duck: DuckDBPyConnection, rows: Path, layout: Layout, fields: Sequence[str], notify: Notify
) -> None:
    """Fill the table `cells`, or name the first line with each fault."""
    attempt = partial(_try_reading, duck, rows, layout, fields)
    faults = attempt(quote := '"')
    # Many programs write TSV without quoting, so that a quote is a character like any other.
    if _QUOTE_FAULT in faults and layout.delimiter == "\t":
        faults = attempt(quote := "")
    short = faults.pop(_SHORT_ROW, None)
    if faults:
        raise BadInput(
            "; ".join(
                f"row {line + layout.lines_before_rows} "
                f"{_FAULTS.get(kind, 'cannot be read').format(width=len(fields))}: "
                f"{quoted(text.strip())}"
                for kind, (line, text, _) in faults.items()
            ),
            sqlstate="22P04",
            hint="Mend or remove that row; a value that holds the delimiter needs double quotes, "
            "with its own quotes doubled. If the layout is misread, name the header's line or "
            "the delimiter.",
        )
    if short:
        # Only now, since padding would also pass over a quote that is never closed.
        attempt(quote, padded=True)
        _, text, count = short
        notify(
            f"Filled the end of {counted(count, 'short row')} with NULL: {quoted(text.strip())}."
        )


def _try_reading(
    duck: DuckDBPyConnection,
    rows: Path,
    layout: Layout,
    fields: Sequence[str],
    quote: str,
    padded: bool = False,
) -> dict[str, tuple[int, str, int]]:
    duck.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
    # DuckDB's own detection stays off: it skips lines that do not fit, without a word.
    duck.execute(
        f"""
        CREATE OR REPLACE TABLE cells AS
        SELECT {", ".join(f"tidy({field}) AS {field}" for field in fields)}
        FROM read_csv($path, auto_detect = false, header = false, columns = $columns,
                      delim = $delimiter, quote = $quote, escape = $quote,
                      store_rejects = true, null_padding = {padded}, parallel = {not padded},
                      max_line_size = {_LONGEST_LINE}, buffer_size = {4 * _LONGEST_LINE})
        """,
        {
            "path": str(rows),
            "columns": dict.fromkeys(fields, "VARCHAR"),
            "delimiter": layout.delimiter,
            "quote": quote,
        },
    )
    faults = duck.execute(_FAULTS_FOUND, {"delimiter": layout.delimiter}).fetchall()
    return {kind: (line, text, count) for kind, line, text, count in faults}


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
