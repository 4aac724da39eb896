-- Groups a scan's pairs into passes over the rows, which processes can share evenly.

-- One pass over the rows. The tiles that are shared take them from one copy in memory.
-- cost is in seconds of one processor, and so is measuring_cost.
CREATE TYPE pgdep._pass AS (
    method text, firsts int[], seconds int[], anchors int[], ways text[], is_shared boolean,
    cost float8, measuring_cost float8
);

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
    partners_a_block CONSTANT int := 100;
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
        SELECT *, cost + measuring AS work,
               CASE WHEN way IN ('bitmaps', 'grouped') THEN way ELSE 'tiles' END AS method
        FROM pgdep._ways(request, levels, are_ranked, firsts, seconds, strata),
             LATERAL (SELECT pair_cost + coalesce(cells, total) * cell_cost) AS after (measuring)
    ), methods AS (
        -- Each process gets equal tiles: several, if another one's overhead is small.
        SELECT *, processes * least(CASE WHEN is_shared THEN 4 END,
                                    ceil(all_work / (10 * processes * overhead))) AS tiles
        FROM (SELECT method, sum(work) AS all_work, sum(possible) AS all_possible,
                     count(*) AS pairs, count(DISTINCT partner) AS partners,
                     pgdep._sum_at(reading_costs, array_agg(a) || array_agg(b)) AS reading,
                     total * (ceil(pgdep._sum_at(word_shares, array_agg(a) || array_agg(b)))
                              + sign(cardinality(given)) + num_nonnulls(request.weight)) AS words
              FROM chosen GROUP BY method) AS summed,
             LATERAL (SELECT method = 'tiles' AND words <= pgdep._most_shared_words())
                 AS fit (is_shared),
             LATERAL (SELECT CASE WHEN is_shared THEN 5e-3 + 5e-4 * partners + 2e-8 * words
                                  ELSE reading END) AS extra (overhead)
    ), tasks AS (
        -- The pairs that use an anchor's ranges stay together, up to one process's share.
        SELECT *, CASE WHEN method <> 'tiles' THEN place
                       WHEN way <> 'ranges' THEN row_number() OVER small_first
                       ELSE floor(sum(work) OVER small_first / all_work * processes) - processes
                  END AS task
        FROM chosen JOIN methods USING (method)
        WINDOW small_first AS (PARTITION BY method, anchor, way = 'ranges'
                               ORDER BY levels[partner], partner)
    ), numbered AS (
        SELECT *, CASE method
            WHEN 'grouped' THEN place
            -- One chunk of rows cannot be shared out, so its pairs are.
            WHEN 'bitmaps' THEN ceil(sum(possible) OVER (PARTITION BY method ORDER BY task) / least(
                most_bitmap_cells,
                CASE WHEN total <= pgdep._chunk_rows()
                     THEN all_possible / least(2 * processes, ceil(sqrt(pairs) / 8)) END) - 1e-6)
            ELSE ceil((sum(work) OVER so_far - sum(work) OVER (so_far RANGE CURRENT ROW) / 2)
                      / all_work * tiles) END AS step,
            -- In several chunks, a ranked anchor is quicker alone.
            CASE WHEN are_ranked[anchor] AND words > 2 * pgdep._tile_rows() THEN anchor END AS alone
        FROM tasks
        WINDOW so_far AS (PARTITION BY method
                          ORDER BY partner / partners_a_block, levels[anchor], anchor, task)
    )
    -- Small tables come first, since a column's first table gives its margin.
    SELECT method, array_agg(a), array_agg(b), array_agg(anchor), array_agg(way), is_shared,
           coalesce(sum(cost), 2.5e-6 * total) + CASE
               WHEN method = 'grouped' THEN 0
               WHEN is_shared THEN min(overhead) + min(reading) * sum(work) / min(all_work)
               ELSE pgdep._sum_at(reading_costs, array_agg(a) || array_agg(b)) END,
           sum(measuring)
    FROM (SELECT * FROM numbered
          ORDER BY method, step, alone, is_shared, levels[anchor], anchor, levels[partner], partner
    ) AS in_turn
    GROUP BY method, step, alone, is_shared
    ORDER BY coalesce(sum(work), total) DESC;
END
$$;
