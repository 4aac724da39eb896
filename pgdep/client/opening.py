"""Makes a client from a connection string, a psycopg connection or SQLAlchemy's objects."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from pgdep.client.base import Client
from pgdep.client.connection import open_connection
from pgdep.errors import BadInput, ConnectionFailed

# No percent sign and no parameter, so that every driver passes it on as it is.
_SESSION = """
    SELECT pg_catalog.concat_ws(' ', session_user, pg_catalog.current_database(),
               EXTRACT(epoch FROM pg_catalog.pg_postmaster_start_time())) AS identity,
           pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL AS has_written,
           (SELECT pg_catalog.jsonb_object_agg(name, pg_catalog.current_setting(name))
            FROM pg_catalog.pg_settings
            WHERE source IN ('session', 'client') AND context = 'user'
              AND name !~ '^(transaction_|client_encoding)')::text AS settings,
           current_user::text AS role
"""
_ADOPT = """
    SELECT pg_catalog.set_config(key, value, false)
    FROM pg_catalog.jsonb_each_text(
        coalesce($1::text::jsonb, '{}') || pg_catalog.jsonb_build_object('role', $2::text))
"""
_USE_PSYCOPG = "Pass a connection string, or an engine whose URL starts with postgresql+psycopg."


def is_postgresql(target: object) -> bool:
    """Whether `open_client` takes it."""
    dialect = getattr(getattr(target, "dialect", None), "name", None)
    return isinstance(target, psycopg.Connection | str | None) or dialect == "postgresql"


def open_client(target: Any) -> Client:
    """Connect by a DSN or the PG* variables, or use what the caller has open."""
    if not is_postgresql(target):
        raise BadInput(f"a {type(target).__name__} is no PostgreSQL database", hint=_USE_PSYCOPG)
    if isinstance(target, psycopg.Connection):
        return Client(target)
    if isinstance(target, str | None):
        return Client(open_connection(target), owned=True)
    if target.dialect.is_async:
        raise BadInput("pgdep cannot use an asynchronous engine", hint=_USE_PSYCOPG)
    return _through_sqlalchemy(target)


def _through_sqlalchemy(target: Any) -> Client:
    from sqlalchemy.exc import SQLAlchemyError

    with ExitStack() as stack:
        try:
            is_engine = target is target.engine
            connection = stack.enter_context(target.connect()) if is_engine else target
            theirs = connection.connection.driver_connection
            if not isinstance(theirs, psycopg.Connection):
                return _likeness(connection, theirs)
        except SQLAlchemyError as error:
            reason = " ".join(str(getattr(error, "orig", error)).split())
            raise ConnectionFailed(f"SQLAlchemy cannot connect: {reason}") from None
        client = Client(theirs)
        client.resources.push(stack.pop_all())
        return client


def _likeness(connection: Any, theirs: Any) -> Client:
    """A psycopg connection with the login, role and settings of another driver's."""
    was_idle = not connection.in_transaction()
    session = connection.exec_driver_sql(_SESSION).one()
    if was_idle:
        connection.rollback()
    if session.has_written:
        raise BadInput(
            f"pgdep cannot see the uncommitted changes of a {connection.dialect.driver} connection",
            hint="Commit them first, or use the driver postgresql+psycopg.",
        )
    with ExitStack() as stack:
        client = stack.enter_context(open_client(_conninfo(connection.engine.url, theirs)))
        if client.query(_SESSION)[0]["identity"] != session.identity:
            raise BadInput("the engine's URL does not lead to its database", hint=_USE_PSYCOPG)
        client.query(_ADOPT, [session.settings, session.role])
        stack.pop_all()
    return client


def _conninfo(url: Any, theirs: Any) -> str:
    if info := getattr(theirs, "info", None):
        # psycopg2 also knows what came from connect_args. Its libpq may be newer than ours.
        known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
        used = {name: value for name, value in info.dsn_parameters.items() if name in known}
        return make_conninfo(**used, password=info.password)
    parts = url.translate_connect_args(username="user", database="dbname")
    if socket := url.query.get("unix_sock"):
        path = PurePosixPath(socket)
        parts.update(host=str(path.parent), port=path.suffix[1:])
    if "host" not in parts:
        raise BadInput("the engine's URL names no server", hint=_USE_PSYCOPG)
    return make_conninfo(**parts)
