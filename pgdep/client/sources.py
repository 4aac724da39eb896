"""What a call may be asked to read, and the view that stands for a query."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from pgdep.client.arguments import quote
from pgdep.client.base import Client
from pgdep.errors import BadInput, Error

_READ_ONLY, _NO_PRIVILEGE, _REPEATED_COLUMN = "25006", "42501", "42701"
_NO_SELECT = ("42601", "0A000")


@dataclass(frozen=True)
class Query:
    """A SELECT statement as a source. It is SQL, so never build it from untrusted text."""

    sql: str


class Frame(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source = str | Query | Frame | os.PathLike[str]
"""A table or view by name, or a query. On `pgdep.local()`, also a data frame or a file."""


@dataclass(frozen=True)
class Origin:
    """Where a table came from, as a report tells it."""

    name: str
    #: What a command would take as SOURCE, if anything, with the options for reading it.
    argument: str | None
    options: Mapping[str, object] = field(default_factory=dict)
    #: What was changed or left out in loading it.
    remarks: list[str] = field(default_factory=list)


@contextmanager
def as_views(client: Client, queries: Mapping[str, Query]) -> Iterator[dict[str, str]]:
    """The name of a temporary view for each query, during a block that cannot write.

    The block is rolled back, so nothing remains however it ends.
    """
    names = {role: "the query" if role == "source" else f"the {role} query" for role in queries}
    with client.snapshot(), client.transaction(undone=True):
        for role, query in queries.items():
            _create_view(client, names[role], query)
        # Not by `query`, whose savepoint would end it at once.
        client.connection.execute("SET TRANSACTION READ ONLY", prepare=False)
        try:
            yield {role: f"pg_temp.{name}" for role, name in names.items()}
        except Error as error:
            if error.sqlstate == _READ_ONLY:
                error.hint = "A call on a query only reads. To store results, name a view."
            raise


def _create_view(client: Client, name: str, query: Query) -> None:
    try:
        with client.suggesting_tables():
            client.query(f"CREATE TEMPORARY VIEW {quote(name)} AS {query.sql}")
    except Error as error:
        if error.sqlstate in (_READ_ONLY, _NO_PRIVILEGE):
            raise BadInput(
                f"a query needs a temporary view, which is refused here: {error.message}",
                hint="Name a table or view with a filter, or connect where temporary views "
                "are allowed.",
                sqlstate=error.sqlstate,
            ) from error
        if error.sqlstate == _REPEATED_COLUMN:
            error.hint = "Give each column a name of its own with AS, or join with USING."
        if error.sqlstate in _NO_SELECT:
            error.hint = "A query is one SELECT statement."
        raise
