-- The queries that turn counts by key into entities.

-- The longest vector of an entity. The tests' cost is cubic in it.
CREATE FUNCTION pgdep._most_axes() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 12;

-- Testing so many entities takes about half of the memory that a call may have.
CREATE FUNCTION pgdep._many_entities() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 120000;

-- The request under which so many entities are tested. With many, one query runs at a time.
CREATE FUNCTION pgdep._for_entities(request pgdep._request, entities float8)
RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF entities > 0.7 * pgdep._many_entities() THEN
        request.parallel_safe := false;
    END IF;
    -- Its counts cannot be sliced, and several sorts and hash tables would each fill work_mem.
    IF entities > pgdep._many_entities() AND request.kind = 'stand_in' THEN
        request.work_mem := (pg_size_bytes(request.work_mem) / 1024 / 3)::text || 'kB';
    END IF;
    RETURN request;
END
$$;

-- How many slices so many entities take, with so many cells.
CREATE FUNCTION pgdep._entity_slices(request pgdep._request, entities float8, cells float8)
RETURNS int
LANGUAGE sql STABLE AS $$
    SELECT greatest(pgdep._slices(request, entities, pgdep._many_entities()),
                    pgdep._slices(request, cells, pgdep._many_cells()))
$$;

-- The kinds of entity in all slices, from the query for those of one. A slice in which many differ
-- is held only while there is room, and otherwise leaves one row with its totals.
CREATE FUNCTION pgdep._kinds_of_slices(kinds text, traits text, slices int, most int) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE slices WHEN 1 THEN format('SELECT *, true AS is_held FROM (%s) AS kinds', kinds)
        ELSE pgdep._fill($sql$
        SELECT {{traits}}, squares, v, is_held,
               sum(CASE WHEN is_held THEN copies ELSE entities END) AS copies,
               CASE WHEN is_held THEN degree ELSE rows / entities END AS degree
        FROM (SELECT *, sum(copies) OVER (ROWS UNBOUNDED PRECEDING) - so_far < {{most}}
                        OR kinds <= greatest(entities / 4, {{most}} / {{slices}}) AS is_held
              FROM ({{sliced}}) AS sliced) AS judged
        WHERE is_held OR turn = 1 GROUP BY {{traits}}, squares, v, is_held, {{last}}
        $sql$, jsonb_build_object(
        'traits', traits, 'most', most, 'slices', slices,
        'last', cardinality(string_to_array(traits, ',')) + 5,
        'sliced', pgdep._slice_by_slice(format($sql$
            SELECT *, row_number() OVER () AS turn, count(*) OVER () AS kinds,
                   sum(copies) OVER (ROWS UNBOUNDED PRECEDING) AS so_far,
                   sum(copies) OVER () AS entities, sum(copies * degree) OVER () AS rows
            FROM (%s) AS kinds$sql$, kinds), slices))) END
$$;

