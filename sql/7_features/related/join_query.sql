-- Joins what is known of each parent's children to the parents.

-- The rows of an outcome in the current slice, with their parents' xs after the key. Their
-- `standing` is joined, null_key, orphan, or NULL for a parent that is left out.
CREATE FUNCTION pgdep._children_query(
    joined pgdep._join, xs pgdep._column[], outcome pgdep._outcome
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    width CONSTANT int := cardinality((joined.reference).via);
    parents CONSTANT pgdep._request := pgdep._complete_rows(joined.parent, xs);
    is_in_slice CONSTANT text := (pgdep._join_in_slice(joined, outcome.slices)).of_parent;
    slots jsonb;
BEGIN
    slots := jsonb_build_object(
        'children', format('SELECT *, true AS is_orphan FROM (%s) AS child', outcome.query),
        'outputs', pgdep._outputs(0, width + cardinality(xs) + 1), 'y', 'c' || width + 1,
        'key', pgdep._each('child.c#', width), 'matching', pgdep._parent_of_child(joined),
        'xs', pgdep._each('parent."pgdep x #"', cardinality(xs)),
        'x_levels', (SELECT string_agg(format('%s AS "pgdep x %s"', level, ordinality), ', ')
                     FROM unnest(xs) WITH ORDINALITY),
        'parent_key', pgdep._name_list((joined.reference).parent_key),
        'parents', pgdep._rows_from(pgdep._where(parents, is_in_slice)),
        'all_parents', parents.relation, 'is_in_slice', is_in_slice);
    IF pgdep._condition(parents) <> 'true' THEN
        slots['children'] := to_jsonb(pgdep._fill($sql$
            SELECT {{key}}, child.{{y}}, child.n, child.children, child.value,
                   parent."pgdep found" IS NULL AS is_orphan
            FROM ({{children}}) AS child
            LEFT JOIN (SELECT DISTINCT {{parent_key}}, true AS "pgdep found"
                       FROM {{all_parents}} WHERE {{is_in_slice}}) AS parent ON {{matching}}
            $sql$, slots));
    END IF;
    RETURN pgdep._fill($sql$
        SELECT * FROM (
            SELECT {{key}}, {{xs}}, child.{{y}}, child.n, child.children, child.value, CASE
                WHEN parent."pgdep found" THEN 'joined' WHEN num_nulls({{key}}) > 0 THEN 'null_key'
                WHEN child.is_orphan THEN 'orphan' END COLLATE "C"
            FROM ({{children}}) AS child
            LEFT JOIN (SELECT {{parent_key}}, {{x_levels}}, true AS "pgdep found" {{parents}})
                AS parent ON {{matching}}
        ) AS children ({{outputs}}, n, children, value, standing)$sql$, slots);
END
$$;

-- Adds up the rows of _children_query by y and each x in turn, or by y and all xs together. Its key
-- has `width` columns.
CREATE FUNCTION pgdep._join_totals(children text, width int, xs int, together boolean) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        SELECT standing, {{xs}}, {{y}}, ARRAY[{{added_up}}] AS is_added_up, count(*) AS copies,
               sum(n::float8)::bigint AS n, sum(children::float8) AS children
        FROM ({{children}}) AS children GROUP BY standing, {{y}}, GROUPING SETS ({{sets}})
        $sql$, jsonb_build_object(
        'children', children, 'xs', pgdep._outputs(width, xs), 'y', 'c' || width + xs + 1,
        'sets', format(CASE WHEN together THEN '(%s)' ELSE '%s' END, pgdep._outputs(width, xs)),
        'added_up', (SELECT string_agg(format('GROUPING(c%s) = 1', width + place), ', ')
                     FROM generate_series(1, xs) AS place)))
$$;

