-- Finds the keys that rows repeat, and the columns that each of them determines.

-- A column that has one value for each value of a key.
CREATE TYPE pgdep._trait AS (
    key text[],
    place int,              -- In an array of _column.
    entities bigint,
    is_coarser boolean,     -- Whether rows repeat the key, and entities share the column's values.
    has_nulls boolean
);

-- The unit that a request names, or else the foreign keys that its rows may repeat.
CREATE FUNCTION pgdep._unit_keys(request pgdep._request) RETURNS TABLE (key text[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF request.unit <> '{}' THEN
        -- A key is never binned, but must be of a type that can be grouped.
        request.bins := (SELECT jsonb_object_agg(name, 'none'::text)
                         FROM unnest(request.unit) AS name);
        PERFORM pgdep._countable_columns(request, request.unit);
        RETURN QUERY SELECT request.unit;
    ELSIF request.unit IS NULL
          AND EXISTS (SELECT FROM pg_constraint WHERE conrelid = request.source AND contype = 'f')
    THEN
        RETURN QUERY
        SELECT names
        FROM (SELECT DISTINCT pgdep._attribute_names(conrelid, conkey) FROM pg_constraint
              WHERE conrelid = request.source AND contype = 'f') AS declared (names)
        WHERE names <@ pgdep._readable_columns(request.source)
          AND (request.weight IS NOT NULL OR NOT pgdep._is_unique(request.source, names));
    END IF;
END
$$;

CREATE FUNCTION pgdep._is_whole_key(one pgdep._column, key text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT one.is_raw IS TRUE AND ARRAY[one.name] = key
$$;

-- Which of some columns a key determines, among the first `peeked` rows, or all rows if NULL.
CREATE FUNCTION pgdep._traits_among(
    request pgdep._request, key text[], columns pgdep._column[], places int[], peeked int
) RETURNS pgdep._trait[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    width CONSTANT int := cardinality(key);
    outputs CONSTANT pgdep._column[] :=
        pgdep._raw_columns(key) || pgdep._columns_at(columns, places);
    counted CONSTANT text := CASE WHEN peeked IS NULL THEN pgdep._group_query(request, outputs)
        ELSE format('%s LIMIT %s', pgdep._row_query(request, outputs), peeked) END;
    check_column CONSTANT text := format($sql$
        SELECT {{place}}, count(*), %s
        FROM (SELECT count(*) AS levels, max(n) AS rows
              FROM (SELECT {{key}}, sum(n::float8) AS n FROM counted
                    WHERE {{kept}} GROUP BY {{key}}, {{value}}) AS cells
              GROUP BY {{key}}) AS entities
        HAVING count(*) FILTER (WHERE levels > 1) = 0
        $sql$, CASE WHEN peeked IS NOT NULL THEN 'false, false' ELSE $sql$
        max(rows) > 1 AND count(*) > (
            SELECT count(*) FROM (SELECT FROM counted WHERE {{kept}} GROUP BY {{value}}) AS levels),
        EXISTS (SELECT FROM counted WHERE NOT {{is_present}}) $sql$ END);
BEGIN
    RETURN ARRAY(
        SELECT ROW(key, place, entities, coalesce(is_coarser, false), has_nulls)::pgdep._trait
        FROM pgdep._read(request, format(
            'WITH counted AS MATERIALIZED (%s) %s', counted,
            (SELECT string_agg(pgdep._fill(check_column, jsonb_build_object(
                        'place', place, 'key', pgdep._outputs(0, width), 'kept', kept,
                        'value', 'c' || width + turn, 'is_present', is_present)), ' UNION ALL ')
             FROM unnest(places) WITH ORDINALITY AS listed (place, turn),
                  pgdep._is_present(columns[place], 'c' || width + turn) AS is_present,
                  concat('ROW(', pgdep._outputs(0, width), ') IS NOT NULL',
                         CASE WHEN request.drop_nulls THEN ' AND ' || is_present END) AS kept)))
            AS checked (place int, entities bigint, is_coarser boolean, has_nulls boolean));
END
$$;

-- The columns, among those at some places, that each of a request's keys determines.
CREATE FUNCTION pgdep._traits(request pgdep._request, columns pgdep._column[], places int[])
RETURNS pgdep._trait[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- One counterexample rules a column out, and the first rows nearly always hold one.
    peeks CONSTANT int[] := ARRAY[500, 5000, 50000, NULL];
    peeked int;
    key text[];
    candidates int[];
    traits pgdep._trait[];
    all_traits pgdep._trait[] := '{}'::pgdep._trait[];
BEGIN
    FOR key IN SELECT * FROM pgdep._unit_keys(request) LOOP
        candidates := ARRAY(
            SELECT place FROM unnest(places) AS place
            WHERE request.unit IS NOT NULL OR NOT pgdep._is_whole_key(columns[place], key));
        request := pgdep._with_estimate(request, key);
        traits := '{}';
        FOREACH peeked IN ARRAY peeks LOOP
            EXIT WHEN candidates = '{}';
            CONTINUE WHEN peeked > greatest(peeks[1], request.estimated_rows / 4);
            traits := pgdep._traits_among(request, key, columns, candidates, peeked);
            candidates := ARRAY(SELECT place FROM unnest(traits));
        END LOOP;
        all_traits := all_traits || traits;
    END LOOP;
    RETURN all_traits;
END
$$;

-- Of the keys that determine a column, the one with the fewest entities, whose test claims least.
CREATE FUNCTION pgdep._unit_traits(request pgdep._request, traits pgdep._trait[])
RETURNS SETOF pgdep._trait
LANGUAGE sql IMMUTABLE AS $$
    SELECT DISTINCT ON (place) * FROM unnest(traits)
    WHERE is_coarser OR request.unit IS NOT NULL
    ORDER BY place, entities, key COLLATE "C"
$$;

-- Several columns as one, whose level is NULL for `IS NOT NULL` if any of theirs is.
CREATE FUNCTION pgdep._joint(columns pgdep._column[]) RETURNS pgdep._column
LANGUAGE plpgsql STABLE AS $$
DECLARE
    joint pgdep._column := pgdep._as_one(columns);
BEGIN
    IF cardinality(columns) > 1 THEN
        joint.level := format('ROW(%s)', array_to_string(pgdep._levels_of(columns), ', '));
    END IF;
    RETURN joint;
END
$$;

-- The request for several x columns. A key that determines some of them is named as the unit,
-- although it does not determine their combination.
CREATE FUNCTION pgdep._with_joint_unit(request pgdep._request, xs pgdep._column[])
RETURNS pgdep._request
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF request.unit IS NULL AND cardinality(xs) > 1 THEN
        request.unit := (
            SELECT key FROM pgdep._unit_traits(request, pgdep._traits(request, xs, ARRAY(
                SELECT ordinality::int FROM unnest(xs) WITH ORDINALITY
                WHERE kind <> 'unsupported')))
            ORDER BY entities, key COLLATE "C" LIMIT 1);
    END IF;
    RETURN request;
END
$$;
