-- Reduces a count table to the sums behind every measure.

-- The sums for x predicting y. Each adds over strata.
CREATE TYPE pgdep._sums AS (
    n float8,
    w float8,               -- Disagreement about y within the levels of x.
    v float8,               -- Disagreement about y.
    ew float8,              -- The mean of w over permutations.
    d float8,               -- ew - w, computed without cancellation.
    k2 float8,              -- The variance and third cumulant of d over permutations.
    k3 float8,
    kh float8,              -- k2 times the spacing of d's values.
    misses float8,          -- Rows outside the commonest y of their x.
    blind_misses float8,    -- Rows outside the commonest y.
    chi2 float8,
    largest_chi2 float8,
    dof float8,
    information float8,     -- Mutual information and the entropy of y, times n.
    entropy float8,
    w_variance float8       -- From sampling. NULL over strata, and where x is sparse.
);

CREATE TYPE pgdep._both_sums AS (
    forward pgdep._sums, backward pgdep._sums, x_levels bigint, y_levels bigint
);

-- The mean of w over permutations, where x has `levels` levels: the first paper's Theorem 2.
CREATE FUNCTION pgdep._expected_w(v anycompatible, n anycompatible, levels anycompatible)
RETURNS anycompatible
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT v * (n - levels) / greatest(n - 1, 1)
$$;

-- The share of the expected disagreement that x removes. d is ew - w.
CREATE FUNCTION pgdep._mu(d float8, ew float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT d / nullif(ew, 0)
$$;

-- The sums for x predicting y that follow from the margins. With a constant or a key, every
-- permutation gives the same table, and these are all.
CREATE FUNCTION pgdep._sums_of_margins(x pgdep._margin, y pgdep._margin) RETURNS pgdep._sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    n CONSTANT float8 := x.n;
    ew CONSTANT float8 := pgdep._expected_w(y.v, n, x.levels);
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

-- One stratum's sums both ways.
CREATE FUNCTION pgdep._stratum_sums(
    xs int[], ys int[], counts float8[], x pgdep._margin, y pgdep._margin
) RETURNS pgdep._both_sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    n CONSTANT float8 := x.n;
    levels CONSTANT float8[] := ARRAY[x.levels, y.levels];
    are_sparse CONSTANT boolean[] := ARRAY[pgdep._is_sparse(x), pgdep._is_sparse(y)];
    means CONSTANT float8[] := ARRAY[y.agreeing * (n - x.levels), x.agreeing * (n - y.levels)];
    sums pgdep._sums[] := ARRAY[pgdep._sums_of_margins(x, y), pgdep._sums_of_margins(y, x)];
    cells pgdep._pooled;
    is_precise boolean := n < 2 ^ 26;
    exact_ews numeric[];
    summed pgdep._summed;
    one pgdep._sums;
BEGIN
    IF x.as_x IS NULL OR y.as_y IS NULL THEN
        RETURN ROW(sums[1], sums[2], x.levels::bigint, y.levels::bigint);
    ELSIF true = ANY (are_sparse) THEN
        cells := pgdep._pooled_cells(xs, ys, counts, x, y);
    ELSE
        cells := ROW(xs, ys, counts, NULL::float8[], x.totals, y.totals, NULL::float8[]);
    END IF;

    IF is_precise THEN
        summed := pgdep._cell_sums(
            cells.x, cells.y, cells.n, cells.m, cells.x_totals, cells.y_totals, n,
            ARRAY[y.v, x.v], ARRAY[y.cubes, x.cubes], ARRAY[sums[1].ew, sums[2].ew], means);
        FOR side IN 1 .. 2 LOOP
            one := sums[side];
            is_precise := is_precise AND least(one.ew, means[side]) < 1e7 * sqrt(one.k2)
                AND (are_sparse[side] OR n - least(summed.ws[side], one.v) < 1e11 * one.k2);
        END LOOP;
    END IF;
    IF NOT is_precise THEN
        -- A float8 would lose the difference between w and its mean, or w's variance.
        exact_ews := ARRAY[pgdep._expected_w(y.exact_v, n::bigint, x.levels::bigint),
                           pgdep._expected_w(x.exact_v, n::bigint, y.levels::bigint)];
        summed := pgdep._cell_sums(
            cells.x, cells.y, cells.n::bigint[]::numeric(60, 40)[],
            cells.m::bigint[]::numeric(60, 40)[], cells.x_totals::bigint[]::numeric[],
            cells.y_totals::bigint[]::numeric[], n::bigint::numeric, ARRAY[y.exact_v, x.exact_v],
            ARRAY[y.exact_cubes, x.exact_cubes], exact_ews,
            ARRAY[(n - x.levels)::bigint - exact_ews[1], (n - y.levels)::bigint - exact_ews[2]]);
    END IF;

    FOR side IN 1 .. 2 LOOP
        one := sums[side];
        one.w := summed.ws[side];
        -- Less is what rounding leaves of an exact zero.
        one.d := CASE WHEN abs(summed.ds[side]) < 1e-30::float8 THEN 0 ELSE summed.ds[side] END;
        one.misses := n - levels[side]
                      - coalesce(cells.further_hits[side], summed.further_hits[side]);
        one.w_variance := CASE WHEN NOT are_sparse[side] THEN summed.w_variances[side] END;
        one.chi2 := summed.chi2;
        one.information := summed.information;
        sums[side] := one;
    END LOOP;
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
