-- Tables and roles are recorded by name and by plain OID: a regclass or regrole that a restore
-- cannot find would lose the whole table. `era` tells whether the OIDs are this database's.
CREATE TYPE pgdep._role AS (name text, id oid, era oid);

CREATE TABLE pgdep._stored_runs (
    run_id bigint PRIMARY KEY,
    source_schema text NOT NULL,
    source_name text NOT NULL,
    author pgdep._role NOT NULL,
    computed_at timestamptz NOT NULL,
    seconds float8,
    engine text,
    version text NOT NULL,
    n bigint,
    pairs int NOT NULL,
    max_cells int NOT NULL,

    columns text[] NOT NULL,
    given text[],
    bins jsonb,
    nulls text NOT NULL,
    weight text,
    unit text[],
    where_sql text,
    sample float8,
    seed float8,

    -- The rest is NULL unless any role that can read the source would get the same results.
    source_id oid,
    source_columns text[],  -- By attnum.
    source_grants text[],
    unit_columns text[]
);
CREATE SEQUENCE pgdep._run_ids OWNED BY pgdep._stored_runs.run_id;
CREATE INDEX _stored_runs_by_source ON pgdep._stored_runs (source_schema, source_name, run_id);

CREATE TABLE pgdep._stored_pairs (
    run_id bigint REFERENCES pgdep._stored_runs ON DELETE CASCADE,
    LIKE pgdep.dependency,
    PRIMARY KEY (run_id, x, y)
);

CREATE TABLE pgdep._stored_columns (
    run_id bigint REFERENCES pgdep._stored_runs ON DELETE CASCADE,
    column_name text,
    data_type text,
    levels bigint,
    null_rows bigint,
    bins text,
    status text,
    PRIMARY KEY (run_id, column_name)
);

-- One count table for both directions of a pair, laid out as in pgdep._cells.
CREATE TABLE pgdep._stored_cells (
    run_id bigint REFERENCES pgdep._stored_runs ON DELETE CASCADE,
    x text,
    y text,
    x_numbers int[],
    y_numbers int[],
    counts bigint[],
    x_labels text[],
    y_labels text[],
    PRIMARY KEY (run_id, x, y)
);

CREATE TABLE pgdep._stored_shares (
    source_schema text,
    source_name text,
    author pgdep._role,
    reader pgdep._role,
    PRIMARY KEY (source_schema, source_name, author, reader)
);

-- This also keeps out the roles that may read or write all data.
ALTER TABLE pgdep._stored_runs ENABLE ROW LEVEL SECURITY;
ALTER TABLE pgdep._stored_pairs ENABLE ROW LEVEL SECURITY;
ALTER TABLE pgdep._stored_columns ENABLE ROW LEVEL SECURITY;
ALTER TABLE pgdep._stored_cells ENABLE ROW LEVEL SECURITY;
ALTER TABLE pgdep._stored_shares ENABLE ROW LEVEL SECURITY;

-- A run as one role may see it. only_columns is NULL if that is all of it.
CREATE TYPE pgdep._sight AS (run pgdep._stored_runs, only_columns text[]);

-- The one way in: see sql/81_4_refresh.sql. It never holds a row.
CREATE VIEW pgdep._new_runs AS
SELECT NULL::regclass AS source, NULL::text AS search_path, NULL::pgdep._stored_runs AS run,
       NULL::pgdep.dependency[] AS pairs, NULL::pgdep._stored_columns[] AS columns,
       NULL::pgdep._stored_cells[] AS cells
WHERE false;

-- The planner's estimates are open to every role, and would give the scores away.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 0', attrelid::regclass, attname)
        FROM pg_attribute
        WHERE attrelid IN ('pgdep._stored_pairs'::regclass, 'pgdep._stored_columns'::regclass)
          AND attnum > 0 AND attname NOT IN ('run_id', 'x', 'y', 'column_name')
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
