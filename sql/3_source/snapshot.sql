-- Keeps a call to the rows of one moment, whatever DDL commits meanwhile.
--
-- A plain SELECT locks its tables and then takes a snapshot. A function gets its snapshot first,
-- and to that snapshot a table that has since been reloaded or rewritten looks empty.

-- A source, with its partitions and the tables behind its views.
CREATE FUNCTION pgdep._relations_read(source regclass) RETURNS oid[]
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE found (member) AS (
            SELECT source::oid
            UNION
            SELECT below FROM found, LATERAL (
                SELECT inhrelid FROM pg_inherits WHERE inhparent = member AND NOT inhdetachpending
                UNION ALL
                SELECT refobjid FROM pg_rewrite
                JOIN pg_class ON pg_class.oid = ev_class
                JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid
                WHERE ev_class = member AND relkind = 'v' AND ev_type = '1'
                  AND refclassid = 'pg_class'::regclass) AS next (below))
        TABLE found);
END
$$;

-- Locks a request's tables until the transaction ends, and refuses if the lock came too late.
CREATE FUNCTION pgdep._hold_tables(request pgdep._request) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    members CONSTANT oid[] := pgdep._relations_read(request.source);
BEGIN
    PERFORM FROM pgdep._read(request, format('SELECT 1 %s LIMIT 0', pgdep._rows_from(request)))
        AS probe (one int);
    -- pg_class is read as of the snapshot, while the functions tell how things are now.
    IF to_regclass(request.relation) IS DISTINCT FROM request.source OR EXISTS (
        SELECT FROM pg_class
        WHERE oid = ANY (members)
          AND (relkind = 'r' AND relfilenode <> 0
                   AND relfilenode IS DISTINCT FROM pg_relation_filenode(oid)
               OR relispartition AND oid <> request.source
                   AND coalesce(pg_partition_root(oid), oid) = oid))
    THEN
        PERFORM pgdep._refuse(
            format('%s was reloaded, rewritten or replaced after this call took its snapshot',
                   request.relation),
            'Run the call again, in a new transaction.', '40001');
    END IF;
END
$$;

-- The request for the partitions that a table has now. No lock of a reader keeps out a new one,
-- which only later passes would count.
CREATE FUNCTION pgdep._in_present_parts(request pgdep._request) RETURNS pgdep._request
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parts CONSTANT oid[] := pgdep._relations_read(request.source);
BEGIN
    request.partition_count := cardinality(parts);
    -- This is a binary search among runs of one oid. A list outside a subquery would be copied into
    -- the plan of every partition.
    RETURN pgdep._where(request, format(
        'width_bucket(tableoid, (SELECT %L::oid[])) %% 2 <> 0',
        ARRAY(SELECT part::bigint + step FROM unnest(parts) AS part, generate_series(0, 1) AS step
              ORDER BY 1)));
END
$$;
