-- The sums of a whole count table, which may have strata.

CREATE FUNCTION pgdep._added_sums(parts pgdep._sums[], copies bigint[]) RETURNS pgdep._sums
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT sum(c * n), sum(c * w), sum(c * v), sum(c * ew), sum(c * d), sum(c * k2), sum(c * k3),
           sum(c * kh), sum(c * misses), sum(c * blind_misses), sum(c * chi2),
           sum(c * largest_chi2), sum(c * dof), sum(c * information), sum(c * entropy),
           NULL::float8, sum(c * squares), pgdep._statistic_sum(first, c),
           pgdep._statistic_sum(second, c)
    FROM unnest(parts) WITH ORDINALITY, LATERAL (SELECT copies[ordinality]) AS weight (c)
$$;

-- Some strata that are alike: the sums of one, and what its floors need of its margins.
CREATE TYPE pgdep._like_strata AS (
    forward pgdep._sums, backward pgdep._sums, x pgdep._margin, y pgdep._margin, copies bigint
);

-- Both arrays of flags are for x and then y.
CREATE FUNCTION pgdep._like_strata_of(
    xs int[], ys int[], counts bigint[], copies bigint, have_singles boolean[],
    are_ordered boolean[]
) RETURNS pgdep._like_strata
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    x pgdep._margin := pgdep._margin_of(xs, counts, have_singles[1], are_ordered[1], NULL, true);
    y pgdep._margin := pgdep._margin_of(ys, counts, have_singles[2], are_ordered[2], NULL, true);
    sums CONSTANT pgdep._both_sums := pgdep._stratum_sums(xs, ys, counts, x, y);
BEGIN
    x.totals := NULL;
    y.totals := NULL;
    RETURN ROW(sums.forward, sums.backward, x, y, copies);
END
$$;

-- The levels that occur on one side, ascending.
CREATE FUNCTION pgdep._levels_that_occur(levels int[]) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    totals CONSTANT bigint[] := pgdep._level_totals(levels);
BEGIN
    RETURN ARRAY(SELECT level FROM (SELECT generate_subscripts(totals, 1)) AS listed (level)
                 WHERE totals[level] > 0);
END
$$;

-- Ranges of strata whose cells can be sorted in memory, or else a lone stratum that needs no sort.
CREATE FUNCTION pgdep._stratum_ranges(strata int[])
RETURNS TABLE (first int, last int, is_lone boolean)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    most_cells CONSTANT int := pgdep._many_cells() / 3;
    sizes CONSTANT bigint[] := pgdep._level_totals(strata);
    held bigint := 0;
BEGIN
    first := 1;
    FOR stratum IN 1 .. cardinality(sizes) LOOP
        held := held + sizes[stratum];
        CONTINUE WHEN held + sizes[stratum + 1] <= most_cells OR held = 0;
        last := stratum;
        is_lone := held > most_cells;
        RETURN NEXT;
        first := stratum + 1;
        held := 0;
    END LOOP;
END
$$;

-- Identical strata, of which small ones have many, are summed once. Only keys have singles here.
CREATE FUNCTION pgdep._stratified_sums(cells pgdep._cells) RETURNS pgdep._both_sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    x_levels CONSTANT int[] := pgdep._levels_that_occur(cells.x);
    y_levels CONSTANT int[] := pgdep._levels_that_occur(cells.y);
    have_singles CONSTANT boolean[] := ARRAY[cells.x_has_singles, cells.y_has_singles];
    are_ordered CONSTANT boolean[] := ARRAY[cells.x_is_ordered AND cardinality(x_levels) > 2,
                                            cells.y_is_ordered AND cardinality(y_levels) > 2];
    part record;
    kinds pgdep._like_strata[];
    copies bigint[];
    kind pgdep._like_strata;
    outlines pgdep._like_strata[];
    forward pgdep._sums;
    backward pgdep._sums;
