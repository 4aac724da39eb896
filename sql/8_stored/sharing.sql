-- Gives and takes back shares, with the caller's rights and within a policy.

DROP POLICY IF EXISTS own_shares ON pgdep._stored_shares;
CREATE POLICY own_shares ON pgdep._stored_shares USING (pgdep._acts_as(author))
WITH CHECK (author = pgdep._recorded_role(current_user));

CREATE FUNCTION pgdep._share(schema text, name text, reader text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO pgdep._stored_shares
    VALUES (schema, name, pgdep._recorded_role(current_user), pgdep._reader(reader))
    ON CONFLICT DO NOTHING;
    IF NOT EXISTS (SELECT FROM pgdep._stored_runs
                   WHERE source_schema = schema AND source_name = name
                     AND pgdep._role_name(author) = current_user) THEN
        RAISE NOTICE 'role % has no runs of %.% yet', current_user, schema, name
        USING HINT = 'The share covers the runs that this role makes, and no other role''s.';
    END IF;
END
$$;

-- A role by its exact name, or else as SQL would fold it.
CREATE FUNCTION pgdep._reader(wanted text) RETURNS pgdep._role
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_name CONSTANT text := (
        SELECT name
        FROM (SELECT rolname::text FROM pg_roles UNION ALL VALUES ('public')) AS r (name)
        WHERE name IN (wanted, lower(wanted)) ORDER BY name <> wanted LIMIT 1);
BEGIN
    IF found_name IS NULL THEN
        PERFORM pgdep._refuse(format('role "%s" does not exist', left(wanted, 100)),
                              'Name a role, or public for all of them.', '42704');
    END IF;
    RETURN pgdep._recorded_role(found_name);
END
$$;

CREATE FUNCTION pgdep._unshare(schema text, name text, wanted text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- The name in a share is tried first, since its role may be gone.
    FOR attempt IN 1 .. 2 LOOP
        DELETE FROM pgdep._stored_shares
        WHERE source_schema = schema AND source_name = name AND pgdep._acts_as(author)
          AND pgdep._role_name(reader) = wanted;
        IF FOUND THEN
            RETURN true;
        END IF;
        wanted := (pgdep._reader(wanted)).name;
    END LOOP;
    RETURN false;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.share(source text, reader text) RETURNS void
LANGUAGE sql AS 'SELECT pgdep._share(schema, name, reader) FROM pgdep._stored_source(source)';
COMMENT ON FUNCTION pgdep.share(text, text) IS
    'Lets a role and its members see your past and future runs of a source, values included.';

CREATE OR REPLACE FUNCTION pgdep.unshare(source text, reader text) RETURNS boolean
LANGUAGE sql AS 'SELECT pgdep._unshare(schema, name, reader) FROM pgdep._stored_source(source)';
COMMENT ON FUNCTION pgdep.unshare(text, text) IS
    'Takes back what pgdep.share gave, and returns whether there was such a share.';

CREATE OR REPLACE FUNCTION pgdep.share(source regclass, reader text) RETURNS void
LANGUAGE sql AS 'SELECT pgdep.share(source::pg_catalog.text, reader)';
COMMENT ON FUNCTION pgdep.share(regclass, text) IS 'share, for a table given by its OID.';

CREATE OR REPLACE FUNCTION pgdep.unshare(source regclass, reader text) RETURNS boolean
LANGUAGE sql AS 'SELECT pgdep.unshare(source::pg_catalog.text, reader)';
COMMENT ON FUNCTION pgdep.unshare(regclass, text) IS 'unshare, for a table given by its OID.';
