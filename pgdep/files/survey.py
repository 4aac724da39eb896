"""Counts how well each spelling fits each column, over every row of the file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from pgdep.files.spellings import SPELLINGS, SUFFIX, SYMBOL, Spelling

_FEW_LEVELS = 50
#: A column has no more ways than this to say "no value".
MOST_MARKERS = 5

# A narrower type for a spelling's values, and when one value allows it.
_NARROWER = {
    "float8": ("bigint", "abs({0}::DOUBLE) < 1e18 AND {0}::DOUBLE = floor({0}::DOUBLE)"),
    "timestamp": ("date", "{0} = {0}::DATE"),
}


@dataclass(frozen=True)
class Fit:
    """What one spelling makes of one column."""

    spelling: Spelling
    postgres_type: str
    #: The rows and the different values that it reads.
    rows: int
    levels: int
    #: The rows that it cannot read, and the commonest of their values.
    stray_rows: int
    strays: Sequence[str]
    #: Whether one of those is all digits, as the code 007 is.
    has_code: bool
    #: The first value that its rival reads differently.
    disputed: str | None
    #: Whether every date falls on the same day of its month.
    is_monthly: bool
    #: Whether a cast reads every cell in the same way.
    is_plain: bool


@dataclass(frozen=True)
class Survey:
    """What one column holds."""

    #: The values, if they are few.
    labels: Sequence[str]
    #: Of its numbers. A number without a suffix has an empty one.
    symbols: Sequence[str]
    suffixes: Sequence[str]
    #: Whether all numbers could be a spreadsheet's for days, from 1954 to 2064.
    like_serial_days: bool
    fits: Mapping[str, Fit]


def survey(duck: DuckDBPyConnection) -> dict[str, Survey]:
    """A survey of each field of the table `cells` that has any value."""
    for spelling in SPELLINGS:
        duck.execute(f"CREATE MACRO {spelling.macro}(cell) AS {spelling.body}")
    rows = duck.execute(
        f"""
        WITH levels AS (
            SELECT field, cell, count(*) AS n, min(position) AS position
            FROM (UNPIVOT (SELECT rowid AS position, * FROM cells)
                  ON COLUMNS(* EXCLUDE (position)) INTO NAME field VALUE cell)
            GROUP BY field, cell
        ), readings AS MATERIALIZED (
            SELECT *, {", ".join(f"{each.macro}(cell) AS {each.macro}" for each in SPELLINGS)}
            FROM levels
        )
        SELECT field,
               if(count(*) <= {_FEW_LEVELS}, arg_min(cell, position, {_FEW_LEVELS}), []),
               list(DISTINCT regexp_extract(cell, '{SYMBOL}'))
                   FILTER (is_number AND regexp_matches(cell, '{SYMBOL}')),
               list(DISTINCT trim(regexp_extract(cell, '[0-9]({SUFFIX})[-)]?$', 1)))
                   FILTER (is_number),
               bool_and(cell SIMILAR TO '[2-5][0-9]{{4}}') FILTER (is_number),
               {", ".join(map(_fit_summary, SPELLINGS))}
        FROM (SELECT *, coalesce(as_point, as_comma) IS NOT NULL AS is_number FROM readings)
        GROUP BY field
        """
    ).fetchall()
    return {
        field: Survey(
            labels,
            sorted(symbols or ()),
            sorted(suffixes or ()),
            bool(like_days),
            {each.name: Fit(each, **fit) for each, fit in zip(SPELLINGS, fits, strict=True)},
        )
        for field, labels, symbols, suffixes, like_days, *fits in rows
    }


def _fit_summary(spelling: Spelling) -> str:
    value, rival = spelling.macro, f"as_{spelling.rival or spelling.name}"
    narrower, allows = _NARROWER.get(spelling.postgres_type, (None, "false"))
    kind = spelling.postgres_type
    same_day = f"min(day({value})) = max(day({value}))" if kind == "timestamp" else "false"
    return f"""{{
        'postgres_type': if(bool_and({allows.format(value)}),
                            '{narrower}', '{kind}'),
        'rows': coalesce(sum(n) FILTER ({value} IS NOT NULL), 0),
        'levels': count({value}),
        'stray_rows': coalesce(sum(n) FILTER ({value} IS NULL), 0),
        'strays': coalesce(arg_min(cell, position - (n::BIGINT << 32), {MOST_MARKERS + 1})
                           FILTER ({value} IS NULL), []),
        'has_code': count(*) FILTER ({value} IS NULL AND cell SIMILAR TO '\\d+') > 0,
        'disputed': arg_min(cell, position) FILTER ({value} <> {rival}),
        'is_monthly': {same_day},
        'is_plain': bool_and(try_cast(cell AS {kind}) IS NOT DISTINCT FROM {value}::{kind})
    }}"""
