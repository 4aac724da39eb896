"""Times pgdep beside its peers on every speed target, and prints the table for the manual.

Run `python -m benchmarks.targets [PART]...` on a quiet machine, with PGDEP_TEST_DATA set to the
folder of public data. Times are in seconds, the best of --repeats, with default options. The ratio
is the peer's time over ours in SQL, so above 1 pgdep is quicker.
"""

import multiprocessing
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import click
from causallearn.search.ConstraintBased.PC import pc

import pgdep
from benchmarks import awkward_shapes, by_hand, change, peers, related_speed
from benchmarks.discovery import Bench
from benchmarks.one_pair import PAIR
from benchmarks.scan import best, checked_peer, job_of
from benchmarks.shapes import SHAPES, few_levels, select
from pgdep.local_server import LocalServer

#: causal-learn is stopped after this many seconds.
PATIENCE = 45


class Targets:
    def __init__(self, server: LocalServer, db: pgdep.Database, repeats: int) -> None:
        self.server, self.db, self.repeats = server, db, repeats
        self.bench = Bench(db, 500_000, repeats)

    def run(self, query: str) -> object:
        return self.db.connection.execute(query.encode(), prepare=False).pgresult

    def table(self, name: str) -> str:
        if not self.db.connection.execute("SELECT to_regclass(%s)", [name]).fetchall()[0][0]:
            SHAPES[name].create(self.db.connection, name)
        return name

    def seconds(self, work: Callable[[], object]) -> float:
        return best(work, self.repeats, patience=4)

    def in_sql(self, function: str, *arguments: str, options: str = "") -> float:
        listed = ", ".join(f"'{argument}'" for argument in arguments)
        return self.seconds(partial(self.run, f"SELECT * FROM pgdep.{function}({listed}{options})"))

    def in_shell(self, *arguments: str) -> float:
        command = [sys.executable, "-m", "pgdep", *arguments, "--dsn", self.server.dsn]
        return best(partial(subprocess.run, command, check=True, capture_output=True), 1)

    def ours(self, function: str, *arguments: str) -> list[float]:
        """In SQL, in Python and as a command."""
        return [
            self.in_sql(function, *arguments),
            best(partial(getattr(self.db, function), *arguments), 1),
            self.in_shell(function, *arguments),
        ]

    def scan_against(self, work: str, source: str, *against: tuple[str, str]) -> None:
        ours, (job, taus) = self.ours("scan", source), job_of(self.server, source)
        for peer, goals in against:
            theirs = self.seconds(partial(checked_peer, peer, job, taus))
            show(f"Scan of {work}", ours, peer, theirs, goals)


def show(work: str, ours: list[float], peer: str, theirs: float, goals: str) -> None:
    """A peer that was stopped has a negative time."""
    times = [f"{seconds:.2f}" for seconds in ours] + [""] * (3 - len(ours))
    over = "over " * (theirs < 0)
    ratio = f"{over}{abs(theirs) / ours[0]:.2f}x"
    cells = [work, *times, peer, f"{over}{abs(theirs):.2f}", ratio, goals]
    print(f"| {' | '.join(cells)} |", flush=True)


def scans(on: Targets) -> None:
    if on.db.query("SELECT FROM pg_extension WHERE extname = 'vector'"):
        on.run("DROP EXTENSION vector")
        for name in ("tall", "wide"):
            on.scan_against(f"{name}, without pgvector", on.table(name), ("numpy", "1.1x / 2x"))
        on.run("CREATE EXTENSION vector")
        goals = "1.7x / 3x"
    else:
        goals = "1.1x / 2x"
    for name in ("tall", "wide"):
        on.scan_against(name, on.table(name), ("numpy", goals))
    for name in ("adult", "ames", "flights_15"):
        on.scan_against(name, on.table(name), ("numpy", "0.5x / 2x"), ("desbordante", "1x / 2x"))
    on.scan_against("rare_values", on.table("rare_values"), ("numpy", "0.5x / 2x"))
    on.scan_against("continuous", on.table("continuous"), ("numpy", "1x / 2x"))


def untuned(on: Targets) -> None:
    for path in ("chinook/track", "northwind/orders"):
        table = on.bench.real(path)[0]
        on.run(f"VACUUM ANALYZE {table}")
        on.scan_against(path, table, ("numpy", ""))
    for name in ("travel_posts", "questionnaire", "claims"):
        on.scan_against(name, on.table(name), ("numpy", ""))


def entities(on: Targets) -> None:
    for name in ("foreign_keys", "mushroom", "flights_15", "travel_posts"):
        by_rows = on.in_sql("scan", on.table(name), options=", unit => '{}'")
        show(f"Scan of {name}", on.ours("scan", name), "ours by rows", by_rows, "0.4x / 0.67x")


def tau(on: Targets) -> None:
    source = on.table("tall")
    bare = best(partial(on.run, PAIR.format(source)), 9)
    ours = on.ours("tau", source, "c2", "c3")
    ours[0] = best(partial(on.run, f"SELECT * FROM pgdep.tau('{source}', 'c2', 'c3')"), 9)
    show("`tau`, 1M rows", ours, "the bare GROUP BY", bare, "0.77x / 0.91x")


