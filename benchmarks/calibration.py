"""How often the default p-value, computed in SQL, rejects with no effect and with a known one.

Run `python -m benchmarks.calibration [PATTERN]` for the designs whose names match. It fails if one
with no effect is rejected over 7.5% of the time at 0.05, or if a power is 10 points short. With
PGDEP_TEST_DATA set, random labels on real tables are tried too.
"""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import click
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

import pgdep
from benchmarks import placebos
from benchmarks.designs import DESIGNS, Columns, Design, planted_in_adult
from pgdep import Dependency
from pgdep.local_server import LocalServer

MOST_REJECTED = 7.5
MOST_POWER_LOST = 10
#: The limits that the manual states.
KNOWN_MISSES = ("entity: 15 of them", "time: a switch, a walk")
_TYPES = {"b": "boolean", "i": "bigint", "f": "float8", "U": "text", "M": "date"}


def load(db: pgdep.Database, columns: Columns) -> None:
    """The columns as the table `drawn`, without keys."""
    types = ", ".join(f"{name} {_TYPES[values.dtype.kind]}" for name, values in columns.items())
    lines = map(
        "\t".join, zip(*(map(str, each.tolist()) for each in columns.values()), strict=True)
    )
    db.connection.execute(f"DROP TABLE IF EXISTS drawn; CREATE TABLE drawn ({types})".encode())
    with db.connection.cursor().copy("COPY drawn FROM STDIN") as copy:
        copy.write("\n".join(lines) + "\n")


def trials_of(design: Design, db: pgdep.Database, rng: Generator) -> Iterator[Dependency]:
    """x predicting y, or where there are more labels, the row of a scan with the least q-value."""
    while True:
        columns = design.draw(rng)
        load(db, columns)
        if "x0" in columns:
            rows = db.scan("drawn", columns=[name for name in columns if name != "customer"])
            row = min(rows, key=lambda row: row.q_value or 0)
            yield replace(row, p_value=row.q_value)
        else:
            yield db.tau("drawn", "x", "y", **design.options)


def rejections(results: Iterator[Dependency], trials: int) -> NDArray[np.float64]:
    """The percentages at 0.05 and 0.01, of `p_value` and then of `naive_p`."""
    p = np.array([(row.p_value, row.naive_p) for row in islice(results, trials)], dtype=float)
    return np.array([100 * (each <= alpha).mean() for each in p.T for alpha in (0.05, 0.01)])


class Case(NamedTuple):
    name: str
    power: float | None
    trials: Callable[[pgdep.Database, Generator], Iterator[Dependency]]


def cases(data: Path | None) -> Iterator[Case]:
    for design in (*DESIGNS, planted_in_adult(data)) if data else DESIGNS:
        yield Case(design.name, design.power, partial(trials_of, design))
    if data:
        for placebo in placebos.PLACEBOS:
            for how, route in placebos.ROUTES.items():
                yield Case(f"real: {placebo.name}, {how}", None, partial(route, data, placebo))


def rates_of(case: Case, dsn: str, trials: int, seed: int) -> NDArray[np.float64]:
    """A case has its own schema and random numbers, so it gives the same alone as among others."""
    number = crc32(case.name.encode())
    with pgdep.connect(dsn) as db:
        db.connection.execute(f"CREATE SCHEMA s{number}; SET search_path = s{number}".encode())
        return rejections(case.trials(db, np.random.default_rng([seed, number])), trials)


@click.command(help=__doc__)
@click.argument("pattern", default="")
@click.option("--trials", default=1000, show_default=True, help="Data sets for each design.")
@click.option("--seed", default=1, show_default=True)
@click.option("--jobs", default=2, show_default=True, help="Designs to run at once.")
@click.option("--data", envvar="PGDEP_TEST_DATA", type=Path, help="The folder of real tables.")
def main(pattern: str, trials: int, seed: int, jobs: int, data: Path | None) -> None:
    click.echo(f"Rejections in percent at 0.05 / 0.01, over {trials:,} data sets a row\n")
    click.echo("| Design | `p_value` | `naive_p` |\n| --- | --- | --- |")
    misses = []
    chosen = [case for case in cases(data) if re.search(pattern, case.name)]
    with LocalServer() as server, ThreadPoolExecutor(jobs) as pool:
        pgdep.install(server.dsn)
        run = partial(rates_of, dsn=server.dsn, trials=trials, seed=seed)
        for (name, power, _), rates in zip(chosen, pool.map(run, chosen), strict=True):
            click.echo("| {} | {:.1f} / {:.1f} | {:.1f} / {:.1f} |".format(name, *rates))
            is_missed = rates[1] < power - MOST_POWER_LOST if power else rates[0] > MOST_REJECTED
            if is_missed and name not in KNOWN_MISSES:
                misses.append(name)
    if misses:
        raise click.ClickException(f"missed on: {'; '.join(misses)}")


if __name__ == "__main__":
    main()
