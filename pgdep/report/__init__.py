"""The report: one HTML page that needs no network and no server."""

from __future__ import annotations

import html
import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Report:
    """A finished page. A notebook shows it."""

    html: str = field(repr=False)
    #: The sentences at the top of the page.
    findings: tuple[str, ...]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        return (
            '<iframe sandbox="allow-scripts" style="width: 100%; height: 800px; border: 0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )
