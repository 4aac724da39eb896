"""Times the discovery functions beside their peers, and scores them where the truth is known.

Run `python -m benchmarks.discovery [PART]...`. Times are in seconds, the best of --repeats, and a
ratio is the peer's time over ours. The parts rules and network read public data from the folder
that PGDEP_TEST_DATA names.
"""

import csv
import os
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import TypeVar

import click
import numpy as np
from causallearn.search.ConstraintBased.PC import pc

import pgdep
from benchmarks import by_hand
from benchmarks.scan import best
from benchmarks.shapes import load
from pgdep.local_server import LocalServer

Answer = TypeVar("Answer")
Skeleton = set[frozenset[str]]


class Bench:
    def __init__(self, db: pgdep.Database, rows: int, repeats: int) -> None:
        self.db, self.connection, self.rows, self.repeats = db, db.connection, rows, repeats

    def race(
        self, title: str, ours: Callable[[], Answer], theirs: Callable[[], Answer]
    ) -> tuple[Answer, Answer]:
        answers: list[Answer] = []
        our_time = best(lambda: answers.append(ours()), self.repeats)
        their_time = best(lambda: answers.append(theirs()), self.repeats)
        print(
            f"{title:<46}{our_time:8.2f}{their_time:8.2f}{their_time / our_time:7.1f}x", flush=True
        )
        return answers[0], answers[-1]

    def create(self, name: str, query: str) -> None:
        self.connection.execute(f"SELECT setseed(0.5); CREATE TABLE {name} AS {query}".encode())
        self.connection.execute(f"VACUUM (ANALYZE, FREEZE) {name}".encode())

    def real(self, path: str) -> tuple[str, list[str]]:
        load(self.connection, path)
        table = Path(path).name
        described = self.connection.execute(f"TABLE {table} LIMIT 0".encode()).description or []
        return table, [column.name for column in described]


def agree(holds: bool, what: str) -> None:
    if not holds:
        raise click.ClickException(f"the peer's {what} differ from ours")


def labelled_pairs(path: str) -> list[tuple[str, str]]:
    with Path(os.environ["PGDEP_TEST_DATA"], path).open() as file:
        return [(row[0], row[1]) for row in csv.reader(file)][1:]


def violations(bench: Bench) -> None:
    bench.create(
        "addresses",
        f"""SELECT id, 'Z' || zip AS zip,
                   'City ' || CASE WHEN random() < 0.001 THEN id % 400 ELSE zip / 5 END AS city
            FROM (SELECT id, (random() * 2000)::int AS zip
                  FROM generate_series(1, {bench.rows}) AS id) AS drawn""",
    )
    ours, theirs = bench.race(
        f"violations, {bench.rows:,} rows, 0.1% wrong",
        lambda: len(bench.db.violations("addresses", "zip", "city", key="id")),
        lambda: by_hand.violations(bench.connection, "addresses", "zip", "city", "id"),
    )
    agree(ours == theirs, "violations")


def race_rules(bench: Bench, table: str, names: list[str], max_columns: int) -> by_hand.Rules:
    def search() -> by_hand.Rules:
        found = bench.db.functional_dependencies(table, max_columns)
        return {(rule.x, rule.y): rule.mu for rule in found if rule.y and rule.mu}

    ours, theirs = bench.race(
        f"functional_dependencies, {table}, {max_columns} column(s)",
        search,
        lambda: by_hand.rules(bench.connection, table, names, max_columns, 0.7),
    )
    agree(all(abs(theirs.get(rule, 0) - mu) < 1e-9 for rule, mu in ours.items()), "rules")
    agree({rule for rule in theirs if "," not in rule[0]} <= ours.keys(), "rules")
    return ours


def rules(bench: Bench) -> None:
    race_rules(bench, *bench.real("single/adult"), 1)
    for path in ("single/mushroom", "afd/hospital"):
        table, names = bench.real(path)
        found = race_rules(bench, table, names, 1)
        race_rules(bench, table, names, 2)
    labelled = labelled_pairs("afd/hospital.fds.csv")
    print(f"    hospital recall: {sum(rule in found for rule in labelled)} of {len(labelled)}")


def race_network(bench: Bench, name: str) -> None:
    table, names = bench.real(f"bayesnet/{name}")

    def with_causal_learn() -> Skeleton:
        with bench.connection.cursor().copy(f"COPY {table} TO STDOUT".encode()) as copy:
            data = np.loadtxt(b"".join(copy).decode().splitlines(), dtype=int)
        graph = pc(data, 0.01, "chisq", show_progress=False).G.graph
        pairs = combinations(range(len(names)), 2)
        return {frozenset((names[a], names[b])) for a, b in pairs if graph[a, b]}

    found = bench.race(
        f"network, {table}",
        lambda: {frozenset((edge.x, edge.y)) for edge in bench.db.network(table)},
        with_causal_learn,
    )
    true = set(map(frozenset, labelled_pairs(f"bayesnet/{name}.edges.csv")))
    ours, theirs = (2 * len(true & edges) / (len(true) + len(edges)) for edges in found)
    print(f"{'    skeleton F1':<46}{ours:8.3f}{theirs:8.3f}")


def network(bench: Bench) -> None:
    for name in ("bn_asia", "bn_sachs", "bn_child", "bn_alarm"):
        race_network(bench, name)


PARTS = {part.__name__: part for part in (violations, rules, network)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--rows", default=500_000, show_default=True, help="Of the generated tables.")
@click.option("--repeats", default=2, show_default=True)
def main(parts: tuple[str, ...], rows: int, repeats: int) -> None:
    with LocalServer({"shared_buffers": "1GB"}) as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        print(f"{'':<46}{'pgdep':>8}{'peer':>8}{'ratio':>8}")
        for name in parts or PARTS:
            if name in ("rules", "network") and "PGDEP_TEST_DATA" not in os.environ:
                print(f"{name}: skipped, since PGDEP_TEST_DATA is not set")
            else:
                PARTS[name](Bench(db, rows, repeats))


if __name__ == "__main__":
    main()
