"""Rows about a whole schema."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pgdep.results import Row

FindingKind = Literal["key", "reference", "hierarchy", "copy", "near_rule", "conflict"]
_HEADINGS = {
    "conflict": "Copies that disagree with their parent",
    "key": "Keys that no constraint guarantees",
    "reference": "References that no constraint guarantees",
    "near_rule": "Rules that a few rows break",
    "copy": "Columns that copy others",
    "hierarchy": "Hierarchies",
}


@dataclass(frozen=True, repr=False)
class Finding(Row):
    """Something that a schema's rows obey, or nearly, and that no constraint guarantees."""

    leading = ("kind", "explanation")

    kind: FindingKind
    source: str
    columns: list[str]
    target: str | None
    target_columns: list[str] | None
    exceptions: int
    explanation: str
    ddl: str | None
    n: int
    query: str | None


def by_heading(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """Findings under a heading for each kind, in the order in which the kinds first occur."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_HEADINGS[finding.kind], []).append(finding)
    return groups
