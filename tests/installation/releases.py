"""Two releases made from this checkout, a database in use, and what must outlast a change to it."""

import shutil

import psycopg

from pgdep.bundle import Bundle

WAYS = ("client", "psql", "extension")

_FIRST_ADDITIONS = {
    "migrations/9001_notes.sql": """
        CREATE TABLE pgdep._notes (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text);
        CREATE TYPE pgdep.note_size AS (letters int);
    """,
    "sql/8_stored/notes.sql": """
        CREATE FUNCTION pgdep._size(body text) RETURNS int LANGUAGE sql RETURN length(body);
        CREATE OR REPLACE FUNCTION pgdep.note_sizes() RETURNS SETOF pgdep.note_size
            LANGUAGE sql AS 'SELECT pgdep._size(body) FROM pgdep._notes';
        CREATE OR REPLACE VIEW pgdep.notes AS SELECT id, body FROM pgdep._notes;
    """,
}
# A table, a result type and a view gain a column, and an internal function changes its signature.
_LATER_ADDITIONS = {
    "migrations/9002_note_authors.sql": """
        ALTER TABLE pgdep._notes ADD COLUMN author text;
        ALTER TYPE pgdep.note_size ADD ATTRIBUTE bytes int;
        ALTER TABLE pgdep._stored_runs ADD COLUMN remark text;
    """,
    "sql/8_stored/notes.sql": """
        CREATE FUNCTION pgdep._size(body text, bytes boolean) RETURNS int LANGUAGE sql
            RETURN CASE WHEN bytes THEN octet_length(body) ELSE length(body) END;
        CREATE OR REPLACE FUNCTION pgdep.note_sizes() RETURNS SETOF pgdep.note_size LANGUAGE sql
            AS 'SELECT pgdep._size(body, false), pgdep._size(body, true) FROM pgdep._notes';
        CREATE OR REPLACE VIEW pgdep.notes AS SELECT id, body, author FROM pgdep._notes;
    """,
}

ORDERS = """
    CREATE TABLE orders AS
    SELECT i % 4 AS region, i % 4 < 2 AS churn, i % 5 AS channel FROM generate_series(1, 200) AS i;
"""
#: Adds to everything that pgdep stores. It runs again after an upgrade or a restore.
STORE = """
    INSERT INTO pgdep._notes (body) VALUES ('naïve');
    SELECT pgdep.refresh('orders'), pgdep.refresh('orders'), pgdep.share('orders', 'public'),
           pgdep.store_run('lake', ARRAY(SELECT pgdep.tau('orders', 'region', 'churn')));
"""
_USERS_VIEWS = """
    CREATE VIEW my_notes AS SELECT * FROM pgdep.notes;
    CREATE VIEW my_sizes AS SELECT * FROM pgdep.note_sizes();
    CREATE VIEW my_scan AS SELECT * FROM pgdep.scan('orders');
    CREATE VIEW my_drift AS SELECT * FROM pgdep.drift JOIN pgdep.runs
        USING (source_schema, source_name, run_id, computed_at, n);
"""

_CATALOG = """
    WITH relations AS (SELECT * FROM pg_class WHERE relnamespace = 'pgdep'::regnamespace)
    SELECT concat_ws(' ', oid::regprocedure, proowner::regrole,
                     ARRAY(SELECT unnest(coalesce(proacl, acldefault('f', proowner)))::text
                           ORDER BY 1),
                     CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) END,
                     obj_description(oid, 'pg_proc'))
    FROM pg_proc WHERE pronamespace = 'pgdep'::regnamespace
    UNION ALL
    SELECT concat_ws(' ', typname, typtype, typowner::regrole,
                     ARRAY(SELECT unnest(coalesce(typacl, acldefault('T', typowner)))::text
                           ORDER BY 1))
    -- An array type takes whichever name is free when it is made.
    FROM pg_type WHERE typnamespace = 'pgdep'::regnamespace AND typarray <> 0
    UNION ALL
    SELECT concat_ws(' ', relname, relkind, relowner::regrole, reloptions, relrowsecurity,
                     coalesce(relacl, acldefault('r', relowner)),
                     pg_get_viewdef(oid), pg_get_indexdef(oid), obj_description(oid, 'pg_class'))
    FROM relations
    UNION ALL
    SELECT concat_ws(' ', relname, attnum, attname, atttypid::regtype, attnotnull, attacl,
                     col_description(attrelid, attnum))
    FROM relations JOIN pg_attribute ON attrelid = relations.oid AND attnum > 0
    UNION ALL
    SELECT concat_ws(' ', conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = 'pgdep'::regnamespace
    UNION ALL
    SELECT pg_get_triggerdef(pg_trigger.oid)
    FROM relations JOIN pg_trigger ON tgrelid = relations.oid AND NOT tgisinternal
    UNION ALL
    SELECT pg_policies::text FROM pg_policies WHERE schemaname = 'pgdep'
    UNION ALL
    SELECT concat_ws(' ', nspowner::regrole, nspacl) FROM pg_namespace WHERE nspname = 'pgdep'
    UNION ALL
    SELECT concat_ws(' ', name, sha256) FROM pgdep._migrations
"""
_TABLES_AND_VIEWS = """
    SELECT oid::regclass::text,
           (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped)
    FROM pg_class
    WHERE relnamespace::regnamespace::text IN ('pgdep', 'public')
      AND (relkind = 'r' AND relname <> '_migrations' OR relkind = 'v' AND relname !~ '^_')
"""


class Refused(Exception):
    """An install or a PostgreSQL program failed; the text is what its user reads."""


def execute(dsn, statements, **overrides):
    with psycopg.connect(dsn, autocommit=True, **overrides) as connection:
        cursor = connection.execute(statements)
        return cursor.fetchall() if cursor.description else None


def first_release(folder, files=None, version="9.0.0", earlier_versions=()):
    """This checkout with a small stored table of its own, and with `files`."""
    root = folder / version
    for part in ("sql", "migrations"):
        shutil.copytree(Bundle().root / part, root / part)
    for path, text in (_FIRST_ADDITIONS | (files or {})).items():
        (root / path).write_text(text, encoding="utf-8")
    return Bundle(root, version, earlier_versions)


def later_release(folder, files=None):
    # As text, 10 sorts before 9.
    return first_release(folder, _LATER_ADDITIONS | (files or {}), "10.0.0", ("9.0.0",))


def put_to_use(dsn):
    execute(dsn, ORDERS + STORE + _USERS_VIEWS)


def catalog(dsn):
    """Every definition, owner, privilege and comment in the schema."""
    return sorted(line for (line,) in execute(dsn, _CATALOG))


def contents(dsn, queries=None):
    """The rows of every table and view, pgdep's and the user's, by the query that read them."""
    with psycopg.connect(dsn) as connection:
        queries = queries or [
            f"SELECT ROW({columns})::text FROM {name} ORDER BY 1"
            for name, columns in connection.execute(_TABLES_AND_VIEWS)
        ]
        return {query: connection.execute(query).fetchall() for query in queries}
