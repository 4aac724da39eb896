"""Everything that a table's report says, as it was read from the database."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pgdep.client.sources import Origin
from pgdep.overview import Overview, is_notable
from pgdep.report.answer import Answer
from pgdep.report.count_table import CountTable
from pgdep.rows.measuring import Dependency


@dataclass
class Contents:
    """The results behind one page."""

    origin: Origin
    #: The options that were set, which the page repeats.
    options: Mapping[str, object]
    overview: Overview
    #: One direction of each pair.
    tables: Mapping[tuple[str, str], CountTable]
    answer: Answer | None = None
    #: The rows of each optional section that was read, and the error of each that was refused.
    sections: dict[str, Sequence[Any]] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    #: The tables behind rules, which use no bins and no NULLs.
    rule_tables: dict[tuple[str, str], CountTable] = field(default_factory=dict)

    @property
    def notable_pairs(self) -> list[Dependency]:
        """The pairs that are real and large enough to mention, strongest first."""
        return [*filter(is_notable, self.overview.pairs)]

    def table_of(self, x: str, y: str) -> CountTable | None:
        """The count table of x predicting y, if it was small enough to keep."""
        if reverse := self.tables.get((y, x)):
            return reverse.transposed()
        return self.tables.get((x, y))
