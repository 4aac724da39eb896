-- Builds a combination of predictors, adding at each step the one with the largest partial mu.

CREATE TYPE pgdep._driver_step AS (
    place int, step int, gain float8, gain_p float8, combined_mu float8
);

-- The mu of a table's strata and x together.
CREATE FUNCTION pgdep._joint_mu(cells pgdep._cells, drop_nulls boolean) RETURNS float8
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF drop_nulls THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    SELECT NULL::int[], array_agg(level), array_agg(y), array_agg(n)
    INTO cells.z, cells.x, cells.y, cells.n
    FROM (SELECT dense_rank() OVER (ORDER BY z, x)::int AS level, y, n
          FROM unnest(cells.z, cells.x, cells.y, cells.n) AS cell (z, x, y, n)) AS joined;
    RETURN (pgdep._score_cells(cells, false)).mu;
END
$$;

-- columns holds the predictors and then the target. counted holds, by place, the tables that the
-- caller has of a predictor against the target.
CREATE FUNCTION pgdep._combination(
    request pgdep._request, columns pgdep._column[], candidates int[], counted pgdep._cells[],
    alpha float8, max_steps int
) RETURNS SETOF pgdep._driver_step
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- A sparser combination would describe a few rows that happen to be alike.
    least_rows_per_group CONSTANT int := 5;
    most_strata CONSTANT int := 2000;
    tries CONSTANT int := 3;
    kept_cells CONSTANT int := 20000;
    target CONSTANT int := cardinality(columns);
    is_conditional CONSTANT boolean := request.given <> '{}';
    given int[] := ARRAY(SELECT target + generate_subscripts(request.given, 1));
    coded pgdep._coded_rows;
    best record;
    tested pgdep.dependency;
BEGIN
    columns := columns || pgdep._countable_columns(request, request.given);
    FOR step IN 1 .. least(max_steps, cardinality(candidates)) LOOP
        IF step = 2 - is_conditional::int THEN
            coded := pgdep._code_rows(request, columns, candidates || given || target);
        END IF;
        tested := NULL;
        FOR best IN
            WITH known AS (
                SELECT id, pgdep._score_cells(counted[id], request.drop_nulls) AS score,
                       counted[id] AS cells
                FROM unnest(candidates) AS id WHERE step = 1 AND (counted[id]).n IS NOT NULL
            )
            SELECT * FROM (
                TABLE known
                UNION ALL
                SELECT id, score, cells FROM pgdep._count(request, columns, ARRAY(
                    SELECT ROW(x, x, target, given)::pgdep._job FROM unnest(candidates) AS x
                    WHERE x NOT IN (SELECT id FROM known)), 'score', kept_cells, coded)) AS scored
            WHERE (score).mu > 1e-12
              AND (step = 1 OR (score).n >= least_rows_per_group * (score).groups)
            ORDER BY round((score).mu * 1e12) DESC, id LIMIT tries
        LOOP
            IF (best.cells).n IS NULL THEN
                best.cells := pgdep._grouped_cells(
                    request, ARRAY[columns[best.id]], columns[target],
                    pgdep._columns_at(columns, given));
            END IF;
            tested := (pgdep._with_units(request, columns, ARRAY[
                pgdep._measured(request, columns[best.id], columns[target], best.cells)]))[1];
            -- The best of many candidates looks better than any one would.
            tested.p_value := least(1, tested.p_value * cardinality(candidates));
            EXIT WHEN tested.p_value <= alpha;
        END LOOP;
        EXIT WHEN (tested.p_value <= alpha) IS NOT TRUE;

        RETURN NEXT ROW(
            best.id, step, tested.mu, tested.p_value,
            CASE WHEN NOT is_conditional THEN pgdep._joint_mu(best.cells, request.drop_nulls) END
        )::pgdep._driver_step;
        EXIT WHEN (best.score).groups > most_strata;
        given := given || best.id;
        request.given := request.given || (columns[best.id]).name;
        candidates := array_remove(candidates, best.id);
    END LOOP;
END
$$;
