-- This folder's steps run before the migrations. The bundle fills in the words between @ signs.

DO $$
BEGIN
    PERFORM pg_catalog.set_config(
        'pgdep.settings_before',
        pg_catalog.jsonb_object_agg(name, pg_catalog.current_setting(name))::pg_catalog.text,
        true)
    FROM (VALUES ('role'), ('search_path'), ('client_min_messages')) AS changed (name);
END
$$;

SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL client_min_messages = warning;

DO $$
BEGIN
    IF current_setting('server_version_num')::int < 150000 THEN
        RAISE feature_not_supported USING
            MESSAGE = format('pgdep needs PostgreSQL 15 or later, and this server is %s',
                             current_setting('server_version')),
            HINT = 'Upgrade the server, or measure its tables from a later one with postgres_fdw.';
    ELSIF pg_is_in_recovery() THEN
        RAISE read_only_sql_transaction USING
            MESSAGE = 'pgdep cannot be installed on a standby',
            HINT = 'Install it on the primary. Replication brings it here, ready to measure.';
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext('pgdep install'));
END
$$;
