"""Says a scan's strongest results in sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pgdep.figures import percent
from pgdep.report.contents import Contents
from pgdep.report.count_table import CountTable
from pgdep.report.words import EXACT, caveat, in_words, verb
from pgdep.rows.measuring import Dependency

_MOST_FINDINGS = 8
_MOST_FOR_ONE_COLUMN = 3
# A column with more values names things, such as customers, and so predicts their every trait.
_MOST_VALUES = 100


class Finding(NamedTuple):
    """One dependency in words."""

    row: Dependency
    verb: str
    example: str

    def __str__(self) -> str:
        return f"{self.row.x} {self.verb} {self.row.y}. {self.example}".strip()


def findings(contents: Contents) -> Iterator[Finding]:
    """The strongest dependencies, but for those of the target, its leaks and columns' twins."""
    answer = contents.answer
    covered = {answer.target, *(row.x for row in answer.leaks)} if answer else set()
    mentions: Counter[str] = Counter()
    for row in contents.notable_pairs:
        if mentions.total() == 2 * _MOST_FINDINGS:
            return
        is_repeated = max(mentions[row.x], mentions[row.y]) == _MOST_FOR_ONE_COLUMN
        if is_repeated or {row.x, row.y} & covered or _names_things(row):
            continue
        mentions.update((row.x, row.y))
        if min(row.strength or 0, row.strength_reverse or 0) >= EXACT:
            covered.add(row.y)
            yield Finding(row, "says the same as", "Each gives the other in every row.")
        else:
            example = _example(row, contents.table_of(row.x, row.y))
            yield Finding(row, verb(row.strength), f"{example} {caveat(row)}".strip())


def _names_things(row: Dependency) -> bool:
    return max(row.x_levels or 0, row.y_levels or 0) > _MOST_VALUES


def _example(row: Dependency, table: CountTable | None) -> str:
    if not (cell := table and table.highlight()):
        return ""
    return (
        f"Where {row.x} is {in_words(cell.x_value, row.x_bins)}, "
        f"{row.y} is {in_words(cell.y_value, row.y_bins)} in "
        f"{percent(cell.share)} of rows, against {percent(cell.overall)} overall."
    )
