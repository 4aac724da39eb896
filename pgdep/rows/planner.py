"""Rows of advice for the query planner."""

from __future__ import annotations

from dataclasses import dataclass

from pgdep.results import Row


@dataclass(frozen=True, repr=False)
class StatisticsSuggestion(Row):
    """A CREATE STATISTICS statement, and the misestimate that it addresses."""

    leading = ("columns", "mu", "underestimate", "ddl")

    ddl: str
    columns: list[str]
    mu: float
    reason: str
    underestimate: float
    sample: float | None
