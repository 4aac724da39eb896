-- The scores that a count table is tested by.
--
-- The first is the paper's disagreement, which counts the steps between two levels if y is in
-- order. It hardly sees a rare value of y beside common ones, so chi-square may be a second.

-- A score, and its distribution when y is shuffled. All but the floor add over strata.
CREATE TYPE pgdep._statistic AS (
    d float8,               -- The score less its mean.
    mean float8,
    room float8,            -- What d would be if x determined y.
    k2 float8,
    k3 float8,
    kh float8,              -- k2 times the spacing of d's values.
    log_floor float8        -- No p-value is smaller than this. NULL if there is no such bound.
);

CREATE FUNCTION pgdep._added_statistic(total pgdep._statistic, part pgdep._statistic, copies float8)
RETURNS pgdep._statistic
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN part.d IS NULL THEN total ELSE ROW(
        coalesce(total.d, 0) + copies * part.d, coalesce(total.mean, 0) + copies * part.mean,
        coalesce(total.room, 0) + copies * part.room, coalesce(total.k2, 0) + copies * part.k2,
        coalesce(total.k3, 0) + copies * part.k3, coalesce(total.kh, 0) + copies * part.kh,
        NULL)::pgdep._statistic END
$$;

CREATE AGGREGATE pgdep._statistic_sum(pgdep._statistic, float8) (
    SFUNC = pgdep._added_statistic, STYPE = pgdep._statistic
);

-- A score that runs from 0 to `whole`, as x goes from constant to determining y. as_y and y_step
-- are y's part in its cumulants and its spacing. d is left at 0.
CREATE FUNCTION pgdep._shuffled_score(x pgdep._margin, whole float8, as_y float8[], y_step float8)
RETURNS pgdep._statistic
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    k2 float8 := 0;
    k3 float8 := 0;
    kh float8 := 0;
    cumulants record;
BEGIN
    IF x.as_x IS NOT NULL AND as_y IS NOT NULL THEN
        cumulants := pgdep._cumulants(x.n, x.as_x, as_y);
        IF cumulants.k2 > 0 THEN
            k2 := cumulants.k2;
            k3 := cumulants.k3;
            kh := greatest(cumulants.lumpy, k2 * x.least_step * y_step);
        END IF;
    END IF;
    RETURN ROW(0::float8, whole * (x.levels - 1) / greatest(x.n - 1, 1),
               pgdep._expected_w(whole, x.n, x.levels), k2, k3, kh, NULL::float8);
END
$$;

-- The first score for a y in order: W and its mean, each added over the cuts between y's levels.
CREATE FUNCTION pgdep._ordered_score(
    xs int[], ys int[], counts float8[], x pgdep._margin, y pgdep._margin
) RETURNS pgdep._statistic
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    x_totals CONSTANT float8[] := x.totals;
    places CONSTANT int[] := y.places;
    score pgdep._statistic := pgdep._shuffled_score(x, y.ordered_v, y.as_ordered, 1);
BEGIN
    IF score.k2 > 0 THEN
        SELECT score.room - coalesce(2 * sum(cuts * below * (total - below) / total), 0)
        INTO score.d
        FROM (SELECT x_totals[i] AS total, sum(n) OVER upward AS below,
                     places[lead(j) OVER upward] - places[j] AS cuts
              FROM (SELECT unnest(xs), unnest(ys), unnest(counts)) AS cells (i, j, n)
              WHERE n < x_totals[i] AND x_totals[i] > 1
              WINDOW upward AS (PARTITION BY i ORDER BY j ROWS UNBOUNDED PRECEDING)) AS summed;
    END IF;
    RETURN score;
END
$$;

-- The second score: the table's chi2, once y's scarce levels are pooled.
CREATE FUNCTION pgdep._rare_score(
    xs int[], ys int[], counts float8[], x pgdep._margin, y pgdep._margin, chi2 float8
) RETURNS pgdep._statistic
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_sort = off AS $$
DECLARE
    x_totals CONSTANT float8[] := x.totals;
    y_totals CONSTANT float8[] := y.totals;
    pool CONSTANT int := y.pool;
    score pgdep._statistic :=
        pgdep._shuffled_score(x, x.n * (y.pooled_levels - 1), y.as_pooled, x.n * y.pooled_step / 2);
