-- Finds what may make a source's rows alike: keys, columns that act as keys, and their order.

-- In fewer rows, only declared keys are looked at.
CREATE FUNCTION pgdep._fewest_alike() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 50;

-- The foreign keys that rows may repeat. A temporal key's period is no part of its entity.
CREATE FUNCTION pgdep._repeating_keys(request pgdep._request) RETURNS TABLE (key text[])
LANGUAGE sql STABLE AS $$
    SELECT DISTINCT names
    FROM pg_constraint, pgdep._attribute_names(conrelid, trim_array(
        conkey, (to_jsonb(pg_constraint) @> '{"conperiod": true}')::int)) AS names
    WHERE conrelid = request.source AND contype = 'f'
      AND names <@ pgdep._readable_columns(request.source)
      AND (request.weight IS NOT NULL OR NOT pgdep._is_unique(request.source, names))
$$;

-- The readable columns whose type could name an entity, a group that rows are sorted by, or a time.
-- is_usual: keys are commonly of its type.
CREATE FUNCTION pgdep._plain_attributes(request pgdep._request)
RETURNS TABLE (name text, is_time boolean, is_serial boolean, is_key boolean, is_usual boolean)
LANGUAGE sql STABLE AS $$
    SELECT attname::text, typcategory = 'D', is_key AND type IN ('smallint', 'integer', 'bigint'),
           is_key, typcategory = 'S' OR type IN ('smallint', 'integer', 'bigint', 'uuid')
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid,
         pgdep._type_name(CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END) AS type,
         LATERAL (SELECT attnotnull AND pgdep._is_declared_key(attrelid, attnum)) AS k (is_key)
    WHERE attrelid = request.source AND attnum > 0 AND NOT attisdropped
      AND has_column_privilege(attrelid, attnum, 'SELECT')
      AND attname::text IS DISTINCT FROM request.weight
      AND (typcategory IN ('B', 'E', 'I', 'N', 'S') OR type ~ '^(uuid|bytea|date|timestamp .*)$')
    ORDER BY attnum
$$;

