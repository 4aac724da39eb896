-- All tests of one parent column against one child column.

CREATE TYPE pgdep._join_tests AS (
    place int,                      -- Which x.
    naive pgdep.dependency,         -- Of the flattened table, as if its rows were independent.
    tests pgdep._entity_tests,
    cluster_log_p float8
);

-- Entities with their numbers on a scale of 1: as they are, or as ranks if they are heavy-tailed.
CREATE FUNCTION pgdep._tamed(entities pgdep._entity[]) RETURNS pgdep._entity[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- A normal distribution has 3, and an exponential one 9.
    most_kurtosis CONSTANT float8 := 6;
    low float8;
    high float8;
    mean float8;
    scaled pgdep._entity[];
BEGIN
    SELECT min(v[1]), max(v[1]) INTO low, high FROM unnest(entities);
    IF low > -1e150 AND high < 1e150 AND low < high THEN
        -- Rounding keeps sixth powers from underflowing.
        scaled := ARRAY(
            SELECT ROW(z, x, copies, degree, squares, y,
                       ARRAY[round((v[1] - low) / (high - low) * 2 ^ 50) / 2 ^ 50])::pgdep._entity
            FROM unnest(entities));
        mean := (SELECT sum(copies * v[1]) / sum(copies) FROM unnest(scaled));
        IF (SELECT sum(copies) * sum(copies * (v[1] - mean) ^ 4)
                   <= most_kurtosis * sum(copies * (v[1] - mean) ^ 2) ^ 2 FROM unnest(scaled)) THEN
            RETURN scaled;
        END IF;
    END IF;
    RETURN ARRAY(
        SELECT ROW(z, x, copies, degree, squares, y,
                   ARRAY[(sum(copies) OVER upward - sum(copies) OVER (upward RANGE CURRENT ROW) / 2)
                         / sum(copies) OVER ()])::pgdep._entity
        FROM unnest(entities) WINDOW upward AS (ORDER BY v[1]));
END
$$;

-- Whether parents that share a level of x still differ in y: the ordinary test of the parent's key
-- predicting y given x. It needs only the count table of x and y, and each parent's two sums.
CREATE FUNCTION pgdep._cluster_log_p(entities pgdep._entity[], place int, cells pgdep._cells)
RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    stratum record;
    parents pgdep._margin;
    ys pgdep._margin;
    score pgdep._statistic;
    total pgdep._statistic;
BEGIN
    FOR stratum IN
        SELECT degrees, w, y_totals
        FROM (SELECT level, array_agg(degree::bigint) AS degrees,
                     sum(degree - squares / degree) AS w
              FROM (SELECT x[place] AS level, degree, squares, generate_series(1, copies::bigint)
                    FROM unnest(entities)) AS one_each
              GROUP BY level) AS of_parents
        FULL JOIN (SELECT level, array_agg(n) AS y_totals
                   FROM unnest(cells.x, cells.n) AS cell (level, n) GROUP BY level) AS of_y
            USING (level)
        WHERE least(cardinality(degrees), cardinality(y_totals)) > 1
    LOOP
        parents := pgdep._margin(stratum.degrees);
        ys := pgdep._margin(stratum.y_totals);
        score := pgdep._shuffled_score(parents, ys.v, ys.as_y, 1);
        CONTINUE WHEN score.k2 = 0;
        score.d := score.room - stratum.w;
        total := pgdep._added_statistic(total, score, 1);
    END LOOP;
    RETURN pgdep._score_log_p(total);
END
$$;

-- tables holds the flattened count table of each x of the entities.
CREATE FUNCTION pgdep._test_join(
    entities pgdep._entity[], totals float8[], tables pgdep._cells[], is_number boolean,
    aggregate text
) RETURNS SETOF pgdep._join_tests
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off
-- Each entity is joined to its stratum's mean, for which they would all be sorted.
SET enable_mergejoin = off AS $$
DECLARE
    all_tests CONSTANT pgdep._entity_tests[] := ARRAY(SELECT pgdep._test_entities(
        CASE WHEN cardinality(entities) = 0 THEN NULL
             WHEN is_number THEN pgdep._tamed(entities) ELSE entities END,
        totals, true, (aggregate IN ('sum', 'min', 'max', 'count')) IS TRUE));
    finding pgdep._join_tests;
BEGIN
    FOR place IN 1 .. cardinality(tables) LOOP
        finding.place := place;
        finding.naive := (pgdep._evaluate(tables[place], false)).forward;
        finding.tests := all_tests[place];
        finding.cluster_log_p := CASE WHEN aggregate IS NULL AND (finding.tests).drawn IS NULL
                                      THEN pgdep._cluster_log_p(entities, place, tables[place]) END;
        RETURN NEXT finding;
    END LOOP;
END
$$;
