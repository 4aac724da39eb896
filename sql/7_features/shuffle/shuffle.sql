-- Permutes y with ORDER BY random(). What is dealt out to the levels of x is an item: a row's y,
-- or a whole entity. An item's profile is its share in each level of y.

CREATE TYPE pgdep._deal AS (levels int[], items int[], copies bigint[]);
CREATE TYPE pgdep._profiles AS (items int[], ys int[], shares numeric[]);

-- n times pdep, in numeric so that a tie with the observed table is recognised at any size.
CREATE FUNCTION pgdep._deal_score(deal pgdep._deal, profiles pgdep._profiles) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET enable_nestloop = off AS $$
BEGIN
    RETURN (
        WITH cells AS (
            SELECT level, sum(copies * share) AS n
            FROM unnest(deal.levels, deal.items, deal.copies) AS dealt (level, item, copies)
            JOIN unnest(profiles.items, profiles.ys, profiles.shares) AS profile (item, y, share)
                USING (item)
            GROUP BY level, y
        ), levels AS (
            SELECT round(sum(n)) AS size, sum(n * n) AS squares FROM cells GROUP BY level
        ), sizes AS (
            SELECT round(sum(squares), 40) / size AS score FROM levels GROUP BY size
        )
        SELECT coalesce(sum(score), 0) FROM sizes);
END
$$;

-- One permutation. Items fill the places of each level of x in turn, within their stratum.
CREATE FUNCTION pgdep._redealt(observed pgdep._deal, strata int[], first_places bigint[])
RETURNS pgdep._deal
LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
    WITH items AS (
        SELECT stratum, item, generate_series(1, copies)
        FROM unnest(strata, observed.items, observed.copies) AS cells (stratum, item, copies)
    ), shuffled AS (
        SELECT item, row_number() OVER (ORDER BY stratum, random()) AS place FROM items
    ), cells AS (
        SELECT width_bucket(place, first_places) AS level, item, count(*) AS copies
        FROM shuffled GROUP BY 1, 2
    )
    SELECT array_agg(level), array_agg(item), array_agg(copies) FROM cells
$$;

-- Each draw's gain in n * pdep over the observed table. A draw depends on the seed and its own
-- number alone, so connections can share out a range of them.
CREATE FUNCTION pgdep._shuffled(
    strata int[], xs int[], ys int[], counts bigint[], first_draw int, last_draw int,
    entities int[] DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS TABLE (draw int, gain float8)
LANGUAGE plpgsql VOLATILE
SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB' AS $$
DECLARE
    most_items CONSTANT bigint := 100000000;
    -- Taken from the caller's own sequence, so what follows is as hard to guess as it was.
    resume CONSTANT float8 := 2 * random() - 1;
    observed pgdep._deal;
    profiles pgdep._profiles;
    item_strata int[];
    first_places bigint[];
    item_count numeric;
    observed_score numeric;
BEGIN
    -- A dozen sorts and hash tables would each take all of work_mem.
    PERFORM set_config('work_mem', '16MB', true) WHERE cardinality(counts) > 250000;
    WITH cells AS (
        SELECT stratum, entity IS NULL AS is_row, y, n,
               dense_rank() OVER (ORDER BY stratum, x)::int AS level,
               CASE WHEN entity IS NULL THEN y
                    ELSE dense_rank() OVER (ORDER BY stratum, entity)::int END AS item
        FROM unnest(strata, entities, xs, ys, counts) AS cell (stratum, entity, x, y, n)
    ), dealt AS (
        SELECT stratum, level, item, CASE WHEN is_row THEN sum(n) ELSE 1 END::bigint AS copies
        FROM cells GROUP BY stratum, level, item, is_row
    ), shares AS (
        SELECT item, y, round(sum(n), 40) / sum(sum(n)) OVER (PARTITION BY item) AS share
        FROM cells GROUP BY item, y
    )
    SELECT deal.*, profile.*, ARRAY(
        SELECT sum(sum(copies)) OVER (ORDER BY level) - sum(copies) + 1
        FROM dealt GROUP BY level ORDER BY level)
    INTO item_strata, observed.levels, observed.items, observed.copies, item_count,
         profiles.items, profiles.ys, profiles.shares, first_places
    FROM (SELECT array_agg(stratum), array_agg(level), array_agg(item), array_agg(copies),
                 sum(copies)
          FROM (SELECT * FROM dealt ORDER BY level, item) AS in_order) AS deal,
         (SELECT array_agg(item), array_agg(y), array_agg(trim_scale(share))
          FROM shares) AS profile;
    IF item_count > most_items THEN
        PERFORM pgdep._refuse(
            format('%s rows are more than the limit of %s for shuffling', item_count, most_items),
            'The permutation test''s method ''margins'' draws the same distribution at any size.',
            '54000');
    END IF;
    observed_score := pgdep._deal_score(observed, profiles);

    FOR number IN first_draw .. last_draw LOOP
        PERFORM setseed(hashfloat8extended(seed, number) / 2 ^ 63) WHERE seed IS NOT NULL;
        draw := number;
        gain := round(pgdep._deal_score(pgdep._redealt(observed, item_strata, first_places),
                                        profiles) - observed_score, 25);
        RETURN NEXT;
        PERFORM pgdep._progress(1::float8 / (last_draw - first_draw + 1));
    END LOOP;
    PERFORM setseed(resume) WHERE seed IS NOT NULL;
EXCEPTION WHEN OTHERS OR query_canceled THEN
    PERFORM setseed(resume);
    RAISE;
END
$$;

-- Measures are the observed ones plus a gain, so that a tie has exactly the observed values.
CREATE FUNCTION pgdep._draws(design pgdep._permutable, permutations int, seed float8)
RETURNS SETOF pgdep.draw
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (permutations BETWEEN 1 AND 10000000) IS NOT TRUE THEN
        PERFORM pgdep._refuse(
            format('permutations cannot be %s', coalesce(permutations::text, 'NULL')),
            'Give a whole number from 1 to 10,000,000.');
    END IF;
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
        (SELECT pgdep._design(source, x, y, given, bins, nulls, weight, unit, where_sql, sample,
                              seed)),
        permutations, seed)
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
