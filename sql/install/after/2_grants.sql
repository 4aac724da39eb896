-- Gives every role what it needs of new objects and no more, whatever the default privileges.
-- Older ones keep what an administrator gave them.

DO $$
DECLARE
    older CONSTANT oid[] := current_setting('pgdep.objects_before');
    privilege text;
BEGIN
    FOR privilege IN
        SELECT DISTINCT format('ALL ON %s FROM %s', oid::regclass,
                               coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_class, aclexplode(relacl)
        WHERE relnamespace = 'pgdep'::regnamespace AND grantee <> relowner AND oid <> ALL (older)
    LOOP
        EXECUTE 'REVOKE ' || privilege;
    END LOOP;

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
            UNION ALL
            SELECT relation::regclass, format('%s ON %s', allowed, relation)
            FROM (VALUES ('pgdep._new_runs', 'SELECT, INSERT'),
                         ('pgdep._run_ids', 'USAGE'),
                         ('pgdep._errands', 'SELECT, INSERT'),
                         ('pgdep._own_runs', 'SELECT'),
                         ('pgdep._own_tallies', 'SELECT'),
                         ('pgdep._drift_basis', 'SELECT'),
                         ('pgdep._forgettable_sources', 'SELECT')
                 ) AS storing (relation, allowed)
        ) AS wanted (object, privilege)
        WHERE object <> ALL (older)
    LOOP
        EXECUTE format('GRANT %s TO PUBLIC', privilege);
    END LOOP;
END
$$;
