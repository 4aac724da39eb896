"""Counts how well each spelling fits each column, over every row of the file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from duckdb import DuckDBPyConnection

from pgdep.files.spellings import MISSING, SPELLINGS, UNIT, Spelling

_FEW_LEVELS = 50

# A narrower type for a spelling's values, and when one value allows it.
_NARROWER = {
    "float8": ("bigint", "abs({0}::DOUBLE) < 1e18 AND {0}::DOUBLE = floor({0}::DOUBLE)"),
    "timestamp": ("date", "{0} = {0}::DATE"),
}


@dataclass(frozen=True)
class Fit:
    """What one spelling makes of one column."""

    spelling: Spelling
    rows: int
    postgres_type: str
    #: The first value that it cannot read.
    stray: str | None
    #: The first value that its rival reads differently.
    disputed: str | None


@dataclass(frozen=True)
class Survey:
    """What one column holds."""

    #: Rows with a value, apart from those that may mean "no value".
    rows: int
    missing_rows: int
    missing_example: str | None
    levels: int
    #: The values, if they are few.
    labels: Sequence[str]
    units: Sequence[str]
    #: Whether all values could be a spreadsheet's numbers for days, from 1954 to 2064.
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
            SELECT *, regexp_full_match(cell, $markers) AS missing,
                   {", ".join(f"{each.macro}(cell) AS {each.macro}" for each in SPELLINGS)}
            FROM levels
        )
        SELECT field,
               {{'rows': coalesce(sum(n) FILTER (NOT missing), 0),
                 'missing_rows': coalesce(sum(n) FILTER (missing), 0),
                 'missing_example': arg_min(cell, position) FILTER (missing),
                 'levels': count(*),
                 'like_serial_days': bool_and(missing OR cell SIMILAR TO $serial_day),
                 'labels': if(count(*) <= {_FEW_LEVELS},
                              arg_min(cell, position, {_FEW_LEVELS}), []),
                 'units': list(DISTINCT regexp_extract(cell, $unit))
                          FILTER (regexp_matches(cell, $unit))}},
               {", ".join(map(_fit_summary, SPELLINGS))}
        FROM readings
        GROUP BY field
        """,
        {"markers": MISSING, "unit": UNIT, "serial_day": r"[2-5]\d{4}"},
    ).fetchall()
    return {field: _survey(column, fits) for field, column, *fits in rows}


def _fit_summary(spelling: Spelling) -> str:
    value, rival = spelling.macro, f"as_{spelling.rival or spelling.name}"
    narrower, allows = _NARROWER.get(spelling.postgres_type, (None, "false"))
    return f"""{{
        'rows': coalesce(sum(n) FILTER ({value} IS NOT NULL), 0),
        'postgres_type': if(bool_and({allows.format(value)}),
                            '{narrower}', '{spelling.postgres_type}'),
        'stray': arg_min(cell, position) FILTER ({value} IS NULL AND NOT missing),
        'disputed': arg_min(cell, position) FILTER ({value} <> {rival})
    }}"""


def _survey(column: dict[str, Any], fits: Sequence[dict[str, Any]]) -> Survey:
    return Survey(
        **{**column, "units": column["units"] or []},
        fits={each.name: Fit(each, **fit) for each, fit in zip(SPELLINGS, fits, strict=True)},
    )
