-- Writes CREATE STATISTICS statements.

-- A column as a statement names it. The planner sees a virtual column as its expression, and so
-- must the statistics. NULL if that is only another column.
CREATE FUNCTION pgdep._statistics_term(source regclass, name text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN attgenerated <> 'v' THEN quote_ident(name)
                WHEN adbin::text !~ '^[{]VAR' THEN '(' || pg_get_expr(adbin, source) || ')' END
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = source AND attname = name::name
$$;

-- A table and those of its partitions, each of which the planner estimates by its own statistics,
-- that have none which repair filters on these columns.
CREATE FUNCTION pgdep._lacking_statistics(source regclass, names text[]) RETURNS SETOF regclass
LANGUAGE sql STABLE AS $$
    SELECT part FROM pgdep._parts(source)
    WHERE (part = source OR relkind <> 'p') AND NOT EXISTS (
        SELECT FROM pg_statistic_ext
        WHERE stxrelid = part AND stxkind && '{f,m}' AND NOT EXISTS (
            SELECT FROM unnest(names) AS name
            JOIN pg_attribute ON attrelid = part AND attname = name::name
            LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated = 'v'
            WHERE attnum <> ALL (stxkeys) AND (pg_get_expr(adbin, part) = ANY (
                pg_get_statisticsobjdef_expressions(pg_statistic_ext.oid))) IS NOT TRUE))
$$;

-- A readable name if it is free, fits and could be no other's. Else one that the columns determine.
CREATE FUNCTION pgdep._statistics_name(source regclass, names text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('%s.%I', relnamespace::regnamespace, CASE
        WHEN readable <> readable::name::text
             OR EXISTS (SELECT FROM pg_statistic_ext
                        WHERE stxnamespace = relnamespace AND stxname = readable::name)
             OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = source AND attname <> names[1]
                        AND starts_with(names[1] || '_' || names[2], attname || '_'))
        THEN left(readable, 10) || '_' || to_hex(hashtextextended((relname || names)::text, 0))
        ELSE readable END)
    FROM pg_class, concat_ws('_', relname, names[1], names[2], 'stat') AS readable
    WHERE oid = source
$$;

-- length is that which the list of combinations needs, if there is one.
CREATE FUNCTION pgdep._statistics_ddl(source regclass, names text[], kinds text, length int)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(
        format('CREATE STATISTICS %s (%s) ON %s FROM %s;', object, kinds,
               (SELECT string_agg(pgdep._statistics_term(part, name), ', ')
                FROM unnest(names) AS name), part)
        || CASE WHEN length > current_setting('default_statistics_target')::int
                THEN format(' ALTER STATISTICS %s SET STATISTICS %s;', object, length) ELSE '' END,
        ' ' ORDER BY part <> source, part)
    FROM pgdep._lacking_statistics(source, names) AS part,
         pgdep._statistics_name(part, names) AS object
$$;
