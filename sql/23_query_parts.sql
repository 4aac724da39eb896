-- Small parts of the queries that read columns.

CREATE FUNCTION pgdep._columns_at(columns pgdep._column[], places int[]) RETURNS pgdep._column[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT columns[place] FROM unnest(places) AS place)
$$;

-- A list of the columns of a group query that follow its first `skipped`.
CREATE FUNCTION pgdep._outputs(skipped int, columns int) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT string_agg('c' || skipped + place, ', ') FROM generate_series(1, columns) AS place
$$;

CREATE FUNCTION pgdep._levels_of(columns pgdep._column[]) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY(SELECT level FROM unnest(columns))
$$;

CREATE FUNCTION pgdep._quoted(names text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY(SELECT quote_ident(name) FROM unnest(names) AS name)
$$;

-- SQL for whether a column's value is not NULL. IS NOT NULL looks at a row's fields, which suits
-- several columns joined as one, but not a column of a composite type.
CREATE FUNCTION pgdep._is_present(one pgdep._column, value text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT format(CASE one.kind WHEN 'other' THEN '((%s) IS DISTINCT FROM NULL)'
                       ELSE '((%s) IS NOT NULL)' END, value)
$$;

-- The request without the rows that nulls => 'drop' leaves out for these columns.
CREATE FUNCTION pgdep._complete_rows(request pgdep._request, columns pgdep._column[])
RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF request.drop_nulls THEN
        request.rows_from := request.rows_from || (
            SELECT coalesce(string_agg(' AND ' || pgdep._is_present(one, level), ''), '')
            FROM unnest(columns) AS one);
    END IF;
    RETURN request;
END
$$;

-- The rows themselves in the shape of a group query, for a reader that groups them anyway.
CREATE FUNCTION pgdep._row_query(request pgdep._request, expressions text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('SELECT %s, %s AS n %s', string_agg(format('%s AS c%s', expression, place), ', '),
                  pgdep._row_weight(request), request.rows_from)
    FROM unnest(expressions) WITH ORDINALITY AS listed (expression, place)
$$;
