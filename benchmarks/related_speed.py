"""Times pgdep.related and the automatic unit, beside the bare join and hand-written SQL.

Run `python -m benchmarks.related_speed`. Each parent has ten children on average. Scans and tau
are timed at the first size only.
"""

from collections.abc import Callable
from functools import partial
from time import perf_counter

import click
import psutil
from scipy.stats import chi2

import pgdep
from pgdep.local_server import LocalServer

Jobs = dict[str, Callable[[], object]]

TABLES = """
    DROP TABLE IF EXISTS children, parents;
    SELECT setseed(0.5);
    CREATE TABLE parents AS
    SELECT id, 'region ' || floor(4 * random()) AS region, floor(3 * random())::int AS plan,
           random() < 0.5 AS is_firm, random() AS habit
    FROM generate_series(1, {rows} / 10) AS id;
    CREATE TABLE children AS
    SELECT parent_id, region, random() < habit AS churn, floor(10 * random())::int AS kind,
           100 * random() AS amount, floor(4 * random())::int AS carrier, random() < 0.1 AS late
    FROM (SELECT ceil({rows} / 10 * random())::int AS parent_id, random() AS turn
          FROM generate_series(1, {rows})) AS drawn
    JOIN parents ON id = parent_id ORDER BY turn;
    ALTER TABLE parents DROP habit, ADD PRIMARY KEY (id);
    ALTER TABLE children ADD FOREIGN KEY (parent_id) REFERENCES parents
"""
_BARE_JOIN = """
    SELECT parents.region, {y}, count(*) FROM parents JOIN children ON id = parent_id GROUP BY 1, 2
"""
# The sums behind the entity, degree, pooled and cluster tests, for one number a parent.
_BY_HAND = """
    SELECT region, degree, count(*) AS n, sum(v) AS v1, sum(v * v) AS v2, sum(v * v * v) AS v3,
           sum(v * v * v * v) AS v4, sum(v * v * v * v * v * v) AS v6
    FROM (SELECT parent_id AS id, count(*) AS degree, avg({y})::float8 AS v
          FROM children GROUP BY parent_id) AS per_parent
    JOIN parents USING (id) GROUP BY region, degree
"""


def by_hand(db: pgdep.Database, y: str) -> float:
    """The entity test's p-value by its large-sample form, a one-way analysis of variance."""
    cells = db.query(_BY_HAND.format(y=y))
    n, total, squares = (sum(cell[name] for cell in cells) for name in ("n", "v1", "v2"))
    regions = [
        [cell for cell in cells if cell["region"] == region]
        for region in {cell["region"] for cell in cells}
    ]
    between = sum(sum(c["v1"] for c in part) ** 2 / sum(c["n"] for c in part) for part in regions)
    statistic = (n - 1) * (between - total**2 / n) / (squares - total**2 / n)
    return float(chi2.sf(statistic, len(regions) - 1))


def pair_jobs(db: pgdep.Database) -> Jobs:
    related = partial(db.related, "parents", "region", "children")
    return {
        "Bare join and GROUP BY": partial(db.query, _BARE_JOIN.format(y="churn")),
        "By hand, binary y": partial(by_hand, db, "churn::int"),
        "`related`, binary y": partial(related, "churn"),
        "`related`, y of 10 levels": partial(related, "kind"),
        "By hand, avg": partial(by_hand, db, "amount"),
        "`related`, avg": partial(related, "amount", "avg"),
    }


def other_jobs(db: pgdep.Database) -> Jobs:
    others = ["churn", "kind", "amount", "carrier", "late"]
    return {
        "`scan_related`, 3 x 5 columns": partial(
            db.scan_related, "parents", "children", child_columns=others
        ),
        "`tau`, by rows": partial(db.tau, "children", "carrier", "late", unit=[]),
        "`tau`, key ruled out": partial(db.tau, "children", "carrier", "late"),
        "`tau`, by entity": partial(db.tau, "children", "region", "churn"),
        "`scan` of 5 columns, by rows": partial(db.scan, "children", columns=others, unit=[]),
        "`scan` of 5, key ruled out": partial(db.scan, "children", columns=others),
        "`scan` of 6, one by entity": partial(db.scan, "children", columns=["region", *others]),
    }


def seconds(job: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    job()
    return clock() - start


@click.command(help=__doc__)
@click.option("--rows", multiple=True, default=(1_000_000, 10_000_000), show_default=True)
@click.option("--repeats", default=1, show_default=True, help="The best of these runs counts.")
@click.option("--serial", is_flag=True, help="Count one backend's processor time, without workers.")
def main(rows: tuple[int, ...], repeats: int, serial: bool) -> None:
    times: dict[str, list[float]] = {}
    with LocalServer() as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        backend = psutil.Process(db.connection.info.backend_pid)
        clock = (lambda: sum(backend.cpu_times()[:2])) if serial else perf_counter
        if serial:
            db.query("SET max_parallel_workers_per_gather = 0")
        for size in rows:
            db.connection.execute(TABLES.format(rows=size))
            db.query("VACUUM ANALYZE parents, children")
            ours = db.related("parents", "region", "children", "churn").entity_p
            if abs(ours - (theirs := by_hand(db, "churn::int"))) > 0.005:
                raise click.ClickException(f"the p-values differ: {ours} and {theirs}")
            jobs = pair_jobs(db) | (other_jobs(db) if size == rows[0] else {})
            for name, job in jobs.items():
                best = min(seconds(job, clock) for _ in range(repeats))
                times.setdefault(name, []).append(best)
    click.echo(f"| Seconds | {' | '.join(f'{size:,} children' for size in rows)} | Growth |")
    click.echo("| --- " * (len(rows) + 2) + "|")
    for name, row in times.items():
        figures = " | ".join(f"{time:.2f}" for time in row)
        growth = f"{row[-1] / row[0]:.1f}x" if len(row) > 1 else ""
        click.echo(f"| {name} | {figures} |{' |' * (len(rows) - len(row))} {growth} |")


if __name__ == "__main__":
    main()
