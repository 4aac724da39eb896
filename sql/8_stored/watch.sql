-- Acts on a new grant or new row security in the very statement that makes it, where PostgreSQL
-- lets pgdep's owner have an event trigger.

CREATE FUNCTION pgdep._watch() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_TAG = 'GRANT' THEN
        PERFORM pgdep._revoke_table_grants();
    ELSIF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() JOIN pg_class ON oid = objid
                  WHERE relrowsecurity AND schema_name <> 'pgdep') THEN
        PERFORM pgdep._note_new_policies();
        PERFORM pgdep._guard_rows() WHERE pgdep._any_needs_guard();
    END IF;
END
$$;

DO $$
BEGIN
    CREATE EVENT TRIGGER pgdep_guard ON ddl_command_end WHEN TAG IN ('GRANT', 'ALTER TABLE')
    EXECUTE FUNCTION pgdep._watch();
EXCEPTION WHEN insufficient_privilege THEN
    -- The runs of an earlier version.
    IF pgdep._guards_ahead() AND EXISTS (SELECT FROM pgdep._stored_runs) THEN
        PERFORM pgdep._guard_rows();
    END IF;
END
$$;
