-- The sums that are taken over the cells of a count table.

-- A side of sparse levels has no interval for mu, and without one, only their sizes matter.
CREATE FUNCTION pgdep._is_sparse(margin pgdep._margin) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT margin.levels > margin.n / 20
$$;

-- Cells that may each stand for several: n rows, in cells of m. Without m, each stands for itself.
-- A side without totals gives the size of a cell's level, in place of its number.
CREATE TYPE pgdep._pooled AS (
    x int[], y int[], n float8[], m float8[], x_totals float8[], y_totals float8[],
    further_hits float8[]
);

-- The rows in the commonest cell of each level of x, less one for each level.
CREATE FUNCTION pgdep._further_hits(
    xs int[], ys int[], counts float8[], x_totals float8[], y_totals float8[]
) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_sort = off AS $$
BEGIN
    RETURN (SELECT coalesce(sum(least(largest, x_totals[x]) - 1), 0)
            FROM (SELECT x, max(least(n, y_totals[y])) AS largest
                  FROM (SELECT unnest(xs), unnest(ys), unnest(counts)) AS cells (x, y, n)
                  WHERE n > 1 GROUP BY x) AS levels);
END
$$;

-- A count table with the levels of a sparse side pooled by size, which leaves far fewer cells.
CREATE FUNCTION pgdep._pooled_cells(
    xs int[], ys int[], counts float8[], x pgdep._margin, y pgdep._margin
) RETURNS pgdep._pooled
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_sort = off AS $$
DECLARE
    x_is_sparse CONSTANT boolean := pgdep._is_sparse(x);
    y_is_sparse CONSTANT boolean := pgdep._is_sparse(y);
    x_totals CONSTANT float8[] := x.totals;
    y_totals CONSTANT float8[] := y.totals;
    pooled pgdep._pooled;
BEGIN
    SELECT array_agg(i), array_agg(j), array_agg(rows), array_agg(each::float8)
    INTO pooled.x, pooled.y, pooled.n, pooled.m
    FROM (SELECT CASE WHEN x_is_sparse THEN x_totals[i]::int ELSE i END,
                 CASE WHEN y_is_sparse THEN y_totals[j]::int ELSE j END, n::int, sum(n)
          FROM (SELECT unnest(xs), unnest(ys), unnest(counts)) AS cells (i, j, n)
          GROUP BY 1, 2, 3) AS alike (i, j, each, rows);
    IF x_is_sparse THEN
        pooled.further_hits[1] := pgdep._further_hits(xs, ys, counts, x_totals, y_totals);
    ELSE
        pooled.x_totals := x_totals;
    END IF;
    IF y_is_sparse THEN
        pooled.further_hits[2] := pgdep._further_hits(ys, xs, counts, y_totals, x_totals);
    ELSE
        pooled.y_totals := y_totals;
    END IF;
    RETURN pooled;
END
$$;

-- Arrays of two are for x predicting y, and then for y predicting x.
CREATE TYPE pgdep._summed AS (
    ws float8[], ds float8[], further_hits float8[], w_variances float8[], chi2 float8,
    information float8
);

-- The sums for the arrays of a _pooled, in the arithmetic of the arguments' type. vs and cubes are
-- of the predicted side. ews and means are the means over permutations of w and of the agreement,
-- which is n - levels - w.
CREATE FUNCTION pgdep._cell_sums(
    xs int[], ys int[], counts anyarray, ms anyarray, x_totals anyarray, y_totals anyarray,
    total anyelement, vs anyarray, cubes anyarray, ews anyarray, means anyarray,
    OUT summed pgdep._summed
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_sort = off AS $$
DECLARE
    side record;
BEGIN
    FOR side IN
        SELECT number, sum((rows * (size - 1) - pairs) / size) AS w, sum(pairs / size) AS agreement,
               sum(largest - 1) AS further_hits,
               sum((4 * third - 3 * (pairs + rows) * (pairs + rows) / rows) / (size * size)) AS own,
               sum((2 * pairs_by_product + (1 - pairs / size) * by_product) / (size * size))
                   AS shared,
               sum(squared_gaps) AS squared_gaps, sum(products) AS products, sum(logs) AS logs
        FROM (
            -- A row is one level of x or of y, or all levels of one size.
            SELECT GROUPING(x) + 1 AS number, coalesce(x_totals[x], y_totals[y], x, y) AS size,
                   sum(n) AS rows, max(m) AS largest, sum(pairs) AS pairs, sum(n * m * m) AS third,
                   sum(n * product) AS by_product, sum(pairs * product) AS pairs_by_product,
                   sum(copies * gap * gap / product) AS squared_gaps,
                   sum(copies * product) AS products,
                   sum(n * ln((m * total / product)::float8)) AS logs
            FROM (
                SELECT *, n * (m - 1) AS pairs, n / m AS copies, m * total - product AS gap
                -- Singles have a total of 1, so their n rows are in cells of one.
                FROM (SELECT x, y, n,
                             least(coalesce(m, n), coalesce(x_totals[x], x),
                                   coalesce(y_totals[y], y)) AS m,
                             coalesce(x_totals[x], x) * coalesce(y_totals[y], y) AS product
                      FROM (SELECT unnest(xs), unnest(ys), unnest(counts), unnest(ms))
                          AS cells (x, y, n, m)
                      OFFSET 0) AS sized OFFSET 0) AS terms
            GROUP BY GROUPING SETS (x, y)) AS by_level
        GROUP BY number
    LOOP
        summed.ws[side.number] := side.w;
        -- Of two equal differences, that of the smaller numbers keeps more digits.
        summed.ds[side.number] := CASE
            WHEN greatest(side.agreement, means[side.number]) < greatest(side.w, ews[side.number])
            THEN side.agreement - means[side.number] ELSE ews[side.number] - side.w END;
        summed.further_hits[side.number] := side.further_hits;
        -- The variance is that of the delta method, expanded so that one pass gives it.
        summed.w_variances[side.number] :=
            side.own - 4 * side.w / vs[side.number] * side.shared / total
            + 4 * (side.w / vs[side.number]) ^ 2 * cubes[side.number] / total / total
            - (total - side.w - 2 * side.w / vs[side.number] * (total - vs[side.number])) ^ 2
              / total;
    END LOOP;
    -- An empty cell adds its expected count.
    summed.chi2 := (side.squared_gaps + (total * total - side.products)) / total;
    summed.information := greatest(0, side.logs);
END
$$;
