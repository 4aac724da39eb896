"""The values that bins are written with: numbers, dates, timestamps, booleans and text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal

from pgdep.bins.errors import BinsError

Ordered = Decimal | date
Value = Ordered | bool | str
Scalar = int | float | bool | str

MAX_DIGITS = 400
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_CODE = re.compile(r"0\d|\+|.*[eE]")
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIMESTAMP = re.compile(
    r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d(:?\d\d)?)?", re.ASCII
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Word:
    """A name or value as it was written, before the spec as a whole settles its type."""

    text: str
    quoted: bool = False
    position: int | None = None

    def __post_init__(self) -> None:
        if _UNSTORABLE.search(self.text):
            raise self.error("this text holds a character that a database cannot store")

    def error(self, message: str, hint: str | None = None) -> BinsError:
        return BinsError(message, hint=hint, position=self.position)


def read_ordered(text: str) -> Ordered | None:
    """The number, date or timestamp that the text spells, if it spells one."""
    if len(text) <= MAX_DIGITS and _NUMBER.fullmatch(text):
        number = Decimal(text)
        return number if len(spell(number)) <= MAX_DIGITS else None
    try:
        if _DATE.fullmatch(text):
            return date.fromisoformat(text)
        return datetime.fromisoformat(text) if _TIMESTAMP.fullmatch(text) else None
    except ValueError:
        return None


def kind(value: Ordered) -> str:
    """Values of one kind can be compared with each other."""
    if isinstance(value, Decimal):
        return "number"
    if isinstance(value, datetime) and value.tzinfo:
        return "timestamp with a time zone"
    return "date or timestamp without a time zone"


def ordered_values(words: Sequence[Word]) -> list[Ordered]:
    """Read bounds, which must all be of one kind."""
    values: list[Ordered] = []
    for word in words:
        value = read_ordered(word.text)
        if value is None:
            raise word.error(
                f"{word.text[:60]!r} is not a number, a date or a timestamp",
                "Write bounds like 2.5, 2024-01-31 or 2024-01-31 18:00, "
                "and a group without brackets: west: CA, OR.",
            )
        if values and kind(value) != kind(values[0]):
            raise word.error(f"{word.text} is a {kind(value)}, but {words[0].text} is not")
        values.append(value)
    return values


def category_values(words: Sequence[Word]) -> Sequence[Value]:
    """Read the members of groups. A column has one type, so one text makes them all text."""
    texts = [word.text for word in words]
    if any(word.quoted for word in words):
        return texts
    if all(text.lower() in ("true", "false") for text in texts):
        return [text.lower() == "true" for text in texts]
    # 02134, +44 and 1E5 are codes, whose spelling matters.
    values = [read_ordered(text) for text in texts if not _CODE.match(text)]
    typed = [value for value in values if value is not None]
    return typed if len(typed) == len(texts) and len(set(map(kind, typed))) == 1 else texts


def sort_key(value: Value) -> Value:
    """A date compares with timestamps as its midnight, as it does in SQL."""
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    return value


def spell(value: Value) -> str:
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def json_scalar(value: Value) -> Scalar:
    """A number that JSON's floats would respell or round travels as text."""
    if isinstance(value, bool | str):
        return value
    text = spell(value)
    if not isinstance(value, Decimal):
        return text
    number = float(text) if "." in text else int(text)
    return number if repr(number) == text else text
