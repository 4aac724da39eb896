-- Gives the dependency rows of one pair or many, tested by rows.

-- x predicting y in a count table of theirs.
CREATE FUNCTION pgdep._measured(
    request pgdep._request, x pgdep._column, y pgdep._column, cells pgdep._cells
) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN pgdep._named((pgdep._evaluate(cells, request.drop_nulls)).forward, request, x, y);
END
$$;

-- The count table of the columns at two places, measured both ways and named.
CREATE FUNCTION pgdep._measured_pair(
    request pgdep._request, columns pgdep._column[], first int, second int, cells pgdep._cells
) RETURNS pgdep._pair
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pair pgdep._pair := pgdep._evaluated_pair(request.drop_nulls, first, second, cells, 0);
BEGIN
    pair.forward := pgdep._named(pair.forward, request, columns[first], columns[second]);
    pair.backward := pgdep._named(pair.backward, request, columns[second], columns[first]);
    RETURN pair;
END
$$;

-- What _count_pairs gives, with names, and with the pairs that cannot be counted.
CREATE FUNCTION pgdep._measure_pairs(
    request pgdep._request, columns pgdep._column[], firsts int[], seconds int[],
    kept_cells int DEFAULT 0
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' AS $$
DECLARE
    unsupported CONSTANT int[] :=
        array_positions(ARRAY(SELECT kind FROM unnest(columns)), 'unsupported');
    pair pgdep._pair;
BEGIN
    RETURN QUERY
    SELECT a, b, pgdep._unsupported(request, columns[a], columns[b]),
           pgdep._unsupported(request, columns[b], columns[a]), NULL::pgdep._cells
    FROM unnest(firsts, seconds) AS pairs (a, b) WHERE ARRAY[a, b] && unsupported;
    SELECT array_agg(a), array_agg(b) INTO firsts, seconds
    FROM unnest(firsts, seconds) AS pairs (a, b) WHERE NOT ARRAY[a, b] && unsupported;

    FOR pair IN SELECT * FROM pgdep._count_pairs(request, columns, firsts, seconds, kept_cells) LOOP
        RETURN NEXT ROW(
            pair.first, pair.second,
            pgdep._named(pair.forward, request, columns[pair.first], columns[pair.second]),
            pgdep._named(pair.backward, request, columns[pair.second], columns[pair.first]),
            pair.cells);
    END LOOP;
END
$$;
