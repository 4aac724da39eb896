"""A scan as people read it: each pair once, and what was done to the columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pgdep.remedies import worded
from pgdep.rows.drivers import Driver
from pgdep.rows.measuring import Dependency

FALSE_DISCOVERY_RATE = 0.05
#: A weaker dependency is not worth a sentence, however certain it is.
SMALLEST_STRENGTH = 0.01
_NAMES_LISTED = 12


def is_significant(row: Dependency | Driver) -> bool:
    """Whether chance is ruled out, allowing for the number of pairs tested."""
    return row.q_value is not None and row.q_value <= FALSE_DISCOVERY_RATE


def is_notable(row: Dependency) -> bool:
    """Whether a dependency is both real and large enough to mention."""
    return is_significant(row) and (row.strength or 0) >= SMALLEST_STRENGTH


def pair_notes(row: Dependency) -> list[dict[str, Any]]:
    """A row's notes, without those that advise an option, which `Overview` gives once."""
    return [note for note in row.notes or () if "options" not in note]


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
        self.pairs = list(stronger.values())

    def scope(self) -> str:
        """How many rows were read and pairs tested."""
        scope = f"Rows: {max((row.n or 0 for row in self.rows), default=0):,}"
        for row in self.rows[:1]:
            if row.sample is not None:
                scope += f", a {row.sample * 100:g}% sample"
            if row.given:
                scope += f", within each value of {row.given}"
        return (
            f"{scope}. Pairs tested: {len(self.pairs):,}, of which "
            f"{sum(map(is_significant, self.pairs)):,} beyond chance "
            f"(q_value <= {FALSE_DISCOVERY_RATE})."
        )

    def remarks(self) -> list[str]:
        """The columns that were binned or left out, and options that may help."""
        binned = {row.x for row in self.rows if row.x_bins}
        binning = [f"Binned: {listed(binned)}."] if binned else []
        return [*binning, *self._untested(), *self._advice()]

    def _advice(self) -> Iterable[str]:
        notes = (note for row in self.pairs for note in row.notes or () if "options" in note)
        return dict.fromkeys(worded(note["text"], note["options"]) for note in notes)

    def _untested(self) -> Iterator[str]:
        tested = {name for row in self.pairs for name in (row.x, row.y)}
        left_out = {row.x for row in self.rows} - tested
        notes = [note for row in self.rows for note in row.notes or ()]
        for code, reason in (("identifier", "too many values"), ("document", "JSON objects")):
            if names := {note["values"]["column"] for note in notes if note["code"] == code}:
                left_out -= names
                yield f"Left out ({reason}): {listed(names)}."
        for status, reason in (("key_x", "every value differs"), ("constant_x", "one value only")):
            if names := left_out & {row.x for row in self.rows if row.status == status}:
                left_out -= names
                yield f"Left out ({reason}): {listed(names)}."
        large = (row for row in self.rows if row.status == "too_large" and row.x < row.y)
        if names := {f"{row.x} with {row.y}" for row in large}:
            yield f"Left out (too many combinations): {listed(names)}."
        if left_out:
            yield f"Left out (scan --format csv says why): {listed(left_out)}."
