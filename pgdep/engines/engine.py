"""The client for tables that live in another engine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self, TypeVar, Unpack

from pgdep.client.arguments import Names, Options, RowOptions, ScanOptions
from pgdep.client.connection import Connection
from pgdep.client.opening import open_client
from pgdep.client.sources import Query
from pgdep.database import Database
from pgdep.engines.sessions import open_session
from pgdep.engines.stand_in import StandIn
from pgdep.engines.table import Table
from pgdep.errors import BadInput
from pgdep.local_server.private import private_client
from pgdep.results import Result
from pgdep.rows.drivers import Driver
from pgdep.rows.measuring import Cell, Dependency, DescribedColumn

T = TypeVar("T")

_MOST_STORED_CELLS = 1000


class Engine:
    """Counts on Spark or a DB-API connection, and measures the counts in PostgreSQL.

    `pgdep.connect` makes one. Its methods take the arguments of `Database`'s, except `sample`.
    The source's name and `where_sql` are in the engine's dialect.
    """

    def __init__(
        self, connection: Any, dialect: str | None = None, database: str | Connection | None = None
    ) -> None:
        self._session = open_session(connection, dialect)
        self._is_private = database is None
        self._resources = ExitStack()
        self._client = self._resources.enter_context(
            private_client() if database is None else open_client(database)
        )
        #: The PostgreSQL database that measures, and that holds stored runs.
        self.database = Database(self._client)

    def close(self) -> None:
        """Let go of PostgreSQL. The engine's own connection stays open."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def describe(
        self, source: str | Query, **options: Unpack[ScanOptions]
    ) -> Result[DescribedColumn]:
        """What every method takes each column to be, with its bins and the reason."""
        return self._call(self.database.describe, source, options)

    def tau(self, source: str | Query, x: Names, y: str, **options: Unpack[Options]) -> Dependency:
        """How well column x, or several columns together, predict column y."""
        return self._call(self.database.tau, source, {"x": x, "y": y, **options})

    def scan(self, source: str | Query, **options: Unpack[ScanOptions]) -> Result[Dependency]:
        """Every ordered pair of columns, strongest first."""
        return self._call(self.database.scan, source, options)

    def counts(
        self, source: str | Query, x: str, y: str, **options: Unpack[RowOptions]
    ) -> Result[Cell]:
        """The count table of x and y, with each cell's share and lift."""
        return self._call(self.database.counts, source, {"x": x, "y": y, **options})

    def drivers(
        self,
        source: str | Query,
        y: str,
        *,
        y_value: object = None,
        alpha: float | None = None,
        max_steps: int | None = None,
        **options: Unpack[ScanOptions],
    ) -> Result[Driver]:
        """Every other column against y, strongest first, and which do best together."""
        search = {"y": y, "y_value": y_value, "alpha": alpha, "max_steps": max_steps, **options}
        return self._call(self.database.drivers, source, search)

    def refresh(self, source: str, label: str | None = None, **options: Unpack[ScanOptions]) -> int:
        """Scan, store the run for the BI views as `pg_external.label`, and return its id."""
        if self._is_private:
            raise BadInput(
                "a run stored on the private server would be lost with it",
                hint="Name a PostgreSQL database: pgdep.connect(engine, database=DSN).",
            )
        db = self.database
        with self._standing_in(source, options) as (stand_in, rest):
            rows = stand_in.answer(lambda: db.scan(stand_in.name, **rest))
            shared = {name: rest[name] for name in rest.keys() & {"bins", "nulls", "weight"}}
            counts = {
                (row.x, row.y): stand_in.answer(
                    partial(db.counts, stand_in.name, row.x, row.y, **shared)
                )
                for row in rows
                if row.x < row.y and _has_stored_table(row)
            }
        return db.store_run(label or source, rows, counts, engine=self._session.dialect, **options)

    def _call(
        self, method: Callable[..., T], source: str | Query, arguments: Mapping[str, Any]
    ) -> T:
        with self._standing_in(source, arguments) as (stand_in, rest):
            return stand_in.answer(lambda: method(stand_in.name, **rest))

    @contextmanager
    def _standing_in(
        self, source: str | Query, arguments: Mapping[str, Any]
    ) -> Iterator[tuple[StandIn, dict[str, Any]]]:
        """The source's stand-in, and the arguments that are left for PostgreSQL."""
        if arguments.get("sample") not in (None, 1):
            raise BadInput(
                "another engine's table cannot be sampled: its passes could draw different rows",
                hint="Filter on a hash of its key, such as where_sql='hash(id) % 100 = 0'.",
                sqlstate="0A000",
            )
        rest = dict(arguments)
        table = Table(self._session, source, rest.pop("where_sql", None))
        with StandIn(
            self._client, table, source if isinstance(source, str) else "the query"
        ) as stand_in:
            yield stand_in, rest


def _has_stored_table(row: Dependency) -> bool:
    cells = (row.x_levels or 0) * (row.y_levels or 0)
    return row.given is None and 0 < cells <= _MOST_STORED_CELLS
