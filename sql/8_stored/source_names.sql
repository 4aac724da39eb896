-- Finds the stored source that a name stands for. Calls take it as text, so that it can name a
-- label or a table that is gone, and have overloads for a regclass.

-- The table that a name finds on the caller's search_path, or NULL.
CREATE FUNCTION pgdep._table(name text) RETURNS regclass
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pg_catalog.to_regclass(name);
EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
    RETURN NULL;  -- A label need not be a legal name, and a schema may be out of reach by now.
END
$$;

CREATE FUNCTION pgdep._found_source(source text, relation regclass, OUT schema text, OUT name text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    matches bigint;
BEGIN
    SELECT nspname, relname INTO schema, name
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = relation;
    IF FOUND THEN
        RETURN;
    END IF;

    SELECT source_schema, source_name, count(*) OVER () INTO schema, name, matches
    FROM (SELECT source_schema, source_name FROM pgdep._forgettable_sources
          UNION SELECT source_schema, source_name FROM pgdep.runs
          UNION SELECT source_schema, source_name FROM pgdep.shares) AS recalled
    WHERE source IN (source_name, quote_ident(source_name), source_schema || '.' || source_name,
                     format('%I.%I', source_schema, source_name));
    IF NOT FOUND THEN
        PERFORM pgdep._refuse(
            format('no table and no stored run has the name "%s"', left(source, 100)),
            'pgdep.runs lists the stored sources. Write one as source_schema.source_name.',
            '42P01');
    ELSIF matches > 1 THEN
        PERFORM pgdep._refuse(format('several stored sources have the name "%s"', source),
                              'Write it as source_schema.source_name.', '42P09');
    END IF;
END
$$;

-- The source that a name stands for: a table, or else one that only runs and shares recall.
CREATE FUNCTION pgdep._stored_source(source text, OUT schema text, OUT name text)
LANGUAGE sql STABLE AS 'SELECT * FROM pgdep._found_source(source, pgdep._table(source))';
