"""`Bins`: one column's binning rule, and the forms that it compiles to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pgdep.bins import dsl, json_form
from pgdep.bins.errors import BinsError
from pgdep.bins.json_form import Json
from pgdep.bins.rules import Bin, Rule, bins_of

if TYPE_CHECKING:
    from sqlglot import exp


@dataclass(frozen=True, repr=False)
class Bins:
    """How one column's values become levels.

    >>> Bins.parse("none: 0; low: (0, 3]; high: > 3").to_json()
    {'none': '[0,0]', 'low': '(0,3]', 'high': '(3,)'}
    """

    rule: Rule

    @classmethod
    def parse(cls, text: str) -> Bins:
        """Read the bins language, or the text of a JSON object. Errors point at the place."""
        if not isinstance(text, str):
            raise BinsError("Bins.parse takes text", hint="Bins.from_json takes other values.")
        try:
            is_json = text.lstrip().startswith("{")
            return cls(json_form.read(json_form.loads(text)) if is_json else dsl.parse(text))
        except BinsError as error:
            raise error.within(text) from None

    @classmethod
    def from_json(cls, value: object) -> Bins:
        """Read one column's entry of the `bins` JSON, given as Python values."""
        return cls(json_form.read(json_form.loads(json_form.dumps(value))))

    def to_json(self) -> Json:
        """This column's entry of the `bins` JSON, as Python values."""
        return json_form.write(self.rule)

    @property
    def bins(self) -> tuple[Bin, ...]:
        """The ranges and groups in written order; empty where the data decides the levels."""
        return bins_of(self.rule)

    @property
    def codes(self) -> dict[str, int]:
        """The number that the `least_greatest` style gives each bin, and `outside`."""
        from pgdep.bins.arithmetic import codes

        return codes(self.bins) if self.bins else {}

    def expression(
        self,
        column: str | exp.Expr,
        dialect: str = "postgres",
        style: str = "case",
        decimals: int = 0,
    ) -> exp.Expr:
        """The sqlglot tree that bins a column, given by name or as a tree of its own.

        The tree suits the dialect named: tests for NaN and date parts differ between databases.
        """
        from pgdep.bins.expressions import build

        return build(self.rule, column, dialect, style, decimals)

    def sql(
        self,
        column: str | exp.Expr,
        dialect: str = "postgres",
        style: str = "case",
        decimals: int = 0,
    ) -> str:
        """The SQL expression that bins a column.

        `style` is "case", "if" (nested conditionals) or "least_greatest" (arithmetic that
        gives `codes`, with differences scaled by 10 ** `decimals`).
        """
        from pgdep.bins.dialects import Target

        return Target(dialect).render(self.expression(column, dialect, style, decimals))

    def __repr__(self) -> str:
        return f"Bins.from_json({self.to_json()!r})"


def to_json(bins: Mapping[str, object]) -> dict[str, Any]:
    """The `bins` argument of the SQL functions, from a rule for each column.

    A rule is a `Bins`, text in the bins language, or a JSON value. JSON values go to the server
    as they are, since only it knows the column's type.
    """
    if not isinstance(bins, Mapping) or not all(isinstance(column, str) for column in bins):
        raise BinsError(
            "bins must map column names to rules", hint='For example: {"age": "18, 35, 65"}.'
        )
    return {column: _column_json(rule) for column, rule in bins.items()}


def _column_json(rule: object) -> Any:
    if isinstance(rule, str):
        rule = Bins.parse(rule)
    return rule.to_json() if isinstance(rule, Bins) else json_form.plain(rule)
