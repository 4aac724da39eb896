"""The page about a whole schema."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pgdep.client.sources import Origin
from pgdep.report import Report
from pgdep.report.graph import Graph, Link
from pgdep.report.page import filled
from pgdep.report.rules import violations_command
from pgdep.rows.exploring import Finding, by_heading

_MOST_LINKS = 120


def render_schema(
    schema: str,
    tables: Sequence[Mapping[str, Any]],
    declared: Sequence[Mapping[str, Any]],
    findings: Sequence[Finding],
) -> Report:
    """`declared` holds foreign keys, with a reference's source, columns and target."""
    references = [
        *({**key, "is_found": False} for key in declared),
        *({**row.to_dict(), "is_found": True} for row in findings if row.kind == "reference"),
    ]
    names = {table["source"]: table["name"] for table in tables}
    links = [
        Link(
            names.get(key["source"], key["source"]),
            names.get(key["target"], key["target"]),
            f"{key['source']} ({', '.join(key['columns'])}) refers to {key['target']}",
            weight=0.4,
            is_dashed=key["is_found"],
        )
        for key in references
        if key["source"] != key["target"]
    ]
    page = filled(
        "schema.html",
        schema=schema,
        tables=tables,
        names=names,
        references=references,
        next_step=_next_step,
        findings_by_kind=by_heading(findings),
        graph=Graph(links[:_MOST_LINKS]) if links else None,
        undrawn=max(0, len(links) - _MOST_LINKS),
    )
    return Report(page, tuple(row.explanation for row in findings))


def _next_step(finding: Finding) -> str | None:
    """The statement that declares a finding, or the command that lists a rule's exceptions."""
    if finding.kind != "near_rule" or not finding.target_columns:
        return finding.ddl
    origin = Origin(finding.source, finding.source)
    return violations_command(origin, {}, finding.columns, finding.target_columns[0])
