"""Runs the public functions on awkward tables, and records what each takes of the server.

Run `python -m benchmarks.awkward [SHAPE]...`. Each shape is made at one and ten times its size.
Memory is the peak of private memory, workers included. Under each scan is what scan_plan expected.
"""

import click
import psycopg

import pgdep
from benchmarks.awkward_shapes import AWKWARD
from benchmarks.footprint import footprint
from pgdep.local_server import LocalServer

BOUND = 500 * 2**20
REFUSALS = (
    psycopg.errors.TooManyColumns,
    psycopg.errors.ProgramLimitExceeded,
    psycopg.errors.WrongObjectType,
)
CALLS = {
    "scan": "'t'",
    "scan_part": "'t', 1, 2",
    "scan_plan": "'t'",
    "describe": "'t'",
    "tau": "'t', 'a', 'y'",
    "tau given": "'t', 'a', 'y', given => '{b}'",
    "tau unit": "'t', 'b', 'y', unit => '{a}'",
    "counts": "'t', 'a', 'y'",
    "binary_rule": "'t', 'a', 'y', x_true => (SELECT min(a)::text FROM t), "
    "y_true => (SELECT y::text FROM t LIMIT 1)",
    "shuffle": "'t', 'a', 'y', 1",
    "violations": "'t', 'a', 'y'",
    "drivers": "'t', 'y'",
    "segments": "'t', 'y'",
    "compare": "'t', 'a = 1', 'a > 1'",
    "explain_change": "'t', 'y', 'a = 1', 'a > 1'",
    "functional_dependencies": "'t'",
    "suggest_statistics": "'t'",
    "network": "'t'",
    "related": "'parent', 'kind', 't', 'y', via => '{a}', parent_key => '{id}'",
    "related avg": "'parent', 'kind', 't', 'a', 'avg', via => '{a}', parent_key => '{id}'",
    "related through": "'parent', 'kind', 'child', 'region', through => 't', via => '{a}', "
    "parent_key => '{id}', child_via => '{a}', child_key => '{id}'",
    "scan_related": "'parent', 't', via => '{a}', parent_key => '{id}'",
    "explore": "'public'",
    "refresh": "'t'",
    "_report": "'t', '{network, rules}', 0.05, 0.01",
    "measure": "a, y, n",
}
PARENT = """CREATE TABLE parent AS SELECT DISTINCT a AS id, a % 2 AS kind, a % 41 AS region FROM t;
            CREATE VIEW child AS TABLE parent; ANALYZE parent"""
SIZE = """SELECT sum(pg_table_size(oid))::bigint FROM pg_class
          WHERE relnamespace = 'public'::regnamespace"""
PLAN = """SELECT sum(estimated_seconds), max(estimated_memory_mb), sum(estimated_temp_mb)
          FROM pgdep.scan_plan('t')"""


def outcome(dsn: str, function: str, size: int) -> str:
    call = f"pgdep.{function.split()[0]}({CALLS[function]})"
    if function == "measure":
        call = f"(SELECT {call} FROM (SELECT a, y, count(*) AS n FROM t GROUP BY a, y) AS counts)"
    try:
        taken = footprint(dsn, f"SELECT sum(pg_column_size(result)) FROM {call} AS result")
    except REFUSALS:
        return " | | | | | Refused"
    except psycopg.errors.QueryCanceled:
        return " | | | | | Stopped"
    result = taken.first_row[0] or 0
    megabytes = [used >> 20 for used in (taken.private, taken.shared, taken.temporary, result)]
    # Only a result that is itself larger may take more.
    verdict = "Over the bound" * (
        result <= BOUND < taken.private or result <= size < taken.temporary
    )
    return " | ".join([f"{taken.seconds:.1f}", *map(str, megabytes), verdict])


@click.command(help=__doc__)
@click.argument("shapes", nargs=-1, type=click.Choice(list(AWKWARD)))
@click.option("--scale", "scales", multiple=True, default=(1.0, 10.0), show_default=True)
@click.option("--function", "functions", multiple=True, type=click.Choice(list(CALLS)))
@click.option("--patience", default="10min", show_default=True, help="The statement_timeout.")
def main(shapes: list[str], scales: list[float], functions: list[str], patience: str) -> None:
    settings = {"work_mem": "4MB", "autovacuum": "off", "statement_timeout": patience}
    with LocalServer(settings) as server:
        pgdep.install(server.dsn)
        print(
            "| Table | MB | Call | Seconds | Memory, MB | Shared, MB | Temporary, MB "
            "| Result, MB | |"
        )
        print(f"|{' --- |' * 9}")
        for shape in shapes or AWKWARD:
            for scale in scales:
                with psycopg.connect(server.dsn, autocommit=True) as connection:
                    for statement in [*AWKWARD[shape](scale), PARENT]:
                        connection.execute(statement.encode())
                    [(size,)] = connection.execute(SIZE)
                    [(seconds, memory, temporary)] = connection.execute(PLAN)
                start = f"| {shape} x {scale:g} | {size >> 20} |"
                for function in functions or CALLS:
                    print(
                        f"{start} {function} | {outcome(server.dsn, function, size)} |", flush=True
                    )
                    if function == "scan":
                        print(f"{start} expected | {seconds:.1f} | {memory} | | {temporary} | | |")
                with psycopg.connect(server.dsn, autocommit=True) as connection:
                    connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


if __name__ == "__main__":
    main()
