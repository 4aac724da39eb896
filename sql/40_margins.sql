-- What one column's totals contribute to the permutation distribution of W.
-- These sums cancel when one level holds nearly all rows, so they are taken with 80 decimals.

-- The seven centred invariants (a, b, q, e, f, c, t) of a side's eight sums, for n >= 3.
CREATE FUNCTION pgdep._centred(
    n numeric, s1 numeric, s2 numeric, s3 numeric, r2 numeric, r3 numeric, rq numeric,
    rar numeric, tri numeric
) RETURNS float8[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    k CONSTANT numeric := n - 2;
    r CONSTANT numeric(200, 80) := round(s1, 80) / n;
    m CONSTANT numeric(200, 80) := r / (n - 1);
    a CONSTANT numeric(200, 80) := r2 - r * s1;
    b CONSTANT numeric(200, 80) := r3 - r * (3 * r2 - 2 * r * s1);
    g CONSTANT numeric(200, 80) := rq - r * s2 - 2 * m * a;
    u CONSTANT numeric(200, 80) := rar - r * (2 * r2 - r * s1) + m * a;
    q CONSTANT numeric(200, 80) := s2 - m * s1 - 2 * a / k;
    e CONSTANT numeric := u + 2 * b / k;
    f CONSTANT numeric := g - (2 * u + n * b / k) / k;
    c CONSTANT numeric(200, 80) :=
        s3 - m * (3 * s2 - 2 * m * s1) - (6 * g - (6 * u + 4 * (n - 1) * b / k) / k) / k;
    t CONSTANT numeric(200, 80) :=
        tri - m * (3 * (r2 - s2) - 2 * m * k * s1)
        + (6 * f - (3 * (n - 4) * e - (6 * n - 16) * b / k) / k) / k;
BEGIN
    -- Rounding turns what is left of an exact zero into zero.
    RETURN ARRAY[a, b, q, e, f, c, t]::numeric(160, 40)[];
END
$$;

-- The variance and third cumulant of EW - W, and the size of the latter's lumpy part.
CREATE FUNCTION pgdep._cumulants(
    n float8, x float8[], y float8[], OUT k2 float8, OUT k3 float8, OUT lumpy float8
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    k CONSTANT float8 := n - 2;
    n3 CONSTANT float8 := n * (n - 1) * k;
    cc CONSTANT float8 := x[6] * y[6];
    w CONSTANT float8 := (x[7] - 2 * x[6]) * (y[7] - 2 * y[6]);
    smooth CONSTANT float8 := 8 * x[7] * y[7] / n3;
    -- A term whose denominator would be zero is left out.
    n4 CONSTANT float8 := n3 * nullif(n - 3, 0);
    n5 CONSTANT float8 := n4 * nullif(n - 4, 0);
BEGIN
    k2 := 4 * x[1] * y[1] / (k * k * (n - 1))
          + coalesce(2 * x[3] * y[3] / (n * nullif(n - 3, 0)), 0);
    k3 := 8 * n * x[2] * y[2] / (k ^ 4 * (n - 1))
          + coalesce(24 * x[4] * y[4] * (n - 1) / (k * n4) + smooth + (4 * k + 24) * cc / n3
                     + (56 * cc + 24 * (x[6] - x[7]) * (y[6] - y[7])) / n4, 0)
          + coalesce((24 * x[5] * y[5] * n * k + 48 * w) / n5, 0)
          + coalesce(64 * w / (n5 * nullif(n - 5, 0)), 0);
    lumpy := abs(k3 - smooth);
END
$$;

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
