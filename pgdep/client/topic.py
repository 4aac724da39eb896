"""The base of the classes that `Database` is composed of."""

from __future__ import annotations

import difflib
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import Any, Self, get_args, get_type_hints

from pgdep.client.arguments import SOURCE_ARGUMENTS
from pgdep.client.base import Client
from pgdep.client.connection import Connection
from pgdep.client.sources import Origin, Query, as_views
from pgdep.errors import BadInput
from pgdep.results import R, Result


class Topic:
    """Methods for users. They reach the server through `_client`, which users never see."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __init_subclass__(cls) -> None:
        """Within a public method, every source is the name of a table or a view."""
        for name, method in list(vars(cls).items()):
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(cls, name, _with_named_sources(method))

    def _table(self, source: object) -> str:
        """The name of the table for a source that is no query."""
        if not isinstance(source, str):
            raise BadInput(
                f"a {type(source).__name__} is not a table of this database, and is not uploaded",
                hint="Measure data frames and files on a private server: db = pgdep.local().",
            )
        return source

    def _origin(self, table: str) -> Origin:
        name = table.removeprefix("pg_temp.")
        return Origin(name, table if name == table else None)

    @property
    def connection(self) -> Connection:
        """The psycopg connection."""
        return self._client.connection

    def close(self) -> None:
        """Close the connection, unless it is borrowed."""
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self.connection.closed:
            return f"<{type(self).__name__} (closed)>"
        info = self.connection.info
        return f"<{type(self).__name__} {info.dbname} on {info.host}:{info.port} as {info.user}>"

    def version(self) -> str:
        """The version of pgdep that is installed in the database."""
        return self._client.version()

    def fetch(self, row_type: type[R], query: str, values: Sequence[object] = ()) -> Result[R]:
        """The typed rows of a query, with `$1`, `$2`... standing for `values`."""
        return self._client.fetch(row_type, query, values)

    def query(self, query: str, values: Sequence[object] = ()) -> list[dict[str, Any]]:
        """The rows of a statement as dictionaries, with `$1`, `$2`... standing for `values`."""
        return self._client.query(query, values)

    def snapshot(self) -> AbstractContextManager[None]:
        """Make a block's calls read one state of the database, unless a transaction is open."""
        return self._client.snapshot()


def _with_named_sources(method: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(method)

    @functools.wraps(method)
    def call(self: Topic, /, *arguments: object, **keywords: object) -> Any:
        _refuse_unknown(method, keywords.keys() - signature.parameters.keys())
        bound = signature.bind(self, *arguments, **keywords)
        queries = {}
        for name in SOURCE_ARGUMENTS:
            if isinstance(source := bound.arguments.get(name), Query):
                queries[name] = source
            elif source is not None:
                bound.arguments[name] = self._table(source)
        if not queries:
            return method(*bound.args, **bound.kwargs)
        with as_views(self._client, queries) as views:
            bound.arguments.update(views)
            return method(*bound.args, **bound.kwargs)

    return call


def _refuse_unknown(method: Callable[..., Any], keywords: Iterable[str]) -> None:
    for keyword in keywords:
        if keyword not in (known := _keywords(method)):
            nearest = difflib.get_close_matches(keyword, known, n=1)
            raise BadInput(
                f'{method.__name__}() has no argument "{keyword}"',
                hint=f"Did you mean {nearest[0]}?" if nearest else f"It takes {', '.join(known)}.",
            )


@functools.cache
def _keywords(method: Callable[..., Any]) -> list[str]:
    """A method's named arguments, and the keys of its `**options: Unpack[...]`."""
    _, *parameters = inspect.signature(method).parameters.values()
    names = [each.name for each in parameters]
    if parameters and parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:
        annotated = SimpleNamespace(__annotations__={"options": parameters[-1].annotation})
        [options] = get_args(get_type_hints(annotated, method.__globals__)["options"])
        names[-1:] = options.__annotations__
    return names
