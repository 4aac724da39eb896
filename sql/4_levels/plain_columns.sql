-- Sorts columns by their type, which decides how their values can be grouped.

-- Whether a clause such as ORDER BY accepts a column's type.
CREATE FUNCTION pgdep._accepts(request pgdep._request, name text, clause text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM FROM pgdep._read(request, format(
        'SELECT 1 FROM (SELECT %I FROM %s) AS source (value) %s value LIMIT 0',
        name, request.relation, clause))
        AS probe (one int);
    RETURN true;
EXCEPTION WHEN undefined_function THEN
    RETURN false;
END
$$;

-- A column as the catalog has it, without bins. A key of a JSON column is text.
CREATE FUNCTION pgdep._described(request pgdep._request, name text) RETURNS pgdep._column
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    type CONSTANT record := pgdep._column_type(request.source, name);
    attribute record;
    described pgdep._column;
BEGIN
    SELECT attnum, attnotnull,
           (SELECT collisdeterministic FROM pg_collation WHERE oid = attcollation) AS is_bytewise
    INTO attribute
    FROM pg_attribute WHERE attrelid = request.source AND attname = name::name;

    described.name := name;
    described.value := pgdep._value_sql(request.source, name);
    described.level := described.value;
    described.is_raw := described.value = quote_ident(name);
    described.type := CASE WHEN described.is_raw THEN type.name ELSE 'text' END;
    described.kind := CASE
        WHEN NOT described.is_raw THEN 'text'
        WHEN described.type = 'boolean' THEN 'boolean'
        WHEN described.type IN ('smallint', 'integer', 'bigint') THEN 'integer'
        WHEN described.type IN ('text', 'character varying', 'bpchar') AND attribute.is_bytewise
            THEN 'text'
        WHEN described.type = 'numeric' AND format_type(type.id, type.modifier) ~ ',(0|-[0-9]+)[)]'
            THEN 'other'
        WHEN described.type ~ '^(numeric|real|double precision|money|date|interval|time.* zone)$'
            THEN 'continuous'
        ELSE 'other' END;
    IF described.kind = 'other' AND type.category NOT IN ('N', 'E') THEN
        IF NOT pgdep._accepts(request, name, 'GROUP BY') THEN
            described.kind := 'unsupported';
        ELSIF NOT pgdep._accepts(request, name, 'ORDER BY') THEN
            described.level := format('(%I)::text', name);
            described.is_raw := false;
        END IF;
    END IF;
    described.role := CASE WHEN described.kind = 'unsupported' THEN 'unsupported'
                           WHEN described.type ~ '^(date|time.* zone)$' THEN 'time'
                           ELSE 'category' END;
    described.reason := CASE described.kind WHEN 'unsupported' THEN 'ungroupable' ELSE 'type' END;
    described.is_ordered := false;
    described.is_serial := false;
    described.is_key := false;
    IF attribute.attnotnull AND request.weight IS NULL THEN
        described.is_key := pgdep._is_declared_key(request.source, attribute.attnum);
    END IF;
    RETURN described;
END
$$;

-- The columns that can be grouped, with every value a level of its own.
CREATE FUNCTION pgdep._unbinned_columns(request pgdep._request, names text[])
RETURNS pgdep._column[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT described FROM unnest(names) WITH ORDINALITY AS listed (name, place),
             pgdep._described(request, listed.name) AS described
        WHERE described.kind <> 'unsupported' ORDER BY place)
$$;
