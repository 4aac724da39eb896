"""A scan as people read it: each pair once, and what was done to the columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pgdep.display import number
from pgdep.remedies import worded
from pgdep.rows.measuring import Dependency

FALSE_DISCOVERY_RATE = 0.05
#: A weaker dependency is not worth a sentence, however certain it is.
SMALLEST_MU = 0.01
_NAMES_LISTED = 12
_NEAR_KEYS_DESCRIBED = 3


def is_significant(row: Dependency) -> bool:
    """Whether chance is ruled out, allowing for the number of pairs tested."""
    return row.q_value is not None and row.q_value <= FALSE_DISCOVERY_RATE


def is_notable(row: Dependency) -> bool:
    """Whether a dependency is both real and large enough to mention."""
    return is_significant(row) and (row.mu or 0) >= SMALLEST_MU


def is_near_key(row: Dependency) -> bool:
    """Whether x's values hardly repeat, so that a high mu says little about a new row."""
    return (row.x_levels or 0) > max(100, (row.n or 0) / 3)


def pair_notes(row: Dependency) -> list[dict[str, Any]]:
    """A row's notes, without those that advise an option, which `Overview` gives once."""
    return [note for note in row.notes or () if "options" not in note]


def pair_note(row: Dependency) -> str:
    """The text of `pair_notes`."""
    return " ".join(note["text"] for note in pair_notes(row))


def listed(names: Iterable[str]) -> str:
    """Names in order, the first few if there are many."""
    ordered = sorted(names)
    rest = len(ordered) - _NAMES_LISTED
    return ", ".join(ordered[:_NAMES_LISTED]) + (f" and {rest} more" if rest > 0 else "")


class Overview:
    """What a person needs of a scan's rows, which come strongest first."""

    def __init__(self, rows: Sequence[Dependency]) -> None:
        self.rows = rows
        stronger: dict[frozenset[str], Dependency] = {}
        for row in rows:
            if row.status == "ok":
                stronger.setdefault(frozenset((row.x, row.y)), row)
        #: Each tested pair in its stronger direction.
        self.tested = list(stronger.values())
        #: The same without near keys as x, which would crowd out all else.
        self.pairs = [row for row in self.tested if not is_near_key(row)] or self.tested

    def scope(self) -> str:
        """How many rows were read and pairs tested."""
        scope = f"Rows: {max((row.n or 0 for row in self.rows), default=0):,}"
        for row in self.rows[:1]:
            if row.sample is not None:
                scope += f", a {row.sample * 100:g}% sample"
            if row.given:
                scope += f", within each value of {row.given}"
        return (
            f"{scope}. Pairs tested: {len(self.tested):,}, of which "
            f"{sum(map(is_significant, self.tested)):,} beyond chance "
            f"(q_value <= {FALSE_DISCOVERY_RATE})."
        )

    def remarks(self) -> list[str]:
        """The columns that were set aside, binned or left out, and options that may help."""
        binned = {row.x for row in self.rows if row.x_bins}
        binning = [f"Binned: {listed(binned)}."] if binned else []
        return [*self._near_keys(), *binning, *self._untested(), *self._advice()]

    def _near_keys(self) -> Iterator[str]:
        if len(self.pairs) == len(self.tested):
            return
        by_column: dict[str, list[Dependency]] = {}
        for row in filter(is_near_key, self.tested):
            by_column.setdefault(row.x, []).append(row)
        for name, rows in list(by_column.items())[:_NEAR_KEYS_DESCRIBED]:
            remark = f"Set aside, as its {rows[0].x_levels:,} values seldom repeat: {name}."
            if best := [f"{row.y} ({number(row.mu or 0)})" for row in rows if is_notable(row)]:
                remark += f" Where they do, they predict {', '.join(best[:3])}."
            yield remark
        if others := list(by_column)[_NEAR_KEYS_DESCRIBED:]:
            yield f"Set aside likewise: {listed(others)}."

    def _advice(self) -> Iterable[str]:
        notes = (note for row in self.tested for note in row.notes or () if "options" in note)
        return dict.fromkeys(worded(note["text"], note["options"]) for note in notes)

    def _untested(self) -> Iterator[str]:
        tested = {name for row in self.tested for name in (row.x, row.y)}
        left_out = {row.x for row in self.rows} - tested
        for status, reason in (("key_x", "every value differs"), ("constant_x", "one value only")):
            if names := left_out & {row.x for row in self.rows if row.status == status}:
                left_out -= names
                yield f"Left out ({reason}): {listed(names)}."
        if left_out:
            yield f"Left out (scan --format csv says why): {listed(left_out)}."
