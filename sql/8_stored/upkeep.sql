-- Brings what is stored up to date with the catalog. Every write does this, so that a dump holds
-- present names, and what was dropped cannot be mistaken for something new. Locked rows are left to
-- their holder, so that refreshes do not wait for each other.

CREATE FUNCTION pgdep._update_roles() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pgdep._stored_runs AS run
    SET author = stale.author, owner = stale.owner, policies = stale.policies
    FROM (SELECT run_id, now.*,
                 coalesce(old.policies, pgdep._policies(pg_class.oid, (now.author).id)) AS policies
          FROM pgdep._stored_runs AS old LEFT JOIN pgdep._stored_links AS link USING (run_id)
          LEFT JOIN pg_class ON pg_class.oid = pgdep._linked_table(link), LATERAL (
              SELECT pgdep._recorded_role(pgdep._author_id(old, link), (old.author).name) AS author,
                     CASE WHEN source_schema <> 'pg_external' THEN pgdep._recorded_role(
                         coalesce(relowner, pgdep._role_id(old.owner)), (old.owner).name)
                     END AS owner) AS now
          WHERE (old.author, old.owner, old.policies IS NULL)
                IS DISTINCT FROM (now.author, now.owner, false)
          FOR NO KEY UPDATE OF old SKIP LOCKED) AS stale
    WHERE run.run_id = stale.run_id;

    WITH stale AS (
        DELETE FROM pgdep._stored_shares WHERE ctid IN (
            SELECT ctid FROM pgdep._stored_shares
            WHERE author <> pgdep._recorded_role(pgdep._role_id(author))
               OR reader <> pgdep._recorded_role(pgdep._role_id(reader), 'public')
            FOR UPDATE SKIP LOCKED)
        RETURNING *)
    INSERT INTO pgdep._stored_shares
    SELECT source_schema, source_name, pgdep._recorded_role(pgdep._role_id(author)),
           pgdep._recorded_role(pgdep._role_id(reader), 'public')
    FROM stale
    WHERE pgdep._role_id(author) IS NOT NULL
      AND (pgdep._role_id(reader) IS NOT NULL OR (reader).name = 'public')
    ON CONFLICT DO NOTHING;
END
$$;

CREATE FUNCTION pgdep._update_links() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH layouts AS MATERIALIZED (
        SELECT relation, pgdep._layout(relation) AS layout
        FROM pgdep._stored_links GROUP BY relation)
    UPDATE pgdep._stored_links AS link
    SET (run_id, relation, relation_id, era, layout, intact, was_guarded) = (
        SELECT * FROM pgdep._new_link(link.run_id, pgdep._linked_table(link),
                                      pgdep._intact_columns(link), link.was_guarded))
    WHERE run_id IN (
        SELECT run_id FROM pgdep._stored_links AS old JOIN layouts AS now USING (relation)
        WHERE (relation_id, era, old.layout)
              IS DISTINCT FROM (pgdep._linked_table(old), pgdep._era(), now.layout)
        FOR UPDATE OF old SKIP LOCKED);

    DELETE FROM pgdep._stored_links WHERE run_id IN (
        SELECT run_id FROM pgdep._stored_links AS link
        WHERE NOT EXISTS (SELECT FROM pgdep._stored_runs WHERE run_id = link.run_id)
        FOR UPDATE SKIP LOCKED);
END
$$;

CREATE FUNCTION pgdep._keep_up() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    PERFORM pgdep._update_roles(), pgdep._update_links(), pgdep._revoke_table_grants(),
            pgdep._note_new_policies(), pgdep._guard_rows_as_needed();
END
$$;

DO 'BEGIN PERFORM pgdep._keep_up(); END';
