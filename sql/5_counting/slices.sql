-- Reads the rows several times, a slice at a time, where all their groups would not fit in memory.
-- That spares the temporary files of a sort or a hash table, which could outgrow the table.

-- How many slices so many groups take.
CREATE FUNCTION pgdep._slices(request pgdep._request, groups float8, a_slice float8) RETURNS int
LANGUAGE sql STABLE AS $$
    -- _is_in_slice has 15 bits of a hash.
    SELECT CASE request.kind WHEN 'stand_in' THEN 1 ELSE least(2 ^ 15, greatest(
        1, ceil(groups / a_slice / pgdep._memory_factor(request.work_mem)))) END
$$;

-- The same for the groups of some columns.
CREATE FUNCTION pgdep._slices_for(
    request pgdep._request, columns pgdep._column[], a_slice int DEFAULT pgdep._many_cells()
) RETURNS int
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF request.estimated_rows <= a_slice OR request.kind = 'stand_in' THEN
        RETURN 1;
    ELSIF cardinality(columns) = 1 AND columns[1].levels IS NOT NULL THEN
        RETURN pgdep._slices(
            request, coalesce(cardinality(columns[1].labels), columns[1].levels), a_slice);
    END IF;
    request := pgdep._with_estimate(request, '{}');
    RETURN pgdep._slices(request, pgdep._cells_that_occur(
        request, columns, least(2e9, greatest(2e7, request.estimated_rows))::int, a_slice),
        a_slice);
END
$$;

-- SQL for whether a row is in the current slice of _slice_by_slice. Rows that agree in these
-- columns share a slice, which is the last if all are NULL or there are none.
CREATE FUNCTION pgdep._is_in_slice(request pgdep._request, columns pgdep._column[], slices int)
RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    hashes CONSTANT text := (
        SELECT string_agg(pgdep._slicing_hash(request, columns[place])
                          || coalesce(' * ' || nullif(place, 1) || '::bigint', ''), ' + ')
        FROM generate_subscripts(columns, 1) AS place WHERE slices > 1);
BEGIN
    -- The planner would take a bare = to leave very few rows. Hash joins use the lowest bits.
    RETURN CASE slices WHEN 1 THEN 'true' ELSE format(
        'CASE WHEN ((%2$s) >> 16 & 32767) %% %1$s = %1$s - "pgdep slice" THEN true ELSE false END',
        slices, coalesce(hashes, '0')) END;
END
$$;

CREATE FUNCTION pgdep._in_slice(request pgdep._request, columns pgdep._column[], slices int)
RETURNS pgdep._request
LANGUAGE sql STABLE AS $$
    SELECT CASE slices WHEN 1 THEN request
                ELSE pgdep._where(request, pgdep._is_in_slice(request, columns, slices)) END
$$;

-- The rows of a query for each slice in turn, with "pgdep slice" last.
CREATE FUNCTION pgdep._slice_by_slice(query text, slices int) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    -- The planner takes the slices to be many, and so never hashes them for a join.
    SELECT CASE slices WHEN 1 THEN format('SELECT *, 1::bigint AS "pgdep slice" FROM (%s) AS whole',
                                          query)
        ELSE format($sql$
            SELECT sliced.*, "pgdep slice"
            FROM generate_series(1, (SELECT %s::bigint)) AS "pgdep slice",
                 LATERAL (%s OFFSET 0) AS sliced$sql$, slices, query) END
$$;

-- What _group_query gives, from as many slices as the groups take.
CREATE FUNCTION pgdep._sliced_groups(request pgdep._request, columns pgdep._column[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._slice_by_slice(
        pgdep._group_query(pgdep._in_slice(request, columns, slices), columns), slices)
    FROM pgdep._slices_for(request, columns) AS slices
$$;
