"""Times refresh against scan, and the views with many runs stored.

Run `python -m benchmarks.stored`. One run of a 46-column table, 2,070 ordered pairs, is measured
and then copied, in turn to each of --sources tables.
"""

from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter

import click
from psycopg.conninfo import make_conninfo

import pgdep
from pgdep.local_server import LocalServer

COLUMNS = 46
PAIRS = COLUMNS * (COLUMNS - 1)
ROLES = {
    "author": "",
    "shared": "SELECT pgdep.share('{table}', 'shared')",
    "granted": "GRANT SELECT ON {table} TO granted",
    "stranger": "",
}
QUERIES = {
    "runs, all": "runs",
    "columns, all": "columns",
    "dependencies, one source": "dependencies WHERE source_name = 't0'",
    "dependencies, top 20 of all": "dependencies ORDER BY mu DESC LIMIT 20",
    "drift, one source": "drift WHERE source_name = 't0'",
    "count_tables, one pair": "count_tables WHERE source_name = 't0' AND x = 'c1' AND y = 'c2'",
    "count_tables, one source": "count_tables WHERE source_name = 't0'",
    "history, one run": "dependency_history WHERE run_id = 2",
    "history, one pair": "dependency_history WHERE x = 'c1' AND y = 'c2'",
    "history, every row": "dependency_history",
}
COPY_RUN = """
    INSERT INTO pgdep._stored_runs
    SELECT copy.* FROM pgdep._stored_runs AS run, generate_series(2, $1::int) AS id,
        concat('t', id % $2::int) AS name, jsonb_populate_record(run, jsonb_build_object(
            'run_id', id, 'source_name', name, 'previous_run_id', id - $2::int)) AS copy
    WHERE run.run_id = 1
"""
LINK_RUNS = """
    INSERT INTO pgdep._stored_links
    SELECT link.* FROM pgdep._stored_runs AS run,
        pgdep._new_link(run_id, source_name::regclass, source_columns, false) AS link
    ON CONFLICT DO NOTHING
"""
COLUMNS_AFTER_RUN_ID = """
    SELECT string_agg(attname, ', ' ORDER BY attnum) AS names
    FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 1
"""
SIZE = """
    SELECT sum(pg_total_relation_size(oid)) AS bytes FROM pg_class
    WHERE relnamespace = 'pgdep'::regnamespace AND relkind = 'r'
"""


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The median time."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


def make_tables(author: pgdep.Database, rows: int, sources: int) -> None:
    levels = ", ".join(
        f"abs(hashint8(i * {COLUMNS} + {c})) % {2 + c % 9} AS c{c}" for c in range(COLUMNS)
    )
    author.query(f"CREATE TABLE t1 AS SELECT {levels} FROM generate_series(1, {rows}) AS i")
    author.query("VACUUM ANALYZE t1")
    for number in {*range(sources), 1}:
        author.query(f"CREATE TABLE IF NOT EXISTS t{number} (LIKE t1)")
        for access in filter(None, ROLES.values()):
            author.query(access.format(table=f"t{number}"))


def copy_first_run(owner: pgdep.Database, runs: int, sources: int) -> None:
    owner.query("DELETE FROM pgdep._stored_runs WHERE run_id > 1")
    owner.query("DELETE FROM pgdep._stored_links WHERE run_id > 1")
    # Checking the foreign key of each copied row would take most of the time.
    owner.query("SET session_replication_role = replica")
    owner.query(COPY_RUN, [runs, sources])
    owner.query(LINK_RUNS)
    for table in ("pgdep._stored_pairs", "pgdep._stored_columns", "pgdep._stored_cells"):
        names = owner.query(COLUMNS_AFTER_RUN_ID, [table])[0]["names"]
        owner.query(f"""
            INSERT INTO {table} SELECT id, {names}
            FROM generate_series(2, {runs}) AS id,
                 LATERAL (SELECT * FROM {table} WHERE run_id = 1 AND id > 1 OFFSET 0) AS first
        """)


def time_views(dsn: str, repeats: int) -> None:
    click.echo(
        f"{'ms, median of ' + str(repeats):30}{'rows':>10}" + "".join(f"{r:>10}" for r in ROLES)
    )
    for title, source in QUERIES.items():
        # The rows are formed on the server, and not sent.
        query = (
            f"SELECT count(*) AS n, max(pg_column_size(t)) FROM (SELECT * FROM pgdep.{source}) t"
        )
        counts, times = [], []
        for role in ROLES:
            with pgdep.connect(make_conninfo(dsn, user=role)) as db:
                counts.append(db.query(query)[0]["n"])
                times.append(seconds(partial(db.query, query), repeats))
        if counts != [counts[0]] * 3 + [0] or not counts[0]:
            raise click.ClickException(f"{title}: the roles saw {counts} rows")
        click.echo(f"{title:30}{counts[0]:>10,}" + "".join(f"{t * 1000:>10,.0f}" for t in times))


@click.command(help=__doc__)
@click.option("--rows", default=100_000, show_default=True)
@click.option("--runs", default=1000, show_default=True)
@click.option("--sources", default=10, show_default=True)
@click.option("--repeats", default=3, show_default=True)
def main(rows: int, runs: int, sources: int, repeats: int) -> None:
    with LocalServer() as server, pgdep.connect(server.dsn) as owner:
        pgdep.install(server.dsn)
        for role in ROLES:
            owner.query(f"CREATE ROLE {role} LOGIN")
        owner.query("GRANT CREATE ON SCHEMA public TO author")
        with pgdep.connect(make_conninfo(server.dsn, user="author")) as author:
            make_tables(author, rows, sources)
            click.echo(f"{rows:,} rows, {COLUMNS} columns, {PAIRS:,} ordered pairs")
            for function in ("scan", "refresh"):
                query = f"SELECT count(*) FROM pgdep.{function}('t1')"
                click.echo(f"{function:9}{seconds(partial(author.query, query), repeats):.2f} s")
        copy_first_run(owner, runs, sources)
        owner.query("VACUUM ANALYZE")
        size = owner.query(SIZE)[0]["bytes"]
        click.echo(f"\n{runs:,} runs of {sources} sources, {size / runs / 1e6:.2f} MB a run")
        time_views(server.dsn, repeats)


if __name__ == "__main__":
    main()
