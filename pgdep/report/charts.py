"""What the Plotly figures share. A figure is the JSON that plotly.js takes."""

from __future__ import annotations

import html
from typing import Any

from pgdep.display import printable

Figure = dict[str, Any]

INK = "#1c2733"
ACCENT = "#17609c"
_LONGEST_LABEL = 28


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Text that Plotly shows as it is, though it reads tags. Long names keep both ends."""
    text = printable(text)
    if len(text) > longest:
        text = f"{text[: longest // 2]}\u2026{text[-(longest // 2 - 1) :]}"
    return html.escape(text, quote=False)


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    """A figure in the page's style."""
    style = {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "hoverlabel": {"bgcolor": "white", "bordercolor": INK, "font": {"color": INK}},
        "showlegend": False,
        "dragmode": False,
    }
    return {"data": traces, "layout": {**style, **layout}}