def related(on: Targets) -> None:
    on.run(related_speed.TABLES.format(rows=1_000_000))
    on.run("VACUUM ANALYZE parents, children")
    theirs = on.seconds(partial(related_speed.by_hand, on.db, "churn::int"))
    ours = on.ours("related", "parents", "region", "children", "churn")
    show("`related`, 1M children", ours, "SQL by hand", theirs, "0.8x / 2x")


def searches(on: Targets) -> None:
    chance = "0.05 + 0.2 * (c0 = 1)::int + 0.15 * (c1 = 'north')::int + 0.1 * (c4 = 2)::int"
    drawn = select(few_levels(20, 16), on.bench.rows)
    on.bench.create("churn", f"SELECT *, random() < {chance} AS y FROM ({drawn}) AS drawn")
    connection, xs = on.db.connection, [f"c{place}" for place in range(20)]
    sides = {"table": "churn", "before": "NOT y", "after": "y"}
    calls = {
        ("drivers", "y"): partial(by_hand.greedy_steps, connection, "churn", xs, "y", 4),
        ("segments", "y"): partial(by_hand.highest_cell, connection, "churn", xs, "y"),
        ("compare", "NOT y", "y"): partial(change.distances, on.bench, {x: x for x in xs}, **sides),
    }
    for (function, *arguments), peer in calls.items():
        ours = on.ours(function, "churn", *arguments)
        show(f"`{function}`, 500k x 21", ours, "SQL by hand", best(peer, 1), "2x / 5x")


def with_causal_learn(job: peers.Job) -> None:
    pc(peers.coded_frame(job).to_numpy(dtype=int), 0.01, "chisq", show_progress=False)


def network(on: Targets) -> None:
    for name in ("adult", "flights_15"):
        ours, job = on.ours("network", on.table(name)), job_of(on.server, name)[0]
        peer = multiprocessing.get_context("fork").Process(target=with_causal_learn, args=[job])
        began = perf_counter()
        peer.start()
        peer.join(PATIENCE)
        theirs = -PATIENCE if peer.is_alive() else perf_counter() - began
        if peer.exitcode:
            raise click.ClickException("causal-learn failed")
        peer.kill()
        show(f"`network` of {name}", ours, "causal-learn", theirs, "1x / 3x")


def report(on: Targets) -> None:
    for name in ("adult", "flights_15"):
        source = on.table(name)
        with tempfile.TemporaryDirectory() as folder:
            command = on.in_shell("report", source, "-o", str(Path(folder, "report.html")))
        python = on.seconds(partial(on.db.report, source))
        scan = on.seconds(partial(on.db.scan, source))
        show(
            f"`report` of {name}, from Python",
            [python, python, command],
            "our scan",
            scan,
            "0.33x / 0.5x",
        )


def growth(on: Targets) -> None:
    on.bench.create("tenth_of_rows", select(few_levels(20, 16), 100_000))
    on.bench.create("tenth_of_pairs", select(few_levels(19, 10), 300_000))
    for scale in (1, 10):
        on.run(f"CREATE SCHEMA times_{scale}; SET search_path = times_{scale}")
        for statement in awkward_shapes.partitions(scale):
            on.run(statement)
        on.run("RESET search_path")
    for what, small, large in (
        ("rows", "tenth_of_rows", on.table("tall")),
        ("pairs", "tenth_of_pairs", on.table("wide")),
        ("partitions", "times_1.t", "times_10.t"),
    ):
        ours, tenth = on.in_sql("scan", large), on.in_sql("scan", small)
        show(f"Scan of ten times the {what}", [ours], "ours, ten scans", 10 * tenth, "0.83x")
    # The peer's driver reads the whole catalog as it connects, so the partitions would slow it.
    on.run("DROP SCHEMA times_1, times_10 CASCADE")


PARTS = {
    part.__name__: part
    for part in (scans, entities, tau, related, searches, network, report, growth, untuned)
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--repeats", default=3, show_default=True)
def main(parts: tuple[str, ...], repeats: int) -> None:
    settings = {"shared_buffers": "2GB", "work_mem": "4MB"}
    with LocalServer(settings) as server, pgdep.connect(server.dsn) as db:
        pgdep.install(server.dsn)
        has_pgvector = bool(db.query("SELECT FROM pg_available_extensions WHERE name = 'vector'"))
        if has_pgvector:
            db.query("CREATE EXTENSION vector")
        version = db.connection.info.parameter_status("server_version")
        print(f"PostgreSQL {version}, {'with' if has_pgvector else 'without'} pgvector\n")
        print("| Work | SQL | Python | Command | Peer | Its time | Ratio | Must hold / target |")
        print("| --- | ---: | ---: | ---: | --- | ---: | ---: | --- |")
        for name in parts or PARTS:
            PARTS[name](Targets(server, db, repeats))


if __name__ == "__main__":
    main()
