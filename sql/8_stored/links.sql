-- Finds the table and the columns that a run measured, through renames and restores.

-- A restore makes every object anew, and so nearly always changes this.
CREATE OR REPLACE FUNCTION pgdep._era() RETURNS oid
LANGUAGE sql STABLE PARALLEL SAFE
RETURN 'pgdep._stored_runs'::regclass::oid;

-- NULL once the table is gone. A dump writes a dropped table as its number, which after a restore
-- may be another table's.
CREATE OR REPLACE FUNCTION pgdep._linked_table(link pgdep._stored_links) RETURNS oid
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN (link.relation <> link.relation_id OR link.era = pgdep._era())
                 AND pg_table_is_visible(link.relation) IS NOT NULL THEN link.relation END;

-- The lasting table that has a source's name today.
CREATE FUNCTION pgdep._named_table(schema text, name text) RETURNS oid
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT pg_class.oid FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = schema::name AND relname = name::name AND relpersistence <> 't');
END
$$;

CREATE FUNCTION pgdep._layout(source oid) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(CASE WHEN NOT attisdropped THEN attname::text END ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = source AND attnum > 0
$$;

-- The linked table's columns that are still the ones measured: those that have kept their names
-- and places, but for the gaps that a restore closes.
CREATE FUNCTION pgdep._intact_columns(link pgdep._stored_links) RETURNS text[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    restored CONSTANT text[] := array_remove(link.layout, NULL);
BEGIN
    RETURN ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = link.relation AND attname::text IN (link.layout[attnum], restored[attnum])
        INTERSECT SELECT unnest(link.intact));
END
$$;

-- A link as of now. A dump that names a temporary table could not be restored.
CREATE FUNCTION pgdep._new_link(run_id bigint, source oid, intact text[], was_guarded boolean)
RETURNS pgdep._stored_links
LANGUAGE sql STABLE AS $$
    SELECT run_id, oid::regclass, oid, pgdep._era(), pgdep._layout(oid), intact, was_guarded
    FROM (VALUES (true)) AS one LEFT JOIN pg_class ON oid = source AND relpersistence <> 't'
$$;

-- A run's author, or NULL if it is gone or in doubt: in another cluster, a role of the author's
-- name must also be able to read the source.
CREATE FUNCTION pgdep._author_id(run pgdep._stored_runs, link pgdep._stored_links) RETURNS oid
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN (run.author).era = pgdep._cluster() OR has_any_column_privilege(
                         pgdep._role_id(run.author),
                         coalesce(pgdep._linked_table(link),
                                  pgdep._named_table(run.source_schema, run.source_name)),
                         'SELECT') IS NOT FALSE
                THEN pgdep._role_id(run.author) END
$$;
