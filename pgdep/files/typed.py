"""Reads Parquet files and data frames, whose columns bring their types."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from pgdep.errors import BadInput
from pgdep.files.names import check_width, column_names, shortened
from pgdep.files.reading import Column, Contents, Notify

#: The categorical columns by position, each with its values if they have an order.
_Categories = dict[int, list[str]]
_Parts = tuple[DuckDBPyRelation, Sequence[object], _Categories]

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
    """The file's columns."""
    # Under another name, since DuckDB reads * and [ in a path as a pattern.
    link = scratch / "rows.parquet"
    link.symlink_to(path.resolve())
    duck.execute("SET VARIABLE path = $1", [str(link)])
    relation = "read_parquet(getvariable('path'), hive_partitioning = false)"
    return _contents(duck, relation, None, {}, notify)


def read_frame(duck: DuckDBPyConnection, frame: Any, notify: Notify) -> Contents:
    """The columns of a pandas, Polars or Arrow table."""
    packages = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "pandas" in packages and hasattr(frame, "columns"):
        rows, headings, categories = _from_pandas(duck, frame)
    elif "polars" in packages and hasattr(frame, "lazy"):
        rows, headings, categories = _from_polars(duck, frame.lazy().collect())
    elif "pyarrow" in packages and hasattr(frame, "column_names"):
        rows, headings, categories = _from_arrow(duck, frame)
    else:
        raise BadInput(
            f"a {type(frame).__name__} is not a source",
            hint="Pass a table's name, a pgdep.Query, a file, or a pandas, Polars or Arrow table.",
        )
    rows.create_view("frame")
    return _contents(duck, "frame", [*map(str, headings)], categories, notify)


def _from_pandas(duck: DuckDBPyConnection, frame: Any) -> _Parts:
    named = [place for place, name in enumerate(frame.index.names) if name is not None]
    frame = frame.reset_index(named, allow_duplicates=True) if named else frame
    headings, categories = frame.columns, {}
    frame = frame.set_axis([f"c{place}" for place in range(len(headings))], axis=1)
    for place, (field, kind) in enumerate(frame.dtypes.items()):
        if kind.name == "category":
            frame[field] = frame[field].cat.rename_categories(str)
            categories[place] = [*frame[field].cat.categories] if kind.ordered else []
        elif kind.name.startswith("period"):
            frame[field] = frame[field].dt.to_timestamp()
        elif kind.name.startswith("interval"):
            frame[field] = frame[field].astype("string")
        elif kind.name.startswith("Sparse"):
            frame[field] = frame[field].sparse.to_dense()
    # The type of a column of objects would otherwise come from a sample.
    duck.execute(f"SET pandas_analyze_sample = {len(frame) + 1}")
    return duck.from_df(frame), headings, categories


def _from_polars(duck: DuckDBPyConnection, frame: Any) -> _Parts:
    import polars

    kinds = enumerate(frame.dtypes)
    categories = {place: [*it.categories] for place, it in kinds if isinstance(it, polars.Enum)}
    return duck.from_arrow(_Stream(frame)), frame.columns, categories


def _from_arrow(duck: DuckDBPyConnection, table: Any) -> _Parts:
    categories = {
        place: [*map(str, column.unique().dictionary)] if column.type.ordered else []
        for place, column in enumerate(table.columns)
        if hasattr(column.type, "ordered")
    }
    return duck.from_arrow(table), table.column_names, categories


class _Stream:
    """Hides that a frame is Polars', which DuckDB would only read by way of pyarrow."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)


def _contents(
    duck: DuckDBPyConnection,
    relation: str,
    headings: Sequence[str] | None,
    categories: _Categories,
    notify: Notify,
) -> Contents:
    described = duck.execute(f"DESCRIBE FROM {relation}").fetchall()
    check_width(len(described))
    names = column_names(headings or [row[0] for row in described], notify)
    columns = [
        _column(name, row[1], f"#{place + 1}", categories.get(place))
        for place, (name, row) in enumerate(zip(names, described, strict=True))
    ]
    return Contents(columns, relation)


def _column(name: str, duck_type: str, field: str, labels: list[str] | None) -> Column:
    """Structures become JSON, whose keys are measured. Categories, lists and bytes become text."""
    text = f"replace({field}::VARCHAR, chr(0), '')"
    if labels is not None:
        # The values of an enumeration are as short as names.
        fit = all(label == shortened(label) for label in labels)
        return Column(name, "text", text, labels if fit else ())
    if duck_type.startswith("DECIMAL") and duck_type.endswith(")"):
        return Column(name, duck_type, field)
    if duck_type.startswith(("STRUCT", "MAP", "JSON")) and not duck_type.endswith("]"):
        return Column(name, "jsonb", f"to_json({field})")
    if duck_type in _POSTGRES_TYPES:
        return Column(name, _POSTGRES_TYPES[duck_type], field)
    return Column(name, "text", text)
