-- The rules between two binary columns.

-- The numbers of a column's true levels: those labelled `named`, or else those that read as true.
CREATE FUNCTION pgdep._true_levels(labels text[], named text, name text, argument text)
RETURNS int[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    levels int[];
    others text[];
BEGIN
    SELECT coalesce(array_agg(level) FILTER (WHERE is_true), '{}'),
           coalesce(array_agg(DISTINCT lower(label)) FILTER (WHERE NOT is_true), '{}')
    INTO levels, others
    FROM unnest(labels) WITH ORDINALITY AS listed (label, level), LATERAL (
        SELECT CASE WHEN named IS NULL THEN pgdep._is_true(label) ELSE label = named END
    ) AS truth (is_true);
    IF named IS NOT NULL AND levels = '{}' AND others <> '{}' THEN
        PERFORM pgdep._refuse(format('"%s" never holds the value given as %s', name, argument),
                              'pgdep.counts lists its values.');
    ELSIF named IS NULL AND (cardinality(others) > 1
                             OR levels = '{}' AND others[1] !~ E'^(false|0(\\.0*)?|n|no|f)$') THEN
        PERFORM pgdep._refuse(
            format('it is not clear which value of "%s" is true', name),
            'Name it, and all other values count as false',
            options => jsonb_build_array(jsonb_build_object(argument, left(labels[1], 100))));
    END IF;
    RETURN levels;
END
$$;

CREATE FUNCTION pgdep._binary_rule(
    request pgdep._request, x text, y text, x_true text, y_true text
) RETURNS pgdep.implication
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names CONSTANT text[] := pgdep._pair_names(request, ARRAY[x], y);
    truths text[] := ARRAY[x_true, y_true];
    cells pgdep._cells;
    rule pgdep.implication;
BEGIN
    -- A named value becomes a bin, to be compared as the column's type compares.
    request.bins := coalesce(request.bins, '{}');
    FOR side IN 1 .. 2 LOOP
        IF truths[side] IS NOT NULL AND coalesce(request.bins -> names[side] = '"none"', true) THEN
            request.bins[names[side]] := jsonb_build_object('true', ARRAY[truths[side]]);
            truths[side] := 'true';
        END IF;
    END LOOP;
    cells := pgdep._labelled_cells(request, ARRAY[x], y);
    rule := pgdep._implication(
        cells, pgdep._true_levels(cells.x_labels, truths[1], names[1], 'x_true'),
        pgdep._true_levels(cells.y_labels, truths[2], names[2], 'y_true'));
    rule.sample := request.sample;
    RETURN rule;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.binary_rule(
    source regclass, x text, y text, x_true text DEFAULT NULL, y_true text DEFAULT NULL,
    bins jsonb DEFAULT NULL, weight text DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.implication
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT * FROM pgdep._binary_rule(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, 'drop',
                           weight, NULL, where_sql, sample, seed), x, y, x_true, y_true)
$$;
COMMENT ON FUNCTION pgdep.binary_rule IS
    'How often x being true implies y, and the reverse. Rows with a NULL are left out.';

CALL pgdep._comment_on('implication',
    'The four cells of two binary columns, and their rule.',
    'tt', 'The rows with x true and y true.',
    'tf', 'The rows with x true and y false.',
    'ft', 'The rows with x false and y true.',
    'ff', 'The rows with x false and y false.',
    'x_implies_y', 'Of the rows with x true, the share with y true.',
    'y_implies_x', 'Of the rows with y true, the share with x true.',
    'direction', 'x->y or y->x, whichever rule holds more often, or none.');
