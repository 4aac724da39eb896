-- Looks at a sample of each table. The sample only proposes: all rows decide what is reported.

-- A column as its table's sample shows it.
CREATE TYPE pgdep._sketch AS (
    place int,
    name text,
    family text,            -- Columns of one family can be joined by a foreign key.
    is_word boolean,        -- Whether it is a text or a UUID, which seldom match by chance.
    spelling text,
    filled bigint,          -- The rows that are not NULL.
    levels bigint,
    agreeing float8,        -- The chance that two of those rows share a value.
    width float8,           -- The values' mean length.
    low numeric,            -- These two are NULL unless all values are whole numbers.
    high numeric,
    probes text[],          -- Some values, to look for in other tables, and the rows of each.
    probe_rows bigint[],
    pairs bigint,           -- Some pairs of rows that agree in this column.
    follows float8[]        -- By place, the share of those that also agree in that one.
);

CREATE TYPE pgdep._explored AS (
    source regclass,
    name text,
    label text,             -- The name as the caller would write it.
    request pgdep._request,
    rows bigint,
    sampled bigint,
    -- Whether a constraint on it would be checked against just the rows that the caller sees.
    takes_constraints boolean,
    columns pgdep._column[],
    sketches pgdep._sketch[]       -- In the order of columns.
);

-- SQL for a value as a text that equal values share. Samples are compared in this form.
CREATE FUNCTION pgdep._spelling(one pgdep._column, alias text DEFAULT NULL, longest int DEFAULT 200)
RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN longest IS NULL OR one.kind = 'integer' THEN whole
                ELSE format('left(%s, %s)', whole, longest) END || ' COLLATE "C"'
    FROM format(CASE WHEN one.type = 'numeric' THEN 'trim_scale(%s)::text'
                     WHEN one.type ~ '[.]citext$' THEN 'lower(%s::text)'
                     ELSE '%s::text' END, concat(alias || '.', quote_ident(one.name))) AS whole
$$;

-- The request for about so many of a table's rows.
CREATE FUNCTION pgdep._some_rows(explored pgdep._explored, wanted float8) RETURNS pgdep._request
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN explored.rows <= wanted THEN explored.request ELSE pgdep._new_request(
        (explored.request).search_path, explored.source, sample => wanted / explored.rows) END
$$;

-- The number of rows that a query gives.
CREATE FUNCTION pgdep._rows_given(request pgdep._request, query text) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT n FROM pgdep._read(request, format('SELECT count(*) FROM (%s) AS listed', query))
        AS counted (n bigint)
$$;

CREATE FUNCTION pgdep._sketches(explored pgdep._explored) RETURNS pgdep._sketch[]
-- A merge join would sort a whole row for each pair.
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_mergejoin = off AS $$
DECLARE
    -- As with birthdays, the root of the rows holds some pairs even of values that occur twice.
    drawn CONSTANT float8 := least(greatest(3000, 15 * sqrt(explored.rows)),
                                   1e6 / cardinality(explored.columns));
    query CONSTANT text := pgdep._fill($sql$
        WITH drawn AS MATERIALIZED (
            SELECT row_number() OVER (ORDER BY hashint8(turn), turn)::int AS i, spelt
            FROM (SELECT row_number() OVER () AS turn, ARRAY[{{spellings}}] AS spelt {{rows}}) AS t
        ), levels AS MATERIALIZED (
            SELECT place, value, count(*) AS n, min(i) AS first, array_agg(i) AS members,
                   CASE WHEN value ~ '^(0|-?[1-9][0-9]*)$' THEN value::numeric END AS number
            FROM (SELECT i, unnest(spelt) AS value, generate_series(1, {{width}}) AS place
                  FROM drawn) AS cells
            WHERE value IS NOT NULL GROUP BY place, value
        ), totals AS MATERIALIZED (
            SELECT place, sum(n)::bigint AS filled, count(*) AS levels,
                   (sum(n * (n - 1)) / nullif(sum(n) * (sum(n) - 1), 0))::float8 AS agreeing,
                   avg(length(value))::float8 AS width,
                   CASE WHEN count(number) = count(*) THEN min(number) END AS low,
                   CASE WHEN count(number) = count(*) THEN max(number) END AS high,
                   (array_agg(first ORDER BY first))[{{probes}}] AS last_probed,
                   ceil((sum(n) - count(*)) / {{pairs}})::int AS stride
            FROM levels GROUP BY place
        ), probes AS (
            SELECT place, array_agg(value) AS probes, array_agg(n) AS probe_rows
            FROM levels JOIN totals USING (place)
            WHERE (first > last_probed) IS NOT TRUE OR number IN (low, high) GROUP BY place
        ), pairs AS MATERIALIZED (
            SELECT place, a, b
            FROM (SELECT place, stride, unnest(members) AS a, unnest(members[2:]) AS b
                  FROM levels JOIN totals USING (place) WHERE n > 1) AS neighbours
            WHERE b % stride = 0
        ), hashed AS MATERIALIZED (
            -- Only an array of numbers without NULLs gives any element at once.
            SELECT i, ARRAY(SELECT coalesce(hashtext(unnest), 0) FROM unnest(spelt)) AS hash
            FROM drawn
        ), follows AS (
            SELECT place, count(*) AS pairs, ARRAY[{{agreements}}] AS follows
            FROM pairs JOIN hashed AS one ON one.i = a JOIN hashed AS other ON other.i = b
            GROUP BY place
        )
        SELECT place, filled, levels, agreeing, width, low, high, probes, probe_rows, pairs, follows
        FROM totals JOIN probes USING (place) LEFT JOIN follows USING (place)
        $sql$, jsonb_build_object(
        'spellings', (SELECT string_agg(pgdep._spelling(one), ', ')
                      FROM unnest(explored.columns) AS one),
        'rows', pgdep._rows_from(pgdep._some_rows(explored, drawn)),
        'width', cardinality(explored.columns), 'probes', 80,
        'pairs', least(1000, 90000 / cardinality(explored.columns)),
        'agreements', pgdep._each(
            'avg((nullif(one.hash[#], 0) = nullif(other.hash[#], 0))::int)::float8',
            cardinality(explored.columns))));
