"""Chooses the rules that the page shows, and writes the command that lists a rule's exceptions."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence

from pgdep.client.sources import Origin
from pgdep.remedies import as_typed, flags
from pgdep.rows.rules import FunctionalDependency

_MOST_OF_A_KIND = 8


def shown_rules(
    rules: Sequence[FunctionalDependency], *, exact: bool
) -> list[FunctionalDependency]:
    """The strongest near or exact rules, of those that are borne out by enough rows."""
    chosen = (rule for rule in rules if rule.exact == exact and not rule.is_key)
    return [rule for rule in chosen if (rule.p_value or 0) <= 0.001][:_MOST_OF_A_KIND]


def violations_command(
    origin: Origin, options: Mapping[str, object], x: list[str], y: str
) -> str | None:
    """None if the source has no name that a shell could be given."""
    if origin.argument is None:
        return None
    of_rows = {"where": options.get("where_sql"), "weight": options.get("weight")}
    names = [origin.argument, as_typed(x), y]
    if any(name.startswith("-") for name in names):
        names.insert(0, "--")
    words = ["pgdep violations", flags({**origin.options, **of_rows}), shlex.join(names)]
    return " ".join(filter(None, words))
