-- Hands a newly retired function's privileges to its successor. A retired function that a user's
-- object needs then calls the successor, with its defaults; any other is dropped.

DO $$
DECLARE
    as_extension CONSTANT boolean := '@PGDEP_AS_EXTENSION@';
    retired record;
    statement text;
BEGIN
    IF as_extension THEN
        -- After a superuser's restore, the owner of the objects does not own the extension.
        PERFORM set_config(
            'role', current_setting('pgdep.settings_before')::jsonb ->> 'role', true);
    END IF;
    FOR retired IN
        SELECT old.oid::regprocedure AS signature, old.proname, old.pronargs,
               coalesce(old.proacl, acldefault('f', old.proowner)) AS acl,
               old.oid = ANY (current_setting('pgdep.just_retired')::oid[]) AS was_public,
               new AS successor
        FROM pg_proc AS old JOIN pg_proc AS new USING (pronamespace)
        WHERE pronamespace = 'pgdep'::regnamespace
          -- Without this, the next condition is tried on every pair of functions.
          AND starts_with(old.proname, '_retired_')
          AND old.proname = format('_retired_%s_%s', old.pronargs, new.proname)
          AND starts_with(new.proargtypes::text || ' ', ltrim(old.proargtypes::text || ' '))
    LOOP
        IF retired.was_public THEN
            EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC',
                           (retired.successor).oid::regprocedure);
            FOR statement IN
                SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s %s',
                              (retired.successor).oid::regprocedure,
                              coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
                              CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
                FROM aclexplode(retired.acl)
            LOOP
                EXECUTE statement;
            END LOOP;
            -- From now on the successor's privileges decide.
            EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', retired.signature);
        ELSIF as_extension THEN
            -- An extension may replace only its members.
            EXECUTE format('ALTER EXTENSION pgdep ADD FUNCTION %s', retired.signature);
        END IF;

        BEGIN
            EXECUTE format('DROP FUNCTION %s', retired.signature);
            CONTINUE;
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL;
        END;
        SELECT format(
            'CREATE OR REPLACE FUNCTION pgdep.%I(%s) RETURNS %s LANGUAGE sql %s AS %L',
            retired.proname,
            string_agg(concat_ws(' ', quote_ident((retired.successor).proargnames[place]),
                                 (retired.successor).proargtypes[place - 1]::regtype,
                                 'DEFAULT ' || pg_get_function_arg_default(
                                     (retired.successor).oid, place)), ', '),
            pg_get_function_result(retired.signature),
            CASE (retired.successor).provolatile WHEN 'v' THEN 'VOLATILE' ELSE 'STABLE' END,
            format('SELECT pgdep.%I(%s)', (retired.successor).proname,
                   string_agg('$' || place, ', ')))
        INTO statement FROM generate_series(1, retired.pronargs) AS place;
        EXECUTE statement;
        IF as_extension THEN
            -- A dump must carry it, since a new CREATE EXTENSION will not make it.
            EXECUTE format('ALTER EXTENSION pgdep DROP FUNCTION %1$s; '
                           'ALTER FUNCTION %1$s DEPENDS ON EXTENSION pgdep', retired.signature);
        END IF;
    END LOOP;
END
$$;
