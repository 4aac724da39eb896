-- Tells whether a dependency rests on the rows that hold a NULL.

-- Whether they are so many that they could account for it.
CREATE FUNCTION pgdep._nulls_may_carry(result pgdep.dependency) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT result.mu >= 0.01::float8 AND result.p_value < 0.05::float8
           AND result.null_rows >= result.n * (result.pdep - result.pdep_y) / 4
$$;

-- Of the rows without a NULL: d and ew, for x predicting y and then the reverse, and whether a
-- shuffle could change their table. One pass gives these, where all of _sums would take several.
CREATE TYPE pgdep._gains AS (ds float8[], ews float8[], is_testable boolean);

CREATE FUNCTION pgdep._gains_without_nulls(cells pgdep._cells, OUT complete pgdep._gains)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_sort = off AS $$
DECLARE
    x_singles CONSTANT int := cells.x_has_singles::int;
    y_singles CONSTANT int := cells.y_has_singles::int;
BEGIN
    WITH levels AS (
        SELECT z, GROUPING(x) = 0 AS is_x, sum(n) AS total, sum(n * m) AS squares,
               coalesce(x = x_singles, y = y_singles, false) AS is_singles
        FROM (SELECT *, CASE WHEN x = x_singles OR y = y_singles THEN 1 ELSE n END AS m
              FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y),
                           unnest(cells.n)::float8) AS cell (z, x, y, n)
              WHERE (z >= cells.z_null OR x >= cells.x_null OR y >= cells.y_null) IS NOT TRUE
        ) AS kept
        GROUP BY z, GROUPING SETS (x, y)
    ), strata AS (
        SELECT sum(total) / 2 AS n,
               sum(total / size) FILTER (WHERE is_x) AS x_levels,
               sum(total / size) FILTER (WHERE NOT is_x) AS y_levels,
               sum(total - squares / size) FILTER (WHERE is_x) AS x_w,
               sum(total - squares / size) FILTER (WHERE NOT is_x) AS y_w,
               sum(total * size) FILTER (WHERE is_x) AS x_squares,
               sum(total * size) FILTER (WHERE NOT is_x) AS y_squares
        FROM (SELECT *, CASE WHEN is_singles THEN 1 ELSE total END AS size FROM levels) AS sized
        GROUP BY z
    )
    SELECT ARRAY[sum(x_ew - x_w), sum(y_ew - y_w)], ARRAY[sum(x_ew), sum(y_ew)],
           bool_or(least(x_levels, y_levels) > 1 AND greatest(x_levels, y_levels) < n)
    INTO complete
    FROM (SELECT *, pgdep._expected_w(n - y_squares / n, n, x_levels) AS x_ew,
                 pgdep._expected_w(n - x_squares / n, n, y_levels) AS y_ew FROM strata) AS expected;
END
$$;

-- side is 1 for x predicting y, and 2 for the reverse.
CREATE FUNCTION pgdep._nulls_note(result pgdep.dependency, complete pgdep._gains, side int)
RETURNS jsonb
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    mu CONSTANT float8 := pgdep._mu(complete.ds[side], complete.ews[side]);
BEGIN
    RETURN pgdep._notes(CASE
        WHEN NOT pgdep._nulls_may_carry(result) THEN NULL
        WHEN complete.is_testable IS NOT TRUE THEN pgdep._note('nulls_carry_all')
        -- mu can stay high on what little is left, where y hardly varies but for its NULLs.
        WHEN mu < result.mu / 2
             OR mu < result.mu - 0.05::float8
                AND complete.ds[side] < result.n * (result.pdep - result.expected_pdep) / 4
            THEN pgdep._note('nulls_carry_most', jsonb_build_object('mu', round(mu::numeric, 3)))
        END);
END
$$;
