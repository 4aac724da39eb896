CREATE TABLE pgdep._migrations (
    name text PRIMARY KEY,
    sha256 text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
);

COMMENT ON TABLE pgdep._migrations IS 'The migrations that this database has run.';
COMMENT ON SCHEMA pgdep IS 'Which columns predict which, how strongly, and whether that is real.';

-- Granted once, so that an administrator's REVOKE outlasts upgrades.
GRANT USAGE ON SCHEMA pgdep TO PUBLIC;