-- The query for one row: `entities`, an array of _entity, and `totals`, the numbers of all entities
-- and of their rows. If too many of them differ to be held, the array has a fixed sample.
-- `counted` gives the key's columns, the xs, the given columns and y as c1, c2..., and a count n,
-- for the current one of so many slices. y_counts gives y and n for all of them.
-- has_one_y: the key determines y.
-- may_differ: an entity's rows may differ in all but y, and then only the commonest kind counts.
-- The others are aggregates over an entity's rows of it; with a value, that list is the vector.
-- copies is the number of like entities that it stands for.
CREATE FUNCTION pgdep._entities_query(
    request pgdep._request, counted text, slices int, y_counts text, key_columns int,
    xs pgdep._column[], given pgdep._column[], y pgdep._column, has_one_y boolean,
    degree text DEFAULT 'sum(rows)', squares text DEFAULT 'NULL', value text DEFAULT NULL,
    may_differ boolean DEFAULT false, copies text DEFAULT '1'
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
    -- In a row, even an array can be an element of an array.
    element CONSTANT text := CASE WHEN y.kind <> 'other' THEN level ELSE 'ROW(' || level || ')' END;
    -- A row without a key is an entity of its own. An entity that spans strata would tie their
    -- tests together, so it counts only in the one that has most of its rows.
    kinds CONSTANT text := pgdep._fill($sql$
        SELECT {{traits}}, squares, v, CASE WHEN is_keyless THEN 1 ELSE degree END AS degree,
               sum(CASE WHEN is_keyless THEN size ELSE copies END) AS copies
        FROM (SELECT {{traits}}, sum(rows) AS size, keyless_axis IS NOT NULL AS is_keyless,
                     ({{degree}})::float8 AS degree, ({{squares}})::float8 AS squares,
                     {{vector}} AS v, {{choice}} AS choice, {{copies}} AS copies
              FROM (SELECT *, CASE WHEN num_nulls({{key}}) > 0 THEN axis END AS keyless_axis
                    FROM (SELECT *, n::float8 AS rows, coalesce(
                              array_position((TABLE "pgdep axes"), {{element}}),
                              1 + (hashtext({{level}}::text COLLATE "C") & 65535) % {{width}},
                              1) AS axis
                          FROM ({{counted}}) AS counted OFFSET 0) AS placed) AS marked
              GROUP BY {{key}}, {{traits}}, keyless_axis) AS entities
        WHERE choice = 1 OR is_keyless
        GROUP BY {{traits}}, is_keyless, entities.degree, squares, v$sql$, jsonb_build_object(
        'counted', counted, 'key', key, 'level', level, 'width', width, 'traits', traits,
        'element', element, 'degree', degree, 'squares', squares, 'copies', copies,
        'vector', coalesce('ARRAY[' || value || ']', format(
            '(ARRAY[%s])[1:(SELECT cardinality(levels) FROM "pgdep axes")]',
            pgdep._each('coalesce(sum(rows) FILTER (WHERE axis = #), 0) / sum(rows)', width))),
        'choice', CASE WHEN NOT may_differ THEN '1' ELSE format(
            'row_number() OVER (PARTITION BY %s ORDER BY sum(rows) DESC, %s)',
            key, concat_ws(', ', stratum, traits)) END));
BEGIN
    RETURN pgdep._fill($sql$
        WITH "pgdep axes" AS MATERIALIZED (
            SELECT ARRAY(SELECT {{element}} FROM ({{y_counts}}) AS counted GROUP BY {{level}}
                         ORDER BY sum(n) DESC, {{level}} LIMIT {{width}}) AS levels
        ), "pgdep kinds" AS (
            SELECT {{z}} AS z, ARRAY[{{xs}}] AS x, {{y}} AS y, squares, v, copies, degree, is_held
            FROM ({{kinds}}) AS kinds
        ), whole AS (
            SELECT ARRAY[sum(copies), round(sum(copies * degree))]::float8[] AS totals,
                   CASE WHEN count(*) FILTER (WHERE is_held) > {{most}}
                        THEN {{most}} / sum(copies) FILTER (WHERE is_held)::float8 END AS share
            FROM "pgdep kinds"
        )
        -- A hash rounds each kind's share of its copies up or down.
        SELECT ARRAY(
            SELECT ROW(z, x, drawn, degree, squares, y, v)::pgdep._entity
            FROM (SELECT *, CASE WHEN share IS NULL THEN copies ELSE floor(share * copies + (
                             hashint4(hash_record(ROW(z, x, degree, squares, y, v))) & 16777215
                         ) / 16777216::float8) END AS drawn FROM "pgdep kinds") AS thinned
            WHERE is_held AND drawn > 0) AS entities, totals
        FROM whole
        $sql$, jsonb_build_object(
        'y_counts', y_counts, 'level', level, 'width', width, 'most', most_entities,
        'element', element, 'kinds', pgdep._kinds_of_slices(kinds, traits, slices, most_entities),
        'z', CASE WHEN stratum IS NULL THEN '0' ELSE (pgdep._side(given, before_given)).number END,
        'xs', (SELECT string_agg((pgdep._side(xs[place:place], key_columns + place - 1)).number,
                                 ', ') FROM generate_series(1, cardinality(xs)) AS place),
        'y', CASE WHEN has_one_y THEN (pgdep._side(ARRAY[y], before_y)).number
                  ELSE 'NULL::int' END));
END
$$;

-- The query for a key's entities, with some of their columns as x and one other column as y. They
-- are about so many, in so many rows.
CREATE FUNCTION pgdep._unit_query(
    request pgdep._request, key text[], xs pgdep._column[], y pgdep._column, has_one_y boolean,
    entities float8, total float8
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given CONSTANT pgdep._column[] := pgdep._countable_columns(request, request.given);
    keys CONSTANT pgdep._column[] := pgdep._unbinned_columns(request, key);
    columns CONSTANT pgdep._column[] := xs || given || y;
    rows CONSTANT pgdep._request := pgdep._complete_rows(request, columns);
    slices CONSTANT int := pgdep._entity_slices(
        request, entities, least(total, entities * coalesce(cardinality(y.labels), y.levels)));
    counted text := pgdep._group_query(pgdep._in_slice(rows, keys, slices), keys || columns);
    y_counts text;
    held text;
BEGIN
    IF slices = 1 THEN
        held := format('WITH "pgdep counted" AS MATERIALIZED (%s)', counted);
        counted := 'TABLE "pgdep counted"';
        y_counts := counted;
    ELSE
        y_counts := format('SELECT c1 AS c%s, n FROM (%s) AS counted',
                           cardinality(keys || columns), pgdep._group_query(rows, ARRAY[y]));
    END IF;
    RETURN format('%s SELECT * FROM (%s) AS drawn', held, pgdep._entities_query(
        request, counted, slices, y_counts, cardinality(key), xs, given, y, has_one_y,
        may_differ => true));
END
$$;
