-- Forgetting and sharing runs. These work with the caller's rights, within two policies.

DROP POLICY IF EXISTS own_runs ON pgdep._stored_runs;
CREATE POLICY own_runs ON pgdep._stored_runs USING (pgdep._acts_as(author)) WITH CHECK (false);

DROP POLICY IF EXISTS own_shares ON pgdep._stored_shares;
CREATE POLICY own_shares ON pgdep._stored_shares USING (pgdep._acts_as(author))
WITH CHECK (author = pgdep._recorded_role(current_user));

-- The table that a name finds on the caller's search_path, or NULL.
CREATE FUNCTION pgdep._table(name text) RETURNS regclass
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pg_catalog.to_regclass(name);
EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
    RETURN NULL;  -- A label need not be a legal name, and a schema may be out of reach by now.
END
$$;

CREATE FUNCTION pgdep._found_source(source text, relation regclass, OUT schema text, OUT name text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    matches bigint;
BEGIN
    SELECT nspname, relname INTO schema, name
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = relation;
    IF FOUND THEN
        RETURN;
    END IF;

    SELECT source_schema, source_name, count(*) OVER () INTO schema, name, matches
    FROM (SELECT source_schema, source_name FROM pgdep._stored_runs
          UNION SELECT source_schema, source_name FROM pgdep.runs
          UNION SELECT source_schema, source_name FROM pgdep.shares) AS recalled
    WHERE source IN (source_name, quote_ident(source_name), source_schema || '.' || source_name,
                     format('%I.%I', source_schema, source_name));
    IF NOT FOUND THEN
        PERFORM pgdep._refuse(
            format('no table and no stored run has the name "%s"', left(source, 100)),
            'pgdep.runs lists the stored sources. Write one as source_schema.source_name.',
            '42P01');
    ELSIF matches > 1 THEN
        PERFORM pgdep._refuse(format('several stored sources have the name "%s"', source),
                              'Write it as source_schema.source_name.', '42P09');
    END IF;
END
$$;

-- The source that a name stands for: a table, or else one that only runs and shares recall.
CREATE FUNCTION pgdep._stored_source(source text, OUT schema text, OUT name text)
LANGUAGE sql STABLE AS 'SELECT * FROM pgdep._found_source(source, pgdep._table(source))';

CREATE FUNCTION pgdep._forget(schema text, name text, keep int) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old_run bigint;
    forgotten bigint := 0;
BEGIN
    IF (keep >= 0) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('keep cannot be %s', coalesce(keep::text, 'NULL')),
                              'Give the number of newest runs to keep, or 0 to delete them all.');
    END IF;
    -- One at a time and in order, so that two calls cannot deadlock. The policy does not bind
    -- pgdep's owner, who may thus clear the runs of roles that are gone.
    FOR old_run IN
        SELECT run_id FROM (
            SELECT run_id, row_number() OVER (PARTITION BY pgdep._role_name(author)
                                              ORDER BY run_id DESC) AS age
            FROM pgdep._stored_runs
            WHERE source_schema = schema AND source_name = name
              AND (pgdep._acts_as(author)
                   OR NOT EXISTS (SELECT FROM pg_roles WHERE oid = pgdep._role_id(author)))
        ) AS own
        WHERE age > keep ORDER BY run_id
    LOOP
        DELETE FROM pgdep._stored_runs WHERE run_id = old_run;
        forgotten := forgotten + FOUND::int;
    END LOOP;
    RETURN forgotten;
END
$$;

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

-- source is text, so that it can name a label or a table that is gone. A regclass has overloads.

CREATE OR REPLACE FUNCTION pgdep.forget(source text, keep int DEFAULT 0) RETURNS bigint
LANGUAGE sql AS 'SELECT pgdep._forget(schema, name, keep) FROM pgdep._stored_source(source)';
COMMENT ON FUNCTION pgdep.forget(text, int) IS
    'Deletes all but the newest `keep` of your runs of a source, and returns how many went.';

CREATE OR REPLACE FUNCTION pgdep.share(source text, reader text) RETURNS void
LANGUAGE sql AS 'SELECT pgdep._share(schema, name, reader) FROM pgdep._stored_source(source)';
COMMENT ON FUNCTION pgdep.share(text, text) IS
    'Lets a role and its members see your past and future runs of a source, values included.';

CREATE OR REPLACE FUNCTION pgdep.unshare(source text, reader text) RETURNS boolean
LANGUAGE sql AS 'SELECT pgdep._unshare(schema, name, reader) FROM pgdep._stored_source(source)';
COMMENT ON FUNCTION pgdep.unshare(text, text) IS
    'Takes back what pgdep.share gave, and returns whether there was such a share.';

CREATE OR REPLACE FUNCTION pgdep.forget(source regclass, keep int DEFAULT 0) RETURNS bigint
LANGUAGE sql AS 'SELECT pgdep.forget(source::pg_catalog.text, keep)';
COMMENT ON FUNCTION pgdep.forget(regclass, int) IS 'forget, for a table given by its OID.';

CREATE OR REPLACE FUNCTION pgdep.share(source regclass, reader text) RETURNS void
LANGUAGE sql AS 'SELECT pgdep.share(source::pg_catalog.text, reader)';
COMMENT ON FUNCTION pgdep.share(regclass, text) IS 'share, for a table given by its OID.';

CREATE OR REPLACE FUNCTION pgdep.unshare(source regclass, reader text) RETURNS boolean
LANGUAGE sql AS 'SELECT pgdep.unshare(source::pg_catalog.text, reader)';
COMMENT ON FUNCTION pgdep.unshare(regclass, text) IS 'unshare, for a table given by its OID.';
