-- Joins what is known of each parent's children to the parents.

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
    entities text;
BEGIN
    cells.weight := 'n';
    y.level := 'c' || width + cardinality(xs) + 1;
    IF outcome.tallied IS NULL THEN
        entities := pgdep._entities_query(
            cells, 'TABLE "pgdep joined"', width, xs, '{}', y,
            aggregate IS NOT NULL AND NOT outcome.is_number, 'sum(children)', 'sum(rows * rows)',
            CASE WHEN outcome.is_number THEN 'min(value)' END);
    ELSE
        cells.relation := format(
            '(SELECT *, unnest(ARRAY[%s]) AS %s, copies * unnest(tallies) AS n FROM "pgdep alike") '
            'AS untallied', array_to_string(outcome.tallied, ', '), y.level);
        entities := pgdep._entities_query(
            cells,
            format('SELECT *, %s, %s AS %s, degree AS n FROM "pgdep alike"',
                   pgdep._each('row_number() OVER () AS c#', width), outcome.tallied[1], y.level),
            width, xs, '{}', y, false, copies => 'min(copies)',
            squares => 'min(' || pgdep._each(
                'tallies[#]::float8 * tallies[#]', cardinality(outcome.tallied), ' + ') || ')',
            value => pgdep._each('min(tallies[#] / rows)', cardinality(outcome.tallied)));
    END IF;
    FOR place IN 1 .. cardinality(xs) LOOP
        x := xs[place];
        x.level := 'c' || width + place;
        x.is_key := false;
        tables[place] := format('(%s)', pgdep._cells_query(cells, ARRAY[x], y, '{}'));
    END LOOP;

    -- The odd names keep clear of the tables that a filter may read. Only a tallied outcome reads
    -- the last, which has one row for all parents that are alike.
    RETURN pgdep._fill($sql$
        WITH "pgdep children" ({{outputs}}, n, children, value, has_parent) AS MATERIALIZED (
            SELECT {{child_key}}, {{xs}}, child.{{y}}, child.n, child.children, child.value,
                   parent."pgdep found"
            FROM ({{children}}) AS child
            LEFT JOIN (SELECT {{parent_key}}, {{x_levels}}, true AS "pgdep found" {{parents}})
                AS parent ON {{matching}}
        ), "pgdep joined" AS NOT MATERIALIZED (
            SELECT * FROM "pgdep children" WHERE has_parent
        ), "pgdep alike" AS MATERIALIZED (
            SELECT {{x_outputs}}, {{y_output}} AS tallies, min(n) AS degree, count(*) AS copies
            FROM "pgdep joined" GROUP BY {{x_outputs}}, {{y_output}}
        )
        SELECT finding, (SELECT count(*) {{parents}}) AS parents, unmatched, null_keys
        FROM (SELECT coalesce(sum(children), 0)::bigint AS unmatched,
                     coalesce(sum(children) FILTER (WHERE num_nulls({{key}}) > 0), 0)::bigint
                         AS null_keys
              FROM "pgdep children" AS child WHERE has_parent IS NULL
               AND NOT EXISTS (SELECT FROM {{all_parents}} AS parent WHERE {{matching}})
             ) AS left_out, ({{entities}}) AS drawn,
             pgdep._test_join(entities, totals, ARRAY[{{tables}}], {{is_number}}, {{aggregate}})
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
        'x_outputs', pgdep._outputs(width, cardinality(xs)), 'y_output', y.level,
        'entities', entities,
        'tables', array_to_string(tables, ', '), 'is_number', outcome.is_number,
        'aggregate', quote_nullable(aggregate)));
END
$$;
