"""A drawing of named boxes and the arrows between them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgdep.display import printable
from pgdep.report.layout import Points, layout

_LINE_CHARACTERS = 22
_CHARACTER_PIXELS = 7.4
_LINE_PIXELS = 15
_MARGIN = 6


class Link(NamedTuple):
    """An arrow from x to y. `weight` runs from 0 to 1."""

    x: str
    y: str
    title: str
    weight: float
    is_dashed: bool = False
    has_head: bool = True


class Box(NamedTuple):
    """A name in lines, with its centre and half its size in pixels."""

    lines: list[str]
    centre: Points
    reach: Points

    def edge_towards(self, other: Box) -> Points:
        """Where a line to another box leaves this one."""
        way = other.centre - self.centre
        edge: Points = self.centre + way / np.max(abs(way) / (self.reach + 2))
        return edge.round(1)


class Graph:
    """Boxes placed so that none overlap."""

    def __init__(self, links: Sequence[Link]) -> None:
        self.links = links
        names = list(dict.fromkeys(name for link in links for name in (link.x, link.y)))
        texts = [_lines(printable(name)) for name in names]
        reaches = np.array([_size(lines) / 2 + _MARGIN for lines in texts])
        widest = reaches.max(axis=0) + _MARGIN
        ends = np.array([(names.index(link.x), names.index(link.y)) for link in links])
        centres = layout(ends, 2 * widest[0] + 24) + widest
        self.boxes = dict(zip(names, map(Box, texts, centres, reaches), strict=True))
        self.width, self.height = (centres.max(axis=0) + widest).round().astype(int)


def _lines(name: str) -> list[str]:
    """Broken after a space or an underscore, where there is one."""
    return re.findall(rf".{{1,{_LINE_CHARACTERS}}}(?:$|(?<=[ _]))|.{{{_LINE_CHARACTERS}}}", name)


def _size(lines: Sequence[str]) -> Points:
    return np.array([max(map(len, lines)) * _CHARACTER_PIXELS, len(lines) * _LINE_PIXELS])
