"""A table's own figures and ranges, as people read them."""

import math
import re

UPPER_ENDS = "A range includes its upper end, and not its lower."

_EDGE = r"((?:[-\d]|[Ii]nfinity)[^,]*)"
_RANGE = re.compile(rf"\((?:{_EDGE}?,{_EDGE}\]|{_EDGE},\))")
_MIDNIGHT = re.compile(r"T00:00:00(\+00:00)?$")


def amount(value: float, beside: float = 0) -> str:
    """A quantity to three digits or to the whole number, but no finer than one `beside` it."""
    size = max(abs(value), abs(beside))
    if not 1e-4 <= size < 1e15:
        return f"{value:z#.3g}"
    return f"{value:z,.{max(0, 2 - math.floor(math.log10(float(f'{size:.3g}'))))}f}"


def percent(share: float) -> str:
    """A share that is never rounded to all or to none."""
    if 0 < share < 0.00001:
        return "<0.001%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def is_cut(bins: str | None) -> bool:
    """Whether a result's bins are a list of cut points. Other bins have names."""
    return (bins or "").startswith("[")


def range_in_words(label: str) -> str:
    """The words for a label that cut points give. Any other stays as it is."""
    if not (found := _RANGE.fullmatch(label)):
        return label
    low, high, last = (edge and _edge(edge) for edge in found.groups())
    return f"over {last}" if last else f"{low} to {high}" if low else f"up to {high}"


def _edge(cut: str) -> str:
    # Four digits may be a year.
    return f"{int(cut):,}" if re.fullmatch(r"-?\d{5,}", cut) else _MIDNIGHT.sub("", cut)
