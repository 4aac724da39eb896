-- Groups of rows in which a target is unusually high or low.

-- The 95% interval of a mean or a rate, which holds for all groups at once. A rate's is Wilson's.
CREATE FUNCTION pgdep._segment_interval(
    summary pgdep._summary, is_rate boolean, cost float8, design_effect float8,
    OUT low float8, OUT high float8
) LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    log_tail CONSTANT float8 := ln(0.025) - cost;
    n CONSTANT float8 := summary.n / design_effect;
    z float8 := sqrt(-2 * log_tail);
    centre float8 := summary.mean;
    reach float8;
BEGIN
    FOR newton_step IN 1 .. 4 LOOP
        z := z + (pgdep._log_normal_tail(z) - log_tail) / (z + 1 / z);
    END LOOP;
    reach := z * coalesce(summary.deviation, 0) / sqrt(n);
    IF is_rate THEN
        centre := (n * summary.mean + z * z / 2) / (n + z * z);
        reach := z * sqrt(n * summary.mean * (1 - summary.mean) + z * z / 4) / (n + z * z);
    END IF;
    low := least(centre - reach, summary.mean);
    high := greatest(centre + reach, summary.mean);
    IF is_rate THEN
        low := greatest(low, 0);
        high := least(high, 1);
    END IF;
END
$$;

-- The boxes that pass the test that every other function uses, with its allowance for units. Their
-- figures come from their conditions, and from all rows even if a sample was searched.
CREATE FUNCTION pgdep._tested_segments(
    study pgdep._study, search pgdep._search, boxes pgdep._box[], y_value text, alpha float8
) RETURNS SETOF pgdep.segment
LANGUAGE plpgsql STABLE AS $$
DECLARE
    y CONSTANT pgdep._column := (study.target).y;
    width CONSTANT int := cardinality(boxes);
    columns CONSTANT pgdep._column[] :=
        ARRAY(SELECT pgdep._indicator(study, search.axes, box) FROM unnest(boxes) AS box)
        || CASE WHEN y_value IS NULL OR cardinality((study.target).labels) = 2
                                        AND (study.target).nulls = 0 THEN y
                ELSE pgdep._computed(y.name, format(
                    '((%s) IS TRUE)', pgdep._is_among(y, y.level, ARRAY[y_value])),
                    'boolean', 'boolean') END;
    by_rows CONSTANT pgdep._pair[] := ARRAY(
        SELECT pair FROM pgdep._measure_pairs(
            study.request, columns, ARRAY(SELECT generate_series(1, width)),
            array_fill(width + 1, ARRAY[width])) AS pair ORDER BY first);
    honest CONSTANT pgdep._pair[] :=
        pgdep._with_units(study.request, columns, by_rows, study.units);
    conditions CONSTANT text[] := ARRAY(
        SELECT pgdep._box_condition(study, search.axes, box, false) FROM unnest(boxes) AS box);
    all_rows pgdep._request := pgdep._unsampled(study.own_rows);
    summaries pgdep._summary[];
BEGIN
    all_rows.parallel_safe := (study.request).parallel_safe;
    summaries := pgdep._summaries(all_rows, ARRAY(
        SELECT pgdep._summary_query(pgdep._where(all_rows, coalesce(conditions[asked], 'true')),
                                    asked, y, y_value)
        FROM generate_series(0, width) AS asked));
    RETURN QUERY
    SELECT columns[one.asked].name,
           concat_ws(' AND ', pgdep._box_condition(study, search.axes, box, true),
                     study.row_condition),
           ARRAY(SELECT study.columns[place].name FROM unnest(box.choices)),
           one.n, y_value, one.mean, whole.mean,
           CASE WHEN y_value IS NULL THEN one.median END, bounds.low, bounds.high, q,
           y.name, one.n::float8 / whole.n, test.unit, (study.request).sample,
           pgdep._sentences(study.notes), study.notes
    FROM unnest(summaries) AS one JOIN unnest(summaries) AS whole ON whole.asked = 0,
         unnest(boxes[one.asked:one.asked]) AS box,
         LATERAL (SELECT (honest[one.asked].forward).*) AS test,
         greatest(pgdep._probability(least(0, box.cost + ln(10::float8) * test.log10_p)),
                  pgdep._box_q(box, search.total, 1)) AS q,
         pgdep._segment_interval(one, y_value IS NOT NULL, box.cost, pgdep._design_effect(
             by_rows[one.asked].forward, honest[one.asked].forward)) AS bounds
    -- A few extreme values can take a mean the other way from the ranks.
    WHERE q <= alpha AND box.direction * (one.mean - whole.mean) > 0
    ORDER BY one.asked;
