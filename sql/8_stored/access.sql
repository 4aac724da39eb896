-- Decides who may see what of a stored run.

-- What limits the rows that a role gets from a source, in a form that a restore leaves as it is.
-- Empty if nothing does.
CREATE FUNCTION pgdep._policies(source oid, role oid) RETURNS text[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET quote_all_identifiers = off
SET TimeZone = 'UTC' SET DateStyle = ISO SET IntervalStyle = postgres AS $$
DECLARE
    tables oid[] := ARRAY[source];
BEGIN
    IF EXISTS (SELECT FROM pg_class, pg_options_to_table(reloptions) WHERE oid = source AND
               CASE option_name WHEN 'security_invoker' THEN option_value::boolean END) THEN
        tables := pgdep._relations_read(source);
    END IF;
    RETURN ARRAY(
        SELECT DISTINCT entry COLLATE "C" FROM pg_class AS limited, LATERAL (
            SELECT 'no privilege'
            WHERE NOT (relispartition OR has_any_column_privilege(role, limited.oid, 'SELECT'))
            UNION ALL
            SELECT concat('policy ', polpermissive, pg_get_expr(polqual, polrelid))
            FROM pg_roles LEFT JOIN pg_policy
                ON polrelid = limited.oid AND polcmd IN ('r', '*') AND EXISTS (
                    SELECT FROM unnest(polroles) AS bound
                    WHERE bound = 0 OR pg_has_role(role, bound, 'USAGE'))
            WHERE relrowsecurity AND pg_roles.oid = role AND NOT (rolsuper OR rolbypassrls)
              AND (relforcerowsecurity OR NOT pg_has_role(role, relowner, 'USAGE'))
        ) AS limits (entry)
        WHERE limited.oid = ANY (tables) ORDER BY 1);
END
$$;

-- The one rule, for a reader and for the author of a share: the run's columns on which a role
-- could compute it today, or NULL. `intact` are those for which the source's columns may stand.
CREATE FUNCTION pgdep._computable(run pgdep._stored_runs, source pg_class, role oid, intact text[])
RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    readable text[] := intact;
    options CONSTANT text[] := array_remove(run.given || run.unit || run.weight, NULL);
    used CONSTANT text[] := run.columns || options || run.unit_columns;
BEGIN
    IF has_schema_privilege(role, source.relnamespace, 'USAGE') IS NOT TRUE THEN
        RETURN NULL;
    ELSIF source.relrowsecurity OR source.relkind = 'v' THEN
        IF pgdep._policies(source.oid, role) NOT IN ('{}', run.policies) THEN
            RETURN NULL;
        END IF;
    END IF;
    IF NOT has_table_privilege(role, source.oid, 'SELECT') THEN
        readable := ARRAY(
            SELECT attname::text FROM pg_attribute
            WHERE attrelid = source.oid AND attname::text = ANY (intact)
              AND has_column_privilege(role, attrelid, attnum, 'SELECT'));
    END IF;
    IF NOT run.source_columns @> used THEN
        -- A JSON key goes by each column that it could be of. The stored order is of none.
        readable := readable || ARRAY(
            SELECT name FROM unnest(used) AS name
            WHERE name <> ALL (run.source_columns) AND readable @> ARRAY(
                SELECT base FROM unnest(run.source_columns) AS base
                WHERE starts_with(name, base || '.')));
    END IF;
    RETURN CASE WHEN readable && run.columns AND readable @> options
                     AND (run.where_sql IS NULL AND run.sample IS NULL
                          OR readable @> run.source_columns) THEN readable END;
END
$$;

-- No row if the caller may see nothing of the run.
CREATE OR REPLACE FUNCTION pgdep._as_seen(
    run pgdep._stored_runs, link pgdep._stored_links, is_shared boolean
) RETURNS SETOF pgdep._sight
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    author CONSTANT oid := pgdep._author_id(run, link);
    linked CONSTANT oid := pgdep._linked_table(link);
    named oid;
    source pg_class;
    readable text[];
    shared text[];
BEGIN
    IF pg_has_role(coalesce(author, 0), 'USAGE') THEN
        RETURN NEXT ROW(run, NULL)::pgdep._sight;
        RETURN;
    END IF;

    named := pgdep._named_table(run.source_schema, run.source_name);
    SELECT * INTO source FROM pg_class WHERE oid = coalesce(linked, named);
    IF run.source_id IS NOT NULL AND linked = named
       AND has_any_column_privilege(linked, 'SELECT') THEN
        readable := pgdep._computable(run, source, pgdep._caller(), pgdep._intact_columns(link));
    END IF;
    IF is_shared AND source.oid IS NOT NULL THEN
        -- By sharing, the author vouches that the same names stand for the same data.
        shared := pgdep._computable(run, source, author, run.source_columns);
    ELSIF is_shared AND (run.owner IS NULL OR pgdep._acts_as(author, run.owner)) THEN
        shared := run.columns || run.unit_columns;
    END IF;
    -- Never both: neither role could pair a column of one list with a column of the other.
    IF readable IS NULL OR cardinality(shared) > cardinality(readable) THEN
        readable := shared;
    END IF;
    IF readable IS NULL THEN
        RETURN;
    END IF;

    run.kept_bins := NULL;
    IF run.bins IS NOT NULL AND source.oid IS NOT NULL THEN
        run.bins := (SELECT jsonb_object_agg(key, value) FROM jsonb_each(run.bins)
                     WHERE key = ANY (readable));
    END IF;
    IF readable @> (run.columns || run.unit_columns) THEN
        RETURN NEXT ROW(run, NULL)::pgdep._sight;
        RETURN;
    END IF;
    run.unit_columns := NULL;
    -- The catalog shows anyone the names of columns, but a JSON key is data.
    run.columns := ARRAY(SELECT name FROM unnest(run.columns) AS name
                         WHERE name = ANY (run.source_columns || readable));
    RETURN NEXT ROW(run, readable)::pgdep._sight;
END
$$;

-- Newest first, so that a search for the latest run stops at the first that it may see. All but
-- the keys come through _as_seen, where EXPLAIN ANALYZE cannot count a hidden run's matches.
CREATE OR REPLACE VIEW pgdep._visible_runs WITH (security_barrier) AS
SELECT stored.run_id, stored.source_schema, stored.source_name, sight.run, sight.only_columns,
       stored.author_id
FROM (SELECT run_id, source_schema, source_name, coalesce(pgdep._role_id(author), 0) AS author_id,
             whole
      FROM pgdep._stored_runs AS whole ORDER BY run_id DESC) AS stored,
     pgdep._as_seen(
         stored.whole, (SELECT link FROM pgdep._stored_links AS link WHERE run_id = stored.run_id),
         EXISTS (SELECT FROM pgdep._stored_shares AS share
                 WHERE share.source_schema = stored.source_schema
                   AND share.source_name = stored.source_name
                   AND pgdep._role_id(share.author) = stored.author_id
                   AND pgdep._acts_as(pgdep._caller(), share.reader))) AS sight
ORDER BY stored.run_id DESC;