BEGIN
    RETURN ARRAY(
        SELECT ROW(turn, one.name,
                   CASE WHEN one.kind IN ('integer', 'text') THEN one.kind ELSE one.type END,
                   one.type = 'uuid'
                   OR (pgdep._column_type(explored.source, one.name)).category = 'S',
                   pgdep._spelling(explored.columns[turn]), coalesce(filled, 0),
                   coalesce(seen.levels, 0), coalesce(agreeing, 1), width, low, high, probes,
                   probe_rows, pairs, follows)::pgdep._sketch
        FROM generate_subscripts(explored.columns, 1) AS turn
        CROSS JOIN LATERAL (SELECT (explored.columns[turn]).*) AS one
        LEFT JOIN pgdep._read(explored.request, query) AS seen (
            place int, filled bigint, levels bigint, agreeing float8, width float8, low numeric,
            high numeric, probes text[], probe_rows bigint[], pairs bigint, follows float8[])
            ON place = turn
        ORDER BY turn);
END
$$;

CREATE FUNCTION pgdep._explored_table(caller_path text, source regclass) RETURNS pgdep._explored
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The work on a sample grows with the square of the columns.
    most_columns CONSTANT int := 300;
    explored pgdep._explored;
BEGIN
    explored.source := source;
    explored.request := pgdep._new_request(caller_path, source, nulls => 'drop');
    -- Progress is reported by tables, and not by what is counted in each.
    explored.request.progress := 0;
    SELECT relname, (relkind = 'p' OR relkind = 'r' AND NOT relhassubclass)
                    AND (explored.request).kind <> 'shards' AND NOT row_security_active(source)
    INTO explored.name, explored.takes_constraints FROM pg_class WHERE oid = source;
    SELECT * INTO explored.label, explored.rows FROM pgdep._read(explored.request, format(
        'SELECT %s::regclass::text, count(*) %s', source::oid, pgdep._rows_from(explored.request)))
        AS counted (label text, rows bigint);
    -- What a generated column depends on is declared already.
    explored.columns := pgdep._unbinned_columns(explored.request, ARRAY(
        SELECT name FROM unnest(pgdep._readable_columns(source)) AS name
        WHERE name NOT IN (SELECT attname::text FROM pg_attribute
                           WHERE attrelid = source AND attgenerated <> '')));
    IF cardinality(explored.columns) > most_columns THEN
        RAISE WARNING 'only the first % columns of % are explored', most_columns, explored.label;
        explored.columns := explored.columns[:most_columns];
    END IF;
    IF explored.rows > 0 AND cardinality(explored.columns) > 0 THEN
        explored.sketches := pgdep._sketches(explored);
        explored.sampled := (SELECT max(filled) FROM unnest(explored.sketches));
    END IF;
    RETURN explored;
END
$$;

CREATE FUNCTION pgdep._names_at(explored pgdep._explored, places int[]) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT name FROM unnest(pgdep._columns_at(explored.columns, places)))
$$;

-- Whether a column's values could name things, as measurements and long texts do not.
CREATE FUNCTION pgdep._could_identify(one pgdep._sketch) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT one.filled > 0 AND one.width <= 100
           AND one.family NOT IN ('real', 'double precision', 'money', 'boolean', 'jsonb')
           AND (one.family <> 'numeric' OR one.high IS NOT NULL)
$$;
