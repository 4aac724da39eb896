"""Runs plpgsql_check on every PL/pgSQL function of pgdep, and fails on an error or a warning."""

import sys

import psycopg

import pgdep
from pgdep.client.connection import Connection
from pgdep.local_server import LocalServer

FINDINGS = """
    SELECT DISTINCT format('%s, line %s: %s: %s', functionid, lineno, level, message)
    FROM pg_proc
    JOIN pg_language ON pg_language.oid = prolang
    LEFT JOIN pg_trigger ON tgfoid = pg_proc.oid
    CROSS JOIN plpgsql_check_function_tb(
        pg_proc.oid, coalesce(tgrelid, 0), fatal_errors => false, extra_warnings => false,
        oldtable => tgoldtable, newtable => tgnewtable)
    WHERE pronamespace = 'pgdep'::regnamespace AND lanname = 'plpgsql'
    ORDER BY 1
"""
BROKEN_FUNCTION = """
    CREATE FUNCTION pgdep._broken() RETURNS int LANGUAGE plpgsql
    AS 'BEGIN RETURN (SELECT missing FROM pgdep._migrations); END'
"""


def findings(connection: Connection) -> list[str]:
    return [finding for (finding,) in connection.execute(FINDINGS)]


def main() -> None:
    with LocalServer() as server, psycopg.connect(server.dsn, autocommit=True) as connection:
        pgdep.install(connection)
        connection.execute("CREATE EXTENSION plpgsql_check")
        # It stands for pgvector's function, which pgdep calls only where it exists.
        connection.execute("CREATE FUNCTION hamming_distance(bit, bit) RETURNS float8 RETURN 0")
        if found := findings(connection):
            sys.exit("\n".join(found))
        connection.execute(BROKEN_FUNCTION)
        if not findings(connection):
            sys.exit("plpgsql_check missed a planted error, so its silence means nothing.")
    print("plpgsql_check finds nothing.")


if __name__ == "__main__":
    main()
