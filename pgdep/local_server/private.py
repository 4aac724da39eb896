"""A database of one's own, for files and the demo."""

from __future__ import annotations

from contextlib import ExitStack

from pgdep.client.base import Client
from pgdep.client.opening import open_client
from pgdep.installation import install
from pgdep.local_server.server import LocalServer

_HAS_PGVECTOR = "SELECT FROM pg_available_extensions WHERE name = 'vector'"


def private_client() -> Client:
    """pgdep on a new local server, which is stopped and removed when the client closes."""
    with ExitStack() as stack:
        server = stack.enter_context(LocalServer({"work_mem": "64MB", "autovacuum": "off"}))
        install(server.dsn)
        client = open_client(server.dsn)
        if client.query(_HAS_PGVECTOR):
            client.query("CREATE EXTENSION vector")
        client.resources.push(stack.pop_all())
    return client
