-- Gives the stored tables row security, against the roles that may read all data or all tables.

-- The database's own tables with row security.
CREATE OR REPLACE FUNCTION pgdep._policed_tables() RETURNS oid[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT oid FROM pg_class WHERE relrowsecurity AND relpersistence <> 't'
                                        AND relnamespace <> 'pgdep'::regnamespace);

-- Whether a run may tell of rows that a policy hides, or hid until its table was dropped. A private
-- one may have read any table.
CREATE OR REPLACE FUNCTION pgdep._needs_guard(
    run pgdep._stored_runs, link pgdep._stored_links, policed oid[]
) RETURNS boolean
LANGUAGE sql STABLE
RETURN (policed <> '{}' AND (run.source_id IS NULL OR link.was_guarded IS NOT FALSE
                             OR link.relation = ANY (policed))
        OR link.was_guarded AND pgdep._linked_table(link) IS NULL) IS TRUE;

CREATE FUNCTION pgdep._note_new_policies() RETURNS void
LANGUAGE sql AS $$
    UPDATE pgdep._stored_links SET was_guarded = true WHERE run_id IN (
        SELECT run_id FROM pgdep._stored_links AS link
        JOIN pg_class ON oid = pgdep._linked_table(link)
        WHERE relrowsecurity AND NOT was_guarded FOR UPDATE OF link SKIP LOCKED)
$$;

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

-- Row security makes pg_dump fail for a role that it binds. So the tables have it ahead of need
-- only if nothing watches for that need, and no backup job could be broken.
CREATE FUNCTION pgdep._guards_ahead() RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT NOT EXISTS (SELECT FROM pg_event_trigger
                       WHERE evtname = 'pgdep_guard' AND evtenabled <> 'D')
       AND NOT EXISTS (
           SELECT FROM pg_roles WHERE CASE WHEN rolcanlogin AND NOT rolbypassrls THEN
               pg_has_role(oid, 'pg_read_all_data', 'MEMBER') AND NOT pgdep._owns_pgdep(oid) END)
$$;

CREATE FUNCTION pgdep._is_guarded() RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT relrowsecurity FROM pg_class WHERE oid = 'pgdep._stored_runs'::regclass
$$;

-- Gives the tables row security or takes it away, as is due, unless somebody is using them.
CREATE FUNCTION pgdep._try_to_switch_guard() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stored regclass;
    is_due boolean;
BEGIN
    EXECUTE format('LOCK %s NOWAIT', array_to_string(pgdep._result_tables(), ', '));
    is_due := pgdep._guards_ahead() OR pgdep._any_needs_guard();
    FOREACH stored IN ARRAY pgdep._result_tables() LOOP
        EXECUTE format('ALTER TABLE %s %s ROW LEVEL SECURITY', stored,
                       CASE WHEN is_due THEN 'ENABLE' ELSE 'DISABLE' END);
    END LOOP;
EXCEPTION WHEN lock_not_available OR object_in_use THEN
    NULL;  -- The next write tries again.
END
$$;

-- A role that a needed guard binds could not dump the table behind that run either.
CREATE FUNCTION pgdep._guard_rows_as_needed() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF pgdep._any_needs_guard() THEN
        PERFORM pgdep._guard_rows();
    ELSIF current_setting('transaction_isolation') = 'read committed' AND pgdep._is_guarded()
          AND NOT pgdep._guards_ahead() THEN
        PERFORM pgdep._try_to_switch_guard();
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION pgdep._guard_ahead() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgdep._try_to_switch_guard() WHERE NOT pgdep._is_guarded() AND pgdep._guards_ahead();
    RETURN NULL;
END
$$;

-- At the commit, so that the first refresh holds up no reader while its transaction lasts.
DROP TRIGGER IF EXISTS guard_ahead ON pgdep._stored_links;
CREATE CONSTRAINT TRIGGER guard_ahead AFTER INSERT ON pgdep._stored_links INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION pgdep._guard_ahead();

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
END
$$;
