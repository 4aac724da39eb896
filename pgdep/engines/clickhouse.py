"""ClickHouse's columns, whose types have narrower ranges and other spellings than most."""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import Decimal

from sqlglot import exp

from pgdep.bins.dialects import call
from pgdep.bins.values import read_ordered, spell
from pgdep.engines.columns import TEXT, Column

_WRAPPERS = re.compile(r"(?:LowCardinality|Nullable)\((.*)\)", re.DOTALL)
_LIKE_TEXT = ("Enum", "FixedString", "IPv")
_MICROSECONDS = exp.Literal.number(6)


class ClickHouseColumn(Column):
    """One column of a ClickHouse table."""

    @classmethod
    def of_type(cls, dialect: str, name: str, type_name: str) -> Column:
        while wrapped := _WRAPPERS.fullmatch(type_name):
            type_name = wrapped[1]
        column = super().of_type(dialect, name, type_name)
        if type_name.startswith(_LIKE_TEXT):
            return replace(column, sql_type=TEXT, value=call("toString", column.value))
        if type_name.startswith("DateTime"):
            # A cut point in PostgreSQL holds microseconds.
            value = call("toDateTime64", column.value, _MICROSECONDS)
            return replace(column, sql_type="timestamptz", value=value)
        return column

    def sent(self, value: exp.Expr) -> exp.Expr:
        if self.sql_type == "timestamptz":
            in_utc = call("toString", value, exp.Literal.string("UTC"))
            return call("concat", in_utc, exp.Literal.string("+00"))
        if self.sql_type == "numeric" and self.declared:
            # Its usual text drops the zeros at the end.
            scale = exp.Literal.number(self.declared.expressions[-1].name)
            return call("toDecimalString", value, scale)
        return call("toString", value)

    def literal(self, text: str) -> exp.Expr:
        if self.sql_type == "timestamptz":
            return call("parseDateTime64BestEffort", exp.Literal.string(text), _MICROSECONDS)
        number = read_ordered(text)
        if isinstance(number, Decimal) and self.sql_type.startswith("numeric"):
            # A bare fraction would be read as a float.
            scale = exp.Literal.number(len(spell(number).partition(".")[2]))
            return call("toDecimal256", exp.Literal.string(spell(number)), scale)
        if self.sql_type == "date" and ":" not in text:
            return call("toDate32", exp.Literal.string(text))
        return super().literal(text)
