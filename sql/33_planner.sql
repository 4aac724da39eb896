-- Chooses a counting method for each pair, and groups the pairs into steps.
-- Estimates decide the time taken, never the answer.

-- One pass over the rows. The tiles that are shared take them from one copy in memory.
-- cost is in seconds of one processor, and so is measuring_cost.
CREATE TYPE pgdep._pass AS (
    method text, firsts int[], seconds int[], anchors int[], ways text[], is_shared boolean,
    cost float8, measuring_cost float8
);

-- The rows that bitmaps count at a time: few enough to stay in the processor's cache.
CREATE FUNCTION pgdep._chunk_rows() RETURNS int LANGUAGE sql IMMUTABLE RETURN 40000;

-- The most rows that a tile holds at a time, and the most words that tiles share. These pass
-- through shared memory, of which a container may have only 64 MB.
CREATE FUNCTION pgdep._tile_rows() RETURNS int LANGUAGE sql IMMUTABLE RETURN 2000000;

-- How many processes share a request's passes.
CREATE FUNCTION pgdep._processes(request pgdep._request) RETURNS int
LANGUAGE sql STABLE AS $$
    SELECT greatest(1, current_setting('max_parallel_workers_per_gather')::int
                       * request.parallel_safe::int)
$$;

-- With fewer pairs than this, a survey would cost more than it saves.
CREATE FUNCTION pgdep._is_worth_coding(request pgdep._request, pairs int) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT pairs >= 3 AND NOT request.is_remote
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

-- The codes that a ranked column is expected to use, if its values are equally likely.
CREATE FUNCTION pgdep._ranked_levels(request pgdep._request, likely_levels float8) RETURNS float8
LANGUAGE sql STABLE AS $$
    SELECT 1 + likely_levels * (1 - exp(-rate) * (1 + rate * pgdep._pools_singles(request)::int))
    FROM least(50, request.estimated_rows / likely_levels) AS rate
$$;

-- The part of a word that a column takes, with its share of the bits that are left over.
CREATE FUNCTION pgdep._word_share(levels int) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(pgdep._code_bits(levels) / 56::float8, 1)
$$;

CREATE FUNCTION pgdep._sum_at(terms float8[], places int[]) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT sum(terms[place]) FROM (SELECT DISTINCT unnest(places)) AS used (place)
$$;

CREATE FUNCTION pgdep._passes(
    request pgdep._request, codings pgdep._coding[], firsts int[], seconds int[], given int[]
) RETURNS SETOF pgdep._pass
LANGUAGE plpgsql STABLE SET enable_nestloop = off AS $$
DECLARE
    cell_cost CONSTANT float8 := 7e-7;
    pair_cost CONSTANT float8 := 2.5e-4;
    most_bitmap_cells CONSTANT int := 2000000;
    total CONSTANT float8 := greatest(1, request.estimated_rows);
    processes CONSTANT int := pgdep._processes(request);
    levels float8[];
    are_ranked boolean[];
    reading_costs float8[];
    word_shares float8[];
    strata float8;
BEGIN
    SELECT array_agg(CASE state WHEN 'ranked' THEN pgdep._ranked_levels(request, likely_levels)
                                ELSE coding.levels END),
           array_agg(state IS NOT DISTINCT FROM 'ranked'),
           array_agg(2e-4 + total * CASE state WHEN 'ranked' THEN 1e-6 ELSE 7e-8 END),
           array_agg(pgdep._word_share(coding.levels))
    INTO levels, are_ranked, reading_costs, word_shares FROM unnest(codings) AS coding;
    SELECT exp(least(100, coalesce(sum(ln(coalesce(levels[place], 1e10))), 0))) INTO strata
    FROM unnest(given) AS place;

    RETURN QUERY
    WITH chosen AS (
        SELECT *, CASE WHEN way IN ('bitmaps', 'grouped') THEN way ELSE 'tiles' END AS method,
               pair_cost + coalesce(cells, total) * cell_cost AS measuring_cost
        FROM pgdep._ways(request, levels, are_ranked, firsts, seconds, strata)
    ), methods AS (
        SELECT *, CASE WHEN is_shared THEN 5e-3 + 5e-4 * columns + 2e-8 * total * words
                       ELSE reading END AS overhead
        FROM (SELECT method, sum(cost + measuring_cost) AS work, sum(possible) AS all_possible,
                     count(*) AS pairs, count(DISTINCT partner) AS columns,
                     pgdep._sum_at(reading_costs, array_agg(a) || array_agg(b)) AS reading,
                     ceil(pgdep._sum_at(word_shares, array_agg(a) || array_agg(b)))
                     + sign(cardinality(given)) + (request.weight IS NOT NULL)::int AS words
              FROM chosen GROUP BY method) AS summed,
             LATERAL (SELECT method = 'tiles' AND total * words <= pgdep._tile_rows())
                 AS fitting (is_shared)
    ), ordered AS (
        -- A tile takes an anchor's pairs together, small tables first, with a block of partners.
        -- The pairs that use its ranges are one task.
        SELECT *, CASE method WHEN 'tiles' THEN rank() OVER (
            ORDER BY partner / 100, levels[anchor], anchor,
                     CASE way WHEN 'ranges' THEN 0 ELSE levels[partner] + partner / 2e3 END
        ) ELSE place END AS task
        FROM chosen
    ), numbered AS (
        SELECT *, CASE method
            WHEN 'grouped' THEN place
            -- One chunk of rows cannot be shared out, so its pairs are.
            WHEN 'bitmaps' THEN ceil(sum(possible) OVER so_far / least(
                most_bitmap_cells,
                CASE WHEN total <= pgdep._chunk_rows()
                     THEN all_possible / least(2 * processes, ceil(sqrt(pairs) / 8)) END
            ) - 1e-6)
            -- Each process gets equal tiles: several, if another costs little.
            ELSE ceil((sum(cost + measuring_cost) OVER so_far
                       - sum(cost + measuring_cost) OVER (so_far RANGE CURRENT ROW) / 2) / work
                      * processes * least(CASE WHEN is_shared THEN 4 END,
                                          ceil(work / (10 * processes * overhead)))) END AS step
        FROM ordered JOIN methods USING (method)
        WINDOW so_far AS (PARTITION BY method ORDER BY task)
    )
    SELECT method, array_agg(a), array_agg(b), array_agg(anchor), array_agg(way), is_shared,
           coalesce(sum(cost), 2.5e-6 * total) + CASE
               WHEN method = 'grouped' THEN 0
               WHEN is_shared THEN min(overhead) + min(reading) * sum(cost) / min(work)
               ELSE pgdep._sum_at(reading_costs, array_agg(a) || array_agg(b)) END AS counting,
           sum(measuring_cost)
    FROM (SELECT * FROM numbered
          ORDER BY method, step, is_shared, task, levels[partner], partner) AS in_turn
    GROUP BY method, step, is_shared
    ORDER BY coalesce(sum(cost), total) + sum(measuring_cost) DESC;
END
$$;
