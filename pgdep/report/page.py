"""Puts a report's contents into the page's template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from pgdep import display
from pgdep.overview import (
    is_notable,
    is_significant,
    pair_note,
)
from pgdep.report import Report
from pgdep.report.contents import Contents
from pgdep.report.findings import findings, in_words, percent
from pgdep.report.heatmap import heatmap, shown_columns
from pgdep.report.network import drawn_edges, network
from pgdep.rows.measuring import Dependency
from pgdep.rows.related import Relationship
from pgdep.version import __version__

T = TypeVar("T")


def render(contents: Contents) -> Report:
    """The page. Jinja escapes every value but Plotly's script."""
    overview, options = contents.overview, contents.options
    names = shown_columns(overview)
    places = {name: place for place, name in enumerate(names)}
    pairs = {(row.x, row.y): row for row in overview.rows if row.status == "ok"}
    found = list(findings(overview, contents.table_of))
    pair_keys = {(row.x, row.y): key for key, row in _by_places(pairs, places)}
    figures = {"heatmap": heatmap(names, pairs)} if names else {}
    if edges := drawn_edges(contents.sections.get("network", ())):
        figures["edges"] = network(edges, pair_keys)
    data = {
        "names": [display.printable(name) for name in names],
        "measures": {key: _measures(row) for key, row in _by_places(pairs, places)},
        "tables": {key: vars(table) for key, table in _by_places(contents.tables, places)},
        "figures": figures,
    }
    page = (
        _environment()
        .get_template("page.html")
        .render(
            vars(contents),
            findings=found,
            data=data,
            pair_keys=pair_keys,
            settings=[f"{name}: {display.cell(name, options)}" for name in options],
            edges=edges,
            weakest_edge=contents.weakest_edge,
            tested_columns=len({name for pair in pairs for name in pair}),
            made=datetime.now(UTC),
            version=__version__,
            plotly=get_plotlyjs(),
        )
    )
    return Report(page, tuple(map(str, found)))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pgdep.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(
        number=display.number,
        p_value=display.p_value,
        whole="{:,}".format,
        percent=percent,
        in_words=in_words,
        pair_note=pair_note,
    )
    environment.tests.update(
        significant=is_significant,
        notable=is_notable,
        false_lead=_is_false_lead,
    )
    return environment


def _is_false_lead(row: Relationship) -> bool:
    return row.naive_p <= 0.001 and row.verdict in ("clustered", "degree", "no_evidence")


def _by_places(
    values: Mapping[tuple[str, str], T], places: Mapping[str, int]
) -> Iterator[tuple[str, T]]:
    """The pairs that are in the heatmap, under the keys by which the script knows them."""
    for (x, y), value in values.items():
        if x in places and y in places:
            yield f"{places[x]},{places[y]}", value


def _measures(row: Dependency) -> str:
    record = row.to_dict()
    shown = ("strength", "mu", "tau", "p_value", "n", "unit")
    measures = (f"{name} {text}" for name in shown if (text := display.cell(name, record)))
    doubt = "" if is_significant(row) else "This could be chance."
    return f"{', '.join(measures)}. {doubt} {pair_note(row)}".strip()
