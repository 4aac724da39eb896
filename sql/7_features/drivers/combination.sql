-- Builds a combination of predictors, adding at each step the one with the largest strength given
-- those before it.

CREATE TYPE pgdep._driver_step AS (
    place int, step int, gain float8, gain_p float8, combined_mu float8, combined_strength float8
);

-- The score of a table's strata and x together.
CREATE FUNCTION pgdep._joint_score(cells pgdep._cells, drop_nulls boolean) RETURNS pgdep._score
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF drop_nulls THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    SELECT NULL::int[], array_agg(level), array_agg(y), array_agg(n)
    INTO cells.z, cells.x, cells.y, cells.n
    FROM (SELECT dense_rank() OVER (ORDER BY z, x)::int AS level, y, n
          FROM unnest(cells.z, cells.x, cells.y, cells.n) AS cell (z, x, y, n)) AS joined;
    RETURN pgdep._score_cells(cells, false);
END
$$;

CREATE FUNCTION pgdep._combination(
    study pgdep._study, coded pgdep._coded_rows, alpha float8, max_steps int
) RETURNS SETOF pgdep._driver_step
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- A sparser combination would describe a few rows that happen to be alike.
    least_rows_per_group CONSTANT int := 5;
    -- Each takes time to test, and more so for a target in order.
    most_strata CONSTANT int := CASE WHEN (study.target).y.is_ordered THEN 500 ELSE 2000 END;
    tries CONSTANT int := 3;
    request pgdep._request := study.request;
    target CONSTANT int := cardinality(study.columns);
    columns CONSTANT pgdep._column[] :=
        study.columns || pgdep._countable_columns(request, request.given);
    is_conditional CONSTANT boolean := request.given <> '{}';
    given int[] := ARRAY(SELECT target + generate_subscripts(request.given, 1));
    candidates int[] := pgdep._ordinary_places(study);
    -- With few rows, the best table is counted again sooner than all of them are labelled.
    kept_cells CONSTANT int := CASE
        WHEN request.kind = 'table' AND request.estimated_rows < 4000 * cardinality(candidates)
        THEN 0 ELSE 20000 END;
    best record;
    pair pgdep._pair;
    tested pgdep.dependency;
    gain_p float8;
    joint pgdep._score;
BEGIN
    FOR step IN 1 .. least(max_steps, cardinality(candidates)) LOOP
        gain_p := NULL;
        FOR best IN
            SELECT * FROM (
                SELECT id, study.drivers[id].strength, study.drivers[id].x_levels, study.tables[id],
                       true
                FROM unnest(candidates) AS id
                WHERE step = 1 AND study.drivers[id].p_value * cardinality(candidates) <= alpha
                UNION ALL
                SELECT id, (score).strength, (score).groups, cells,
                       -- A far weaker column is no answer just because it has few values.
                       (score).n >= least_rows_per_group * (score).groups
                       AND (score).strength >= max((score).strength) OVER () / 2
                FROM pgdep._count(request, columns, ARRAY(
                    SELECT ROW(x, x, target, given)::pgdep._job FROM unnest(candidates) AS x
                    WHERE step > 1), 'score', kept_cells, coded)
            ) AS scored (id, strength, groups, cells, is_fit)
            WHERE is_fit AND strength > 1e-12 ORDER BY round(strength * 1e12) DESC, id LIMIT tries
        LOOP
            IF (best.cells).n IS NULL THEN
                best.cells := pgdep._grouped_cells(
                    request, ARRAY[columns[best.id]], columns[target],
                    pgdep._columns_at(columns, given));
            END IF;
            IF step > 1 THEN
                pair := pgdep._measured_pair(request, columns, best.id, target, best.cells);
                -- A unit that is not named only raises a p-value, and takes long to allow for.
                CONTINUE WHEN request.unit IS NULL
                              AND (pair.forward).p_value * cardinality(candidates) > alpha;
                tested :=
                    (pgdep._with_units(request, columns, ARRAY[pair], study.units))[1].forward;
            END IF;
            -- The best of many candidates looks better than any one would.
            gain_p := least(1, cardinality(candidates) * CASE step
                WHEN 1 THEN study.drivers[best.id].p_value ELSE tested.p_value END);
            EXIT WHEN gain_p <= alpha;
        END LOOP;
        EXIT WHEN (gain_p <= alpha) IS NOT TRUE;

        IF NOT is_conditional THEN
            joint := pgdep._joint_score(best.cells, request.drop_nulls);
        END IF;
        RETURN NEXT ROW(best.id, step, best.strength, gain_p, joint.mu, joint.strength)
            ::pgdep._driver_step;
        EXIT WHEN best.groups > most_strata;
        given := given || best.id;
        request.given := request.given || columns[best.id].name;
        request.known := request.known || columns[best.id];
        candidates := array_remove(candidates, best.id);
    END LOOP;
END
$$;
