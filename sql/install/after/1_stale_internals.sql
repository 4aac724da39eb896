-- Drops the internal functions that only the earlier release's views and policies kept: those that
-- this transaction has not written.

DO $$
DECLARE
    stale regprocedure;
BEGIN
    FOR stale IN
        SELECT oid FROM pg_proc
        WHERE pronamespace = 'pgdep'::regnamespace AND starts_with(proname, '_') AND age(xmin) > 0
        ORDER BY oid DESC
    LOOP
        BEGIN
            EXECUTE format('DROP ROUTINE %s', stale);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            NULL;
        END;
    END LOOP;
END
$$;
