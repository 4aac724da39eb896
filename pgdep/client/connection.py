"""Opens connections, without ever repeating a password in an error."""

from __future__ import annotations

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pgdep.errors import BadInput, ConnectionFailed

Connection = psycopg.Connection[Any]


def open_connection(dsn: str | None = None) -> Connection:
    """An autocommit connection to `dsn`; the PG* variables fill in what it leaves out."""
    dsn = dsn or ""
    if re.fullmatch(r"[\w-]+", dsn):
        dsn = make_conninfo(dbname=dsn)
    if not _is_well_formed(dsn):
        raise BadInput(
            "the connection string is malformed (not shown, as it may hold a password)",
            hint="Write postgresql://user:password@host:5432/database, percent-encoding any "
            "@ / or % in the password, or host=... dbname=... user=... password='...'.",
        )
    try:
        return psycopg.connect(
            dsn,
            autocommit=True,
            prepare_threshold=None,
            client_encoding="UTF8",
            fallback_application_name="pgdep",
        )
    except (psycopg.Error, UnicodeError) as error:
        reason = " ".join(str(error).split()).removeprefix("connection failed: ")
    # Raised outside the handler: the driver's exception holds the connection's password.
    raise ConnectionFailed(
        f"cannot connect to PostgreSQL: {reason}",
        sqlstate="08001",
        hint="The demo, files and data frames need no server. "
        "For a table, set PGHOST, PGDATABASE and PGUSER, or name one",
        options=[{"dsn": "postgresql://HOST/DATABASE"}],
    )


def _is_well_formed(dsn: str) -> bool:
    try:
        parts = {key: str(value) for key, value in conninfo_to_dict(dsn).items()}
    except (psycopg.Error, UnicodeError):
        return False
    # An unescaped @ or / in a URL's password pushes the rest of it into these parts,
    # and so does a forgotten value before "password=". Errors would then quote it.
    return not (
        "@" in parts.get("host", "")[1:]
        or not re.fullmatch(r"[\d,]*", parts.get("port", ""))
        or ("://" in dsn and "@" in parts.get("dbname", "") and "user" not in parts)
        or any("password=" in value for key, value in parts.items() if key != "password")
    )


def open_twin(connection: Connection) -> Connection:
    """Another connection to the same server and database, with the same login."""
    info = connection.info
    # Empty and default values count too: the PG* variables would fill in any that is left out.
    used = {
        option.keyword.decode(): option.val.decode()
        for option in connection.pgconn.info
        if option.val is not None
    }
    # Of several hosts in the DSN, only the one in use can share a snapshot.
    used.update(host=info.host, hostaddr=info.hostaddr, port=str(info.port), password=info.password)
    return open_connection(make_conninfo(**used))
