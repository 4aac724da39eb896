"""What the user says about a file, and what the loader hands on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

Notify = Callable[[str], object]
"""Called with a sentence for each liberty that the loader takes."""

MAX_COLUMNS = 1600


class FileOptions(TypedDict, total=False):
    """How to read a text file or a spreadsheet, where the file itself does not tell."""

    encoding: str | None
    delimiter: str | None
    header_line: int | None
    decimal: Literal["point", "comma"] | None
    date_order: Literal["dmy", "mdy"] | None
    missing: str | Sequence[str] | None
    text: str | Sequence[str] | None
    sheet: str | None


class Column(NamedTuple):
    """A column of the table to be."""

    name: str
    postgres_type: str
    #: The DuckDB expression that yields its values.
    expression: str
    #: The values of an ordered category, which get a type of their own.
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class Contents:
    """A file's columns, and the DuckDB relation that their expressions read."""

    columns: Sequence[Column]
    relation: str


def quoted(text: str, longest: int = 60) -> str:
    """A piece of the file, short enough for a message."""
    return '"' + (text if len(text) <= longest else text[:longest] + "...") + '"'
