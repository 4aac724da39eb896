"""Scores drivers and segments where the truth is planted, and times them beside their peers.

Run `python -m benchmarks.drivers [PART]...`. Times are in seconds, the best of --repeats, and a
ratio is the peer's time over ours. The part shuffled reads public data from the folder that
PGDEP_TEST_DATA names. pysubgroup asks for an old numpy but runs with ours, so install it with
`pip install --no-deps pysubgroup`, beside scikit-learn and statsmodels.
"""

import io
import os
import time
from collections.abc import Callable

import click
import numpy as np
import pandas
import pysubgroup

import pgdep
from benchmarks import by_hand
from benchmarks.discovery import Bench, agree
from benchmarks.shapes import few_levels, select
from pgdep.local_server import LocalServer

# Each is a group's condition, and a target that differs in it.
RATE = "(random() < 0.1 + 0.25 * ({})::int)"
PLANTED = {
    "two values": ("k0 = 'v1' AND k3 = 'v2'", RATE),
    "a set and a value": ("k5 IN ('v1', 'v4') AND k1 = 'v0'", RATE),
    "a range and a value": ("q0 > 0.7 AND k2 = 'v1'", RATE),
    "two ranges, a skewed quantity": (
        "q0 BETWEEN 0.3 AND 0.6 AND q1 < 0.3",
        "exp(random() + random() + random() + 0.5 * ({})::int)",
    ),
    "three conditions": ("k0 = 'v0' AND k1 = 'v1' AND q2 > 0.5", RATE),
}


def exported(bench: Bench, query: str) -> pandas.DataFrame:
    with bench.connection.cursor().copy(
        f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)".encode()
    ) as copy:
        return pandas.read_csv(io.BytesIO(b"".join(copy)), true_values=["t"], false_values=["f"])


def with_pysubgroup(bench: Bench, table: str, depth: int) -> list[np.ndarray]:
    """The rows of its ten best groups, by beam search with our measure of quality and ten bins."""
    frame = exported(bench, f"TABLE {table}")
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("str"), object))
    if frame["y"].dtype == bool:
        target, quality = pysubgroup.BinaryTarget("y", True), pysubgroup.StandardQF(0.5)
    else:
        target, quality = pysubgroup.NumericTarget("y"), pysubgroup.StandardQFNumeric(0.5)
    selectors = pysubgroup.create_selectors(frame, nbins=10, intervals_only=False, ignore=["y"])
    task = pysubgroup.SubgroupDiscoveryTask(
        frame, target, selectors, quality, result_set_size=10, depth=depth
    )
    with np.errstate(invalid="ignore"):
        found = pysubgroup.BeamSearch().execute(task)
    return [group.covers(frame) for _, group, _ in found.results]


def planted(bench: Bench, trials: int) -> None:
    print("Overlap of the first group with the planted one (Jaccard), groups returned, and seconds")
    columns = [f"'v' || floor(random() * {3 + place}) AS k{place}" for place in range(8)]
    columns += [f"random() AS q{place}" for place in range(4)]
    rows = f"SELECT {', '.join(columns)} FROM generate_series(1, {bench.rows // 25})"
    for title, (condition, target) in PLANTED.items():
        depth = max(2, condition.replace("BETWEEN 0.3 AND", "").count(" AND ") + 1)
        figures = []
        for _ in range(trials):
            recreate(
                bench, "planted", f"SELECT *, {target.format(condition)} AS y FROM ({rows}) AS r"
            )
            truth = members(bench, condition)
            start = time.perf_counter()
            found = bench.db.segments("planted", "y", max_conditions=depth)
            middle = time.perf_counter()
            # It needs two selectors for a range with two ends.
            theirs = with_pysubgroup(bench, "planted", depth + condition.count("BETWEEN"))
            end = time.perf_counter()
            ours = members(bench, found[0].condition if found else "false")
            overlaps = [(one & truth).sum() / (one | truth).sum() for one in (ours, theirs[0])]
            figures.append([*overlaps, len(found), len(theirs), middle - start, end - middle])
        print(f"{title:<34}" + "".join(f"{mean:8.2f}" for mean in np.mean(figures, axis=0)))


def members(bench: Bench, condition: str) -> np.ndarray:
    return np.array(
        exported(bench, f"SELECT ({condition}) IS TRUE AS inside FROM planted")["inside"]
    )


def recreate(bench: Bench, name: str, query: str) -> None:
    statement = f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} AS {query}; ANALYZE {name}"
    bench.connection.execute(statement.encode())


