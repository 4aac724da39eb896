"""Everything that a report says, as it was read from the database."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pgdep.overview import SMALLEST_STRENGTH, Overview, is_notable
from pgdep.report.count_table import CountTable
from pgdep.rows.drivers import Driver
from pgdep.rows.measuring import Dependency

_MOST_LINKS = 120
_LINKS_PER_COLUMN = 2


@dataclass
class Contents:
    """The results behind one page."""

    source: str
    #: The options that were set, which the page repeats.
    options: Mapping[str, object]
    overview: Overview
    #: One direction of each pair.
    tables: Mapping[tuple[str, str], CountTable]
    drivers: Sequence[Driver] | None = None
    #: The rows of each optional section that was read, and the error of each that was refused.
    sections: dict[str, Sequence[Any]] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)

    @property
    def weakest_edge(self) -> float:
        """The least mu of a pair in the network. More pairs would be slow, and a tangle."""
        linkable = self.linkable_pairs
        columns = len({name for row in linkable for name in (row.x, row.y)})
        most = min(_MOST_LINKS, _LINKS_PER_COLUMN * columns)
        mus = sorted((row.mu or 0 for row in linkable), reverse=True)
        return SMALLEST_STRENGTH if len(mus) <= most else mus[most - 1] - 1e-9

    @property
    def linkable_pairs(self) -> list[Dependency]:
        """The pairs that are worth a link."""
        return [*filter(is_notable, self.overview.pairs)]

    def table_of(self, x: str, y: str) -> CountTable | None:
        """The count table of x predicting y, if it was small enough to keep."""
        if reverse := self.tables.get((y, x)):
            return reverse.transposed()
        return self.tables.get((x, y))
