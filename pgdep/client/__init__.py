"""The Python client: one class, composed of a part for each topic."""

from __future__ import annotations

from typing import TYPE_CHECKING, overload

import psycopg

from pgdep.client.checking import Checking
from pgdep.client.connection import Connection, open_connection
from pgdep.client.discovery import Discovery
from pgdep.client.measuring import Measuring
from pgdep.client.randomization import Randomization
from pgdep.client.related import Related
from pgdep.client.report import Reporting
from pgdep.client.stored import Stored

if TYPE_CHECKING:
    from pgdep.engines import Engine


# A topic stands before those that it may build on.
class Database(Reporting, Discovery, Related, Randomization, Checking, Stored, Measuring):
    """A PostgreSQL database in which pgdep is installed. `pgdep.connect` makes one."""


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
    if dialect is None and database is None:
        if isinstance(dsn, psycopg.Connection):
            return Database(dsn)
        if dsn is None or isinstance(dsn, str):
            return Database(open_connection(dsn), owned=True)
    from pgdep.engines import Engine

    return Engine(dsn, dialect, database)
