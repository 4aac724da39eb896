CREATE TYPE pgdep.finding AS (
    kind text, source text, columns text[], target text, target_columns text[], exceptions bigint,
    explanation text, ddl text, n bigint, query text
);
