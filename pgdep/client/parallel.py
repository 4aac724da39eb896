"""Spreads calls over several connections that read one snapshot."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

import psycopg
from psycopg import sql

from pgdep import errors
from pgdep.client.arguments import Parameters
from pgdep.client.base import Client
from pgdep.client.connection import open_twin
from pgdep.client.sources import Source

MAX_JOBS = 64
_LOCK_NOT_AVAILABLE = "55P03"

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_SESSION = """
    SELECT pg_catalog.format('%s.%I', relnamespace::regnamespace, relname) AS table_name,
           current_user::text AS role,
           relpersistence = 't' OR relkind = 'f'
               OR EXISTS (SELECT FROM pg_catalog.pg_partition_tree(c.oid) AS tree
                          JOIN pg_catalog.pg_foreign_table ON ftrelid = tree.relid)
               OR pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL AS unshareable,
           relkind = 'v' OR pg_catalog.row_security_active(c.oid) AS may_read_session,
           pg_catalog.current_setting('transaction_isolation') AS isolation,
           (SELECT pg_catalog.jsonb_object_agg(name, pg_catalog.current_setting(name))
            FROM pg_catalog.pg_settings
            WHERE source = 'session' AND context = 'user'
              AND name NOT LIKE 'transaction%') AS settings
    FROM pg_catalog.pg_class AS c
    WHERE c.oid = {source}
"""


@dataclass(frozen=True)
class Workers:
    """Clients that all see the same rows."""

    clients: Sequence[Client]

    def __len__(self) -> int:
        return len(self.clients)

    def map(self, task: Callable[[Client, Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        """`task(client, item)` for each item, in order. An error or Ctrl-C cancels the rest."""
        if len(self) == 1:
            return [task(self.clients[0], item) for item in items]
        idle: SimpleQueue[Client] = SimpleQueue()
        for client in self.clients:
            idle.put(client)

        def run(item: Item) -> Outcome:
            client = idle.get()
            try:
                return task(client, item)
            finally:
                idle.put(client)

        started: list[futures.Future[Outcome]] = []
        with futures.ThreadPoolExecutor(len(self)) as pool:
            try:
                started.extend(pool.submit(run, item) for item in items)
                waiting = set(started)
                # In short waits: a signal that reaches another thread does not wake this one.
                while waiting:
                    done, waiting = futures.wait(waiting, 0.2, futures.FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            finally:
                self._cancel(started)
        return [future.result() for future in started]

    def _cancel(self, started: Sequence[futures.Future[Outcome]]) -> None:
        running = {future for future in started if not future.cancel() and not future.done()}
        # Repeated, because a request that arrives between two statements cancels nothing.
        while running:
            for client in self.clients:
                with suppress(psycopg.Error):
                    client.connection.cancel_safe(timeout=5)
            running = futures.wait(running, timeout=0.2).not_done


@contextmanager
def workers(
    client: Client, jobs: int, source: Source, where_sql: str | None = None
) -> Iterator[Workers]:
    """`jobs` new read-only connections on one snapshot, with `client`'s role and settings.

    Where they might not see the rows of `source` that `client` sees (a temporary table,
    uncommitted writes, session variables behind a policy), `client` is the only worker.
    """
    if not 1 <= jobs <= MAX_JOBS:
        raise errors.BadInput(f"jobs must be between 1 and {MAX_JOBS}, not {jobs}")
    with ExitStack() as stack:
        twins = _open_twins(stack, client, jobs, source, where_sql) if jobs > 1 else []
        if not twins:
            stack.close()
            stack.enter_context(client.snapshot())
        yield Workers(twins or [client])


def _open_twins(
    stack: ExitStack, client: Client, jobs: int, source: Source, where_sql: str | None
) -> list[Client]:
    parameters = Parameters()
    query = _SESSION.format(source=parameters.add(source, "regclass"))
    with client.suggesting_tables():
        session = client.query(query, parameters.values)[0]
    has_own_snapshot = client.in_transaction and session["isolation"] != "read committed"
    # Custom variables such as app.tenant cannot be listed, so they cannot be copied.
    needs_session = not client.owned and (session["may_read_session"] or where_sql)
    if session["unshareable"] or has_own_snapshot or needs_session:
        return []
    twins = [
        stack.enter_context(Client(open_twin(client.connection), owned=True)) for _ in range(jobs)
    ]
    try:
        snapshot = None
        for twin in twins:
            snapshot = _begin(twin, session, snapshot)
    except errors.Error as error:
        if error.sqlstate != _LOCK_NOT_AVAILABLE:
            raise
        return []
    return twins


def _begin(twin: Client, session: dict[str, Any], snapshot: str | None) -> str:
    """Start a worker's transaction on `snapshot`, or on a new one, and return its name."""
    execute = twin.connection.execute
    with errors.translated():
        execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        if snapshot:
            execute(sql.SQL("SET TRANSACTION SNAPSHOT {}").format(snapshot))
        for name, setting in {**(session["settings"] or {}), "role": session["role"]}.items():
            execute("SELECT pg_catalog.set_config(%s, %s, true)", [name, setting])
        # DDL that queues between two workers' locks would wait on one and block the other,
        # a deadlock that the server cannot see. So all locks are taken first, impatiently.
        with twin.settings(lock_timeout="2s"):
            twin.query(f"SELECT FROM {session['table_name']} LIMIT 0")
        return snapshot or str(execute("SELECT pg_catalog.pg_export_snapshot()").fetchall()[0][0])
