"""The Python client: one class, composed of a part for each topic."""

from __future__ import annotations

import psycopg

from pgdep.client.checking import Checking
from pgdep.client.connection import Connection, open_connection
from pgdep.client.discovery import Discovery
from pgdep.client.measuring import Measuring
from pgdep.client.randomization import Randomization
from pgdep.client.related import Related
from pgdep.client.report import Reporting
from pgdep.client.stored import Stored
from pgdep.errors import BadInput


# A topic stands before those that it may build on.
class Database(Reporting, Discovery, Related, Randomization, Checking, Stored, Measuring):
    """A PostgreSQL database in which pgdep is installed. `pgdep.connect` makes one."""


def connect(dsn: str | Connection | None = None) -> Database:
    """Connect by a DSN or the PG* variables, or borrow an open psycopg connection.

    A borrowed connection is never closed, and its open transaction is never ended.
    """
    if isinstance(dsn, psycopg.Connection):
        return Database(dsn)
    if dsn is None or isinstance(dsn, str):
        return Database(open_connection(dsn), owned=True)
    raise BadInput(
        f"cannot connect through a {type(dsn).__module__}.{type(dsn).__name__}",
        hint="Pass a connection string or an open psycopg 3 connection.",
    )
