"""Everything that a report says, as it was read from the database."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pgdep.client.discovery import Driver
from pgdep.overview import Overview
from pgdep.report.count_table import CountTable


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

    def table_of(self, x: str, y: str) -> CountTable | None:
        """The count table of x predicting y, if it was small enough to keep."""
        if reverse := self.tables.get((y, x)):
            return reverse.transposed()
        return self.tables.get((x, y))
