"""Turns a file's headings into names that PostgreSQL accepts."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Sequence

from pgdep.errors import BadInput
from pgdep.files.reading import MAX_COLUMNS, Notify, quoted

_LONGEST_NAME = 63
_SYSTEM_COLUMNS = frozenset(("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"))


def tidy(heading: str) -> str:
    """A heading on one line, without padding."""
    return " ".join(unicodedata.normalize("NFC", heading).replace("\0", "").split())


def shortened(name: str, suffix: str = "") -> str:
    """The name, cut so that it fits PostgreSQL's limit along with the suffix."""
    kept = name.encode(errors="replace")[: _LONGEST_NAME - len(suffix)]
    return kept.decode(errors="ignore").rstrip() + suffix


def check_width(columns: int) -> None:
    """Refuse more columns than a table can have."""
    if columns > MAX_COLUMNS:
        raise BadInput(
            f"the file has {columns:,} columns, and a table can have {MAX_COLUMNS:,}",
            sqlstate="54011",
            hint="Save a copy with only the columns of interest.",
        )


def column_names(headings: Sequence[str], notify: Notify) -> list[str]:
    """A distinct name for each heading, changed only where it must be."""
    headings = [tidy(heading) for heading in headings]
    taken = set(_SYSTEM_COLUMNS)
    reserved = set(headings)
    names = []
    for position, heading in enumerate(headings, 1):
        suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
        choices = (shortened(heading or f"column_{position}", suffix) for suffix in suffixes)
        name = next(c for c in choices if c not in taken and (c == heading or c not in reserved))
        if heading and name != heading:
            notify(f'Column {position}, {quoted(heading)}, is named "{name}": {_why(heading)}.')
        taken.add(name)
        names.append(name)
    return names


def _why(heading: str) -> str:
    if heading in _SYSTEM_COLUMNS:
        return "PostgreSQL keeps that name for itself"
    if heading != shortened(heading):
        return f"a name holds {_LONGEST_NAME} bytes at most"
    return "its heading is repeated"
