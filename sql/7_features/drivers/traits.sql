-- What sets one of a target's predictors apart: its leading values, and columns that repeat it.

-- The cells that exceed their expected count most clearly. Of a target with two values, they
-- are cells of the true value, unless nearly all rows have it, or else of the rarer.
CREATE FUNCTION pgdep._leading_values(cells pgdep._cells, drop_nulls boolean) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    most CONSTANT int := 3;
    -- About the largest that chance gives among so many cells.
    least_deviations CONSTANT float8 := greatest(2, sqrt(2 * ln(cardinality(cells.n))));
    focus int;
BEGIN
    IF cells.z IS NOT NULL OR cells.x_has_singles THEN
        RETURN NULL;
    ELSIF drop_nulls THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    IF coalesce(cells.y_null - 1, cardinality(cells.y_labels)) = 2 THEN
        SELECT y INTO focus FROM unnest(cells.y, cells.n) AS cell (y, n) WHERE y <= 2 GROUP BY y
        ORDER BY (y = pgdep._true_level(cells.y_labels, cells.y_null)
                  AND sum(n) < 0.8 * sum(sum(n)) OVER ()) IS NOT TRUE,
                 sum(n), cells.y_labels[y] COLLATE "C" DESC
        LIMIT 1;
    END IF;
    RETURN (
        SELECT jsonb_agg(jsonb_build_object(
            'x_value', x_value, 'y_value', y_value, 'x_total', x_total,
            'rate', share, 'lift', lift))
        FROM (SELECT * FROM pgdep._listed_cells(cells),
                   LATERAL (SELECT (n - expected) / sqrt(expected * (1 - expected / x_total)))
                       AS excess (deviations)
              WHERE deviations > least_deviations AND y_value IS NOT NULL
                AND (focus IS NULL OR y_value = cells.y_labels[focus])
              ORDER BY deviations DESC, x_value COLLATE "C", y_value COLLATE "C"
              LIMIT most) AS best);
END
$$;

-- For each place, the place of a stronger column that says the same, or NULL. Columns that say
-- the same predict the target alike, so only near neighbours in the ranking are counted.
CREATE FUNCTION pgdep._duplicates(
    request pgdep._request, columns pgdep._column[], results pgdep.dependency[]
) RETURNS int[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    least_mu CONSTANT float8 := 0.95;
    neighbours CONSTANT int := 4;
    originals int[] := array_fill(NULL::int, ARRAY[cardinality(results)]);
    firsts int[];
    seconds int[];
    ranks int[];
    pair record;
BEGIN
    WITH ranked AS (
        SELECT ordinality::int AS place, mu, x_levels, status,
               rank() OVER (ORDER BY status <> 'ok', round(mu * 1e12) DESC, ordinality)
        FROM unnest(results) WITH ORDINALITY
    )
    SELECT array_agg(a.place), array_agg(b.place),
           (SELECT array_agg(rank ORDER BY place) FROM ranked)
    INTO firsts, seconds, ranks
    FROM ranked AS a CROSS JOIN generate_series(1, neighbours) AS gap
    JOIN ranked AS b ON b.rank = a.rank + gap
    WHERE b.status = 'ok' AND a.mu - b.mu <= 0.1 * abs(a.mu) + 1e-12
      AND greatest(a.x_levels, b.x_levels) <= 2 * least(a.x_levels, b.x_levels);
    IF firsts IS NULL THEN
        RETURN originals;
    END IF;

    request.given := '{}';
    FOR pair IN
        SELECT first, second FROM pgdep._measure_pairs(request, columns, firsts, seconds)
        WHERE (forward).mu >= least_mu AND (backward).mu >= least_mu
          -- Two columns may agree on the few rows in which neither is NULL.
          AND (forward).n >= least_mu * greatest((results[first]).n, (results[second]).n)
        ORDER BY ranks[second], ranks[first] DESC
    LOOP
        originals[pair.second] := coalesce(originals[pair.first], pair.first);
    END LOOP;
    RETURN originals;
END
$$;
