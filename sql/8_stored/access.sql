-- Decides who may see what of a stored run.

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

-- Who may read a table, in a form that a dump and restore leave as it is.
CREATE FUNCTION pgdep._grants(source regclass) RETURNS text[]
LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT array_agg(entry ORDER BY entry COLLATE "C") FROM (
        SELECT concat_ws(' ', relowner::regrole, relrowsecurity) FROM pg_class WHERE oid = source
        UNION
        SELECT concat_ws(' ', grantee::regrole, attname)
        FROM (SELECT NULL::name, coalesce(relacl, acldefault('r', relowner))
              FROM pg_class WHERE oid = source
              UNION ALL
              SELECT attname, attacl FROM pg_attribute WHERE attrelid = source AND NOT attisdropped
             ) AS lists (attname, acl), aclexplode(acl)
        WHERE privilege_type = 'SELECT'
    ) AS entries (entry)
$$;

-- The run's columns that the caller can read today in the table that has the run's name.
CREATE FUNCTION pgdep._columns_in_reach(run pgdep._stored_runs, source pg_class) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    is_restored CONSTANT boolean := (run.author).era <> pgdep._era();
BEGIN
    -- After a restore, equal grants show that the table's readers could read the one measured.
    IF (CASE WHEN is_restored THEN run.source_grants = pgdep._grants(source.oid)
             ELSE run.source_id = source.oid END
        AND has_schema_privilege(source.relnamespace, 'USAGE')
        AND NOT row_security_active(source.oid)) IS NOT TRUE THEN
        RETURN ARRAY[]::text[];
    END IF;
    RETURN ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = source.oid AND attnum > 0
          AND CASE WHEN is_restored THEN attname::text = ANY (run.source_columns)
                   ELSE attname::text = run.source_columns[attnum] END
          AND has_column_privilege(attrelid, attnum, 'SELECT'));
END
$$;

-- No row if the caller may see nothing of the run.
CREATE OR REPLACE FUNCTION pgdep._as_seen(run pgdep._stored_runs, is_shared boolean)
RETURNS SETOF pgdep._sight
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    source pg_class;
    readable text[];
    needed text[] := array_remove(run.given || run.unit || run.weight, NULL);
BEGIN
    IF pgdep._acts_as(run.author) THEN
        RETURN NEXT ROW(run, NULL)::pgdep._sight;
        RETURN;
    END IF;

    SELECT pg_class.* INTO source FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = run.source_schema::name AND relname = run.source_name::name;
    -- Or a role could speak for another's table, having once had its own of that name.
    IF is_shared AND (source.oid IS NULL OR has_any_column_privilege(
            coalesce(pgdep._role_id(run.author), 0), source.oid, 'SELECT')) THEN
        RETURN NEXT ROW(run, NULL)::pgdep._sight;
        RETURN;
    END IF;

    readable := pgdep._columns_in_reach(run, source);
    IF run.where_sql IS NOT NULL OR run.sample IS NOT NULL THEN
        needed := array_remove(run.source_columns, NULL);
    END IF;
    IF NOT (readable && run.columns AND readable @> needed) THEN
        RETURN;
    END IF;
    IF run.bins IS NOT NULL THEN
        run.bins := (SELECT jsonb_object_agg(key, value) FROM jsonb_each(run.bins)
                     WHERE key = ANY (readable));
    END IF;
    RETURN NEXT ROW(run, CASE WHEN NOT readable @> (run.columns || run.unit_columns)
                              THEN readable END)::pgdep._sight;
END
$$;

-- Newest first, so that a search for the latest run stops at the first that it may see. All but
-- the keys come through _as_seen, where EXPLAIN ANALYZE cannot count a hidden run's matches.
CREATE OR REPLACE VIEW pgdep._visible_runs WITH (security_barrier) AS
SELECT stored.run_id, stored.source_schema, stored.source_name, sight.run, sight.only_columns
FROM (SELECT run_id, source_schema, source_name, author, whole
      FROM pgdep._stored_runs AS whole ORDER BY run_id DESC) AS stored,
     pgdep._as_seen(stored.whole, EXISTS (
         SELECT FROM pgdep._stored_shares AS share
         WHERE share.source_schema = stored.source_schema AND share.source_name = stored.source_name
           AND pgdep._role_id(share.author) = pgdep._role_id(stored.author)
           AND pgdep._acts_as(share.reader))) AS sight
ORDER BY stored.run_id DESC;

-- Anyone may choose any label, so each author's labels are sources of their own.
CREATE OR REPLACE VIEW pgdep._latest_runs WITH (security_barrier) AS
SELECT latest.run_id, source.source_schema, source.source_name, latest.run, latest.only_columns
FROM (SELECT DISTINCT source_schema, source_name,
             CASE source_schema WHEN 'pg_external' THEN pgdep._role_name(author) END AS author
      FROM pgdep._stored_runs) AS source,
     LATERAL (SELECT * FROM pgdep._visible_runs AS visible
              WHERE visible.source_schema = source.source_schema
                AND visible.source_name = source.source_name
                AND (source.author IS NULL OR source.author = pgdep._role_name((run).author))
              ORDER BY run_id DESC LIMIT 1) AS latest;
