-- What one column's totals contribute to the permutation distribution of W.

-- The sizes of the levels that hold at most half of the rows, ascending.
CREATE TYPE pgdep._sizes AS (
    sizes float8[],
    copies float8[],        -- How many levels have each.
    reaches float8[]        -- A cell's excess, over this, is the root of what it adds to a score.
);

-- All that the measures need of one column's totals.
CREATE TYPE pgdep._margin AS (
    totals float8[],        -- By level number; 0 for a level that does not occur, 1 for singles.
    n float8,
    levels float8,
    largest float8,
    cubes float8,
    exact_cubes numeric,
    agreeing float8,        -- The chance that two different rows share a level.
    entropy float8,         -- Times n.
    v float8,
    exact_v numeric,
    as_x float8[],          -- The centred invariants of the permutation cumulants.
    as_y float8[],
    least_step float8,
    minor pgdep._sizes,
    -- For a column in order.
    places int[],           -- By level number. Two levels differ by the steps between their places.
    ordered_v float8,
    as_ordered float8[],
    -- For a column that has a second score.
    pool int,               -- The level that the scarce ones join, or 0 for a new one.
    pool_total float8,
    pooled_levels float8,
    pooled_step float8,
    as_pooled float8[],
    pooled_minor pgdep._sizes
);

-- The mean of w over permutations, where x has `levels` levels: the first paper's Theorem 2.
CREATE FUNCTION pgdep._expected_w(v anycompatible, n anycompatible, levels anycompatible)
RETURNS anycompatible
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT v * (n - levels) / greatest(n - 1, 1)
$$;

-- singles is a number of further levels, each of one row.
CREATE FUNCTION pgdep._margin(totals bigint[], singles bigint DEFAULT 0) RETURNS pgdep._margin
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    margin pgdep._margin;
    minor pgdep._sizes;
    n numeric;
    k numeric;
    h1 numeric;
    h2 numeric;
    f1 numeric;
    f2 numeric;
    f3 numeric;
BEGIN
    -- Levels of equal size share a division.
    SELECT sum(copies * size), sum(copies), max(size),
           sum(round(copies, 80) / size), sum(round(copies, 80) / (size * size)),
           sum(copies * size * (size - 1)), sum(copies * size * (size - 1) * (size - 1)),
           sum(copies * size * (size - 1) * (size - 1) * (size - 1)),
           sum(copies * size * ln(whole / size::float8)),
           array_agg(size::float8) FILTER (WHERE size <= whole / 2),
           array_agg(copies::float8) FILTER (WHERE size <= whole / 2),
           array_agg((1 + (squares - size * size)::float8 / (whole - size) ^ 2) ^ -0.5::float8)
               FILTER (WHERE size <= whole / 2)
    INTO n, k, margin.largest, h1, h2, f1, f2, f3, margin.entropy,
         minor.sizes, minor.copies, minor.reaches
    FROM (SELECT size, copies, sum(size * copies) OVER ()::float8 AS whole,
                 sum(size * size * copies) OVER () AS squares
          FROM (SELECT total::numeric, count(*) FROM (SELECT unnest(totals)) AS levels (total)
                WHERE total > 0 GROUP BY total
                UNION ALL
                SELECT 1, singles WHERE singles > 0 ORDER BY 1) AS counted (size, copies)) AS sizes;

    margin.totals := totals;
    margin.minor := minor;
    margin.n := n;
    margin.levels := k;
    margin.exact_cubes := f2 + 2 * f1 + n;
    margin.cubes := margin.exact_cubes;
    margin.agreeing := f1::float8 / margin.n / greatest(margin.n - 1, 1);
    margin.exact_v := n - 1 - round(f1, 80) / n;
    margin.v := margin.exact_v;
    IF k > 1 AND k < n THEN
        margin.as_x := pgdep._centred(
            n, n - k, k - h1, h1 - h2, n - 2 * k + h1, n - 3 * k + 3 * h1 - h2, k - 2 * h1 + h2,
            n - 3 * k + 3 * h1 - h2, k - 3 * h1 + 2 * h2);
        margin.as_y := pgdep._centred(n, f1, f1, f1, f2, f3, f2, f3, f2 - f1);
        margin.least_step := 2 * (h1 - h2)::float8 / (k - h1)::float8;
    END IF;
    RETURN margin;
END
$$;

