-- Joins what is known of each parent's children to the parents.

-- Those columns of a join's key whose equal values hash alike on both sides, so that slices can
-- divide it: as the parent has them, and as c1, c2... of the children.
CREATE FUNCTION pgdep._dividing_key(
    joined pgdep._join, OUT of_parent pgdep._column[], OUT of_child pgdep._column[]
) LANGUAGE sql STABLE AS $$
    SELECT array_agg(above), array_agg(pgdep._computed(down, 'c' || place, below.type, below.kind))
    FROM unnest((joined.reference).parent_key, (joined.reference).via) WITH ORDINALITY
             AS key (up, down, place),
         pgdep._described(joined.parent, up) AS above, pgdep._described(joined.child, down) AS below
    WHERE above.kind = below.kind AND CASE above.kind
        WHEN 'integer' THEN true
        WHEN 'text' THEN (above.type = 'bpchar') = (below.type = 'bpchar')
        ELSE above.type = below.type AND above.type IN ('uuid', 'numeric', 'date') END
$$;

-- How many slices a join takes, with so many parents and cells.
CREATE FUNCTION pgdep._join_slices(joined pgdep._join, parents float8, cells float8) RETURNS int
LANGUAGE plpgsql STABLE AS $$
DECLARE
    slices CONSTANT int := pgdep._entity_slices(joined.child, parents, cells);
BEGIN
    IF slices = 1 OR (joined.link).source IS NOT NULL OR NOT pgdep._can_be_sliced(joined.parent)
    THEN
        RETURN 1;
    END IF;
    RETURN CASE WHEN (pgdep._dividing_key(joined)).of_parent IS NULL THEN 1 ELSE slices END;
END
$$;

-- The rows of an outcome in the current slice, with their parents' xs after the key. Their
-- `standing` is joined, null_key, orphan, or NULL for a parent that is left out.
CREATE FUNCTION pgdep._children_query(
    joined pgdep._join, xs pgdep._column[], outcome pgdep._outcome, slices int
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    width CONSTANT int := cardinality((joined.reference).via);
    parents CONSTANT pgdep._request := pgdep._complete_rows(joined.parent, xs);
    of_parent pgdep._column[];
    of_child pgdep._column[];
    slots jsonb;
BEGIN
    IF slices > 1 THEN
        SELECT * INTO of_parent, of_child FROM pgdep._dividing_key(joined);
    END IF;
    slots := jsonb_build_object(
        'children', format('SELECT *, true AS is_orphan FROM (%s) AS child WHERE %s',
                           outcome.query, pgdep._is_in_slice(of_child, slices)),
        'outputs', pgdep._outputs(0, width + cardinality(xs) + 1), 'y', 'c' || width + 1,
        'key', pgdep._each('child.c#', width), 'matching', pgdep._parent_of_child(joined),
        'xs', pgdep._each('parent."pgdep x #"', cardinality(xs)),
        'x_levels', (SELECT string_agg(format('%s AS "pgdep x %s"', level, ordinality), ', ')
                     FROM unnest(xs) WITH ORDINALITY),
        'parent_key', pgdep._name_list((joined.reference).parent_key),
        'parents', pgdep._rows_from(pgdep._in_slice(parents, of_parent, slices)),
        'all_parents', parents.relation, 'is_in_slice', pgdep._is_in_slice(of_parent, slices));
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

-- The query that joins one outcome to its parents, and tests all of xs against it.
CREATE FUNCTION pgdep._join_query(
    joined pgdep._join, xs pgdep._column[], outcome pgdep._outcome, aggregate text, slices int
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width CONSTANT int := cardinality((joined.reference).via);
    levels CONSTANT int := cardinality(outcome.tallied);
    -- The odd names keep clear of the tables that a filter may read.
    totals CONSTANT text := $sql$SELECT * FROM %s WHERE standing = 'joined'
                                 AND NOT is_added_up[%s]$sql$;
    children text := pgdep._children_query(joined, xs, outcome, slices);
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
        WITH {{held}} "pgdep totals" AS MATERIALIZED (
            SELECT standing, {{xs}}, {{y}}, ARRAY[{{added_up}}] AS is_added_up, count(*) AS copies,
                   sum(n::float8)::bigint AS n, sum(children::float8) AS children
            FROM ({{children}}) AS children GROUP BY standing, {{y}}, GROUPING SETS ({{sets}})
        )
        SELECT finding, (SELECT count(*) {{parents}}), orphans, null_keys
        FROM (SELECT coalesce(sum(children) FILTER (WHERE standing = 'orphan'), 0)::bigint,
                     coalesce(sum(children) FILTER (WHERE standing = 'null_key'), 0)::bigint
              FROM "pgdep totals" WHERE NOT is_added_up[1]) AS left_out (orphans, null_keys),
             ({{entities}}) AS drawn,
             pgdep._test_join(entities, totals, ARRAY[{{tables}}], {{is_number}}, {{aggregate}})
                 AS finding
        $sql$, jsonb_build_object(
        'held', held, 'children', pgdep._slice_by_slice(children, slices), 'y', y.level,
        'xs', pgdep._outputs(width, cardinality(xs)),
        'sets', format(CASE WHEN levels IS NULL THEN '%s' ELSE '(%s)' END,
                       pgdep._outputs(width, cardinality(xs))),
        'added_up', (SELECT string_agg(format('GROUPING(c%s) = 1', width + place), ', ')
                     FROM generate_subscripts(xs, 1) AS place),
        'parents', pgdep._rows_from(pgdep._complete_rows(joined.parent, xs)),
        'entities', entities, 'tables', array_to_string(tables, ', '),
        'is_number', outcome.is_number, 'aggregate', quote_nullable(aggregate)));
END
$$;
