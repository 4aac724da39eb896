"""How often the default p-value, computed in SQL, rejects when x and y are independent.

Run `python -m benchmarks.calibration`. It fails if a rate is above its level by more than chance.
"""

from typing import NamedTuple

import click
import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

import pgdep
from pgdep.local_server import LocalServer

Floats = NDArray[np.float64]
ALPHAS = (0.05, 0.01, 0.001)


class Design(NamedTuple):
    """Columns as the weights of their levels."""

    name: str
    rows: int
    x: Floats
    y: Floats
    z: Floats | None = None


def zipf(levels: int, exponent: float = 0) -> Floats:
    return np.arange(1.0, levels + 1) ** -exponent


DESIGNS = (
    Design("5 x 4", 500, zipf(5), zipf(4)),
    Design("5 x 4, y 80/15/4/1%", 500, zipf(5), np.array([80.0, 15, 4, 1])),
    Design("Zipf x of 200 levels, y 98/2%", 300, zipf(200, 1), np.array([98.0, 2])),
    Design("Zipf x of 200 levels, Zipf y of 30", 300, zipf(200, 1), zipf(30, 1.5)),
    Design("3 x 2", 10, zipf(3), zipf(2)),
    Design("100 x 100", 300, zipf(100), zipf(100)),
    Design("3 x 3, given 5 strata", 400, zipf(3), zipf(3), zipf(5)),
    Design("2 x 2, given 100 strata", 300, zipf(2), zipf(2), zipf(100)),
)

_PLAIN = """
    SELECT (measured).p_value, (measured).chi2_p
    FROM (SELECT pgdep.measure(x, y, n) AS measured FROM cells GROUP BY trial) AS trials
"""
_STRATIFIED = """
    SELECT p_value, chi2_p
    FROM (SELECT DISTINCT trial FROM cells) AS trials,
         pgdep.tau('cells', 'x', 'y', given => '{z}', weight => 'n',
                   where_sql => 'trial = ' || trial)
"""


def p_values(db: pgdep.Database, design: Design, trials: int, seed: int) -> Floats:
    """The default and the chi-square p-value of each of some random data sets."""
    rng = np.random.default_rng(seed)
    columns = [
        rng.choice(len(weights), trials * design.rows, p=weights / weights.sum())
        for weights in (zipf(1) if design.z is None else design.z, design.x, design.y)
    ]
    db.query("DROP TABLE IF EXISTS cells")
    db.query(
        """CREATE TABLE cells AS
           SELECT ((place - 1) / $4)::int AS trial, z, x, y, count(*) AS n
           FROM unnest($1::text::int[], $2::text::int[], $3::text::int[])
                WITH ORDINALITY AS drawn (z, x, y, place)
           GROUP BY 1, 2, 3, 4 ORDER BY 1""",
        [*("{" + ",".join(map(str, column.tolist())) + "}" for column in columns), design.rows],
    )
    db.query("CREATE INDEX ON cells (trial)")
    db.query("ANALYZE cells")
    rows = db.query(_PLAIN if design.z is None else _STRATIFIED)
    return np.array([[row["p_value"], row["chi2_p"]] for row in rows], dtype=float)


def is_inflated(p: Floats) -> bool:
    """Whether a test that keeps its levels would reject this often once in 10,000 runs."""
    return any(binom.sf((p <= alpha).sum() - 1, len(p), alpha) < 1e-4 for alpha in ALPHAS)


@click.command(help=__doc__)
@click.option("--trials", default=5000, show_default=True, help="Data sets for each design.")
@click.option("--seed", default=1, show_default=True)
def main(trials: int, seed: int) -> None:
    click.echo(f"Rejections in percent at 5 / 1 / 0.1, over {trials:,} data sets a row\n")
    click.echo("| Levels | Rows | `p_value` | `chi2_p` |\n| --- | --- | --- | --- |")
    inflated = []
    with LocalServer() as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        for number, design in enumerate(DESIGNS):
            both = p_values(db, design, trials, seed * len(DESIGNS) + number).T
            rates = (
                " / ".join(f"{100 * (p <= alpha).mean():.2f}" for alpha in ALPHAS) for p in both
            )
            click.echo(f"| {design.name} | {design.rows} | {' | '.join(rates)} |")
            if is_inflated(both[0]):
                inflated.append(design.name)
    if inflated:
        raise click.ClickException(f"p_value rejects too often on: {'; '.join(inflated)}")


if __name__ == "__main__":
    main()
