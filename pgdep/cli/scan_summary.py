"""Prints a scan."""

from __future__ import annotations

from dataclasses import dataclass

from pgdep.cli.output import Output
from pgdep.overview import Overview, is_significant, pair_notes
from pgdep.results import Result, Row
from pgdep.rows.measuring import Dependency

_LEGEND = (
    "strength is how well x predicts y, from 0 (chance) to 1. reverse is how well y predicts x."
)


@dataclass(frozen=True, repr=False)
class _Pair(Row):
    leading = ("x", "y", "strength", "reverse", "p_value", "n", "note")
    spare = ("n",)

    x: str
    y: str
    strength: float | None
    reverse: float | None
    p_value: float | None
    n: int | None
    note: str | None


def show_scan(out: Output, rows: Result[Dependency]) -> None:
    """CSV and JSON hold every row. A table holds each tested pair in its stronger direction."""
    if out.format != "table" or not rows:
        out.show(rows)
        return
    overview = Overview(rows)
    remarks = [overview.scope(), *overview.remarks()]
    if not overview.pairs:
        out.say(*remarks)
        return
    n_varies = len({row.n for row in overview.pairs}) > 1
    pairs = Result(_Pair, (_pair(row, n_varies) for row in overview.pairs))
    out.show(pairs, "", _LEGEND, *remarks)


def _pair(row: Dependency, with_n: bool) -> _Pair:
    doubts = [] if is_significant(row) else [{"text": "This could be chance."}]
    notes = [*doubts, *pair_notes(row)]
    note = " ".join(each["text"] for each in notes) or None
    n = row.n if with_n else None
    x, y = (
        f"{name} (binned)" if bins else name
        for name, bins in ((row.x, row.x_bins), (row.y, row.y_bins))
    )
    return _Pair(x, y, row.strength, row.strength_reverse, row.p_value, n, note, notes=notes)
