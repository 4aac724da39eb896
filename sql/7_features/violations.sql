-- Lists the rows that break a rule "x determines y".

-- The query for the cells of some columns whose last is not the commonest among the others.
CREATE FUNCTION pgdep._wrong_cells_query(request pgdep._request, columns pgdep._column[])
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        SELECT *, {{x_label}} AS x_value, largest / x_total::float8 AS share
        FROM (SELECT *, row_number() OVER best AS rank, first_value(n) OVER best AS largest,
                     first_value(y_value) OVER best AS expected,
                     nth_value(n, 2) OVER best AS runner_up, sum(n) OVER best AS x_total
              FROM (SELECT *, {{y_label}} AS y_value FROM ({{counted}}) AS counted) AS labelled
              WINDOW best AS (PARTITION BY {{xs}} ORDER BY n DESC, {{y}}
                              ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)) AS ranked
        WHERE rank > 1$sql$, jsonb_build_object(
        'counted', pgdep._complete_groups(request, columns),
        'x_label', (pgdep._side(trim_array(columns, 1), 0)).label,
        'y_label', (pgdep._side(columns[cardinality(columns):], cardinality(columns) - 1)).label,
        'xs', pgdep._outputs(0, cardinality(columns) - 1), 'y', 'c' || cardinality(columns)))
$$;

-- The query for the rows of those cells that meet a condition, in no order.
CREATE FUNCTION pgdep._wrong_rows_query(
    request pgdep._request, columns pgdep._column[], key text[], condition text
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        -- These tests hold, but seem to leave few cells. So the join hashes those, not the rows.
        WITH "pgdep wrong" AS MATERIALIZED (
            SELECT * FROM ({{cells}}) AS cells
            WHERE least(rank, 0) = 0 AND least(n, 0) = 0 AND least(x_total, 0) = 0)
        SELECT (SELECT to_jsonb(named.*) FROM (SELECT {{named_key}}) AS named) AS row_key,
               x_value, y_value, expected, share, largest = runner_up, x_total::bigint, rank
        FROM "pgdep wrong" AS wrong
        JOIN (SELECT {{key}}, {{levels}} {{rows}}) AS listed ({{numbered_key}}) ON {{matching}}
        $sql$, jsonb_build_object(
        'cells', pgdep._wrong_cells_query(request, columns), 'levels', pgdep._level_list(columns),
        'rows', pgdep._rows_from(pgdep._where(request, condition)),
        'key', pgdep._value_list(request.source, key),
        'numbered_key', pgdep._each('k#', cardinality(key)),
        'named_key', (SELECT string_agg(format('listed.k%s AS %I', place, name), ', ')
                      FROM unnest(key) WITH ORDINALITY AS listed (name, place)),
        'matching', pgdep._same_levels(columns, 'wrong', 0, 'listed', request.drop_nulls)))
$$;

-- Queries that together give all violations, and each no more than fit in memory.
CREATE FUNCTION pgdep._violation_queries(request pgdep._request, x text[], y text, key text[])
RETURNS SETOF text
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    a_slice int := pgdep._many_cells() / 3;
    names CONSTANT text[] := pgdep._pair_names(request, x, y);
    key_names CONSTANT text[] := coalesce(
        nullif(pgdep._column_names(request.source, key), '{}'),
        pgdep._row_key_names(request.source));
    columns pgdep._column[];
    slices int;
    parts int := 1;
BEGIN
    request.bins := (SELECT jsonb_object_agg(name, 'none'::text) FROM unnest(names) AS name)
                    || coalesce(request.bins, '{}');
    columns := pgdep._countable_columns(request, names);
    request := pgdep._with_estimate(request, names);
    IF request.estimated_rows > a_slice / 10 AND request.kind <> 'stand_in' THEN
        -- A slice's result must fit too, and a row's key may be all of the row.
        SELECT least(a_slice, ceil(200 * a_slice / (100 + bytes))) INTO a_slice
        FROM pgdep._read(request, format(
            'SELECT avg(pg_column_size(to_jsonb(named.*))) FROM (SELECT %s %s) AS named',
            pgdep._value_list(request.source, key_names), pgdep._glimpse(request, 200)))
            AS glimpse (bytes numeric);
    END IF;
    slices := pgdep._slices_for(request, columns, a_slice);
    IF slices = 1 AND request.kind = 'table' AND request.weight IS NULL
       AND pgdep._slices(request, request.estimated_rows, a_slice) > 1 THEN
        -- A few cells can hold many rows.
        SELECT pgdep._slices(request, n, a_slice) INTO parts FROM pgdep._read(request, format(
            'SELECT sum(n) FROM (%s) AS wrong', pgdep._wrong_cells_query(request, columns)))
            AS counted (n numeric);
    END IF;
    RETURN QUERY
    SELECT format('SELECT listed.* FROM (SELECT %s) AS slices ("pgdep slice"), '
                  'LATERAL (%s) AS listed', slice,
                  pgdep._wrong_rows_query(
                      pgdep._in_slice(request, trim_array(columns, 1), slices), columns, key_names,
                      CASE parts WHEN 1 THEN 'true'
                           ELSE format('(hashtid(ctid) & 65535) %% %s + 1 = %s', parts, slice) END))
    FROM generate_series(1, slices * parts) AS slice;
END
$$;

-- The planner cannot know how many cells are wrong, and a nested loop would be quadratic.
CREATE FUNCTION pgdep._violations(request pgdep._request, query text)
RETURNS TABLE (row_key jsonb, x_value text, y_value text, expected text, share float8, tied boolean,
               x_total bigint, rank bigint)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET enable_nestloop = off
SET work_mem = '64MB' AS $$
    SELECT * FROM pgdep._read(request, query)
        AS found (row_key jsonb, x_value text, y_value text, expected text, share float8,
                  tied boolean, x_total bigint, rank bigint)
$$;

CREATE OR REPLACE FUNCTION pgdep.violations(
    source regclass, x text[], y text, key text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'drop', weight text DEFAULT NULL, where_sql text DEFAULT NULL
) RETURNS SETOF pgdep.violation
LANGUAGE sql STABLE AS $$
    SELECT row_key, x_value, y_value, expected, share, tied, x_total
    FROM pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins,
                            coalesce(nulls, 'drop'), weight, NULL, where_sql) AS request,
         pgdep._violation_queries(request, x, y, key) AS query, pgdep._violations(request, query)
    ORDER BY share DESC, x_value COLLATE pg_catalog."C", rank, row_key
$$;

CREATE OR REPLACE FUNCTION pgdep.violations(
    source regclass, x text, y text, key text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'drop', weight text DEFAULT NULL, where_sql text DEFAULT NULL
) RETURNS SETOF pgdep.violation
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep.violations(source, ARRAY[x], y, key, bins, nulls, weight, where_sql)
$$;
CALL pgdep._comment_on_overloads('violations',
    'The rows whose y is not the commonest among the rows that share their values of x.');

CALL pgdep._comment_on('violation',
    'A row that disagrees with most rows of the same x.',
    'row_key', 'The row''s primary or unique key, or else all of its columns.',
    'x_value', 'The row''s x.',
    'y_value', 'The row''s y.',
    'expected', 'The commonest y of the rows with this x; of several, the first.',
    'share', 'The share of the rows with this x that hold the expected y.',
    'tied', 'Whether another y is as common as the expected one.',
    'x_total', 'The rows with this x.');
