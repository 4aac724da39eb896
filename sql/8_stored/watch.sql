-- Acts on a new grant or new row security in the very statement that makes it, where PostgreSQL
-- lets pgdep's owner have an event trigger.

-- It runs within other people's DDL, which it must neither fail nor hold up.
CREATE FUNCTION pgdep._watch() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms'
AS $$
BEGIN
    -- A new owner could have its own code run in a superuser's DDL.
    IF TG_TAG IN ('ALTER FUNCTION', 'ALTER ROUTINE') AND EXISTS (
        SELECT FROM pg_event_trigger_ddl_commands(), pg_event_trigger, pg_proc
        WHERE evtname = 'pgdep_guard' AND pg_proc.oid = objid AND schema_name = 'pgdep'
          AND proowner <> evtowner) THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = 'pgdep''s functions must belong to the owner of its event trigger',
            HINT = 'Run DROP EVENT TRIGGER pgdep_guard first.';
    END IF;
    BEGIN
        IF TG_TAG = 'GRANT' THEN
            PERFORM pgdep._revoke_table_grants();
        ELSIF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() JOIN pg_class ON oid = objid
                      WHERE relrowsecurity AND schema_name <> 'pgdep') THEN
            PERFORM pgdep._note_new_policies();
            PERFORM pgdep._guard_rows() WHERE NOT pgdep._is_guarded() AND pgdep._any_needs_guard();
        END IF;
    EXCEPTION WHEN OTHERS THEN
        RAISE WARNING 'pgdep could not guard its stored runs: %', SQLERRM
        USING HINT = 'Its next write does, such as any pgdep.refresh.';
    END;
END
$$;

DO $$
BEGIN
    BEGIN
        IF current_setting('pgdep.event_trigger', true) IS DISTINCT FROM 'off' THEN
            CREATE EVENT TRIGGER pgdep_guard ON ddl_command_end
            WHEN TAG IN ('GRANT', 'ALTER TABLE', 'ALTER FUNCTION', 'ALTER ROUTINE')
            EXECUTE FUNCTION pgdep._watch();
        END IF;
    EXCEPTION WHEN insufficient_privilege THEN
        NULL;
    END;
    -- The runs of an earlier version.
    IF pgdep._guards_ahead() AND EXISTS (SELECT FROM pgdep._stored_runs) THEN
        PERFORM pgdep._guard_rows();
    END IF;
END
$$;
