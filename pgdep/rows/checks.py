"""Rows about the outcome of checks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pgdep.results import Result, Row
from pgdep.rows.change import StoredChange
from pgdep.rows.rules import Violation
from pgdep.rows.stored import Drift


@dataclass(frozen=True, repr=False)
class Offender(Row):
    """A row that a check's query gave."""

    row: dict[str, Any]


@dataclass(frozen=True, repr=False)
class CheckOutcome(Row):
    """Whether a rule or a drift bound holds, and the first rows or pairs that break it."""

    leading = ("name", "passed", "finding")

    name: str
    source: str
    passed: bool
    finding: str
    offenders: Result[Violation] | Result[Offender] | Result[Drift] | None
    #: Of a drift bound, the changes beyond it. Its offenders are the pairs whose mu moved.
    changes: Result[StoredChange] | None = None
