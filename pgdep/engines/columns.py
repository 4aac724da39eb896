"""An engine's columns: the PostgreSQL type that each is like, and how its values travel."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import sqlglot
from sqlglot import exp

from pgdep.bins.dialects import Target, call
from pgdep.bins.values import read_ordered
from pgdep.errors import BadInput

_Type = exp.DataType.Type
TEXT = "text"
_WHOLE = "numeric(76,0)"
# PostgreSQL cannot group json, so such a column's pairs get the status `unsupported`.
_UNSUPPORTED = "json"
_FLOATS = ("real", "float8")
_INTERVAL = re.compile(
    r"(?:([-+]?\d+) mons? ?)?(?:([-+]?\d+) days? ?)?(?:([-+])?(\d+):(\d+)(?::([\d.]+))?)?"
)

_LIKE_DECLARED = {
    **dict.fromkeys((_Type.TINYINT, _Type.SMALLINT, _Type.INT, _Type.BIGINT), "bigint"),
    **dict.fromkeys((_Type.UTINYINT, _Type.USMALLINT, _Type.UINT), "bigint"),
    **dict.fromkeys((_Type.UBIGINT, _Type.INT128, _Type.UINT128), _WHOLE),
    **dict.fromkeys((_Type.DATE, _Type.DATE32), "date"),
    **dict.fromkeys((*exp.DataType.TEXT_TYPES, _Type.ENUM), TEXT),
    **dict.fromkeys((_Type.TIMESTAMP, _Type.TIMESTAMPNTZ, _Type.TIMESTAMP_NS), "timestamp"),
    **dict.fromkeys((_Type.TIMESTAMP_S, _Type.TIMESTAMP_MS), "timestamp"),
    **dict.fromkeys((_Type.TIMESTAMPTZ, _Type.TIMESTAMPLTZ), "timestamptz"),
    _Type.BOOLEAN: "boolean",
    _Type.FLOAT: "real",
    _Type.DOUBLE: "float8",
    _Type.DECIMAL: "numeric",
    _Type.TIME: "time",
    _Type.INTERVAL: "interval",
    _Type.UUID: "uuid",
}
_LIKE_PYTHON: dict[frozenset[type], str] = {
    frozenset(kinds): sql_type
    for kinds, sql_type in (
        ((), TEXT),
        ((str,), TEXT),
        ((bool,), "boolean"),
        ((int,), "bigint"),
        ((float,), "float8"),
        ((int, float), "float8"),
        ((Decimal,), "numeric"),
        ((int, Decimal), "numeric"),
        ((date,), "date"),
        ((datetime,), "timestamp"),
        ((time,), "time"),
        ((timedelta,), "interval"),
        ((UUID,), "uuid"),
    )
}


@dataclass(frozen=True)
class Column:
    """One column of an engine's table."""

    dialect: str
    #: The PostgreSQL type that decides its default bins and reads its values.
    sql_type: str
    value: exp.Expr
    #: The engine's own type, if it names one. Values then travel as text, which loses nothing.
    declared: exp.DataType | None = None

    @classmethod
    def of_type(cls, dialect: str, name: str, type_name: str) -> Column:
        """A column whose type the engine names."""
        value: exp.Expr = exp.column(name, quoted=True)
        try:
            declared = exp.DataType.build(type_name, dialect=dialect)
        except sqlglot.errors.SqlglotError:
            return cls(dialect, _UNSUPPORTED, value)
        sql_type = _LIKE_DECLARED.get(declared.this, _UNSUPPORTED)
        if declared.this == _Type.DECIMAL and declared.expressions[-1].name == "0":
            sql_type = _WHOLE
        elif declared.this == _Type.TIMESTAMP_NS:
            # A cut point in PostgreSQL holds microseconds.
            declared = exp.DataType.build("timestamp")
            value = exp.cast(value, declared)
        return cls(dialect, sql_type, value, declared)

    @classmethod
    def of_values(cls, dialect: str, name: str, values: Sequence[object]) -> Column:
        """A column known by some of its values, as DB-API has no portable names for types."""
        value: exp.Expr = exp.column(name, quoted=True)
        sql_type = _LIKE_PYTHON.get(frozenset(map(type, values)), _UNSUPPORTED)
        if sql_type == "timestamp" and any(getattr(item, "tzinfo", None) for item in values):
            sql_type = "timestamptz"
        elif sql_type == "numeric" and all(str(item).lstrip("-").isdigit() for item in values):
            sql_type = _WHOLE
        elif sql_type == "interval" and Target(dialect).is_like("mysql"):
            # Its TIME serves for both times of day and durations.
            sql_type = "time" if all(_is_within_day(item) for item in values) else sql_type
        elif sql_type == "float8":
            # A single-precision value would not equal the digits that a driver gives for it.
            value = exp.cast(value, "double")
        elif not values:
            value = exp.cast(value, "text")
        return cls(dialect, sql_type, value)

    @property
    def is_float(self) -> bool:
        return self.sql_type in _FLOATS

    @property
    def is_number(self) -> bool:
        return self.is_float or self.sql_type.startswith(("numeric", "bigint"))

    def is_nan(self) -> exp.Expr | None:
        """The test for NaN, if the column can hold one."""
        can_hold = self.is_float or (self.declared is None and self.sql_type == "numeric")
        return Target(self.dialect).is_nan(self.value) if can_hold else None

    def sent(self, value: exp.Expr) -> exp.Expr:
        """One of the column's values, in the form in which it is fetched."""
        if self.declared is None:
            return value
        if self.sql_type == "timestamptz" and self.dialect != "duckdb":
            # Spark's own text has no offset.
            return call("DATE_FORMAT", value, exp.Literal.string("yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX"))
        return exp.Cast(this=value, to=exp.DataType.build("text"))

    def text(self, fetched: object) -> str | None:
        """A fetched value, as PostgreSQL reads it."""
        if isinstance(fetched, str):
            if self.declared is not None or self.sql_type == TEXT:
                return fetched.replace("\0", "\N{SYMBOL FOR NULL}")
        elif fetched is None:
            return None
        elif self.sql_type != TEXT:
            return _clock(fetched) if isinstance(fetched, timedelta) else str(fetched)
        raise BadInput(
            f'the column "{self.value.name}" holds both text and other values',
            hint="Measure a view that casts it to one type.",
            sqlstate="42804",
        )

    def literal(self, text: str) -> exp.Expr:
        """A bound, which compares with the column exactly."""
        if self.is_float:
            spelled = text.lower()
            if self.dialect == "sqlite":
                spelled = spelled.replace("infinity", "inf").replace("inf", "9e999")
            return exp.cast(exp.Literal.string(spelled), self.declared or "double")
        value = read_ordered(text)
        # 2.5 can cut integers, and noon can cut dates.
        is_wider = isinstance(value, Decimal) or (self.sql_type == "date" and ":" in text)
        if value is not None and (is_wider or self.declared is None):
            return Target(self.dialect).literal(value)
        if self.declared is None and self.sql_type in ("time", "interval"):
            target = Target(self.dialect)
            spelled = _clock(_duration(text)) if target.is_like("mysql") else text
            return target.clock(self.sql_type, spelled)
        return exp.cast(exp.Literal.string(text), self.declared or self.sql_type)


def _is_within_day(value: object) -> bool:
    return isinstance(value, timedelta) and value.days == 0


def _duration(text: str) -> timedelta:
    """An interval as PostgreSQL writes it, in which MySQL would misread the days."""
    if not (parts := _INTERVAL.fullmatch(text)):
        raise BadInput(f'MySQL cannot compare with "{text}"', hint="Write it as 36:00:00.")
    months, days, sign, hours, minutes, seconds = (part or "0" for part in parts.groups())
    clock = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
    return timedelta(days=30 * int(months) + int(days)) + (-clock if sign == "-" else clock)


def _clock(duration: timedelta) -> str:
    """Hours, minutes and seconds, which read as a time and as an interval."""
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    return f"{'-' if duration.days < 0 else ''}{hours:02}:{datetime.min + rest:%M:%S.%f}"
