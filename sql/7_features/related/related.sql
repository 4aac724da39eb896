-- Whether a parent table's columns predict those of its children.

CREATE FUNCTION pgdep._outcomes(
    joined pgdep._join, names text[], aggregate text, parents float8
) RETURNS pgdep._outcome[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF coalesce(aggregate, 'mode') = 'mode' THEN
        RETURN ARRAY(SELECT pgdep._counted_outcome(joined, y, aggregate IS NOT NULL, parents)
                     FROM unnest((SELECT pgdep._countable_columns(joined.child, names))) AS y);
    END IF;
    RETURN ARRAY(
        SELECT pgdep._aggregated_outcome(
            joined, (pgdep._typed_columns(joined.child, array_remove(ARRAY[name], NULL), false))[1],
            aggregate, pgdep._join_slices(joined, parents, false))
        FROM unnest(names) AS name);
END
$$;

-- Every one of xs against every child column of y_names. Each of those is joined once.
CREATE FUNCTION pgdep._relationships(
    joined pgdep._join, xs pgdep._column[], y_names text[], aggregate text, alpha float8,
    share float8 DEFAULT 0
) RETURNS SETOF pgdep.relationship
-- Where a filter is misjudged and a key has no index, a nested loop would never end.
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_nestloop = off
SET jit = off SET work_mem = '64MB' AS $$
DECLARE
    shape CONSTANT text := 'x_place int, y_place int, finding pgdep._join_tests, '
                           'parents bigint, orphans bigint, null_keys bigint';
    parents CONSTANT pgdep._request :=
        pgdep._with_estimate(joined.parent, ARRAY(SELECT name FROM unnest(xs)));
    outcomes CONSTANT pgdep._outcome[] :=
        pgdep._outcomes(joined, y_names, aggregate, parents.estimated_rows);
    request pgdep._request := pgdep._with_estimate(joined.child, array_remove(y_names, NULL));
    queries text[];
    tested record;
    naive pgdep.dependency;
    result pgdep.relationship;
BEGIN
    -- A column whose NULLs are dropped has parents of its own, and so cannot share a query.
    -- Nor do the columns of many parents, of which few would be alike in all.
    queries := ARRAY(
        WITH batches AS MATERIALIZED (
            SELECT array_agg(place) AS places, array_agg(xs[place]) AS members
            FROM generate_subscripts(xs, 1) AS place
            GROUP BY CASE WHEN parents.estimated_rows > pgdep._many_entities() THEN place
                          WHEN NOT request.drop_nulls THEN 0
                          WHEN pgdep._has_rows(pgdep._where(
                              joined.parent, format('num_nulls(%s) = 1', xs[place].value)))
                          THEN place ELSE 0 END)
        SELECT format('SELECT (%L::int[])[(finding).place], %s, * FROM (%s) AS findings', places, y,
                      pgdep._join_query(joined, members, outcomes[y], aggregate))
        FROM batches, generate_subscripts(outcomes, 1) AS y);
    request.parallel_safe :=
        request.parallel_safe AND parents.parallel_safe AND (joined.link).source IS NULL;

    -- The names as the caller would write them.
    SELECT * INTO result.parent, result.child FROM pgdep._read(request, format(
        'SELECT %s::regclass::text, %s::regclass::text', (joined.parent).source::oid,
        request.source::oid)) AS names (parent text, child text);
    result.via := array_to_string((joined.reference).via, ', ');
    result.aggregate := aggregate;
    FOR tested IN
        SELECT * FROM pgdep._read_all(
            pgdep._for_entities(request, parents.estimated_rows),
            queries, shape, cardinality(queries) * (0.01 + 1e-6 * request.estimated_rows), share)
            AS findings (x_place int, y_place int, finding pgdep._join_tests,
                         parents bigint, orphans bigint, null_keys bigint)
    LOOP
        result.x := xs[tested.x_place].name;
        result.y := y_names[tested.y_place];
        result.parents := coalesce(((tested.finding).tests).entities, 0);
        result.children := coalesce(((tested.finding).tests).rows, 0);
        result.childless := tested.parents - result.parents;
        result.orphans := tested.orphans;
        result.null_keys := tested.null_keys;
        naive := (tested.finding).naive;
        naive.x_bins := xs[tested.x_place].bins;
        naive.y_bins := (outcomes[tested.y_place].y).bins;
        RETURN NEXT pgdep._judged(result, naive, tested.finding, alpha);
    END LOOP;
    PERFORM pgdep._forget_unlogged();
END
$$;

CREATE FUNCTION pgdep._related(
    joined pgdep._join, x text, y text, aggregate text, alpha float8, bins jsonb
) RETURNS SETOF pgdep.relationship
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    aggregate := pgdep._aggregate_name(aggregate);
    PERFORM pgdep._check_between('alpha', alpha, 0, 1), pgdep._check_names(ARRAY[joined], bins);
    IF y IS NOT NULL OR aggregate IS DISTINCT FROM 'count' THEN
        y := pgdep._column_name((joined.child).source, y);
    END IF;
    RETURN QUERY SELECT * FROM pgdep._relationships(
        joined,
        pgdep._countable_columns(joined.parent,
                                 ARRAY[pgdep._column_name((joined.parent).source, x)]),
        ARRAY[y], aggregate, alpha);
END
$$;

CREATE OR REPLACE FUNCTION pgdep.related(
    parent regclass, x text, child regclass, y text DEFAULT NULL, aggregate text DEFAULT NULL,
    via text[] DEFAULT NULL, parent_key text[] DEFAULT NULL, through regclass DEFAULT NULL,
    alpha float8 DEFAULT 0.01, bins jsonb DEFAULT NULL, nulls text DEFAULT 'level',
    where_sql text DEFAULT NULL, child_via text[] DEFAULT NULL, child_key text[] DEFAULT NULL
) RETURNS SETOF pgdep.relationship
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT * FROM pgdep._related(
        pgdep._new_join(pg_catalog.current_setting('search_path'), parent, child, via, parent_key,
                        through, child_via, child_key, bins, nulls, where_sql),
        x, y, aggregate, alpha, bins)
$$;
COMMENT ON FUNCTION pgdep.related IS
    'Whether the column x of a parent table goes with the column y of its children, '
    'counting parents and not joined rows.';

CALL pgdep._comment_on('relationship',
    'Whether a parent table''s x goes with its children''s y. A test that cannot be made is NULL.',
    'mu', 'How well x predicts y in the flattened table: a row for each child, or with an '
        'aggregate, for each parent.',
    'strength', 'The strength of that same table.',
    'p_value', 'The one to use: entity_p, or if x goes with the number of children, the larger '
        'of entity_p and pooled_p.',
    'naive_p', 'The p-value of the flattened table, which ignores how its rows are related.',
    'entity_p', 'The p-value from shuffling x among the parents.',
    'degree_p', 'The p-value of x going with the number of children.',
    'pooled_p', 'The p-value from comparing only parents with equally many children.',
    'cluster_p', 'The p-value of parents that share an x differing in y. NULL for aggregates.',
    'parents', 'The parents tested: those that have children.',
    'children', 'Their children.',
    'childless', 'The parents left out, since no child of theirs counts.',
    'orphans', 'The children left out, since no parent has their key.',
    'share_tested', 'The share of the children whose parents pooled_p compares.',
    'verdict', 'associated, mixed, clustered, no_evidence, degree, inconclusive, inseparable or '
        'untestable.',
    'explanation', 'The verdict as a sentence.',
    'child', 'The child table.',
    'x', 'The parent''s column.',
    'y', 'The child''s column. NULL where children are only counted.',
    'q_value', 'p_value adjusted by Benjamini and Hochberg''s method for the testable rows of '
        'the same call.',
    'parent', 'The parent table.',
    'via', 'The columns of the child, or of the link table, that refer to the parent.',
    'aggregate', 'What stands for a parent''s children. NULL if each of them counts.',
    'null_keys', 'The children left out, since their key is NULL or they have no link.',
    'log10_p', 'The logarithm of p_value, which does not underflow.',
    'x_bins', 'The bins of x, as JSON that the bins option takes.',
    'y_bins', 'The bins of y or of its aggregate, as JSON that the bins option takes.',
    'note', 'What was left out, and what else a reader should know.');
