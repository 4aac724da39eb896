-- What the catalog says of a table and its columns.

-- A table, with its partitions and inheriting tables at every depth.
CREATE FUNCTION pgdep._parts(source regclass) RETURNS TABLE (part regclass, relkind "char")
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE family (member) AS (
        SELECT source::oid
        UNION
        SELECT inhrelid FROM family, LATERAL (
            SELECT inhrelid FROM pg_inherits WHERE inhparent = member OFFSET 0) AS children
    )
    SELECT member::regclass, (SELECT pg_class.relkind FROM pg_class WHERE oid = member) FROM family;
END
$$;

CREATE FUNCTION pgdep._attribute_names(source regclass, places smallint[]) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(attname::text ORDER BY turn)
    FROM unnest(places) WITH ORDINALITY AS listed (place, turn)
    JOIN pg_attribute ON attrelid = source AND attnum = place
$$;

-- Whether an index guarantees that no two rows agree on these columns, NULLs apart.
CREATE FUNCTION pgdep._is_unique(source regclass, names text[]) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_index JOIN pg_class ON pg_class.oid = indrelid
        WHERE indrelid = source AND indisunique AND indisvalid AND indimmediate
          AND indpred IS NULL AND indexprs IS NULL AND (relkind = 'p' OR NOT relhassubclass)
          AND pgdep._attribute_names(source, (indkey::smallint[])[0:indnkeyatts - 1]) <@ names);
END
$$;

-- Whether the catalog guarantees that GROUP BY finds no two rows alike in a column.
CREATE FUNCTION pgdep._is_declared_key(source regclass, place smallint) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_index
        JOIN pg_class ON pg_class.oid = indrelid
        JOIN pg_attribute ON attrelid = indrelid AND attnum = place
        JOIN pg_opclass ON pg_opclass.oid = indclass[0]
        WHERE indrelid = source AND indnkeyatts = 1 AND indkey[0] = place
          AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL
          AND opcdefault AND indcollation[0] = attcollation
          AND (relkind = 'p' OR NOT relhassubclass)
          AND NOT EXISTS (SELECT FROM pg_constraint
                          WHERE conrelid = source AND contype = 'n' AND NOT convalidated));
END
$$;

-- Built-in types are recognised by their unquoted names.
CREATE FUNCTION pgdep._type_name(type oid) RETURNS text
LANGUAGE plpgsql STABLE SET quote_all_identifiers = off AS $$
BEGIN
    RETURN format_type(type, -1);
END
$$;

-- A column's type, under any domains.
CREATE FUNCTION pgdep._column_type(
    source regclass, column_name text,
    OUT id oid, OUT modifier int, OUT name text, OUT category "char"
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    type record;
BEGIN
    SELECT atttypid, atttypmod INTO id, modifier
    FROM pg_attribute WHERE attrelid = source AND attname = column_name::name;
    LOOP
        SELECT typtype, typcategory, typbasetype, typtypmod INTO type FROM pg_type WHERE oid = id;
        EXIT WHEN type.typtype IS DISTINCT FROM 'd';
        id := type.typbasetype;
        modifier := type.typtypmod;
    END LOOP;
    name := pgdep._type_name(id);
    category := type.typcategory;
END
$$;

CREATE FUNCTION pgdep._is_json(source regclass, column_name text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ((pgdep._column_type(source, column_name)).name IN ('json', 'jsonb')) IS TRUE;
END
$$;

-- The column whose key a name such as attrs.plan is. Any other name is its own.
CREATE FUNCTION pgdep._base_column(source regclass, column_name text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (strpos(column_name, '.') > 0) IS NOT TRUE THEN
        RETURN column_name;
    END IF;
    RETURN coalesce((
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = source AND attnum > 0 AND NOT attisdropped
          AND (attname::text = column_name OR starts_with(column_name, attname || '.')
                                              AND pgdep._is_json(source, attname))
        ORDER BY length(attname) DESC LIMIT 1), column_name);
END
$$;

-- SQL for a column's value, or for a key's by a JSON operator.
CREATE FUNCTION pgdep._value_sql(source regclass, column_name text, operator text DEFAULT '->>')
RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    base CONSTANT text := pgdep._base_column(source, column_name);
BEGIN
    RETURN CASE base WHEN column_name THEN quote_ident(base) ELSE
        format('(%I %s %L)', base, operator, substr(column_name, length(base) + 2)) END;
END
$$;

-- A select list for reading some columns and keys.
CREATE FUNCTION pgdep._value_list(source regclass, names text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(pgdep._value_sql(source, name), ', ') FROM unnest(names) AS name
$$;
