"""Starts and stops the private server."""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from psycopg.conninfo import make_conninfo

from pgdep.errors import Error
from pgdep.local_server.binaries import find_binaries

_SUPERVISOR = Path(__file__).with_name("supervise.sh")
_UTF8_LOCALE = "UTF-8" if sys.platform == "darwin" else "C.UTF-8"
# A socket's whole path must fit in about 100 bytes.
_LONGEST_PARENT = 60
# The data is thrown away, so nothing is spent on making it last.
_DEFAULT_SETTINGS = {
    "listen_addresses": "",
    "fsync": "off",
    "full_page_writes": "off",
    "synchronous_commit": "off",
    "timezone": "UTC",
}
# These would keep a client out or, as an address outranks a host, send its data elsewhere.
_MEANT_FOR_OTHER_SERVERS = (
    ("PGHOSTADDR", "hostaddr", ""),
    ("PGOPTIONS", "options", ""),
    ("PGCHANNELBINDING", "channel_binding", "disable"),
    ("PGGSSENCMODE", "gssencmode", "disable"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs", "any"),
    ("PGREQUIREAUTH", "require_auth", ""),
)


class LocalServer:
    """A server that only this user can reach, and that ends with its block or this process.

    >>> with LocalServer({"work_mem": "64MB"}) as server:
    ...     pgdep.install(server.dsn)
    """

    user = "postgres"
    port = 5432

    def __init__(self, settings: Mapping[str, object] | None = None) -> None:
        self.settings = {**_DEFAULT_SETTINGS, **(settings or {})}
        #: The folder of the server's programs, psql among them.
        self.bin_dir = find_binaries()

    def __enter__(self) -> Self:
        #: Holds the socket, `log` and `data`.
        self.directory = Path(tempfile.mkdtemp(prefix="pgdep-", dir=_temporary_parent()))
        try:
            self._supervisor = self._supervise()
        except BaseException:
            shutil.rmtree(self.directory)
            raise
        try:
            self._wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._supervisor.communicate("stop\n")
        shutil.rmtree(self.directory, ignore_errors=True)

    @property
    def host(self) -> str:
        """The socket's folder."""
        return str(self.directory)

    @property
    def dsn(self) -> str:
        """Connects to the database `postgres` as the superuser."""
        override = {
            parameter: neutral
            for variable, parameter, neutral in _MEANT_FOR_OTHER_SERVERS
            if {variable, "PGSERVICE"} & os.environ.keys()
        }
        return make_conninfo(
            "", host=self.host, port=self.port, user=self.user, dbname="postgres", **override
        )

    def creation_command(self) -> list[str]:
        """The command that fills the folder `data`."""
        return [
            str(self.bin_dir / "initdb"),
            "--pgdata=data",
            f"--username={self.user}",
            "--auth=trust",
            "--encoding=UTF8",
            "--locale=C",
            f"--lc-ctype={_UTF8_LOCALE}",
            "--no-sync",
        ]

    def _supervise(self) -> subprocess.Popen[str]:
        settings = {**self.settings, "unix_socket_directories": self.host, "port": self.port}
        settings_file = self.directory / "settings.conf"
        settings_file.write_text("".join(map(_setting_line, settings.items())), encoding="utf-8")
        if account := server_account():
            for path in (settings_file, self.directory):
                os.chown(path, account["user"], account["group"])
        # Passed as text, because the server's account may not be able to read this package.
        script = _SUPERVISOR.read_text(encoding="utf-8")
        return subprocess.Popen(
            ["/bin/sh", "-c", script, "pgdep", self.bin_dir, self.host, *self.creation_command()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            cwd="/",
            env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
            # Ctrl-C then reaches the client alone, which cancels its query.
            start_new_session=True,
            **account,
        )

    def _wait_until_ready(self) -> None:
        assert self._supervisor.stdout is not None
        output = []
        for line in self._supervisor.stdout:
            if line == "ready\n":
                return
            output.append(line)
        raise Error(
            f"the private PostgreSQL server from {self.bin_dir} did not start",
            detail="".join(output).strip(),
            hint="PGDEP_PG_BIN can name another folder with initdb and pg_ctl. "
            "Under root, the user nobody must be able to read it.",
            sqlstate="58000",
        )


def server_account() -> dict[str, Any]:
    """The arguments with which `subprocess` runs a program that refuses to be root."""
    if os.geteuid() != 0:
        return {}
    import pwd  # Absent on Windows, where the rest of pgdep works.

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _temporary_parent() -> Path:
    """The usual temporary folder, if the server can keep a socket under it."""
    usual = Path(tempfile.gettempdir()).resolve()
    reachable = os.geteuid() != 0 or all(
        folder.stat().st_mode & stat.S_IXOTH for folder in (usual, *usual.parents)
    )
    return usual if reachable and len(bytes(usual)) <= _LONGEST_PARENT else Path("/tmp")


def _setting_line(setting: tuple[str, object]) -> str:
    name, value = setting
    quoted = str(value).replace("\\", "\\\\").replace("'", "''")
    return f"{name} = '{quoted}'\n"
