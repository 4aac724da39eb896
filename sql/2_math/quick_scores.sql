-- Scores a count table for a search, which compares many and needs no exact test of them.

-- The part of _sums that a search compares. It takes one query for all strata.
CREATE TYPE pgdep._score AS (
    n float8,
    testable_n float8,      -- Rows in strata where both x and y vary.
    groups float8,          -- Combinations of a stratum and a level of x.
    mu float8,
    chi2 float8,            -- Scaled in each stratum so that its mean by chance is exactly dof.
    dof float8,
    strength float8
);

-- The strength of x for a y in order: two rows disagree by the steps between their levels. A level
-- of x that is NULL here stands for its whole stratum.
CREATE FUNCTION pgdep._ordered_strength(cells pgdep._cells) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT pgdep._mu(sum(expected) - sum(w), sum(expected))
    FROM (SELECT coalesce(sum(apart) FILTER (WHERE x IS NOT NULL), 0) AS w,
                 pgdep._expected_w(sum(apart) FILTER (WHERE x IS NULL), max(total), count(x))
                     AS expected
          FROM (SELECT z, x, sum(n) AS total, 2 * sum(n * steps) / sum(n) AS apart
                FROM (SELECT z, x, n, y * sum(n) OVER upward - sum(n * y) OVER upward AS steps
                      FROM (SELECT z, x, dense_rank() OVER (ORDER BY y)::float8 AS y, sum(n) AS n
                            FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y),
                                         unnest(cells.n)::float8) AS cell (z, x, y, n)
                            GROUP BY z, y, ROLLUP (x)) AS ranked
                      WINDOW upward AS (PARTITION BY z, x ORDER BY y)) AS stepped
                GROUP BY z, x) AS levels
          GROUP BY z) AS strata
$$;

CREATE FUNCTION pgdep._score_cells(cells pgdep._cells, drop_nulls boolean) RETURNS pgdep._score
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    score pgdep._score;
BEGIN
    IF drop_nulls AND coalesce(cells.x_null, cells.y_null, cells.z_null) IS NOT NULL THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    SELECT sum(total), coalesce(sum(total) FILTER (WHERE k > 1 AND m > 1), 0), sum(k),
           pgdep._mu(sum(pgdep._expected_w(v, total, k)) - sum(w),
                     sum(pgdep._expected_w(v, total, k))),
           greatest(0, sum((total - 1) * (lift - 1))), sum((k - 1) * (m - 1)), NULL::float8
    INTO score
    FROM (
        -- A level's shares add up to 1, which counts the levels.
        SELECT sum(n) AS total, round(sum(n / x_total)) AS k, round(sum(n / y_total)) AS m,
               sum(n * (x_total - least(n, x_total, y_total)) / x_total) AS w,
               sum(n) - sum(n * y_total) / sum(n) AS v,
               sum(n * least(n, x_total, y_total) / (x_total * y_total)) AS lift
        FROM (SELECT z, n,
                     CASE WHEN cells.x_has_singles AND x = 1 THEN 1
                          ELSE sum(n) OVER (PARTITION BY z, x) END AS x_total,
                     CASE WHEN cells.y_has_singles AND y = 1 THEN 1
                          ELSE sum(n) OVER (PARTITION BY z, y) END AS y_total
              FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y),
                           unnest(cells.n)::float8) AS cell (z, x, y, n)) AS totalled
        GROUP BY z) AS strata;
    score.strength := CASE WHEN cells.y_is_ordered AND NOT cells.x_has_singles
                           THEN pgdep._ordered_strength(cells) ELSE score.mu END;
    RETURN score;
END
$$;
