"""Reads a rules file. A misspelt key is an error, since it would silently weaken a check."""

from __future__ import annotations

import dataclasses
import difflib
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from pgdep.errors import BadInput

_EXAMPLE = 'For example:\n[[rule]]\nsource = "addresses"\nx = "zip"\ny = "city"'


@dataclass(frozen=True)
class Rule:
    """Bounds on how well x determines y. With none, no row may break the rule."""

    source: str
    x: str | list[str]
    y: str
    name: str | None = None
    max_violations: int | None = None
    max_violation_share: float | None = None
    min_mu: float | None = None
    max_mu: float | None = None
    bins: Mapping[str, Any] | None = None
    nulls: Literal["level", "drop"] = "drop"
    weight: str | None = None
    where_sql: str | None = None


@dataclass(frozen=True)
class DriftBound:
    """How much may change between a source's stored runs, in all columns or in x and y."""

    source: str
    max_change: float = 0.05
    max_age: str | None = None
    name: str | None = None
    x: str | None = None
    y: str | None = None


@dataclass(frozen=True)
class QueryBound:
    """How many rows a query for what should not be there may give."""

    source: str
    sql: str
    name: str | None = None
    max_violations: int = 0


Check = TypeVar("Check", Rule, QueryBound, DriftBound)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _is_names(value: object) -> bool:
    return all(map(_is_text, value)) and value != [] if isinstance(value, list) else _is_text(value)


_Expectation = tuple[str, Callable[[Any], bool]]
_TEXT: _Expectation = ("text in quotes", _is_text)
_FRACTION: _Expectation = (
    "a number from 0 to 1",
    lambda value: type(value) in (int, float) and 0 <= value <= 1,
)
# By the annotation of a key's field.
_EXPECTED: dict[object, _Expectation] = {
    "str": _TEXT,
    "str | list[str]": ("a column's name or a list of names", _is_names),
    "int": ("a whole number from 0 up", lambda value: type(value) is int and value >= 0),
    "float": _FRACTION,
    "Mapping[str, Any]": ("a table, such as {age = [18, 65]}", lambda value: type(value) is dict),
    "Literal['level', 'drop']": ('"level" or "drop"', lambda value: value in ("level", "drop")),
}


def read_checks(path: Path, source: str | None = None) -> list[Rule | QueryBound | DriftBound]:
    """A file's rules, queries and drift bounds. `source` replaces its top-level source."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}", hint=_EXAMPLE) from error
    _refuse_unknown_keys(str(path), document, ["source", "rule", "query", "drift"])
    source = source or document.get("source")
    checks: list[Rule | QueryBound | DriftBound] = [
        *_section(path, document, "rule", Rule, source),
        *_section(path, document, "query", QueryBound, source),
        *_section(path, document, "drift", DriftBound, source),
    ]
    if not checks:
        raise BadInput(f"{path} has no [[rule]], [[query]] or [[drift]]", hint=_EXAMPLE)
    return checks


def _section(
    path: Path, document: Mapping[str, Any], title: str, kind: type[Check], source: object
) -> list[Check]:
    entries = document.get(title, [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise BadInput(f"{path}: each {title} starts with [[{title}]]", hint=_EXAMPLE)
    shared = {} if source is None else {"source": source}
    return [
        _checked(f"{path}, {title} {number}", kind, shared | entry)
        for number, entry in enumerate(entries, 1)
    ]


def _checked(place: str, kind: type[Check], entry: dict[str, Any]) -> Check:
    fields = dataclasses.fields(kind)
    _refuse_unknown_keys(place, entry, [field.name for field in fields])
    for field in fields:
        expected, holds = _EXPECTED[str(field.type).removesuffix(" | None")]
        if field.name not in entry and field.default is dataclasses.MISSING:
            raise BadInput(f"{place} has no {field.name}", hint=f"Set it to {expected}.")
        if field.name in entry and not holds(entry[field.name]):
            raise BadInput(f"{place}: {field.name} must be {expected}")
    return kind(**entry)


def _refuse_unknown_keys(place: str, entry: Mapping[str, Any], keys: list[str]) -> None:
    for key in entry:
        if key not in keys:
            nearest = difflib.get_close_matches(key, keys, n=1)
            raise BadInput(
                f'{place} has the unknown key "{key}"',
                hint=f"Did you mean {nearest[0]}?" if nearest else f"Use {', '.join(keys)}.",
            )
