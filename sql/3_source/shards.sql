-- Has each postgres_fdw shard count its own rows. PostgreSQL sends an aggregate to a foreign
-- table, but not through a partitioned one, so the shards are named one by one.

-- A plan's scans of relations. A foreign scan that aggregates names no relation.
CREATE FUNCTION pgdep._relation_scans(request pgdep._request, query text) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET enable_partitionwise_join = off AS $$
    SELECT jsonb_path_query(pgdep._explained(request, query),
                            'strict $.** ? (exists(@."Relation Name"))')
    WHERE query IS NOT NULL
$$;

-- Whether naming a part shows the caller just what the parent would.
CREATE FUNCTION pgdep._may_read_directly(source regclass, part regclass) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT NOT row_security_active(source) AND NOT row_security_active(part)
           AND has_schema_privilege(relnamespace, 'USAGE')
           AND (has_table_privilege(part, 'SELECT') OR NOT has_table_privilege(source, 'SELECT')
                AND pgdep._readable_columns(source) <@ pgdep._readable_columns(part))
    FROM pg_class WHERE oid = part
$$;

-- A query for each shard: a select list over the request's rows there, and a tail. NULL if the
-- rows must be read through the source.
CREATE FUNCTION pgdep._on_each_shard(request pgdep._request, outputs text, tail text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('SELECT %s FROM %s WHERE %s %s', outputs, shard, condition, tail),
                      E'\nUNION ALL ')
    FROM unnest(request.shards) AS shard, pgdep._condition(request) AS condition
    WHERE request.drawn_by IS DISTINCT FROM 'values'
$$;

-- The request, with the parts that its filter leaves, if the caller may name them all.
CREATE FUNCTION pgdep._with_shards(request pgdep._request) RETURNS pgdep._request
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    planned CONSTANT name[] := ARRAY(
        SELECT scan ->> 'Relation Name'
        FROM pgdep._relation_scans(request, 'SELECT ' || pgdep._rows_from(request)) AS scan);
    alias CONSTANT name := (SELECT relname FROM pg_class WHERE oid = request.source);
    are_readable boolean;
BEGIN
    SELECT array_agg(format('ONLY %s.%I AS %I', relnamespace::regnamespace, relname, alias)
                     ORDER BY oid),
           bool_and(oid = request.source OR pgdep._may_read_directly(request.source, part))
    INTO request.shards, are_readable
    FROM pgdep._parts(request.source) AS parts JOIN pg_class ON oid = part
    WHERE parts.relkind <> 'p' AND relname = ANY (planned);

    IF NOT are_readable THEN
        request.shards := NULL;
        RAISE NOTICE 'reading % through the parent, which may fetch its shards'' rows',
            request.source USING HINT =
            'Each shard counts for a role that has SELECT on it and is under no row security.';
    ELSIF request.where_sql IS NOT NULL AND request.shards IS NOT NULL THEN
        BEGIN
            PERFORM pgdep._explained(request, pgdep._on_each_shard(request, '1', ''));
        EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
            -- The filter needs the parent itself, as schema.table.column does.
            request.shards := NULL;
        END;
    END IF;
    RETURN request;
END
$$;

-- Keeps every group. The planner takes it to drop most, and so has the shard aggregate even
-- where it expects a group for each row, as it does of bins and of tables never analysed.
CREATE FUNCTION pgdep._on_the_shard() RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT ' HAVING count(*) BETWEEN 1 AND 9223372036854775807'
$$;

-- The keys of a source that is partitioned by list. Grouping by them too lets PostgreSQL send the
-- aggregate through the parent, at the price of a count table for each listed value.
CREATE FUNCTION pgdep._list_keys(source regclass) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT DISTINCT quote_ident(attname)
        FROM pgdep._parts(source)
        JOIN pg_partitioned_table ON partrelid = part AND partstrat = 'l'
        JOIN pg_attribute ON attrelid = part AND attnum = partattrs[0]
        WHERE has_column_privilege(source, attname, 'SELECT'))
$$;

-- What _group_query gives for each shard, one after another.
CREATE FUNCTION pgdep._groups_of_shards(request pgdep._request, columns pgdep._column[])
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    outputs CONSTANT text :=
        format('%s, %s AS n', pgdep._level_list(columns), pgdep._row_count(request));
    grouping CONSTANT text := 'GROUP BY ' || pgdep._each('#', cardinality(columns));
BEGIN
    RETURN coalesce(
        pgdep._on_each_shard(request, outputs, grouping || pgdep._on_the_shard()),
        format('SELECT %s %s %s %s', outputs, pgdep._rows_from(request),
               array_to_string(grouping || pgdep._list_keys(request.source), ', '),
               pgdep._on_the_shard()));
END
$$;

-- Whether every foreign row has a ctid that its shard can hash, so that a sample is drawn there.
CREATE FUNCTION pgdep._shards_have_ctid(request pgdep._request) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM pgdep._parts(request.source)
               JOIN pg_foreign_table ON ftrelid = part
               JOIN pg_foreign_server AS server ON server.oid = ftserver
               JOIN pg_foreign_data_wrapper AS wrapper ON wrapper.oid = srvfdw
               JOIN pg_proc AS handler ON handler.oid = fdwhandler
               WHERE proname <> 'postgres_fdw_handler') THEN
        RETURN false;
    END IF;
    -- A shard's own foreign table gives these for want of a ctid. A view has no such column.
    RETURN NOT pgdep._has_rows(
        pgdep._where(request, $sql$ctid IN ('(0,0)', '(4294967295,0)')$sql$));
EXCEPTION WHEN undefined_column OR insufficient_privilege THEN
    RETURN false;
END
$$;
