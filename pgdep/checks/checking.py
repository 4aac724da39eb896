"""Holds a database to rules and drift bounds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pgdep.checks.drift import ROUNDING, drift_outcome
from pgdep.checks.rules_file import DriftBound, QueryBound, Rule, read_checks
from pgdep.client.arguments import Parameters
from pgdep.client.change import Changes
from pgdep.client.measuring import Measuring
from pgdep.errors import BadInput, PermissionDenied
from pgdep.figures import counted
from pgdep.results import Result
from pgdep.rows.checks import CheckOutcome, Offender
from pgdep.rows.measuring import Dependency
from pgdep.rows.rules import Violation


class Checking(Changes, Measuring):
    """Checks for continuous integration."""

    def check(
        self, rules: str | os.PathLike[str], source: str | None = None, offenders: int | None = 10
    ) -> Result[CheckOutcome]:
        """The outcome of each rule and drift bound in a TOML file.

        `source` replaces the file's top-level source. Each failure lists at most `offenders` rows
        or pairs, or all of them if that is None.
        """
        checks = read_checks(Path(rules), source)
        return Result(CheckOutcome, (_outcome(self, check, offenders) for check in checks))


def _name(check: Rule | QueryBound | DriftBound) -> str:
    if isinstance(check, QueryBound):
        return f"{check.source}: query"
    x = ", ".join(check.x) if isinstance(check.x, list) else check.x
    pair = f"{x or '*'} -> {check.y or '*'}"
    return f"{check.source}: {pair if isinstance(check, Rule) else f'drift {pair}'}"


def _outcome(
    db: Checking, check: Rule | QueryBound | DriftBound, offenders: int | None
) -> CheckOutcome:
    """A check that cannot be made fails, and leaves the others to run."""
    name = check.name or _name(check)
    try:
        if isinstance(check, DriftBound):
            with db.snapshot():
                return drift_outcome(db, check, name, offenders)
        if isinstance(check, QueryBound):
            return CheckOutcome(name, check.source, *_query(db, check, offenders))
        with db.snapshot():
            return CheckOutcome(name, check.source, *_rule(db, check, offenders))
    except (BadInput, PermissionDenied) as error:
        finding = f"not checked: {error.message}. {error.hint or ''}".strip()
        return CheckOutcome(name, check.source, False, finding, None)


def _query(
    db: Checking, bound: QueryBound, limit: int | None
) -> tuple[bool, str, Result[Offender] | None]:
    # As a subquery, it can be no INSERT, UPDATE or DELETE.
    select = bound.sql.rstrip().rstrip(";")
    (found,) = db.query(
        f"""WITH "pgdep rows" AS MATERIALIZED (SELECT * FROM ({select}\n) AS given)
            SELECT count(*), ARRAY(SELECT to_jsonb(one.*) FROM "pgdep rows" AS one LIMIT $1) AS rows
            FROM "pgdep rows" """,
        [limit],
    )
    finding = f"it gives {counted(found['count'], 'row')}"
    if found["count"] <= bound.max_violations:
        return True, finding, None
    offenders = Result(Offender, map(Offender, found["rows"]))
    return False, f"{finding}; it misses max_violations = {bound.max_violations}", offenders


def _rule(
    db: Checking, rule: Rule, limit: int | None
) -> tuple[bool, str, Result[Violation] | None]:
    xs = [rule.x] if isinstance(rule.x, str) else rule.x
    binned = {name.casefold() for name in rule.bins or ()}
    plain = {name: "none" for name in (*xs, rule.y) if name.casefold() not in binned}
    arguments: dict[str, Any] = {
        "source": rule.source,
        "x": xs,
        "y": rule.y,
        "bins": {**plain, **(rule.bins or {})},
        "nulls": rule.nulls,
        "weight": rule.weight,
        "where_sql": rule.where_sql,
    }
    measured = db.tau(**arguments, unit=[])
    if measured.g3 is None:
        return False, f"not checked. {measured.note}", None
    broken = round(measured.n * (1 - measured.g3))
    missed = list(_missed_bounds(rule, measured, broken))
    mu = "undefined" if measured.mu is None else f"{measured.mu:.4g}"
    finding = f"{broken:,} of {measured.n:,} rows break it, and mu is {mu}"
    if rule.max_mu is not None and rule.max_violations is rule.max_violation_share is None:
        # Such a rule says that x does not determine y, so no row can break it.
        finding = f"mu is {mu} on {measured.n:,} rows"
    if not missed:
        return True, finding, None
    finding += f"; it misses {' and '.join(missed)}"
    if not broken or missed == [f"max_mu = {rule.max_mu}"]:
        return False, finding, None
    parameters = Parameters()
    rows = parameters.call("violations", arguments)
    query = f"SELECT * FROM {rows} LIMIT {parameters.add(limit, 'bigint')}"
    return False, finding, db.fetch(Violation, query, parameters.values)


def _missed_bounds(rule: Rule, measured: Dependency, broken: int) -> Iterator[str]:
    mu = measured.mu
    bounds = (rule.max_violations, rule.max_violation_share, rule.min_mu, rule.max_mu)
    most = 0 if all(bound is None for bound in bounds) else rule.max_violations
    if most is not None and broken > most:
        yield f"max_violations = {most}"
    if rule.max_violation_share is not None and broken / measured.n > rule.max_violation_share:
        yield f"max_violation_share = {rule.max_violation_share}"
    if rule.min_mu is not None and (mu is None or mu < rule.min_mu - ROUNDING):
        yield f"min_mu = {rule.min_mu}"
    if rule.max_mu is not None and (mu is None or mu > rule.max_mu + ROUNDING):
        yield f"max_mu = {rule.max_mu}"
