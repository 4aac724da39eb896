-- Waits for refreshes, and then for the views' readers. A query locks a view before those under
-- it, which are older; taking them in the same order avoids a deadlock.

DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        -- This changes nothing. LOCK would take the views underneath as well.
        SELECT format('ALTER VIEW %s OWNER TO %s', oid::regclass, relowner::regrole)
        FROM pg_class
        WHERE relnamespace = 'pgdep'::regnamespace AND relkind = 'v'
          AND pg_has_role(relowner, 'USAGE')
        ORDER BY relname <> '_new_runs', oid DESC
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
