"""Carries a file's rows into a table: DuckDB reads them, and COPY writes them."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
from psycopg import sql

from pgdep import errors
from pgdep.client.connection import Connection
from pgdep.files.parquet import read_parquet
from pgdep.files.reading import Column, FileOptions, Notify
from pgdep.files.text import read_text

_BLOCK_BYTES = 1 << 20
_OTHER_FORMATS = {
    **dict.fromkeys((".xls", ".xlsx", ".ods"), "Save the sheet as CSV."),
    ".zip": "Unpack it first.",
    **dict.fromkeys((".json", ".jsonl"), "Convert it to CSV or Parquet."),
}


@dataclass(frozen=True)
class CleanRows:
    """A file's rows, rewritten as COPY reads them."""

    columns: Sequence[Column]
    path: Path

    def copy_to(self, connection: Connection, table: str) -> None:
        """Create the table, fill it and analyze it."""
        name = sql.Identifier("public", table)
        definitions = sql.SQL(", ").join(
            sql.Composed([sql.Identifier(column.name), sql.SQL(f" {column.postgres_type}")])
            for column in self.columns
        )
        with errors.translated(), connection.transaction(), connection.cursor() as cursor:
            cursor.execute(sql.SQL("CREATE UNLOGGED TABLE {} ({})").format(name, definitions))
            statement = sql.SQL("COPY {} FROM STDIN (FORMAT csv, HEADER, FREEZE)").format(name)
            with cursor.copy(statement) as copy, self.path.open("rb") as rows:
                while block := rows.read(_BLOCK_BYTES):
                    copy.write(block)
            cursor.execute(sql.SQL("ANALYZE {}").format(name))


@contextmanager
def clean_rows(path: Path, options: FileOptions, notify: Notify) -> Iterator[CleanRows]:
    """Read a file; what is written on the way is removed when the block ends."""
    if hint := _OTHER_FORMATS.get(path.suffix.lower()):
        raise errors.BadInput(f"{path.suffix} files cannot be read", hint=hint)
    if path.is_dir() or not path.exists():
        raise errors.BadInput(
            f'there is no file "{path}"',
            sqlstate="58P01",
            hint="If a table has such a name, quote it as in SQL: 'public.\"csv\"'.",
        )
    with tempfile.TemporaryDirectory(prefix="pgdep-file-") as folder:
        try:
            rows = _rewrite(path, Path(folder), options, notify)
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            reason = str(error).splitlines()[0].replace(f"{folder}/rows.parquet", path.name)
            raise errors.BadInput(f'cannot read "{path}": {reason}', sqlstate="22P04") from error
        yield rows


def _rewrite(path: Path, scratch: Path, options: FileOptions, notify: Notify) -> CleanRows:
    target = scratch / "clean.csv"
    with duckdb.connect(
        config={"temp_directory": str(scratch / "spill"), "autoinstall_known_extensions": False}
    ) as duck:
        duck.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        if path.suffix.lower() == ".parquet":
            contents = read_parquet(duck, path, scratch, notify)
        else:
            contents = read_text(duck, path, scratch, options, notify)
        values = ", ".join(
            f"{column.expression} AS v{position}"
            for position, column in enumerate(contents.columns)
        )
        duck.execute(f"COPY (SELECT {values} FROM {contents.relation}) TO $1", [str(target)])
    return CleanRows(contents.columns, target)
