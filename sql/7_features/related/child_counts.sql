-- Counts or aggregates a child column for each parent. Children are grouped before they are joined.

-- A child column as the tests see it.
CREATE TYPE pgdep._outcome AS (
    y pgdep._column,
    -- Gives the key as c1, c2..., then the level of y, the cell's count n, the number of children
    -- behind it, and value.
    query text,
    slices int,             -- It reads the current one of so many.
    is_number boolean,      -- Whether the tests compare value, and not the level.
    -- SQL for each level of y, if the query gives an array of their counts in place of a level.
    tallied text[]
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

-- SQL for each level of a child column, if they are at most so many and of a plain type.
CREATE FUNCTION pgdep._few_levels(child pgdep._request, y pgdep._column, most int) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(coalesce(pgdep._unlogged(level, type), 'NULL::' || type))
    FROM (SELECT CASE y.kind WHEN 'binned' THEN 'integer' ELSE y.type END) AS typed (type),
         pgdep._read(child, format(
             'SELECT c1::text FROM (%s) AS counted ORDER BY n DESC, 1 LIMIT %s',
             pgdep._complete_groups(child, ARRAY[y]), most + 1)) AS seen (level text)
    WHERE child.kind IN ('table', 'view') AND y.kind IN ('boolean', 'integer', 'text', 'binned')
    HAVING count(*) <= most
$$;

-- Each child counts, under its parent's x. With a mode, each parent counts once, under its
-- commonest y; a tie is broken by a hash, since any order of the values would favour some.
CREATE FUNCTION pgdep._counted_outcome(
    joined pgdep._join, y pgdep._column, is_mode boolean, parents float8
) RETURNS pgdep._outcome
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Of many parents, few would be alike in more tallies.
    levels CONSTANT text[] := CASE WHEN NOT is_mode THEN pgdep._few_levels(
        joined.child, y,
        CASE WHEN parents > pgdep._many_entities() THEN 3 ELSE pgdep._most_axes() END) END;
    slices CONSTANT int := pgdep._join_slices(joined, parents, levels IS NULL);
    children CONSTANT record := pgdep._children(joined, y.name, slices);
    width CONSTANT int := cardinality(children.key);
    columns CONSTANT pgdep._column[] := pgdep._raw_columns(children.key) || y;
    rows CONSTANT pgdep._request := pgdep._complete_rows(children.request, ARRAY[y]);
BEGIN
    y.is_key := false;
    -- One row for each parent is far quicker to join, and to group again, than one for each cell.
    IF levels IS NOT NULL THEN
        RETURN ROW(y, pgdep._fill($sql$
            SELECT {{key}}, ARRAY[{{tallies}}] AS c{{y}}, count(*) AS n, count(*) AS children,
                   NULL::float8 AS value
            FROM ({{rows}} {{fence}}) AS child GROUP BY {{key}}$sql$, jsonb_build_object(
            'key', pgdep._outputs(0, width), 'y', width + 1,
            'rows', pgdep._row_query(rows, columns),
            'fence', CASE WHEN y.is_raw THEN '' ELSE 'OFFSET 0' END,
            'tallies', (
                SELECT string_agg(format('count(*) FILTER (WHERE c%s IS NOT DISTINCT FROM %s)',
                                         width + 1, level), ', ')
                FROM unnest(levels) AS level))), slices, false, levels);
    END IF;
    RETURN ROW(y, format(
        CASE WHEN is_mode THEN $sql$
            SELECT DISTINCT ON (%2$s) %3$s, 1::bigint AS n,
                   sum(n) OVER (PARTITION BY %2$s)::bigint AS children, NULL::float8 AS value
            FROM (%1$s) AS counted
            ORDER BY %2$s, counted.n DESC, hashtextextended(ROW(%3$s)::text COLLATE "C", 1) $sql$
        ELSE 'SELECT *, n AS children, NULL::float8 AS value FROM (%1$s) AS counted' END,
        pgdep._group_query(rows, columns), pgdep._outputs(0, width), pgdep._outputs(0, width + 1)),
        slices, false, NULL::text[]);
END
$$;

-- The FROM item `child`: the key as c1, c2... and the value to aggregate, in the current slice.
CREATE FUNCTION pgdep._aggregated_rows(
    joined pgdep._join, y pgdep._column, aggregate text, slices int
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    children CONSTANT record := pgdep._children(joined, y.name, slices);
    rows pgdep._request := children.request;
BEGIN
    -- As in SQL, aggregates skip NULLs. Only to count are such children of any consequence.
    rows.drop_nulls := rows.drop_nulls OR aggregate <> 'count';
    rows := pgdep._complete_rows(rows, CASE WHEN y.name IS NOT NULL THEN ARRAY[y] END);
    RETURN format(
        '(SELECT %s, %s %s) AS child (%s, value)', pgdep._name_list(children.key),
        CASE WHEN aggregate = 'count' THEN coalesce(y.value, '1')
             ELSE y.value || '::' || pgdep._aggregated_type(aggregate, y) END,
        pgdep._rows_from(rows), pgdep._outputs(0, cardinality(children.key)));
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
CREATE FUNCTION pgdep._aggregated_outcome(
    joined pgdep._join, plain pgdep._column, aggregate text, slices int
) RETURNS pgdep._outcome
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width CONSTANT int := cardinality((joined.reference).via);
    type CONSTANT text := pgdep._aggregated_type(aggregate, plain);
    rule CONSTANT jsonb := nullif((joined.child).bins -> plain.name, 'null');
    is_quantity CONSTANT boolean := aggregate NOT IN ('min', 'max')
                                    OR plain.kind NOT IN ('text', 'other') OR type = 'numeric';
    y pgdep._column := plain;
    aggregation text;
BEGIN
    IF type IS NULL THEN
        PERFORM pgdep._refuse(
            format('%s does not apply to "%s", which is of type %s', aggregate, y.name, y.type),
            'Use mode, or leave aggregate out.', '42804');
    END IF;
    y.type := CASE WHEN type IN ('integer', 'bigint') THEN 'numeric' ELSE type END;
    aggregation := format('%s(child.value)::%s', aggregate, y.type);

    y.level := 'aggregated';
    y.kind := CASE WHEN is_quantity THEN 'continuous' ELSE y.kind END;
    y.name := coalesce(y.name, 'count');
    y.is_key := false;
    y.value := y.level;
    IF jsonb_typeof(rule) = 'number' OR rule IS NULL AND is_quantity THEN
        y := pgdep._aggregate_in_quantiles(
            joined, pgdep._aggregated_rows(joined, plain, aggregate, 1), aggregation, y,
            CASE WHEN rule IS NULL THEN 0 ELSE pgdep._quantile_count(y, rule) END);
    ELSIF rule <> '"none"' THEN
        y := pgdep._binned(joined.child, y, rule);
    END IF;
    RETURN ROW(y, pgdep._fill(
        'SELECT {{key}}, {{level}} AS c{{place}}, 1::bigint AS n, children, {{value}} AS value '
        'FROM (SELECT {{key}}, {{aggregation}} AS aggregated, count(*) AS children '
        'FROM {{children}} GROUP BY {{key}}) AS per_parent',
        jsonb_build_object(
            'key', pgdep._outputs(0, width), 'level', y.level, 'place', width + 1,
            'aggregation', aggregation,
            'children', pgdep._aggregated_rows(joined, plain, aggregate, slices),
            'value', CASE
                WHEN NOT is_quantity THEN 'NULL::float8'
                WHEN type ~ '^(date|time|interval)' THEN 'date_part(''epoch'', aggregated)'
                ELSE 'aggregated::float8' END)),
        slices, is_quantity AND coalesce(rule = '"none"', true), NULL::text[]);
END
$$;
