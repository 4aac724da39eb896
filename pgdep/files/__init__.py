"""Loads CSV, TSV and Parquet files into a private local server."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pgdep.client import Database
from pgdep.errors import BadInput

_FILE_NAME = re.compile(r"\.(csv|tsv|tab|txt|gz|parquet|xlsx?|zip)$", re.IGNORECASE)


def is_file_name(source: str) -> bool:
    """Whether a command's SOURCE names a file rather than a table."""
    return bool(_FILE_NAME.search(source)) or (os.sep in source and os.path.exists(source))


@contextmanager
def open_file(
    path: str, *, encoding: str | None = None, notify: Callable[[str], object]
) -> Iterator[tuple[Database, str]]:
    """A private database that holds the file, and its table's name."""
    raise BadInput("files cannot be read yet")
    yield
