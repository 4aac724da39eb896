-- Chooses a counting method for each pair, and groups the pairs into steps.
-- Estimates decide the time taken, never the answer.

-- One pass over the rows. cost is in seconds of one processor, and so is measuring_cost.
CREATE TYPE pgdep._pass AS (
    method text, firsts int[], seconds int[], sorted_by int, cost float8, measuring_cost float8
);

-- The rows that bitmaps count at a time: few enough to stay in the processor's cache.
CREATE FUNCTION pgdep._chunk_rows() RETURNS int LANGUAGE sql IMMUTABLE RETURN 40000;

-- With fewer pairs than this, a survey would cost more than it saves.
CREATE FUNCTION pgdep._is_worth_coding(request pgdep._request, pairs int) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT pairs >= 3 AND NOT request.is_remote
$$;

CREATE FUNCTION pgdep._passes(
    request pgdep._request, codings pgdep._coding[], firsts int[], seconds int[], given int[]
) RETURNS SETOF pgdep._pass
LANGUAGE plpgsql STABLE SET enable_nestloop = off AS $$
DECLARE
    -- Seconds for a row, unless named otherwise.
    coding_cost CONSTANT float8 := 6e-8;
    bitmap_cell_cost CONSTANT float8 := 1.2e-10;
    tile_cost CONSTANT float8 := 2e-7;
    grouped_cost CONSTANT float8 := 2.5e-7;
    cell_cost CONSTANT float8 := 1e-6;
    pair_cost CONSTANT float8 := 3e-4;
    -- These bound memory.
    most_bitmap_cells CONSTANT int := 2000000;
    most_tile_cells CONSTANT int := 2000000;
    most_tile_pairs CONSTANT int := 30;
    total CONSTANT float8 := request.estimated_rows;
    levels CONSTANT float8[] := ARRAY(SELECT coding.levels FROM unnest(codings) AS coding);
    strata CONSTANT float8 := (
        SELECT exp(least(100, coalesce(sum(ln(coalesce(levels[place], 1e10))), 0)))
        FROM unnest(given) AS place);
BEGIN
    RETURN QUERY
    WITH sized AS (
        SELECT place, a, b, levels[a] * levels[b] * strata AS possible,
               least(total, levels[a] * levels[b] * strata) AS cells,
               CASE WHEN levels[a] >= levels[b] THEN a ELSE b END AS larger,
               (levels[a] - 0.5) * (levels[b] - 0.5) * (bitmap_cell_cost * total + 2.5e-7)
                   AS bitmap_cost
        FROM unnest(firsts, seconds) WITH ORDINALITY AS pairs (a, b, place)
    ), chosen AS (
        SELECT *, CASE
            WHEN possible IS NULL OR strata > 1e9 OR cells > most_tile_cells THEN 'grouped'
            WHEN given = '{}' AND request.weight IS NULL
                 AND bitmap_cost < tile_cost * greatest(total, 500) THEN 'bitmaps'
            ELSE 'tiles' END AS method,
            -- Big tables would miss the processor's cache, unless rows come in a column's order.
            CASE WHEN cells > 10000 AND total > 100000 THEN larger END AS sorted_by
        FROM sized
    ), numbered AS (
        -- A tile takes neighbouring pairs, which share columns. A small job is still cut in
        -- several, so that workers can share it.
        SELECT *, CASE method
            WHEN 'grouped' THEN place
            WHEN 'bitmaps' THEN ceil(sum(possible) OVER (same ORDER BY place)
                                     / least(most_bitmap_cells, bitmap_cells) - 1e-6)
            ELSE ceil(sum(greatest(
                1.0 / least(most_tile_pairs, tile_pairs), cells / most_tile_cells
            )::numeric) OVER (same ORDER BY a / 5, b / 6, a, b) - 1e-6) END AS step
        FROM (SELECT *, ceil(count(*) OVER alike / 2.0) AS tile_pairs,
                     -- One chunk of rows cannot be shared out, so its pairs are.
                     CASE WHEN total <= pgdep._chunk_rows()
                          THEN sum(possible) OVER alike / ceil(sqrt(count(*) OVER alike) / 8)
                     END AS bitmap_cells
              FROM chosen WINDOW alike AS (PARTITION BY method)) AS counted
        WINDOW same AS (PARTITION BY method, sorted_by)
    )
    SELECT method, array_agg(a ORDER BY place), array_agg(b ORDER BY place), sorted_by,
           CASE method WHEN 'grouped' THEN total * grouped_cost + sum(cells) * cell_cost
           ELSE total * coding_cost * greatest(count(DISTINCT a), count(DISTINCT b))
                + sum(CASE method WHEN 'tiles' THEN total * tile_cost ELSE bitmap_cost END) END,
           sum(pair_cost + cells * cell_cost)
    FROM numbered GROUP BY method, sorted_by, step
    ORDER BY 5 DESC;
END
$$;
