"""Says a scan's strongest results in sentences."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pgdep.overview import Overview, is_notable, pair_note
from pgdep.report.count_table import CountTable, Label
from pgdep.rows.measuring import Dependency

_EXACT = 1 - 1e-12
_VERBS = (
    (_EXACT, "determines"),
    (0.9, "almost determines"),
    (0.3, "strongly predicts"),
    (0.05, "predicts"),
    (0.0, "weakly predicts"),
)
_MOST_FINDINGS = 10
_MOST_FOR_ONE_COLUMN = 3


class Finding(NamedTuple):
    """One dependency in words."""

    row: Dependency
    verb: str
    example: str
    note: str

    def __str__(self) -> str:
        return f"{self.row.x} {self.verb} {self.row.y}. {self.example} {self.note}".strip()


def findings(
    overview: Overview, table_of: Callable[[str, str], CountTable | None]
) -> Iterator[Finding]:
    """The strongest dependencies, without those that repeat another under a second name."""
    second_names: set[str] = set()
    mentions: Counter[str] = Counter()
    for row in filter(is_notable, overview.pairs):
        if mentions.total() == _MOST_FINDINGS:
            return
        if {row.x, row.y} & second_names or mentions[row.x] == _MOST_FOR_ONE_COLUMN:
            continue
        mentions[row.x] += 1
        if min(row.strength or 0, row.strength_reverse or 0) >= _EXACT:
            second_names.add(row.y)
            yield Finding(row, "says the same as", "Each gives the other in every row.", _note(row))
        else:
            verb = next(verb for least, verb in _VERBS if (row.strength or 0) >= least)
            yield Finding(row, verb, example(row, table_of(row.x, row.y)), _note(row))


def example(row: Dependency, table: CountTable | None) -> str:
    """The most telling cell of a count table, as a sentence."""
    if not (cell := table and table.highlight()):
        return ""
    return (
        f"Where {row.x} is {in_words(cell.x_value, row.x_bins)}, "
        f"{row.y} is {in_words(cell.y_value, row.y_bins)} in "
        f"{percent(cell.share)} of rows, against {percent(cell.overall)} overall."
    )


def percent(share: float) -> str:
    """A share that is never rounded to all or to none."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.0%}" if 0.02 <= share <= 0.98 or share in (0, 1) else f"{share:.1%}"


def in_words(label: Label, bins: object) -> str:
    """A value as it stands in a sentence."""
    if label is None:
        return "NULL"
    if bins and (ends := re.fullmatch(r"\(([^,]*),([^,]*)[\])]", label)):
        low, high = ends.groups()
        upper = f"{'up to' if label.endswith(']') else 'under'} {high}" if high else ""
        return " and ".join(filter(None, [low and f"over {low}", upper]))
    return f"\u201c{label if len(label) <= 60 else label[:60] + '...'}\u201d"


def _note(row: Dependency) -> str:
    binned = [name for name, bins in ((row.x, row.x_bins), (row.y, row.y_bins)) if bins]
    return " ".join([*(f"{name} is binned." for name in binned), pair_note(row)]).strip()
