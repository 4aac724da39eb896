-- Makes the schema, or checks that the one found is ours to change.

DO $$
DECLARE
    as_extension CONSTANT boolean := '@PGDEP_AS_EXTENSION@';
    home CONSTANT oid := (SELECT oid FROM pg_namespace WHERE nspname = 'pgdep');
    has_set_option CONSTANT boolean := current_setting('server_version_num')::int >= 160000;
    ledger record;
    owner name;
BEGIN
    SELECT relowner,
           EXISTS (SELECT FROM pg_depend
                   WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e')
               AS in_extension
    INTO ledger
    FROM pg_class WHERE relnamespace = home AND relname = '_migrations';

    IF home IS NULL THEN
        IF NOT has_database_privilege(current_database(), 'CREATE') THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('role %I may not create the schema pgdep in database %I',
                                 current_user, current_database()),
                HINT = format(
                    'Have the database''s owner run: CREATE SCHEMA pgdep AUTHORIZATION %I',
                    current_user);
        END IF;
        CREATE SCHEMA pgdep;
    ELSIF ledger IS NULL THEN
        IF EXISTS (SELECT FROM pg_depend
                   WHERE refclassid = 'pg_namespace'::regclass AND refobjid = home
                     AND classid NOT IN ('pg_extension'::regclass, 'pg_default_acl'::regclass)) THEN
            RAISE duplicate_schema USING
                MESSAGE = 'the schema pgdep exists and holds objects that are not pgdep''s',
                HINT = 'Move them to another schema, or rename this one.';
        END IF;
    ELSIF ledger.in_extension AND NOT as_extension THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'pgdep is installed here as an extension',
            HINT = 'Write the new files with `pgdep sql --extension FOLDER`, '
                   'then run ALTER EXTENSION pgdep UPDATE.';
    ELSIF as_extension AND NOT ledger.in_extension THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'pgdep is already installed here, and not as an extension',
            HINT = 'Upgrade it with `pgdep install` or `pgdep sql | psql`. '
                   'To change to the extension, run `pgdep uninstall` first.';
    END IF;

    -- Whoever installs or upgrades, every object has the one owner.
    SELECT pg_get_userbyid(coalesce(ledger.relowner, nspowner)) INTO owner
    FROM pg_namespace WHERE nspname = 'pgdep';
    IF owner <> current_user THEN
        -- Since PostgreSQL 16 a member may lack the right to SET ROLE, as a role's creator does.
        IF NOT pg_has_role(owner, CASE WHEN has_set_option THEN 'SET' ELSE 'MEMBER' END) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('the schema pgdep belongs to role %I', owner),
                HINT = format('Connect as that role, or have its administrator run: GRANT %I TO %I',
                              owner, current_user)
                       || CASE WHEN has_set_option THEN ' WITH SET TRUE' ELSE '' END;
        END IF;
        PERFORM set_config('role', owner, true);
    END IF;
END
$$;
