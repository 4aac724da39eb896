"""Values, ranges and strengths, as a reader without statistics would say them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from pgdep.display import printable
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
_MIDNIGHT = re.compile(r"T00:00:00(\+00:00)?$")
_LONGEST_VALUE = 60


def verb(strength: float | None) -> str:
    """What x does for y at this strength."""
    return next((verb for least, verb in _VERBS if (strength or 0) >= least), "weakly predicts")


def heading(label: Label, bins: str | None) -> str | None:
    """A value or a range of a column with these bins. None stands for a missing value."""
    return None if label is None else _ranges(bins).get(label) or printable(label)


def in_words(label: Label, bins: str | None) -> str:
    """The same, to follow "is" in a sentence."""
    if label is None:
        return "missing"
    if label in _ranges(bins):
        return _ranges(bins)[label]
    text = printable(label)
    return f"\u201c{text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + '...'}\u201d"


def caveat(row: Row) -> str:
    """What a reader must know to take a dependency rightly, if anything."""
    codes = {note["code"] for note in row.notes or ()}
    is_about_gaps = codes & {"nulls_carry_all", "nulls_carry_most"}
    return "This comes mostly from which values are missing." if is_about_gaps else ""


@lru_cache(maxsize=256)
def _ranges(bins: str | None) -> Mapping[str, str]:
    """The words for each label that a list of cut points gives. Other bins have names."""
    cuts = json.loads(bins or "null", parse_int=str, parse_float=str)
    if not isinstance(cuts, list):
        return {}
    return {
        f"(,{cuts[0]}]": f"up to {_edge(cuts[0])}",
        **{f"({low},{high}]": f"{_edge(low)} to {_edge(high)}" for low, high in pairwise(cuts)},
        f"({cuts[-1]},)": f"over {_edge(cuts[-1])}",
    }


def _edge(cut: str) -> str:
    # Four digits may be a year.
    if re.fullmatch(r"-?\d{5,}", cut):
        return f"{int(cut):,}"
    return printable(_MIDNIGHT.sub("", cut))
