-- Chooses how each job is counted: the quickest way of those that fit in memory.

-- The codes that a ranked column is expected to use, if its values are equally likely.
CREATE FUNCTION pgdep._ranked_levels(request pgdep._request, likely_levels float8) RETURNS float8
LANGUAGE sql STABLE AS $$
    SELECT 1 + likely_levels * (1 - exp(-rate) * (1 + rate * pgdep._pools_singles(request)::int))
    FROM least(50, request.estimated_rows / likely_levels) AS rate
$$;

-- A job's table has `height` rows, for its anchor's levels in all strata, and `width` columns. cost
-- is without that of reading the rows, and bytes is what its pass holds for it.
CREATE FUNCTION pgdep._ways(request pgdep._request, codings pgdep._coding[], jobs pgdep._job[])
RETURNS TABLE (
    id int, x int, given int[], anchor int, partner int, way text, height float8, width float8,
    cells float8, cost float8, bytes float8
) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    -- A target that all jobs share is their anchor, unless the other column has more levels.
    most_partner_levels CONSTANT int := 64;
    target CONSTANT int := (SELECT min(y) FROM unnest(jobs) HAVING min(y) = max(y));
    total CONSTANT float8 := greatest(1, request.estimated_rows);
    chunks CONSTANT float8 := ceil(total / pgdep._most_words());
    by_and CONSTANT float8 :=
        pgdep._cost('bitmap cell') + pgdep._cost('bitmap cell, each row') * total;
    a_cell CONSTANT float8 := coalesce((
        SELECT pgdep._cost('bitmap cell') + pgdep._cost('pgvector cell, each row') * total
        FROM pgdep._read(request, 'SELECT pgdep._has_distance()') AS probe (has_it boolean)
        WHERE has_it), by_and);
    levels float8[];
    bits int[];
    are_ranked boolean[];
BEGIN
    SELECT array_agg(CASE state WHEN 'ranked' THEN pgdep._ranked_levels(request, likely_levels)
                                ELSE coding.levels END),
           array_agg(pgdep._code_bits(coding)), array_agg(state IS NOT DISTINCT FROM 'ranked')
    INTO levels, bits, are_ranked FROM unnest(codings) AS coding;

    RETURN QUERY
    WITH anchored AS (
        SELECT id, x, given, anchor, x + y - anchor AS partner, levels[anchor] * strata AS height,
               levels[x + y - anchor] AS width,
               request.weight IS NULL AND NOT are_ranked[anchor] AS has_bitmaps,
               -- A stratum's number must fit in an int, and all codes in a word.
               strata < 2 ^ 30 AND given_bits + bits[x] + bits[y] <= 63 AS has_codes
        FROM unnest(jobs), LATERAL (
            SELECT exp(least(100, coalesce(sum(ln(coalesce(levels[place], 1e10))), 0))),
                   coalesce(sum(bits[place]), 0)
            FROM unnest(given) AS place) AS divided (strata, given_bits), LATERAL (
            SELECT CASE WHEN y = target AND levels[x] <= most_partner_levels AND NOT are_ranked[x]
                             OR (are_ranked[x], levels[x], x) < (are_ranked[y], levels[y], y)
                        THEN y ELSE x END) AS chosen (anchor)
    ), sized AS MATERIALIZED (
        -- Uneven levels leave many of the possible cells empty. Ranges are padded to 64 rows.
        SELECT *, coalesce(1 / (1 / total + 1.3 / (height * width)), total) AS cells,
               total + 32 * least(height * chunks, total) AS padded
        FROM anchored
    ), priced AS MATERIALIZED (
        SELECT *,
            CASE WHEN has_bitmaps AND height * least(total, pgdep._most_bitmap_rows())
                                      <= pgdep._most_bits()
                      AND height * width * 64 <= pgdep._most_pass_bytes()
                 THEN (height - 0.5) * ((width - 0.5) * a_cell + sign(cardinality(given)) * by_and)
                      -- An anchor's jobs share the making of its bitmaps.
                      + 4 * levels[anchor] * by_and / count(*) OVER (PARTITION BY anchor)
            END AS by_bitmaps,
            adding + chunks * (pgdep._cost('hash a job') + pgdep._cost('hash a cell') * cells)
                   + pgdep._cost('hash a row') * total AS by_hash,
            CASE WHEN has_bitmaps AND padded < 3 * total + 1e4
                      AND width * padded / chunks <= pgdep._most_bits()
                 THEN adding + chunks * pgdep._cost('range a job')
                      + width * (pgdep._cost('range bitmap, each row') * padded
                                 + pgdep._cost('range cell') * height * chunks) END AS by_ranges,
            chunks * (pgdep._cost('order a word') + pgdep._cost('order a level') * height)
                + pgdep._cost('order a row') * total
                + pgdep._cost('transpose a word') * padded AS ordering_a_word,
            pgdep._cost('group a row') * total * (1 + cardinality(given) / 2::float8)
                + pgdep._cost('group a cell') * cells AS by_grouping
        FROM sized, LATERAL (SELECT pgdep._cost('add a cell') * 2 * cells * (chunks - 1))
            AS over_chunks (adding)
    ), shared AS (
        -- An anchor's rows are ordered once for each word of partners, if that pays.
        SELECT *, ceil(sum(bits[partner]) FILTER (WHERE gain > 0) OVER same / 60::float8)
                  * ordering_a_word * gain / nullif(sum(gain) OVER same, 0) AS ordering
        FROM priced, greatest(0, least(by_bitmaps, by_hash) - by_ranges) AS gain
        WINDOW same AS (PARTITION BY given, anchor)
    )
    SELECT id, x, given, anchor, partner, way, height, width, cells,
           CASE way WHEN 'grouped' THEN by_grouping WHEN 'ranges' THEN by_ranges + ordering
                    ELSE least(by_bitmaps, by_hash) END,
           -- A vector has 8 bytes a cell, and is copied as it is added. A table has 16 or 20.
           2000 + CASE way WHEN 'grouped' THEN 0 WHEN 'bitmaps' THEN 64 * height * width
                           ELSE 20 * least(total, cells * chunks) END
    FROM shared, LATERAL (SELECT CASE
        WHEN has_codes IS NOT TRUE THEN 'grouped'
        WHEN ordering < gain THEN 'ranges'
        WHEN by_bitmaps < by_hash THEN 'bitmaps'
        WHEN chunks > 1 AND by_grouping < by_hash THEN 'grouped'
        ELSE 'hash' END) AS chosen (way);
END
$$;
