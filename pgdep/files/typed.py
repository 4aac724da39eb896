"""Reads a Parquet file, whose columns bring their types."""

from __future__ import annotations

from pathlib import Path

from duckdb import DuckDBPyConnection

from pgdep.files.names import check_width, column_names
from pgdep.files.reading import Column, Contents, Notify

_POSTGRES_TYPES = {
    **dict.fromkeys(("TINYINT", "UTINYINT", "SMALLINT", "USMALLINT", "INTEGER"), "integer"),
    **dict.fromkeys(("UINTEGER", "BIGINT"), "bigint"),
    **dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT"), "numeric(39, 0)"),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), "timestamp"),
    **dict.fromkeys(("TIME", "TIME_NS"), "time"),
    **{name: name.lower() for name in ("BOOLEAN", "DATE", "INTERVAL", "UUID")},
    "FLOAT": "float4",
    "DOUBLE": "float8",
    "TIME WITH TIME ZONE": "timetz",
    "TIMESTAMP WITH TIME ZONE": "timestamptz",
}


def read_parquet(duck: DuckDBPyConnection, path: Path, scratch: Path, notify: Notify) -> Contents:
    """The file's columns. Lists, structures and bytes become text."""
    # Under another name, since DuckDB reads * and [ in a path as a pattern.
    link = scratch / "rows.parquet"
    link.symlink_to(path.resolve())
    duck.execute("SET VARIABLE path = $1", [str(link)])
    relation = "read_parquet(getvariable('path'), hive_partitioning = false)"
    described = duck.execute(f"DESCRIBE FROM {relation}").fetchall()
    check_width(len(described))
    names = column_names([row[0] for row in described], notify)
    columns = [
        _column(name, row[1], f"#{position}")
        for position, (name, row) in enumerate(zip(names, described, strict=True), 1)
    ]
    return Contents(columns, relation)


def _column(name: str, duck_type: str, field: str) -> Column:
    if duck_type.startswith("DECIMAL") and duck_type.endswith(")"):
        return Column(name, duck_type, field)
    if duck_type in _POSTGRES_TYPES:
        return Column(name, _POSTGRES_TYPES[duck_type], field)
    return Column(name, "text", f"replace({field}::VARCHAR, chr(0), '')")