BEGIN
    FOR part IN SELECT * FROM pgdep._stratum_ranges(cells.z) LOOP
        -- Levels in order keep their places in the whole table.
        WITH placed AS NOT MATERIALIZED (
            SELECT z, CASE WHEN are_ordered[1] THEN width_bucket(x, x_levels) ELSE x END AS x,
                   CASE WHEN are_ordered[2] THEN width_bucket(y, y_levels) ELSE y END AS y, n
            FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y), unnest(cells.n))
                AS cell (z, x, y, n)
            WHERE z BETWEEN part.first AND part.last
        ), numbered AS (
            SELECT z, n, CASE WHEN are_ordered[1] THEN x
                              ELSE dense_rank() OVER (PARTITION BY z ORDER BY x)::int END AS x,
                   CASE WHEN are_ordered[2] THEN y
                        ELSE dense_rank() OVER (PARTITION BY z ORDER BY y)::int END AS y
            FROM placed
        ), strata AS (
            SELECT array_agg(x) AS xs, array_agg(y) AS ys, array_agg(n) AS counts
            FROM (SELECT * FROM numbered ORDER BY z, x, y) AS in_order GROUP BY z
        )
        SELECT CASE WHEN part.is_lone THEN ARRAY[pgdep._like_strata_of(
            ARRAY(SELECT x FROM placed), ARRAY(SELECT y FROM placed), ARRAY(SELECT n FROM placed),
            1, have_singles, are_ordered)]
        ELSE ARRAY(SELECT pgdep._like_strata_of(xs, ys, counts, count(*), have_singles, are_ordered)
                   FROM strata GROUP BY xs, ys, counts) END
        INTO kinds;

        copies := ARRAY(SELECT one.copies FROM unnest(kinds) AS one) || 1::bigint;
        forward := pgdep._added_sums(
            ARRAY(SELECT one.forward FROM unnest(kinds) AS one) || forward, copies);
        backward := pgdep._added_sums(
            ARRAY(SELECT one.backward FROM unnest(kinds) AS one) || backward, copies);
        -- Strata that differ often have the same margins.
        outlines := outlines || ARRAY(
            SELECT ROW(NULL, NULL, x, y, sum(one.copies))::pgdep._like_strata
            FROM unnest(kinds) AS one GROUP BY x, y);
    END LOOP;

    FOREACH kind IN ARRAY outlines LOOP
        forward := pgdep._with_floors(forward, kind.x, kind.y, kind.copies);
        backward := pgdep._with_floors(backward, kind.y, kind.x, kind.copies);
    END LOOP;
    RETURN ROW(
        forward, backward,
        CASE WHEN cells.x_has_singles THEN forward.n ELSE cardinality(x_levels) END::bigint,
        CASE WHEN cells.y_has_singles THEN forward.n ELSE cardinality(y_levels) END::bigint);
END
$$;

-- A caller that has a side's margin already passes it. Margins do not apply to strata.
CREATE FUNCTION pgdep._table_sums(
    cells pgdep._cells, x pgdep._margin DEFAULT NULL, y pgdep._margin DEFAULT NULL
) RETURNS pgdep._both_sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    nothing pgdep._sums;
    sums pgdep._both_sums;
BEGIN
    IF cells.n IS NULL THEN
        nothing.n := 0;
        RETURN ROW(nothing, nothing, 0::bigint, 0::bigint);
    ELSIF cells.z IS NOT NULL THEN
        RETURN pgdep._stratified_sums(cells);
    END IF;
    x := coalesce(x, pgdep._margin_of(cells.x, cells.n, cells.x_has_singles, cells.x_is_ordered));
    y := coalesce(y, pgdep._margin_of(cells.y, cells.n, cells.y_has_singles, cells.y_is_ordered));
    sums := pgdep._stratum_sums(cells.x, cells.y, cells.n, x, y);
    RETURN ROW(pgdep._with_floors(sums.forward, x, y), pgdep._with_floors(sums.backward, y, x),
               sums.x_levels, sums.y_levels);
END
$$;
