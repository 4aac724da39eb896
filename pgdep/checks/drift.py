"""Holds the latest stored run of a source to a drift bound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pgdep.checks.rules_file import DriftBound
from pgdep.client.change import Changes
from pgdep.errors import BadInput
from pgdep.results import Result, Row
from pgdep.rows.change import StoredChange
from pgdep.rows.checks import CheckOutcome
from pgdep.rows.stored import Drift

# Scores are quotients of float sums, so one that equals its bound may miss it in the last digits.
ROUNDING = 1e-12
_CAUSES_TOLD = 3
# A change of an earlier kind may be the cause of those of a later one.
_KINDS = ("rows", "column", "nulls", "values", "dependency")
_AGE = """SELECT age, age > $2::text::interval AS is_stale
          FROM (SELECT clock_timestamp() - $1::timestamptz) AS run (age)"""


@dataclass(frozen=True, repr=False)
class _Basis(Row):
    """A row of `pgdep._drift_basis`."""

    run_id: int
    author: str
    computed_at: datetime
    n: int | None
    previous_run_id: int | None
    previous_n: int | None
    new_share: float
    columns: list[str]
    clocks: list[str] | None


def drift_outcome(db: Changes, bound: DriftBound, name: str, limit: int | None) -> CheckOutcome:
    """Raises BadInput if there is nothing to check."""
    basis = _basis(db, bound)
    named = {bound.x, bound.y} - {None}
    changes = [
        change
        for change in db.changes(bound.source)
        if change.is_drift
        and change.size > bound.max_change + ROUNDING
        and _concerns(change, named)
    ]
    pairs = db.drift(bound.source, bound.x, bound.y)
    if not changes and not (pairs if named else basis.columns):
        raise BadInput(
            f"no {'such pair' if named else 'column'} is in both of the runs",
            hint="Store them with pgdep refresh.",
        )
    moved = [pair for pair in pairs if _has_moved(pair, bound, basis)]

    causes = list(_causes(changes, moved))
    if len(causes) > _CAUSES_TOLD:
        causes[_CAUSES_TOLD:] = [f"And {len(causes) - _CAUSES_TOLD:,} more."]
    [clock] = db.query(_AGE, [basis.computed_at, bound.max_age])
    if clock["is_stale"]:
        causes.insert(0, f"The latest run is older than max_age = {bound.max_age}.")
    verdict = " ".join(causes) or f"Nothing moved by more than {bound.max_change}."
    return CheckOutcome(
        name,
        bound.source,
        not causes,
        f"{verdict} Run {basis.run_id}, by {basis.author}, is {_in_words(clock['age'])} old, "
        f"and follows run {basis.previous_run_id}.",
        Result(Drift, moved[:limit]) if moved else None,
        Result(StoredChange, changes[:limit]) if changes else None,
    )


def _basis(db: Changes, bound: DriftBound) -> _Basis:
    found = db._view("_drift_basis", _Basis, bound.source, "run_id")
    if not found or found[0].previous_run_id is None:
        raise BadInput("there are no two comparable runs", hint="Store them with pgdep refresh.")
    basis = found[0]
    for run_id, n in ((basis.run_id, basis.n), (basis.previous_run_id, basis.previous_n)):
        if n == 0:
            raise BadInput(f"run {run_id} has no rows")
    return basis


def _concerns(change: StoredChange, named: set[str | None]) -> bool:
    columns = {change.x, change.y} - {None}
    return columns <= named or named <= columns


def _has_moved(pair: Drift, bound: DriftBound, basis: _Basis) -> bool:
    """New rows may move a mu by their share, end a constant, and move a clock by any amount."""
    is_redefined = (pair.mu is None) != (pair.previous_mu is None)
    if basis.new_share and (is_redefined or {pair.x, pair.y} & {*(basis.clocks or ())}):
        return False
    return is_redefined or abs(pair.mu_change or 0) > bound.max_change + basis.new_share + ROUNDING


def _causes(changes: Sequence[StoredChange], moved: Sequence[Drift]) -> Iterator[str]:
    """A sentence for each change, unless one of its columns already has one."""
    ranked = sorted(changes, key=lambda change: (_KINDS.index(change.kind), -change.size))
    findings = [({change.x, change.y} - {None}, change.explanation) for change in ranked]
    for pair in moved:
        before, after = (
            "undefined" if mu is None else f"{mu:.3g}" for mu in (pair.previous_mu, pair.mu)
        )
        sentence = f"The mu of {pair.x} -> {pair.y} went from {before} to {after}."
        findings.append(({pair.x, pair.y}, sentence))
    told: set[str | None] = set()
    for columns, sentence in findings:
        if told.isdisjoint(columns):
            told |= columns
            yield sentence


def _in_words(age: timedelta) -> str:
    seconds = max(0, age.total_seconds())
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:,.0f} {unit}"
    return f"{seconds:.1f} seconds"
