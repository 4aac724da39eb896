"""Carries rows into a table: DuckDB reads them, and COPY writes them."""

from __future__ import annotations

import os
import uuid
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psycopg
from psycopg import sql

from pgdep import errors
from pgdep.client.connection import Connection
from pgdep.files import spreadsheet
from pgdep.files.reading import Column, Contents, FileOptions, Notify
from pgdep.files.text import read_text
from pgdep.files.typed import read_frame, read_parquet
from pgdep.local_server.scratch import scratch_folder

_BLOCK_BYTES = 1 << 20
_OTHER_FORMATS = {
    ".zip": "Unpack it first.",
    **dict.fromkeys((".json", ".jsonl"), "Convert it to CSV or Parquet."),
}


@dataclass(frozen=True)
class Rows:
    """The rows of a file or a data frame, as DuckDB holds them."""

    duck: duckdb.DuckDBPyConnection
    contents: Contents
    scratch: Path

    @property
    def _values(self) -> str:
        return ", ".join(column.expression for column in self.contents.columns)

    def fingerprint(self) -> Hashable:
        """What tells these columns and rows from any others."""
        hashes = f"SELECT hash(row_number() OVER (), {self._values}) FROM {self.contents.relation}"
        digest = f"SELECT sum(hash(#1)) FROM ({hashes})"
        return repr(self.contents.columns), self.duck.execute(digest).fetchone()

    def copy_to(self, connection: Connection, table: str) -> None:
        """Create the table, fill it and analyze it."""
        path, name = self.scratch / "clean.csv", sql.Identifier("public", table)
        query = f"SELECT {self._values} FROM {self.contents.relation}"
        self.duck.execute(f"COPY ({query}) TO $1 (HEADER false)", [str(path)])
        with errors.translated(), connection.transaction(), connection.cursor() as cursor:
            columns = sql.SQL(", ").join(_declared(it, connection) for it in self.contents.columns)
            cursor.execute(sql.SQL("CREATE UNLOGGED TABLE {} ({})").format(name, columns))
            statement = sql.SQL("COPY {} FROM STDIN (FORMAT csv, FREEZE)").format(name)
            try:
                with cursor.copy(statement) as copy, path.open("rb") as rows:
                    while block := rows.read(_BLOCK_BYTES):
                        copy.write(block)
            except psycopg.errors.ProgramLimitExceeded as error:
                raise errors.BadInput(
                    f"a row of these {len(self.contents.columns):,} columns does not fit a table",
                    detail=error.diag.message_primary,
                    hint="A row holds about 1,000 numbers. Keep only the columns of interest.",
                    sqlstate="54000",
                ) from error
            cursor.execute(sql.SQL("ANALYZE {}").format(name))


def _declared(column: Column, connection: Connection) -> sql.Composable:
    kind: sql.Composable = sql.SQL(column.postgres_type)
    if column.labels:
        kind = sql.Identifier("public", f"category_{uuid.uuid4().hex[:12]}")
        labels = sql.SQL(", ").join(map(sql.Literal, column.labels))
        connection.execute(sql.SQL("CREATE TYPE {} AS ENUM ({})").format(kind, labels))
    return sql.SQL("{} {}").format(sql.Identifier(column.name), kind)


def file_fingerprint(data: object) -> Hashable:
    """What tells a file, as it is now, from any other. None for all else."""
    if not isinstance(data, str | os.PathLike) or not (path := Path(data).resolve()).is_file():
        return None
    status = path.stat()
    return path, status.st_size, status.st_ctime_ns


@contextmanager
def read(data: object, options: FileOptions, notify: Notify) -> Iterator[Rows]:
    """Read a file or a data frame; what is written on the way is removed when the block ends."""
    path = Path(data) if isinstance(data, str | os.PathLike) else None
    with (
        scratch_folder() as scratch,
        duckdb.connect(
            config={"temp_directory": str(scratch / "spill"), "autoinstall_known_extensions": False}
        ) as duck,
    ):
        try:
            duck.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            if path:
                yield Rows(duck, _read_file(duck, path, scratch, options, notify), scratch)
            else:
                yield Rows(duck, read_frame(duck, data, notify), scratch)
        except (duckdb.Error, RuntimeError) as error:
            # DuckDB reports Ctrl-C in either way, by where it finds it.
            if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            if not isinstance(error, duckdb.Error):
                raise
            reason = str(error).splitlines()[0].replace(f"{scratch}/rows.parquet", str(path))
            what = f'"{path}"' if path else "the data frame"
            raise errors.BadInput(f"cannot read {what}: {reason}", sqlstate="22P04") from error


def _read_file(
    duck: duckdb.DuckDBPyConnection, path: Path, scratch: Path, options: FileOptions, notify: Notify
) -> Contents:
    suffix = path.suffix.lower()
    if hint := _OTHER_FORMATS.get(suffix):
        raise errors.BadInput(f"{path.suffix} files cannot be read", hint=hint)
    if path.is_dir() or not path.exists():
        raise errors.BadInput(
            f'there is no file "{path}"',
            sqlstate="58P01",
            hint="If a table has such a name, quote it as in SQL: 'public.\"csv\"'.",
        )
    if suffix in spreadsheet.SUFFIXES:
        spreadsheet.write_sheet(path, scratch / "sheet.csv", options.get("sheet"), notify)
        options = {**options, "delimiter": ",", "encoding": "utf-8"}
        return read_text(duck, scratch / "sheet.csv", scratch, options, notify)
    if options.get("sheet") is not None:
        raise errors.BadInput(f'"{path}" has no sheets', hint="Only a spreadsheet has.")
    if suffix == ".parquet":
        return read_parquet(duck, path, scratch, notify)
    return read_text(duck, path, scratch, options, notify)
