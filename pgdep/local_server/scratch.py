"""A folder for users' data on its way into the private server."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgdep.local_server.binaries import require_posix

# The kernel closes the pipe however its owner dies.
_REMOVE_AT_END_OF_INPUT = 'read -r _; rm -rf -- "$1"'


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder that ends with its block or this process, even after SIGKILL."""
    require_posix()
    with (
        tempfile.TemporaryDirectory(prefix="pgdep-file-") as folder,
        subprocess.Popen(
            ["/bin/sh", "-c", _REMOVE_AT_END_OF_INPUT, "pgdep", folder],
            stdin=subprocess.PIPE,
            start_new_session=True,
        ) as remover,
    ):
        try:
            yield Path(folder)
        finally:
            remover.communicate(b"\n")
