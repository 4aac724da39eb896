-- Replaces each result's test of rows by one that allows for entities and for the order of time.
--
-- groupings.sql finds the candidates, and screens.sql drops those that leave every column alone.
-- The files on likeness measure the others for each column, causes.sql picks among them for each
-- result, and retests.sql gives the p-values.

-- The retests of some pairs' results. One that has none stays tested by rows.
CREATE FUNCTION pgdep._retests(
    request pgdep._request, columns pgdep._column[], pairs pgdep._pair[], INOUT units pgdep._units,
    OUT retests pgdep._retest[]
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' SET plan_cache_mode = force_generic_plan SET extra_float_digits = 3 AS $$
DECLARE
    results pgdep._open_result[];
    screens pgdep._screen[];
    last int;
    likenesses pgdep._likeness[];
BEGIN
    retests := '{}';
    IF request.unit = '{}' THEN
        RETURN;
    END IF;
    results := pgdep._open_results(request, pairs);
    IF units.total IS NULL AND (cardinality(results) > 0 OR request.unit IS NOT NULL) THEN
        units := pgdep._units(request, (
            SELECT coalesce(max((forward).n + (forward).null_rows * request.drop_nulls::int), 0)
            FROM unnest(pairs)), known => columns);
    END IF;
    last := cardinality(units.groupings);
    IF cardinality(results) = 0 OR last = 0 THEN
        RETURN;
    END IF;

    screens := pgdep._screens(request, units, columns, ARRAY(
        SELECT DISTINCT unnest(ARRAY[x, y]) FROM unnest(results)));
    IF NOT EXISTS (SELECT FROM unnest(screens) AS screen
                   WHERE pgdep._doubted_places(results, screen) <> '{}') THEN
        RETURN;
    END IF;
    request := pgdep._with_estimate(request, ARRAY(
        SELECT name FROM unnest(columns) WHERE made_of IS NULL AND (is_raw OR bins IS NOT NULL)));
    likenesses := pgdep._within_entities(request, units, screens, columns, results, pairs);
    IF units.groupings[last].origin = 'order' THEN
        likenesses := likenesses
            || pgdep._along_order(request, units, screens[last], columns, results);
    END IF;
    retests := pgdep._widened_retests(units, screens, likenesses, columns, results, pairs);
    IF cardinality(retests) > 0 THEN
        retests := pgdep._shuffled_retests(request, units, likenesses, columns, retests);
        IF pgdep._sees_rows(request) THEN
            retests := pgdep._with_neighbours(request, units, columns, results, retests);
        END IF;
    END IF;
END
$$;

-- What a result names as its unit for an order that no column holds.
CREATE FUNCTION pgdep._stored_order() RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN '(stored order)';

CREATE FUNCTION pgdep._retested(result pgdep.dependency, retest pgdep._retest, units pgdep._units)
RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tests CONSTANT pgdep._entity_tests := retest.tests;
    log_p float8 := retest.log_p;
    cause pgdep._cause;
    key text[];
    name text;
    names text[] := '{}'::text[];
    notes jsonb[];
BEGIN
    FOREACH cause IN ARRAY retest.causes LOOP
        key := units.groupings[cause.turn].key;
        name := nullif(array_to_string(key, ', '), '');
        names := names || CASE WHEN name IS NULL THEN ARRAY[pgdep._stored_order()] ELSE ARRAY(
            SELECT part FROM unnest(key) AS part WHERE part <> ALL (names)) END;
        notes := notes || pgdep._note(CASE
            WHEN log_p IS NULL THEN 'unit_untestable' WHEN tests.place IS NOT NULL THEN 'unit'
            WHEN cause.origin <> 'order' THEN 'alike_in_unit'
            WHEN name IS NULL THEN 'alike_as_stored' ELSE 'alike_in_order' END,
            jsonb_build_object('unit', name, 'entities', tests.entities::bigint));
    END LOOP;
    result.unit := array_to_string(names, ', ');
    IF cause.origin <> 'named' AND log_p IS NOT NULL THEN
        log_p := greatest(log_p, result.log10_p * ln(10::float8));
    END IF;
    IF result.p_value < 0.01 AND log_p > ln(0.01::float8) THEN
        notes := notes || pgdep._note('significant_by_rows');
    END IF;
    IF result.given IS NOT NULL AND tests.rows < result.n - result.null_rows THEN
        notes := notes || pgdep._note('main_stratum', jsonb_build_object('unit', name));
    END IF;
    IF tests.entity_log_p < ln(0.01::float8) AND tests.log_p > ln(0.01::float8) THEN
        notes := notes || pgdep._note('degree_may_explain', jsonb_build_object('unit', name));
    END IF;
    result.notes := pgdep._notes(VARIADIC notes || pgdep._drawn_note(tests) || result.notes);
    result.note := pgdep._sentences(result.notes);
    result.status := CASE WHEN log_p IS NULL THEN 'untestable' ELSE 'ok' END;
    result.p_value := pgdep._probability(coalesce(log_p, 0));
    result.log10_p := coalesce(log_p, 0) / ln(10::float8);
    result.q_value := pgdep._probability(log_p);
    result.coarse := log_p IS NOT NULL AND coalesce(tests.coarse, result.coarse);
    -- The interval takes rows to be independent.
    result.mu_low := NULL;
    result.mu_high := NULL;
    RETURN result;
END
$$;

-- The same pairs, in the same order, with p-values that allow for rows that are alike. A caller
-- that comes again for the same source passes its units.
CREATE FUNCTION pgdep._with_units(
    request pgdep._request, columns pgdep._column[], pairs pgdep._pair[],
    units pgdep._units DEFAULT NULL
) RETURNS pgdep._pair[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    made CONSTANT record := pgdep._retests(request, columns, pairs, units);
    retests CONSTANT pgdep._retest[] := made.retests;
    place int;
    pair pgdep._pair;
BEGIN
    units := made.units;
    FOR turn IN 1 .. cardinality(retests) LOOP
        place := (retests[turn].result + 1) / 2;
        pair := pairs[place];
        IF retests[turn].result % 2 = 1 THEN
            pair.forward := pgdep._retested(pair.forward, retests[turn], units);
        ELSE
            pair.backward := pgdep._retested(pair.backward, retests[turn], units);
        END IF;
        pair.forward.direction := pgdep._direction(
            (pair.forward).direction, (pair.forward).p_value, (pair.backward).p_value);
        pair.backward.direction := pgdep._reversed((pair.forward).direction);
        pairs[place] := pair;
    END LOOP;
    RETURN pairs;
END
$$;
