"""The ways to get a `Database` or an `Engine`."""

from __future__ import annotations

from typing import TYPE_CHECKING, overload

import psycopg

from pgdep.client.base import open_client
from pgdep.client.connection import Connection
from pgdep.database import Database

if TYPE_CHECKING:
    from pgdep.engines import Engine


@overload
def connect(dsn: str | Connection | None = None) -> Database: ...  # type: ignore[overload-overlap]
@overload
def connect(
    dsn: object, dialect: str | None = None, *, database: str | Connection | None = None
) -> Engine: ...
def connect(
    dsn: object = None, dialect: str | None = None, *, database: str | Connection | None = None
) -> Database | Engine:
    """Connect by a DSN or the PG* variables, or borrow an open psycopg connection.

    A borrowed connection is never closed, and its open transaction is never ended.

    Given a Spark session, or a DB-API connection and its `dialect`, count on that engine and
    measure in the PostgreSQL `database`, or else on a private server.
    """
    if dialect is None and database is None and isinstance(dsn, psycopg.Connection | str | None):
        return Database(open_client(dsn))
    from pgdep.engines import Engine

    return Engine(dsn, dialect, database)
