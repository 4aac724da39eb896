-- Records roles so that a rename, a restore or a new role of the same name confuses nothing.

-- A restore makes every object anew, and so changes this.
CREATE OR REPLACE FUNCTION pgdep._era() RETURNS oid
LANGUAGE sql STABLE PARALLEL SAFE
RETURN 'pgdep._stored_runs'::regclass::oid;

CREATE OR REPLACE FUNCTION pgdep._recorded_role(name text) RETURNS pgdep._role
LANGUAGE sql STABLE PARALLEL SAFE
RETURN ROW(name, to_regrole(quote_ident(name))::oid, pgdep._era())::pgdep._role;

-- NULL, or an OID that no role has, once the role is gone.
CREATE OR REPLACE FUNCTION pgdep._role_id(role pgdep._role) RETURNS oid
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN role.era <> pgdep._era() THEN to_regrole(quote_ident(role.name))::oid
            WHEN coalesce(to_regrole(quote_ident(role.name))::oid = role.id, true) THEN role.id END;

-- Whether the caller has a role's privileges. No role can be named public, which is all of them.
CREATE OR REPLACE FUNCTION pgdep._acts_as(role pgdep._role) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN role.name = 'public' OR pg_has_role(coalesce(pgdep._role_id(role), 0), 'USAGE');

-- The role's present name, or the one it had if it is gone.
CREATE OR REPLACE FUNCTION pgdep._role_name(role pgdep._role) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce((pg_identify_object_as_address('pg_authid'::regclass, pgdep._role_id(role), 0))
                    .object_names[1], role.name);
