-- Replaces a result's test of rows by a test of the entities that the rows repeat.

-- How one result is tested. Independence is symmetric, so either of its columns can be the one
-- that is permuted among the entities.
CREATE TYPE pgdep._unit_task AS (
    result int,             -- Its place among the results.
    key text[],
    permuted int,           -- Places among the columns.
    other int,
    is_reversed boolean,    -- Whether y is permuted.
    is_drawn boolean,       -- Neither column belongs to the entity, so one row stands for it.
    is_shared boolean,      -- Both do.
    repeats_other boolean,  -- Whether an entity's rows repeat the other column's values.
    batch int               -- The tasks of a batch share one query.
);

CREATE FUNCTION pgdep._unit_tasks(
    request pgdep._request, columns pgdep._column[], results pgdep.dependency[]
) RETURNS pgdep._unit_task[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_nestloop = off
SET jit = off AS $$
DECLARE
    names CONSTANT text[] := ARRAY(SELECT name FROM unnest(columns));
    traits CONSTANT pgdep._trait[] := pgdep._traits(request, columns, ARRAY(
        SELECT array_position(names, name)
        FROM (SELECT DISTINCT unnest(ARRAY[x, y]) FROM unnest(results) WHERE status = 'ok')
            AS tested (name)));
BEGIN
    RETURN ARRAY(
        WITH units AS (
            SELECT names[place] AS name, * FROM pgdep._unit_traits(request, traits)
        ), sides AS (
            SELECT ordinality AS result, x, y, coalesce(of_x.key, of_y.key, request.unit) AS key,
                   of_x.key IS NULL AND (of_y.key IS NOT NULL OR y < x COLLATE "C") AS is_reversed,
                   coalesce(of_x.key, of_y.key) IS NULL AS is_drawn,
                   request.drop_nulls AND coalesce(of_x.has_nulls, of_y.has_nulls) AS loses_rows,
                   n / nullif(coalesce(of_x.entities, of_y.entities), 0) AS degree,
                   x_levels, y_levels
            FROM unnest(results) WITH ORDINALITY
            LEFT JOIN units AS of_x ON of_x.name = x LEFT JOIN units AS of_y ON of_y.name = y
            WHERE status = 'ok' AND coalesce(of_x.key, of_y.key, request.unit) IS NOT NULL
        ), tasks AS (
            SELECT *, array_position(names, CASE WHEN is_reversed THEN y ELSE x END) AS permuted,
                   array_position(names, CASE WHEN is_reversed THEN x ELSE y END) AS other
            FROM sides
        )
        SELECT ROW(result, key, permuted, other, is_reversed, is_drawn,
                   (key, other) IN (SELECT key, place FROM unnest(traits)),
                   degree > 5 * CASE WHEN is_reversed THEN x_levels ELSE y_levels END,
                   dense_rank() OVER (ORDER BY key, other,
                                               CASE WHEN is_drawn OR loses_rows THEN permuted END))
               ::pgdep._unit_task
        FROM tasks
        -- Within an entity, its rows are the only thing to count.
        WHERE NOT key <@ request.given
          -- That a key determines its own columns is no matter of chance.
          AND (request.unit IS NOT NULL OR NOT pgdep._is_whole_key(columns[other], key)
               AND (key, other) NOT IN (SELECT key, place FROM unnest(traits)
                                        WHERE NOT is_coarser)));
END
$$;

-- The query for a key's entities, with some of their columns as x and one other column as y.
CREATE FUNCTION pgdep._unit_query(
    request pgdep._request, key text[], xs pgdep._column[], y pgdep._column,
    given pgdep._column[], is_drawn boolean, is_shared boolean, repeats_other boolean
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] := xs || given || y;
    outputs CONSTANT pgdep._column[] := pgdep._raw_columns(key) || columns;
    counted text;
BEGIN
    request := pgdep._complete_rows(request, columns);
    IF (is_drawn OR is_shared OR repeats_other) IS NOT TRUE
       AND request.kind IN ('table', 'view') THEN
        -- Grouping the rows first would cost more than it saves.
        RETURN pgdep._entities_query(
            pgdep._row_query(request, outputs), cardinality(key), xs, given, y, false);
    END IF;
    counted := pgdep._group_query(request, outputs);
    IF is_drawn THEN
        counted := pgdep._one_row_each(counted, cardinality(key), cardinality(outputs));
    END IF;
    RETURN format('WITH counted AS MATERIALIZED (%s) SELECT (%s)', counted, pgdep._entities_query(
        'TABLE counted', cardinality(key), xs, given, y, is_drawn OR is_shared));
END
$$;

CREATE FUNCTION pgdep._unit_notes(
    result pgdep.dependency, task pgdep._unit_task, tests pgdep._entity_tests
) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN tests.log_p IS NULL
        THEN pgdep._note('unit_untestable', jsonb_build_object('unit', result.unit))
        ELSE pgdep._notes(
            pgdep._note('unit', jsonb_build_object('entities', tests.entities::bigint,
                                                   'unit', result.unit)),
            CASE WHEN result.p_value < 0.01 AND tests.log_p > ln(0.01::float8)
                 THEN pgdep._note('significant_by_rows') END,
            CASE WHEN task.is_drawn THEN pgdep._note('one_row_each')
                 WHEN tests.rows < result.n - result.null_rows
                     THEN pgdep._note('main_stratum') END,
            CASE WHEN tests.entity_log_p < ln(0.01::float8) AND tests.log_p > ln(0.01::float8)
                 THEN pgdep._note('degree_may_explain') END) END
$$;

CREATE FUNCTION pgdep._retested(
    result pgdep.dependency, task pgdep._unit_task, tests pgdep._entity_tests
) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE AS $$
DECLARE
    log_p CONSTANT float8 :=
        CASE WHEN task.is_reversed THEN tests.reverse_log_p ELSE tests.log_p END;
BEGIN
    result.unit := array_to_string(task.key, ', ');
    result.notes := pgdep._notes(pgdep._unit_notes(result, task, tests), result.notes);
    result.note := pgdep._sentences(result.notes);
    result.status := CASE WHEN log_p IS NULL THEN 'untestable' ELSE 'ok' END;
    result.p_value := pgdep._probability(coalesce(log_p, 0));
    result.log10_p := coalesce(log_p, 0) / ln(10::float8);
    result.q_value := pgdep._probability(log_p);
    result.coarse := log_p IS NOT NULL AND tests.coarse;
    -- The interval takes rows to be independent.
    result.mu_low := NULL;
    result.mu_high := NULL;
    result.direction := pgdep._direction(
        result.direction, pgdep._probability(tests.log_p), pgdep._probability(tests.reverse_log_p));
    RETURN result;
END
$$;

-- The same results, in the same order, tested by entity wherever a unit applies. Their x and y
-- are found in columns by name.
CREATE FUNCTION pgdep._with_units(
    request pgdep._request, columns pgdep._column[], results pgdep.dependency[]
) RETURNS pgdep.dependency[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shape CONSTANT text := 'batch int, permuted int, tests pgdep._entity_tests';
    tasks pgdep._unit_task[];
    given pgdep._column[];
    queries text[];
    retest record;
BEGIN
    IF NOT EXISTS (SELECT FROM pgdep._unit_keys(request)) THEN
        RETURN results;
    END IF;
    tasks := pgdep._unit_tasks(request, columns, results);
    IF cardinality(tasks) = 0 THEN
        RETURN results;
    END IF;

    given := pgdep._countable_columns(request, request.given);
    queries := ARRAY(
        SELECT format('SELECT %s, (%L::int[])[tests.place], tests '
                      'FROM pgdep._test_entities((%s), false) AS tests', batch, places,
                      pgdep._unit_query(request, key, pgdep._columns_at(columns, places),
                                        columns[other], given, is_drawn, is_shared, repeats_other))
        FROM (SELECT batch, key, other, is_drawn, is_shared, array_agg(DISTINCT permuted) AS places,
                     bool_or(repeats_other) AS repeats_other
              FROM unnest(tasks) GROUP BY batch, key, other, is_drawn, is_shared) AS batches);
    request := pgdep._with_estimate(request, tasks[1].key);
    FOR retest IN
        SELECT task, tests
        FROM unnest(tasks) AS task
        FULL JOIN pgdep._read_all(
            request, queries, shape,
            cardinality(queries) * (0.005 + 1e-6 * request.estimated_rows))
            AS tested (batch int, permuted int, tests pgdep._entity_tests) USING (batch, permuted)
    LOOP
        results[(retest.task).result] :=
            pgdep._retested(results[(retest.task).result], retest.task, retest.tests);
    END LOOP;
    RETURN results;
END
$$;

-- What may make a source's rows depend on each other.
CREATE TYPE pgdep._units AS (declared jsonb);

-- total is the number of rows. more_keys lists keys, as lists of names, that count as declared.
CREATE FUNCTION pgdep._units(request pgdep._request, total bigint, more_keys jsonb DEFAULT '[]')
RETURNS pgdep._units
LANGUAGE sql STABLE AS $$
    SELECT ROW(more_keys)::pgdep._units
$$;

-- The same pairs, in the same order, tested by entity wherever a unit applies.
CREATE FUNCTION pgdep._with_units(
    request pgdep._request, columns pgdep._column[], pairs pgdep._pair[],
    units pgdep._units DEFAULT NULL
) RETURNS pgdep._pair[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    results CONSTANT pgdep.dependency[] := pgdep._with_units(
        request, columns, ARRAY(SELECT unnest(ARRAY[forward, backward]) FROM unnest(pairs)));
BEGIN
    FOR place IN 1 .. coalesce(cardinality(pairs), 0) LOOP
        pairs[place].forward := results[2 * place - 1];
        pairs[place].backward := results[2 * place];
    END LOOP;
    RETURN pairs;
END
$$;
