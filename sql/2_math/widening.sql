-- Widens a score's null distribution for rows that are alike within groups.
--
-- A score adds, over all pairs of rows, their likeness in x times their likeness in y. If x and y
-- are independent, such a product has the mean of one times the mean of the other. So groups
-- matter only as far as both columns are alike within them, and each column is measured alone.

-- How alike a column is within the groups of one size, from 0 by chance to 1.
CREATE TYPE pgdep._scale AS (
    partners float8,        -- The other rows in a row's group and stratum, on average.
    reach float8,           -- The same in all strata.
    first float8,           -- As the first score sees it: the strength of the groups as an x.
    second float8           -- As chi-square does.
);

-- The scales of a count table of groups against a column, with each number of consecutive groups
-- in `merges` taken as one. They are 1 and multiples of 4. The last scale is the whole table's.
CREATE FUNCTION pgdep._scales(
    zs int[], groups int[], ys int[], counts float8[], is_ordered boolean, merges int[],
    group_rows float8
) RETURNS pgdep._scale[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    everything CONSTANT int := 2147483647;
BEGIN
    RETURN ARRAY(
        WITH cells AS (
            SELECT z, g, y, n, greatest(sum(n) OVER (PARTITION BY z, y), pgdep._scarce()) AS total
            FROM (SELECT unnest(zs), unnest(groups), unnest(ys), unnest(counts)) AS c (z, g, y, n)
        ), merged AS (
            SELECT 1 AS merge, * FROM cells
            UNION ALL
            SELECT merge, z, g / merge, y, sum(n), min(total)
            FROM (SELECT z, g / 4 * 4, y, sum(n), min(total) FROM cells GROUP BY 1, 2, 3)
                AS fours (z, g, y, n, total), unnest(merges[2:] || everything) AS merge
            GROUP BY 1, 2, 3, 4
        ), disagreements AS (
            SELECT merge, z, sum(n) AS m, sum(n / total) - sum(n * n / total) / sum(n) AS rare_w,
                   sum(cuts * below) - sum(cuts * below * below) / sum(n) AS w
            FROM (SELECT *, sum(n) OVER upward AS below, lead(y) OVER upward - y::float8 AS cuts
                  FROM merged WHERE is_ordered
                  WINDOW upward AS (PARTITION BY merge, z, g ORDER BY y ROWS UNBOUNDED PRECEDING)
            ) AS summed GROUP BY merge, z, g
            UNION ALL
            SELECT merge, z, sum(n), sum(n / total) - sum(n * n / total) / sum(n),
                   sum(n) - sum(n * n) / sum(n)
            FROM merged WHERE is_ordered IS NOT TRUE GROUP BY merge, z, g
        ), strata AS (
            SELECT merge, sum(m) AS n, sum(m * m) AS squares, count(*)::float8 AS levels,
                   coalesce(sum(w), 0) AS w, sum(rare_w) AS rare_w,
                   coalesce(first_value(sum(w)) OVER whole_first, 0) AS v,
                   first_value(sum(rare_w)) OVER whole_first AS rare_v
            FROM disagreements GROUP BY merge, z
            WINDOW whole_first AS (PARTITION BY z ORDER BY merge DESC)
        )
        SELECT ROW(
            sum(squares) / sum(n) - 1, least(merge * group_rows, sum(n)) - 1,
            coalesce(1 - sum(w) / nullif(sum(pgdep._expected_w(v, n, levels)), 0), 0),
            coalesce(1 - sum(n * rare_w) / nullif(sum(n * pgdep._expected_w(rare_v, n, levels)), 0),
                     0))::pgdep._scale
        FROM strata GROUP BY merge ORDER BY merge);
END
$$;

-- What groups add to the null distributions of the first and the second score.
CREATE TYPE pgdep._widening AS (
    excess float8[],        -- To the mean.
    reach float8[],         -- At most, to an eigenvalue.
    shift float8            -- The larger excess, in standard deviations.
);

-- About the largest eigenvalue of a score's null distribution.
CREATE FUNCTION pgdep._top_eigenvalue(score pgdep._statistic) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT greatest(score.k3 / (4 * score.k2), score.k2 / (2 * score.mean))
$$;

-- xs and ys are the columns' scales along nested groups, the smallest first. A shell is the pairs
-- of rows that first meet at one scale. The excess is multiplied by the allowance.
CREATE FUNCTION pgdep._widening(
    sums pgdep._sums, x_levels float8, xs pgdep._scale[], ys pgdep._scale[], allowance float8
) RETURNS pgdep._widening
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    widening pgdep._widening := ROW('{0,0}'::float8[], '{0,0}'::float8[], 0);
    score pgdep._statistic;
    x pgdep._scale;
    inner_scale pgdep._scale;
    of_x float8;
    of_y float8;
    inner_x float8;
    inner_y float8;
    partners float8;
    excess float8;
    reach float8;
BEGIN
    FOR turn IN 1 .. 2 LOOP
        score := CASE turn WHEN 1 THEN sums.first ELSE sums.second END;
        CONTINUE WHEN (score.k2 > 0) IS NOT TRUE;
        inner_scale := ROW(0, 0, 0, 0);
        inner_x := 0;
        inner_y := 0;
        excess := 0;
        reach := 0;
        FOR place IN 1 .. cardinality(xs) LOOP
            x := xs[place];
            partners := x.partners - inner_scale.partners;
            -- A shell of hardly any pairs would be all noise.
            CONTINUE WHEN partners <= x.partners / 4;
            -- The mean likeness of the shell's pairs.
            of_x := (x.partners * x.second - inner_x) / partners;
            of_y := (x.partners * CASE turn WHEN 1 THEN ys[place].first ELSE ys[place].second END
                     - inner_y) / partners;
            excess := excess + partners * of_x * of_y;
            reach := reach + greatest(partners, x.reach - inner_scale.reach)
                * least(1, greatest(0, of_x * (x_levels - 1)))
                * least(pgdep._top_eigenvalue(score),
                        greatest(0, of_y * (score.mean + score.room) / sums.n));
            inner_scale := x;
            inner_x := inner_x + partners * of_x;
            inner_y := inner_y + partners * of_y;
        END LOOP;
        CONTINUE WHEN excess <= 0;
        widening.excess[turn] := allowance * excess * score.mean;
        widening.reach[turn] := reach;
        widening.shift := greatest(widening.shift, widening.excess[turn] / sqrt(score.k2));
    END LOOP;
    RETURN widening;
END
$$;

CREATE FUNCTION pgdep._widened_score_log_p(score pgdep._statistic, excess float8, reach float8)
RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    top float8;
    k2 float8;
BEGIN
    IF (score.k2 > 0) IS NOT TRUE THEN
        RETURN NULL;
    END IF;
    top := pgdep._top_eigenvalue(score);
    k2 := score.k2 + 2 * excess * (2 * top + reach);
    RETURN greatest(pgdep._score_log_p(score), pgdep._log_tail(
        score.d - excess, k2, score.k3 + 8 * excess * (3 * top * (top + reach) + reach * reach),
        score.kh * k2 / score.k2));
END
$$;

-- The p-value under several kinds of group that cross each other. It is never below that by rows.
CREATE FUNCTION pgdep._widened_log_p(sums pgdep._sums, widenings pgdep._widening[]) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    one pgdep._widening;
    excess float8[] := '{0,0}'::float8[];
    reach float8[] := '{0,0}'::float8[];
BEGIN
    FOREACH one IN ARRAY widenings LOOP
        excess := ARRAY[excess[1] + one.excess[1], excess[2] + one.excess[2]];
        reach := ARRAY[reach[1] + one.reach[1], reach[2] + one.reach[2]];
    END LOOP;
    RETURN pgdep._either_log_p(pgdep._widened_score_log_p(sums.first, excess[1], reach[1]),
                               pgdep._widened_score_log_p(sums.second, excess[2], reach[2]));
END
$$;
