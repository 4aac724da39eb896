-- Reduces a count table to the sums behind every measure.
-- A cell of n singles stands for n cells of one row. So the rows in each are m, the least of n and
-- its two totals, and any other cell has m = n.

-- The sums that are taken within each level of x, in the arithmetic of the arguments' type.
CREATE FUNCTION pgdep._within_levels(
    xs int[], ys int[], counts anyarray, x_totals anyarray, y_totals anyarray,
    total anyelement, x_levels anyelement, v anyelement, y_cubes anyelement,
    OUT w anyelement, OUT misses float8, OUT w_variance float8
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- A sparse x has no interval. Without one, only the cells with several rows need be read.
    is_sparse CONSTANT boolean := x_levels > total / 20;
BEGIN
    -- The variance is that of the delta method, expanded so that one pass gives it.
    SELECT whole.w, whole.misses, CASE WHEN NOT is_sparse THEN
           own - 4 * whole.w / v * shared / total + 4 * (whole.w / v) ^ 2 * y_cubes / total / total
           - (total - whole.w - 2 * whole.w / v * (total - v)) ^ 2 / total END
    INTO w, misses, w_variance
    FROM (
        -- In a level that was not read, every row but one disagrees.
        SELECT total - x_levels - coalesce(sum(size - 1), 0)
                   + coalesce(sum((size * size - squares - (size - read)) / size)
                                  FILTER (WHERE size > 1), 0) AS w,
               total - x_levels - coalesce(sum(least(largest, size) - 1), 0) AS misses,
               sum(CASE size WHEN 1 THEN read
                   ELSE (4 * cubes - 3 * squares * squares / size) / (size * size) END) AS own,
               sum(CASE size WHEN 1 THEN by_y
                   ELSE (2 * squares_by_y - squares * by_y / size) / size END) AS shared
        FROM (
            SELECT x_totals[x] AS size, sum(n) AS read, max(m) AS largest,
                   sum(n * m) AS squares, sum(n * m * m) AS cubes,
                   sum(n * y_total) AS by_y, sum(n * m * y_total) AS squares_by_y
            FROM (SELECT x, n, y_totals[y] AS y_total, least(n, y_totals[y]) AS m
                  FROM (SELECT unnest(xs), unnest(ys), unnest(counts)) AS cells (x, y, n)
                  WHERE NOT is_sparse OR n > 1 OFFSET 0) AS needed
            GROUP BY x) AS levels) AS whole;
END
$$;

-- One stratum's sums for x predicting y.
CREATE FUNCTION pgdep._directed_sums(
    xs int[], ys int[], counts float8[], x pgdep._margin, y pgdep._margin,
    chi2 float8, information float8
) RETURNS pgdep._sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    n CONSTANT float8 := x.n;
    ew CONSTANT float8 := y.v * (n - x.levels) / greatest(n - 1, 1);
    sums pgdep._sums := ROW(
        n, ew, y.v, ew, 0, 0, 0, 0, NULL, n - y.largest, chi2, n * (least(x.levels, y.levels) - 1),
        (x.levels - 1) * (y.levels - 1), information, y.entropy, NULL);
    cumulants record;
    rough record;
    exact record;
BEGIN
    IF x.as_x IS NULL OR y.as_y IS NULL THEN
        -- With a constant or a key, every permutation gives the same table.
        sums.misses := least(n - x.levels, n - y.largest);
        RETURN sums;
    END IF;

    cumulants := pgdep._cumulants(n, x.as_x, y.as_y);
    IF n < 2 ^ 26 AND ew < 1e7 * sqrt(cumulants.k2) AND n < 1e11 * cumulants.k2 THEN
        rough := pgdep._within_levels(
            xs, ys, counts, x.totals, y.totals, n, x.levels, y.v, y.cubes);
        sums.w := rough.w;
        sums.d := ew - rough.w;
        sums.misses := rough.misses;
        sums.w_variance := rough.w_variance;
    ELSE
        -- Here a float8 would lose the difference between w and its mean, or w's variance.
        exact := pgdep._within_levels(
            xs, ys, counts::bigint[]::numeric(60, 40)[], x.totals::bigint[]::numeric[],
            y.totals::bigint[]::numeric[], n::bigint::numeric, x.levels::bigint::numeric, y.exact_v,
            (SELECT sum(total ^ 3) FROM unnest(y.totals::bigint[]::numeric[]) AS total));
        sums.w := exact.w;
        sums.d := round(y.exact_v * (n - x.levels)::bigint / (n - 1)::bigint - exact.w, 30);
        sums.misses := exact.misses;
        sums.w_variance := exact.w_variance;
    END IF;
    IF cumulants.k2 > 0 THEN
        sums.k2 := cumulants.k2;
        sums.k3 := cumulants.k3;
        sums.kh := greatest(cumulants.lumpy, cumulants.k2 * x.least_step);
    END IF;
    RETURN sums;
END
$$;

-- Pearson's chi-square, and the mutual information times n, of one stratum.
CREATE FUNCTION pgdep._association(
    xs int[], ys int[], counts float8[], x_totals float8[], y_totals float8[], total float8,
    all_cells float8, OUT chi2 float8, OUT information float8
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- The products of the totals of the empty cells, each of which adds its expected count.
    missing float8;
BEGIN
    SELECT sum(n / m * (m * total - product) * (m * total - product) / product),
           total * total - sum(n / m * product), greatest(0, sum(n * ln(m * total / product)))
    INTO chi2, missing, information
    FROM (SELECT n, least(n, x_total, y_total) AS m, x_total * y_total AS product
          FROM (SELECT unnest(counts), x_totals[unnest(xs)], y_totals[unnest(ys)])
              AS cells (n, x_total, y_total) OFFSET 0) AS products;
    IF cardinality(counts) = all_cells THEN
        missing := 0;
    ELSIF total > 2 ^ 26 THEN
        -- The square of the total is no longer exact.
        SELECT sum(x_totals[x] * absent) INTO missing
        FROM (SELECT x, sum(n) / x_totals[x] * total
                        - sum(n / least(n, x_totals[x], y_totals[y]) * y_totals[y]) AS absent
              FROM (SELECT unnest(xs), unnest(ys), unnest(counts)) AS cells (x, y, n)
              GROUP BY x) AS levels;
    END IF;
    chi2 := (chi2 + missing) / total;
END
$$;

CREATE TYPE pgdep._both_sums AS (
    forward pgdep._sums, backward pgdep._sums, x_levels bigint, y_levels bigint
);

CREATE FUNCTION pgdep._stratum_sums(
    xs int[], ys int[], counts float8[], x pgdep._margin, y pgdep._margin
) RETURNS pgdep._both_sums
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- These hold where either side is a constant or a key.
    chi2 float8 := x.n * (least(x.levels, y.levels) - 1);
    information float8 := least(x.entropy, y.entropy);
    association record;
BEGIN
    IF x.as_x IS NOT NULL AND y.as_y IS NOT NULL THEN
        association := pgdep._association(xs, ys, counts, x.totals, y.totals, x.n,
                                          x.levels * y.levels);
        chi2 := association.chi2;
        information := association.information;
    END IF;
    RETURN ROW(pgdep._directed_sums(xs, ys, counts, x, y, chi2, information),
               pgdep._directed_sums(ys, xs, counts, y, x, chi2, information),
               x.levels::bigint, y.levels::bigint);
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
