-- pg_dump leaves out an extension's tables and sequences unless they are registered.
-- The ledger stays out: CREATE EXTENSION fills it again on restore.

DO $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT pg_class.oid
        FROM pg_class
        WHERE '@PGDEP_AS_EXTENSION@'::boolean
          AND relnamespace = 'pgdep'::regnamespace
          AND relkind IN ('r', 'S') AND relname <> '_migrations'
          AND EXISTS (SELECT FROM pg_depend
                      WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid
                        AND deptype = 'e')
    LOOP
        PERFORM pg_extension_config_dump(relation, '');
    END LOOP;
END
$$;
