-- The queries that turn counts by key into entities.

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

-- The request without the rows that nulls => 'drop' leaves out for these columns.
CREATE FUNCTION pgdep._complete_rows(request pgdep._request, columns pgdep._column[])
RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF request.drop_nulls THEN
        request.rows_from := request.rows_from || (
            SELECT coalesce(string_agg(format(' AND (%s) IS NOT NULL', level), ''), '')
            FROM unnest(columns));
    END IF;
    RETURN request;
END
$$;

CREATE FUNCTION pgdep._too_many_entities(most int) RETURNS bigint
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    PERFORM pgdep._refuse(
        format('more than the limit of %s entities differ from each other', most),
        'Use fewer bins or columns, or take some of the entities with where_sql.', '54000');
    RETURN NULL;
END
$$;

-- The query for an array of _entity. `counted` is a group query of the key's columns, the xs, the
-- given columns and y. degree and value are aggregates over one entity's rows of it; with a value,
-- that number is the entity's vector.
CREATE FUNCTION pgdep._entities_query(
    counted text, key_columns int, xs pgdep._column[], given pgdep._column[], y pgdep._column,
    degree text DEFAULT 'sum(n)', value text DEFAULT NULL
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The tests' cost is cubic in a vector's length, so rarer levels of y share these places.
    width CONSTANT int := 12;
    most_entities CONSTANT int := 3000000;
    before_given CONSTANT int := key_columns + cardinality(xs);
    key CONSTANT text := pgdep._outputs(0, key_columns);
    traits CONSTANT text := pgdep._outputs(key_columns, cardinality(xs) + cardinality(given));
    stratum CONSTANT text := pgdep._outputs(before_given, cardinality(given));
BEGIN
    -- A row without a key is an entity of its own. An entity that spans strata would tie their
    -- tests together, so it counts only in the one that has most of its rows.
    RETURN format($sql$
        WITH cells AS MATERIALIZED (
            SELECT *, n::float8 AS rows, num_nulls(%2$s) > 0 AS is_keyless, %4$s AS y
            FROM (%1$s) AS counted
        ), axes AS MATERIALIZED (
            SELECT y, least(turn + 1, 2 * %5$s - turn)::int AS axis
            FROM (SELECT y, (row_number() OVER (ORDER BY sum(n) DESC, y) - 1) %% (2 * %5$s) AS turn
                  FROM cells GROUP BY y) AS by_size
        ), entities AS (
            SELECT %3$s, is_keyless, sum(rows) AS size, (%6$s)::float8 AS degree,
                   sum(rows * rows) AS squares, %7$s AS y, %8$s AS v, %9$s AS choice
            FROM (SELECT *, (SELECT array_agg(axis ORDER BY y) FROM axes)[y] AS axis
                  FROM cells OFFSET 0) AS placed
            GROUP BY %2$s, %3$s, is_keyless, CASE WHEN is_keyless THEN y END
        ), kinds AS (
            SELECT %10$s AS z, ARRAY[%11$s] AS x,
                   sum(CASE WHEN is_keyless THEN size ELSE 1 END) AS copies,
                   CASE WHEN is_keyless THEN 1 ELSE degree END AS degree, squares, y, v
            FROM entities WHERE choice = 1 OR is_keyless
            GROUP BY %3$s, is_keyless, entities.degree, squares, y, v
        )
        SELECT ARRAY(
            SELECT ROW(z, x, copies, degree, squares, y, v)::pgdep._entity FROM kinds
            WHERE (SELECT count(*) <= %12$s OR pgdep._too_many_entities(%12$s) > count(*)
                   FROM kinds))
        $sql$,
        counted, key, traits, (pgdep._side(ARRAY[y], before_given + cardinality(given))).number,
        width, degree,
        CASE WHEN value IS NULL THEN 'CASE WHEN count(*) = 1 THEN min(y) END' ELSE 'NULL::int' END,
        coalesce('ARRAY[' || value || ']', format(
            '(ARRAY[%s])[1:(SELECT max(axis) FROM axes)]',
            pgdep._each('coalesce(sum(rows) FILTER (WHERE axis = #), 0) / sum(rows)', width))),
        CASE WHEN stratum IS NULL THEN '1' ELSE format(
            'row_number() OVER (PARTITION BY %s ORDER BY sum(rows) DESC, %s)', key, stratum) END,
        CASE WHEN stratum IS NULL THEN '0' ELSE (pgdep._side(given, before_given)).number END,
        (SELECT string_agg((pgdep._side(ARRAY[xs[place]], key_columns + place - 1)).number, ', ')
         FROM generate_series(1, cardinality(xs)) AS place),
        most_entities);
END
$$;

-- A group query whose first columns are a key, cut down to one row of each entity. The draw is
-- a race in which each cell's chance follows its count, and it is the same every time.
CREATE FUNCTION pgdep._one_row_each(counted text, key_columns int, columns int) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        SELECT %3$s, CASE WHEN num_nulls(%2$s) > 0 THEN n ELSE 1 END AS n
        FROM (SELECT *, row_number() OVER (PARTITION BY %2$s ORDER BY
                  -ln(((hashtextextended(ROW(%3$s)::text COLLATE "C", 1) & 4294967295) + 0.5::float8)
                      / 4294967296) / n) AS finish
              FROM (%1$s) AS counted) AS raced
        WHERE finish = 1 OR num_nulls(%2$s) > 0
        $sql$, counted, pgdep._outputs(0, key_columns), pgdep._outputs(0, columns))
$$;
