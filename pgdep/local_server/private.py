"""A database of one's own, for files and the demo."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from pgdep.client.base import Client, open_client
from pgdep.installation import install
from pgdep.local_server.server import LocalServer


@contextmanager
def private_client() -> Iterator[Client]:
    """pgdep on a new local server, which is stopped and removed when the block ends."""
    with LocalServer({"work_mem": "64MB", "autovacuum": "off"}) as server:
        install(server.dsn)
        with open_client(server.dsn) as client:
            yield client
