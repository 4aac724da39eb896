CREATE OR REPLACE FUNCTION pgdep.version() RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN '@PGDEP_VERSION@';

COMMENT ON FUNCTION pgdep.version() IS 'The version of pgdep that is installed in this database.';
