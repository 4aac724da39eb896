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
    w_variance float8,      -- From sampling. NULL over strata, and where x is sparse.
    squares float8,         -- Of the totals of y.
    first pgdep._statistic, -- The scores that are tested. The second may be NULL.
    second pgdep._statistic
);

CREATE TYPE pgdep._both_sums AS (
    forward pgdep._sums, backward pgdep._sums, x_levels bigint, y_levels bigint
);

-- The share of the expected disagreement that x removes. d is ew - w.
CREATE FUNCTION pgdep._mu(d float8, ew float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT d / nullif(ew, 0)
$$;

CREATE FUNCTION pgdep._strength(sums pgdep._sums) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT pgdep._mu((sums.first).d, (sums.first).room)
$$;

-- The p-value by rows. NULL if no shuffle would change a score.
CREATE FUNCTION pgdep._log_p_of(sums pgdep._sums) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    first CONSTANT pgdep._statistic := sums.first;
    second CONSTANT pgdep._statistic := sums.second;
BEGIN
    RETURN pgdep._either_log_p(pgdep._score_log_p(first), pgdep._score_log_p(second));
END
$$;

-- The sums for x predicting y that follow from the margins. With a constant or a key, every
-- permutation gives the same table, and these are all.
CREATE FUNCTION pgdep._sums_of_margins(x pgdep._margin, y pgdep._margin) RETURNS pgdep._sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    n CONSTANT float8 := x.n;
    plain CONSTANT pgdep._statistic := pgdep._shuffled_score(x, y.v, y.as_y, 1);
    largest_chi2 CONSTANT float8 := n * (least(x.levels, y.levels) - 1);
BEGIN
    RETURN ROW(
        n, plain.room, y.v, plain.room, plain.d, plain.k2, plain.k3, plain.kh,
        least(n - x.levels, n - y.largest), n - y.largest, largest_chi2, largest_chi2,
        (x.levels - 1) * (y.levels - 1), least(x.entropy, y.entropy), y.entropy, NULL::float8,
        n + y.agreeing * n * (n - 1), plain, NULL::pgdep._statistic);
END
$$;

-- The sums, with the scores that y's margin calls for.
CREATE FUNCTION pgdep._with_scores(
    sums pgdep._sums, xs int[], ys int[], counts float8[], x pgdep._margin, y pgdep._margin
) RETURNS pgdep._sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF y.places IS NULL THEN
        sums.first.d := sums.d;
    ELSE
        sums.first := pgdep._ordered_score(xs, ys, counts, x, y);
    END IF;
    IF y.as_pooled IS NOT NULL THEN
        sums.second := pgdep._rare_score(xs, ys, counts, x, y, sums.chi2);
    END IF;
    RETURN sums;
END
$$;

-- A table's sums, with the floors raised by the cells of some strata that have these margins.
CREATE FUNCTION pgdep._with_floors(
    sums pgdep._sums, x pgdep._margin, y pgdep._margin, copies float8 DEFAULT 1
) RETURNS pgdep._sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF y.places IS NULL AND pgdep._is_far(sums.first) THEN
        sums.first.log_floor := pgdep._log_sum(
            (sums.first).log_floor,
            ln(copies) + pgdep._log_thin_cell((sums.first).d, x.n, x.minor, y.minor));
    END IF;
    IF y.as_pooled IS NOT NULL AND pgdep._is_far(sums.second) THEN
        sums.second.log_floor := pgdep._log_sum(
            (sums.second).log_floor,
            ln(copies) + pgdep._log_thin_cell((sums.second).d, x.n, x.minor, y.pooled_minor));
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
        RETURN ROW(pgdep._with_scores(sums[1], xs, ys, counts, x, y),
                   pgdep._with_scores(sums[2], ys, xs, counts, y, x),
                   x.levels::bigint, y.levels::bigint);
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
    RETURN ROW(pgdep._with_scores(sums[1], xs, ys, counts, x, y),
               pgdep._with_scores(sums[2], ys, xs, counts, y, x),
               x.levels::bigint, y.levels::bigint);
END
$$;
