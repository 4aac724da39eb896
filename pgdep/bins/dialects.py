"""What differs between databases, where sqlglot does not translate it by itself."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from pgdep.bins.errors import BinsError
from pgdep.bins.values import Value, Word, spell

# Templates are keyed by dialect and inherited by its descendants. Each is parsed in that
# dialect, and the column `v` in its tree is replaced.
_Templates = Mapping[str, str]

_EQUALS_NAN = "v = CAST('NaN' AS DOUBLE PRECISION)"
_IS_NAN: _Templates = {
    "postgres": "v = CAST('NaN' AS NUMERIC)",
    "redshift": _EQUALS_NAN,
    "snowflake": _EQUALS_NAN,
    "duckdb": "ISNAN(v)",
    "spark2": "ISNAN(v)",
    "bigquery": "IS_NAN(v)",
    "presto": "IS_NAN(v)",
    "athena": "IS_NAN(v)",
    "clickhouse": "isNaN(toFloat64(v))",
}
_DATE_PARTS: Mapping[str, _Templates] = {
    "hour": {
        "dialect": "EXTRACT(HOUR FROM v)",
        "oracle": "EXTRACT(HOUR FROM CAST(v AS TIMESTAMP))",
        "sqlite": "CAST(STRFTIME('%H', v) AS INTEGER)",
    },
    "month": {"dialect": "EXTRACT(MONTH FROM v)", "sqlite": "CAST(STRFTIME('%m', v) AS INTEGER)"},
    "year": {"dialect": "EXTRACT(YEAR FROM v)", "sqlite": "CAST(STRFTIME('%Y', v) AS INTEGER)"},
    "dow": {
        "postgres": "EXTRACT(DOW FROM v)",
        "duckdb": "EXTRACT(DOW FROM v)",
        "sqlite": "CAST(STRFTIME('%w', v) AS INTEGER)",
        "mysql": "(DAYOFWEEK(v) - 1)",
        "hive": "(DAYOFWEEK(v) - 1)",
        "bigquery": "(EXTRACT(DAYOFWEEK FROM v) - 1)",
        "presto": "(DAY_OF_WEEK(v) % 7)",
        "athena": "(DAY_OF_WEEK(v) % 7)",
        "clickhouse": "(toDayOfWeek(v) % 7)",
        "snowflake": "(DAYOFWEEKISO(v) % 7)",
        "oracle": "MOD(TRUNC(v, 'DD') - TRUNC(v, 'IW') + 1, 7)",
        "tsql": "((DATEPART(WEEKDAY, v) + @@DATEFIRST - 1) % 7)",
    },
}
_DATE: _Templates = {
    "dialect": "CAST(v AS DATE)",
    "oracle": "TO_DATE(v, 'YYYY-MM-DD')",
    "clickhouse": "toDate32(v)",
}
_TIMESTAMP: _Templates = {
    "dialect": "CAST(v AS TIMESTAMP)",
    "oracle": "TO_TIMESTAMP(v, 'YYYY-MM-DD HH24:MI:SS.FF6')",
    "mysql": "CAST(v AS DATETIME(6))",
    "tsql": "CAST(v AS DATETIME2)",
    "bigquery": "CAST(v AS DATETIME)",
    "clickhouse": "toDateTime64(v, 6)",
    **dict.fromkeys(("trino", "athena"), "CAST(v AS TIMESTAMP(6))"),
}
_TIMESTAMPTZ: _Templates = {
    "dialect": "CAST(v AS TIMESTAMPTZ)",
    "oracle": "TO_TIMESTAMP_TZ(v, 'YYYY-MM-DD HH24:MI:SS.FF6TZH:TZM')",
    "clickhouse": "parseDateTime64BestEffort(v, 6)",
    **dict.fromkeys(("trino", "athena"), "CAST(v AS TIMESTAMP(6) WITH TIME ZONE)"),
}
_CLOCKS: Mapping[str, _Templates] = {
    "time": {
        "dialect": "CAST(v AS TIME)",
        **dict.fromkeys(("mysql", "trino", "athena"), "CAST(v AS TIME(6))"),
    },
    "interval": {"dialect": "CAST(v AS INTERVAL)", "mysql": "CAST(v AS TIME(6))"},
}

_PLAIN_NAME = re.compile(r"[a-z][a-z0-9_]*")
# Words that Oracle or Snowflake reserves and sqlglot does not list.
_RESERVED = re.compile(
    r"access|account|add|audit|check|cluster|compress|connection|current.*|exclusive|identified"
    r"|immediate|increment|initial|issue|level|local.*|maxextents|minus|mode|modify|nowait|of"
    r"|o(ff|n)line|option|organization|prior|privileges|public|raw|resource|row.*|sample|share"
    r"|size|start|successful|synonym|sys.*|to|trigger|uid|user|validate|whenever"
)


class Target:
    """One SQL dialect."""

    def __init__(self, name: str) -> None:
        key = str(name).lower()
        try:
            self._dialect = Dialect.get_or_raise({"postgresql": "postgres"}.get(key, key))
        except ValueError as error:
            raise BinsError(str(error), hint="Dialects have sqlglot's names.") from None
        self.name = name
        self._lineage = [cls.__name__.lower() for cls in type(self._dialect).__mro__]

    def is_like(self, *families: str) -> bool:
        """Whether this is one of some dialects, or descends from one."""
        return any(family in self._lineage for family in families)

    def render(self, tree: exp.Expr) -> str:
        return tree.sql(dialect=self._dialect, copy=False)

    def column(self, name: str) -> exp.Expr:
        """The column of this name. A plain lower-case name means what it means unquoted."""
        if not isinstance(name, str) or not Word(name).text:
            raise BinsError("the column needs a name")
        folds_up = self._dialect.normalization_strategy is NormalizationStrategy.UPPERCASE
        if not (folds_up and _PLAIN_NAME.fullmatch(name)):
            return exp.column(name, quoted=True)
        if _RESERVED.fullmatch(name) or name.upper() in self._dialect.tokenizer_class.KEYWORDS:
            return exp.column(name.upper(), quoted=True)
        return exp.column(name)

    def literal(self, value: Value) -> exp.Expr:
        if isinstance(value, bool):
            return exp.Boolean(this=value)
        if isinstance(value, Decimal):
            return number(value)
        if isinstance(value, str):
            return exp.Literal.string(value)
        if self.is_like("sqlite"):
            return self.instant(exp.Literal.string(spell(value)))
        return self._temporal_literal(value)

    def clock(self, sql_type: str, text: str) -> exp.Expr:
        """A literal time or interval."""
        literal = exp.Literal.string(text)
        return self._fill(_CLOCKS[sql_type], literal) or literal

    def instant(self, value: exp.Expr) -> exp.Expr:
        """A date or timestamp, made comparable: SQLite would compare its spelling."""
        return call("JULIANDAY", value) if self.is_like("sqlite") else value

    def is_nan(self, value: exp.Expr) -> exp.Expr | None:
        return self._fill(_IS_NAN, value)

    def date_part(self, part: str, value: exp.Expr) -> exp.Expr:
        tree = self._fill(_DATE_PARTS[part], value)
        if tree is None:
            raise BinsError(f"pgdep cannot write {part!r} in the dialect {self.name!r}")
        return tree

    def conditional(self, test: exp.Expr, then: exp.Expr, otherwise: exp.Expr) -> exp.Expr:
        """IF(), or the CASE that sqlglot writes where there is none."""
        if self.is_like("duckdb", "clickhouse", "mysql"):
            return call("if", test, then, otherwise)
        return exp.If(this=test, true=then, false=otherwise)

    def _temporal_literal(self, value: date) -> exp.Expr:
        templates, text = _DATE, value.isoformat()
        if isinstance(value, datetime):
            templates = _TIMESTAMPTZ if value.tzinfo else _TIMESTAMP
            text = value.isoformat(" ", "microseconds")
        literal = exp.Literal.string(text)
        return self._fill(templates, literal) or literal

    def _fill(self, templates: _Templates, value: exp.Expr) -> exp.Expr | None:
        family = next((name for name in self._lineage if name in templates), "")
        if (template := templates.get(family)) is None:
            return None
        tree = sqlglot.parse_one(template, read=None if family == "dialect" else family)
        for column in list(tree.find_all(exp.Column)):
            if column.name == "v":
                column.replace(value.copy())
        return tree


def call(function: str, *arguments: exp.Expr) -> exp.Expr:
    """A call that sqlglot passes through as it is."""
    return exp.Anonymous(this=function, expressions=[argument.copy() for argument in arguments])


def number(value: Decimal | int) -> exp.Expr:
    literal = exp.Literal(this=spell(Decimal(value).copy_abs()), is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal
