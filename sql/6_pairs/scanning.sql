-- Measures, tests and ranks every pair of some columns.

-- One of `parts` equal runs of all pairs. Pairs are in blocks, so a run reads few of the columns.
CREATE FUNCTION pgdep._all_pairs(
    columns int, part int DEFAULT 1, parts int DEFAULT 1, OUT firsts int[], OUT seconds int[]
) LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(a), '{}'), coalesce(array_agg(b), '{}')
    FROM (SELECT a, b, ntile(parts) OVER (ORDER BY a / side, b / side, a, b) AS run
          FROM generate_series(1, columns) AS a, generate_series(a + 1, columns) AS b,
               ceil((columns + 1) / sqrt(2 * parts)) AS size, CAST(size AS int) AS side) AS pairs
    WHERE run = part
$$;

-- The pairs of a scan, in no order. Their first and second are places in `columns`.
CREATE FUNCTION pgdep._scan_pairs(
    request pgdep._request, columns pgdep._column[], kept_cells int DEFAULT 0,
    part int DEFAULT 1, parts int DEFAULT 1
) RETURNS SETOF pgdep._pair
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pgdep._measure_pairs(request, columns, firsts, seconds, kept_cells)
    FROM pgdep._all_pairs(cardinality(columns), part, parts)
$$;

-- A count table that a scan has kept. first and second are places among its columns.
CREATE TYPE pgdep._kept_table AS (first int, second int, cells pgdep._cells);

-- The whole of a scan, or one part: the columns wanted, both tested rows of each pair in no
-- order, and the count tables of up to kept_cells cells.
CREATE FUNCTION pgdep._scan(
    request pgdep._request, wanted text[], kept_cells int, part int DEFAULT 1, parts int DEFAULT 1,
    OUT columns pgdep._column[], OUT results pgdep.dependency[], OUT tables pgdep._kept_table[]
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pair pgdep._pair;
    to_retest pgdep._pair[] := '{}'::pgdep._pair[];
BEGIN
    IF (part BETWEEN 1 AND parts) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('there is no part %s of %s', part, parts),
                              'Number the parts from 1 to parts.');
    END IF;
    columns := pgdep._scanned_columns(request, wanted);
    request := pgdep._with_estimate(request, ARRAY(SELECT name FROM unnest(columns)));
    results := '{}';
    -- A whole pair is large, so only those that need it wait for their retests.
    FOR pair IN SELECT * FROM pgdep._scan_pairs(request, columns, kept_cells, part, parts) LOOP
        IF (pair.cells).n IS NOT NULL THEN
            tables := array_append(
                tables, ROW(pair.first, pair.second, pair.cells)::pgdep._kept_table);
            pair.cells := NULL;
        END IF;
        IF pgdep._may_be_retested(request.unit, (pair.forward).p_value, (pair.backward).p_value)
        THEN
            to_retest := array_append(to_retest, pair);
        ELSE
            results := array_append(results, pair.forward);
            results := array_append(results, pair.backward);
        END IF;
    END LOOP;
    FOREACH pair IN ARRAY pgdep._with_units(request, columns, to_retest) LOOP
        results := array_append(results, pair.forward);
        results := array_append(results, pair.backward);
    END LOOP;
END
$$;

-- Results in a scan's order, with their q-values.
CREATE FUNCTION pgdep._ranked(results pgdep.dependency[]) RETURNS SETOF pgdep.dependency
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB'
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    q_values CONSTANT float8[] := pgdep._q_values(ARRAY(
        SELECT CASE status WHEN 'ok' THEN p_value END FROM unnest(results)));
    place int;
    result pgdep.dependency;
BEGIN
    FOR place IN
        SELECT ordinality FROM unnest(results) WITH ORDINALITY
        -- Rounded, so that rows that tie do not swap with the order of a sum.
        ORDER BY status <> 'ok', round(strength * 1e12) DESC NULLS LAST,
                 x COLLATE "C", y COLLATE "C"
    LOOP
        result := results[place];
        result.q_value := q_values[place];
        RETURN NEXT result;
    END LOOP;
END
$$;
