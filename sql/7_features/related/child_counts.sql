-- Counts or aggregates a child column for each parent. Children are grouped before they are joined.

-- A child column as the tests see it.
CREATE TYPE pgdep._outcome AS (
    y pgdep._column,
    -- Gives the key as c1, c2..., then the level of y, the cell's count n, the number of children
    -- behind it, and value.
    query text,
    is_number boolean       -- Whether the tests compare value, and not the level.
);

CREATE FUNCTION pgdep._aggregate_name(aggregate text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF lower(aggregate) NOT IN ('sum', 'avg', 'min', 'max', 'count', 'mode') THEN
        PERFORM pgdep._refuse(
            format('aggregate cannot be "%s"', left(aggregate, 100)),
            'Use sum, avg, min, max, count or mode; or leave it out, to count every child.');
    END IF;
    RETURN lower(aggregate);
END
$$;

-- The type in which an aggregate other than mode takes a column. NULL if it does not apply.
CREATE FUNCTION pgdep._aggregated_type(aggregate text, y pgdep._column) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN aggregate = 'count' OR y.type IN ('boolean', 'smallint') THEN 'integer'
        WHEN y.type = 'real' THEN 'double precision'
        WHEN y.type = 'money' THEN 'numeric'
        WHEN y.type IN ('integer', 'bigint', 'numeric', 'double precision', 'interval') THEN y.type
        WHEN aggregate IN ('min', 'max')
             AND (y.kind IN ('continuous', 'text')
                  OR (SELECT typtype = 'e' FROM pg_type WHERE oid = to_regtype(y.type)))
            THEN y.type END
$$;

-- Each child counts, under its parent's x. With a mode, each parent counts once, under its
-- commonest y; a tie is broken by a hash, since any order of the values would favour some.
CREATE FUNCTION pgdep._counted_outcome(joined pgdep._join, y pgdep._column, is_mode boolean)
RETURNS pgdep._outcome
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    children CONSTANT record := pgdep._children(joined, y.name);
    width CONSTANT int := cardinality(children.key);
BEGIN
    y.is_key := false;
    RETURN ROW(y, format(
        CASE WHEN is_mode THEN $sql$
            SELECT DISTINCT ON (%2$s) %3$s, 1::bigint AS n,
                   sum(n) OVER (PARTITION BY %2$s)::bigint AS children, NULL::float8 AS value
            FROM (%1$s) AS counted
            ORDER BY %2$s, counted.n DESC, hashtextextended(ROW(%3$s)::text COLLATE "C", 1) $sql$
        ELSE 'SELECT *, n AS children, NULL::float8 AS value FROM (%1$s) AS counted' END,
        pgdep._group_query(pgdep._complete_rows(children.request, ARRAY[y]),
                           pgdep._raw_columns(children.key) || y),
        pgdep._outputs(0, width), pgdep._outputs(0, width + 1)), false);
END
$$;

-- An aggregate's column, cut into so many quantiles. The default edges, which 0 asks for, come from
-- a sample of the parents, unless too few of those have children.
CREATE FUNCTION pgdep._aggregate_in_quantiles(
    joined pgdep._join, child_rows text, aggregation text, y pgdep._column, bins int
) RETURNS pgdep._column
LANGUAGE plpgsql STABLE AS $$
DECLARE
    enough_parents CONSTANT int := 1000;
    sample CONSTANT record := pgdep._fixed_sample(joined.parent);
    parents pgdep._request;
    aggregates pgdep._request;
    profile pgdep._profile;
BEGIN
    FOREACH parents IN ARRAY CASE WHEN bins = 0 AND sample.share < 1
        THEN ARRAY[sample.drawn, joined.parent] ELSE ARRAY[joined.parent] END
    LOOP
        aggregates := pgdep._derived(joined.child, pgdep._fill(
            '(SELECT {{aggregation}} AS aggregated, 1 AS one FROM {{children}} '
            'JOIN (SELECT {{parent_key}} {{parents}}) AS parent ON {{matching}} '
            'GROUP BY {{child_key}}) AS aggregates',
            jsonb_build_object(
                'aggregation', aggregation, 'children', child_rows,
                'parent_key', pgdep._name_list((joined.reference).parent_key),
                'parents', pgdep._rows_from(parents), 'matching', pgdep._parent_of_child(joined),
                'child_key', pgdep._each('child.c#', cardinality((joined.reference).via)))));
        -- A weighted source is not sampled again.
        aggregates.weight := 'one';
        profile := (pgdep._profile_columns(aggregates, ARRAY[y], ARRAY[bins]))[1];
        EXIT WHEN profile.present >= enough_parents;
    END LOOP;
    RETURN pgdep._in_quantiles(aggregates, y, profile, bins);
END
$$;

-- Each parent counts once, with an aggregate of y. bins apply to the aggregate.
CREATE FUNCTION pgdep._aggregated_outcome(joined pgdep._join, plain pgdep._column, aggregate text)
RETURNS pgdep._outcome
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    children CONSTANT record := pgdep._children(joined, plain.name);
    key CONSTANT text := pgdep._outputs(0, cardinality(children.key));
    type CONSTANT text := pgdep._aggregated_type(aggregate, plain);
    rule CONSTANT jsonb := nullif((joined.child).bins -> plain.name, 'null');
    is_quantity CONSTANT boolean := aggregate NOT IN ('min', 'max')
                                    OR plain.kind NOT IN ('text', 'other') OR type = 'numeric';
    y pgdep._column := plain;
    rows pgdep._request := children.request;
    child_rows text;
    aggregation text;
BEGIN
    IF type IS NULL THEN
        PERFORM pgdep._refuse(
            format('%s does not apply to "%s", which is of type %s', aggregate, y.name, y.type),
            'Use mode, or leave aggregate out.', '42804');
    END IF;
    y.type := CASE WHEN type IN ('integer', 'bigint') THEN 'numeric' ELSE type END;
    -- As in SQL, aggregates skip NULLs. Only to count are such children of any consequence.
    rows.drop_nulls := rows.drop_nulls OR aggregate <> 'count';
    rows := pgdep._complete_rows(rows, CASE WHEN y.name IS NOT NULL THEN ARRAY[y] END);
    child_rows := format(
        '(SELECT %s, %s %s) AS child (%s, value)', pgdep._name_list(children.key),
        CASE WHEN aggregate = 'count' THEN coalesce(y.value, '1') ELSE y.value || '::' || type END,
        pgdep._rows_from(rows), key);
    aggregation := format('%s(child.value)::%s', aggregate, y.type);

    y.level := 'aggregated';
    y.kind := CASE WHEN is_quantity THEN 'continuous' ELSE y.kind END;
    y.name := coalesce(y.name, 'count');
    y.is_key := false;
    y.value := y.level;
    IF jsonb_typeof(rule) = 'number' OR rule IS NULL AND is_quantity THEN
        y := pgdep._aggregate_in_quantiles(
            joined, child_rows, aggregation, y,
            CASE WHEN rule IS NULL THEN 0 ELSE pgdep._quantile_count(y, rule) END);
    ELSIF rule <> '"none"' THEN
        y := pgdep._binned(rows, y, rule);
    END IF;
    RETURN ROW(y, pgdep._fill(
        'SELECT {{key}}, {{level}} AS c{{place}}, 1::bigint AS n, children, {{value}} AS value '
        'FROM (SELECT {{key}}, {{aggregation}} AS aggregated, count(*) AS children '
        'FROM {{children}} GROUP BY {{key}}) AS per_parent',
        jsonb_build_object(
            'key', key, 'level', y.level, 'place', cardinality(children.key) + 1,
            'aggregation', aggregation, 'children', child_rows,
            'value', CASE
                WHEN NOT is_quantity THEN 'NULL::float8'
                WHEN type ~ '^(date|time|interval)' THEN 'date_part(''epoch'', aggregated)'
                ELSE 'aggregated::float8' END)),
        is_quantity AND coalesce(rule = '"none"', true));
END
$$;

-- The query that joins one outcome to its parents once, and tests all of xs against it.
CREATE FUNCTION pgdep._join_query(
    joined pgdep._join, xs pgdep._column[], outcome pgdep._outcome, aggregate text
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width CONSTANT int := cardinality((joined.reference).via);
    key CONSTANT text := pgdep._outputs(0, width);
    parents CONSTANT pgdep._request := pgdep._complete_rows(joined.parent, xs);
    cells pgdep._request := pgdep._derived(joined.child, '"pgdep joined"');
    x pgdep._column;
    y pgdep._column := outcome.y;
    tables text[];
BEGIN
    cells.weight := 'n';
    y.level := 'c' || width + cardinality(xs) + 1;
    FOR place IN 1 .. cardinality(xs) LOOP
        x := xs[place];
        x.level := 'c' || width + place;
        x.is_key := false;
        tables[place] := format('(%s)', pgdep._cells_query(cells, ARRAY[x], y, '{}'));
    END LOOP;

    -- The odd names keep clear of the tables that a filter may read.
    RETURN pgdep._fill($sql$
        WITH "pgdep children" ({{outputs}}, n, children, value, has_parent) AS MATERIALIZED (
            SELECT {{child_key}}, {{xs}}, child.{{y}}, child.n, child.children, child.value,
                   parent."pgdep found"
            FROM ({{children}}) AS child
            LEFT JOIN (SELECT {{parent_key}}, {{x_levels}}, true AS "pgdep found" {{parents}})
                AS parent ON {{matching}}
        ), "pgdep joined" AS NOT MATERIALIZED (SELECT * FROM "pgdep children" WHERE has_parent)
        SELECT finding, (SELECT count(*) {{parents}}) AS parents, unmatched, null_keys
        FROM (SELECT coalesce(sum(children), 0)::bigint AS unmatched,
                     coalesce(sum(children) FILTER (WHERE num_nulls({{key}}) > 0), 0)::bigint
                         AS null_keys
              FROM "pgdep children" AS child WHERE has_parent IS NULL
               AND NOT EXISTS (SELECT FROM {{all_parents}} AS parent WHERE {{matching}})
             ) AS left_out,
             pgdep._test_join(({{entities}}), ARRAY[{{tables}}], {{is_number}}, {{aggregate}})
                 AS finding
        $sql$, jsonb_build_object(
        'children', outcome.query, 'outputs', pgdep._outputs(0, width + cardinality(xs) + 1),
        'key', key, 'child_key', pgdep._each('child.c#', width), 'y', 'c' || width + 1,
        'xs', pgdep._each('parent."pgdep x #"', cardinality(xs)),
        'x_levels', (SELECT string_agg(format('%s AS "pgdep x %s"', level, ordinality), ', ')
                     FROM unnest(xs) WITH ORDINALITY),
        'parent_key', pgdep._name_list((joined.reference).parent_key),
        'parents', pgdep._rows_from(parents), 'all_parents', parents.relation,
        'matching', pgdep._parent_of_child(joined),
        'entities', pgdep._entities_query(
            'TABLE "pgdep joined"', width, xs, '{}', y,
            aggregate IS NOT NULL AND NOT outcome.is_number, 'sum(children)', 'sum(rows * rows)',
            CASE WHEN outcome.is_number THEN 'min(value)' END),
        'tables', array_to_string(tables, ', '), 'is_number', outcome.is_number,
        'aggregate', quote_nullable(aggregate)));
END
$$;
