-- Measures, tests and ranks every pair of some columns.

-- One of `parts` equal runs of all pairs. Pairs are in blocks, so a run reads few of the columns.
CREATE FUNCTION pgdep._all_pairs(
    columns int, part int DEFAULT 1, parts int DEFAULT 1, OUT firsts int[], OUT seconds int[]
) LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB' AS $$
    SELECT coalesce(array_agg(a), '{}'), coalesce(array_agg(b), '{}')
    FROM (SELECT a, b, ntile(parts) OVER (ORDER BY a / side, b / side, a, b) AS run
          FROM generate_series(1, columns) AS a, generate_series(a + 1, columns) AS b,
               ceil((columns + 1) / sqrt(2 * parts)) AS size, CAST(size AS int) AS side) AS pairs
    WHERE run = part
$$;

-- One part of all pairs, in blocks whose results fit in memory. Each has the request with its
-- share of the progress.
CREATE FUNCTION pgdep._pair_blocks(whole pgdep._request, columns int, part int, parts int)
RETURNS TABLE (request pgdep._request, firsts int[], seconds int[])
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp SET work_mem = '64MB' AS $$
DECLARE
    blocks int;
BEGIN
    IF (part BETWEEN 1 AND parts) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('there is no part %s of %s', part, parts),
                              'Number the parts from 1 to parts.');
    END IF;
    blocks := 1 + columns * (columns - 1) / 2 / pgdep._most_pairs() / parts;
    request := whole;
    request.progress := 1.0 / blocks;
    FOR block IN (part - 1) * blocks + 1 .. part * blocks LOOP
        SELECT * INTO firsts, seconds FROM pgdep._all_pairs(columns, block, parts * blocks);
        RETURN NEXT;
    END LOOP;
END
$$;

-- The pairs of a scan, in no order. Their first and second are places in `columns`. It has no SET
-- clause, so that it is inlined and holds one block at a time.
CREATE FUNCTION pgdep._scan_pairs(
    whole pgdep._request, columns pgdep._column[], kept_cells int DEFAULT 0
) RETURNS SETOF pgdep._pair
LANGUAGE sql STABLE AS $$
    SELECT pair.* FROM pgdep._pair_blocks(whole, pg_catalog.cardinality(columns), 1, 1),
                       pgdep._measure_pairs(request, columns, firsts, seconds, kept_cells) AS pair
$$;

-- A count table that a scan has kept. first and second are places among its columns.
CREATE TYPE pgdep._kept_table AS (first int, second int, cells pgdep._cells);

-- Both tested rows of some pairs in no order, and their count tables of up to kept_cells cells.
CREATE FUNCTION pgdep._scan_block(
    request pgdep._request, columns pgdep._column[], firsts int[], seconds int[], kept_cells int,
    OUT results pgdep.dependency[], OUT tables pgdep._kept_table[]
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pair pgdep._pair;
    to_retest pgdep._pair[] := '{}'::pgdep._pair[];
BEGIN
    request := pgdep._with_estimate(request, ARRAY(SELECT name FROM unnest(columns)));
    results := '{}';
    -- A whole pair is large, so only those that need it wait for their retests.
    FOR pair IN
        SELECT * FROM pgdep._measure_pairs(request, columns, firsts, seconds, kept_cells)
    LOOP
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

-- The tested rows of one part of a scan, in no order. Like _scan_pairs, it is inlined.
CREATE FUNCTION pgdep._scan_results(whole pgdep._request, wanted text[], part int, parts int)
RETURNS SETOF pgdep.dependency
LANGUAGE sql STABLE AS $$
    SELECT (result).*
    FROM (SELECT pg_catalog.unnest(results)
          FROM pgdep._scanned_columns(whole, wanted) AS columns,
               pgdep._pair_blocks(whole, pg_catalog.cardinality(columns), part, parts),
               pgdep._scan_block(request, columns, firsts, seconds, 0)) AS listed (result)
$$;

-- A whole scan in memory: the columns wanted, and what _scan_block gives.
CREATE FUNCTION pgdep._scan(
    whole pgdep._request, wanted text[], kept_cells int,
    OUT columns pgdep._column[], OUT results pgdep.dependency[], OUT tables pgdep._kept_table[]
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB' AS $$
DECLARE
    width CONSTANT int := cardinality(pgdep._scanned_names(whole, wanted));
    most CONSTANT int := 300 * sqrt(pgdep._memory_factor(whole.work_mem));
BEGIN
    IF width > most THEN
        PERFORM pgdep._refuse(
            format('%s columns are more than the limit of %s for this call', width, most),
            format('Choose some with the columns option, or allow more memory: '
                   'SET work_mem = ''%sMB''.', ceil(64 * (width / 300.0) ^ 2)), '54011');
    END IF;
    columns := pgdep._scanned_columns(whole, wanted);
    SELECT pgdep._concatenated(block.results), pgdep._concatenated(block.tables)
    INTO results, tables
    FROM pgdep._pair_blocks(whole, cardinality(columns), 1, 1),
         pgdep._scan_block(request, columns, firsts, seconds, kept_cells) AS block;
END
$$;
