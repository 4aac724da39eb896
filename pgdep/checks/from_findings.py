"""Writes a schema's findings as a rules file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

import tomli_w

from pgdep.rows.exploring import Finding


def as_rules(findings: Iterable[Finding]) -> str:
    """Checks that fail once a finding has more exceptions than now."""
    return "\n".join(
        f"[[{'query' if finding.query else 'rule'}]]\n"
        + tomli_w.dumps({"source": finding.source, **keys, "max_violations": finding.exceptions})
        for finding in findings
        for keys in _checks(finding)
    )


def _checks(finding: Finding) -> Iterator[dict[str, str]]:
    columns, targets = finding.columns, finding.target_columns or []
    if finding.query:
        name = f"{finding.kind} {finding.source} ({', '.join(columns)})"
        if targets:
            name += f" -> {finding.target} ({', '.join(targets)})"
        yield {"name": name, "sql": finding.query}
        return
    yield from ({"x": x, "y": y} for x, y in pairwise(columns))
    for target in targets:
        yield {"x": columns[0], "y": target}
        if finding.kind == "copy":
            yield {"x": target, "y": columns[0]}
