"""Rows of permuted measures."""

from __future__ import annotations

from dataclasses import dataclass

from pgdep.results import Row


@dataclass(frozen=True, repr=False)
class Draw(Row):
    """The measures after one permutation of y."""

    draw: int
    pdep: float | None
    tau: float | None
    mu: float | None
    sample: float | None = None
