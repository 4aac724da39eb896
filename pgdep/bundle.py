"""Joins sql/ and migrations/ into the one script that every way of installing runs."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from psycopg import sql

from pgdep.version import EARLIER_VERSIONS, __version__

_PACKAGE = Path(__file__).parent
# A wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent
_DEFINITION = re.compile(r"^CREATE (?:OR REPLACE )?\w+ pgdep\.(\w+)", re.MULTILINE)
# A hint may name a public object without needing it. Code calls it or reads from it.
_USE = re.compile(r"(?:FROM|JOIN|VIEW) pgdep\.(\w+)|pgdep\.(_\w+|\w+(?=\())")
_COMMENT = re.compile(r"^\s*--.*", re.MULTILINE)
_PUBLIC_FUNCTION = re.compile(
    r"^CREATE OR REPLACE FUNCTION pgdep\.([a-z]\w*)\((.*?)\)\s+RETURNS", re.MULTILINE | re.DOTALL
)
# A comma within one of these does not end an argument.
_ENCLOSED = re.compile(r"--.*|'[^']*'|\([^)]*\)|\[[^]]+\]")
_ARGUMENT_TYPE = re.compile(r"\S+\s+([^,]+?)(?:\s+DEFAULT\b[^,]*)?\s*(?:,|$)")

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
        migrations = {Path(path).name: text for path, text in self._read("migrations").items()}
        sections = {
            **self._read("sql/install/before"),
            **{f"migrations/{name}": _once(name, text) for name, text in migrations.items()},
            **self._definitions(),
            **self._read("sql/install/after"),
        }
        hashes = {name: _sha256(text) for name, text in migrations.items()}
        script = "\n".join(f"-- {path}\n\n{text}" for path, text in sections.items())
        return (
            script.replace("@PGDEP_VERSION@", self.version)
            .replace("@PGDEP_SIGNATURES@", json.dumps(_signatures(script)))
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

    def needs(self) -> dict[str, dict[str, str]]:
        """For each file in a numbered folder, the names that it takes from others, with theirs."""
        files = self._read("sql", "[0-9]*/**/*.sql")
        homes = {name: path for path, text in files.items() for name in _DEFINITION.findall(text)}
        return {
            path: {
                name: homes[name]
                for name in map("".join, _USE.findall(_COMMENT.sub("", text)))
                if homes.get(name, path) != path
            }
            for path, text in files.items()
        }

    def _definitions(self) -> dict[str, str]:
        """The numbered folders in turn, with each file after those that it needs."""
        graph = {path: used.values() for path, used in self.needs().items()}
        order = sorted(TopologicalSorter(graph).static_order(), key=lambda path: path.split("/")[1])
        return {path: (self.root / path).read_text(encoding="utf-8") for path in order}

    def _read(self, folder: str, pattern: str = "[0-9]*.sql") -> dict[str, str]:
        return {
            file.relative_to(self.root).as_posix(): file.read_text(encoding="utf-8")
            for file in sorted((self.root / folder).glob(pattern))
        }


def _signatures(script: str) -> list[str]:
    """Each public function's name and its arguments' types, joined by commas."""
    return [
        ",".join([name, *_ARGUMENT_TYPE.findall(_ENCLOSED.sub("", arguments))])
        for name, arguments in _PUBLIC_FUNCTION.findall(script)
    ]


def _once(name: str, body: str) -> str:
    return _MIGRATION.format(name=sql.quote(name), body=body, sha256=_sha256(body))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
