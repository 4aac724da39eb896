-- What a schema's rows obey and its constraints do not say.

-- The tables that the caller may read. A partition, or a table that inherits, counts in its parent.
CREATE FUNCTION pgdep._tables_in(schema text, wanted text[], unwanted text[]) RETURNS regclass[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_tables CONSTANT int := 1000;
    namespace CONSTANT oid := (SELECT oid FROM pg_namespace
                               WHERE schema IN (nspname, quote_ident(nspname))
                                  OR nspname = lower(schema) ORDER BY nspname <> schema LIMIT 1);
    names text[];
    tables regclass[];
    unknown text;
BEGIN
    IF namespace IS NULL THEN
        PERFORM pgdep._refuse(
            format('there is no schema "%s"', left(schema, 100)),
            (SELECT 'Name one of: ' || left(string_agg(nspname, ', ' ORDER BY nspname), 300) || '.'
             FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$|pgdep$)'), '3F000');
    ELSIF NOT has_schema_privilege(namespace, 'USAGE') THEN
        PERFORM pgdep._refuse(
            format('permission denied for schema %s', namespace::regnamespace),
            format('Ask its owner to run: GRANT USAGE ON SCHEMA %s TO %I',
                   namespace::regnamespace, current_user), '42501');
    END IF;

    SELECT array_agg(relname::text),
           array_agg(oid ORDER BY relname)
               FILTER (WHERE relname = ANY (wanted) IS NOT FALSE
                         AND relname = ANY (unwanted) IS NOT TRUE)
    INTO names, tables FROM pg_class
    WHERE relnamespace = namespace AND relkind IN ('r', 'p', 'm') AND relispopulated
      AND has_any_column_privilege(oid, 'SELECT')
      AND NOT EXISTS (SELECT FROM pg_inherits JOIN pg_class AS above ON above.oid = inhparent
                      WHERE inhrelid = pg_class.oid AND above.relnamespace = namespace
                        AND has_any_column_privilege(inhparent, 'SELECT'));
    SELECT name INTO unknown FROM unnest(wanted || unwanted) AS name
    WHERE name = ANY (names) IS NOT TRUE;
    IF FOUND THEN
        PERFORM pgdep._refuse(
            format('%s has no table "%s" that you may read', namespace::regnamespace,
                   left(unknown, 100)),
            'Name tables exactly, without their schema, and no views or partitions.', '42P01');
    ELSIF cardinality(tables) > most_tables THEN
        PERFORM pgdep._refuse(
            format('%s tables are more than the limit of %s', cardinality(tables), most_tables),
            'Choose some with the tables option.', '54000');
    ELSIF tables IS NULL THEN
        RAISE NOTICE '% has no table that you may read', namespace::regnamespace;
    END IF;
    RETURN coalesce(tables, '{}');
END
$$;

-- The findings of one table, given the references from it. parents holds the table of each.
CREATE FUNCTION pgdep._table_findings(
    child pgdep._explored, parents pgdep._explored[], keys pgdep._table_key[],
    declared pgdep._reference[], proposed pgdep._reference[]
) RETURNS SETOF pgdep.finding
LANGUAGE plpgsql STABLE AS $$
DECLARE
    reference pgdep._reference;
    parent pgdep._explored;
    key pgdep._table_key;
    orphans bigint;
    copies pgdep._copy[] := ARRAY(SELECT pgdep._copies(child, child, NULL));
BEGIN
    FOREACH reference IN ARRAY declared || proposed LOOP
        CONTINUE WHEN reference.child <> child.source;
        parent := (SELECT one FROM unnest(parents) AS one WHERE source = reference.parent);
        key := (SELECT one FROM unnest(keys) AS one WHERE reference = ANY (proposed)
                AND (source, names) = (reference.parent, reference.parent_key));
        IF key IS NOT NULL OR pgdep._may_have_orphans(reference) THEN
            orphans := pgdep._rows_given(
                child.request, pgdep._orphans_query(reference, parent.request, child.request));
            -- The parts of a longer key were only looked up one by one.
            CONTINUE WHEN key IS NOT NULL AND orphans > child.rows * (
                SELECT CASE WHEN count(*) > 1 THEN 0.1 ELSE 0.3 END * min(filled) / child.sampled
                FROM unnest(child.sketches) WHERE name = ANY (reference.via));
            IF key IS NOT NULL OR orphans > 0 THEN
                RETURN NEXT pgdep._reference_finding(reference, parent, child, key, orphans);
            END IF;
        END IF;
        IF parent.source <> child.source AND coalesce(key.exceptions, 0) = 0 THEN
            copies := copies || ARRAY(SELECT pgdep._copies(child, parent, reference));
        END IF;
    END LOOP;

    RETURN QUERY
    SELECT finding.*
    FROM (SELECT (one).reference AS link, array_agg(one ORDER BY place) AS together
          FROM (SELECT DISTINCT ON (name) one, place
                FROM unnest(copies) AS one JOIN unnest(child.sketches) USING (name)
                ORDER BY name, one.exceptions::float8 / compared, one.reference, original) AS best
          GROUP BY (one).reference, (one).exceptions = 0,
                   CASE WHEN (one).reference IS NULL THEN place END) AS grouped
    JOIN unnest(parents) AS above ON above.source = coalesce((link).parent, child.source),
    pgdep._copy_finding(child, above, together) AS finding;
    RETURN QUERY SELECT * FROM pgdep._rule_findings(child, copies);
END
$$;

CREATE FUNCTION pgdep._explore(caller_path text, sources regclass[]) RETURNS SETOF pgdep.finding
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB'
-- No estimate is any good here, and a nested loop would be quadratic.
SET enable_nestloop = off AS $$
DECLARE
    -- A smaller table's names and addresses are unique without being meant to be.
    least_rows_for_other_key CONSTANT int := 1000;
    one_source regclass;
    explored pgdep._explored;
    tables pgdep._explored[] := '{}'::pgdep._explored[];
    keys pgdep._table_key[] := '{}'::pgdep._table_key[];
    declared pgdep._reference[];
    proposed pgdep._reference[];
    findings pgdep.finding[] := '{}'::pgdep.finding[];
BEGIN
    FOREACH one_source IN ARRAY sources LOOP
        explored := pgdep._explored_table(caller_path, one_source);
        IF explored.sampled > 0 THEN
            tables := tables || explored;
            keys := keys || pgdep._table_keys(explored);
        END IF;
        PERFORM pgdep._progress(0.5 / cardinality(sources));
    END LOOP;

    declared := ARRAY(SELECT DISTINCT pgdep._declared_references(confrelid, conrelid)
                      FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY (sources));
    proposed := ARRAY(SELECT pgdep._proposed_references(tables, keys, declared));
    declared := ARRAY(SELECT one FROM unnest(declared) AS one
                      WHERE parent IN (SELECT source FROM unnest(tables))
                        AND via <@ pgdep._readable_columns(child)
                        AND parent_key <@ pgdep._readable_columns(parent));
    PERFORM pgdep._progress(0.1);

    FOREACH explored IN ARRAY tables LOOP
        findings := findings || ARRAY(SELECT pgdep._table_findings(
            explored,
            ARRAY(SELECT one FROM unnest(tables) AS one
                  WHERE source = explored.source OR (explored.source, source) IN (
                      SELECT child, parent FROM unnest(declared || proposed))),
            keys, declared, proposed));
        PERFORM pgdep._progress(0.4 / cardinality(tables));
    END LOOP;

    -- Faults come first. A key stands before the references to it, so the DDL runs in this order.
    RETURN QUERY
    SELECT (finding).* FROM (
        SELECT finding, CASE WHEN kind = 'conflict' THEN 1 WHEN kind = 'reference' THEN 3
                             WHEN exceptions > 0 THEN 4 WHEN kind = 'copy' THEN 5 ELSE 6 END
        FROM unnest(findings) AS finding
        UNION ALL
        SELECT pgdep._key_finding(one, key), CASE WHEN is_needed THEN 2 ELSE 7 END
        FROM unnest(keys) AS key JOIN unnest(tables) AS one USING (source),
             LATERAL (SELECT standing = 'main' OR (label, names) IN (
                          SELECT target, target_columns FROM unnest(findings)
                          WHERE kind = 'reference')) AS use (is_needed)
        WHERE standing <> 'declared'
          AND (is_needed OR cardinality(names) > 1 OR rows >= least_rows_for_other_key)
    ) AS ranked (finding, rank)
    ORDER BY rank, (finding).exceptions = 0, (finding).n DESC, (finding).exceptions DESC,
             (finding).explanation COLLATE "C";
END
$$;

CREATE OR REPLACE FUNCTION pgdep.explore(
    schema text DEFAULT pg_catalog.current_schema(), tables text[] DEFAULT NULL,
    exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.finding
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._explore(pg_catalog.current_setting('search_path'),
                                 pgdep._tables_in(schema, tables, exclude))
$$;
COMMENT ON FUNCTION pgdep.explore IS
    'The keys, references, hierarchies, copies and faults in a schema''s rows. It changes nothing.';

CALL pgdep._comment_on('finding',
    'Something that a schema''s rows obey, or nearly, and that no constraint guarantees.',
    'kind', 'key, reference, hierarchy, copy, near_rule or conflict.',
    'source', 'The table.',
    'columns', 'Its columns. In a hierarchy, each determines the next.',
    'target', 'The table of target_columns.',
    'target_columns', 'What the columns refer to, repeat or determine. For a hierarchy, what else '
        'its first column determines.',
    'exceptions', 'The rows that break the finding, such as orphans.',
    'explanation', 'The finding as a sentence.',
    'ddl', 'The statement that declares it, if one can. Run them in the order given.',
    'n', 'The rows that it was checked on.',
    'query', 'A query that lists the exceptions. NULL for a rule, whose violations those are.');
