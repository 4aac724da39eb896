-- Opens new functions, types and public views to every role, whatever the default privileges.
-- Older ones keep what an administrator gave them. Tables and SECURITY DEFINER functions
-- are granted where they are made.

DO $$
DECLARE
    privilege text;
BEGIN
    FOR privilege IN
        SELECT wanted.privilege
        FROM (
            SELECT oid, format('EXECUTE ON ROUTINE %s', oid::regprocedure)
            FROM pg_proc WHERE pronamespace = 'pgdep'::regnamespace AND NOT prosecdef
            UNION ALL
            SELECT oid, format('USAGE ON TYPE %s', oid::regtype)
            FROM pg_type WHERE typnamespace = 'pgdep'::regnamespace AND typarray <> 0
              AND typrelid NOT IN (SELECT oid FROM pg_class WHERE relkind <> 'c')
            UNION ALL
            SELECT oid, format('SELECT ON %s', oid::regclass)
            FROM pg_class WHERE relnamespace = 'pgdep'::regnamespace
              AND relkind = 'v' AND NOT starts_with(relname, '_')
        ) AS wanted (object, privilege)
        WHERE object <> ALL (current_setting('pgdep.objects_before')::oid[])
    LOOP
        EXECUTE format('GRANT %s TO PUBLIC', privilege);
    END LOOP;
END
$$;
