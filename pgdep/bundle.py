"""Joins sql/ and migrations/ into the one script that every way of installing runs."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from psycopg import sql

from pgdep.version import EARLIER_VERSIONS, __version__

_PACKAGE = Path(__file__).parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent
_PREAMBLE_PREFIX = "00_"

_MIGRATION = """\
DO $pgdep_guard$
BEGIN
    IF {name} = ANY (current_setting('pgdep.pending_migrations')::text[]) THEN
        EXECUTE $pgdep_migration$
{body}
        $pgdep_migration$;
        INSERT INTO pgdep._migrations (name, sha256) VALUES ({name}, '{sha256}');
    END IF;
END
$pgdep_guard$;
"""
_CONTROL = """\
comment = 'Which columns predict which, how strongly, and whether that is real'
default_version = '{version}'
encoding = 'UTF8'
schema = pgdep
relocatable = false
superuser = false
"""


@dataclass(frozen=True)
class Bundle:
    """One release's SQL: `root` holds its sql/ and migrations/."""

    root: Path = _ROOT
    version: str = __version__
    earlier_versions: tuple[str, ...] = EARLIER_VERSIONS

    def statements(self, *, as_extension: bool = False) -> str:
        """What installs or upgrades pgdep when run inside a transaction."""
        sources = self._read("sql")
        preamble = [name for name in sources if name.startswith(_PREAMBLE_PREFIX)]
        sections = [(f"sql/{name}", sources.pop(name)) for name in preamble]
        migrations = self._read("migrations")
        sections += [(f"migrations/{name}", _once(name, text)) for name, text in migrations.items()]
        sections += [(f"sql/{name}", text) for name, text in sources.items()]
        hashes = {name: _sha256(text) for name, text in migrations.items()}
        return (
            "\n".join(f"-- {path}\n\n{text}" for path, text in sections)
            .replace("@PGDEP_VERSION@", self.version)
            .replace("@PGDEP_MIGRATIONS@", json.dumps(hashes))
            .replace("@PGDEP_AS_EXTENSION@", str(as_extension).lower())
        )

    def psql_script(self) -> str:
        """The same as one transaction, which makes psql stop and fail at the first error."""
        return (
            f"-- Installs or upgrades pgdep {self.version}. Run it with psql.\n"
            "\\set ON_ERROR_STOP on\n\\set QUIET on\n\\encoding UTF8\n"
            f"BEGIN ISOLATION LEVEL READ COMMITTED;\n\n{self.statements()}\nCOMMIT;\n"
            f"\\echo pgdep {self.version} is installed.\n"
        )

    def write_extension(self, folder: Path) -> list[Path]:
        """Write the files for CREATE EXTENSION and ALTER EXTENSION UPDATE."""
        script = (
            '\\echo Use "CREATE EXTENSION pgdep" to load this file. \\quit\n\n'
            + self.statements(as_extension=True)
        )
        paths = [self.version, *(f"{old}--{self.version}" for old in self.earlier_versions)]
        files = {folder / f"pgdep--{path}.sql": script for path in paths}
        files[folder / "pgdep.control"] = _CONTROL.format(version=self.version)
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            file.write_text(text, encoding="utf-8")
            # The server reads them as another user, whatever the umask here.
            file.chmod(0o644)
        return list(files)

    def _read(self, folder: str) -> dict[str, str]:
        files = sorted((self.root / folder).glob("[0-9]*.sql"))
        return {file.name: file.read_text(encoding="utf-8") for file in files}


def _once(name: str, body: str) -> str:
    return _MIGRATION.format(name=sql.quote(name), body=body, sha256=_sha256(body))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
