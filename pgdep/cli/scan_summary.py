"""A scan as people read it: each pair once, and what was done to the columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pgdep.cli.output import Output
from pgdep.client.measuring import Dependency
from pgdep.results import Result, Row

_FALSE_DISCOVERY_RATE = 0.05
_NAMES_LISTED = 12
_LEGEND = (
    "mu is how well x predicts y: 0 is no better than chance, 1 is always. "
    "mu_reverse is how well y predicts x."
)


@dataclass(frozen=True, repr=False)
class _Pair(Row):
    leading = ("x", "y", "mu", "mu_reverse", "p_value", "n", "unit", "note")
    spare = ("n", "unit", "mu_reverse")

    x: str
    y: str
    mu: float | None
    mu_reverse: float | None
    p_value: float | None
    log10_p: float | None
    n: int | None
    unit: str | None
    note: str | None


def show_scan(out: Output, rows: Result[Dependency]) -> None:
    """CSV and JSON hold every row. A table holds each tested pair in its stronger direction."""
    if out.format != "table" or not rows:
        out.show(rows)
        return
    stronger: dict[frozenset[str], Dependency] = {}
    for row in rows:
        if row.status == "ok":
            stronger.setdefault(frozenset((row.x, row.y)), row)
    tested = list(stronger.values())
    remarks = [*_scope(rows, tested), *_untested(rows, tested)]
    if not tested:
        out.say(*remarks)
        return
    n_varies = len({row.n for row in tested}) > 1
    out.show(Result(_Pair, (_pair(row, n_varies) for row in tested)), "", _LEGEND, *remarks)


def _is_significant(row: Dependency) -> bool:
    return row.q_value is not None and row.q_value <= _FALSE_DISCOVERY_RATE


def _pair(row: Dependency, with_n: bool) -> _Pair:
    doubt = None if _is_significant(row) else "This could be chance."
    note = " ".join(filter(None, (doubt, row.note))) or None
    n = row.n if with_n else None
    return _Pair(row.x, row.y, row.mu, row.mu_reverse, row.p_value, row.log10_p, n, row.unit, note)


def _scope(rows: Sequence[Dependency], tested: Sequence[Dependency]) -> Iterator[str]:
    scope = f"Rows: {max(row.n or 0 for row in rows):,}"
    if rows[0].sample is not None:
        scope += f", a {rows[0].sample * 100:g}% sample"
    if rows[0].given:
        scope += f", within each value of {rows[0].given}"
    yield (
        f"{scope}. Pairs tested: {len(tested):,}, of which {sum(map(_is_significant, tested)):,} "
        f"beyond chance (q_value <= {_FALSE_DISCOVERY_RATE})."
    )
    if binned := {row.x for row in rows if row.x_bins}:
        yield f"Binned: {_listed(binned)}."


def _untested(rows: Sequence[Dependency], tested: Sequence[Dependency]) -> Iterator[str]:
    left_out = {row.x for row in rows} - {name for row in tested for name in (row.x, row.y)}
    for status, reason in (("key_x", "every value differs"), ("constant_x", "one value only")):
        if names := left_out & {row.x for row in rows if row.status == status}:
            left_out -= names
            yield f"Left out ({reason}): {_listed(names)}."
    if left_out:
        yield f"Left out (--format csv says why): {_listed(left_out)}."


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    rest = len(ordered) - _NAMES_LISTED
    return ", ".join(ordered[:_NAMES_LISTED]) + (f" and {rest} more" if rest > 0 else "")
