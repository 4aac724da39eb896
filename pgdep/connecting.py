"""The ways to get a `Database` or an `Engine`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, overload

from pgdep.client.connection import Connection
from pgdep.client.opening import is_postgresql, open_client
from pgdep.database import Database

if TYPE_CHECKING:
    from pgdep.engines import Engine


class _SQLAlchemy(Protocol):
    """An engine or a connection."""

    def get_execution_options(self) -> object: ...


@overload
def connect(dsn: str | Connection | _SQLAlchemy | None = None) -> Database: ...  # type: ignore[overload-overlap]
@overload
def connect(
    dsn: object, dialect: str | None = None, *, database: str | Connection | None = None
) -> Engine: ...
def connect(
    dsn: object = None, dialect: str | None = None, *, database: str | Connection | None = None
) -> Database | Engine:
    """Connect by a DSN or the PG* variables, or use a psycopg or SQLAlchemy connection.

    A borrowed connection is never closed, and its open transaction is never ended.

    Given a Spark session, or a DB-API connection and its `dialect`, count on that engine and
    measure in the PostgreSQL `database`, or else on a private server.
    """
    if dialect is None and database is None and is_postgresql(dsn):
        return Database(open_client(dsn))
    from pgdep.engines import Engine

    return Engine(dsn, dialect, database)
