-- What one column's totals contribute to the permutation distribution of W.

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
    least_step float8
);

-- singles is a number of further levels, each of one row.
CREATE FUNCTION pgdep._margin(totals bigint[], singles bigint DEFAULT 0) RETURNS pgdep._margin
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    margin pgdep._margin;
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
           sum(copies * size * ln(whole / size::float8))
    INTO n, k, margin.largest, h1, h2, f1, f2, f3, margin.entropy
    FROM (SELECT total::numeric AS size, copies, sum(total * copies) OVER ()::float8 AS whole
          FROM (SELECT total, count(*) FROM (SELECT unnest(totals)) AS levels (total)
                WHERE total > 0 GROUP BY total
                UNION ALL
                SELECT 1, singles WHERE singles > 0) AS counted (total, copies)) AS sizes;

    margin.totals := totals;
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

-- The margin of one side of a count table. last is its highest level, if that is known.
CREATE FUNCTION pgdep._margin_of(
    levels int[], counts bigint[], has_singles boolean, last int DEFAULT NULL
) RETURNS pgdep._margin
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    totals bigint[];
    margin pgdep._margin;
BEGIN
    IF last IS NULL THEN
        last := (SELECT max(level) FROM (SELECT unnest(levels)) AS listed (level));
    END IF;
    totals := array_fill(0::bigint, ARRAY[last]);
    FOR place IN 1 .. cardinality(levels) LOOP
        totals[levels[place]] := totals[levels[place]] + counts[place];
    END LOOP;
    IF NOT has_singles THEN
        RETURN pgdep._margin(totals);
    END IF;
    margin := pgdep._margin(0::bigint || totals[2:], totals[1]);
    margin.totals[1] := 1;
    RETURN margin;
END
$$;
