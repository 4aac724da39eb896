"""Replaces a scan's rough p-values by those of a permutation test."""

from __future__ import annotations

import json
from collections.abc import Mapping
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


def refined_scan(
    pool: Workers,
    rows: Result[Dependency],
    source: Source,
    options: Mapping[str, Any],
    progress: Progress | None,
) -> Result[Dependency]:
    """A scan's rows with better p-values, ranked again. `pool` reads the scan's snapshot."""
    rough = [row for row in rows if _is_rough(row)]

    def test(worker: Client, row: Dependency) -> dict[str, Any] | None:
        outcome = _permutation_test(worker, row, source, options)
        if progress:
            progress(1 / len(rough))
        return outcome

    tests = [outcome for outcome in pool.map(test, rough) if outcome]
    if progress and not rough:
        progress(1)
    return pool.clients[0].fetch(
        rows.row_type,
        """SELECT * FROM pgdep._refined(ARRAY(
               SELECT pg_catalog.json_populate_recordset(NULL::pgdep.dependency, $1::json)),
               $2::jsonb)""",
        [json.dumps(part, ensure_ascii=False) for part in ([*map(with_notes, rows)], tests)],
    )


def _is_rough(row: Dependency) -> bool:
    # Permuting rows would take them for independent.
    is_coarse = row.status == "ok" and bool(row.coarse) and not row.unit
    return is_coarse and (row.p_value or 0) > _SMALLEST_P


def _permutation_test(
    client: Client, row: Dependency, source: Source, options: Mapping[str, Any]
) -> dict[str, Any] | None:
    """A better p-value, if it tests the same score, could matter and is affordable."""
    from pgdep.randomization.methods import design_of, draw_cost, null_distribution

    by_rows: dict[str, Any] = {**options, "columns": None, "exclude": None, "unit": []}
    observed = read_design(client, source, row.x, row.y, by_rows)
    design, uncorrected_p = design_of(observed), observed["uncorrected_p"]
    if uncorrected_p is None or uncorrected_p >= _LARGEST_UNCORRECTED_P:
        return None
    if draw_cost(design) > _LARGEST_DRAW:
        return None
    null = null_distribution(design, "auto", DEFAULT_PERMUTATIONS, options.get("seed") or 0)
    outcome = {"p_value": null.p_value, "draws": null.draws or 0, "leaning": observed["direction"]}
    return {"x": row.x, "y": row.y, **outcome}
