"""Other ways to get tau for every ordered pair of a table's columns, export included.

Each cuts the columns in `Job.quantities` into deciles, and counts NULL as a value.
"""

import os
import random
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from time import perf_counter

import desbordante
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from adbc_driver_postgresql import dbapi as adbc
from dython.nominal import associations
from numpy.typing import NDArray

Taus = dict[tuple[str, str], float]
DECILES = np.arange(1, 10) / 10


@dataclass(frozen=True)
class Job:
    uri: str
    source: str
    columns: list[str]
    quantities: list[str]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(combinations(self.columns, 2))


def export(job: Job) -> pa.Table:
    with adbc.connect(job.uri) as connection, connection.cursor() as cursor:
        names = ", ".join(f'"{name}"' for name in job.columns)
        cursor.execute(f"SELECT {names} FROM {job.source}")
        table = cursor.fetch_arrow_table()
    # A numeric comes as text, under a type of its own.
    table = table.cast(
        pa.schema((one.name, getattr(one.type, "storage_type", one.type)) for one in table.schema)
    )
    for name in job.quantities:
        column = table[name]
        if pa.types.is_temporal(column.type):
            column = column.cast(pa.timestamp("us")).cast(pa.int64())
        values = column.cast(pa.float64(), safe=False).to_numpy()
        bins = np.searchsorted(np.nanquantile(values, DECILES), values)
        bins[np.isnan(values)] = -1
        table = table.set_column(job.columns.index(name), name, pa.array(bins))
    return table


def both_taus(pair: tuple[str, str], x: NDArray, y: NDArray, n: NDArray) -> Taus:
    """From a pair's cells, whose levels are numbered from 0."""
    n = n.astype(float)
    total, x_totals, y_totals = n.sum(), np.bincount(x, n), np.bincount(y, n)
    taus = {}
    for key, sizes, totals in (pair, x_totals[x], y_totals), (pair[::-1], y_totals[y], x_totals):
        if (blind := totals @ totals / total) < total:
            taus[key] = ((n * n / sizes).sum() - blind) / (total - blind)
    return taus


def numbered(column: pa.ChunkedArray) -> tuple[NDArray, int]:
    coded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    levels = len(coded.dictionary)
    return coded.indices.to_numpy().astype(np.min_scalar_type(levels)), levels


def from_count_table(pair: tuple[str, str], cells: pa.Table) -> Taus:
    return both_taus(pair, numbered(cells[0])[0], numbered(cells[1])[0], cells[2].to_numpy())


def merged(parts: list[Taus]) -> Taus:
    return {pair: tau for part in parts for pair, tau in part.items()}


def with_numpy(job: Job) -> Taus:
    def count(pair: tuple[str, str]) -> Taus:
        (x, height), (y, width) = codes[pair[0]], codes[pair[1]]
        keys = x.astype(np.min_scalar_type(height * width + 1)) * width + y
        if height * width > 4 * len(keys):
            cells, n = np.unique(keys, return_counts=True)
        else:
            counts = np.bincount(keys)
            cells = np.flatnonzero(counts)
            n = counts[cells]
        return both_taus(pair, *np.divmod(cells.astype(np.intp), width), n)

    table = export(job)
    with ThreadPoolExecutor(os.cpu_count() if len(table) > 50_000 else 1) as threads:
        codes = dict(zip(job.columns, threads.map(numbered, table.columns), strict=True))
        return merged(list(threads.map(count, job.pairs)))


def with_polars(job: Job) -> Taus:
    frame = pl.DataFrame(export(job)).cast({pl.String: pl.Categorical}).lazy()
    tables = pl.collect_all([frame.group_by(pair).len() for pair in job.pairs])
    physical = (table.select(pl.all().to_physical()).to_arrow() for table in tables)
    return merged(list(map(from_count_table, job.pairs, physical)))


def with_duckdb(job: Job) -> Taus:
    with duckdb.connect() as engine:
        engine.from_arrow(export(job)).create("t")
        tables = (
            engine.sql(f'SELECT "{x}", "{y}", count(*) FROM t GROUP BY ALL').to_arrow_table()
            for x, y in job.pairs
        )
        return merged(list(map(from_count_table, job.pairs, tables)))


def coded_frame(job: Job) -> pd.DataFrame:
    table = export(job)
    return pd.DataFrame({name: numbered(table[name])[0] for name in job.columns})


def with_desbordante(job: Job) -> Taus:
    """It lists the pairs that pass a threshold and gives no scores to compare."""
    tane = desbordante.afd.algorithms.Tane()
    tane.load_data(table=coded_frame(job))
    tane.execute(error=0.1, afd_error_measure="mu_plus", max_lhs=1)
    return {}


def with_dython(job: Job) -> Taus:
    """It computes Theil's U, so there is no tau to compare."""
    with warnings.catch_warnings(action="ignore"):
        associations(
            coded_frame(job), nominal_columns="all", nom_nom_assoc="theil", compute_only=True
        )
    return {}


PAIR_IN_SQL = """
    SELECT (sum(n * n / x_total) - sum(n * y_total) / sum(n))
               / nullif(sum(n) - sum(n * y_total) / sum(n), 0),
           (sum(n * n / y_total) - sum(n * x_total) / sum(n))
               / nullif(sum(n) - sum(n * x_total) / sum(n), 0)
    FROM (SELECT n, sum(n) OVER (PARTITION BY x) AS x_total, sum(n) OVER (PARTITION BY y) AS y_total
          FROM (SELECT {} AS x, {} AS y, count(*)::float8 AS n FROM {} GROUP BY 1, 2) AS cells) AS t
"""


def with_group_by(job: Job, budget: float) -> tuple[float, Taus]:
    """The seconds for all pairs, scaled up from those drawn at random within `budget` seconds."""
    pairs, taus, done = random.Random(1).sample(job.pairs, len(job.pairs)), {}, 0
    with psycopg.connect(job.uri, autocommit=True) as connection:
        began = perf_counter()
        level = {name: f'"{name}"' for name in job.columns}
        for name in job.quantities:
            cuts = f'percentile_disc(%s::float8[]) WITHIN GROUP (ORDER BY "{name}"::float8)::text'
            (edges,) = connection.execute(
                f"SELECT {cuts} FROM {job.source}", [list(DECILES)]
            ).fetchone()
            level[name] = f"""width_bucket("{name}"::float8, '{edges}'::float8[])"""
        counting = perf_counter()
        while done < len(pairs) and perf_counter() < counting + budget:
            x, y = pairs[done]
            row = connection.execute(PAIR_IN_SQL.format(level[x], level[y], job.source)).fetchone()
            taus |= {
                p: tau for p, tau in zip([(x, y), (y, x)], row, strict=True) if tau is not None
            }
            done += 1
    return counting - began + (perf_counter() - counting) * len(pairs) / done, taus


EXPORTERS: dict[str, Callable[[Job], Taus]] = {
    "numpy": with_numpy,
    "polars": with_polars,
    "duckdb": with_duckdb,
    "desbordante": with_desbordante,
    "dython": with_dython,
}
