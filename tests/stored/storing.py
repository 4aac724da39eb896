"""A small table, and ways to ask what a role can see of its stored runs."""

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import dict_row

VIEWS = ("dependencies", "dependency_history", "drift", "count_tables", "columns", "runs")

# region fixes churn; channel is independent of both; secret's values are easy to search for.
ORDERS = """
    CREATE TABLE orders AS
    SELECT i % 4 AS region, i % 4 < 2 AS churn, i % 5 AS channel, 'hush' || i % 3 AS secret
    FROM generate_series(1, 240) AS i
"""


def one(connection, query, *values):
    return connection.execute(query, values or None).fetchone()[0]


def rows(connection, query, *values):
    return connection.cursor(row_factory=dict_row).execute(query, values or None).fetchall()


def refresh(connection, arguments="'orders'", times=1):
    return [one(connection, f"SELECT pgdep.refresh({arguments})") for _ in range(times)][-1]


def everything(connection):
    """The text of every row that a role can read in the schema, by table or view."""
    found = {}
    relations = """SELECT oid::regclass::text FROM pg_class
                   WHERE relnamespace = 'pgdep'::regnamespace AND relkind IN ('r', 'v')
                     AND relname NOT IN ('_migrations', 'shares')"""
    for (name,) in connection.execute(relations).fetchall():
        try:
            if text := one(connection, f"SELECT string_agg(t::text, ' ') FROM {name} AS t"):
                found[name.removeprefix("pgdep.")] = text
        except psycopg.errors.InsufficientPrivilege:
            pass
    return found


def sees_all(connection, author):
    """Whether every view shows a role the rows that it shows the author, and there are some."""
    return all(
        rows(connection, query) == rows(author, query) != []
        for query in (f"SELECT t::text FROM pgdep.{view} AS t ORDER BY 1" for view in VIEWS)
    )


def as_role(superuser, role, query):
    """The rows that a query gives a role, on a superuser's connection."""
    with superuser.transaction():
        superuser.execute(f"SET LOCAL ROLE {role}")
        cursor = superuser.execute(query)
        return cursor.fetchall() if cursor.description else None


def dsn_of(connection):
    """Without this libpq's other parameters, which an older pg_dump does not know."""
    info = connection.info
    return make_conninfo(host=info.host, port=info.port, dbname=info.dbname, user=info.user)
