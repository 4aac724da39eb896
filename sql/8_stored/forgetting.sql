-- Deletes runs, with the caller's rights and within a policy.

DROP POLICY IF EXISTS own_runs ON pgdep._stored_runs;
CREATE POLICY own_runs ON pgdep._stored_runs USING (pgdep._acts_as(author)) WITH CHECK (false);

CREATE FUNCTION pgdep._forget(schema text, name text, keep int) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old_run bigint;
    forgotten bigint := 0;
BEGIN
    IF (keep >= 0) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('keep cannot be %s', coalesce(keep::text, 'NULL')),
                              'Give the number of newest runs to keep, or 0 to delete them all.');
    END IF;
    -- One at a time and in order, so that two calls cannot deadlock. The policy does not bind
    -- pgdep's owner, who may thus clear the runs of roles that are gone.
    FOR old_run IN
        SELECT run_id FROM (
            SELECT run_id, row_number() OVER (PARTITION BY pgdep._role_name(author)
                                              ORDER BY run_id DESC) AS age
            FROM pgdep._stored_runs
            WHERE source_schema = schema AND source_name = name
              AND (pgdep._acts_as(author)
                   OR NOT EXISTS (SELECT FROM pg_roles WHERE oid = pgdep._role_id(author)))
        ) AS own
        WHERE age > keep ORDER BY run_id
    LOOP
        DELETE FROM pgdep._stored_runs WHERE run_id = old_run;
        forgotten := forgotten + FOUND::int;
    END LOOP;
    RETURN forgotten;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.forget(source text, keep int DEFAULT 0) RETURNS bigint
LANGUAGE sql AS 'SELECT pgdep._forget(schema, name, keep) FROM pgdep._stored_source(source)';
COMMENT ON FUNCTION pgdep.forget(text, int) IS
    'Deletes all but the newest `keep` of your runs of a source, and returns how many went.';

CREATE OR REPLACE FUNCTION pgdep.forget(source regclass, keep int DEFAULT 0) RETURNS bigint
LANGUAGE sql AS 'SELECT pgdep.forget(source::pg_catalog.text, keep)';
COMMENT ON FUNCTION pgdep.forget(regclass, int) IS 'forget, for a table given by its OID.';