BEGIN
    IF score.k2 = 0 THEN
        RETURN score;
    ELSIF pool IS NOT NULL THEN
        -- Singles have a total of 1, so their rows are in cells of one.
        SELECT chi2 + x.n * sum((rows * least(rows, x_totals[i]) / y.pool_total - apart)
                                / x_totals[i])
        INTO chi2
        FROM (SELECT i, sum(n) AS rows,
                     sum(n * least(n, x_totals[i], y_totals[j]) / y_totals[j]) AS apart
              FROM (SELECT unnest(xs), unnest(ys), unnest(counts)) AS cells (i, j, n)
              WHERE y_totals[j] < pgdep._scarce() OR j = pool GROUP BY i) AS pooled;
    END IF;
    score.d := chi2 - score.mean;
    RETURN score;
END
$$;

-- ln P(Poisson(e) >= t) for t > e, by Stirling's series and the start of a continued fraction.
CREATE FUNCTION pgdep._log_poisson_tail(e float8, t float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT t * (ln(e / t) + 1) - e - 1 / (12 * t + 0.4::float8 / t) - ln(sqrt(2 * pi() * t)
           * (1 - e / (t + 1 + e / (t + 2 - (t + 1) * e / (t + 3 + 2 * e / (t + 4))))))
$$;

-- About how much less likely, as a logarithm, t rows in a cell are than Poisson's law says, since
-- they use up the x and y rows of its two levels.
CREATE FUNCTION pgdep._log_exhaustion(e float8, t float8, x float8, y float8, n float8)
RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT t - e + (x - t) * ln(greatest(x - t, 1) / (x - e))
           + (y - t) * ln(greatest(y - t, 1) / (y - e))
           + (n - x - y + t) * ln((n - x - y + t) / (n - x - y + e))
$$;

-- The chance that one thin cell alone raises a score by d, which the gamma curve understates.
CREATE FUNCTION pgdep._log_thin_cell(d float8, n float8, x pgdep._sizes, y pgdep._sizes)
RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    thin CONSTANT float8 := 10;
    -- Up to this logarithm, what Poisson's law overstates makes up for the other cells' part.
    allowance CONSTANT float8 := 3.5;
    -- A term that is less than the sum by this logarithm changes none of its digits that count.
    negligible CONSTANT float8 := 25;
    x_sizes CONSTANT float8[] := x.sizes;
    y_sizes CONSTANT float8[] := y.sizes;
    reaches CONSTANT float8[] := y.reaches;
    last CONSTANT int := cardinality(y_sizes);
    spread float8;
    e float8;
    needed float8;
    total float8;
BEGIN
    FOR i IN 1 .. coalesce(cardinality(x_sizes), 0) LOOP
        EXIT WHEN (x_sizes[i] * y_sizes[1] < thin * n) IS NOT TRUE;
        spread := sqrt(d * x_sizes[i] * (n - x_sizes[i]) / n);
        -- If the largest level of y could not fill such a cell, none could.
        CONTINUE WHEN spread * reaches[last] > sqrt(x_sizes[i] * y_sizes[last]);
        FOR j IN 1 .. last LOOP
            e := x_sizes[i] * y_sizes[j] / n;
            EXIT WHEN e >= thin;
            needed := greatest(1, ceil(e + spread * reaches[j] - 1e-6::float8));
            CONTINUE WHEN needed > least(x_sizes[i], y_sizes[j])
                          OR needed * (ln(e / needed) + 1) < total - negligible;
            total := pgdep._log_sum(
                total, ln(x.copies[i] * y.copies[j]) + pgdep._log_poisson_tail(e, needed) + least(
                    0, allowance - pgdep._log_exhaustion(e, needed, x_sizes[i], y_sizes[j], n)));
        END LOOP;
    END LOOP;
    RETURN total;
END
$$;

-- Whether a score is so far out that its floor could matter.
CREATE FUNCTION pgdep._is_far(score pgdep._statistic) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT score.k2 > 0 AND score.d > 3 * sqrt(score.k2)
$$;

-- A score's p-value. NULL if no shuffle would change it.
CREATE FUNCTION pgdep._score_log_p(score pgdep._statistic) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN score.k2 > 0 THEN greatest(
        pgdep._log_tail(score.d, score.k2, score.k3, score.kh),
        CASE WHEN score.log_floor > ln(0.001::float8) THEN ln(0.001::float8)
             ELSE score.log_floor END) END
$$;

-- Simes's p-value for two tests, of which either may be NULL.
CREATE FUNCTION pgdep._either_log_p(one float8, other float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN least(least(one, other) + ln(2::float8), greatest(one, other));
END
$$;
