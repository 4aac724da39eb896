"""Real databases without their foreign keys, which are the truth that explore is held to."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

import pgdep
from benchmarks.shapes import load

Reference = tuple[str, str, frozenset[tuple[str, str]]]

_FOREIGN_KEY = re.compile(r"TABLE (\w+) ADD FOREIGN KEY \((.+?)\) REFERENCES (\w+) ?\((.+?)\)")
_COLUMNS = """SELECT table_name::text, column_name::text, 'c' || ordinal_position
              FROM information_schema.columns WHERE table_schema = current_schema()"""
_PRIMARY_KEYS = """SELECT conrelid::regclass::text, conname FROM pg_constraint
                   WHERE contype = 'p' AND connamespace = current_schema()::regnamespace"""


def tables_of(database: str) -> list[str]:
    files = Path(os.environ["PGDEP_TEST_DATA"], database).glob("*.csv.gz")
    return sorted(file.name.removesuffix(".csv.gz") for file in files)


def use(connection: psycopg.Connection, database: str) -> None:
    """Put a database first on the search path, and load it if it is not there yet."""
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {database}; SET search_path = {database}")
    if not connection.execute(_COLUMNS).fetchall():
        for table in tables_of(database):
            load(connection, f"{database}/{table}")
            connection.execute(f"VACUUM ANALYZE {table}")


def true_references(connection: psycopg.Connection, database: str) -> set[Reference]:
    """Those that have rows."""
    declared = Path(os.environ["PGDEP_TEST_DATA"], database, "foreign_keys.sql").read_text()
    return {
        (child, parent, frozenset(zip(via.split(", "), key.split(", "), strict=True)))
        for child, via, parent, key in _FOREIGN_KEY.findall(declared)
        if connection.execute(f"SELECT FROM {child} LIMIT 1").rowcount
    }


@contextmanager
def disguised(
    connection: psycopg.Connection, *, renamed: bool, keyless: bool
) -> Iterator[dict[tuple[str, str], str]]:
    """Change the current schema for a block, and give each column's own name by its new one."""
    with connection.transaction(force_rollback=True):
        names = {}
        for table, name, numbered in connection.execute(_COLUMNS).fetchall():
            names[table, numbered if renamed else name] = name
            if renamed:
                connection.execute(f"ALTER TABLE {table} RENAME {name} TO {numbered}")
        for table, key in connection.execute(_PRIMARY_KEYS).fetchall() if keyless else ():
            connection.execute(f"ALTER TABLE {table} DROP CONSTRAINT {key}")
        yield names


def found_references(db: pgdep.Database, *, renamed: bool, keyless: bool) -> set[Reference]:
    """It also runs every finding's DDL."""
    found = set()
    with disguised(db.connection, renamed=renamed, keyless=keyless) as names:
        for finding in db.explore():
            if finding.ddl:
                db.connection.execute(finding.ddl)
            if finding.kind == "reference":
                via = [names[finding.source, name] for name in finding.columns]
                key = [names[finding.target, name] for name in finding.target_columns]
                found.add((finding.source, finding.target, frozenset(zip(via, key, strict=True))))
    return found
