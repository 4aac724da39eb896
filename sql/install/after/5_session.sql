-- Gives the caller's transaction its settings back.

DO $$
BEGIN
    PERFORM set_config(key, value, true)
    FROM jsonb_each_text(current_setting('pgdep.settings_before')::jsonb);
END
$$;
