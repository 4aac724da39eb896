-- Gives the dependency rows of one pair or many, tested by rows.

-- Two columns, by their places in an array of _column, measured both ways.
CREATE TYPE pgdep._pair AS (
    first int,
    second int,
    forward pgdep.dependency,
    backward pgdep.dependency,
    cells pgdep._cells,
    sums pgdep._both_sums
);

CREATE FUNCTION pgdep._named_pair(
    request pgdep._request, first int, second int, x pgdep._column, y pgdep._column,
    counted pgdep._counted, OUT pair pgdep._pair
) LANGUAGE plpgsql STABLE AS $$
BEGIN
    pair.first := first;
    pair.second := second;
    IF counted.id IS NULL THEN
        pair.forward := pgdep._unsupported(request, x, y);
        pair.backward := pgdep._unsupported(request, y, x);
    ELSE
        pair.forward := pgdep._named(counted.forward, request, x, y);
        pair.backward := pgdep._named(counted.backward, request, y, x);
        pair.cells := counted.cells;
        pair.sums := counted.sums;
    END IF;
END
$$;

-- The count table of the columns at two places, measured both ways and named.
CREATE FUNCTION pgdep._measured_pair(
    request pgdep._request, columns pgdep._column[], first int, second int, cells pgdep._cells
) RETURNS pgdep._pair
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB' AS $$
DECLARE
    counted CONSTANT pgdep._counted :=
        pgdep._as_wanted(0, cells, 'measures', request.drop_nulls, 0);
BEGIN
    RETURN pgdep._named_pair(request, first, second, columns[first], columns[second], counted);
END
$$;

-- The jobs for some pairs of places, given request.given, whose columns join the others. A job's id
-- is its place among the pairs. Pairs that cannot be counted have none.
CREATE FUNCTION pgdep._pair_jobs(
    request pgdep._request, INOUT columns pgdep._column[], firsts int[], seconds int[],
    OUT jobs pgdep._job[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    unsupported CONSTANT int[] :=
        array_positions(ARRAY(SELECT kind FROM unnest(columns)), 'unsupported');
    given CONSTANT int[] :=
        ARRAY(SELECT cardinality(columns) + generate_subscripts(request.given, 1));
BEGIN
    jobs := ARRAY(SELECT ROW(id, a, b, given)::pgdep._job
                  FROM unnest(firsts, seconds) WITH ORDINALITY AS pairs (a, b, id)
                  WHERE NOT ARRAY[a, b] && unsupported);
    IF jobs <> '{}' THEN
        columns := columns || pgdep._countable_columns(request, request.given);
    END IF;
END
$$;

-- Each pair of places, measured and named. Its count table is returned too, with its labels, if it
-- has at most kept_cells cells and neither column is a key. coded is as in _count.
CREATE FUNCTION pgdep._measure_pairs(
    request pgdep._request, columns pgdep._column[], firsts int[], seconds int[],
    kept_cells int DEFAULT 0, coded pgdep._coded_rows DEFAULT NULL
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' AS $$
DECLARE
    planned CONSTANT record := pgdep._pair_jobs(request, columns, firsts, seconds);
    is_counted boolean[];
    counted pgdep._counted;
BEGIN
    FOR counted IN
        SELECT *
        FROM pgdep._count(request, planned.columns, planned.jobs, 'measures', kept_cells, coded)
    LOOP
        is_counted[counted.id] := true;
        RETURN NEXT pgdep._named_pair(
            request, firsts[counted.id], seconds[counted.id], columns[firsts[counted.id]],
            columns[seconds[counted.id]], counted);
    END LOOP;
    RETURN QUERY
    SELECT pair.* FROM unnest(firsts, seconds) WITH ORDINALITY AS pairs (a, b, id),
         pgdep._named_pair(request, a, b, columns[a], columns[b], NULL) AS pair
    WHERE is_counted[id] IS NULL;
END
$$;
