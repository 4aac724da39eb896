"""Runs queries on a Spark session or a DB-API connection."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from sqlglot import exp

from pgdep.bins.dialects import Target
from pgdep.engines.clickhouse import ClickHouseColumn
from pgdep.engines.columns import Column
from pgdep.errors import BadInput, Error

Rows = Sequence[Sequence[Any]]

_DIALECT_BY_PACKAGE = {"pyspark": "spark", "_duckdb": "duckdb", "sqlite3": "sqlite"}
_TYPING_ROWS = 1000


class Session:
    """Any DB-API connection. pgdep only reads from it, and neither commits nor closes it."""

    def __init__(self, connection: Any, dialect: str) -> None:
        self.connection = connection
        self.dialect = dialect
        self.target = Target(dialect)

    def rows(self, query: exp.Select) -> Rows:
        """The rows of a query."""
        text = self.target.render(query)
        with self._failing_as(Error):
            return self._fetch(text)

    def columns(self, everything: exp.Select) -> dict[str, Column]:
        """The columns of a `SELECT *` query, by name."""
        with self._failing_as(BadInput):
            return self._columns(everything)

    def _fetch(self, text: str) -> Rows:
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(text)
            return list(cursor.fetchall())

    def _columns(self, everything: exp.Select) -> dict[str, Column]:
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(self.target.render(everything.limit(_TYPING_ROWS)))
            names = [described[0] for described in cursor.description]
            first = cursor.fetchall()
        columns = {}
        for place, name in enumerate(names):
            values = [row[place] for row in first if row[place] is not None]
            if len(first) == _TYPING_ROWS and not values:
                column = exp.column(name, quoted=True)
                query = everything.select(column, append=False).where(column.is_(exp.Null()).not_())
                values = [row[0] for row in self.rows(query.limit(_TYPING_ROWS))]
            columns[name] = Column.of_values(self.dialect, name, values)
        return columns

    @contextmanager
    def _failing_as(self, kind: type[Error]) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        # Drivers share no base class for their errors.
        except Exception as error:
            cause, _, rest = str(error).strip().partition("\n")
            raise kind(
                f"{self.dialect}: {cause}",
                detail=rest.strip()[:1000] or None,
                hint="The table's name and where_sql are in the engine's own dialect.",
                sqlstate=kind.default_sqlstate or "HV000",
            ) from error


class _DuckDBSession(Session):
    """A DuckDB cursor is a connection of its own, blind to temporary views and data frames."""

    def _fetch(self, text: str) -> Rows:
        return list(self.connection.execute(text).fetchall())

    def _columns(self, everything: exp.Select) -> dict[str, Column]:
        described = self._fetch(f"DESCRIBE {self.target.render(everything)}")
        return {name: Column.of_type(self.dialect, name, kind) for name, kind, *_ in described}


class _ClickHouseSession(Session):
    def _columns(self, everything: exp.Select) -> dict[str, Column]:
        described = self._fetch(f"DESCRIBE ({self.target.render(everything)})")
        return {
            name: ClickHouseColumn.of_type(self.dialect, name, kind) for name, kind, *_ in described
        }


class _SparkSession(Session):
    def _fetch(self, text: str) -> Rows:
        return list(self.connection.sql(text).collect())

    def _columns(self, everything: exp.Select) -> dict[str, Column]:
        # The first word of "string collate UTF8_LCASE" is its type.
        return {
            name: Column.of_type(self.dialect, name, kind.partition(" collate ")[0])
            for name, kind in self.connection.sql(self.target.render(everything)).dtypes
        }


def open_session(connection: Any, dialect: str | None) -> Session:
    """The session for a user's Spark session or DB-API connection."""
    packages = (kind.__module__.partition(".")[0] for kind in type(connection).__mro__)
    known = next(filter(None, map(_DIALECT_BY_PACKAGE.get, packages)), None)
    name = dialect or known
    if name is None or not hasattr(connection, "sql" if known == "spark" else "cursor"):
        raise BadInput(
            f"cannot connect through a {type(connection).__module__}.{type(connection).__name__}",
            hint="Pass a connection string, an open psycopg 3 connection, a SQLAlchemy engine "
            "for PostgreSQL, a Spark session, "
            'or a DB-API connection and its dialect, such as dialect="snowflake".',
        )
    name = str(name).lower().replace("postgresql", "postgres").replace("mariadb", "mysql")
    by_dialect = _ClickHouseSession if name == "clickhouse" else Session
    kind = {"spark": _SparkSession, "duckdb": _DuckDBSession}.get(known or "", by_dialect)
    return kind(connection, name)
