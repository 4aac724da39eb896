-- A pair's count table, and the rules between two binary columns.

-- The cells of a count table that has all of its labels, in the order of the values.
CREATE FUNCTION pgdep._listed_cells(cells pgdep._cells) RETURNS SETOF pgdep.cell
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp SET enable_nestloop = off AS $$
    SELECT x_value, y_value, n, x_total::bigint, y_total::bigint, n / x_total,
           x_total * y_total / total, n * total / (x_total * y_total)
    FROM (SELECT *, sum(n::float8) OVER (PARTITION BY x) AS x_total,
                 sum(n::float8) OVER (PARTITION BY y) AS y_total, sum(n::float8) OVER () AS total
          FROM unnest(cells.x, cells.y, cells.n) AS cell (x, y, n)) AS totalled
    JOIN unnest(cells.x_labels) WITH ORDINALITY AS x_labels (x_value, x) USING (x)
    JOIN unnest(cells.y_labels) WITH ORDINALITY AS y_labels (y_value, y) USING (y)
    ORDER BY x, y
$$;

CREATE FUNCTION pgdep._labelled_cells(request pgdep._request, x text[], y text)
RETURNS pgdep._cells
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] :=
        pgdep._countable_columns(request, pgdep._pair_names(request, x, y));
    cells CONSTANT pgdep._cells := pgdep._grouped_cells(
        request, trim_array(columns, 1), columns[cardinality(columns)],
        pgdep._countable_columns(request, request.given), labelled => 2147483647);
BEGIN
    RETURN CASE WHEN request.drop_nulls THEN pgdep._without_nulls(cells) ELSE cells END;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.counts(
    source regclass, x text[], y text, bins jsonb DEFAULT NULL, nulls text DEFAULT 'level',
    weight text DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.cell
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._listed_cells(pgdep._labelled_cells(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, nulls,
                           weight, NULL, where_sql, sample, seed), x, y))
$$;
COMMENT ON FUNCTION pgdep.counts(regclass, text[], text, jsonb, text, text, text, float8, float8) IS
    'The count table of the columns x together against the column y: the cells that occur.';

CREATE OR REPLACE FUNCTION pgdep.counts(
    source regclass, x text, y text, bins jsonb DEFAULT NULL, nulls text DEFAULT 'level',
    weight text DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.cell
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep.counts(source, ARRAY[x], y, bins, nulls, weight, where_sql, sample, seed)
$$;
COMMENT ON FUNCTION pgdep.counts(regclass, text, text, jsonb, text, text, text, float8, float8) IS
    'The count table of the column x against the column y: the cells that occur.';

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
            format('Name it, as in %s => %L. All other values then count as false.',
                   argument, left(labels[1], 100)));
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
    RETURN pgdep._implication(
        cells, pgdep._true_levels(cells.x_labels, truths[1], names[1], 'x_true'),
        pgdep._true_levels(cells.y_labels, truths[2], names[2], 'y_true'));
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
