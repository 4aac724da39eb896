ALTER TABLE pgdep._stored_runs
    ADD owner pgdep._role,      -- Of the source, when it was last seen. NULL for a label.
    ADD since bigint,           -- Orders the series of a source by age.
    ADD previous_run_id bigint,
    ADD choice text,            -- A hash of the options columns and exclude. NULL without them.
    ADD settings jsonb,         -- Those that decide how values are cut and printed.
    ADD kept_bins jsonb;        -- By column: its type, and its rule in the series.
-- The row security that bound the author. A source_id of NULL now says only that a run is private,
-- and source_columns lists, in no order, those that its author could read.
ALTER TABLE pgdep._stored_runs RENAME source_grants TO policies;

ALTER TABLE pgdep._stored_columns ADD tally jsonb, ALTER tally SET STATISTICS 0;

-- Ties each run to its table. A dump writes a regclass as the table's name of that moment, which
-- nothing else survives. It stands apart, so that a restore without that table loses no run.
CREATE TABLE pgdep._stored_links (
    run_id bigint PRIMARY KEY,
    relation regclass,
    relation_id oid,            -- The same as a number, which a restore leaves as it is.
    era oid,
    layout text[],              -- The table's columns by attnum, and NULL for a dropped one.
    intact text[],              -- Those of them that are still the ones measured.
    was_guarded boolean NOT NULL
);

CREATE OR REPLACE VIEW pgdep._new_runs AS
SELECT NULL::regclass AS source, NULL::text AS search_path, NULL::pgdep._stored_runs AS run,
       NULL::pgdep.dependency[] AS pairs, NULL::pgdep._stored_columns[] AS columns,
       NULL::pgdep._stored_cells[] AS cells, NULL::jsonb AS listed_cells, NULL::text[] AS exclude
WHERE false;

-- sql/8_stored/guards.sql takes over from these.
DROP POLICY IF EXISTS own_runs ON pgdep._stored_runs;
DROP POLICY IF EXISTS own_shares ON pgdep._stored_shares;
ALTER TABLE pgdep._stored_runs DISABLE ROW LEVEL SECURITY;
ALTER TABLE pgdep._stored_pairs DISABLE ROW LEVEL SECURITY;
ALTER TABLE pgdep._stored_columns DISABLE ROW LEVEL SECURITY;
ALTER TABLE pgdep._stored_cells DISABLE ROW LEVEL SECURITY;
ALTER TABLE pgdep._stored_shares DISABLE ROW LEVEL SECURITY;

-- The rest converts what is stored. A run is linked to the table through which it could be seen.
INSERT INTO pgdep._stored_links
SELECT run_id, found.oid, found.oid, now.era, layout, ARRAY(
           SELECT name FROM unnest(layout) WITH ORDINALITY AS listed (name, place)
           WHERE name = source_columns[place] OR is_restored AND name = ANY (source_columns)),
       coalesce(found.relrowsecurity, false)
FROM pgdep._stored_runs,
     LATERAL (VALUES ('pgdep._stored_runs'::regclass::oid)) AS now (era),
     LATERAL (VALUES ((author).era <> now.era)) AS restore (is_restored)
LEFT JOIN LATERAL (
    SELECT pg_class.oid, relrowsecurity, ARRAY(
               SELECT CASE WHEN NOT attisdropped THEN attname::text END FROM pg_attribute
               WHERE attrelid = pg_class.oid AND attnum > 0 ORDER BY attnum) AS layout
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relpersistence <> 't' AND CASE
        WHEN source_id IS NOT NULL AND NOT is_restored THEN pg_class.oid = source_id
        WHEN (nspname, relname) <> (source_schema::name, source_name::name) THEN false
        ELSE source_id IS NULL OR policies = (
            SELECT array_agg(entry ORDER BY entry COLLATE "C") FROM (
                SELECT concat_ws(' ', relowner::regrole, relrowsecurity)
                UNION
                SELECT concat_ws(' ', grantee::regrole, attname)
                FROM (SELECT NULL::name, coalesce(relacl, acldefault('r', relowner))
                      UNION ALL
                      SELECT attname, attacl FROM pg_attribute
                      WHERE attrelid = pg_class.oid AND NOT attisdropped
                     ) AS lists (attname, acl), aclexplode(acl)
                WHERE privilege_type = 'SELECT') AS entries (entry)) END) AS found ON true;

-- A role's era is now its cluster, in which its OID holds through any restore. One whose name has
-- passed to another OID counted as gone, and still does.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format($sql$
            %3$s WHERE (%2$I).era = 'pgdep._stored_runs'::regclass::oid
                   AND to_regrole(quote_ident((%2$I).name))::oid <> (%2$I).id;
            UPDATE pgdep.%1$I
            SET %2$I.era = (SELECT system_identifier & 4294967295 FROM pg_control_system())
            WHERE (%2$I).era = 'pgdep._stored_runs'::regclass::oid$sql$, holder, role, if_gone)
        FROM (VALUES ('_stored_runs', 'author', 'UPDATE pgdep._stored_runs SET author.id = NULL'),
                     ('_stored_shares', 'author', 'DELETE FROM pgdep._stored_shares'),
                     ('_stored_shares', 'reader', 'DELETE FROM pgdep._stored_shares')
             ) AS roles (holder, role, if_gone)
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

UPDATE pgdep._stored_runs AS run
SET owner = CASE WHEN source_schema <> 'pg_external' THEN author END,
    -- The author with the most runs is the one whom a dashboard has mostly shown.
    since = -counted.runs,
    choice = CASE WHEN source_schema <> 'pg_external' AND NOT coalesce(
        columns || given || weight @> array_remove(coalesce(source_columns, layout), NULL), false)
        THEN md5(columns::text) END,
    policies = CASE WHEN source_id IS NOT NULL THEN '{}'::text[] END,
    unit_columns = counted.units,
    source_columns = array_remove(
        coalesce(source_columns, columns || given || unit || weight || counted.units), NULL),
    previous_run_id = (
        SELECT run_id FROM pgdep._stored_runs AS earlier
        WHERE (source_schema, source_name, (author).name)
              = (run.source_schema, run.source_name, (run.author).name)
          AND run_id < run.run_id
          AND (ARRAY(SELECT unnest(given) ORDER BY 1), bins, nulls, weight, unit, where_sql, sample)
              IS NOT DISTINCT FROM (ARRAY(SELECT unnest(run.given) ORDER BY 1), run.bins, run.nulls,
                                    run.weight, run.unit, run.where_sql, run.sample)
        ORDER BY columns @> run.columns DESC, run_id DESC LIMIT 1)
FROM (SELECT run_id, count(*) OVER (PARTITION BY source_schema, source_name, (author).name) AS runs,
             ARRAY(SELECT DISTINCT string_to_table(unit, ', ') FROM pgdep._stored_pairs
                   WHERE run_id = each.run_id) AS units
      FROM pgdep._stored_runs AS each) AS counted
JOIN pgdep._stored_links USING (run_id)
WHERE counted.run_id = run.run_id;

-- No data can give these, and they made the views fail.
UPDATE pgdep._stored_pairs SET mu = NULL, tau = NULL WHERE greatest(abs(mu), abs(tau)) > 1e300;
DELETE FROM pgdep._stored_cells
WHERE run_id IN (SELECT run_id FROM pgdep._stored_runs WHERE source_schema = 'pg_external')
  AND (SELECT sum(n) > 1e18 OR min(n) < 1 FROM unnest(counts) AS n);
