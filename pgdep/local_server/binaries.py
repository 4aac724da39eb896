"""Finds PostgreSQL's programs: those named by PGDEP_PG_BIN, the system's, or conda-forge's."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pgdep.errors import Error

SUPPORTED_MAJORS = range(15, 19)

# Debian, Red Hat, Homebrew and Postgres.app keep the server off the PATH.
_SYSTEM_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql@*/bin",
    "usr/local/opt/postgresql@*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)
_OWN_SERVER_HINT = (
    "Install PostgreSQL 15 to 18, or set PGDEP_PG_BIN to a folder with its initdb and pg_ctl."
)


def require_posix() -> None:
    """Refuse a system on which the private server cannot run."""
    if os.name != "posix":
        raise Error(
            "the private server needs Linux or macOS",
            hint="Use WSL, or connect to a server of your own.",
            sqlstate="0A000",
        )


def find_binaries() -> Path:
    """The folder of a PostgreSQL server's programs."""
    require_posix()
    if override := os.environ.get("PGDEP_PG_BIN"):
        folder = Path(override).expanduser().absolute()
        if not _is_supported(folder):
            raise Error(
                f"PGDEP_PG_BIN is {override}, which holds no PostgreSQL server of version 15 or up",
                hint="Name the folder that has initdb, pg_ctl and postgres, or unset the variable.",
                sqlstate="58P01",
            )
        return folder
    return next(filter(_is_supported, _system_folders()), None) or downloaded(SUPPORTED_MAJORS[-1])


def downloaded(major: int) -> Path:
    """The programs of conda-forge's PostgreSQL, which are fetched on first use."""
    import fcntl  # Absent on Windows, where the rest of pgdep works.

    prefix = _cache_folder() / f"postgresql-{major}"
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    try:
        for folder in (prefix.parent, prefix):
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o755)
        with prefix.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                _download(major, prefix)
                complete.touch()
    except OSError as error:
        raise _download_failed(str(error)) from error
    return prefix / "bin"


def _download(major: int, prefix: Path) -> None:
    print(f"Downloading PostgreSQL {major} from conda-forge into {prefix} ...", file=sys.stderr)
    child = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("download.py"), str(major), prefix],
        capture_output=True,
        text=True,
        umask=0o022,
    )
    if child.returncode != 0:
        raise _download_failed(child.stderr.strip().rpartition("\n")[2])


def _download_failed(reason: str) -> Error:
    return Error(
        "PostgreSQL cannot be downloaded from conda-forge",
        detail=reason,
        hint=_OWN_SERVER_HINT,
        sqlstate="58000",
    )


def _cache_folder() -> Path:
    # Under root the server runs as nobody, who cannot read root's home.
    if os.geteuid() == 0:
        return Path("/var/cache/pgdep")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pgdep"


def _system_folders() -> list[Path]:
    on_path = [Path(found).resolve().parent] if (found := shutil.which("initdb")) else []
    packaged = (folder for pattern in _SYSTEM_FOLDERS for folder in Path("/").glob(pattern))
    return on_path + sorted(packaged, reverse=True)


def _is_supported(folder: Path) -> bool:
    return major_version(folder) >= SUPPORTED_MAJORS[0]


def major_version(folder: Path) -> int:
    """That of the server in a folder, or 0 if none runs from there."""
    try:
        version = subprocess.run([folder / "postgres", "--version"], capture_output=True).stdout
    except OSError:
        return 0
    major = re.search(rb"\(PostgreSQL\) (\d+)", version)
    return int(major[1]) if major else 0
