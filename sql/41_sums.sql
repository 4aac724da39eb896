-- Reduces a count table to the sums behind every measure.

-- The sums over cells, in the arithmetic of the arguments' type. The arrays of two are for x
-- predicting y, and then for y predicting x: levels are the predictor's, vs and cubes the other's.
CREATE FUNCTION pgdep._cell_sums(
    xs int[], ys int[], counts anyarray, x_totals anyarray, y_totals anyarray, total anyelement,
    levels anyarray, vs anyarray, cubes anyarray,
    OUT ws anyarray, OUT agreements anyarray, OUT misses float8[], OUT w_variances float8[],
    OUT chi2 float8, OUT information float8
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_sort = off AS $$
DECLARE
    -- A sparse predictor has no interval. Without one, only its cells of several rows matter.
    x_is_dense CONSTANT boolean := levels[1] <= total / 20;
    y_is_dense CONSTANT boolean := levels[2] <= total / 20;
    side record;
BEGIN
    -- A cell of n singles stands for n cells of m = 1 row. Any other has m = n.
    FOR side IN
        SELECT number,
               -- In a level that was not read, every row but one disagrees.
               total - levels[number] - coalesce(sum(size - 1), 0)
                   + coalesce(sum((size * (size - 1) - pairs) / size), 0) AS w,
               coalesce(sum(pairs / size), 0) AS agreement,
               total - levels[number] - sum(largest - 1) AS misses,
               sum(CASE size WHEN 1 THEN third ELSE
                   (4 * third - 3 * (pairs + size) * (pairs + size) / size) / (size * size) END) AS own,
               sum((2 * pairs_by_product + (1 - pairs / size) * by_product) / (size * size)) AS shared,
               sum(squared_gaps) AS squared_gaps, sum(products) AS products, sum(logs) AS logs
        FROM (
            SELECT GROUPING(x) + 1 AS number, coalesce(x_totals[x], y_totals[y]) AS size,
                   max(m) AS largest, sum(pairs) AS pairs, sum(n * m * m) AS third,
                   sum(n * product) AS by_product, sum(pairs * product) AS pairs_by_product,
                   sum(copies * gap * gap / product) AS squared_gaps,
                   sum(copies * product) AS products,
                   sum(n * ln((m * total / product)::float8)) AS logs
            FROM (
                SELECT CASE WHEN x_is_dense OR m > 1 THEN x END AS x,
                       CASE WHEN y_is_dense OR m > 1 THEN y END AS y, n, m, product,
                       n * (m - 1) AS pairs, n / m AS copies, m * total - product AS gap
                FROM (SELECT x, y, n, least(n, x_totals[x], y_totals[y]) AS m,
                             x_totals[x] * y_totals[y] AS product
                      FROM (SELECT unnest(xs), unnest(ys), unnest(counts)) AS cells (x, y, n)
                      OFFSET 0) AS sized OFFSET 0) AS terms
            GROUP BY GROUPING SETS (x, y)) AS by_level
        GROUP BY number
    LOOP
        ws[side.number] := side.w;
        agreements[side.number] := side.agreement;
        misses[side.number] := side.misses;
        -- The variance is that of the delta method, expanded so that one pass gives it.
        w_variances[side.number] := CASE WHEN levels[side.number] <= total / 20 THEN
            side.own - 4 * side.w / vs[side.number] * side.shared / total
            + 4 * (side.w / vs[side.number]) ^ 2 * cubes[side.number] / total / total
            - (total - side.w - 2 * side.w / vs[side.number] * (total - vs[side.number])) ^ 2 / total
            END;
    END LOOP;
    -- An empty cell adds its expected count.
    chi2 := (side.squared_gaps + (total * total - side.products)) / total;
    information := greatest(0, side.logs);
END
$$;

CREATE TYPE pgdep._both_sums AS (
    forward pgdep._sums, backward pgdep._sums, x_levels bigint, y_levels bigint
);

-- The sums for x predicting y that follow from the margins. With a constant or a key, every
-- permutation gives the same table, and these are all.
CREATE FUNCTION pgdep._sums_of_margins(x pgdep._margin, y pgdep._margin) RETURNS pgdep._sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    n CONSTANT float8 := x.n;
    ew CONSTANT float8 := y.v * (n - x.levels) / greatest(n - 1, 1);
    largest_chi2 CONSTANT float8 := n * (least(x.levels, y.levels) - 1);
    sums pgdep._sums := ROW(
        n, ew, y.v, ew, 0::float8, 0::float8, 0::float8, 0::float8,
        least(n - x.levels, n - y.largest), n - y.largest, largest_chi2, largest_chi2,
        (x.levels - 1) * (y.levels - 1), least(x.entropy, y.entropy), y.entropy, NULL::float8);
    cumulants record;
BEGIN
    IF x.as_x IS NOT NULL AND y.as_y IS NOT NULL THEN
        cumulants := pgdep._cumulants(n, x.as_x, y.as_y);
        IF cumulants.k2 > 0 THEN
            sums.k2 := cumulants.k2;
            sums.k3 := cumulants.k3;
            sums.kh := greatest(cumulants.lumpy, cumulants.k2 * x.least_step);
        END IF;
    END IF;
    RETURN sums;
END
$$;

-- One direction's sums, with those of _cell_sums in their place.
CREATE FUNCTION pgdep._with_cell_sums(
    sums pgdep._sums, w float8, d float8, misses float8, w_variance float8, chi2 float8,
    information float8
) RETURNS pgdep._sums
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ROW(sums.n, w, sums.v, sums.ew, d, sums.k2, sums.k3, sums.kh, misses, sums.blind_misses,
               chi2, sums.largest_chi2, sums.dof, information, sums.entropy,
               w_variance)::pgdep._sums
$$;

-- One stratum's sums both ways.
CREATE FUNCTION pgdep._stratum_sums(
    xs int[], ys int[], counts bigint[], x pgdep._margin, y pgdep._margin
) RETURNS pgdep._both_sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    n CONSTANT float8 := x.n;
    levels CONSTANT float8[] := ARRAY[x.levels, y.levels];
    sums pgdep._sums[] := ARRAY[pgdep._sums_of_margins(x, y), pgdep._sums_of_margins(y, x)];
    -- The mean over permutations of the agreement, which is n - levels - w.
    means CONSTANT float8[] := ARRAY[y.agreeing * (n - x.levels), x.agreeing * (n - y.levels)];
    one pgdep._sums;
    is_precise boolean := n < 2 ^ 26;
    rough record;
    exact record;
BEGIN
    IF x.as_x IS NULL OR y.as_y IS NULL THEN
        RETURN ROW(sums[1], sums[2], x.levels::bigint, y.levels::bigint);
    END IF;
    IF is_precise THEN
        rough := pgdep._cell_sums(xs, ys, counts::float8[], x.totals, y.totals, n, levels,
                                  ARRAY[y.v, x.v], ARRAY[y.cubes, x.cubes]);
        FOR side IN 1 .. 2 LOOP
            one := sums[side];
            -- Of two equal differences, that of the smaller numbers keeps more digits.
            sums[side] := pgdep._with_cell_sums(
                one, rough.ws[side],
                CASE WHEN one.ew < means[side] THEN one.ew - rough.ws[side]
                     ELSE rough.agreements[side] - means[side] END,
                rough.misses[side], rough.w_variances[side], rough.chi2, rough.information);
            is_precise := is_precise AND least(one.ew, means[side]) < 1e7 * sqrt(one.k2) AND (
                rough.w_variances[side] IS NULL
                OR n - least(rough.ws[side], one.v) < 1e11 * one.k2);
        END LOOP;
    END IF;
    IF NOT is_precise THEN
        -- A float8 would lose the difference between w and its mean, or w's variance.
        exact := pgdep._cell_sums(
            xs, ys, counts::numeric(60, 40)[], x.totals::bigint[]::numeric[],
            y.totals::bigint[]::numeric[], n::bigint::numeric, levels::bigint[]::numeric[],
            ARRAY[y.exact_v, x.exact_v], ARRAY[y.exact_cubes, x.exact_cubes]);
        FOR side IN 1 .. 2 LOOP
            sums[side] := pgdep._with_cell_sums(
                sums[side], exact.ws[side],
                round(CASE side WHEN 1 THEN y.exact_v ELSE x.exact_v END
                      * (n - levels[side])::bigint / (n - 1)::bigint - exact.ws[side], 30),
                exact.misses[side], exact.w_variances[side], exact.chi2, exact.information);
        END LOOP;
    END IF;
    RETURN ROW(sums[1], sums[2], x.levels::bigint, y.levels::bigint);
END
$$;

CREATE FUNCTION pgdep._added_sums(parts pgdep._sums[], copies bigint[]) RETURNS pgdep._sums
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT sum(c * n), sum(c * w), sum(c * v), sum(c * ew), sum(c * d), sum(c * k2), sum(c * k3),
           sum(c * kh), sum(c * misses), sum(c * blind_misses), sum(c * chi2),
           sum(c * largest_chi2), sum(c * dof), sum(c * information), sum(c * entropy), NULL::float8
    FROM unnest(parts) WITH ORDINALITY, LATERAL (SELECT copies[ordinality]) AS weight (c)
$$;

-- Identical strata, of which small ones have many, are summed once. Only keys have singles here.
CREATE FUNCTION pgdep._stratified_sums(cells pgdep._cells) RETURNS pgdep._both_sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    sums pgdep._both_sums;
BEGIN
    WITH numbered AS (
        SELECT z, n, dense_rank() OVER (PARTITION BY z ORDER BY x)::int AS x,
               dense_rank() OVER (PARTITION BY z ORDER BY y)::int AS y
        FROM unnest(cells.z, cells.x, cells.y, cells.n) AS cell (z, x, y, n)
    ), strata AS (
        SELECT array_agg(x) AS xs, array_agg(y) AS ys, array_agg(n) AS counts
        FROM (SELECT * FROM numbered ORDER BY z, x, y) AS in_order GROUP BY z
    ), kinds AS MATERIALIZED (
        SELECT count(*) AS copies,
               pgdep._stratum_sums(
                   xs, ys, counts, pgdep._margin_of(xs, counts, cells.x_has_singles),
                   pgdep._margin_of(ys, counts, cells.y_has_singles)) AS kind
        FROM strata GROUP BY xs, ys, counts
    )
    SELECT pgdep._added_sums(array_agg((kind).forward), array_agg(copies)),
           pgdep._added_sums(array_agg((kind).backward), array_agg(copies)),
           (SELECT count(DISTINCT x) FROM unnest(cells.x) AS x),
           (SELECT count(DISTINCT y) FROM unnest(cells.y) AS y)
    INTO sums FROM kinds;
    IF cells.x_has_singles THEN
        sums.x_levels := (sums.forward).n;
    END IF;
    IF cells.y_has_singles THEN
        sums.y_levels := (sums.forward).n;
    END IF;
    RETURN sums;
END
$$;

-- A caller that has a side's margin already passes it. Margins do not apply to strata.
CREATE FUNCTION pgdep._table_sums(
    cells pgdep._cells, x pgdep._margin DEFAULT NULL, y pgdep._margin DEFAULT NULL
) RETURNS pgdep._both_sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    nothing pgdep._sums;
BEGIN
    IF cells.n IS NULL THEN
        nothing.n := 0;
        RETURN ROW(nothing, nothing, 0::bigint, 0::bigint);
    ELSIF cells.z IS NOT NULL THEN
        RETURN pgdep._stratified_sums(cells);
    END IF;
    RETURN pgdep._stratum_sums(
        cells.x, cells.y, cells.n,
        coalesce(x, pgdep._margin_of(cells.x, cells.n, cells.x_has_singles)),
        coalesce(y, pgdep._margin_of(cells.y, cells.n, cells.y_has_singles)));
END
$$;