-- From a few rows: the columns that have values enough to name entities, and whether the rows
-- are sorted by one that has few.
CREATE FUNCTION pgdep._varied_columns(
    request pgdep._request, units pgdep._units, names text[], OUT varied text[],
    OUT is_sorted boolean
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    columns CONSTANT pgdep._column[] := pgdep._raw_columns(names);
BEGIN
    SELECT array_agg(names[place] ORDER BY place)
               FILTER (WHERE levels >= 35 OR levels >= 19 AND effective >= 14),
           bool_or(is_in_runs AND levels BETWEEN 2 AND 20)
    INTO varied, is_sorted
    FROM pgdep._read_in_order(request, pgdep._fill($sql$
        WITH few AS (
            SELECT row_number() OVER (ORDER BY moment, place) AS turn, {{codes}} AS codes
            FROM (SELECT * FROM ({{rows}}) AS glimpse ORDER BY {{hash}}(place) LIMIT 400) AS drawn
        )
        SELECT place::int, count(*), sum(n) FILTER (WHERE code <> 0) ^ 2
                                     / sum(n * n) FILTER (WHERE code <> 0), bool_and(span = n)
        FROM (SELECT place, code, count(*)::float8 AS n, max(turn) - min(turn) + 1 AS span
              FROM few, unnest(codes) WITH ORDINALITY AS coded (code, place)
              GROUP BY place, code) AS counted
        GROUP BY place$sql$, jsonb_build_object(
        'codes', pgdep._level_codes(columns), 'rows', pgdep._glimpsed_rows(request, units, columns),
        'hash', CASE WHEN pgdep._is_one_heap(request) THEN 'hashtid' ELSE 'hashint8' END)),
        'place int, levels bigint, effective float8, is_in_runs boolean')
        AS found (place int, levels bigint, effective float8, is_in_runs boolean);
END
$$;

-- Of several time columns, the first in whose order most rows are stored, or else the first.
CREATE FUNCTION pgdep._likeliest_time(request pgdep._request, units pgdep._units, names text[])
RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF cardinality(names) = 1 OR NOT pgdep._sees_rows(request) THEN
        RETURN names[1];
    END IF;
    RETURN (SELECT name
            FROM unnest(names, pgdep._rising_shares(request, units, pgdep._raw_columns(names)))
                WITH ORDINALITY AS listed (name, rising, place)
            ORDER BY (rising > 0.8) IS NOT TRUE, place LIMIT 1);
END
$$;

-- The keys with their sizes, less the found ones that name no entities. known holds columns that
-- need not be judged again.
CREATE FUNCTION pgdep._judged_keys(
    request pgdep._request, total bigint, keys pgdep._grouping[], known pgdep._column[]
) RETURNS pgdep._grouping[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Another engine would have to send a count for each.
    most_remote CONSTANT int := 1000000;
    -- Without a glimpse of the rows, each is counted against every column.
    most_keys CONSTANT int := CASE WHEN pgdep._sees_rows(request) THEN 24 ELSE 6 END;
BEGIN
    -- A key is never binned.
    known := ARRAY(SELECT one FROM unnest(known) AS one
                   WHERE made_of IS NULL AND (request.bins ? name) IS NOT TRUE
                     AND (levels IS NOT NULL OR role = 'quantity'));
    request.bins := NULL;
    known := known || pgdep._columns(request, ARRAY(
        SELECT unnest(key) FROM unnest(keys) EXCEPT SELECT name FROM unnest(known)));
    RETURN ARRAY(
        SELECT ROW(key, min(origin), least(total, exp(sum(ln(greatest(1, one.levels))))),
                   CASE cardinality(key) WHEN 1 THEN min(one.repeats) END)::pgdep._grouping
        FROM (SELECT key, min(origin) AS origin FROM unnest(keys) GROUP BY key) AS once
        LEFT JOIN unnest(known) AS one ON one.name = ANY (key)
        WHERE origin <> 'found' OR one.role IN ('category', 'identifier') AND CASE request.kind
            WHEN 'stand_in' THEN one.levels BETWEEN 20 AND least(most_remote, 0.95 * total)
            -- In a large table, the sample behind may_be_entity can miss that values repeat.
            ELSE one.may_be_entity OR pgdep._sees_rows(request) AND one.levels > 100000 END
        GROUP BY key
        ORDER BY min(origin), bool_or(pgdep._is_named_like_id(one.name)) DESC, max(one.levels) DESC,
                 key COLLATE "C"
        LIMIT most_keys);
END
$$;

-- total is the number of rows. more_keys lists keys, as lists of names, that count as declared.
CREATE FUNCTION pgdep._units(
    request pgdep._request, total bigint, more_keys jsonb DEFAULT '[]',
    known pgdep._column[] DEFAULT '{}'
) RETURNS pgdep._units
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    is_remote CONSTANT boolean := request.kind IN ('shards', 'stand_in');
    -- On another server, each takes a pass.
    most_found CONSTANT int := CASE WHEN is_remote THEN 12 ELSE 100 END;
    units pgdep._units := ROW(total, NULL, '{}'::pgdep._grouping[]);
    names text[];
    times text[];
    serial text;
    seen record;
    is_timed boolean;
BEGIN
    IF request.unit = '{}' THEN
        RETURN units;
    ELSIF total >= pgdep._fewest_alike() THEN
        SELECT array_agg(name ORDER BY pgdep._is_named_like_id(name) DESC)
                   FILTER (WHERE NOT (is_time OR is_key) AND (is_usual OR NOT is_remote)),
               (array_agg(name) FILTER (WHERE is_time))[:10], min(name) FILTER (WHERE is_serial)
        INTO names, times, serial FROM pgdep._plain_attributes(request);
    END IF;
    is_timed := times IS NOT NULL;
    units.order_by :=
        CASE WHEN is_timed THEN pgdep._likeliest_time(request, units, times) ELSE serial END;
    IF request.unit IS NOT NULL THEN
        -- A key is never binned, but must be of a type that can be grouped.
        request.bins := (SELECT jsonb_object_agg(name, 'none'::text)
                         FROM unnest(request.unit) AS name);
        PERFORM pgdep._countable_columns(request, request.unit);
        units.groupings := pgdep._judged_keys(
            request, total, ARRAY[ROW(request.unit, 'named', NULL, NULL)::pgdep._grouping],
            known);
        RETURN units;
    END IF;

    IF pgdep._sees_rows(request) AND total >= pgdep._fewest_alike() THEN
        BEGIN
            seen := pgdep._varied_columns(request, units, coalesce(names, '{}'));
        EXCEPTION WHEN data_exception THEN
            -- A view fails to compute a column that the call never asked for.
            seen := pgdep._varied_columns(request, units, ARRAY(
                SELECT name FROM unnest(known) WHERE name = ANY (names)));
        END;
        names := seen.varied;
        is_timed := is_timed OR seen.is_sorted IS NOT TRUE;
    END IF;
    units.groupings := ARRAY(
        SELECT ROW(key, 'declared', NULL, NULL)::pgdep._grouping
        FROM pgdep._repeating_keys(request)
        UNION ALL
        SELECT ROW(ARRAY(SELECT jsonb_array_elements_text(key)), 'declared', NULL, NULL)
               ::pgdep._grouping
        FROM jsonb_array_elements(more_keys) AS key
        UNION ALL
        SELECT ROW(ARRAY[unnest(names[:most_found])], 'found', NULL, NULL)::pgdep._grouping);
    IF units.groupings <> '{}' THEN
        units.groupings := pgdep._judged_keys(request, total, units.groupings, known);
    END IF;
    IF is_timed THEN
        units.groupings := units.groupings || ROW(
            array_remove(ARRAY[units.order_by], NULL), 'order', pgdep._blocks(), NULL
        )::pgdep._grouping;
    END IF;
    RETURN units;
END
$$;
