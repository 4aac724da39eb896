-- Permutes y with ORDER BY random(). What is dealt out to the levels of x is an item: a row's y,
-- or a whole entity. An item's profile is its share in each level of y.

-- Copies of items, in the order of the levels that they are dealt to.
CREATE TYPE pgdep._deal AS (levels int[], items int[], copies bigint[]);

-- An item's cells follow its number in `before`, and it has a share of counts / sizes in their ys.
CREATE TYPE pgdep._profiles AS (before int[], ys int[], counts bigint[], sizes bigint[]);

-- n times pdep, of a deal that comes in slices. The last level may go on in the next slice.
CREATE TYPE pgdep._deal_score AS (
    score numeric, before_last numeric, last int, last_ys int[], last_counts numeric[]
);

-- In numeric, so that a tie with the observed table is recognised at any size.
CREATE FUNCTION pgdep._with_slice(
    so_far pgdep._deal_score, deal pgdep._deal, profiles pgdep._profiles
) RETURNS pgdep._deal_score
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    last CONSTANT int := coalesce(deal.levels[cardinality(deal.levels)], so_far.last);
BEGIN
    WITH cells AS MATERIALIZED (
        SELECT level, y, sum(n) AS n
        FROM (SELECT so_far.last, unnest(so_far.last_ys), unnest(so_far.last_counts)
              UNION ALL
              SELECT level, profiles.ys[cell], CASE size WHEN 1 THEN sum(copies)
                         ELSE round(sum(profiles.counts[cell]), 40) / size END
              FROM (SELECT level, copies, profiles.sizes[item] AS size, generate_series(
                               profiles.before[item] + 1, profiles.before[item + 1]) AS cell
                    FROM (SELECT unnest(deal.levels), unnest(deal.items), unnest(deal.copies))
                        AS dealt (level, item, copies)) AS shares
              GROUP BY 1, 2, size) AS both_parts (level, y, n)
        GROUP BY level, y
    ), levels AS (
        SELECT level, round(sum(n)) AS size, sum(n * n) AS squares FROM cells GROUP BY level
    ), sizes AS (
        SELECT level = last AS is_last, round(sum(squares), 40) / size AS score
        FROM levels GROUP BY 1, size
    )
    SELECT coalesce(so_far.before_last, 0) + coalesce(sum(score), 0),
           coalesce(so_far.before_last, 0) + coalesce(sum(score) FILTER (WHERE NOT is_last), 0),
           last, ARRAY(SELECT y FROM cells WHERE level = last),
           ARRAY(SELECT n FROM cells WHERE level = last)
    INTO so_far FROM sizes;
    RETURN so_far;
END
$$;

CREATE FUNCTION pgdep._item_profiles(entities int[], ys int[], counts bigint[])
RETURNS pgdep._profiles
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    places int[];
BEGIN
    IF entities IS NULL THEN
        ys := ARRAY(SELECT generate_series(1, max(y)) FROM (SELECT unnest(ys)) AS cells (y));
        RETURN ROW(0 || ys, ys, NULL::bigint[], array_fill(1::bigint, ARRAY[cardinality(ys)]));
    END IF;
    places := pgdep._places_by(entities);
    RETURN ROW(pgdep._sums_before(pgdep._level_totals(entities))::int[],
               ARRAY(SELECT ys[unnest(places)]), ARRAY(SELECT counts[unnest(places)]),
               pgdep._level_totals(entities, counts));
END
$$;

-- The observed deal, and by level its stratum. Its order does not depend on that of the cells.
CREATE FUNCTION pgdep._observed_deal(
    strata int[], xs int[], items int[], counts bigint[], OUT deal pgdep._deal, OUT zs int[]
) LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    places CONSTANT int[] :=
        pgdep._places_by(strata, pgdep._places_by(xs, pgdep._places_by(items)));
BEGIN
    SELECT array_agg(level), array_agg(item), array_agg(copies),
           array_agg(z) FILTER (WHERE is_new_level)
    INTO deal.levels, deal.items, deal.copies, zs
    FROM (SELECT *, sum(is_new_level::int) OVER (ROWS UNBOUNDED PRECEDING)::int AS level
          FROM (SELECT strata[place] AS z, items[place] AS item, items[previous] AS last_item,
                       coalesce(counts[place], 1) AS copies, (
                           strata[place] = strata[previous] AND xs[place] = xs[previous]
                       ) IS NOT TRUE AS is_new_level
                FROM (SELECT unnest(places), unnest((0 || places)[:cardinality(places)]))
                    AS in_order (place, previous)) AS cells
          WHERE is_new_level OR item <> last_item) AS dealt;
