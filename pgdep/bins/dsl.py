"""The parser of the bins language."""

import re

from pgdep.bins import rules
from pgdep.bins.errors import BinsError
from pgdep.bins.rules import Entry, Rule
from pgdep.bins.values import Word

_EXAMPLE = "Bins look like this: none: 0; low: (0, 3]; high: > 3"
_BLANKS = re.compile(r"[^\S\n]*")
_SPACE = re.compile(r"\s*")
_SEPARATORS = re.compile(r"[;\s]*")
_QUOTED = re.compile(r""""(?:[^"]|"")*+"|'(?:[^']|'')*+'""")
_BARE_NAME = re.compile(r"[^:;\n]+")
_BARE_VALUE = re.compile(r"""[^,;\n()\[\]{}<>="]+""")
# A colon outside a time of day means that a separator is missing before the next name.
_STRAY_COLON = re.compile(r"(?<!\d):|:(?!\d\d)")
_STARTS_WITH_TIMESTAMP = re.compile(r"""(\[|cuts\s*\()?\s*["']?\d{4}-\d\d-\d\d[^:;]*:\d\d""")
_QUANTILES = re.compile(r"quantiles\s*\(\s*([^\s()]+)\s*\)|([+-]?[\d.]+)(?:\s+quantiles)?", re.I)
_CUTS = re.compile(r"\[|cuts\s*\(", re.I)
_COMPARISON = re.compile(r"[<>]=?")
_LOW_END = re.compile(r"-inf(inity)?", re.I)
_HIGH_END = re.compile(r"\+?inf(inity)?", re.I)


def parse(text: str) -> Rule:
    """Read a whole spec."""
    spec = text.strip()
    reader = _Reader(text)
    reader.take(_SPACE)
    if spec.lower() in (rules.NO_BINS, *rules.DATE_PARTS):
        return spec.lower()
    if match := _QUANTILES.fullmatch(spec):
        group = match.lastindex or 0
        return rules.quantiles(Word(match[group], position=reader.position + match.start(group)))
    if _is_cut_list(spec):
        return rules.cuts(reader.cut_points())
    return rules.named(reader.entries())


def parse_range(name: Word, text: str) -> Entry:
    """Read one range in PostgreSQL's notation."""
    reader = _Reader(text)
    entry = reader.interval(name)
    reader.finish()
    return entry


def _is_cut_list(spec: str) -> bool:
    if _STARTS_WITH_TIMESTAMP.match(spec):
        return True
    return ":" not in spec and bool(_CUTS.match(spec) or re.match(r"[+-]?[\d.]", spec))


class _Reader:
    """A position in the text, with a method for each phrase of the grammar."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.position)
        self.position = match.end() if match else self.position
        return match[0] if match else ""

    def peek(self) -> str:
        self.take(_BLANKS)
        return self.text[self.position : self.position + 1]

    def accept(self, symbols: str) -> str:
        symbol = self.peek()
        if not symbol or symbol not in symbols:
            return ""
        self.position += 1
        return symbol

    def expect(self, symbols: str) -> str:
        if symbol := self.accept(symbols):
            return symbol
        raise self.unexpected(" or ".join(map(repr, symbols)))

    def unexpected(self, wanted: str) -> BinsError:
        found = repr(self.peek()) if self.peek() else "the end"
        return BinsError(f"expected {wanted}, found {found}", hint=_EXAMPLE, position=self.position)

    def finish(self) -> None:
        self.take(_SEPARATORS)
        if self.peek():
            raise self.unexpected("the end")

    def word(self, bare: re.Pattern[str]) -> Word | None:
        first, start = self.peek(), self.position
        if first not in ("'", '"'):
            text = self.take(bare).rstrip()
            return Word(text, position=start) if text else None
        if not (text := self.take(_QUOTED)):
            raise BinsError("this quote is never closed", position=start)
        return Word(text[1:-1].replace(first * 2, first), quoted=True, position=start)

    def value(self) -> Word:
        word = self.word(_BARE_VALUE)
        if word is None:
            raise self.unexpected("a value")
        if not word.quoted and _STRAY_COLON.search(word.text):
            raise word.error("expected ';' between bins", "Quote a value that holds a colon.")
        if not word.quoted and word.text.lower() == "null":
            raise word.error("NULL stays NULL and cannot join a bin", "Quote it to mean the text.")
        return word

    def values(self, closing: str = "") -> list[Word]:
        words: list[Word] = []
        while not words or self.accept(","):
            if words or closing:
                self.take(_SPACE)
            words.append(self.value())
        if closing:
            self.take(_SPACE)
            self.expect(closing)
        return words

    def cut_points(self) -> list[Word]:
        opening = self.take(_CUTS)
        words = self.values({"": "", "[": "]", "(": ")"}[opening[-1:]])
        self.finish()
        return words

    def entries(self) -> list[Entry]:
        entries = []
        self.take(_SEPARATORS)
        while self.peek():
            entries.append(self.entry())
            if self.peek() and not self.accept(";\n"):
                raise self.unexpected("';' between bins")
            self.take(_SEPARATORS)
        return entries

    def entry(self) -> Entry:
        start = self.position
        name = self.word(_BARE_NAME)
        if name is None or not self.accept(":"):
            raise BinsError(
                "expected a name and ':'",
                hint=f"{_EXAMPLE}. Or give cut points, a number of quantiles, "
                f"{', '.join(rules.DATE_PARTS)} or {rules.NO_BINS}.",
                position=start,
            )
        if self.peek() in ("(", "["):
            return self.interval(name)
        if self.accept("{"):
            return Entry(name, self.values("}"))
        if operator := self.take(_COMPARISON):
            return self.one_sided(name, operator)
        self.accept("=")
        words = self.values()
        return Entry(name, words, bare=len(words) == 1)

    def one_sided(self, name: Word, operator: str) -> Entry:
        bound = self.value()
        ends = (bound, None) if operator[0] == ">" else (None, bound)
        return Entry(name, ends, "[]" if "=" in operator else "()")

    def interval(self, name: Word) -> Entry:
        opening = self.expect("([")
        low = self.bound(_LOW_END)
        self.expect(",")
        high = self.bound(_HIGH_END)
        return Entry(name, (low, high), opening + self.expect(")]"))

    def bound(self, open_end: re.Pattern[str]) -> Word | None:
        word = self.word(_BARE_VALUE)
        return None if word is None or open_end.fullmatch(word.text) else word
