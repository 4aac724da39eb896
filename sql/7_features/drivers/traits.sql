-- What sets one of a target's predictors apart: it leaks, names things, or repeats another.

-- Whether x is filled in only where y has one value, as the reason for leaving is.
CREATE FUNCTION pgdep._is_filled_by_outcome(cells pgdep._cells) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(bool_or(filled >= 30 AND filled >= 0.98 * all_filled
                            AND empty <= all_empty / 2), false)
    FROM (SELECT *, sum(filled) OVER (), sum(empty) OVER ()
          FROM (SELECT sum(n) FILTER (WHERE x < cells.x_null),
                       coalesce(sum(n) FILTER (WHERE x >= cells.x_null), 0)
                FROM unnest(cells.x, cells.y, cells.n) AS cell (x, y, n)
                WHERE cells.x_null IS NOT NULL GROUP BY y) AS sides (filled, empty)
    ) AS totalled (filled, empty, all_filled, all_empty)
$$;

CREATE FUNCTION pgdep._driver(
    x pgdep._column, y pgdep._column, result pgdep.dependency, cells pgdep._cells, same_as text
) RETURNS pgdep.driver
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- A quantity and its multiple have different edges, which cost some strength.
    leaking CONSTANT float8 := CASE WHEN x.is_ordered AND y.is_ordered THEN 0.87 ELSE 0.9 END;
    driver pgdep.driver := jsonb_populate_record(NULL::pgdep.driver, to_jsonb(result));
    remark text;
BEGIN
    driver.same_as := same_as;
    -- Customers repeat, so they can be counted, but "the customer" is no answer.
    driver.identifier := (x.role IN ('identifier', 'key') OR result.status = 'key_x'
                          OR x.may_be_entity AND result.x_levels > 200) IS TRUE;
    remark := CASE
        WHEN result.status <> 'ok' THEN NULL
        WHEN driver.identifier THEN 'names_things'
        WHEN result.p_value > 0.01 THEN NULL
        WHEN result.strength >= leaking THEN 'leak'
        WHEN pgdep._is_filled_by_outcome(cells) THEN 'filled_by_outcome' END;
    driver.leak := (remark <> 'names_things') IS TRUE;
    driver.notes :=
        pgdep._notes(pgdep._note(remark, jsonb_build_object('y', y.name)), result.notes);
    RETURN driver;
END
$$;

-- For each place, the place of a stronger column that says the same, or NULL. Columns that say
-- the same predict the target alike, so only near neighbours in the ranking are counted.
CREATE FUNCTION pgdep._duplicates(
    request pgdep._request, columns pgdep._column[], results pgdep.dependency[]
) RETURNS int[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    least_strength CONSTANT float8 := 0.95;
    neighbours CONSTANT int := 4;
    originals int[] := array_fill(NULL::int, ARRAY[cardinality(results)]);
    firsts int[];
    seconds int[];
    ranks int[];
    pair record;
BEGIN
    WITH ranked AS (
        SELECT ordinality::int AS place, strength, x_levels, status,
               rank() OVER (ORDER BY status <> 'ok', round(strength * 1e12) DESC,
                                     columns[ordinality].made_of IS NULL, ordinality)
        FROM unnest(results) WITH ORDINALITY
    )
    SELECT array_agg(a.place), array_agg(b.place),
           (SELECT array_agg(rank ORDER BY place) FROM ranked)
    INTO firsts, seconds, ranks
    FROM ranked AS a CROSS JOIN generate_series(1, neighbours) AS gap
    JOIN ranked AS b ON b.rank = a.rank + gap
    WHERE b.status = 'ok' AND a.strength - b.strength <= 0.1 * abs(a.strength) + 1e-12
      AND greatest(a.x_levels, b.x_levels) <= 2 * least(a.x_levels, b.x_levels);
    IF firsts IS NULL THEN
        RETURN originals;
    END IF;

    request.given := '{}';
    FOR pair IN
        SELECT first, second FROM pgdep._measure_pairs(request, columns, firsts, seconds)
        WHERE least((forward).strength, (backward).strength) >= least_strength
          -- Two columns may agree on the few rows in which neither is NULL.
          AND (forward).n >= least_strength * greatest((results[first]).n, (results[second]).n)
        ORDER BY ranks[second], ranks[first] DESC
    LOOP
        originals[pair.second] := coalesce(originals[pair.first], pair.first);
    END LOOP;
    RETURN originals;
END
$$;