END
$$;

-- The score of one permutation. Each item draws a lot among the places of its stratum, and the lots
-- fill each level of x in turn. Every slice of them draws the same lots again, and sorts its own.
CREATE FUNCTION pgdep._redealt_score(
    observed pgdep._deal, profiles pgdep._profiles, zs int[], before_level bigint[],
    before_stratum bigint[], slices int, seed float8
) RETURNS numeric
LANGUAGE plpgsql VOLATILE AS $$
DECLARE
    width CONSTANT float8 := 1 + before_level[cardinality(before_level)] / slices;
    filled bigint := 0;
    deal pgdep._deal;
    so_far pgdep._deal_score;
BEGIN
    FOR turn IN 0 .. slices - 1 LOOP
        PERFORM setseed(seed);
        WITH items AS (
            SELECT item, before_stratum[zs[level]] AS start,
                   before_stratum[zs[level] + 1] AS finish, generate_series(1, copies)
            FROM (SELECT unnest(observed.levels), unnest(observed.items), unnest(observed.copies))
                AS cells (level, item, copies)
        ), shuffled AS (
            SELECT item, row_number() OVER (ORDER BY lot) AS place
            FROM (SELECT item, start + (finish - start) * random() AS lot FROM items) AS drawn
            WHERE floor(lot / width) = turn
        ), cells AS (
            SELECT width_bucket(filled + place - 1, before_level) AS level, item, count(*) AS copies
            FROM shuffled GROUP BY 1, 2 ORDER BY 1
        )
        SELECT array_agg(level), array_agg(item), array_agg(copies),
               filled + coalesce(sum(copies), 0)
        INTO deal.levels, deal.items, deal.copies, filled FROM cells;
        so_far := pgdep._with_slice(so_far, deal, profiles);
    END LOOP;
    RETURN so_far.score;
END
$$;

-- Each draw's gain in n * pdep over the observed table. A draw depends on the seed and its own
-- number alone, so connections can share out a range of them.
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
    profiles CONSTANT pgdep._profiles := pgdep._item_profiles(entities, ys, counts);
    dealt record := pgdep._observed_deal(
        strata, xs, coalesce(entities, ys), CASE WHEN entities IS NULL THEN counts END);
    observed CONSTANT pgdep._deal := dealt.deal;
    zs CONSTANT int[] := dealt.zs;
    sizes CONSTANT bigint[] := pgdep._level_totals(observed.levels, observed.copies);
    before_level CONSTANT bigint[] := pgdep._sums_before(sizes);
    before_stratum CONSTANT bigint[] := pgdep._sums_before(pgdep._level_totals(zs, sizes));
    item_count CONSTANT bigint := before_level[cardinality(before_level)];
    -- A cell of a permuted table takes about four times the memory of a lot.
    slices CONSTANT int := least(32, 1 + greatest(item_count, 4 * least(
        greatest(item_count, cardinality(counts)),
        cardinality(sizes)::bigint * cardinality(profiles.ys))) / pgdep._many_cells());
    a_slice CONSTANT int := 1 + cardinality(counts) / slices;
    so_far pgdep._deal_score;
BEGIN
    SELECT NULL, NULL, NULL, NULL, NULL INTO strata, xs, ys, counts, entities;
    dealt := NULL;
    IF item_count > most_items THEN
        PERFORM pgdep._refuse(
            format('%s rows are more than the limit of %s for shuffling', item_count, most_items),
            'The permutation test''s method ''margins'' draws the same distribution at any size.',
            '54000');
    END IF;
    FOR start IN 1 .. coalesce(cardinality(observed.levels), 1) BY a_slice LOOP
        so_far := pgdep._with_slice(so_far, ROW(
            observed.levels[start:start + a_slice - 1], observed.items[start:start + a_slice - 1],
            observed.copies[start:start + a_slice - 1]), profiles);
    END LOOP;

    seed := coalesce(seed, random());
    FOR number IN first_draw .. last_draw LOOP
        draw := number;
        gain := round(pgdep._redealt_score(
            observed, profiles, zs, before_level, before_stratum, slices,
            hashfloat8extended(seed, number) / 2 ^ 63) - so_far.score, 25);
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
