"""Puts a report's contents into the page's templates."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pgdep import display, figures
from pgdep.overview import is_notable, is_significant, listed
from pgdep.report import Report, network, rules, words
from pgdep.report.contents import Contents
from pgdep.report.count_table import CountTable
from pgdep.report.findings import findings
from pgdep.report.graph import Graph
from pgdep.report.heatmap import shade, shown_columns
from pgdep.rows.drivers import by_side
from pgdep.rows.measuring import Dependency
from pgdep.rows.related import Relationship
from pgdep.version import __version__


def render(contents: Contents) -> Report:
    """The page about a table."""
    overview, options = contents.overview, contents.options
    pairs = {(row.x, row.y): row for row in overview.rows if row.status == "ok"}
    names = sorted({name for pair in [*pairs, *contents.rule_tables] for name in pair})
    places = {name: place for place, name in enumerate(names)}
    bins = {row.x: row.x_bins for row in overview.rows}
    found = list(findings(contents))
    links = network.links(contents.sections.get("network", ()), contents.notable_pairs)

    def key(x: str, y: str) -> str:
        return f"{places[x]},{places[y]}"

    data = {
        "names": [display.printable(name) for name in names],
        "measures": {key(x, y): _measures(row) for (x, y), row in pairs.items()},
        "tables": {
            key(x, y): _for_script(table, bins[x], bins[y])
            for (x, y), table in contents.tables.items()
            if (x, y) in pairs or (y, x) in pairs
        },
        "ruleTables": {key(*pair): _for_script(it) for pair, it in contents.rule_tables.items()},
    }
    page = filled(
        "table.html",
        **vars(contents),
        contents=contents,
        data=data,
        key=key,
        pairs=pairs,
        findings=found,
        grid=shown_columns(overview),
        graph=Graph(links) if links and "network" in contents.sections else None,
        settings=[f"{name}: {display.cell(name, options)}" for name in options],
    )
    answer = [contents.answer.sentence()] if contents.answer else []
    return Report(page, (*answer, *map(str, found)))


def filled(template: str, /, **values: Any) -> str:
    """A template's page, in which Jinja has escaped every value."""
    environment = Environment(
        loader=PackageLoader("pgdep.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        shown_rules=rules.shown_rules, violations_command=rules.violations_command
    )
    environment.filters.update(
        amount=figures.amount,
        by_side=by_side,
        caveat=words.caveat,
        heading=words.heading,
        in_words=words.in_words,
        listed=listed,
        number=display.number,
        percent=figures.percent,
        printable=display.printable,
        shade=shade,
        whole="{:,}".format,
    )
    environment.tests.update(
        significant=is_significant, notable=is_notable, news=_is_news, false_lead=_is_false_lead
    )
    return environment.get_template(template).render(
        values, made=datetime.now(UTC), version=__version__
    )


def _is_news(row: Relationship) -> bool:
    """Whether a parent's column goes with a child's that is not merely its copy."""
    is_copy = row.x == row.y or (row.strength or 0) > 0.99
    return row.verdict in ("associated", "mixed") and not is_copy


def _is_false_lead(row: Relationship) -> bool:
    return row.naive_p <= 0.001 and row.verdict in ("clustered", "degree", "no_evidence")


def _for_script(
    table: CountTable, x_bins: str | None = None, y_bins: str | None = None
) -> Mapping[str, Any]:
    def side(labels: Any, bins: str | None, others: int) -> Mapping[str, Any]:
        return {"labels": [words.heading(label, bins) for label in labels], "others": others}

    return {
        "x": side(table.x_labels, x_bins, table.x_others),
        "y": side(table.y_labels, y_bins, table.y_others),
        "counts": table.counts,
    }


def _measures(row: Dependency) -> str:
    verdict = "more than chance would give" if is_significant(row) else "which could be chance"
    strength = display.number(row.strength or 0)
    return f"Strength {strength} in {row.n:,} rows, {verdict}. {words.caveat(row)}".strip()
