"""Runs pgdep's SQL functions on a connection, leaving that connection as it was found."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import dict_row

from pgdep import errors
from pgdep.client.arguments import Parameters
from pgdep.client.connection import Connection
from pgdep.results import R, Result
from pgdep.version import __version__

Progress = Callable[[float], object]
"""Called with each newly finished fraction of a call; the fractions add up to about 1."""

_PROGRESS_MESSAGE = "pgdep progress"
_UNDEFINED_TABLE, _UNDEFINED_FUNCTION, _UNDEFINED_SCHEMA = "42P01", "42883", "3F000"
_READABLE_TABLES = """
    SELECT oid::regclass::text AS name FROM pg_catalog.pg_class
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
      AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'pgdep')
      AND pg_catalog.has_any_column_privilege(oid, 'SELECT')
"""


def part_of(progress: Progress | None, parts: int) -> Progress | None:
    """The `progress` for one of some equal parts of a call."""
    return (lambda done: progress(done / parts)) if progress else None


class Client:
    """The plumbing under a `Database`: one connection, and the ways to call SQL on it."""

    def __init__(self, connection: Connection, *, owned: bool = False) -> None:
        if not connection.closed and connection.info.encoding == "ascii":
            raise errors.BadInput(
                "the connection's client_encoding is SQL_ASCII, in which text arrives as bytes",
                hint='Open it with client_encoding="UTF8", or let pgdep connect.',
            )
        self.connection = connection
        #: Whether pgdep opened the connection, and so closes it and knows its session's state.
        self.owned = owned
        #: What is let go of after the connection, such as the server that it leads to.
        self.resources = ExitStack()
        self._version_checked = False

    def close(self) -> None:
        """Close the connection, unless it is borrowed."""
        if self.owned:
            self.connection.close()
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def version(self) -> str:
        """The version of pgdep that is installed in the database."""
        try:
            return str(self.query("SELECT pgdep.version()")[0]["version"])
        except errors.BadInput as error:
            if error.sqlstate not in (_UNDEFINED_SCHEMA, _UNDEFINED_FUNCTION):
                raise
        raise errors.NotInstalled(
            f'pgdep is not installed in database "{self.connection.info.dbname}"',
            hint=errors.INSTALL_HINT,
        )

    def call(
        self,
        function: str,
        row_type: type[R],
        /,
        *,
        progress: Progress | None = None,
        **arguments: object,
    ) -> Result[R]:
        """The rows of `pgdep.function(name => value, ...)`."""
        return Result.from_records(row_type, self.select("*", function, arguments, progress))

    def value(
        self, function: str, /, *, progress: Progress | None = None, **arguments: object
    ) -> Any:
        """The result of a function that returns one scalar."""
        return self.select("result", function, arguments, progress)[0]["result"]

    def fetch(self, row_type: type[R], query: str, values: Sequence[object] = ()) -> Result[R]:
        """The rows of a query over pgdep's objects, with `$1`, `$2`... standing for `values`."""
        self.check_version()
        return Result.from_records(row_type, self.query(query, values))

    def select(
        self,
        select_list: str,
        function: str,
        arguments: Mapping[str, object],
        progress: Progress | None = None,
    ) -> list[dict[str, Any]]:
        """`SELECT select_list FROM pgdep.function(...) AS result`."""
        self.check_version()
        parameters = Parameters()
        query = f"SELECT {select_list} FROM {parameters.call(function, arguments)} AS result"
        with self.suggesting_tables(), self._reporting(progress):
            return self.query(query, parameters.values)

    def query(self, query: str, values: Sequence[object] = ()) -> list[dict[str, Any]]:
        """Run one statement, with `$1`, `$2`... standing for `values`."""
        with errors.translated(), ExitStack() as stack:
            if self.in_transaction or not self.connection.autocommit:
                stack.enter_context(self.transaction())
            cursor = stack.enter_context(psycopg.RawCursor(self.connection, row_factory=dict_row))
            # Binary results do not depend on extra_float_digits or DateStyle.
            cursor.execute(query.encode(self._encoding), values, prepare=False, binary=True)
            self._catch_up()
            records = [] if cursor.description is None else cursor.fetchall()
        return [{name: _plain(value) for name, value in record.items()} for record in records]

    @property
    def in_transaction(self) -> bool:
        """Whether the connection has a transaction open."""
        self._catch_up()
        return self.connection.info.transaction_status != TransactionStatus.IDLE

    def _catch_up(self) -> None:
        """In pipeline mode, wait for what has been sent."""
        if not self.connection.closed and self.connection.pgconn.pipeline_status:
            with self.connection.pipeline() as pipeline:
                pipeline.sync()

    @property
    def _encoding(self) -> str:
        return self.connection.info.encoding

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Make a block's calls read one state of the database, unless a transaction is open."""
        if self.in_transaction:
            yield
            return
        with errors.translated(), self.transaction():
            self.connection.execute(
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", prepare=False
            )
            yield

    @contextmanager
    def settings(self, **values: str) -> Iterator[None]:
        """Change server settings for a block only."""
        change = """
            SELECT name, pg_catalog.current_setting(name) AS before,
                   pg_catalog.set_config(name, setting, true)
            FROM unnest($1::text[], $2::text[]) AS wanted (name, setting)
        """
        # SET LOCAL outlives a savepoint, so inside an open transaction it is undone by hand.
        outlives_block = self.in_transaction
        with errors.translated(), self.transaction():
            changed = self.query(change, [list(values), list(values.values())])
            yield
            if outlives_block:
                self.query(change, [list(values), [row["before"] for row in changed]])

    @contextmanager
    def suggesting_tables(self) -> Iterator[None]:
        """Add the nearest table's name to an error about a missing one."""
        try:
            yield
        except errors.BadInput as error:
            if error.sqlstate in (_UNDEFINED_TABLE, _UNDEFINED_SCHEMA) and not error.hint:
                error.hint = self._table_hint(error.message)
            raise

    def _table_hint(self, message: str) -> str:
        missing = message.partition('"')[2].rpartition('"')[0].rpartition(".")[2].lower()
        tables = {
            row["name"].rpartition(".")[2].strip('"').lower(): row["name"]
            for row in self.query(_READABLE_TABLES)
        }
        if nearest := difflib.get_close_matches(missing, tables, n=1):
            return f"Did you mean {tables[nearest[0]]}?"
        return f'Name a table or view of database "{self.connection.info.dbname}": schema.table.'

    @contextmanager
    def transaction(self, *, undone: bool = False) -> Iterator[None]:
        """A transaction, or a savepoint that shields the caller's open one from an error."""
        if self.connection.info.transaction_status == TransactionStatus.INERROR:
            # Entering would fail too, and leave the driver refusing the caller's rollback.
            raise psycopg.errors.InFailedSqlTransaction("the current transaction is aborted")
        with self.connection.transaction(force_rollback=undone):
            yield

    @contextmanager
    def _reporting(self, progress: Progress | None) -> Iterator[None]:
        if progress is None:
            yield
            return

        left = 1.0

        def on_notice(notice: psycopg.errors.Diagnostic) -> None:
            nonlocal left
            if notice.message_primary == _PROGRESS_MESSAGE and left > 0:
                # A call that counts again, as for its units, reports each count as a whole.
                done = min(left, float(notice.message_detail or 0))
                left -= done
                progress(done)

        self.connection.add_notice_handler(on_notice)
        try:
            with self.settings(client_min_messages="debug1"):
                yield
        finally:
            self.connection.remove_notice_handler(on_notice)

    def check_version(self) -> None:
        """Refuse a database whose pgdep is not this client's version."""
        if self._version_checked:
            return
        if (installed := self.version()) != __version__:
            raise errors.VersionMismatch(
                f"the database has pgdep {installed}, but this client is {__version__}",
                hint="Upgrade the database with `pgdep install`, "
                f"or use the client of version {installed}.",
            )
        self._version_checked = True


def _plain(value: object) -> object:
    """Sums of counts arrive as numeric; callers want Python's own numbers."""
    if not isinstance(value, Decimal):
        return value
    return int(value) if value.as_tuple().exponent == 0 else float(value)
