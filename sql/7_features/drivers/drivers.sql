-- What predicts one column.

CREATE FUNCTION pgdep._driver(
    x pgdep._column, result pgdep.dependency, same_as text
) RETURNS pgdep.driver
LANGUAGE plpgsql STABLE AS $$
DECLARE
    driver pgdep.driver := jsonb_populate_record(NULL::pgdep.driver, to_jsonb(result));
BEGIN
    driver.same_as := same_as;
    driver.identifier := x.role IN ('identifier', 'key')
                         OR (x.may_be_entity AND result.x_levels > 200) IS TRUE;
    driver.leak := result.status = 'ok' AND NOT driver.identifier AND result.mu >= 0.9
                   AND result.p_value <= 0.01;
    driver.notes := pgdep._notes(
        CASE WHEN driver.leak THEN pgdep._note('leak', jsonb_build_object('y', result.y))
             WHEN driver.identifier AND result.status = 'ok' THEN pgdep._note('names_things') END,
        result.notes);
    driver.note := pgdep._sentences(driver.notes);
    RETURN driver;
END
$$;

CREATE FUNCTION pgdep._drivers(
    request pgdep._request, y text, wanted text[], alpha float8, max_steps int
) RETURNS SETOF pgdep.driver
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' SET extra_float_digits = 3 AS $$
DECLARE
    kept_cells CONSTANT int := 5000;
    target CONSTANT text := pgdep._column_name(request.source, y);
    names CONSTANT text[] := array_remove(pgdep._scanned_names(request, wanted), target);
    columns pgdep._column[];
    results pgdep.dependency[];
    counted pgdep._cells[];
    originals int[];
    drivers pgdep.driver[];
    step pgdep._driver_step;
BEGIN
    PERFORM pgdep._check_between('alpha', alpha, 0, 1),
            pgdep._check_between('max_steps', max_steps, 0, 20);
    IF names = '{}' THEN
        RETURN;
    END IF;
    PERFORM pgdep._pair_names(request, names[:1], target);
    request := pgdep._with_estimate(request, names || target || request.given);
    request.exclude := request.exclude || target;
    columns := pgdep._scanned_columns(request, wanted)
               || pgdep._countable_columns(request, ARRAY[target]);
    SELECT array_agg(forward ORDER BY first), array_agg(cells ORDER BY first) INTO results, counted
    FROM pgdep._measure_pairs(
        request, columns, ARRAY(SELECT generate_subscripts(names, 1)),
        array_fill(cardinality(columns), ARRAY[cardinality(names)]), kept_cells);
    results := ARRAY(
        SELECT result FROM pgdep._ranked(pgdep._with_units(request, columns, results)) AS result
        ORDER BY array_position(names, result.x));
    originals := pgdep._duplicates(request, columns, results);

    FOR place IN 1 .. cardinality(names) LOOP
        drivers[place] := pgdep._driver(
            columns[place], results[place], names[originals[place]]);
        IF results[place].p_value <= 0.05 THEN
            drivers[place].leading_values :=
                pgdep._leading_values(counted[place], request.drop_nulls);
        END IF;
    END LOOP;

    FOR step IN
        SELECT * FROM pgdep._combination(request, columns, ARRAY(
            SELECT ordinality::int FROM unnest(drivers) WITH ORDINALITY
            WHERE status = 'ok' AND NOT leak AND NOT identifier AND same_as IS NULL
        ), counted, alpha, max_steps)
    LOOP
        drivers[step.place].step := step.step;
        drivers[step.place].gain := step.gain;
        drivers[step.place].gain_p := step.gain_p;
        drivers[step.place].combined_mu := step.combined_mu;
    END LOOP;

    RETURN QUERY
    SELECT * FROM unnest(drivers)
    ORDER BY status <> 'ok', identifier, round(mu * 1e12) DESC NULLS LAST,
             same_as IS NOT NULL, x COLLATE "C";
END
$$;

CREATE OR REPLACE FUNCTION pgdep.drivers(
    source regclass, y text, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL, alpha float8 DEFAULT 0.01, max_steps int DEFAULT 5,
    exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.driver
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._drivers(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed, exclude),
        y, columns, alpha, max_steps)
$$;
COMMENT ON FUNCTION pgdep.drivers IS
    'How well each column predicts y, strongest first, and which of them do best together.';

CALL pgdep._comment_on('driver',
    'How well a column predicts the target, alone and with others.',
    'step', 'When the greedy combination takes x. NULL if it does not.',
    'gain', 'The partial mu of x, given the columns of the earlier steps.',
    'same_as', 'A column, at least as strong, that says the same as x.',
    'leak', 'Whether x predicts y so well that one may be derived from the other.',
    'identifier', 'Whether x has so many values that it names things.',
    'gain_p', 'The p-value of gain, times the number of columns that competed.',
    'combined_mu', 'The mu of x together with the columns of the earlier steps.',
    'leading_values', 'Up to three values of x that raise the rate of a value of y: x_value, '
        'y_value, x_total, rate and lift.');
