"""The base of the classes that `Database` is composed of."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

from pgdep.client.base import Client
from pgdep.client.connection import Connection
from pgdep.results import R, Result


class Topic:
    """Methods for users. They reach the server through `_client`, which users never see."""

    def __init__(self, client: Client) -> None:
        self._client = client

    @property
    def connection(self) -> Connection:
        """The psycopg connection."""
        return self._client.connection

    def close(self) -> None:
        """Close the connection, unless it is borrowed."""
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self.connection.closed:
            return f"<{type(self).__name__} (closed)>"
        info = self.connection.info
        return f"<{type(self).__name__} {info.dbname} on {info.host}:{info.port} as {info.user}>"

    def version(self) -> str:
        """The version of pgdep that is installed in the database."""
        return self._client.version()

    def fetch(self, row_type: type[R], query: str, values: Sequence[object] = ()) -> Result[R]:
        """The typed rows of a query, with `$1`, `$2`... standing for `values`."""
        return self._client.fetch(row_type, query, values)

    def query(self, query: str, values: Sequence[object] = ()) -> list[dict[str, Any]]:
        """The rows of a statement as dictionaries, with `$1`, `$2`... standing for `values`."""
        return self._client.query(query, values)

    def snapshot(self) -> AbstractContextManager[None]:
        """Make a block's calls read one state of the database, unless a transaction is open."""
        return self._client.snapshot()
