"""Times a scan of every pair beside its peers, and checks that their answers are ours.

Run `python -m benchmarks.scan [SHAPE]...`. Times are in seconds, the best of --repeats.
A peer's cell ends with its time over that of the scan in SQL.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from time import perf_counter
from urllib.parse import quote

import click
import psycopg

import pgdep
from benchmarks.footprint import footprint
from benchmarks.peers import EXPORTERS, Job, Taus, with_group_by
from benchmarks.shapes import SHAPES
from pgdep.local_server import LocalServer

PEERS = ["group_by", *EXPORTERS]


def best(work: Callable[[], object], repeats: int, patience: float = 10) -> float:
    """Repeats stop after `patience` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return min(times)


def check(peer: str, theirs: Taus, ours: Taus) -> None:
    for pair in theirs.keys() & ours.keys():
        if abs(theirs[pair] - ours[pair]) > 1e-9:
            raise click.ClickException(f"{pair}: {peer} has {theirs[pair]}, we have {ours[pair]}")


def checked_peer(peer: str, job: Job, ours: Taus) -> None:
    check(peer, EXPORTERS[peer](job), ours)


def job_of(server: LocalServer, source: str) -> tuple[Job, Taus]:
    """The columns that a scan counts and cuts, and the taus that a peer should find too."""
    with pgdep.connect(server.dsn) as db:
        rows = [row for row in db.scan(source, unit=[]) if row.n is not None]
    uri = f"postgresql://{server.user}@/postgres?host={quote(server.host)}&port={server.port}"
    job = Job(uri, source, sorted({r.x for r in rows}), sorted({r.x for r in rows if r.x_bins}))
    # Peers place decile edges in their own ways, so binned columns are not compared.
    return job, {(r.x, r.y): r.tau for r in rows if r.tau and not (r.x_bins or r.y_bins)}


def row(server: LocalServer, source: str, peers: list[str], repeats: int) -> list[str]:
    with psycopg.connect(server.dsn, autocommit=True) as connection:

        def in_sql() -> object:
            return connection.execute("SELECT * FROM pgdep.scan(%s)", [source]).pgresult

        def in_python() -> object:
            with pgdep.connect(server.dsn) as db:
                return db.scan(source)

        def in_shell() -> object:
            command = [sys.executable, "-m", "pgdep", "scan", source, "--dsn", server.dsn]
            return subprocess.run(command, check=True, capture_output=True)

        taken = footprint(server.dsn, f"SELECT * FROM pgdep.scan('{source}')")
        ours = best(in_sql, repeats)
        cells = [
            f"{ours:.2f}",
            f"{best(in_python, repeats):.2f}",
            f"{best(in_shell, repeats):.2f}",
            f"{taken.private >> 20} / {taken.temporary >> 20}",
        ]

    job, taus = job_of(server, source)
    for peer in peers:
        if peer == "group_by":
            seconds, theirs = with_group_by(job, budget=8)
            check(peer, theirs, taus)
        else:
            seconds = best(partial(checked_peer, peer, job, taus), repeats)
        cells.append(f"{seconds:.2f} ({seconds / ours:.1f}x)")
    return cells


@click.command(help=__doc__)
@click.argument("shapes", nargs=-1, type=click.Choice(list(SHAPES)))
@click.option("--peer", "peers", multiple=True, type=click.Choice(PEERS), default=PEERS[:2])
@click.option("--work-mem", default="4MB", show_default=True)
@click.option("--repeats", default=3, show_default=True)
def main(shapes: tuple[str, ...], peers: list[str], work_mem: str, repeats: int) -> None:
    with LocalServer({"work_mem": work_mem, "shared_buffers": "2GB"}) as server:
        pgdep.install(server.dsn)
        with psycopg.connect(server.dsn, autocommit=True) as connection:
            version = connection.info.parameter_status("server_version")
            print(f"PostgreSQL {version}, work_mem {work_mem}\n")
            header = ["Table", "SQL", "Python", "Command", "Memory / temp, MB", *peers]
            print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
            for name in shapes or ("tall", "wide"):
                SHAPES[name].create(connection, name)
                cells = row(server, name, peers, repeats)
                print(f"| {name}: {SHAPES[name].description} | {' | '.join(cells)} |", flush=True)
                connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


if __name__ == "__main__":
    main()
