-- Chooses how each pair is counted.
-- Estimates decide the time taken, never the answer.

-- The rows that bitmaps count at a time: few enough to stay in the processor's cache.
CREATE FUNCTION pgdep._chunk_rows() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 40000;

-- The most rows that a tile holds at a time.
CREATE FUNCTION pgdep._tile_rows() RETURNS int LANGUAGE sql IMMUTABLE RETURN 2000000;

-- The most words that workers are handed. They pass through shared memory, of which a container
-- may have only 64 MB.
CREATE FUNCTION pgdep._most_shared_words() RETURNS int
LANGUAGE sql IMMUTABLE AS $$
    SELECT pgdep._tile_rows()
$$;

-- With fewer pairs than this, a survey would cost more than it saves.
CREATE FUNCTION pgdep._is_worth_coding(request pgdep._request, pairs int) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT pairs >= 3 AND request.kind IN ('table', 'view')
$$;

-- The quickest way to count each pair: bitmaps, grouped, or a tile's hash, sort or ranges.
-- Costs are measured seconds of one processor, without those of reading the rows.
CREATE FUNCTION pgdep._ways(
    request pgdep._request, levels float8[], are_ranked boolean[], firsts int[], seconds int[],
    strata float8
) RETURNS TABLE (
    place bigint, a int, b int, anchor int, partner int, way text, possible float8, cells float8,
    cost float8
) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    most_tile_cells CONSTANT int := 10000000;
    total CONSTANT float8 := greatest(1, request.estimated_rows);
    chunks CONSTANT float8 := ceil(total / pgdep._tile_rows());
    is_weighted CONSTANT boolean := request.weight IS NOT NULL;
    -- A pair in a tile has its columns read once more.
    tile_premium CONSTANT float8 := 2e-8 * total;
BEGIN
    RETURN QUERY
    WITH anchored AS (
        SELECT place, a, b, anchor, a + b - anchor AS partner, are_ranked[anchor] AS is_ranked,
               levels[anchor] * strata AS height, levels[a + b - anchor] AS width
        FROM unnest(firsts, seconds) WITH ORDINALITY AS pairs (a, b, place), LATERAL (
            SELECT CASE WHEN (are_ranked[a], levels[a], a) > (are_ranked[b], levels[b], b)
                        THEN a ELSE b END) AS larger (anchor)
    ), sized AS (
        -- Uneven levels leave many of the possible cells empty.
        SELECT *, height * width AS possible, 1 / (1 / total + 1.3 / (height * width)) AS cells,
               total + 32 * height * chunks AS padded
        FROM anchored
    ), priced AS (
        SELECT *, CASE WHEN request.given = '{}' AND NOT (is_weighted OR is_ranked)
                       THEN (height - 0.5) * (width - 0.5) * (1.2e-10 * total + 2.5e-7) END
                      AS by_bitmaps,
               tile_premium + 4e-5 + 1.3e-7 * total + 2.2e-7 * cells AS by_hash,
               CASE WHEN NOT is_weighted
                    THEN tile_premium + 4e-5 + 2.1e-7 * total + 6e-8 * cells END AS by_sort,
               CASE WHEN NOT (is_weighted OR is_ranked) AND padded < 4 * total + 1e4
                    THEN tile_premium + 6e-5 + 5e-8 * cells
                         + width * (3e-10 * padded + 1.8e-7 * height * chunks) END AS by_ranges,
               3e-4 + 2.3e-7 * total + 1.5e-7 * padded + 8e-6 * height * chunks AS ordering_a_word
        FROM sized
    ), shared AS (
        -- An anchor's rows are ordered once for each word of partners, if that pays.
        SELECT *, sum(gain) OVER same > ordering_a_word * ceil(sum(bits) OVER same / 60)
                  AND gain > 0 AS has_ranges,
               ordering_a_word * ceil(sum(bits) OVER same / 60)
               / nullif(count(bits) OVER same, 0) AS ordering
        FROM (SELECT *, CASE WHEN gain > 0 THEN ceil(ln(width + 1) / ln(2::float8)) END AS bits
              FROM priced, LATERAL (
                  SELECT greatest(0, least(by_bitmaps, by_hash, by_sort) - by_ranges)
              ) AS saving (gain)) AS gaining
        WINDOW same AS (PARTITION BY anchor)
    )
    SELECT place, a, b, anchor, partner, way, possible, cells,
           CASE way WHEN 'grouped' THEN 2.5e-7 * total + 2e-6 * cells
                    WHEN 'ranges' THEN by_ranges + ordering
                    ELSE least(by_bitmaps, by_hash, by_sort) END
    FROM shared, LATERAL (SELECT CASE
        -- A stratum and the anchor's code must fit in an int.
        WHEN possible IS NULL OR cells > most_tile_cells
             OR strata * CASE WHEN is_ranked THEN pgdep._ranked_null() ELSE levels[anchor] END
                > 2 ^ 28 THEN 'grouped'
        WHEN has_ranges THEN 'ranges'
        WHEN by_bitmaps < least(by_hash, by_sort) THEN 'bitmaps'
        WHEN by_sort < by_hash THEN 'sort'
        ELSE 'hash' END) AS chosen (way);
END
$$;
