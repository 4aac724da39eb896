-- Deletes runs.

CREATE OR REPLACE FUNCTION pgdep._may_forget(caller oid, run pgdep._stored_runs) RETURNS boolean
LANGUAGE sql STABLE
RETURN pgdep._acts_as(caller, run.author) OR pgdep._acts_as(caller, run.owner)
       OR pgdep._role_id(run.author) IS NULL AND pgdep._owns_pgdep(caller);

CREATE OR REPLACE VIEW pgdep._forgettable_sources WITH (security_barrier) AS
SELECT DISTINCT source_schema, source_name FROM pgdep._stored_runs AS run
WHERE pgdep._may_forget(pgdep._caller(), run);

CREATE FUNCTION pgdep._forget(caller oid, schema text, name text, keep int) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    source CONSTANT oid := pgdep._named_table(schema, name);
    old_run bigint;
    forgotten bigint := 0;
BEGIN
    IF (keep >= 0) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('keep cannot be %s', coalesce(keep::text, 'NULL')),
                              'Give the number of newest runs to keep, or 0 to delete them all.');
    END IF;
    -- One at a time and in order, so that two calls cannot deadlock.
    FOR old_run IN
        SELECT run_id FROM (
            SELECT run_id, row_number() OVER (PARTITION BY author ORDER BY run_id DESC) AS age
            FROM pgdep._stored_runs AS run LEFT JOIN pgdep._stored_links AS link USING (run_id)
            WHERE (source_schema = schema AND source_name = name
                   OR pgdep._linked_table(link) = source)
              AND pgdep._may_forget(caller, run)) AS allowed
        WHERE age > keep ORDER BY run_id
    LOOP
        DELETE FROM pgdep._stored_runs WHERE run_id = old_run;
        forgotten := forgotten + FOUND::int;
    END LOOP;
    RETURN forgotten;
END
$$;
