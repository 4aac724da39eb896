"""How often pgdep.related rejects at 0.01, beside a test of the flattened table.

Run `python -m benchmarks.related_calibration --plot docs/related-calibration.svg`. It fails if the
default p-value rejects a true null more often than chance explains.
"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.stats import binom

import pgdep
from benchmarks.families import (
    AGGREGATED,
    AGGREGATES,
    REPLICATED,
    Design,
    correlation_p,
    draw,
    relationship,
    sloped,
)
from pgdep.local_server import LocalServer

ALPHA = 0.01


class Rates(NamedTuple):
    name: str
    is_null: bool
    trials: int
    naive: int
    default: int
    verdicts: Counter[str]

    def is_inflated(self) -> bool:
        """Whether a test that keeps its level would reject this often once in 1,000 runs."""
        return self.is_null and binom.sf(self.default - 1, self.trials, ALPHA) < 1e-3

    def line(self) -> str:
        verdicts = ", ".join(
            f"{name} {n / self.trials:.0%}" for name, n in self.verdicts.most_common(3)
        )
        naive, default = (f"{100 * n / self.trials:.1f}" for n in (self.naive, self.default))
        return f"| {self.name} | {self.trials} | {naive} | {default} | {verdicts} |"


def simulate(
    db: pgdep.Database, design: Design, aggregates: tuple[str | None, ...], trials: int, seed: int
) -> list[Rates]:
    """The rejections of each aggregate, None being replication, on the same data sets."""
    rng = np.random.default_rng([seed, *design.name.encode()])
    outcomes = defaultdict(list)
    for _ in range(trials):
        draw(db, design, rng)
        for aggregate in aggregates:
            result = relationship(db, aggregate)
            is_paper = design.recipe is sloped and aggregate not in (None, "mode")
            naive_p = correlation_p(db, aggregate) if is_paper else result.naive_p
            outcomes[aggregate].append((naive_p <= ALPHA, result.p_value <= ALPHA, result.verdict))
    rates = []
    for aggregate, rows in outcomes.items():
        naive, default, verdicts = zip(*rows, strict=True)
        name = f"{aggregate}: {design.name}" if aggregate else design.name
        rates.append(
            Rates(name, not design.effect, trials, sum(naive), sum(default), Counter(verdicts))
        )
    return rates


def plot(rates: list[Rates], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = {
        "No association: rejections should stay at 1%": [row for row in rates if row.is_null],
        "A true association: rejections are power": [row for row in rates if not row.is_null],
    }
    figure = Figure(figsize=(8, 1.6 + 0.2 * len(rates)), layout="constrained")
    all_axes = figure.subplots(2, height_ratios=[len(rows) for rows in panels.values()])
    for axes, (title, rows) in zip(all_axes, panels.items(), strict=True):
        places = range(len(rows))
        naive = [100 * row.naive / row.trials for row in rows]
        default = [100 * row.default / row.trials for row in rows]
        axes.hlines(places, naive, default, color="0.85", zorder=1)
        axes.scatter(naive, places, color="#d55e00", marker="x", label="Flattened table")
        axes.scatter(default, places, color="#0072b2", label="pgdep's p_value")
        axes.set_yticks(places, [row.name for row in rows], fontsize=9)
        axes.set(xlim=(-2, 102), ylim=(len(rows), -1))
        axes.set_title(title, loc="left", fontsize=11)
        axes.spines[["top", "right"]].set_visible(False)
    all_axes[0].axvline(100 * ALPHA, color="0.4", linewidth=0.8, zorder=0)
    all_axes[0].legend(loc="upper right", frameon=False)
    all_axes[1].set_xlabel("Data sets with p ≤ 0.01, in percent")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "pgdep"}):
        figure.savefig(path, metadata={"Date": None})


@click.command(help=__doc__)
@click.option("--trials", default=500, show_default=True, help="Data sets for each design.")
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--plot", "path", type=click.Path(path_type=Path), help="Draw the rates in this file."
)
def main(trials: int, seed: int, path: Path | None) -> None:
    click.echo("| Design | Data sets | Flattened, % | `p_value`, % | Commonest verdicts |")
    click.echo("| --- | --- | --- | --- | --- |")
    rates = []
    with LocalServer() as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        for design in (*REPLICATED, *AGGREGATED):
            # An effect on the children's values cannot show in their number.
            fitting = tuple(name for name in AGGREGATES if name != "count" or not design.effect)
            aggregates = (None,) if design in REPLICATED else fitting
            # Power needs less precision than a rate of 1%, and large data sets take long.
            share = 0.3 if design.effect or design.parents > 1000 else 1
            for row in simulate(db, design, aggregates, round(trials * share), seed):
                click.echo(row.line())
                rates.append(row)
    if path:
        plot(rates, path)
    if inflated := [row.name for row in rates if row.is_inflated()]:
        raise click.ClickException(f"p_value rejects too often on: {'; '.join(inflated)}")


if __name__ == "__main__":
    main()
