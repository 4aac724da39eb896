"""Bins without conditions: the indicator arithmetic of the first paper's section 4.2."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import reduce

from sqlglot import exp

from pgdep.bins.dialects import Target, call, number
from pgdep.bins.errors import BinsError
from pgdep.bins.rules import OUTSIDE, Bin, Group
from pgdep.bins.values import Value, spell

MAX_DECIMALS = 9
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,8}")


def codes(bins: Sequence[Bin]) -> dict[str, int]:
    """Names that are all whole numbers are their own codes; otherwise bins count from 1."""
    numbered = all(_WHOLE_NUMBER.fullmatch(item.name) for item in bins)
    result = {item.name: int(item.name) if numbered else i for i, item in enumerate(bins, 1)}
    return result | {OUTSIDE: min(result.values()) - 1 if 0 in result.values() else 0}


def build(bins: Sequence[Bin], value: exp.Expr, target: Target, decimals: int) -> exp.Expr:
    """Equation 9: the sum of each bin's code times its indicator."""
    if not isinstance(decimals, int) or not 0 <= decimals <= MAX_DECIMALS:
        raise BinsError(f"decimals must be a whole number from 0 to {MAX_DECIMALS}")
    code = codes(bins)
    indicators = _Indicators(value, 10**decimals)
    terms = [number(code[OUTSIDE])] if code[OUTSIDE] else []
    for item in bins:
        factors = [number(code[item.name] - code[OUTSIDE]), *indicators.factors(item)]
        terms.append(_chain(exp.Mul, factors))
    return exp.Paren(this=_chain(exp.Add, [*terms, _zero_unless_missing(value, target)]))


def _zero_unless_missing(value: exp.Expr, target: Target) -> exp.Expr:
    """A term that carries NULL and NaN into the sum, since LEAST and GREATEST may drop them.

    Both functions are finite at infinity, where 0 * value is not; only ATAN keeps NaN.
    """
    bounded = call("ATAN" if target.is_nan(value) else "SIGN", value)
    return exp.Mul(this=number(0), expression=bounded)


def _chain(operator: type[exp.Add | exp.Mul], operands: Iterable[exp.Expr]) -> exp.Expr:
    return reduce(lambda left, right: operator(this=left, expression=right), operands)


class _Indicators:
    """Expressions that are exactly 1 where a comparison holds and exactly 0 elsewhere.

    NULL is dealt with apart, so `ignore_nulls` only keeps sqlglot from adding a CASE for it.
    """

    def __init__(self, value: exp.Expr, scale: int) -> None:
        self._value = value
        self._scale = scale

    def factors(self, item: Bin) -> list[exp.Expr]:
        if isinstance(item, Group):
            members = [self._holds("=", member) for member in dict.fromkeys(item.values)]
            return [exp.Paren(this=_chain(exp.Add, members))]
        return [self._holds(operator, bound) for operator, bound in item.comparisons()]

    def _holds(self, operator: str, bound: Value) -> exp.Expr:
        # A decimal point makes the subtraction leave the integers, where it could overflow.
        text = spell(bound)
        edge = number(Decimal(text if "." in text else f"{text}.0"))
        pair = (edge, self._value.copy()) if operator in ("<", ">=") else (self._value.copy(), edge)
        difference = exp.Sub(this=pair[0], expression=pair[1])
        if operator == "=":
            return _complement(self._is_positive(exp.Abs(this=difference)))
        excess = exp.Greatest(this=number(0), expressions=[difference], ignore_nulls=True)
        strict = self._is_positive(excess)
        return strict if operator in ("<", ">") else _complement(strict)

    def _is_positive(self, amount: exp.Expr) -> exp.Expr:
        if self._scale > 1:
            amount = exp.Mul(this=number(self._scale), expression=amount)
        # Without CEIL, a value with more decimals than declared would give a fraction.
        return exp.Least(this=number(1), expressions=[exp.Ceil(this=amount)], ignore_nulls=True)


def _complement(indicator: exp.Expr) -> exp.Expr:
    return exp.Paren(this=exp.Sub(this=number(1), expression=indicator))
