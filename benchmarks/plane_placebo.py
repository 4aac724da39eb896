"""Gives each plane a random label, and counts how often it seems to predict late flights.

Run `python -m benchmarks.plane_placebo --dsn DSN` on a database that has pgdep, and the tables
`planes` and `flights` of nycflights13. It fails if the default rejects more than chance explains.
"""

import click
from scipy.stats import binom

import pgdep

ALPHA = 0.05
# Counted once: a row for each plane and outcome, with the foreign key that tau finds by itself.
_TABLES = """
    CREATE TEMPORARY TABLE known_planes AS SELECT tailnum FROM planes;
    ALTER TABLE known_planes ADD PRIMARY KEY (tailnum);
    CREATE TEMPORARY TABLE labelled AS
    SELECT tailnum, 0 AS label, arr_delay > 15 AS is_late, count(*) AS n
    FROM flights JOIN planes USING (tailnum) WHERE arr_delay IS NOT NULL GROUP BY 1, 3;
    ALTER TABLE labelled ADD FOREIGN KEY (tailnum) REFERENCES known_planes
"""


def prepare(db: pgdep.Database) -> None:
    db.connection.execute(_TABLES)


def rejections(db: pgdep.Database, labels: int, trials: int) -> tuple[int, int]:
    """How many labellings the row-level chi-square rejects, and how many the default p-value."""
    by_rows = by_default = 0
    for trial in range(trials):
        db.query(
            "UPDATE labelled SET label = abs(hashtextextended(tailnum, $1) % $2)", [trial, labels]
        )
        db.query("VACUUM labelled")
        result = db.tau("labelled", "label", "is_late", weight="n")
        by_rows += result.chi2_p <= ALPHA
        by_default += result.p_value <= ALPHA
    return by_rows, by_default


@click.command(help=__doc__)
@click.option("--dsn", default="", help="Default: the PG* variables.")
@click.option("--trials", default=1000, show_default=True)
def main(dsn: str, trials: int) -> None:
    click.echo(f"Rejections in percent at {ALPHA}, over {trials:,} labellings a row\n")
    click.echo("| Labels | `chi2_p` | `p_value` |\n| --- | --- | --- |")
    with pgdep.connect(dsn) as db:
        prepare(db)
        for labels in (2, 10):
            by_rows, by_default = rejections(db, labels, trials)
            click.echo(
                f"| {labels} | {100 * by_rows / trials:.1f} | {100 * by_default / trials:.1f} |"
            )
            if binom.sf(by_default - 1, trials, ALPHA) < 1e-3:
                raise click.ClickException("p_value rejects too often")


if __name__ == "__main__":
    main()
