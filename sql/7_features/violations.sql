-- Lists the rows that break a rule "x determines y".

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
BEGIN
    request.bins := (SELECT jsonb_object_agg(name, 'none'::text) FROM unnest(names) AS name)
                    || coalesce(request.bins, '{}');
    columns := pgdep._countable_columns(request, names);
    x_side := pgdep._side(trim_array(columns, 1), 0);
    y_side := pgdep._side(columns[cardinality(columns):], cardinality(columns) - 1);

    RETURN QUERY SELECT * FROM pgdep._read(request, pgdep._fill($sql$
        WITH "pgdep ranked" AS (
            SELECT *, row_number() OVER best AS rank, first_value(n) OVER best AS largest,
                   first_value(y_value) OVER best AS expected,
                   nth_value(n, 2) OVER best AS runner_up, sum(n) OVER best AS x_total
            FROM (SELECT *, {{y_label}} AS y_value FROM ({{counted}}) AS counted) AS labelled
            WINDOW best AS (PARTITION BY {{xs}} ORDER BY n DESC, {{y}}
                            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        ), "pgdep wrong" AS MATERIALIZED (
            SELECT *, {{x_label}} AS x_value, largest / x_total::float8 AS share
            FROM "pgdep ranked" WHERE rank > 1
        )
        SELECT (SELECT to_jsonb(named.*) FROM (SELECT {{named_key}}) AS named) AS row_key,
               x_value, y_value, expected, share, largest = runner_up, x_total::bigint
        FROM "pgdep wrong" AS wrong
        JOIN (SELECT {{key}}, {{levels}} {{rows}}) AS listed ({{numbered_key}}) ON {{matching}}
        ORDER BY share DESC, x_value, rank, row_key
        $sql$, jsonb_build_object(
        'counted', pgdep._complete_groups(request, columns), 'rows', pgdep._rows_from(request),
        'x_label', x_side.label, 'y_label', y_side.label, 'levels', pgdep._level_list(columns),
        'xs', pgdep._outputs(0, cardinality(columns) - 1), 'y', 'c' || cardinality(columns),
        'key', pgdep._value_list(request.source, key_names),
        'numbered_key', pgdep._each('k#', cardinality(key_names)),
        'named_key', (SELECT string_agg(format('listed.k%s AS %I', place, name), ', ')
                      FROM unnest(key_names) WITH ORDINALITY AS listed (name, place)),
        'matching', (
            SELECT string_agg(
                pgdep._comparable(columns[place], 'wrong.c' || place, request.drop_nulls) || ' = '
                || pgdep._comparable(columns[place], 'listed.c' || place, request.drop_nulls),
                ' AND ')
            FROM generate_subscripts(columns, 1) AS place))))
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
