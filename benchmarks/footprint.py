"""Measures what a call takes of a server, with its workers."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import psutil
import psycopg


@dataclass
class Footprint:
    seconds: float = 0
    #: Peaks in bytes: the private memory of all processes together, and dynamic shared memory.
    private: int = 0
    shared: int = 0
    temporary: int = 0
    first_row: tuple | None = None


def temporary_bytes(connection: psycopg.Connection) -> int:
    connection.execute("SELECT pg_stat_force_next_flush()")
    return connection.execute("SELECT sum(temp_bytes)::int8 FROM pg_stat_database").fetchone()[0]


def shared_bytes(pid: int) -> int:
    segments = [
        line.split()[0].split("-")
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
        if "/dev/shm/PostgreSQL" in line
    ]
    return sum(int(end, 16) - int(start, 16) for start, end in segments)


def footprint(dsn: str, query: str) -> Footprint:
    """Runs a query in a new session. It needs Linux, and a server on this machine."""
    taken, done = Footprint(), threading.Event()
    with psycopg.connect(dsn, autocommit=True) as connection:
        backend = psutil.Process(connection.info.backend_pid)
        postmaster = backend.parent()
        others = set(postmaster.children()) - {backend}
        before = temporary_bytes(connection)

        def watch() -> None:
            while not done.wait(0.02):
                with suppress(psutil.Error, OSError):
                    used = [one.memory_info() for one in set(postmaster.children()) - others]
                    taken.private = max(taken.private, sum(one.rss - one.shared for one in used))
                    taken.shared = max(taken.shared, shared_bytes(backend.pid))

        watcher = threading.Thread(target=watch)
        watcher.start()
        began = perf_counter()
        try:
            taken.first_row = connection.execute(query.encode()).fetchone()
        finally:
            taken.seconds = perf_counter() - began
            done.set()
            watcher.join()
        taken.temporary = temporary_bytes(connection) - before
    return taken
