"""Rows about the outcome of checks."""

from __future__ import annotations

from dataclasses import dataclass

from pgdep.results import Result, Row
from pgdep.rows.rules import Violation
from pgdep.rows.stored import (
    Drift,
)


@dataclass(frozen=True, repr=False)
class CheckOutcome(Row):
    """Whether a rule or a drift bound holds, and the first rows or pairs that break it."""

    leading = ("name", "passed", "finding")

    name: str
    source: str
    passed: bool
    finding: str
    offenders: Result[Violation] | Result[Drift] | None
