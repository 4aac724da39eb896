-- Drops the functions, aggregates and types whose names start with _, so that a release can
-- change them freely. One that a view, a policy, a table or a public object needs stays.

DROP EVENT TRIGGER IF EXISTS pgdep_guard;

DO $$
DECLARE
    statement text;
    dropped_any boolean := true;
BEGIN
    WHILE dropped_any LOOP
        dropped_any := false;
        FOR statement IN
            SELECT format('DROP ROUTINE %s', oid::regprocedure)
            FROM pg_proc
            WHERE pronamespace = 'pgdep'::regnamespace AND starts_with(proname, '_')
            UNION ALL
            SELECT format('DROP TYPE %s', pg_type.oid::regtype)
            FROM pg_type LEFT JOIN pg_class ON pg_class.oid = typrelid
            WHERE typnamespace = 'pgdep'::regnamespace AND starts_with(typname, '_')
              AND typarray <> 0  -- PostgreSQL's own names for array types start with _ too.
              AND coalesce(relkind, 'c') = 'c'
        LOOP
            BEGIN
                EXECUTE statement;
                dropped_any := true;
            EXCEPTION WHEN dependent_objects_still_exist THEN
                NULL;
            END;
        END LOOP;
    END LOOP;

    -- The grants at the end of the script go to new objects only.
    PERFORM set_config('pgdep.objects_before', ARRAY(
        SELECT objid FROM pg_depend
        WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'pgdep'::regnamespace
    )::text, true);
END
$$;
