-- Gives and takes back shares.

-- Anyone may choose any label, or name a temporary table, so those must not pass for other data.
CREATE FUNCTION pgdep._check_name_is_free(caller oid, schema text, name text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pgdep._named_table(schema, name) IS NULL AND (
        EXISTS (SELECT FROM pg_class
                WHERE relname = name::name AND relkind IN ('r', 'p', 'v', 'm', 'f')
                  AND relpersistence <> 't' AND NOT has_any_column_privilege(caller, oid, 'SELECT'))
        OR (SELECT pgdep._role_id(author) <> caller FROM pgdep._stored_runs
            WHERE source_schema = schema AND source_name = name
              AND pgdep._role_id(author) IS NOT NULL ORDER BY since LIMIT 1)) THEN
        PERFORM pgdep._refuse(
            format('"%s" is also the name of a table that you cannot read, or of another role''s '
                   'runs', left(name, 100)),
            'Readers could not tell them apart. Store the results under another label.', '42710');
    END IF;
END
$$;

CREATE FUNCTION pgdep._share(caller oid, schema text, name text, reader text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pgdep._stored_shares
    VALUES (schema, name, pgdep._recorded_role(caller), pgdep._named_role(reader))
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        PERFORM pgdep._check_name_is_free(caller, schema, name);
    END IF;
    IF NOT EXISTS (SELECT FROM pgdep._stored_runs
                   WHERE source_schema = schema AND source_name = name
                     AND pgdep._role_id(author) = caller) THEN
        RAISE NOTICE 'role % has no runs of %.% yet', pg_get_userbyid(caller), schema, name
        USING HINT = 'The share covers the runs that this role makes, and no other role''s.';
    END IF;
END
$$;

CREATE FUNCTION pgdep._unshare(caller oid, schema text, name text, wanted text) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    reader_name CONSTANT text := (pgdep._named_role(wanted)).name;
BEGIN
    DELETE FROM pgdep._stored_shares
    WHERE source_schema = schema AND source_name = name AND pgdep._acts_as(caller, author)
      AND pgdep._role_name(reader) = reader_name;
    RETURN FOUND::int;
END
$$;

CREATE OR REPLACE VIEW pgdep.shares WITH (security_barrier) AS
SELECT DISTINCT source_schema, source_name, pgdep._role_name(author) AS author,
       pgdep._role_name(reader) AS reader
FROM pgdep._stored_shares
WHERE pgdep._role_id(author) IS NOT NULL
  AND (pgdep._role_id(reader) IS NOT NULL OR (reader).name = 'public')
  AND (pgdep._acts_as(pgdep._caller(), author) OR pgdep._acts_as(pgdep._caller(), reader));
CALL pgdep._comment_on_view('shares', 'The shares that you have given or received.',
    'author', 'The role whose runs are shared.',
    'reader', 'The role that may see them, or public.');