END
$$;

CREATE FUNCTION pgdep._segments(
    study pgdep._study, max_conditions int, min_rows bigint, alpha float8
) RETURNS SETOF pgdep.segment
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' SET extra_float_digits = 3 AS $$
DECLARE
    target CONSTANT pgdep._target := study.target;
    y_values CONSTANT text[] := coalesce(target.y_values, ARRAY[NULL]);
    measured record;
    search pgdep._search;
    y_value text;
    boxes pgdep._box[];
BEGIN
    PERFORM pgdep._check_between('max_conditions', max_conditions, 1, 3),
            pgdep._check_between('min_rows', coalesce(min_rows, 1), 1, 1e15),
            pgdep._check_between('alpha', alpha, 0, 1);
    IF (study.request).kind = 'stand_in' THEN
        PERFORM pgdep._refuse_rows();
    END IF;
    measured := pgdep._measured_study(study);
    study := measured.study;
    search.axes := pgdep._axes(study, pgdep._ordinary_places(study));
    study.request.drop_nulls := false;
    search.width := (SELECT count(place) FROM unnest(search.axes));
    search.total := (SELECT sum(n) FROM unnest(target.counts || target.nulls::float8) AS n);
    search.least_rows := coalesce(min_rows * coalesce((study.request).sample, 1),
                                  greatest(30, search.total / 200));
    -- Among several values, where one is rare another is common.
    search.directions := CASE cardinality(y_values) WHEN 1 THEN '{1,-1}'::int[] ELSE '{1}' END;
    study.notes := pgdep._notes(study.notes, (
        SELECT pgdep._note('leaks_left_out', jsonb_build_object('names', string_agg(x, ', ')))
        FROM unnest(study.drivers) WHERE leak HAVING count(*) > 0),
        CASE WHEN (study.request).sample < 1 THEN pgdep._note('sample_searched') END);

    FOREACH y_value IN ARRAY y_values LOOP
        search.scores := pgdep._target_scores(target, y_value);
        boxes := ARRAY(SELECT pgdep._single_boxes(study, search));
        FOR conditions IN 2 .. least(max_conditions, search.width) LOOP
            boxes := boxes || ARRAY(
                SELECT pgdep._deeper_boxes(study, measured.coded, search, boxes, conditions));
        END LOOP;
        boxes := pgdep._distinct_boxes(study, search, pgdep._shortlist(
            search, boxes, ln(max_conditions * cardinality(y_values)), alpha));
        CONTINUE WHEN boxes = '{}';
        RETURN QUERY SELECT * FROM pgdep._tested_segments(study, search, boxes, y_value, alpha)
                     WHERE n >= coalesce(min_rows, 0);
    END LOOP;
    PERFORM pgdep._forget_unlogged();
END
$$;

CREATE OR REPLACE FUNCTION pgdep.segments(
    source regclass, y text, y_value text DEFAULT NULL, max_conditions int DEFAULT 2,
    min_rows bigint DEFAULT NULL, alpha float8 DEFAULT 0.05, follow int DEFAULT 0,
    columns text[] DEFAULT NULL, bins jsonb DEFAULT NULL, nulls text DEFAULT NULL,
    weight text DEFAULT NULL, unit text[] DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.segment
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._segments(pgdep._unmeasured_study(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, NULL, nulls,
                           weight, unit, where_sql, sample, seed),
        y, y_value, columns, exclude, bins, nulls, follow), max_conditions, min_rows, alpha)
$$;
COMMENT ON FUNCTION pgdep.segments IS
    'Groups of rows in which y is unusually high or low, the most striking first.';

CALL pgdep._comment_on('segment',
    'A group of rows in which the target is unusually high or low.',
    'segment', 'The group, for a person.',
    'condition', 'SQL that selects exactly its rows from the source.',
    'columns', 'The columns that define it.',
    'n', 'Its rows, counted in full even if a sample was searched.',
    'y_value', 'The value of y whose rate is given. NULL for the mean of a quantity.',
    'value', 'The mean of y in the group, or the rate of y_value.',
    'overall', 'The same in all rows.',
    'median', 'The median of a quantity in the group.',
    'low', 'The lower end of a 95% interval for value, which allows for the search and the unit.',
    'high', 'The upper end of that interval.',
    'q_value', 'The p-value, adjusted for every group that the search could have formed.',
    'share', 'Its share of all rows.');
