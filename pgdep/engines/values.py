"""Has an engine list a column's values, from which PostgreSQL judges it and cuts it into bins.

`_counted_profile_query` in sql/4_levels/profiles.sql makes the same list of a view.
"""

from __future__ import annotations

from sqlglot import exp

from pgdep.engines.table import Table

_RUNNING = (
    "v",
    "n",
    "LEAD(n) OVER (ORDER BY v) AS following_n",
    "COUNT(*) OVER () AS seen",
    "CAST(SUM(n) OVER (ORDER BY v ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS DOUBLE)"
    " AS so_far",
    "SUM(n) OVER () AS present",
)


def listed_values(
    table: Table, name: str, weight: str | None, bins: int, most: int
) -> tuple[list[str | None], list[int]]:
    """A column's values in order, and their counts. Of more than `most`, some at even steps."""
    column = table.columns[name]
    conditions = [column.value.is_(exp.Null()).not_()]
    if is_nan := column.is_nan():
        conditions.append(is_nan.not_())
    rows = table.rows({"v": column.value}, *conditions, weight=weight)
    counted = exp.select("v", "SUM(w) AS n").from_(rows.subquery("weighted")).group_by("v")
    running = exp.select(*_RUNNING).from_(counted.subquery("counted"))
    steps = f"FLOOR(so_far * {most} / present) - FLOOR((so_far - n) * {most} / present)"
    listed = f"CASE WHEN seen <= {most} THEN n ELSE {steps} END AS listed"
    stepped = exp.select("v", "following_n", "present", listed).from_(running.subquery("summed"))
    query = (
        exp.select(exp.alias_(column.sent(exp.column("v")), "sent"), "listed")
        .from_(stepped.subquery("stepped"))
        .where(f"listed > 0 OR following_n * {bins} > present")
        .order_by("v")
    )
    found = table.session.rows(query)
    return [column.text(value) for value, _ in found], [int(n) for _, n in found]
