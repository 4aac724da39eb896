"""A database of one's own, for files and the demo."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from pgdep.client import Database, connect


@contextmanager
def private_database() -> Iterator[Database]:
    """pgdep on a new local server, which is stopped and removed when the block ends."""
    from pgdep import install
    from pgdep.local_server import LocalServer

    with LocalServer({"work_mem": "64MB", "autovacuum": "off"}) as server:
        install(server.dsn)
        with connect(server.dsn) as db:
            yield db