-- The margin, with what the score of levels in order needs: their likeness is minus the steps
-- between them. Unless keeps_gaps, a level that does not occur is no step.
CREATE FUNCTION pgdep._ordered_margin(margin pgdep._margin, keeps_gaps boolean)
RETURNS pgdep._margin
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    n CONSTANT numeric := margin.n::bigint;
BEGIN
    -- below1 to below3 sum the powers of the steps to the rows of lower levels; above, of higher.
    WITH levels AS (
        SELECT size::bigint::numeric AS y,
               count(*) FILTER (WHERE keeps_gaps OR size > 0) OVER (ORDER BY number) AS p
        FROM unnest(margin.totals) WITH ORDINALITY AS listed (size, number)
    ), sides AS (
        SELECT y, p, p * sum(y) OVER up - sum(y * p) OVER up AS below1,
               p * (p * sum(y) OVER up - 2 * sum(y * p) OVER up) + sum(y * p * p) OVER up AS below2,
               p * (p * (p * sum(y) OVER up - 3 * sum(y * p) OVER up) + 3 * sum(y * p * p) OVER up)
                   - sum(y * p * p * p) OVER up AS below3,
               sum(y * p) OVER () - p * n AS rise,
               p * (p * n - 2 * sum(y * p) OVER ()) + sum(y * p * p) OVER () AS squares
        FROM levels WINDOW up AS (ORDER BY p)
    ), rows AS (
        SELECT *, p * sum(y * r) OVER up - sum(y * r * p) OVER up AS below_r
        FROM (SELECT *, below1 + rise AS above1, squares - below2 AS above2,
                     -2 * below1 - rise AS r FROM sides) AS both_sides
        WINDOW up AS (ORDER BY p)
    )
    SELECT array_agg(p ORDER BY p), -sum(y * r)::float8 / margin.n,
           CASE WHEN n >= 3 THEN pgdep._centred(
               n, sum(y * r), sum(y * squares), -2 * sum(y * below3), sum(y * r * r),
               sum(y * r * r * r), sum(y * r * squares), -2 * sum(y * r * below_r),
               -6 * sum(y * (below2 * above1 + below1 * above2))) END
    INTO margin.places, margin.ordered_v, margin.as_ordered FROM rows;
    RETURN margin;
END
$$;

-- A level of fewer rows is pooled for the second score.
CREATE FUNCTION pgdep._scarce() RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 10;

-- The margin, with what the second score needs, if that could see what the first does not.
CREATE FUNCTION pgdep._pooled_margin(margin pgdep._margin) RETURNS pgdep._margin
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    n CONSTANT float8 := margin.n;
    pooled pgdep._margin := margin;
    minor pgdep._sizes;
    totals float8[];
    scarce_rows float8;
BEGIN
    SELECT array_agg(total ORDER BY total DESC), n - sum(total) INTO totals, scarce_rows
    FROM unnest(margin.totals) AS total WHERE total >= pgdep._scarce();
    IF scarce_rows >= pgdep._scarce() THEN
        margin.pool := 0;
        margin.pool_total := scarce_rows;
        totals := totals || scarce_rows;
    ELSIF scarce_rows > 0 THEN
        margin.pool := array_position(margin.totals, margin.largest);
        margin.pool_total := margin.largest + scarce_rows;
        totals[1] := margin.pool_total;
    END IF;
    IF (cardinality(totals) >= 3) IS NOT TRUE THEN
        RETURN margin;
    ELSIF margin.pool IS NOT NULL THEN
        pooled := pgdep._margin(totals::bigint[]);
    END IF;
    minor := pooled.minor;
    IF margin.places IS NOT NULL OR pooled.largest >= 5 * minor.sizes[1] THEN
        minor.reaches := ARRAY(SELECT sqrt(size * (n - size)) / n FROM unnest(minor.sizes) AS size);
        margin.pooled_minor := minor;
        margin.pooled_levels := pooled.levels;
        margin.pooled_step := pooled.least_step;
        margin.as_pooled := pgdep._as_distances(pooled.as_x, n, n);
    END IF;
    RETURN margin;
END
$$;

-- The margin of one side of a count table. last is its highest level, if that is known.
CREATE FUNCTION pgdep._margin_of(
    levels int[], counts bigint[], has_singles boolean, is_ordered boolean, last int DEFAULT NULL,
    is_stratum boolean DEFAULT false
) RETURNS pgdep._margin
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    totals CONSTANT bigint[] := pgdep._level_totals(levels, counts, last);
    margin pgdep._margin;
BEGIN
    IF has_singles THEN
        margin := pgdep._margin(0::bigint || totals[2:], totals[1]);
        margin.totals[1] := 1;
    ELSE
        margin := pgdep._margin(totals);
        -- Two levels are one step apart, except in a stratum that lacks those between them.
        IF is_ordered AND margin.levels > 2 - is_stratum::int THEN
            margin := pgdep._ordered_margin(margin, is_stratum);
        END IF;
    END IF;
    IF margin.levels >= 3 AND margin.largest >= pgdep._scarce() THEN
        RETURN pgdep._pooled_margin(margin);
    END IF;
    RETURN margin;
END
$$;
