-- Lists the rows that break a rule "x determines y".

-- The columns that identify a row: the primary key, else a unique key without NULLs, else all.
CREATE FUNCTION pgdep._row_key_names(source regclass) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT coalesce((
        SELECT array_agg(attname::text) FROM pg_index
        JOIN pg_attribute
            ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])
        WHERE indrelid = source AND indisunique AND indisvalid AND indpred IS NULL
          AND indexprs IS NULL
        GROUP BY indexrelid, indisprimary
        HAVING bool_and(attnotnull AND has_column_privilege(source, attnum, 'SELECT'))
        ORDER BY indisprimary DESC, count(*), indexrelid LIMIT 1
    ), pgdep._readable_columns(source))
$$;

-- A value in a form that = compares as GROUP BY does, whatever the search path holds.
CREATE FUNCTION pgdep._comparable(one pgdep._column, value text, drop_nulls boolean) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(CASE WHEN one.kind = 'other' THEN 'ARRAY[ROW(%s)]'
                       WHEN drop_nulls THEN '%s' ELSE 'ARRAY[%s]' END, value)
$$;

CREATE FUNCTION pgdep._violations(request pgdep._request, x text[], y text, key text[])
RETURNS SETOF pgdep.violation
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
-- The planner cannot know how many cells are wrong, and a nested loop would be quadratic.
SET enable_nestloop = off AS $$
DECLARE
    names CONSTANT text[] := pgdep._pair_names(request, x, y);
    key_names CONSTANT text[] := coalesce(
        nullif(pgdep._column_names(request.source, key), '{}'),
        pgdep._row_key_names(request.source));
    columns pgdep._column[];
    x_side record;
    y_side record;
    parts record;
BEGIN
    request.bins := (SELECT jsonb_object_agg(name, 'none'::text) FROM unnest(names) AS name)
                    || coalesce(request.bins, '{}');
    columns := pgdep._countable_columns(request, names);
    x_side := pgdep._side(trim_array(columns, 1), 0);
    y_side := pgdep._side(columns[cardinality(columns):], cardinality(columns) - 1);
    SELECT pgdep._outputs(0, cardinality(columns) - 1) AS xs, 'c' || max(place) AS y,
           string_agg(format('%s AS c%s', (columns[place]).level, place), ', ') AS levels,
           string_agg(format(
               '%s = %s', pgdep._comparable(columns[place], 'wrong.c' || place, request.drop_nulls),
               pgdep._comparable(columns[place], 'listed.c' || place, request.drop_nulls)),
               ' AND ') AS matching,
           pgdep._name_list(key_names) AS key,
           (SELECT string_agg(format('listed.k%s AS %I', place, name), ', ')
            FROM unnest(key_names) WITH ORDINALITY AS listed (name, place)) AS named_key,
           (SELECT string_agg('k' || place, ', ')
            FROM generate_subscripts(key_names, 1) AS place) AS numbered_key
    INTO parts FROM generate_subscripts(columns, 1) AS place;

    RETURN QUERY SELECT * FROM pgdep._read(request, format($sql$
        WITH "pgdep ranked" AS (
            SELECT *, row_number() OVER best AS rank, first_value(n) OVER best AS largest,
                   first_value(y_value) OVER best AS expected,
                   nth_value(n, 2) OVER best AS runner_up, sum(n) OVER best AS x_total
            FROM (SELECT *, %1$s AS y_value FROM (%2$s) AS counted) AS labelled
            WINDOW best AS (PARTITION BY %3$s ORDER BY n DESC, %4$s
                            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        ), "pgdep wrong" AS MATERIALIZED (
            SELECT *, %5$s AS x_value, largest / x_total::float8 AS share
            FROM "pgdep ranked" WHERE rank > 1
        )
        SELECT (SELECT to_jsonb(named.*) FROM (SELECT %6$s) AS named) AS row_key, x_value, y_value,
               expected, share, largest = runner_up, x_total::bigint
        FROM "pgdep wrong" AS wrong JOIN (SELECT %7$s, %8$s %9$s) AS listed (%10$s) ON %11$s
        ORDER BY share DESC, x_value, rank, row_key
        $sql$,
        y_side.label, pgdep._complete_groups(request, columns),
        parts.xs, parts.y, x_side.label, parts.named_key, parts.key, parts.levels,
        request.rows_from, parts.numbered_key, parts.matching))
        AS found (row_key jsonb, x_value text, y_value text, expected text, share float8,
                  tied boolean, x_total bigint);
END
$$;

CREATE OR REPLACE FUNCTION pgdep.violations(
    source regclass, x text[], y text, key text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'drop', weight text DEFAULT NULL, where_sql text DEFAULT NULL
) RETURNS SETOF pgdep.violation
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._violations(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins,
                           coalesce(nulls, 'drop'), weight, NULL, where_sql), x, y, key)
$$;
COMMENT ON FUNCTION pgdep.violations(regclass, text[], text, text[], jsonb, text, text, text) IS
    'The rows whose y is not the commonest among the rows that share their values of x.';

CREATE OR REPLACE FUNCTION pgdep.violations(
    source regclass, x text, y text, key text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'drop', weight text DEFAULT NULL, where_sql text DEFAULT NULL
) RETURNS SETOF pgdep.violation
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep.violations(source, ARRAY[x], y, key, bins, nulls, weight, where_sql)
$$;
COMMENT ON FUNCTION pgdep.violations(regclass, text, text, text[], jsonb, text, text, text) IS
    'The rows whose y is not the commonest among the rows that share their value of the column x.';
