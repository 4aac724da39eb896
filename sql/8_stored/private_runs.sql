-- Decides whether a run could have come out differently for another role.

-- Whether a filter visibly reads nothing but its row. When in doubt, it is not plain.
CREATE FUNCTION pgdep._is_plain_filter(source regclass, where_sql text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT strpos(where_sql, E'\\') = 0 AND where_sql !~ E'--|/\\*' AND bool_and(
        token ~ '^(''.*''|[.]?[0-9]+|[-+*/%<>=!~(),])$'
        OR lower(token) = ANY ('{and,or,not,in,is,"null",true,false,between,like,ilike,distinct,'
                               'from,::,date,interval,timestamp,timestamptz,text,int,numeric,'
                               'current_date,current_timestamp,now,coalesce,lower,upper,abs}')
        -- A column, unless its type may need the author's search_path or the name is a type's too.
        OR bracket = '' AND EXISTS (
            SELECT FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
            WHERE attrelid = source AND attnum > 0
              AND (quote_ident(attname) = lower(token) AND token !~ '^"'
                   OR token = '"' || attname || '"')
              AND (typnamespace = 'pg_catalog'::regnamespace OR typtype = 'e')
              AND to_regtype(format('pg_temp.%I', attname)) IS NULL))
    FROM regexp_matches(
            where_sql COLLATE "C",
            $re$('[^']*'|"[^"]*"|[A-Za-z_]\w*|[.]?[0-9]+|::|\S)\s*([(]?)$re$, 'g') AS found,
         LATERAL (VALUES (found[1], found[2])) AS part (token, bracket)
$$;

-- Whether all roles that may read a source get the same rows from it. Views, policies, user
-- mappings and other filters can each answer differently for the author.
CREATE FUNCTION pgdep._is_same_for_all(source regclass, where_sql text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT NOT row_security_active(source)
           AND NOT EXISTS (SELECT FROM pgdep._parts(source) WHERE relkind NOT IN ('r', 'p', 'm'))
           AND (where_sql IS NULL OR pgdep._is_plain_filter(source, where_sql) IS TRUE)
$$;
