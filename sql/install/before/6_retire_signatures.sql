-- Moves aside each public function to which this release appends arguments: beside the longer one
-- it would make calls ambiguous, and a user's view may keep it from being dropped.
-- The number in its new name keeps it apart from those that other releases retired.

DO $$
DECLARE
    -- Each is a name and its arguments' types, joined by commas.
    bundled CONSTANT jsonb := '@PGDEP_SIGNATURES@';
    outgrown pg_proc;
    retired oid[] := '{}';
BEGIN
    FOR outgrown IN
        SELECT * FROM pg_proc
        WHERE pronamespace = 'pgdep'::regnamespace AND EXISTS (
            SELECT FROM jsonb_array_elements_text(bundled) AS signature,
                        string_to_array(signature, ',') AS part
            WHERE CASE WHEN part[1] = proname THEN
                -- The later arguments' types may not exist yet.
                ARRAY(SELECT to_regtype(unnest(part[2:pronargs + 1]))::oid)
                    = ARRAY(SELECT unnest(proargtypes)) END
            HAVING min(cardinality(part)) > pronargs + 1)
    LOOP
        EXECUTE format('ALTER FUNCTION %s RENAME TO %I', outgrown.oid::regprocedure,
                       format('_retired_%s_%s', outgrown.pronargs, outgrown.proname));
        retired := retired || outgrown.oid;
    END LOOP;
    PERFORM set_config('pgdep.just_retired', retired::text, true);
END
$$;
