"""Loads CSV, TSV and Parquet files into a private local server."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Unpack

from pgdep.database import Database
from pgdep.files.names import shortened
from pgdep.files.reading import FileOptions, Notify
from pgdep.local_server.private import private_client

_FILE_NAME = re.compile(r"\.(csv|tsv|tab|txt|gz|parquet|xlsx?|zip)$", re.IGNORECASE)


def is_file_name(source: str) -> bool:
    """Whether a command's SOURCE names a file rather than a table."""
    looks_like_path = os.sep in source or "." in source
    return bool(_FILE_NAME.search(source)) or (looks_like_path and os.access(source, os.F_OK))


@contextmanager
def open_file(
    path: str | os.PathLike[str], *, notify: Notify = warnings.warn, **options: Unpack[FileOptions]
) -> Iterator[tuple[Database, str]]:
    """A private database that holds the file for the length of a block, and the table's name.

    `notify` hears of every row left out, column renamed and value read as NULL.
    """
    from pgdep.files.loading import clean_rows

    table = shortened(re.sub(r"\W+", "_", Path(path).name.partition(".")[0]).lower()) or "file"
    with ExitStack() as stack:
        with clean_rows(Path(path), options, notify) as rows:
            db = Database(stack.enter_context(private_client()))
            rows.copy_to(db.connection, table)
        # A name such as pg_class would otherwise find the catalog's table.
        yield db, f"public.{table}" if table.startswith("pg_") else table
