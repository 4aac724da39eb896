-- Every parent column against every child column, over every foreign key.

-- The columns of one side that are worth testing: no keys or identifiers, and none that cannot be
-- aggregated.
CREATE FUNCTION pgdep._related_columns(
    request pgdep._request, wanted text[], excluded text[], key text[], aggregate text DEFAULT NULL
) RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    request.exclude := pgdep._column_names(request.source, ARRAY(
        SELECT name FROM unnest(excluded) AS name WHERE CASE
            WHEN pgdep._has_column(request.source, name)
            THEN pgdep._keys_instead(request, name) IS NULL END
    )) || CASE WHEN wanted IS NULL THEN key END;
    IF aggregate <> 'mode' THEN
        -- The bins are meant for the aggregates.
        request.bins := NULL;
    END IF;
    RETURN ARRAY(
        SELECT one
        FROM (SELECT unnest((SELECT pgdep._scanned_columns(request, wanted)))) AS listed (one)
        WHERE (wanted IS NOT NULL OR NOT (one).is_key) AND (one).kind <> 'unsupported'
          AND (coalesce(aggregate, 'mode') = 'mode' OR pgdep._aggregated_type(aggregate, (
                   pgdep._typed_columns(request, ARRAY[(one).name], false))[1]) IS NOT NULL));
END
$$;

-- Findings that survive the adjustment come first, and those without a test last.
CREATE FUNCTION pgdep._ranked_relationships(results pgdep.relationship[], alpha float8)
RETURNS SETOF pgdep.relationship
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    q_values CONSTANT float8[] := pgdep._q_values(ARRAY(SELECT q_value FROM unnest(results)));
BEGIN
    FOR place IN 1 .. cardinality(results) LOOP
        results[place].q_value := q_values[place];
    END LOOP;
    RETURN QUERY SELECT * FROM unnest(results)
    ORDER BY q_value > alpha, round(strength * 1e12) DESC NULLS LAST,
             child COLLATE "C", via COLLATE "C", x COLLATE "C", y COLLATE "C";
END
$$;

CREATE FUNCTION pgdep._scan_related(
    joins pgdep._join[], columns text[], child_columns text[], aggregate text, alpha float8,
    bins jsonb, excluded text[]
) RETURNS SETOF pgdep.relationship
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    joined pgdep._join;
    xs pgdep._column[];
    y_names text[];
    results pgdep.relationship[] := '{}'::pgdep.relationship[];
BEGIN
    aggregate := pgdep._aggregate_name(aggregate);
    PERFORM pgdep._check_between('alpha', alpha, 0, 1),
            pgdep._check_names(joins, bins, excluded);
    FOREACH joined IN ARRAY joins LOOP
        xs := pgdep._related_columns(
            joined.parent, columns, excluded, (joined.reference).parent_key);
        y_names := CASE WHEN aggregate = 'count' AND child_columns IS NULL THEN ARRAY[NULL]
            ELSE ARRAY(SELECT (unnest((SELECT pgdep._related_columns(
                joined.child, child_columns, excluded,
                coalesce((joined.link_reference).parent_key, (joined.reference).via),
                aggregate)))).name) END;
        CONTINUE WHEN cardinality(xs) = 0 OR y_names = '{}';
        results := results || ARRAY(SELECT pgdep._relationships(
            joined, xs, y_names, aggregate, alpha, 1::float8 / cardinality(joins)));
    END LOOP;
    RETURN QUERY SELECT * FROM pgdep._ranked_relationships(results, alpha);
END
$$;

-- The joins that a call names, or else one for each foreign key that the caller may read.
CREATE FUNCTION pgdep._joins_into(
    caller_path text, parent regclass, child regclass, via text[], parent_key text[],
    through regclass, child_via text[], child_key text[], bins jsonb, nulls text, where_sql text
) RETURNS pgdep._join[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keys pgdep._reference[];
BEGIN
    PERFORM pgdep._readable_relation(parent);
    IF num_nonnulls(via, parent_key, through, child_via, child_key) = 0 THEN
        keys := ARRAY(
            SELECT key FROM pgdep._declared_references(parent, child) AS key
            WHERE key.via <@ pgdep._readable_columns(key.child)
              AND key.parent_key <@ pgdep._readable_columns(key.parent)
              AND (SELECT has_schema_privilege(relnamespace, 'USAGE')
                   FROM pg_class WHERE oid = key.child));
    END IF;
    IF cardinality(keys) > 0 THEN
        RETURN ARRAY(SELECT pgdep._new_join(caller_path, key.parent, key.child, key.via,
                                            key.parent_key, NULL, NULL, NULL, bins,
                                            nulls, where_sql)
                     FROM unnest(keys) AS key);
    ELSIF child IS NULL AND keys IS NULL THEN
        PERFORM pgdep._refuse('a join is described, but not its child table',
                              'Name it with child.');
    ELSIF child IS NULL THEN
        RAISE NOTICE 'no foreign key that you may read leads to %', parent
        USING HINT = 'To join without one, name child and via.';
        RETURN '{}'::pgdep._join[];
    END IF;
    RETURN ARRAY[pgdep._new_join(caller_path, parent, child, via, parent_key, through, child_via,
                                 child_key, bins, nulls, where_sql)];
END
$$;

CREATE OR REPLACE FUNCTION pgdep.scan_related(
    parent regclass, child regclass DEFAULT NULL, columns text[] DEFAULT NULL,
    child_columns text[] DEFAULT NULL, aggregate text DEFAULT NULL, via text[] DEFAULT NULL,
    parent_key text[] DEFAULT NULL, through regclass DEFAULT NULL, alpha float8 DEFAULT 0.01,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', where_sql text DEFAULT NULL,
    child_via text[] DEFAULT NULL, child_key text[] DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.relationship
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._scan_related(
        pgdep._joins_into(pg_catalog.current_setting('search_path'), parent, child, via, parent_key,
                          through, child_via, child_key, bins, nulls, where_sql),
        columns, child_columns, aggregate, alpha, bins, exclude)
$$;
COMMENT ON FUNCTION pgdep.scan_related IS
    'pgdep.related for every column of a parent table and of each table that refers to it.';
