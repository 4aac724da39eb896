-- Keeps the stored tables from the roles that may write all data, and from grants.

CREATE FUNCTION pgdep._stored_tables() RETURNS regclass[]
LANGUAGE sql STABLE AS $$
    SELECT pgdep._result_tables() || '{pgdep._stored_links, pgdep._stored_shares}'
$$;

CREATE OR REPLACE FUNCTION pgdep._refuse_write() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pgdep._owns_pgdep(pgdep._caller()) THEN
        PERFORM pgdep._refuse(format('only pgdep may write to %s', TG_RELID::regclass),
                              'Call pgdep.refresh, pgdep.forget or pgdep.share.', '42501');
    END IF;
    RETURN NULL;
END
$$;

DO $$
DECLARE
    stored regclass;
BEGIN
    FOREACH stored IN ARRAY pgdep._stored_tables() LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER only_pgdep BEFORE INSERT OR UPDATE OR DELETE '
                       'OR TRUNCATE ON %s EXECUTE FUNCTION pgdep._refuse_write()', stored);
    END LOOP;
END
$$;

-- Any role could put a trigger function that has the owner's rights on a view of its own.
CREATE FUNCTION pgdep._check_trigger(fired_on oid, home regclass) RETURNS void
LANGUAGE sql AS $$
    SELECT pgdep._refuse(format('this trigger function is for %s alone', home),
                         'Call pgdep.refresh, pgdep.forget or pgdep.share.', '42501')
    WHERE fired_on <> home
$$;

-- GRANT ON ALL TABLES, meant for the views, would open the tables too. GRANT ALL would also let a
-- role put its own step between the triggers of a view.
CREATE FUNCTION pgdep._revoke_table_grants() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT DISTINCT format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, oid::regclass,
                               coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_class, aclexplode(relacl)
        WHERE relnamespace = 'pgdep'::regnamespace
          AND (oid = ANY (pgdep._stored_tables())
               OR relname IN ('_new_runs', '_errands') AND privilege_type = 'TRIGGER')
          AND grantee <> relowner AND grantor = relowner
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
