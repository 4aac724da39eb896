"""The transaction in which pgdep is installed or removed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from pgdep import errors
from pgdep.client.base import Client
from pgdep.client.connection import Connection
from pgdep.client.opening import open_client

Target = str | Connection | None
"""A DSN, an open connection, or None for the PG* variables."""


@contextmanager
def exclusive_change(target: Target) -> Iterator[Client]:
    """One transaction, which starts once no other install or uninstall is running."""
    with open_client(target) as db:
        own_transaction = not db.in_transaction
        with errors.translated(), db.connection.transaction():
            if own_transaction:
                # A snapshot taken before the lock would miss the work that was waited for.
                db.connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            db.query(
                "SELECT pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext('pgdep install'))"
            )
            yield db


def installed_version(db: Client) -> str | None:
    """The database's version of pgdep, if it has one."""
    try:
        return db.version()
    except errors.NotInstalled:
        return None
