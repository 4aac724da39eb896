-- The queries that turn counts by key into entities.

-- The longest vector of an entity. The tests' cost is cubic in it.
CREATE FUNCTION pgdep._most_axes() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 12;

-- Testing so many entities takes about half of the memory that a call may have.
CREATE FUNCTION pgdep._many_entities() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 120000;

-- The request under which so many entities are tested. With many, one query runs at a time.
CREATE FUNCTION pgdep._for_entities(request pgdep._request, entities float8) RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF entities > pgdep._many_entities() THEN
        request.parallel_safe := false;
        request := pgdep._spilling_sooner(request);
    END IF;
    RETURN request;
END
$$;

-- The query for one row: `entities`, an array of _entity, and `totals`, the numbers of all entities
-- and of their rows. If too many of them differ to be held, the array has a fixed sample.
-- `counted`, which is read twice, gives the key's columns, the xs, the given columns and y as
-- c1, c2..., and a count n. has_one_y: the key determines y.
-- may_differ: an entity's rows may differ in all but y, and then only the commonest kind counts.
-- The others are aggregates over an entity's rows of it; with a value, that list is the vector.
-- copies is the number of like entities that it stands for.
CREATE FUNCTION pgdep._entities_query(
    request pgdep._request, counted text, key_columns int, xs pgdep._column[],
    given pgdep._column[], y pgdep._column, has_one_y boolean, degree text DEFAULT 'sum(rows)',
    squares text DEFAULT 'NULL', value text DEFAULT NULL, may_differ boolean DEFAULT false,
    copies text DEFAULT '1'
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The commonest levels of y get an axis each, and a hash deals the others out among them.
    width CONSTANT int := CASE y.kind WHEN 'boolean' THEN 3 ELSE pgdep._most_axes() END;
    most_entities CONSTANT int := least(3e6, 2e5 * pgdep._memory_factor(request.work_mem));
    before_given CONSTANT int := key_columns + cardinality(xs);
    before_y CONSTANT int := before_given + cardinality(given);
    key CONSTANT text := pgdep._outputs(0, key_columns);
    stratum CONSTANT text := pgdep._outputs(before_given, cardinality(given));
    traits CONSTANT text := pgdep._outputs(key_columns, before_y - key_columns + has_one_y::int);
    level CONSTANT text := pgdep._outputs(before_y, 1);
BEGIN
    -- A row without a key is an entity of its own. An entity that spans strata would tie their
    -- tests together, so it counts only in the one that has most of its rows.
    RETURN pgdep._fill($sql$
        WITH "pgdep axes" AS MATERIALIZED (
            SELECT ARRAY(SELECT {{element}} FROM ({{counted}}) AS counted GROUP BY {{level}}
                         ORDER BY sum(n) DESC, {{level}} LIMIT {{width}}) AS levels
        ), entities AS (
            SELECT {{traits}}, sum(rows) AS size, keyless_axis IS NOT NULL AS is_keyless,
                   ({{degree}})::float8 AS degree, ({{squares}})::float8 AS squares,
                   {{vector}} AS v, {{choice}} AS choice, {{copies}} AS copies
            FROM (SELECT *, CASE WHEN num_nulls({{key}}) > 0 THEN axis END AS keyless_axis
                  FROM (SELECT *, n::float8 AS rows, coalesce(
                            array_position((TABLE "pgdep axes"), {{element}}),
                            1 + (hashtext({{level}}::text COLLATE "C") & 65535) % {{width}},
                            1) AS axis
                        FROM ({{counted}}) AS counted OFFSET 0) AS placed) AS marked
            GROUP BY {{key}}, {{traits}}, keyless_axis
        ), kinds AS (
            SELECT {{z}} AS z, ARRAY[{{xs}}] AS x, {{y}} AS y, squares, v,
                   sum(CASE WHEN is_keyless THEN size ELSE copies END) AS copies,
                   CASE WHEN is_keyless THEN 1 ELSE degree END AS degree
            FROM entities WHERE choice = 1 OR is_keyless
            GROUP BY {{traits}}, is_keyless, entities.degree, squares, v
        ), whole AS (
            SELECT ARRAY[sum(copies), sum(copies * degree)]::float8[] AS totals,
                   CASE WHEN count(*) > {{most}} THEN {{most}} / sum(copies)::float8 END AS share
            FROM kinds
        )
        -- A hash rounds each kind's share of its copies up or down.
        SELECT ARRAY(
            SELECT ROW(z, x, drawn, degree, squares, y, v)::pgdep._entity
            FROM (SELECT *, CASE WHEN share IS NULL THEN copies ELSE floor(share * copies + (
                             hashint4(hash_record(ROW(z, x, degree, squares, y, v))) & 16777215
                         ) / 16777216::float8) END AS drawn FROM kinds) AS thinned
            WHERE drawn > 0) AS entities, totals
        FROM whole
        $sql$, jsonb_build_object(
        'counted', counted, 'key', key, 'level', level, 'width', width, 'most', most_entities,
        'traits', traits,
        -- In a row, even an array can be an element of an array.
        'element', CASE WHEN y.kind <> 'other' THEN level ELSE 'ROW(' || level || ')' END,
        'degree', degree, 'squares', squares, 'copies', copies,
        'vector', coalesce('ARRAY[' || value || ']', format(
            '(ARRAY[%s])[1:(SELECT cardinality(levels) FROM "pgdep axes")]',
            pgdep._each('coalesce(sum(rows) FILTER (WHERE axis = #), 0) / sum(rows)', width))),
        'choice', CASE WHEN NOT may_differ THEN '1' ELSE format(
            'row_number() OVER (PARTITION BY %s ORDER BY sum(rows) DESC, %s)',
            key, concat_ws(', ', stratum, traits)) END,
        'z', CASE WHEN stratum IS NULL THEN '0' ELSE (pgdep._side(given, before_given)).number END,
        'xs', (SELECT string_agg((pgdep._side(xs[place:place], key_columns + place - 1)).number,
                                 ', ') FROM generate_series(1, cardinality(xs)) AS place),
        'y', CASE WHEN has_one_y THEN (pgdep._side(ARRAY[y], before_y)).number
                  ELSE 'NULL::int' END));
END
$$;

-- The query for a key's entities, with some of their columns as x and one other column as y.
CREATE FUNCTION pgdep._unit_query(
    request pgdep._request, key text[], xs pgdep._column[], y pgdep._column, has_one_y boolean
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given CONSTANT pgdep._column[] := pgdep._countable_columns(request, request.given);
    columns CONSTANT pgdep._column[] := xs || given || y;
BEGIN
    RETURN format(
        'WITH counted AS MATERIALIZED (%s) SELECT * FROM (%s) AS drawn',
        pgdep._group_query(pgdep._complete_rows(request, columns),
                           pgdep._unbinned_columns(request, key) || columns),
        pgdep._entities_query(request, 'TABLE counted', cardinality(key), xs, given, y, has_one_y,
                              may_differ => true));
END
$$;
