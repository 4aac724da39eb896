"""Tables for the discovery tests: from columns of values, or from a folder of public data."""

import gzip

import numpy as np
from psycopg import sql


def create(conn, name, **columns):
    """Strings become text, floats float8 and other numbers integers. None is NULL."""
    values = {key: np.asarray(column, dtype=object).tolist() for key, column in columns.items()}
    firsts = (next((v for v in each if v is not None), 0) for each in values.values())
    types = [
        "text" if isinstance(v, str) else "float8" if isinstance(v, float) else "int"
        for v in firsts
    ]
    table = sql.Identifier(name)
    definitions = sql.SQL(", ").join(
        sql.SQL("{} " + kind).format(sql.Identifier(key))
        for key, kind in zip(values, types, strict=True)
    )
    conn.execute(
        sql.SQL("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} ({1})").format(table, definitions)
    )
    with conn.cursor().copy(sql.SQL("COPY {} FROM STDIN").format(table)) as copy:
        for row in zip(*values.values(), strict=True):
            copy.write_row(row)
    conn.execute(sql.SQL("ANALYZE {}").format(table))


def noisy(rng, values, share, levels):
    """The values, with a share of them redrawn."""
    return np.where(rng.random(len(values)) < share, rng.integers(levels, size=len(values)), values)


def assert_conditions_select(db, table, segments):
    assert segments
    for segment in segments:
        query = f"SELECT count(*) FROM {table} WHERE {segment.condition}"
        assert db.connection.execute(query).fetchone() == (segment.n,)


def load(conn, stem):
    """The table that STEM.sql defines and STEM.csv.gz holds."""
    conn.execute(stem.with_suffix(".sql").read_text())
    with conn.cursor().copy(f"COPY {stem.name} FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(gzip.decompress(stem.with_suffix(".csv.gz").read_bytes()))
    conn.execute(f"ANALYZE {stem.name}")
    return stem.name
