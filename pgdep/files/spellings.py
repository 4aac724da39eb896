"""The ways in which files spell numbers, dates and truth values, as DuckDB macros."""

from __future__ import annotations

from typing import NamedTuple

SYMBOL = r"[\p{Sc}%]"
#: A unit in letters after a number, as in 12 kg and $1.25M.
SUFFIX = r" ?\pL+"

_MINUS = r"\x{2212}"
# No leading zero and at most 18 digits: anything else is a code.
_WHOLE = r"0|[1-9]\d{0,17}"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
_CLOCK_FORMATS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%n", "%I:%M:%S%p", "%I:%M%p", "%I:%M:%S.%n%p"]
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?)?"
_NAME = "[A-Za-z]{3,9}"
_CLEAR_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[ -]{_NAME}[ -](\d\d){{1,2}}|{_NAME} \d\d?,? \d{{4}}"
)
_CLEAR_DAY_FORMATS = ["%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %m %d"]
_MONTH = rf"(19|20)\d\d-\d\d|{_NAME}[ -]\d{{4}}"
_SLASHED_DAY = r"\d\d?/\d\d?/(\d\d){1,2}|\d\d?-\d\d?-\d{4}"
_DOTTED_DAY = r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"


class Spelling(NamedTuple):
    """One way to read a column."""

    name: str
    postgres_type: str
    #: An expression over `cell`, NULL where the cell is not spelled this way.
    body: str
    #: The spelling that reads some of the same cells differently.
    rival: str | None = None

    @property
    def macro(self) -> str:
        return f"as_{self.name}"


def _number(point: str, grouping: str) -> str:
    """Yields text, not a float, so that long whole numbers keep every digit."""
    whole = rf"([1-9]\d{{0,2}}([{grouping}'' ]\d{{3}})+|{_WHOLE})"
    fraction = rf"[{point}]\d+([eE][+-]?\d\d?)?"
    digits = rf"({whole}({fraction}|[eE][+-]\d\d?)?|{fraction})"
    amount = f"({SYMBOL} ?-?)?{digits}( ?{SYMBOL}|{SUFFIX})?"
    signed = rf"[-+{_MINUS}]?{amount}|({SYMBOL} ?)?\({amount}\)|{amount}-"
    return rf"""CASE
        WHEN regexp_full_match(cell, '-?({_WHOLE})([{point}]\d+([eE]-\d+)?)?|[-+]?(?i:inf(inity)?)')
        THEN replace(cell, ',', '.')
        WHEN regexp_full_match(cell, '{signed}')
        THEN if(regexp_matches(cell, '^\D*[-{_MINUS}(]|-$'), '-', '') || replace(
            regexp_replace(regexp_extract(cell, '{digits}'), '[{grouping}'' ]', '', 'g'), ',', '.')
        WHEN regexp_full_match(cell, '\p{{Sc}} *-|- *\p{{Sc}}') THEN '0'
    END"""


def _clock(text: str) -> str:
    return f"try_strptime(upper(replace({text}, ' ', '')), {_CLOCK_FORMATS})::TIME"


def _day_and_clock(day_pattern: str, formats: list[str]) -> str:
    day = f"regexp_replace(regexp_extract(cell, '^({day_pattern})'), '[-/., ]+', ' ', 'g')"
    clock = f"coalesce(nullif(regexp_extract(cell, '{_CLOCK}$'), ''), '0:00')"
    return f"""
        WHEN regexp_full_match(cell, '({day_pattern})((T|,? ){_CLOCK})?')
        THEN try_strptime({day}, {formats})::DATE + {_clock(clock)}
    """


def _moment(day_pattern: str, order: str) -> str:
    """Yields a timestamp; one with an offset is converted to UTC."""
    return rf"""CASE
        WHEN regexp_full_match(cell, '{_ISO}')
        THEN try_cast(regexp_replace(cell, ' ([-+Z])', '\1') AS TIMESTAMPTZ)::TIMESTAMP
        {_day_and_clock(_CLEAR_DAY, _CLEAR_DAY_FORMATS)}
        {_day_and_clock(_MONTH, ["%Y %m", "%b %Y", "%B %Y"])}
        {_day_and_clock(day_pattern, [f"{order} %y", f"{order} %Y"])}
    END"""


_TIME = f"CASE WHEN regexp_full_match(cell, '{_CLOCK}') THEN {_clock('cell')} END"
_TRUTH = "CASE lower(cell) WHEN 'true' THEN true WHEN 'false' THEN false END"

SPELLINGS = (
    Spelling("point", "float8", _number(".", ","), rival="comma"),
    Spelling("comma", "float8", _number(",", "."), rival="point"),
    Spelling("dmy", "timestamp", _moment(f"{_SLASHED_DAY}|{_DOTTED_DAY}", "%d %m"), rival="mdy"),
    Spelling("mdy", "timestamp", _moment(_SLASHED_DAY, "%m %d"), rival="dmy"),
    Spelling("time", "time", _TIME),
    Spelling("truth", "boolean", _TRUTH),
)
