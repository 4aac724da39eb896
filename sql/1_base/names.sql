-- Finds the tables and columns that users name.

-- The quoted, qualified name of a source that the caller may read.
CREATE FUNCTION pgdep._readable_relation(source regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation text;
    kind "char";
BEGIN
    SELECT format('%s.%I', relnamespace::regnamespace, relname), relkind INTO relation, kind
    FROM pg_class WHERE oid = source;
    IF kind IS NULL OR kind NOT IN ('r', 'p', 'v', 'm', 'f') THEN
        PERFORM pgdep._refuse(
            format('%s is not a table or a view', coalesce(source::text, 'NULL')),
            'Name a table, a view, a materialized view or a foreign table.',
            CASE WHEN source IS NULL THEN '22004' WHEN kind IS NULL THEN '42P01' ELSE '42809' END);
    ELSIF NOT has_any_column_privilege(source, 'SELECT') THEN
        PERFORM pgdep._refuse(
            format('permission denied for %s', source),
            format('Ask its owner to run: GRANT SELECT ON %s TO %I', source, current_user),
            '42501');
    END IF;
    RETURN relation;
END
$$;

CREATE FUNCTION pgdep._letter_pairs(word text) RETURNS SETOF text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT DISTINCT substr(' ' || lower(word) || ' ', place, 2)
    FROM generate_series(1, least(length(word), 63) + 1) AS place
$$;

CREATE FUNCTION pgdep._readable_columns(source regclass) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = source AND attnum > 0 AND NOT attisdropped
          AND has_column_privilege(source, attnum, 'SELECT')
        ORDER BY attnum);
END
$$;

CREATE FUNCTION pgdep._refuse_name(source regclass, wanted text, known text[]) RETURNS void
LANGUAGE sql STABLE AS $$
    SELECT pgdep._refuse(
        format('%s has no column "%s"', source, left(wanted, 100)),
        coalesce((
            SELECT format('Did you mean "%s"?', name) FROM unnest(known) AS name
            ORDER BY (SELECT count(*) FROM pgdep._letter_pairs(name) AS pair
                      JOIN pgdep._letter_pairs(wanted) AS pair_too ON pair = pair_too)
                     / (length(name) + length(wanted) + 2.0) DESC, name
            LIMIT 1), 'Name one of its columns.'),
        '42703')
$$;

-- The column with this name, or the only one that differs from it in letter case alone. Failing
-- that, a key of a JSON column, such as attrs.plan.
CREATE FUNCTION pgdep._column_name(source regclass, wanted text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    matches text[];
    base text;
BEGIN
    IF wanted IS NULL THEN
        PERFORM pgdep._refuse('a column name is NULL', 'Name a column.', '22004');
    END IF;
    matches := ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = source AND attname = wanted::name AND attnum > 0 AND NOT attisdropped);
    IF matches = '{}' THEN
        matches := ARRAY(
            SELECT attname::text FROM pg_attribute
            WHERE attrelid = source AND attnum > 0 AND NOT attisdropped
              AND lower(attname::text COLLATE "default") = lower(wanted COLLATE "default"));
    END IF;

    IF matches = '{}' AND wanted LIKE '{%}' THEN
        PERFORM pgdep._refuse(format('%s has no column "%s"', source, left(wanted, 100)),
                              'Write several x columns as ARRAY[''a'', ''b''].', '42703');
    ELSIF matches = '{}' THEN
        base := pgdep._base_column(source, wanted);
        IF base = wanted THEN
            PERFORM pgdep._refuse_name(source, wanted, pgdep._readable_columns(source));
        END IF;
        RETURN pgdep._column_name(source, base) || substr(wanted, length(base) + 1);
    ELSIF cardinality(matches) > 1 THEN
        PERFORM pgdep._refuse(
            format('"%s" could be any of the columns "%s"', wanted,
                   array_to_string(matches, '", "')),
            'Write the name in its exact letter case.', '42702');
    ELSIF NOT has_column_privilege(source, matches[1], 'SELECT') THEN
        PERFORM pgdep._refuse(
            format('permission denied for column "%s" of %s', matches[1], source),
            format('Ask its owner to run: GRANT SELECT (%I) ON %s TO %I',
                   matches[1], source, current_user),
            '42501');
    END IF;
    RETURN matches[1];
END
$$;

-- The same for a list, in which a repeated column counts once.
CREATE FUNCTION pgdep._column_names(source regclass, wanted text[]) RETURNS text[]
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names text[] := '{}'::text[];
    name text;
BEGIN
    FOREACH name IN ARRAY wanted LOOP
        name := pgdep._column_name(source, name);
        IF name <> ALL (names) THEN
            names := names || name;
        END IF;
    END LOOP;
    RETURN names;
END
$$;

-- The columns that identify a row: the primary key, else a unique key without NULLs, else all.
CREATE FUNCTION pgdep._row_key_names(source regclass) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT coalesce((
        SELECT array_agg(attname::text) FROM pg_index
        JOIN pg_attribute
            ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])
        WHERE indrelid = source AND indisunique AND indisvalid AND indpred IS NULL
          AND indexprs IS NULL
        GROUP BY indexrelid, indisprimary
        HAVING bool_and(attnotnull AND has_column_privilege(source, attnum, 'SELECT'))
        ORDER BY indisprimary DESC, count(*), indexrelid LIMIT 1
    ), pgdep._readable_columns(source))
$$;
