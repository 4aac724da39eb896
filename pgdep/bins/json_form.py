"""Rules to and from the JSON that the SQL functions take as `bins`."""

import json
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

from pgdep.bins import dsl, rules
from pgdep.bins.errors import BinsError
from pgdep.bins.rules import Cuts, Entry, Range, Rule
from pgdep.bins.values import Word, json_scalar

Json = dict[str, Any] | list[Any] | int | str


def write(rule: Rule) -> Json:
    if isinstance(rule, Cuts):
        return [json_scalar(point) for point in rule.points]
    if isinstance(rule, int | str):
        return rule
    return {
        item.name: item.notation() if isinstance(item, Range) else [*map(json_scalar, item.values)]
        for item in rule
    }


def read(value: object) -> Rule:
    if isinstance(value, dict):
        return rules.named([_entry(Word(name), body) for name, body in value.items()])
    if isinstance(value, list):
        return rules.cuts([_word(point) for point in value])
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return rules.quantiles(Word(str(value)))
    if isinstance(value, str) and value in (rules.NO_BINS, *rules.DATE_PARTS):
        return value
    raise BinsError(
        f"{value!r:.60} does not describe bins",
        hint="Give an object of named ranges or groups, an array of cut points, "
        f"a number of quantiles, {', '.join(rules.DATE_PARTS)} or {rules.NO_BINS}.",
    )


def loads(text: str) -> object:
    """Decode JSON, keeping every digit and refusing a repeated name."""
    try:
        return json.loads(text, parse_float=Decimal, object_pairs_hook=_unique_names)
    except json.JSONDecodeError as error:
        raise BinsError(f"invalid JSON: {error.msg}", position=error.pos) from None
    except BinsError:
        raise
    except (RecursionError, ValueError, ArithmeticError):
        raise BinsError("this JSON is nested too deeply or holds too long a number") from None


def dumps(value: object) -> str:
    """Encode JSON, taking dates, decimals, sets and numpy values as people pass them."""
    try:
        return json.dumps(value, default=_encodable, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise BinsError(f"these bins cannot be written as JSON: {error}") from None


def plain(value: object) -> Any:
    """The value in JSON's own types."""
    return json.loads(dumps(value))


def _encodable(value: object) -> object:
    if isinstance(value, Decimal | date | time):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset | range):
        return sorted(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r:.60} is not a JSON value")


def _unique_names(pairs: list[tuple[str, object]]) -> dict[str, object]:
    result: dict[str, object] = {}
    for name, value in pairs:
        if name in result:
            raise BinsError(f"the name {name!r} is used twice")
        result[name] = value
    return result


def _entry(name: Word, body: object) -> Entry:
    if isinstance(body, list):
        return Entry(name, [_word(value) for value in body])
    hint = 'A bin is a range, such as "(0,3]", or an array of values.'
    if not isinstance(body, str):
        raise BinsError(f"the bin {name.text!r} is neither a range nor a group", hint=hint)
    try:
        entry = dsl.parse_range(name, body)
    except BinsError:
        raise BinsError(f"the bin {name.text!r} has a malformed range", hint=hint) from None
    # Positions within one JSON string would point at the wrong place in the whole.
    return entry._replace(words=[word and Word(word.text) for word in entry.words])


def _word(value: object) -> Word:
    if isinstance(value, str):
        return Word(value, quoted=True)
    if isinstance(value, Decimal) and abs(value.adjusted()) < 400:
        return Word(format(value, "f"))
    if isinstance(value, int):
        return Word(json.dumps(value))
    if value is None:
        raise BinsError("NULL stays NULL and cannot join a bin")
    raise BinsError(f"{value!r:.60} is not a value that bins can hold")
