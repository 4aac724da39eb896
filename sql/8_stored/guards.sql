-- Keeps the stored tables from the roles that may read or write all data.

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

-- Any role could put a trigger function that has the owner's rights on a view of its own.
CREATE FUNCTION pgdep._check_trigger(fired_on oid, home regclass) RETURNS void
LANGUAGE sql AS $$
    SELECT pgdep._refuse(format('this trigger function is for %s alone', home),
                         'Call pgdep.refresh, pgdep.forget or pgdep.share.', '42501')
    WHERE fired_on <> home
$$;

-- The database's own tables with row security.
CREATE OR REPLACE FUNCTION pgdep._policed_tables() RETURNS oid[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT oid FROM pg_class WHERE relrowsecurity AND relpersistence <> 't'
                                        AND relnamespace <> 'pgdep'::regnamespace);

-- Whether a run may tell of rows that a policy hides. A private one may have read any table.
CREATE OR REPLACE FUNCTION pgdep._needs_guard(
    run pgdep._stored_runs, link pgdep._stored_links, policed oid[]
) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN policed <> '{}' AND (run.source_id IS NULL OR link.was_guarded IS NOT FALSE
                            OR link.relation = ANY (policed)) IS TRUE;

CREATE FUNCTION pgdep._any_needs_guard() RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM pgdep._stored_runs AS run LEFT JOIN pgdep._stored_links AS link USING (run_id)
        WHERE pgdep._needs_guard(run, link, (SELECT pgdep._policed_tables())))
$$;

-- The tables that tell of a source's rows, in the order in which they are written.
CREATE FUNCTION pgdep._result_tables() RETURNS regclass[]
LANGUAGE sql STABLE AS $$
    SELECT '{pgdep._stored_runs, pgdep._stored_pairs, pgdep._stored_columns,
             pgdep._stored_cells}'::regclass[]
$$;

CREATE FUNCTION pgdep._guard_rows() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    open regclass;
BEGIN
    FOR open IN
        SELECT oid FROM unnest(pgdep._result_tables()) WITH ORDINALITY AS listed (oid, place)
        JOIN pg_class USING (oid)
        -- With an xmax, this snapshot's row of the catalog may be out of date.
        WHERE NOT relrowsecurity OR pg_class.xmax <> 0 ORDER BY place
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', open);
    END LOOP;
END
$$;

-- Row security makes pg_dump fail for a role that it binds, so the tables have it only while a run
-- needs it. Such a role could not dump the table behind that run either.
CREATE FUNCTION pgdep._guard_rows_as_needed() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    guarded regclass;
BEGIN
    IF pgdep._any_needs_guard() THEN
        PERFORM pgdep._guard_rows();
    ELSIF current_setting('transaction_isolation') = 'read committed' AND (
        SELECT relrowsecurity FROM pg_class WHERE oid = 'pgdep._stored_runs'::regclass) THEN
        BEGIN
            EXECUTE format('LOCK %s NOWAIT', array_to_string(pgdep._result_tables(), ', '));
            IF NOT pgdep._any_needs_guard() THEN
                FOREACH guarded IN ARRAY pgdep._result_tables() LOOP
                    EXECUTE format('ALTER TABLE %s DISABLE ROW LEVEL SECURITY', guarded);
                END LOOP;
            END IF;
        EXCEPTION WHEN lock_not_available OR object_in_use THEN
            NULL;  -- The next write tries again.
        END;
    END IF;
END
$$;

-- A dump does not say whether an extension's tables had row security.
CREATE OR REPLACE FUNCTION pgdep._guard_restored_rows() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- In a parallel restore, each of these needs _stored_runs to finish.
    LOCK pgdep._stored_pairs, pgdep._stored_columns, pgdep._stored_cells;
    PERFORM pgdep._guard_rows();
    RETURN NULL;
END
$$;

CREATE OR REPLACE TRIGGER on_restore AFTER INSERT ON pgdep._stored_links FOR EACH ROW
WHEN (NEW.was_guarded AND pg_trigger_depth() = 0) EXECUTE FUNCTION pgdep._guard_restored_rows();

-- GRANT ON ALL TABLES, meant for the views, would open the tables too.
CREATE FUNCTION pgdep._revoke_table_grants() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE', oid::regclass,
                               coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
        FROM pg_class, aclexplode(relacl)
        WHERE oid = ANY (pgdep._result_tables() || '{pgdep._stored_links, pgdep._stored_shares}')
          AND grantee <> relowner AND grantor = relowner
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

-- These let pg_dump --enable-row-security have the other runs.
DROP POLICY IF EXISTS unguarded ON pgdep._stored_runs;
CREATE POLICY unguarded ON pgdep._stored_runs FOR SELECT TO pg_read_all_data
USING (NOT pgdep._needs_guard(
    _stored_runs, (SELECT link FROM pgdep._stored_links AS link WHERE run_id = _stored_runs.run_id),
    (SELECT pgdep._policed_tables())));

DO $$
DECLARE
    stored regclass;
BEGIN
    FOREACH stored IN ARRAY (pgdep._result_tables())[2:] LOOP
        EXECUTE format('DROP POLICY IF EXISTS unguarded ON %1$s; CREATE POLICY unguarded ON %1$s '
                       'FOR SELECT USING (run_id IN (SELECT run_id FROM pgdep._stored_runs))',
                       stored);
    END LOOP;
    FOREACH stored IN ARRAY pgdep._result_tables() || '{pgdep._stored_links, pgdep._stored_shares}'
    LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER only_pgdep BEFORE INSERT OR UPDATE OR DELETE '
                       'OR TRUNCATE ON %s EXECUTE FUNCTION pgdep._refuse_write()', stored);
    END LOOP;
END
$$;
