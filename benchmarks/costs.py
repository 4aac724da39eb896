"""Measures the costs in sql/5_counting/costs.sql again, and prints them beside those in force.

Run `python -m benchmarks.costs` on a quiet machine. Each way counts tables of several sizes, the
server times its functions, and the costs are fitted to those times by their relative error.
It leaves out starting a call or a pass, planning a partition, handing over a word, sorting a row
and retesting.
"""

from collections import defaultdict
from itertools import product

import numpy as np
import psycopg
from scipy.optimize import nnls

import pgdep
from pgdep.local_server import LocalServer

PARTNERS = 4
#: One pass of the column a against each partner, by the way that is asked for.
PASS = """
    SELECT sum(cardinality((cells).n))
    FROM pgdep._with_estimate(pgdep._new_request('public', 't'), '{}') AS request,
         pgdep._columns(request, pgdep._readable_columns('t')) AS columns,
         pgdep._code_rows(request, columns, %(places)s::int[]) AS coded,
         pgdep._run_pass(ROW(request, coded.codings, coded.fields, 'measures', 1000000, ARRAY[ROW(
             %(method)s, ARRAY(SELECT ROW(place, 1, '{}', 1, place, %(way)s)::pgdep._task
                               FROM unnest((%(places)s::int[])[2:]) AS place),
             %(places)s::int[], 'memory', 0, 0, 0, 0, NULL)::pgdep._pass]), 1, coded.words, 0)"""
#: The steps outside a pass.
PREPARING = """
    SELECT count(surveyed) + count(ranked) + count(added)
    FROM pgdep._with_estimate(pgdep._new_request('public', 't'), '{}') AS request,
         pgdep._columns(request, '{a}') AS columns,
         CAST(ARRAY[ROW(columns[1], NULL, NULL, 'doubtful', NULL)] AS pgdep._coding[]) AS to_survey,
         CAST(ARRAY[ROW(columns[1], NULL, NULL, 'ranked', NULL)] AS pgdep._coding[]) AS to_rank,
         pgdep._settled_codings(request, to_survey) AS surveyed,
         pgdep._read_into_memory(request, to_rank, pgdep._fields(to_rank, '{1}')) AS ranked,
         (SELECT ROW(1, NULL, array_agg(i), array_agg(i / 9), array_agg(i))::pgdep._coded_table
          FROM generate_series(1, %(rows)s) AS i) AS tables (one),
         pgdep._added_tables(one, one) AS added"""
METHODS = {"bitmaps": "bitmaps", "hash": "tiles", "ranges": "tiles", "grouped": "grouped"}

#: Seconds, and how often each step was taken in them.
Observation = tuple[float, dict[str, float]]


def timed(connection: psycopg.Connection, query: str, arguments: dict) -> tuple[float, dict]:
    """The query's value, and the seconds that it spent within each function."""
    connection.execute(query.encode(), arguments)
    connection.execute("SELECT pg_stat_force_next_flush()")
    with connection.transaction():
        [(value,)] = connection.execute(query.encode(), arguments)
        times = connection.execute(
            "SELECT funcname, total_time / 1000 FROM pg_stat_xact_user_functions"
        )
        return value, defaultdict(float, times)


def observe(
    connection: psycopg.Connection, rows: int, height: int, width: int, cell_step: str
) -> list[Observation]:
    drawn = ", ".join(f"floor({width} * random())::int AS p{place}" for place in range(PARTNERS))
    connection.execute(
        f"""DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 'a' || floor({height} * random()) AS a,
            {drawn} FROM generate_series(1, {rows}); ANALYZE t""".encode()
    )
    columns, seen = PARTNERS + 1, []
    values, possible, padded = rows * columns, PARTNERS * height * width, rows + 32 * height
    _, took = timed(connection, PREPARING, {"rows": rows})
    seen += [
        (took["_columns"], {"judge a column": 1}),
        (took["_settled_codings"], {"survey a value": rows}),
        (took["_array_chunks"], {"rank a value": rows}),
        (took["_added_tables"], {"add a cell": 2 * rows}),
    ]
    for way in [way for way in METHODS if way != "bitmaps" or height < 1000]:
        arguments = {"places": [*range(1, columns + 1)]}
        cells, took = timed(connection, PASS, {**arguments, "way": way, "method": METHODS[way]})
        measuring = took["_as_wanted"]
        if way == "bitmaps":
            planes = took["_bit_planes"] + took["_code_bitmaps"]
            counting = took["_chunk_counts"] - planes + took["_bitmap_tables"]
            inner = PARTNERS * (height - 0.5) * (width - 0.5)
            seen += [
                (
                    took["_counts_from_memory"] - took["_counts_of"] + planes,
                    {"transpose a word": rows},
                ),
                (counting, {"bitmap cell": inner, cell_step: inner * rows}),
            ]
        elif way == "hash":
            hashing = {"hash a job": PARTNERS, "hash a row": PARTNERS * rows, "hash a cell": cells}
            seen += [
                (took["_table_by_hash"], hashing),
                (took["_array_chunks"], {"code a column": columns, "code a value": values}),
                (took["_whole_legend"], {"measure a column": columns}),
                (measuring, {"measure a job": PARTNERS, "measure a cell": cells}),
            ]
        elif way == "ranges":
            ordering = {"order a word": 1, "order a row": rows, "order a level": height}
            ranging = {"range cell": possible, "range bitmap, each row": PARTNERS * width * padded}
            seen += [
                (took["_ranges_of"] - took["_bit_planes"], ordering),
                (
                    took["_table_by_ranges"] + took["_code_bitmaps"],
                    {"range a job": PARTNERS, **ranging},
                ),
            ]
        else:
            grouping = {"group a row": PARTNERS * rows, "group a cell": cells}
            seen.append((took["_run_pass"] - measuring, grouping))
    return seen


def fitted(observations: list[Observation]) -> dict[str, float]:
    steps = sorted({step for _, counts in observations for step in counts})
    shares = np.array(
        [[counts.get(step, 0) / seconds for step in steps] for seconds, counts in observations],
        dtype=float,
    )
    scale = shares.max(axis=0)
    return dict(zip(steps, nnls(shares / scale, np.ones(len(shares)))[0] / scale, strict=True))


def main() -> None:
    settings = {"track_functions": "pl", "max_parallel_workers_per_gather": "0", "jit": "off"}
    with LocalServer({**settings, "work_mem": "64MB"}) as server:
        pgdep.install(server.dsn)
        with psycopg.connect(server.dsn, autocommit=True) as connection:
            sizes = list(product((4000, 30_000, 200_000), (10, 100, 1500), (4, 16)))
            seen = [
                one for size in sizes for one in observe(connection, *size, "bitmap cell, each row")
            ]
            if connection.execute(
                "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
            ).rowcount:
                connection.execute("CREATE EXTENSION vector")
                for size in sizes[1::3]:
                    seen += observe(connection, *size, "pgvector cell, each row")
            print(f"{'Step':<26}{'In force':>10}{'Measured':>10}")
            for step, seconds in fitted(seen).items():
                [(in_force,)] = connection.execute("SELECT pgdep._cost(%s)", [step])
                print(f"{step:<26}{in_force:10.1e}{seconds:10.1e}")


if __name__ == "__main__":
    main()