def shuffled(bench: Bench, trials: int) -> None:
    if "PGDEP_TEST_DATA" not in os.environ:
        print("shuffled: skipped, since PGDEP_TEST_DATA is not set")
        return
    for path, y in {"single/titanic": "survived", "single/adult": "capital_gain"}.items():
        table, names = bench.real(path)
        others = ", ".join(name for name in names if name != y)
        alarms = 0
        for _ in range(10 * trials):
            recreate(
                bench,
                "shuffled",
                f"""SELECT {others}, y
                    FROM (SELECT *, row_number() OVER () FROM {table} LIMIT 3000) AS kept
                    JOIN (SELECT {y} AS y, row_number() OVER (ORDER BY random()) FROM {table})
                        AS dealt USING (row_number)""",
            )
            alarms += bool(bench.db.segments("shuffled", "y"))
        print(f"{table}, {y} shuffled: a segment in {alarms} of {10 * trials} calls")


def follow(bench: Bench, trials: int) -> None:
    placebos = ", ".join(f"(random() * 3)::int AS placebo{place}" for place in range(20))
    first, p_values = 0, []
    for _ in range(2 * trials):
        bench.connection.execute(
            f"""DROP TABLE IF EXISTS orders, customers, towns, habits;
            CREATE TABLE towns AS SELECT id, (random() < 0.5)::int AS planted, {placebos}
            FROM generate_series(0, 149) AS id;
            CREATE TABLE habits AS SELECT id, 0.3 * random() + 0.15 * planted AS habit FROM towns;
            CREATE TABLE customers AS SELECT id, floor(150 * random() ^ 2)::int AS town
            FROM generate_series(0, 999) AS id;
            CREATE TABLE orders AS SELECT customers.id AS customer, random() < habit AS late
            FROM customers JOIN habits ON habits.id = town, generate_series(0, customers.id % 15);
            ALTER TABLE towns ADD PRIMARY KEY (id);
            ALTER TABLE customers ADD PRIMARY KEY (id), ADD FOREIGN KEY (town) REFERENCES towns;
            ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers;
            ANALYZE towns, customers, orders""".encode()
        )
        found = bench.db.drivers("orders", "late", follow=2, max_steps=0)
        far = [row for row in found if row.x.startswith("towns.")]
        first += far[0].x == "towns.planted" and (far[0].q_value or 0) <= 0.05
        p_values += [row.p_value or 0 for row in far if "placebo" in row.x]
    rejected = np.mean(np.array(p_values) <= 0.05)
    print(f"Two joins away: the planted driver is first in {first} of {2 * trials} calls,")
    print(f"    and {rejected:.1%} of {len(p_values)} placebos are rejected at 0.05")


def speed(bench: Bench, _trials: int) -> None:
    chance = "0.05 + 0.2 * (c0 = 1)::int + 0.15 * (c1 = 'north')::int + 0.1 * (c4 = 2)::int"
    rows = select(few_levels(20, 16), bench.rows)
    bench.create("churn", f"SELECT *, random() < {chance} AS y FROM ({rows}) AS drawn")
    xs = [f"c{place}" for place in range(20)]

    def steps() -> list[str]:
        taken = {driver.step or 0: driver.x for driver in bench.db.drivers("churn", "y")}
        return [x for step, x in sorted(taken.items()) if step]

    size = f"{bench.rows:,} x 21"
    # It takes a fourth round to see that nothing more is gained.
    ours, theirs = bench.race(
        f"drivers, {size}, by hand",
        steps,
        lambda: by_hand.greedy_steps(bench.connection, "churn", xs, "y", 4)[:3],
    )
    agree(ours == theirs, "steps")

    def highest() -> int:
        return next(row.n for row in bench.db.segments("churn", "y") if row.value > row.overall)

    peers: dict[str, Callable[[], int]] = {
        "by hand": lambda: by_hand.highest_cell(bench.connection, "churn", xs, "y"),
        "pysubgroup": lambda: int(with_pysubgroup(bench, "churn", 2)[0].sum()),
    }
    for name, peer in peers.items():
        our_rows, their_rows = bench.race(f"segments, {size}, {name}", highest, peer)
        agree(our_rows == their_rows, "best groups")


PARTS = {part.__name__: part for part in (planted, shuffled, follow, speed)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--rows", default=500_000, show_default=True, help="Planted tables have a 25th.")
@click.option("--repeats", default=2, show_default=True)
@click.option("--trials", default=10, show_default=True, help="Scales the simulations.")
def main(parts: tuple[str, ...], rows: int, repeats: int, trials: int) -> None:
    with LocalServer({"shared_buffers": "1GB"}) as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        print(f"{'':<46}{'pgdep':>8}{'peer':>8}{'ratio':>8}")
        for name in parts or PARTS:
            db.connection.execute("SELECT setseed(0.5)")
            PARTS[name](Bench(db, rows, repeats), trials)


if __name__ == "__main__":
    main()
