"""Installs or upgrades pgdep."""

from __future__ import annotations

from pgdep.bundle import Bundle
from pgdep.installation.transaction import Target, exclusive_change, installed_version


def install(target: Target = None, *, bundle: Bundle | None = None) -> str | None:
    """Install or upgrade pgdep in one transaction; return the version that was there, if any.

    `target` is a DSN or an open psycopg connection; by default the PG* variables name it.
    """
    statements = (bundle or Bundle()).statements()
    with exclusive_change(target) as db:
        before = installed_version(db)
        db.connection.execute(statements.encode(db.connection.info.encoding), prepare=False)
    return before
