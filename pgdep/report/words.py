"""Values, ranges and strengths, as a reader without statistics would say them."""

from __future__ import annotations

import re

from pgdep.display import printable
from pgdep.figures import is_cut, range_in_words
from pgdep.results import Row

Label = str | None

EXACT = 1 - 1e-12
NOTICEABLE = 0.05
_VERBS = (
    (EXACT, "determines"),
    (0.9, "almost determines"),
    (0.3, "strongly predicts"),
    (NOTICEABLE, "predicts"),
)
_NEEDS_NO_QUOTES = re.compile(r"-?\d+(\.\d+)?|true|false")
_LONGEST_VALUE = 60


def verb(strength: float | None) -> str:
    """What x does for y at this strength."""
    return next((verb for least, verb in _VERBS if (strength or 0) >= least), "weakly predicts")


def heading(label: Label, bins: str | None) -> str | None:
    """A value or a range of a column with these bins. None stands for a missing value."""
    return label and printable(range_in_words(label) if is_cut(bins) else label)


def in_words(label: Label, bins: str | None) -> str:
    """The same, to follow "is" in a sentence."""
    if label is None:
        return "missing"
    if is_cut(bins) or _NEEDS_NO_QUOTES.fullmatch(label):
        return printable(range_in_words(label))
    text = printable(label)
    return f"\u201c{text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + '...'}\u201d"


def table_name(table: str, beside: str) -> str:
    """A table's name, without the schema that it shares with another."""
    schema, dot, _ = beside.partition(".")
    return table.removeprefix(schema + dot) if dot else table


def caveat(row: Row) -> str:
    """What a reader must know to take a dependency rightly, if anything."""
    codes = {note["code"] for note in row.notes or ()}
    is_about_gaps = codes & {"nulls_carry_all", "nulls_carry_most"}
    return "This comes mostly from which values are missing." if is_about_gaps else ""
