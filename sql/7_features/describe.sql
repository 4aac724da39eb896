-- What pgdep takes each column of a source to be.

-- The query for a column's place, its levels and its NULLs. Another engine would have to send
-- all the values of an identifier, whose number it has told already.
CREATE FUNCTION pgdep._totals_query(request pgdep._request, one pgdep._column, place int)
RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF one.kind = 'unsupported' OR request.kind = 'stand_in' AND one.role IN ('key', 'identifier')
    THEN
        RETURN format('SELECT %s, %L::bigint, %L::bigint',
                      place, one.levels::bigint, CASE WHEN one.is_key THEN 0 END);
    END IF;
    RETURN format(
        $sql$ SELECT %s, count(%s), coalesce(sum(n) FILTER (WHERE num_nulls(c1) = 1), 0)::bigint
              FROM (%s) AS counted $sql$,
        place, CASE WHEN request.drop_nulls THEN 'c1' ELSE '*' END,
        pgdep._sliced_groups(request, ARRAY[one]));
END
$$;

CREATE FUNCTION pgdep._describe(request pgdep._request, wanted text[])
RETURNS SETOF pgdep.described_column
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] :=
        pgdep._columns(request, pgdep._scanned_names(request, wanted, 1600));
    totals record;
    one pgdep._column;
BEGIN
    request := pgdep._with_estimate(request, ARRAY(SELECT name FROM unnest(columns)));
    FOR totals IN
        SELECT * FROM pgdep._read_all(
            request, ARRAY(SELECT pgdep._totals_query(request, columns[place], place)
                           FROM generate_subscripts(columns, 1) AS place),
            'place int, levels bigint, nulls bigint',
            1e-7 * request.estimated_rows * cardinality(columns))
            AS counted (place int, levels bigint, nulls bigint)
        ORDER BY place
    LOOP
        one := columns[totals.place];
        -- A constant is counted like any category, so only all rows need tell them apart.
        IF totals.levels <= 1 AND one.bins IS NULL AND one.reason <> 'bins' THEN
            one.role := 'constant';
            one.reason := 'one_value';
        END IF;
        RETURN NEXT ROW(
            one.name, one.type, one.role, totals.levels, totals.nulls, one.bins::text,
            pgdep._sentences(pgdep._notes(pgdep._note('because_' || one.reason),
                                          pgdep._sample_note(request))));
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.describe(
    source regclass, columns text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'level', weight text DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.described_column
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._describe(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, nulls,
                           weight, NULL, where_sql, sample, seed, exclude), columns)
$$;
COMMENT ON FUNCTION pgdep.describe IS
    'What every function takes each column to be, with its bins and the reason.';

CALL pgdep._comment_on('described_column',
    'One column of a source, as pgdep treats it.',
    'column_name', 'The column, or a key of a JSON column.',
    'data_type', 'Its type, under any domains.',
    'kind', 'category, quantity, time, identifier, key, constant, document or unsupported.',
    'levels', 'Its values, or else its bins, that occur. NULL is one, unless nulls is ''drop''.',
    'null_rows', 'The rows in which it is NULL.',
    'bins', 'The bins in force, as JSON that the bins option takes.',
    'reason', 'Why it is of that kind.');
