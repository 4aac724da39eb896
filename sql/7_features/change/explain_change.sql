-- Where a change in a mean or a rate comes from.

-- SQL for a _group_means of the rows in which c1 is y, and c2 and c3 tell the sides.
CREATE FUNCTION pgdep._means_sql(label text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format($sql$ROW(%s,
        coalesce(sum(n) FILTER (WHERE c2), 0), coalesce(sum(n) FILTER (WHERE c3), 0),
        sum(n * c1) FILTER (WHERE c2) / sum(n) FILTER (WHERE c2),
        sum(n * c1) FILTER (WHERE c3) / sum(n) FILTER (WHERE c3))::pgdep._group_means$sql$, label)
$$;

-- A leading column that says much the same as a better one goes behind the others.
CREATE FUNCTION pgdep._most_telling_first(
    request pgdep._request, columns pgdep._column[], parts pgdep.contribution[]
) RETURNS SETOF pgdep.contribution
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_leaders CONSTANT int := 12;
    least_strength CONSTANT float8 := 0.5;
    names CONSTANT text[] := ARRAY(SELECT name FROM unnest(columns));
    -- Rounded, so that columns that tie do not swap with the order of a sum.
    ranking CONSTANT text[] := ARRAY(
        SELECT x FROM unnest(parts) GROUP BY x
        ORDER BY bool_and(notes IS NOT NULL), round(ln(max(score) + 1e-300) * 1e9) DESC,
                 array_position(names, x));
    leaders CONSTANT pgdep._column[] := ARRAY(
        SELECT one FROM unnest(columns) AS one
        WHERE name IN (SELECT x FROM unnest(parts) WHERE score > 0)
        ORDER BY array_position(ranking, name) LIMIT most_leaders);
    originals CONSTANT jsonb := (
        SELECT jsonb_object_agg(leaders[second].name, leaders[first].name ORDER BY first DESC)
        FROM pgdep._scan_pairs(request, leaders)
        WHERE (forward).strength * (backward).strength >= least_strength ^ 2
          AND (forward).strength > 0);
    place int;
    part pgdep.contribution;
BEGIN
    FOR place IN
        SELECT ordinality FROM unnest(parts) WITH ORDINALITY
        ORDER BY score = 0, originals ->> x IS NOT NULL, array_position(ranking, x), ordinality
    LOOP
        part := parts[place];
        IF originals ? part.x THEN
            part.notes := pgdep._notes(part.notes, pgdep._note(
                'says_the_same', jsonb_build_object('x', part.x, 'original', originals -> part.x)));
        END IF;
        part.note := pgdep._sentences(part.notes);
        part.sample := request.sample;
        RETURN NEXT part;
    END LOOP;
END
$$;

CREATE FUNCTION pgdep._explain_change(
    request pgdep._request, y text, before_sql text, after_sql text, y_value text, wanted text[]
) RETURNS SETOF pgdep.contribution
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    seconds_a_row CONSTANT float8 := 2e-7;
    sides CONSTANT text[] := ARRAY[pgdep._side_condition(request, 'before_sql', before_sql),
                                   pgdep._side_condition(request, 'after_sql', after_sql)];
    target pgdep._target;
    columns pgdep._column[];
    outcome text;
    measured pgdep._column[];
    whole record;
BEGIN
    request := pgdep._where(request, format('(%s OR %s)', sides[1], sides[2]));
    y := pgdep._column_name(request.source, y);
    target := pgdep._read_target(
        request, (pgdep._countable_columns(request, ARRAY[y]))[1], y_value);
    IF y_value IS NULL AND target.y_values IS NOT NULL THEN
        y_value := coalesce(target.labels[pgdep._true_level(target.labels, NULL)],
                            target.y_values[1]);
    END IF;
    outcome := CASE WHEN target.y_values IS NULL THEN pgdep._as_number(target.y, (target.y).value)
                    WHEN y_value IS NULL THEN 'NULL::float8'  -- No row has a value.
                    ELSE format('(%s)::int::float8', pgdep._is_among(
                        target.y, (target.y).level, ARRAY[y_value])) END;
    columns := pgdep._scanned_columns(request, wanted);
    columns := ARRAY(SELECT one FROM unnest(columns) AS one
                     WHERE name <> y AND kind <> 'unsupported' AND is_key IS NOT TRUE);
    request := pgdep._with_estimate(
        pgdep._where(request, format('(%s) IS NOT NULL', outcome)), ARRAY[y]);
    measured := ARRAY(SELECT pgdep._computed(NULL, unnest(outcome || sides), NULL, NULL));

    SELECT * INTO whole FROM pgdep._read(request, format(
        -- In numeric, since a float8's square may be too large or too small for one.
        $sql$SELECT %s, sqrt(greatest(0, sum(n * c1::numeric * c1::numeric) / sum(n)
                                         - (sum(n * c1::numeric) / sum(n)) ^ 2))::float8
             FROM (%s) AS measured$sql$,
        pgdep._means_sql('NULL'), pgdep._group_query(request, measured)))
        AS totals (means pgdep._group_means, spread float8);
    IF least((whole.means).n_before, (whole.means).n_after) = 0 THEN
        PERFORM pgdep._refuse(
            format('%s selects no rows that have a value of "%s"',
                   CASE WHEN (whole.means).n_before = 0 THEN 'before_sql' ELSE 'after_sql' END, y),
            'Both sides need rows for a change to be explained.');
    END IF;

    RETURN QUERY SELECT * FROM pgdep._most_telling_first(request, columns, ARRAY(
        SELECT pgdep._contributions(columns[place], groups, whole.means, whole.spread, y, y_value)
        FROM pgdep._read_all(
            request,
            ARRAY(SELECT format(
                'SELECT %s, ARRAY(SELECT %s FROM (%s) AS measured GROUP BY c4)', place,
                pgdep._means_sql((pgdep._side(ARRAY[columns[place]], 3)).label),
                pgdep._rows_or_groups(request, measured || columns[place]))
                FROM generate_subscripts(columns, 1) AS place),
            'place int, groups pgdep._group_means[]',
            seconds_a_row * request.estimated_rows * cardinality(columns), 1
        ) AS counted (place int, groups pgdep._group_means[])));
    PERFORM pgdep._forget_unlogged();
END
$$;

CREATE OR REPLACE FUNCTION pgdep.explain_change(
    source regclass, y text, before_sql text, after_sql text, y_value text DEFAULT NULL,
    columns text[] DEFAULT NULL, bins jsonb DEFAULT NULL, weight text DEFAULT NULL,
    where_sql text DEFAULT NULL, sample float8 DEFAULT NULL, seed float8 DEFAULT NULL,
    exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.contribution
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._explain_change(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, NULL,
                           weight, NULL, where_sql, sample, seed, exclude => exclude),
        y, before_sql, after_sql, y_value, columns)
$$;
COMMENT ON FUNCTION pgdep.explain_change IS
    'Splits the change in y''s mean or rate by each other column, the most telling first.';

CALL pgdep._comment_on('contribution',
    'What one value of x adds to the change in y. Over those of an x, mix + rate is all of it.',
    'x', 'The column by which the change is split.',
    'share_before', 'The share of the earlier rows that have this value.',
    'share_after', 'The same in the later rows.',
    'value_before', 'The mean of y, or the rate of y_value, in the earlier rows with this value.',
    'value_after', 'The same in the later rows.',
    'mix', 'What its change of share adds, as its mean is above or below the overall one.',
    'rate', 'What the change of its own mean or rate adds.',
    'y_value', 'The value of y whose rate is explained. NULL for a mean.',
    'overall_before', 'The mean or rate in all of the earlier rows.',
    'overall_after', 'The same in the later rows.',
    'score', 'How telling x is, in the units of y: its net mix, and how unevenly its rates moved.');
