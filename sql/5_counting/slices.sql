-- Reads the rows several times, a slice at a time, where all their groups would not fit in memory.
-- That spares the temporary files of a sort or a hash table, which could outgrow the table.

-- The combinations of some columns that the shards would send, or 0 if their levels are few. It is
-- over `most` only if those of one shard are.
CREATE FUNCTION pgdep._cells_of_shards(
    request pgdep._request, columns pgdep._column[], most int, few int
) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_sent CONSTANT bigint := most::bigint * (SELECT count(*) FROM pgdep._parts(request.source));
BEGIN
    IF (SELECT sum(ln(1 + coalesce(cardinality(labels), levels, few))) FROM unnest(columns))
       <= ln(few) THEN
        RETURN 0;
    ELSIF (pgdep._with_estimate(request, '{}')).estimated_rows <= few THEN
        RETURN 0;
    END IF;
    RETURN (SELECT CASE WHEN n > most_sent THEN n ELSE least(n, most) END FROM pgdep._read(
        request, format('SELECT count(*) FROM (%s LIMIT %s) AS sent',
                        pgdep._groups_of_shards(request, columns), most_sent + 1))
        AS probe (n bigint));
END
$$;

-- About how many combinations of some columns occur, or 0 if a glimpse shows that they are few.
-- It stops reading once they are over `most`.
CREATE FUNCTION pgdep._cells_that_occur(
    request pgdep._request, columns pgdep._column[], most int, few int DEFAULT pgdep._many_cells()
) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Only these are held. Their hashes choose them, so the order of the rows cannot mislead.
    one_in CONSTANT int := 1 + most / 200000;
    hash CONSTANT text := (
        SELECT format('hash_record_extended(ROW(%s), 0)', string_agg(format(
            CASE WHEN kind IN ('boolean', 'integer', 'binned') THEN '%s'
                 ELSE '(%s)::text COLLATE "C"' END, level), ', '))
        FROM unnest(columns));
    new_share float8;
BEGIN
    IF request.kind = 'stand_in' OR cardinality(columns) = 0 THEN
        RETURN 0;
    ELSIF request.kind = 'shards' THEN
        RETURN pgdep._cells_of_shards(request, columns, most, few);
    END IF;
    request := pgdep._with_estimate(request, '{}');
    IF request.estimated_rows <= few THEN
        RETURN 0;
    END IF;
    -- New cells come no more often later than in the second half of the glimpse.
    SELECT share INTO new_share FROM pgdep._read(request, format($sql$
        SELECT sum((first > n / 2)::int) * 2::float8 / max(n)
        FROM (SELECT min(turn) AS first, max(max(turn)) OVER () AS n
              FROM (SELECT hash, row_number() OVER () AS turn FROM (SELECT %s AS hash %s) AS seen)
                  AS numbered GROUP BY hash) AS cells$sql$, hash, pgdep._glimpse(request, 4000)))
        AS glimpse (share float8);
    IF new_share * request.estimated_rows <= few THEN
        RETURN 0;
    END IF;
    -- Unlike DISTINCT, a recursive UNION gives each value as it finds it.
    RETURN (SELECT n * one_in FROM pgdep._read(request, format($sql$
        WITH RECURSIVE "pgdep cells" AS (
            SELECT hash FROM (SELECT %s AS hash %s OFFSET 0) AS hashed WHERE hash %% %s = 0
            UNION TABLE "pgdep cells"
        ) SELECT count(*) FROM (TABLE "pgdep cells" LIMIT %s) AS found$sql$,
        hash, pgdep._rows_from(request), one_in, most / one_in + 1)) AS probe (n bigint));
END
$$;

CREATE FUNCTION pgdep._is_hashable(type text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF type IS NULL THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT hash_array(ARRAY[NULL::%s])', type);
    RETURN true;
EXCEPTION WHEN undefined_function OR insufficient_privilege THEN
    RETURN false;
END
$$;

-- SQL for a number that a column's equal values share. It is NULL where they are.
CREATE FUNCTION pgdep._value_hash(one pgdep._column) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(CASE
        WHEN one.kind = 'boolean' THEN '%s::int'
        WHEN one.kind IN ('integer', 'binned') THEN 'hashint8(%s)'
        WHEN one.kind = 'text' OR one.type IN ('bit', 'bit varying')
            THEN 'hashtext(%s::text COLLATE "C")'
        WHEN one.type = 'money' THEN 'hash_numeric(%s::numeric)'
        WHEN one.kind = 'continuous' OR pgdep._is_hashable(one.type)
            THEN 'CASE num_nulls(%1$s) WHEN 0 THEN hash_array(ARRAY[%1$s]) END'
        ELSE 'nullif(num_nulls(%s), 1)' END, one.level)
$$;

-- The same in a form that a shard is sent, and works out alike whatever its encoding.
CREATE FUNCTION pgdep._sendable_hash(one pgdep._column) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN one.kind = 'text'
            THEN format($sql$hashtext(regexp_replace(%s, '[^ -~]', '', 'g'))$sql$, one.level)
        WHEN one.kind <> 'other' OR one.type IN ('uuid', 'numeric') THEN pgdep._value_hash(one)
        ELSE '0' END
$$;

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
    request := pgdep._with_estimate(request, '{}');
    IF request.estimated_rows <= a_slice THEN
        RETURN 1;
    ELSIF cardinality(columns) = 1 AND columns[1].levels IS NOT NULL THEN
        RETURN pgdep._slices(
            request, coalesce(cardinality(columns[1].labels), columns[1].levels), a_slice);
    END IF;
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
        SELECT string_agg(pgdep._coalesce(request, CASE request.kind
                              WHEN 'shards' THEN pgdep._sendable_hash(columns[place])
                              ELSE pgdep._value_hash(columns[place]) END, 0)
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
