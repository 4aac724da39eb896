"""Bins as sqlglot trees of conditions: CASE, and the first paper's nested IF."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from sqlglot import exp

from pgdep.bins import arithmetic
from pgdep.bins.dialects import Target
from pgdep.bins.errors import BinsError
from pgdep.bins.rules import NAN, NO_BINS, OUTSIDE, STYLES, Bin, Group, Rule, bins_of
from pgdep.bins.values import Value

MAX_NESTED_BINS = 50
# SQL Server nests 10 conditionals, one of which tests for NULL.
_MAX_NESTED_BINS_IN_TSQL = 9
# Oracle takes no longer list.
_LONGEST_LIST = 1000

_Branch = tuple[exp.Expr, exp.Expr]


def build(rule: Rule, column: str | exp.Expr, dialect: str, style: str, decimals: int) -> exp.Expr:
    if style not in STYLES:
        raise BinsError(f"there is no style {style!r}", hint=f"Choose from {', '.join(STYLES)}.")
    target = Target(dialect)
    value = _operand(column) if isinstance(column, exp.Expr) else target.column(column)
    if isinstance(rule, int):
        raise BinsError(
            "quantiles have no fixed expression: their edges depend on the data",
            hint="Give cut points. A result's x_bins and y_bins show the edges that pgdep found.",
        )
    if isinstance(rule, str):
        return value if rule == NO_BINS else target.date_part(rule, value)
    bins = bins_of(rule)
    example = _any_value(bins)
    if style == "least_greatest":
        if not isinstance(example, Decimal):
            raise BinsError("the least_greatest style needs numbers", hint="Use the case style.")
        return arithmetic.build(bins, value, target, decimals)
    most = _MAX_NESTED_BINS_IN_TSQL if target.is_like("tsql") else MAX_NESTED_BINS
    if style == "if" and len(bins) > most:
        raise BinsError(f"the if style nests at most {most} bins", hint="Use the case style.")
    branches = _branches(bins, value, target, example)
    return _nested_if(branches, target) if style == "if" else _case(branches)


def _operand(tree: exp.Expr) -> exp.Expr:
    return tree.copy() if isinstance(tree, exp.Column) else exp.Paren(this=tree.copy())


def _any_value(bins: Sequence[Bin]) -> Value | None:
    """One bound or member, which shows the type of them all."""
    first = bins[0]
    if isinstance(first, Group):
        return first.values[0]
    return first.high if first.low is None else first.low


def _branches(
    bins: Sequence[Bin], value: exp.Expr, target: Target, example: Value | None
) -> list[_Branch]:
    branches: list[_Branch] = [(_is_null(value), exp.Null())]
    # NaN is tested before the ranges, since most databases sort it above every number.
    if isinstance(example, Decimal) and (is_nan := target.is_nan(value)):
        branches.append((is_nan, exp.Literal.string(NAN)))
    if isinstance(example, date):
        value = target.instant(value)
    return branches + [
        (_contains(item, value, target), exp.Literal.string(item.name)) for item in bins
    ]


def _is_null(value: exp.Expr) -> exp.Expr:
    return exp.Is(this=value.copy(), expression=exp.Null())


def _contains(item: Bin, value: exp.Expr, target: Target) -> exp.Expr:
    if isinstance(item, Group):
        members = [*map(target.literal, item.values)]
        lists = (members[at : at + _LONGEST_LIST] for at in range(0, len(members), _LONGEST_LIST))
        return exp.or_(*(exp.In(this=value.copy(), expressions=part) for part in lists))
    operators = {"=": exp.EQ, ">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE}
    tests = [
        operators[operator](this=value.copy(), expression=target.literal(bound))
        for operator, bound in item.comparisons()
    ]
    return exp.and_(*tests) if tests else exp.Not(this=_is_null(value))


def _case(branches: Sequence[_Branch]) -> exp.Expr:
    whens = [exp.If(this=test, true=label) for test, label in branches]
    return exp.Case(ifs=whens, default=exp.Literal.string(OUTSIDE))


def _nested_if(branches: Sequence[_Branch], target: Target) -> exp.Expr:
    tree: exp.Expr = exp.Literal.string(OUTSIDE)
    for test, label in reversed(branches):
        tree = target.conditional(test, label, tree)
    return tree
