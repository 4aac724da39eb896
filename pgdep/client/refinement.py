"""Replaces a scan's rough p-values by those of a permutation test."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pgdep.client.base import Client, Progress
from pgdep.client.parallel import Workers
from pgdep.client.randomization import DEFAULT_PERMUTATIONS, read_design
from pgdep.client.sources import Source
from pgdep.results import Result, with_notes
from pgdep.rows.measuring import Dependency

# 9,999 draws cannot show a smaller p-value.
_SMALLEST_P = 1e-4
# Beyond this, not even the p-value without its continuity correction comes near significance.
_LARGEST_UNCORRECTED_P = 0.3
# A draw that costs more than shuffling this many rows would take seconds for each pair.
_LARGEST_DRAW = 20_000
_EVIDENCE = 0.05
_REVERSED: Mapping[str | None, str] = {"x->y": "y->x", "y->x": "x->y"}


def refined_scan(
    pool: Workers,
    rows: Result[Dependency],
    source: Source,
    options: Mapping[str, Any],
    progress: Progress | None,
) -> Result[Dependency]:
    """A scan's rows with better p-values, ranked again. `pool` reads the scan's snapshot."""
    rough = [row for row in rows if _is_rough(row)]

    def refine(worker: Client, row: Dependency) -> Dependency:
        better = _refined(worker, row, source, options)
        if progress:
            progress(1 / len(rough))
        return better

    results = [*pool.map(refine, rough), *(row for row in rows if not _is_rough(row))]
    results = _with_directions(results)
    if progress and not rough:
        progress(1)
    return pool.clients[0].fetch(
        rows.row_type,
        """SELECT * FROM pgdep.ranked(ARRAY(
               SELECT pg_catalog.json_populate_recordset(NULL::pgdep.dependency, $1::json)))""",
        [json.dumps([with_notes(row) for row in results], ensure_ascii=False)],
    )


def _with_directions(rows: list[Dependency]) -> list[Dependency]:
    """As in SQL, a pair has a direction only if one of its two p-values is evidence."""
    by_pair = {(row.x, row.y): row for row in rows}

    def direction(row: Dependency) -> str | None:
        reverse = by_pair[row.y, row.x]
        if row.unit or row.p_value is None or reverse.p_value is None:
            return row.direction
        if min(row.p_value, reverse.p_value) > _EVIDENCE:
            return "none"
        return _REVERSED.get(reverse.direction, row.direction)

    return [replace(row, direction=direction(row)) for row in rows]


def _is_rough(row: Dependency) -> bool:
    # A unit's p-value also allows for unequal numbers of rows, which permuting would not.
    is_coarse = row.status == "ok" and bool(row.coarse) and not row.unit
    return is_coarse and (row.p_value or 0) > _SMALLEST_P


def _refined(
    client: Client, row: Dependency, source: Source, options: Mapping[str, Any]
) -> Dependency:
    """The row with a better p-value, if that could matter and is affordable."""
    from pgdep.randomization.methods import design_of, draw_cost, null_distribution

    observed = read_design(
        client, source, row.x, row.y, {**options, "columns": None, "exclude": None, "unit": []}
    )
    design = design_of(observed)
    if observed["uncorrected_p"] >= _LARGEST_UNCORRECTED_P or draw_cost(design) > _LARGEST_DRAW:
        return row
    null = null_distribution(design, "auto", DEFAULT_PERMUTATIONS, options.get("seed") or 0)
    how = f"from {null.draws:,} permutations" if null.draws else "exact"
    remark: dict[str, Any] = {
        "code": "refined",
        "values": {"draws": null.draws},
        "text": f"The p-value is {how}.",
    }
    note, notes = " ".join(filter(None, [row.note, remark["text"]])), [*(row.notes or ()), remark]
    row = replace(row, direction=observed["direction"], note=note, notes=notes)
    return replace(row, p_value=null.p_value, log10_p=math.log10(null.p_value))
