-- Records roles so that a rename, a restore or a new role of the same name confuses nothing.
-- A role's OID holds in its own cluster. In another, only its name is left to go by.

-- IMMUTABLE, so that a plan reads the control file once.
CREATE OR REPLACE FUNCTION pgdep._cluster() RETURNS oid
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT system_identifier & 4294967295 FROM pg_control_system())::oid;

-- `name` serves where there is no id: for public, and for a role that is gone.
CREATE OR REPLACE FUNCTION pgdep._recorded_role(id oid, name text DEFAULT NULL) RETURNS pgdep._role
LANGUAGE sql STABLE PARALLEL SAFE
RETURN ROW(coalesce(pg_get_userbyid(id)::text, name), id, pgdep._cluster())::pgdep._role;

CREATE OR REPLACE FUNCTION pgdep._caller() RETURNS oid
LANGUAGE sql STABLE PARALLEL SAFE
RETURN to_regrole(quote_ident(current_user));

-- NULL once the role is gone.
CREATE OR REPLACE FUNCTION pgdep._role_id(role pgdep._role) RETURNS oid
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN role.id IS NULL THEN NULL
            WHEN role.era <> pgdep._cluster() THEN to_regrole(quote_ident(role.name))::oid
            WHEN role.id::regrole::text <> role.id::text THEN role.id END;

-- Whether `actor` has a role's privileges. No role can be named public, which is all of them.
CREATE OR REPLACE FUNCTION pgdep._acts_as(actor oid, role pgdep._role) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN role.name IS NOT DISTINCT FROM 'public'
       OR pg_has_role(actor, coalesce(pgdep._role_id(role), 0), 'USAGE');

-- The role's present name, or the one it had if it is gone.
CREATE OR REPLACE FUNCTION pgdep._role_name(role pgdep._role) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce(pg_get_userbyid(pgdep._role_id(role))::text, role.name);

CREATE OR REPLACE FUNCTION pgdep._owns_pgdep(actor oid) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN pg_has_role(
    actor, (SELECT relowner FROM pg_class WHERE oid = 'pgdep._stored_runs'::regclass), 'USAGE');

-- A role by its exact name, or else as SQL would fold it.
CREATE FUNCTION pgdep._named_role(wanted text) RETURNS pgdep._role
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    role pgdep._role;
BEGIN
    SELECT (pgdep._recorded_role(id, name)).* INTO role
    FROM (SELECT oid, rolname::text FROM pg_roles UNION ALL SELECT NULL, 'public') AS r (id, name)
    WHERE name IN (wanted, lower(wanted)) ORDER BY name <> wanted LIMIT 1;
    IF NOT FOUND THEN
        PERFORM pgdep._refuse(format('role "%s" does not exist', left(wanted, 100)),
                              'Name a role, or public for all of them.', '42704');
    END IF;
    RETURN role;
END
$$;
