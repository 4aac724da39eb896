"""Turns Python arguments into a SQL function call whose values travel as parameters."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from pgdep.errors import BadInput

Names = str | Sequence[str]
"""One column name, or several."""


class _ReadingOptions(TypedDict, total=False):
    bins: Mapping[str, Any] | None
    weight: str | None
    where_sql: str | None
    sample: float | None


class _UnseededRowOptions(_ReadingOptions, total=False):
    nulls: Literal["level", "drop"] | None


class BinaryOptions(_ReadingOptions, total=False):
    """`RowOptions`, for a call that always drops NULLs."""

    seed: float | None


class RowOptions(_UnseededRowOptions, total=False):
    """Which rows are counted, and how their values become levels."""

    seed: float | None


class UnseededOptions(_UnseededRowOptions, total=False):
    """`Options`, for a call that has `seed` as an argument of its own."""

    given: Names | None
    unit: Names | None


class Options(RowOptions, UnseededOptions, total=False):
    """The options of every call that measures and tests a pair."""


class ScanOptions(Options, total=False):
    """The options of a call over many pairs."""

    columns: Names | None
    exclude: Names | None


class Cast(NamedTuple):
    """An argument whose SQL type follows neither from its name nor from its value."""

    value: object
    sql_type: str


SOURCE_ARGUMENTS = ("source", "parent", "child", "through")
_TYPE_BY_NAME = {
    **dict.fromkeys(("columns", "exclude", "given", "unit", "via", "parent_key"), "text[]"),
    **dict.fromkeys(SOURCE_ARGUMENTS, "regclass"),
    **dict.fromkeys(("sample", "seed", "alpha", "min_mu"), "float8"),
    **dict.fromkeys(("child_columns", "child_via", "child_key"), "text[]"),
    "bins": "jsonb",
}
_TYPE_BY_VALUE: tuple[tuple[type, str], ...] = (
    (str, "text"),
    (bool, "boolean"),
    (int, "integer"),
    (float, "float8"),
    (Mapping, "jsonb"),
    (Iterable, "text[]"),
)
_IDENTIFIER = r'(?:"(?:[^"]|"")+"|[^\s".]+)'
_SQL_NAME = re.compile(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER})?")


def quote(name: str) -> str:
    """A name as a quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def as_label(value: object) -> str | None:
    """A value as PostgreSQL prints it."""
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


class Parameters:
    """Collects a query's values, handing back the `$n` expression that stands for each."""

    def __init__(self) -> None:
        self.values: list[object] = []

    def add(self, value: object, sql_type: str) -> str:
        """The expression for one value of a SQL type."""
        if sql_type == "regclass":
            return self._relation(str(value))
        if sql_type == "jsonb":
            value = json.dumps(value, default=str, ensure_ascii=False)
        elif sql_type == "text[]" and isinstance(value, Iterable):
            value = [value] if isinstance(value, str) else [str(item) for item in value]
        self.values.append(value)
        return f"${len(self.values)}::{sql_type}"

    def argument(self, name: str, value: object) -> str:
        """The expression for a named argument, typed as the SQL functions take it."""
        return self.add(*_typed(name, value))

    def call(self, function: str, arguments: Mapping[str, object]) -> str:
        """`pgdep.function(name => value, ...)`. None leaves an argument at its default."""
        named = (
            f"{quote(name)} => {self.argument(name, value)}"
            for name, value in arguments.items()
            if (value.value if isinstance(value, Cast) else value) is not None
        )
        return f"pgdep.{quote(function)}({', '.join(named)})"

    def _relation(self, name: str) -> str:
        *first, last = (self.add(spelling, "text") for spelling in spellings(name))
        # The last spelling is cast, so that the server reports a table that is missing.
        tries = [*(f"pg_catalog.to_regclass({text})" for text in first), f"{last}::regclass"]
        return f"coalesce({', '.join(tries)})"


def spellings(name: str) -> list[str]:
    """Readings of a table's name, best first: exactly as typed, then as SQL would fold it."""
    schema, _, table = name.partition(".")
    exact = [f"{quote(schema)}.{quote(table)}"] if schema and table else []
    exact.append(quote(name))
    # A regclass cast would read digits as an OID, and "-" as no table at all.
    is_sql = _SQL_NAME.fullmatch(name) and not re.fullmatch(r"\d+|-", name)
    return [*exact, name] if is_sql else exact


def _typed(name: str, value: object) -> Cast:
    if isinstance(value, Cast):
        return value
    if name == "bins":
        return Cast(_bins_json(value), "jsonb")
    if name in _TYPE_BY_NAME:
        return Cast(value, _TYPE_BY_NAME[name])
    for python_type, sql_type in _TYPE_BY_VALUE:
        if isinstance(value, python_type):
            return Cast(value, sql_type)
    raise BadInput(f"{name} cannot be a {type(value).__name__}")


def _bins_json(bins: object) -> object:
    if not isinstance(bins, Mapping):
        raise BadInput(
            "bins must map column names to their bins",
            hint='For example: bins={"age": [18, 35, 65]}.',
        )
    from pgdep.bins import to_json

    return to_json(bins)
