"""The kinds of binning rule, and the checks that make each one well defined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from pgdep.bins.errors import BinsError
from pgdep.bins.values import (
    Ordered,
    Value,
    Word,
    category_values,
    ordered_values,
    sort_key,
    spell,
)

MAX_BINS = 1000
OUTSIDE = "outside"
NAN = "NaN"
STYLES = ("case", "if", "least_greatest")
NO_BINS = "none"
DATE_PARTS = ("hour", "dow", "month", "year")


@dataclass(frozen=True)
class Range:
    """The values between two bounds. A missing bound is an open end."""

    name: str
    low: Ordered | None
    high: Ordered | None
    includes_low: bool
    includes_high: bool

    def comparisons(self) -> list[tuple[str, Ordered]]:
        """The tests that a value in the range passes, as operator and bound."""
        if self.low is not None and self.low == self.high:
            return [("=", self.low)]
        tests = [
            (">=" if self.includes_low else ">", self.low),
            ("<=" if self.includes_high else "<", self.high),
        ]
        return [(operator, bound) for operator, bound in tests if bound is not None]

    def notation(self) -> str:
        """The range as PostgreSQL writes it."""
        low, high = ("" if end is None else spell(end) for end in (self.low, self.high))
        return (
            f"{'[' if self.includes_low else '('}{low},{high}{']' if self.includes_high else ')'}"
        )


@dataclass(frozen=True)
class Group:
    """The listed values."""

    name: str
    values: tuple[Value, ...]


Bin = Range | Group


@dataclass(frozen=True)
class Cuts:
    """Right-closed ranges between ascending points, with open ends."""

    points: tuple[Ordered, ...]

    def ranges(self) -> Iterator[Range]:
        for low, high in pairwise((None, *self.points, None)):
            ends = (low, high, False, high is not None)
            yield Range(Range("", *ends).notation(), *ends)


# Named bins, cut points, a number of quantiles, or a keyword: NO_BINS or a date part.
Rule = tuple[Bin, ...] | Cuts | int | str


class Entry(NamedTuple):
    """A named bin as written: a range if it has brackets, otherwise a list of values."""

    name: Word
    words: Sequence[Word | None]
    brackets: str = ""
    bare: bool = False


def quantiles(word: Word) -> int:
    if not (word.text.isascii() and word.text.isdigit() and len(word.text) < 10):
        raise word.error(
            "the number of quantiles must be a whole number",
            "For a single cut point, write it in brackets: [2.5].",
        )
    if not 2 <= int(word.text) <= MAX_BINS:
        raise word.error(f"the number of quantiles must be from 2 to {MAX_BINS}")
    return int(word.text)


def cuts(words: Sequence[Word]) -> Cuts:
    _check_count(len(words) + 1 if words else 0)
    points = ordered_values(words)
    keys: list[Any] = [sort_key(point) for point in points]
    for word, (before, after) in zip(words[1:], pairwise(keys), strict=True):
        if not before < after:
            raise word.error(f"cut points must ascend, and {word.text} does not")
    return Cuts(tuple(points))


def named(entries: Sequence[Entry]) -> tuple[Bin, ...]:
    _check_count(len(entries))
    _check_names([entry.name for entry in entries])
    words = [word for entry in entries for word in entry.words if word is not None]
    if any(entry.brackets for entry in entries):
        values = dict(zip(words, ordered_values(words), strict=True))
        bins = tuple(_ordered_bin(entry, values) for entry in entries)
    else:
        members = dict(zip(words, category_values(words), strict=True))
        bins = tuple(_group(entry, members) for entry in entries)
    _check_disjoint(bins, [entry.name for entry in entries])
    return bins


def _group(entry: Entry, values: dict[Word, Any]) -> Group:
    if not entry.words:
        raise entry.name.error(f"the group {entry.name.text!r} has no values")
    return Group(entry.name.text, tuple(values[word] for word in entry.words if word))


def _ordered_bin(entry: Entry, values: dict[Word, Ordered]) -> Bin:
    if not entry.brackets and not entry.bare:
        return _group(entry, values)
    low, high = (values[word] if word else None for word in (entry.words[0], entry.words[-1]))
    opening, closing = tuple(entry.brackets or "[]")
    includes = (low is not None and opening == "[", high is not None and closing == "]")
    result = Range(entry.name.text, low, high, *includes)
    start, end = _ends(result)
    if start > end:
        raise entry.name.error(f"the range {result.name!r}, {result.notation()}, is empty")
    return result


def _check_count(count: int) -> None:
    if not count:
        raise BinsError("no bins are given", hint='To switch binning off, say "none".')
    if count > MAX_BINS:
        raise BinsError(f"{count} bins are more than the limit of {MAX_BINS}")


def _check_names(names: Sequence[Word]) -> None:
    seen: set[str] = set()
    for name in names:
        if not name.text:
            raise name.error("a bin needs a name")
        if name.text in (OUTSIDE, NAN):
            raise name.error(
                f"the name {name.text!r} is reserved for values that fall in no bin",
                "Choose another name.",
            )
        if name.text in seen:
            raise name.error(f"the name {name.text!r} is used twice")
        seen.add(name.text)


# A place on the line of values: (-1,) and (1,) are its ends, and (0, v, -1), (0, v, 0) and
# (0, v, 1) lie just below v, on it and just above it.
_Place = tuple[Any, ...]


def _ends(span: Range) -> tuple[_Place, _Place]:
    start = (-1,) if span.low is None else (0, sort_key(span.low), 1 - span.includes_low)
    end = (1,) if span.high is None else (0, sort_key(span.high), span.includes_high - 1)
    return start, end


def _stretches(item: Bin) -> set[tuple[_Place, _Place]]:
    if isinstance(item, Range):
        return {_ends(item)}
    return {((0, sort_key(value), 0),) * 2 for value in item.values}


def _check_disjoint(bins: Sequence[Bin], names: Sequence[Word]) -> None:
    stretches = sorted((*ends, i) for i, item in enumerate(bins) for ends in _stretches(item))
    for (_, end, one), (start, _, other) in pairwise(stretches):
        if start <= end:
            first, second = (names[i] for i in sorted((one, other)))
            raise second.error(
                f"the bins {first.text!r} and {second.text!r} overlap",
                "A value can belong to one bin only. A round bracket leaves its bound out.",
            )


def bins_of(rule: Rule) -> tuple[Bin, ...]:
    """A rule's ranges and groups in written order; none where the data decides the levels."""
    if isinstance(rule, Cuts):
        return tuple(rule.ranges())
    return rule if isinstance(rule, tuple) else ()
