-- Permutes y with ORDER BY random(). What is dealt out to the levels of x is an item: a row's y,
-- or a whole entity. Large arrays are passed one by one, since a record of them would be copied.

-- Copies of items, in the order of the levels that they are dealt to.
CREATE TYPE pgdep._deal AS (levels int[], items int[], copies bigint[]);

-- n times pdep, of a deal that comes in slices. The last level may go on in the next slice.
CREATE TYPE pgdep._deal_score AS (
    score numeric, before_last numeric, last int, last_ys int[], last_counts numeric[]
);

-- In numeric, so that a tie with the observed table is recognised at any size. If items are
-- entities, each has `sizes` rows, in the cells of ys and counts that follow `before`.
CREATE FUNCTION pgdep._with_slice(
    so_far pgdep._deal_score, deal pgdep._deal, before bigint[], sizes bigint[], ys int[],
    counts bigint[]
) RETURNS pgdep._deal_score
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    last CONSTANT int := coalesce(deal.levels[cardinality(deal.levels)], so_far.last);
BEGIN
    WITH dealt (level, item, copies) AS NOT MATERIALIZED (
        SELECT unnest(deal.levels), unnest(deal.items), unnest(deal.copies)
    ), cells AS MATERIALIZED (
        SELECT level, y, sum(n) AS n
        FROM (SELECT so_far.last, unnest(so_far.last_ys), unnest(so_far.last_counts)
              UNION ALL
              SELECT * FROM dealt WHERE sizes IS NULL
              UNION ALL
              SELECT level, ys[cell], round(sum(counts[cell]), 40) / size
              FROM (SELECT level, sizes[item] AS size,
                           generate_series(before[item] + 1, before[item + 1]) AS cell
                    FROM dealt WHERE sizes IS NOT NULL AND copies > 0) AS shares
              GROUP BY 1, 2, size) AS parts (level, y, n)
        GROUP BY level, y
    ), levels AS (
        SELECT level, round(sum(n)) AS size, sum(n * n) AS squares FROM cells GROUP BY level
    ), scores AS (
        SELECT level = last AS is_last, round(sum(squares), 40) / size AS score
        FROM levels GROUP BY 1, size
    )
    SELECT coalesce(so_far.before_last, 0) + coalesce(sum(score), 0),
           coalesce(so_far.before_last, 0) + coalesce(sum(score) FILTER (WHERE NOT is_last), 0),
           last, ARRAY(SELECT y FROM cells WHERE level = last),
           ARRAY(SELECT n FROM cells WHERE level = last)
    INTO so_far FROM scores;
    RETURN so_far;
END
$$;

-- One slice of a permutation. Each item draws a lot among the places of its stratum, and the lots
-- fill each level of x in turn. Those from `low` to `high` are sorted, and follow so many others.
CREATE FUNCTION pgdep._redealt(
    strata int[], items int[], copies bigint[], before_stratum bigint[], before_level bigint[],
    low float8, high float8, INOUT filled bigint, OUT deal pgdep._deal
) LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    -- A WITH query that calls random() would be stored whole.
    SELECT array_agg(level), array_agg(item), array_agg(n), filled + coalesce(sum(n), 0)
    INTO deal.levels, deal.items, deal.copies, filled
    FROM (
        -- Without its subquery, the array would be copied for each item.
        SELECT width_bucket(filled + place - 1, (SELECT before_level)) AS level, item, count(*) AS n
        FROM (SELECT item, row_number() OVER (ORDER BY lot) AS place
              FROM (SELECT item, start + size * random() AS lot
                    FROM (SELECT item, before_stratum[z]::float8 AS start,
                                 (before_stratum[z + 1] - before_stratum[z])::float8 AS size,
                                 generate_series(1, n)
                          FROM (SELECT unnest(strata), unnest(items), unnest(copies))
                              AS cells (z, item, n)) AS each_item) AS lots
              WHERE lot >= low AND lot < high) AS shuffled
        GROUP BY 1, 2 ORDER BY 1) AS cells;
END
$$;

