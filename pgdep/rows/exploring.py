"""Rows about a whole schema."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pgdep.results import Row

FindingKind = Literal["key", "reference", "hierarchy", "copy", "near_rule", "conflict"]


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
