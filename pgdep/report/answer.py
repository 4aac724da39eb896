"""The top of a page with a target: its drivers, their charts, and false leads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgdep.figures import amount, percent
from pgdep.overview import SMALLEST_STRENGTH, is_significant
from pgdep.report.words import NOTICEABLE, Label, in_words
from pgdep.rows.drivers import Driver, LeadingValue, Segment

_MOST_CHARTS = 6
_MOST_BARS = 12
_MOST_BARS_IN_ORDER = 24
_LEAST_ROWS = 10
_NO_ANSWER = {
    "empty": "No row has a value of {}, so there is nothing to predict.",
    "constant_y": "{} has only one value, so there is nothing to predict.",
    "key_y": "{} is different in every row, so nothing can predict it.",
}


class Bar(NamedTuple):
    """The target's mean or rate among the n rows with one value of a driver."""

    label: Label
    n: int
    value: float


@dataclass
class Answer:
    """What predicts the target."""

    target: str
    drivers: Sequence[Driver]
    segments: Sequence[Segment] = ()
    #: By driver, in the order of its values.
    bars: dict[str, list[Bar]] = field(default_factory=dict)

    @property
    def leading(self) -> list[Driver]:
        """The real and distinct drivers, strongest first. Faint ones count if all are faint."""
        real = [
            row
            for row in filter(is_significant, self.drivers)
            if not (row.leak or row.identifier or row.same_as)
        ]
        return [row for row in real if (row.strength or 0) >= SMALLEST_STRENGTH] or real[:3]

    @property
    def charted(self) -> list[Driver]:
        """The drivers that get a chart."""
        return self.leading[:_MOST_CHARTS]

    @property
    def leaks(self) -> list[Driver]:
        """The columns that may be derived from the target."""
        return [row for row in self.drivers if row.leak]

    @property
    def false_leads(self) -> list[Driver]:
        """The columns that pass only a test that takes the rows to be independent."""
        return [
            row
            for row in self.drivers
            if not is_significant(row) and not row.identifier and _notes(row, "significant_by_rows")
        ]

    @property
    def rows_without_target(self) -> int:
        """How many rows were left out for a missing target."""
        notes = (note for row in self.drivers[:1] for note in _notes(row, "null_targets"))
        return sum(note["values"]["rows"] for note in notes)

    @property
    def y_value(self) -> str | None:
        """The value whose rate the charts show. None if they show the target's mean."""
        return self._basis["y_value"] if self._basis and "mean" not in self._basis else None

    @property
    def overall(self) -> float | None:
        """That rate or mean in all rows. None if no value of a driver stands out."""
        return self._basis and self._basis.get("overall_mean", self._basis["overall_rate"])

    @property
    def measured(self) -> str:
        """What the charts show."""
        if self.y_value is None:
            return f"The average {self.target}"
        return f"How often {self.target} is {in_words(self.y_value, self.drivers[0].y_bins)}"

    def written(self, value: float, bars: Sequence[Bar] = ()) -> str:
        """A figure of the charts, with the decimals of the largest among `bars`."""
        if self.y_value is not None:
            return percent(value)
        return amount(value, beside=max((abs(bar.value) for bar in bars), default=0))

    def sentence(self) -> str:
        """The answer in brief."""
        statuses = [row.status for row in self.drivers]
        if not self.charted:
            reasons = (text for status, text in _NO_ANSWER.items() if status in statuses)
            reason = next(reasons, "No ordinary column predicts {} beyond chance.")
            return reason.format(self.target)
        first, *others = self.charted[:3]
        names = " and ".join(row.x for row in others)
        following = f", followed by {names}" if others else ""
        doubt = "" if (first.strength or 0) >= NOTICEABLE else " Even that one is weak."
        return f"{first.x} is the best predictor of {self.target}{following}.{doubt}"

    def chart(self, driver: Driver) -> list[Bar]:
        """A driver's bars. Of many, the highest and the lowest. Numbers stay in their order."""
        bars = self.bars.get(driver.x, [])
        bars = [bar for bar in bars if bar.n >= _LEAST_ROWS] or bars
        has_order = driver.x_bins or all(map(_is_number, bars))
        most = _MOST_BARS_IN_ORDER if has_order else _MOST_BARS
        ranked = sorted(bars, key=lambda bar: -bar.value)
        del ranked[most // 2 : max(most // 2, len(ranked) - most // 2)]
        return [bar for bar in bars if bar in ranked] if has_order else ranked

    def scale(self) -> tuple[float, float]:
        """The lowest value and the range of the one scale that all charts share."""
        values = [0, *(bar.value for row in self.charted for bar in self.chart(row))]
        return min(values), (max(values) - min(values)) or 1

    def widest_figure(self) -> int:
        """In characters. The charts leave the same room for all, so that their bars compare."""
        bars = [bar for row in self.charted for bar in self.chart(row)]
        texts = (text for bar in bars for text in (f"{bar.n:,}", self.written(bar.value)))
        return max(map(len, ["Average", *texts]))

    @property
    def _basis(self) -> LeadingValue | None:
        return next((value for row in self.charted for value in row.leading_values or ()), None)


def _is_number(bar: Bar) -> bool:
    return bar.label is None or bar.label.lstrip("-").replace(".", "", 1).isdecimal()


def _notes(row: Driver, code: str) -> list[dict[str, Any]]:
    return [note for note in row.notes or () if note["code"] == code]
