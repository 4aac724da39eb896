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

-- Identical strata, of which small ones have many, are summed once. Only keys have singles here.
CREATE FUNCTION pgdep._stratified_sums(cells pgdep._cells) RETURNS pgdep._both_sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    x_levels CONSTANT int[] := ARRAY(SELECT DISTINCT unnest(cells.x) ORDER BY 1);
    y_levels CONSTANT int[] := ARRAY(SELECT DISTINCT unnest(cells.y) ORDER BY 1);
    x_is_ordered CONSTANT boolean := cells.x_is_ordered AND cardinality(x_levels) > 2;
    y_is_ordered CONSTANT boolean := cells.y_is_ordered AND cardinality(y_levels) > 2;
    forward pgdep._sums;
    backward pgdep._sums;
    summed record;
    kind record;
BEGIN
    WITH numbered AS (
        -- Levels in order keep their places in the whole table.
        SELECT z, n, CASE WHEN x_is_ordered THEN width_bucket(x, x_levels)
                          ELSE dense_rank() OVER (PARTITION BY z ORDER BY x)::int END AS x,
               CASE WHEN y_is_ordered THEN width_bucket(y, y_levels)
                    ELSE dense_rank() OVER (PARTITION BY z ORDER BY y)::int END AS y
        FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y), unnest(cells.n))
            AS cell (z, x, y, n)
    ), strata AS (
        SELECT array_agg(x) AS xs, array_agg(y) AS ys, array_agg(n) AS counts
        FROM (SELECT * FROM numbered ORDER BY z, x, y) AS in_order GROUP BY z
    ), kinds AS MATERIALIZED (
        SELECT xs, ys, counts, count(*) AS copies,
               pgdep._margin_of(xs, counts, cells.x_has_singles, x_is_ordered, NULL, true) AS x,
               pgdep._margin_of(ys, counts, cells.y_has_singles, y_is_ordered, NULL, true) AS y
        FROM strata GROUP BY xs, ys, counts
    )
    SELECT pgdep._added_sums(array_agg((sums).forward), array_agg(copies)) AS forward,
           pgdep._added_sums(array_agg((sums).backward), array_agg(copies)) AS backward,
           array_agg(x) AS xs, array_agg(y) AS ys, array_agg(copies) AS copies
    INTO summed
    FROM (SELECT *, pgdep._stratum_sums(xs, ys, counts, x, y) AS sums FROM kinds OFFSET 0) AS each;

    forward := summed.forward;
    backward := summed.backward;
    FOR kind IN SELECT unnest(summed.xs) AS x, unnest(summed.ys) AS y,
                       unnest(summed.copies) AS copies LOOP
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
