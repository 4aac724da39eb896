"""The result of a permutation test, and its plot."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from pgdep import display
from pgdep.errors import BadInput, Error
from pgdep.results import Result, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pgdep.randomization.null import Null

_MOST_BARS = 60


@dataclass(frozen=True, repr=False)
class Outcome(Row):
    """A value that pdep takes under permutation. `p_value` is the share at or above it."""

    pdep: float
    probability: float
    p_value: float


@dataclass(frozen=True, repr=False)
class PermutationTest(Row):
    """Whether x predicts y better than it predicts a shuffled y.

    `permutations` and `hits` are None, and `p_error` is 0, if the method is "exact".
    With a `unit`, every entity weighs the same in the measures, and `n` counts entities.
    """

    x: str
    y: str
    method: str
    p_value: float
    p_error: float
    permutations: int | None
    hits: int | None
    pdep: float | None
    null_mean: float | None
    expected_pdep: float | None
    tau: float | None
    mu: float | None
    n: int
    status: str
    given: str | None
    unit: str | None
    sample: float | None
    seed: float | None
    null: Null = field(repr=False, compare=False)

    @cached_property
    def distribution(self) -> Result[Outcome]:
        """Every value of pdep that the permutations gave, ascending."""
        if self.pdep is None:
            return Result(Outcome, [])
        shares = self.null.probabilities
        values = (self.pdep + self.null.gains / self.n).clip(0, 1)
        tails = shares[::-1].cumsum()[::-1].clip(0, 1)
        return Result(Outcome, map(Outcome, values.tolist(), shares.tolist(), tails.tolist()))

    def plot(self, axes: Axes | None = None) -> Axes:
        """Draw the distribution and the observed pdep, on new matplotlib axes by default."""
        if not self.distribution:
            raise BadInput("there is nothing to plot: no rows were counted")
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise Error("plots need matplotlib", hint="Run `pip install matplotlib`.") from error
        axes = axes or pyplot.subplots(layout="constrained")[1]
        values, shares = [outcome.pdep for outcome in self.distribution], self.null.probabilities
        if len(values) <= _MOST_BARS:
            axes.vlines(values, 0, shares, linewidth=4, label="shuffled")
        else:
            # An exact distribution's far tail would squeeze all that is visible into one bar.
            visible = int((shares.cumsum() < 1 - 1e-6).sum()) + 1
            axes.hist(values[:visible], _MOST_BARS, weights=shares[:visible], label="shuffled")
        axes.axvline(self.pdep or 0, color="tab:red", linestyle="--", label="observed")
        axes.set(xlabel="pdep", ylabel="probability", ylim=(0, None))
        title = f"{self.x} \u2192 {self.y}: p = {display.p_value(self.p_value)} ({self.method})"
        axes.set_title(display.printable(title), parse_math=False)
        axes.legend()
        return axes
