"""Drivers, rules, the network and planner advice."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from pgdep.client.arguments import Names, RowOptions, ScanOptions
from pgdep.client.base import Client, Progress
from pgdep.results import Result, Row


class LeadingValue(TypedDict):
    """A value of x among whose `x_total` rows a value of y has `lift` times its usual `rate`."""

    x_value: str | None
    y_value: str
    x_total: int
    rate: float
    lift: float


@dataclass(frozen=True, repr=False)
class Driver(Row):
    """How well x predicts the target y, alone and in a greedy combination."""

    leading = ("x", "mu", "p_value", "step", "gain", "combined_mu", "same_as", "status", "note")
    spare = ("combined_mu",)

    x: str
    y: str
    mu: float | None
    step: int | None
    gain: float | None
    same_as: str | None
    leak: bool
    identifier: bool
    p_value: float | None
    q_value: float | None
    log10_p: float | None
    gain_p: float | None
    combined_mu: float | None
    tau: float | None
    n: int | None
    status: str
    x_levels: int | None
    unit: str | None
    x_bins: str | None
    y_bins: str | None
    sample: float | None
    leading_values: list[LeadingValue] | None
    note: str | None


@dataclass(frozen=True, repr=False)
class FunctionalDependency(Row):
    """A rule "x determines y" that holds exactly or nearly; or a key, which has no y."""

    leading = ("x", "y", "mu", "exact", "violating_rows", "n", "note")
    spare = ("n",)

    x: str
    y: str | None
    mu: float | None
    exact: bool
    violating_rows: int
    is_key: bool
    n: int
    x_levels: int
    p_value: float | None
    log10_p: float | None
    x_columns: list[str]
    sample: float | None
    note: str | None


@dataclass(frozen=True, repr=False)
class Violation(Row):
    """A row whose y is not the commonest among the rows with its x."""

    spare = ("x_total",)

    row_key: dict[str, Any]
    x_value: str | None
    y_value: str | None
    expected: str | None
    share: float
    tied: bool
    x_total: int


@dataclass(frozen=True, repr=False)
class Edge(Row):
    """A dependency that no other columns explain. x is the better predictor, not the cause."""

    leading = ("x", "y", "mu", "mu_reverse", "direction", "p_value", "unit", "note")
    spare = ("mu_reverse",)

    x: str
    y: str
    mu: float
    p_value: float
    direction: str
    mu_reverse: float | None
    log10_p: float
    n: int
    tests: int
    unit: str | None
    x_bins: str | None
    y_bins: str | None
    sample: float | None
    note: str | None


@dataclass(frozen=True, repr=False)
class StatisticsSuggestion(Row):
    """A CREATE STATISTICS statement, and the misestimate that it addresses."""

    leading = ("columns", "mu", "underestimate", "ddl")

    ddl: str
    columns: list[str]
    mu: float
    reason: str
    underestimate: float
    sample: float | None


class Discovery(Client):
    """Drivers, rules, the network and planner advice. None keeps the SQL function's default."""

    def drivers(
        self,
        source: str,
        y: str,
        *,
        alpha: float | None = None,
        max_steps: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[ScanOptions],
    ) -> Result[Driver]:
        """Every other column against y, strongest first.

        The combination takes at most `max_steps` columns, while gains are significant at `alpha`.
        """
        search: dict[str, Any] = {"alpha": alpha, "max_steps": max_steps, **options}
        return self.call("drivers", Driver, source=source, y=y, progress=progress, **search)

    def functional_dependencies(
        self,
        source: str,
        max_columns: int | None = None,
        min_mu: float | None = None,
        *,
        columns: Names | None = None,
        weight: str | None = None,
        where_sql: str | None = None,
        sample: float | None = None,
        seed: float | None = None,
        progress: Progress | None = None,
    ) -> Result[FunctionalDependency]:
        """The minimal rules of up to `max_columns` determining columns, and then the keys."""
        return self.call(
            "functional_dependencies",
            FunctionalDependency,
            source=source,
            max_columns=max_columns,
            min_mu=min_mu,
            columns=columns,
            weight=weight,
            where_sql=where_sql,
            sample=sample,
            seed=seed,
            progress=progress,
        )

    def violations(
        self,
        source: str,
        x: Names,
        y: str,
        *,
        key: Names | None = None,
        bins: Mapping[str, Any] | None = None,
        nulls: Literal["level", "drop"] | None = None,
        weight: str | None = None,
        where_sql: str | None = None,
    ) -> Result[Violation]:
        """The rows that break "x determines y", clearest first. `key` chooses `row_key`."""
        return self.call(
            "violations",
            Violation,
            source=source,
            x=x,
            y=y,
            key=[key] if isinstance(key, str) else key,
            bins=bins,
            nulls=nulls,
            weight=weight,
            where_sql=where_sql,
        )

    def network(
        self,
        source: str,
        alpha: float | None = None,
        *,
        columns: Names | None = None,
        max_given: int | None = None,
        min_mu: float | None = None,
        unit: Names | None = None,
        progress: Progress | None = None,
        **options: Unpack[RowOptions],
    ) -> Result[Edge]:
        """The pairs that stay dependent given any `max_given` neighbours, strongest first.

        `pgdep.to_graphviz` and `pgdep.to_mermaid` draw them.
        """
        return self.call(
            "network",
            Edge,
            source=source,
            alpha=alpha,
            columns=columns,
            max_given=max_given,
            min_mu=min_mu,
            unit=unit,
            progress=progress,
            **options,
        )

    def suggest_statistics(
        self,
        source: str,
        *,
        columns: Names | None = None,
        min_mu: float | None = None,
        sample: float | None = None,
        seed: float | None = None,
        progress: Progress | None = None,
    ) -> Result[StatisticsSuggestion]:
        """CREATE STATISTICS statements, the most useful first. None of them is run."""
        return self.call(
            "suggest_statistics",
            StatisticsSuggestion,
            source=source,
            columns=columns,
            min_mu=min_mu,
            sample=sample,
            seed=seed,
            progress=progress,
        )
