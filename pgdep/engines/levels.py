"""The expressions that an engine groups by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from pgdep.bins import Bins
from pgdep.bins.rules import NAN
from pgdep.engines.columns import TEXT, Column

# SQL Server nests CASE only 10 deep, which a binary search among 1,000 bins would pass.
_BRANCHES = 4


@dataclass(frozen=True, eq=False)
class Level:
    """A column's values, or the numbers of their bins."""

    name: str
    expression: exp.Expr
    #: None for bins.
    plain: Column | None
    #: How many values it can take, NULL included, where bins settle that.
    most: int | None = None


def level_of(column: Column, wanted: Mapping[str, Any]) -> Level:
    """The level that PostgreSQL describes by a name, and by bins and their labels, if any."""
    name, rule, labels = wanted["name"], wanted.get("bins"), wanted.get("labels") or []
    if rule is None:
        return Level(name, column.value, column)
    if isinstance(rule, list):
        expression = _by_cuts(column, [str(point) for point in rule], labels.index(NAN) + 1)
    elif isinstance(rule, dict):
        expression = _by_name(column, rule, labels)
    else:
        expression = _by_date_part(column, rule, labels)
    return Level(name, expression, None, len(labels) + 1 if labels else None)


def bucket(column: Column, points: Sequence[str], first: int = 1) -> exp.Expr:
    """A search for the right-closed range, between ascending points, that holds a value."""
    if not points:
        return exp.Literal.number(first)
    step = len(points) // _BRANCHES + 1
    branches, start = [], 0
    for end in range(step - 1, len(points), step):
        test = column.value <= column.literal(points[end])
        branches.append(exp.If(this=test, true=bucket(column, points[start:end], first + start)))
        start = end + 1
    return exp.Case(ifs=branches, default=bucket(column, points[start:], first + start))


def _by_cuts(column: Column, points: Sequence[str], nan: int) -> exp.Expr:
    case = exp.case().when(column.value.is_(exp.Null()), exp.Null())
    if is_nan := column.is_nan():
        case = case.when(is_nan, exp.Literal.number(nan))
    return case.else_(bucket(column, points))


def _by_name(column: Column, rule: Mapping[str, Any], labels: Sequence[str]) -> exp.Expr:
    if column.sql_type == TEXT:
        # The group [1, 2] of a text column holds '1' and '2'.
        rule = {name: [*map(_member_text, members)] for name, members in rule.items()}
    case = Bins.from_json(rule).expression(column.value, column.dialect)
    if column.is_number:
        for number in [item for item in case.find_all(exp.Literal) if not item.is_string]:
            number.replace(column.literal(number.name))
    for label in (*(branch.args["true"] for branch in case.args["ifs"]), case.args["default"]):
        if label.is_string:
            label.replace(exp.Literal.number(labels.index(label.name) + 1))
    return case


def _member_text(member: object) -> str:
    return str(member).lower() if isinstance(member, bool) else str(member)


def _by_date_part(column: Column, part: str, labels: Sequence[str]) -> exp.Expr:
    number: exp.Expr = exp.cast(Bins(part).expression(column.value, column.dialect), "int")
    if not labels:
        return number
    # An infinite date has no such part, and gets the last label.
    place = exp.Coalesce(
        this=number + (1 - int(labels[0])), expressions=[exp.Literal.number(len(labels))]
    )
    return exp.case().when(column.value.is_(exp.Null()), exp.Null()).else_(place)
