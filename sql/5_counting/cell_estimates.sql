-- Estimates how many combinations of some columns occur, without holding them.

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
