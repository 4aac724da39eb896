"""Puts a report's contents into the page's templates."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import cache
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
    answer = contents.answer
    charted = [{row.x, row.y} for row in answer.charted] if answer else []
    links = network.links(contents.sections.get("network", ()), contents.notable_pairs, charted)
    # Many pairs have the same headings, and the same words after their strength.
    shared: dict[Any, int] = {}

    def key(x: str, y: str) -> str:
        return f"{places[x]},{places[y]}"

    def place_of(value: object) -> int:
        return shared.setdefault(value, len(shared))

    def packed(table: CountTable, x_bins: str | None = None, y_bins: str | None = None) -> object:
        x = tuple(words.heading(label, x_bins) for label in table.x_labels), table.x_others
        y = tuple(words.heading(label, y_bins) for label in table.y_labels), table.y_others
        return place_of(x), place_of(y), table.counts

    data = {
        "names": [display.printable(name) for name in names],
        "measures": {
            key(x, y): (display.number(row.strength or 0), place_of(_evidence(row)))
            for (x, y), row in pairs.items()
        },
        "tables": {
            key(x, y): packed(table, bins[x], bins[y])
            for (x, y), table in contents.tables.items()
            if (x, y) in pairs or (y, x) in pairs
        },
        "ruleTables": {key(*pair): packed(table) for pair, table in contents.rule_tables.items()},
        "shared": list(shared),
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
    return Report(page, (*([answer.sentence()] if answer else []), *map(str, found)))


def filled(template: str, /, **values: Any) -> str:
    """A template's page, in which Jinja has escaped every value."""
    return (
        _environment()
        .get_template(template)
        .render(values, made=datetime.now(UTC), version=__version__)
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pgdep.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        shown_rules=rules.shown_rules,
        upper_ends=figures.UPPER_ENDS,
        violations_command=rules.violations_command,
    )
    environment.filters.update(
        amount=figures.amount,
        by_side=by_side,
        caveat=words.caveat,
        counted=figures.counted,
        heading=words.heading,
        in_words=words.in_words,
        listed=listed,
        number=display.number,
        percent=figures.percent,
        printable=display.printable,
        shade=shade,
        table_name=words.table_name,
        whole="{:,}".format,
    )
    environment.tests.update(
        significant=is_significant, notable=is_notable, news=_is_news, false_lead=_is_false_lead
    )
    return environment


def _is_news(row: Relationship) -> bool:
    """Whether a parent's column goes with a child's that is not merely its copy."""
    is_copy = row.x == row.y or (row.strength or 0) > 0.99
    return row.verdict in ("associated", "mixed") and not is_copy


def _is_false_lead(row: Relationship) -> bool:
    is_doubted = row.verdict in ("clustered", "degree", "no_evidence")
    return is_doubted and row.naive_p <= 0.001 and row.y not in row.via.split(", ")


def _evidence(row: Dependency) -> str:
    verdict = "more than chance would give" if is_significant(row) else "which could be chance"
    return f"in {row.n:,} rows, {verdict}. {words.caveat(row)}".strip()
