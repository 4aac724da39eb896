-- Finds the top-level keys of a column of JSON objects.

-- The keys that mostly hold scalars, commonest first, in the fixed sample or, if that has few
-- objects, in all rows. Among many numbers, a few other values do not make a key text.
CREATE FUNCTION pgdep._json_keys(request pgdep._request, column_name text)
RETURNS TABLE (name text, is_number boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_object CONSTANT text := format($sql$jsonb_typeof(%I::jsonb) = 'object'$sql$, column_name);
    sample record;
    objects bigint;
BEGIN
    IF request.kind = 'stand_in' OR NOT pgdep._is_json(request.source, column_name) THEN
        RETURN;
    END IF;
    sample := pgdep._fixed_sample(request);
    IF sample.share < 1 THEN
        objects := pgdep._counted_rows(pgdep._where(sample.drawn, is_object));
    END IF;
    request := CASE WHEN objects < 200 THEN pgdep._unsampled(request) ELSE sample.drawn END;
    RETURN QUERY SELECT * FROM pgdep._read(request, pgdep._fill($sql$
        SELECT {{prefix}} || key,
               sum(n) FILTER (WHERE type = 'number') >= sum(n) * CASE
                   WHEN count(*) FILTER (WHERE type = 'number') > 20 THEN 0.9 ELSE 1 END
        FROM (SELECT key, jsonb_typeof(value) AS type, count(*) AS n
              FROM (SELECT {{column}}::jsonb {{rows}}) AS objects (object), jsonb_each(object)
              WHERE value <> 'null'
              GROUP BY 1, 2, CASE WHEN jsonb_typeof(value) = 'number' THEN value END) AS counted
        GROUP BY key HAVING 2 * sum(n) FILTER (WHERE type NOT IN ('object', 'array')) > sum(n)
        ORDER BY sum(n) DESC, key COLLATE "C"$sql$, jsonb_build_object(
        'prefix', quote_literal(column_name || '.'), 'column', quote_ident(column_name),
        'rows', pgdep._rows_from(pgdep._where(request, is_object)))))
        AS keys (name text, is_number boolean);
END
$$;

-- If a name is of a key that no row has, whatever the filter, the keys that its column does have.
CREATE FUNCTION pgdep._keys_instead(request pgdep._request, wanted text) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    base CONSTANT text := pgdep._base_column(request.source, wanted);
BEGIN
    IF base = wanted OR base <> ALL (pgdep._readable_columns(request.source)) THEN
        RETURN NULL;
    END IF;
    request := pgdep._unsampled(request);
    request.predicates := '{}';
    IF pgdep._has_rows(pgdep._where(
        request, pgdep._value_sql(request.source, wanted, '->') || ' IS NOT NULL')) THEN
        RETURN NULL;
    END IF;
    RETURN ARRAY(SELECT name FROM pgdep._json_keys(request, base));
END
$$;

-- Refuses to exclude a key that none of a call's tables has, or the one that was meant would be
-- measured. A column that has no keys yet cannot tell.
CREATE FUNCTION pgdep._check_excluded_keys(requests pgdep._request[], excluded text[]) RETURNS void
LANGUAGE sql STABLE AS $$
    SELECT pgdep._refuse_name(min(source::oid), name, array_remove(array_agg(other), NULL))
    FROM unnest(excluded) AS name, unnest(requests) AS request,
         pgdep._keys_instead(request, name) AS others LEFT JOIN unnest(others) AS other ON true
    WHERE pgdep._base_column(request.source, name) <> name
    GROUP BY name HAVING bool_and(others IS NOT NULL) AND count(other) > 0
$$;

-- The columns that the caller may read, each followed by its commonest keys.
CREATE FUNCTION pgdep._columns_and_keys(request pgdep._request) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_keys CONSTANT int := 50;
    names text[] := '{}'::text[];
    own text;
BEGIN
    FOREACH own IN ARRAY pgdep._readable_columns(request.source) LOOP
        CONTINUE WHEN own = ANY (request.exclude);
        names := names || own;
        CONTINUE WHEN NOT pgdep._is_json(request.source, own);
        names := names || ARRAY(
            SELECT name FROM pgdep._json_keys(request, own)
            -- A real column of the same name hides the key.
            WHERE pgdep._base_column(request.source, name) = own LIMIT most_keys);
    END LOOP;
    RETURN names;
END
$$;