-- Each draw's gain in n * pdep over the observed table, whose cells are those of a _permutable. A
-- draw depends on the seed and its own number alone, so connections can share out a range of them.
CREATE FUNCTION pgdep._shuffled(
    strata int[], xs int[], ys int[], counts bigint[], first_draw int, last_draw int,
    entities int[] DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS TABLE (draw int, gain float8)
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' SET plan_cache_mode = force_generic_plan SET enable_sort = off AS $$
DECLARE
    most_items CONSTANT bigint := 100000000;
    -- Taken from the caller's own sequence, so what follows is as hard to guess as it was.
    resume CONSTANT float8 := 2 * random() - 1;
    items CONSTANT int[] := coalesce(entities, ys);
    -- An entity is dealt with its first cell.
    copies CONSTANT bigint[] := CASE WHEN entities IS NULL THEN counts ELSE ARRAY(
        SELECT (entity IS DISTINCT FROM lag(entity) OVER ())::int::bigint
        FROM (SELECT unnest(entities)) AS cells (entity)) END;
    before CONSTANT bigint[] := pgdep._sums_before(pgdep._level_totals(entities));
    sizes CONSTANT bigint[] := nullif(pgdep._level_totals(entities, counts), '{}');
    before_level CONSTANT bigint[] := pgdep._sums_before(pgdep._level_totals(xs, copies));
    before_stratum CONSTANT bigint[] := pgdep._sums_before(pgdep._level_totals(strata, copies));
    places CONSTANT bigint := before_level[cardinality(before_level)];
    -- A cell of a permuted table takes about four times the memory of a lot.
    slices CONSTANT int := 1 + greatest(places, 4 * least(
        greatest(places, cardinality(counts)),
        (SELECT max(item)::bigint * cardinality(before_level)
         FROM (SELECT unnest(items)) AS cells (item)))) / pgdep._many_cells();
    width CONSTANT int := 1 + coalesce(cardinality(counts), 0) / slices;
    observed pgdep._deal_score;
    permuted pgdep._deal_score;
    dealt record;
BEGIN
    IF places > most_items THEN
        PERFORM pgdep._refuse(
            format('%s rows are more than the limit of %s for shuffling', places, most_items),
            'The permutation test''s method ''margins'' draws the same distribution at any size.',
            '54000');
    END IF;
    FOR upto IN width .. width * slices BY width LOOP
        observed := pgdep._with_slice(
            observed, ROW(xs[upto - width + 1:upto], items[upto - width + 1:upto],
                          copies[upto - width + 1:upto]), before, sizes, ys, counts);
    END LOOP;

    seed := coalesce(seed, random());
    FOR number IN first_draw .. last_draw LOOP
        permuted := NULL;
        SELECT 0::bigint AS filled INTO dealt;
        FOR turn IN 0 .. slices - 1 LOOP
            -- Every slice draws the same lots.
            PERFORM setseed(hashfloat8extended(seed, number) / 2 ^ 63);
            dealt := pgdep._redealt(
                strata, items, copies, before_stratum, before_level,
                turn * (1 + places / slices), (turn + 1) * (1 + places / slices), dealt.filled);
            permuted := pgdep._with_slice(permuted, dealt.deal, before, sizes, ys, counts);
        END LOOP;
        draw := number;
        gain := round(permuted.score - observed.score, 25);
        RETURN NEXT;
        PERFORM pgdep._progress(1::float8 / (last_draw - first_draw + 1));
    END LOOP;
    PERFORM setseed(resume);
EXCEPTION WHEN OTHERS OR query_canceled THEN
    PERFORM setseed(resume);
    RAISE;
END
$$;

-- Measures are the observed ones plus a gain, so that a tie has exactly the observed values.
CREATE FUNCTION pgdep._draws(
    request pgdep._request, x text[], y text, permutations int, seed float8
) RETURNS SETOF pgdep.draw
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    design pgdep._permutable;
BEGIN
    IF (permutations BETWEEN 1 AND 10000000) IS NOT TRUE THEN
        PERFORM pgdep._refuse(
            format('permutations cannot be %s', coalesce(permutations::text, 'NULL')),
            'Give a whole number from 1 to 10,000,000.');
    END IF;
    design := pgdep._requested_design(request, x, y);
    RETURN QUERY
    SELECT draw, CASE WHEN design.n > 0 THEN least(1, design.pdep + gain / design.n) END,
           CASE WHEN design.v > 0 THEN greatest(0, least(1, design.tau + gain / design.v)) END,
           CASE WHEN design.ew > 0 THEN least(1, design.mu + gain / design.ew) END, design.sample
    FROM pgdep._shuffled(design.strata, design.xs, design.ys, design.counts, 1, permutations,
                         design.entities, seed);
END
$$;

CREATE OR REPLACE FUNCTION pgdep.shuffle(
    source regclass, x text[], y text, permutations int DEFAULT 999, seed float8 DEFAULT NULL,
    given text[] DEFAULT NULL, bins jsonb DEFAULT NULL, nulls text DEFAULT 'level',
    weight text DEFAULT NULL, unit text[] DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL
) RETURNS SETOF pgdep.draw
LANGUAGE sql VOLATILE AS $$
    SELECT * FROM pgdep._draws(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed), x, y, permutations, seed)
$$;

CREATE OR REPLACE FUNCTION pgdep.shuffle(
    source regclass, x text, y text, permutations int DEFAULT 999, seed float8 DEFAULT NULL,
    given text[] DEFAULT NULL, bins jsonb DEFAULT NULL, nulls text DEFAULT 'level',
    weight text DEFAULT NULL, unit text[] DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL
) RETURNS SETOF pgdep.draw
LANGUAGE sql VOLATILE AS $$
    SELECT * FROM pgdep.shuffle(source, ARRAY[x], y, permutations, seed, given, bins, nulls,
                                weight, unit, where_sql, sample)
$$;
CALL pgdep._comment_on_overloads('shuffle',
    'How well the column or columns x predict y, after each of some random permutations of y.');

CALL pgdep._comment_on('draw',
    'The measures of x predicting y, after one permutation of y.',
    'draw', 'The permutation''s number, from 1.',
    'pdep', 'The chance that two rows drawn from one x level agree on the shuffled y.',
    'tau', 'The share of errors in guessing the shuffled y that x removes.',
    'mu', 'tau corrected for chance. Its mean over permutations is 0.');