-- The query that joins one outcome to its parents, and tests all of xs against it.
CREATE FUNCTION pgdep._join_query(
    joined pgdep._join, xs pgdep._column[], outcome pgdep._outcome, aggregate text
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width CONSTANT int := cardinality((joined.reference).via);
    levels CONSTANT int := cardinality(outcome.tallied);
    slices CONSTANT int := outcome.slices;
    -- The odd names keep clear of the tables that a filter may read.
    totals CONSTANT text := $sql$SELECT * FROM %s WHERE standing = 'joined'
                                 AND NOT is_added_up[%s]$sql$;
    children text := pgdep._children_query(joined, xs, outcome);
    held text;
    counted text := '"pgdep totals"';
    slots jsonb;
    cells pgdep._request;
    x pgdep._column;
    y pgdep._column := outcome.y;
    tables text[];
    entities text;
BEGIN
    y.level := 'c' || width + cardinality(xs) + 1;
    IF levels IS NULL THEN
        IF slices = 1 THEN
            held := format('"pgdep children" AS MATERIALIZED (%s),', children);
            children := 'TABLE "pgdep children"';
        END IF;
        entities := pgdep._entities_query(
            joined.child, format($sql$SELECT * FROM (%s) AS child WHERE standing = 'joined'$sql$,
                                 children),
            slices, format(totals, counted, 1), width, xs, '{}', y,
            aggregate IS NOT NULL AND NOT outcome.is_number, 'sum(children)', 'sum(rows * rows)',
            CASE WHEN outcome.is_number THEN 'min(value)' END);
    ELSE
        -- A row of the totals then stands for all parents that are alike.
        slots := jsonb_build_object(
            'key', pgdep._each('row_number() OVER () AS c#', width), 'y', y.level,
            'xs', pgdep._outputs(width, cardinality(xs)), 'first', outcome.tallied[1],
            'levels', array_to_string(outcome.tallied, ', '));
        counted := pgdep._fill($sql$(
            SELECT {{xs}}, standing, is_added_up, unnest(ARRAY[{{levels}}]) AS {{y}},
                   copies * unnest({{y}}) AS n FROM "pgdep totals") AS untallied$sql$, slots);
        entities := pgdep._fill($sql$
            SELECT {{key}}, {{xs}}, {{y}} AS tallies, {{first}} AS {{y}}, n / copies AS n, copies
            FROM "pgdep totals" WHERE standing = 'joined'$sql$, slots);
        entities := pgdep._entities_query(
            joined.child, entities, 1, entities, width, xs, '{}', y, false, copies => 'min(copies)',
            squares =>
                'min(' || pgdep._each('tallies[#]::float8 * tallies[#]', levels, ' + ') || ')',
            value => pgdep._each('min(tallies[#] / rows)', levels));
    END IF;
    FOR place IN 1 .. cardinality(xs) LOOP
        cells := pgdep._derived(joined.child, format('(%s) AS t', format(totals, counted, place)));
        cells.weight := 'n';
        x := xs[place];
        x.level := 'c' || width + place;
        x.is_key := false;
        tables[place] := format('(%s)', pgdep._cells_query(cells, ARRAY[x], y, '{}'));
    END LOOP;

    RETURN pgdep._fill($sql$
        WITH {{held}} "pgdep totals" AS MATERIALIZED ({{totals}})
        SELECT finding, (SELECT count(*) {{parents}}), orphans, null_keys
        FROM (SELECT coalesce(sum(children) FILTER (WHERE standing = 'orphan'), 0)::bigint,
                     coalesce(sum(children) FILTER (WHERE standing = 'null_key'), 0)::bigint
              FROM "pgdep totals" WHERE NOT is_added_up[1]) AS left_out (orphans, null_keys),
             ({{entities}}) AS drawn,
             pgdep._test_join(entities, totals, ARRAY[{{tables}}], {{is_number}}, {{aggregate}})
                 AS finding
        $sql$, jsonb_build_object(
        'held', held, 'totals', pgdep._slice_by_slice(pgdep._join_totals(
            children, width, cardinality(xs), levels IS NOT NULL), slices),
        'parents', pgdep._rows_from(pgdep._complete_rows(joined.parent, xs)),
        'entities', entities, 'tables', array_to_string(tables, ', '),
        'is_number', outcome.is_number, 'aggregate', quote_nullable(aggregate)));
END
$$;
