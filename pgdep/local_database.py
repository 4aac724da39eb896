"""A database on a private server, in which data frames and files are sources too."""

from __future__ import annotations

import itertools
import os
import re
import warnings
import weakref
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pgdep import errors
from pgdep.client.arguments import quote
from pgdep.client.base import Client
from pgdep.client.sources import Frame, Origin
from pgdep.database import Database
from pgdep.files import is_file_name
from pgdep.files.names import shortened
from pgdep.files.reading import FileOptions, Notify
from pgdep.local_server.private import private_client

if TYPE_CHECKING:
    from pgdep.files.loading import Rows

_KEPT_SOURCES = 8


class LocalDatabase(Database):
    """Its server ends with `close()` or with this process. `pgdep.local` makes one."""

    def __init__(self, client: Client, notify: Notify) -> None:
        super().__init__(client)
        self._notify = notify
        #: The tables of the latest frames and files by their fingerprints, the oldest first.
        self._kept: dict[Hashable, str] = {}
        self._origins: dict[str, Origin] = {}
        weakref.finalize(self, client.close)

    def load(
        self,
        data: str | os.PathLike[str] | Frame,
        name: str | None = None,
        **options: Unpack[FileOptions],
    ) -> str:
        """Copy a file or a data frame into a table, and return the table's name.

        It replaces a table that was loaded under the same name.
        """
        with _read(data, options, self._notify) as (rows, origin):
            return self._create(rows, origin, name or self._free_name(data))

    def _table(self, source: Any) -> str:
        if isinstance(source, str) and not is_file_name(source):
            return source
        from pgdep.files.loading import file_fingerprint

        if table := self._reused(key := file_fingerprint(source)):
            return table
        # A frame can change in place, so only its values tell whether it was seen before.
        with _read(source, {}, self._notify) as (rows, origin):
            key = key or rows.fingerprint()
            table = self._reused(key) or self._create(rows, origin, self._free_name(source))
        self._kept[key] = table
        if len(self._kept) > _KEPT_SOURCES:
            oldest = self._kept.pop(next(iter(self._kept)))
            self.query(f"DROP TABLE IF EXISTS public.{quote(oldest)} CASCADE")
        return table

    def _origin(self, table: str) -> Origin:
        return self._origins.get(table) or Origin(super()._origin(table).name, None)

    def _reused(self, key: Hashable) -> str | None:
        table = self._kept.pop(key, None)
        if table is None or not self._exists(table):
            return None
        self._kept[key] = table
        return table

    def _exists(self, table: str) -> bool:
        return bool(self.query("SELECT to_regclass($1) AS found", [quote(table)])[0]["found"])

    def _free_name(self, data: object) -> str:
        stem = Path(data).name.partition(".")[0] if isinstance(data, str | os.PathLike) else "frame"
        stem = re.sub(r"\W+", "_", stem).lower() or "file"
        suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
        names = (shortened(stem, suffix) for suffix in suffixes)
        return next(it for it in names if it not in self._origins and not self._exists(it))

    def _create(self, rows: Rows, origin: Origin, table: str) -> str:
        with errors.translated(), self._client.transaction():
            if table in self._origins:
                self.query(f"DROP TABLE IF EXISTS public.{quote(table)}")
            rows.copy_to(self.connection, table)
        self._kept = {key: kept for key, kept in self._kept.items() if kept != table}
        self._origins[table] = origin
        return table


@contextmanager
def _read(data: Any, options: FileOptions, notify: Notify) -> Iterator[tuple[Rows, Origin]]:
    from pgdep.files.loading import read

    path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    origin = Origin(Path(path).name if path else "the data frame", path, options)

    def remark(text: str) -> None:
        origin.remarks.append(text)
        notify(text)

    with read(data, options, remark) as rows:
        yield rows, origin


def local(*, notify: Notify = warnings.warn) -> LocalDatabase:
    """Start a private server, on which a source may also be a data frame or a file.

    `notify` hears of every row left out, column renamed and value read as NULL.
    """
    return LocalDatabase(private_client(), notify)


@contextmanager
def open_file(
    path: str | os.PathLike[str], *, notify: Notify = warnings.warn, **options: Unpack[FileOptions]
) -> Iterator[tuple[LocalDatabase, str]]:
    """A private database that holds the file for the length of a block, and the table's name."""
    with ExitStack() as stack:
        # Read first, so that a bad file is refused without waiting for a server.
        with _read(path, options, notify) as (rows, origin):
            db = stack.enter_context(local(notify=notify))
            table = db._create(rows, origin, db._free_name(path))
        yield db, table
