-- What predicts one column.

CREATE FUNCTION pgdep._drivers(study pgdep._study, alpha float8, max_steps int)
RETURNS SETOF pgdep.driver
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' SET extra_float_digits = 3 AS $$
DECLARE
    measured record;
    taken pgdep._driver_step;
    ranking int[];
    extremes jsonb[];
    driver pgdep.driver;
    at int;
BEGIN
    PERFORM pgdep._check_between('alpha', alpha, 0, 1),
            pgdep._check_between('max_steps', max_steps, 0, 20);
    measured := pgdep._measured_study(study);
    study := measured.study;
    FOR taken IN SELECT * FROM pgdep._combination(study, measured.coded, alpha, max_steps) LOOP
        driver := study.drivers[taken.place];
        driver.step := taken.step;
        driver.gain := taken.gain;
        driver.gain_p := taken.gain_p;
        driver.combined_mu := taken.combined_mu;
        driver.combined_strength := taken.combined_strength;
        study.drivers[taken.place] := driver;
    END LOOP;

    ranking := ARRAY(
        SELECT ordinality FROM unnest(study.drivers) WITH ORDINALITY
        ORDER BY status <> 'ok', q_value > 0.05, identifier, round(strength * 1e12) DESC NULLS LAST,
                 same_as IS NOT NULL, x COLLATE "C");
    extremes := pgdep._leading_values(study, ARRAY(
        SELECT place FROM unnest(ranking) WITH ORDINALITY AS ranked (place, rank)
        JOIN unnest(study.drivers) WITH ORDINALITY ON ordinality = place
        WHERE (q_value <= 0.05 OR step > 0) AND NOT identifier
        ORDER BY step, leak OR same_as IS NOT NULL, rank));
    FOREACH at IN ARRAY ranking LOOP
        driver := study.drivers[at];
        driver.leading_values := extremes[at];
        driver.notes := pgdep._notes(driver.notes, study.notes);
        driver.note := pgdep._sentences(driver.notes);
        RETURN NEXT driver;
    END LOOP;
    PERFORM pgdep._forget_unlogged();
END
$$;

CREATE OR REPLACE FUNCTION pgdep.drivers(
    source regclass, y text, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT NULL, weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL, alpha float8 DEFAULT 0.01, max_steps int DEFAULT 5,
    exclude text[] DEFAULT NULL, follow int DEFAULT 0, y_value text DEFAULT NULL
) RETURNS SETOF pgdep.driver
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._drivers(pgdep._unmeasured_study(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, NULL, nulls,
                           weight, unit, where_sql, sample, seed),
        y, y_value, columns, exclude, bins, nulls, follow), alpha, max_steps)
$$;
COMMENT ON FUNCTION pgdep.drivers IS
    'How well each column predicts y, strongest first, and which of them do best together.';

CALL pgdep._comment_on('driver',
    'How well a column predicts the target, alone and with others.',
    'step', 'When the greedy combination takes x. NULL if it does not.',
    'gain', 'The strength of x, given the columns of the earlier steps.',
    'same_as', 'A column, at least as strong, that says the same as x.',
    'leak', 'Whether x predicts y so well that one may be derived from the other.',
    'identifier', 'Whether x has so many values that it names things.',
    'gain_p', 'The p-value of gain, times the number of columns that competed.',
    'combined_mu', 'The mu of x together with the columns of the earlier steps.',
    'combined_strength', 'Their strength together.',
    'leading_values', 'The values of x where y is highest and lowest, highest first: x_value, '
        'x_total, side, and y_value with its rate, overall_rate and lift. A quantity adds mean, '
        'median, overall_mean and overall_median.');
