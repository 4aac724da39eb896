"""Leaves out the rows of a text file that are not data, and says so."""

from __future__ import annotations

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from pgdep.errors import BadInput
from pgdep.figures import counted
from pgdep.files.names import tidy
from pgdep.files.reading import Notify, quoted

# A footer is a few last rows, which are mostly empty. Its first cell is unlike all above: a label
# with a colon, an aside in brackets, a rule, or a longer phrase.
_FOOTER = r"""
    WITH judged AS (
        SELECT rowid AS place, c0, 2 * list_count({row}) <= len({row}) AS is_sparse,
               regexp_matches(c0, '\pL: .|^\(.* .*\)$|^[^\pL\pN]{{3}}') AS is_remark
        FROM cells
    ), body AS (
        SELECT max(place) AS last, max(length(c0)) AS longest, bool_or(is_remark) AS has_remarks
        FROM judged WHERE NOT is_sparse
    )
    SELECT place, c0 FROM judged, body
    WHERE place > last AND (SELECT count(*) FROM judged WHERE place > last) <= 20
      AND (is_remark AND NOT has_remarks
           OR regexp_matches(c0, '\pL\pL.* ') AND length(c0) > longest)
    ORDER BY place LIMIT 1
"""
# A second header has no digit where the others do, and each of its cells is out of place: its
# column has it nowhere else, and holds numbers or a few categories.
_IS_SECOND_HEADER = r"""
    WITH cell_by_cell AS (
        UNPIVOT (SELECT rowid = $1 AS is_first, * FROM cells)
        ON COLUMNS(* EXCLUDE (is_first)) INTO NAME field VALUE cell
    ), fields AS (
        SELECT field, any_value(cell) FILTER (is_first) AS top,
               avg(regexp_matches(cell, '\d')::INT) FILTER (NOT is_first) > 0.9 AS has_digits,
               count(*) >= 5 * count(DISTINCT cell) AS repeats
        FROM cell_by_cell GROUP BY field
    )
    SELECT bool_or(has_digits) AND bool_and(top IS NULL OR (
               (has_digits OR repeats OR NOT regexp_matches(top, '\pL'))
               AND NOT EXISTS (SELECT 1 FROM cell_by_cell AS other
                               WHERE other.field = fields.field AND cell = top AND NOT is_first)))
    FROM fields
"""


def drop_other_rows(
    duck: DuckDBPyConnection, headings: Sequence[str], fields: Sequence[str], notify: Notify
) -> None:
    """Delete empty rows, repeated and second headers, a footer and a total from `cells`."""

    def delete(condition: str, *values: object) -> int:
        return int(duck.execute(f"DELETE FROM cells WHERE {condition}", values).fetchall()[0][0])

    row, first_value = f"[{', '.join(fields)}]", f"coalesce({', '.join(fields)})"
    if count := delete(f"{first_value} IS NULL"):
        notify(f"Left out {counted(count, 'row')} with no values.")
    header = [tidy(heading) or None for heading in headings]
    is_header = f"c0 IS NOT DISTINCT FROM $1 AND {row} IS NOT DISTINCT FROM $2"
    if count := delete(is_header, header[0], header):
        notify(f"Left out {counted(count, 'repeat')} of the header.")
    for place, text in duck.execute(_FOOTER.format(row=row)).fetchall():
        count = delete("rowid >= $1", place)
        notify(f"Left out a footer of {counted(count, 'row')}, starting with {quoted(text)}.")
    # Several such rows are data.
    totals = f"FROM cells WHERE regexp_full_match({first_value}, '(?i)(grand )?totals?:?')"
    only_total = f"(SELECT min(rowid) {totals} HAVING count(*) = 1)"
    if delete(f"rowid = (SELECT max(rowid) FROM cells) AND rowid = {only_total}"):
        notify("Left out the last row, which is a total.")
    first = duck.execute(f"SELECT rowid, concat_ws(', ', {', '.join(fields)}) FROM cells LIMIT 1")
    place, text = first.fetchone() or (None, None)
    if text is None:
        raise BadInput("the file has a header but no rows")
    if (
        not any(map(str.isdigit, text))
        and duck.execute(_IS_SECOND_HEADER, [place]).fetchall()[0][0]
    ):
        delete("rowid = $1", place)
        notify(f"Left out the first row, which is a second header or units: {quoted(text)}.")
