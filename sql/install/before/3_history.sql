-- Refuses a downgrade or a changed past, and lists the migrations that are still to run.

DO $$
DECLARE
    bundled CONSTANT jsonb := '@PGDEP_MIGRATIONS@';
    release_number CONSTANT text := E'^\\d+(?:\\.\\d+)*';
    applied text[] := '{}';
    installed text;
    altered text;
BEGIN
    IF to_regclass('pgdep._migrations') IS NOT NULL THEN
        installed := pgdep.version();
        SELECT array_agg(name),
               string_agg(name, ', ' ORDER BY name)
                   FILTER (WHERE sha256 IS DISTINCT FROM bundled ->> name)
        INTO applied, altered
        FROM pgdep._migrations;
    END IF;

    IF string_to_array(substring(installed FROM release_number), '.')::int[]
        > string_to_array(substring('@PGDEP_VERSION@' FROM release_number), '.')::int[] THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the database has pgdep %s, and cannot go back to @PGDEP_VERSION@',
                             installed),
            HINT = format('Use pgdep %s or later.', installed);
    ELSIF altered IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('a migration that this database has run is changed or missing: %s',
                             altered),
            HINT = 'Restore the released file, and make the change in a new migration.';
    END IF;

    PERFORM set_config('pgdep.pending_migrations',
                       ARRAY(SELECT jsonb_object_keys(bundled - applied))::text, true);
END
$$;
