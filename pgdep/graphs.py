"""Writes a network in the languages of Graphviz and Mermaid."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pgdep.display import number, printable
from pgdep.rows.network import Edge


def to_graphviz(edges: Sequence[Edge]) -> str:
    """DOT source. An arrow leaves the better predictor, and a line's width follows strength."""
    nodes = _node_ids(edges)
    lines = ["graph [rankdir=LR]", "node [shape=box style=rounded]"]
    lines += (f"{node} [label={_dot_text(name)}]" for name, node in nodes.items())
    for edge in edges:
        arrow = "none" if edge.direction == "none" else "forward"
        lines.append(
            f"{nodes[edge.x]} -> {nodes[edge.y]} [label={_dot_text(number(edge.strength))} "
            f"dir={arrow} penwidth={1 + 3 * max(edge.strength, 0):.1f}]"
        )
    return "digraph {\n" + "".join(f"\t{line}\n" for line in lines) + "}\n"


def to_mermaid(edges: Sequence[Edge]) -> str:
    """A Mermaid flowchart. An arrow leaves the better predictor, and is labelled with strength."""
    nodes = _node_ids(edges)
    lines = [f'{node}("{_mermaid_text(name)}")' for name, node in nodes.items()]
    for edge in edges:
        line = "---" if edge.direction == "none" else "-->"
        label = _mermaid_text(number(edge.strength))
        lines.append(f'{nodes[edge.x]} {line}|"{label}"| {nodes[edge.y]}')
    return "flowchart LR\n" + "".join(f"    {line}\n" for line in lines)


def _node_ids(edges: Sequence[Edge]) -> dict[str, str]:
    """Names are only ever labels, so none can be read as a keyword or a port."""
    names = dict.fromkeys(name for edge in edges for name in (edge.x, edge.y))
    return {name: f"n{place}" for place, name in enumerate(names, 1)}


def _dot_text(text: str) -> str:
    # Graphviz reads HTML entities even in plain labels.
    escaped = re.sub(r'["\\]', r"\\\g<0>", printable(text).replace("&", "&amp;"))
    return f'"{escaped}"'


def _mermaid_text(text: str) -> str:
    """Punctuation, which could be markup, as entity codes."""
    return re.sub(
        r"[^\w .]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"#{ord(match[0])};", printable(text)
    )
