-- Runs a generated query that reads users' tables, or asks the planner about it.

-- A worker takes about 70 kB for each partition, and its plan 11 kB of shared memory.
CREATE FUNCTION pgdep._is_read_alone(request pgdep._request) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN coalesce((request).partition_count > 500, false);

-- The SET clauses also undo the set_config calls. Values must print in a form that reads back the
-- same. DateStyle keeps the caller's order of day and month for input. A parallel hash join would
-- hold its table in shared memory.
CREATE FUNCTION pgdep._read(request pgdep._request, query text, argument text[] DEFAULT NULL)
RETURNS SETOF record
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB'
SET jit = off SET extra_float_digits = 3 SET DateStyle = ISO SET array_nulls = on
SET enable_partitionwise_aggregate = off SET enable_parallel_hash = off AS $$
DECLARE
    -- Assigned, since PERFORM would start an executor for each.
    memory CONSTANT text := set_config('work_mem', request.work_mem, true);
    path CONSTANT text := set_config('search_path', request.search_path, true);
    workers CONSTANT text := current_setting('max_parallel_workers_per_gather');
BEGIN
    IF pgdep._is_read_alone(request) THEN
        PERFORM set_config('max_parallel_workers_per_gather', '0', true);
    END IF;
    IF request.kind = 'shards' THEN
        PERFORM set_config('enable_partitionwise_aggregate', 'on', true);
    END IF;
    RETURN QUERY EXECUTE query USING argument;
    IF pgdep._is_read_alone(request) THEN
        PERFORM set_config('max_parallel_workers_per_gather', workers, true);
    END IF;
END
$$;

CREATE FUNCTION pgdep._has_rows(request pgdep._request) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM pgdep._read(request, format('SELECT 1 %s LIMIT 1', pgdep._rows_from(request)))
            AS probe (one int))
$$;

-- VOLATILE only because EXPLAIN demands it. Workers are priced out and then forced, so the plan
-- starts with Gather just when a worker may read the rows, views and policies included.
CREATE FUNCTION pgdep._explained(request pgdep._request, query text) RETURNS jsonb
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off
SET parallel_setup_cost = 1e30 AS $$
DECLARE
    forcing CONSTANT text := CASE WHEN current_setting('server_version_num')::int < 160000
                                  THEN 'force_parallel_mode' ELSE 'debug_parallel_query' END;
    before CONSTANT text := current_setting(forcing);
    plan jsonb;
BEGIN
    PERFORM set_config(forcing, 'on', true), set_config('search_path', request.search_path, true);
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    PERFORM set_config(forcing, before, true);
    RETURN plan -> 0 -> 'Plan';
END
$$;

-- Whether a table's rows are in ordinary pages, and are read from there. Extensions that compress
-- or distribute a table refuse ctid, tableoid and TABLESAMPLE, or give them another meaning.
CREATE FUNCTION pgdep._is_plain_heap(request pgdep._request) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM pgdep._parts(request.source) JOIN pg_class ON oid = part
                       JOIN pg_am ON pg_am.oid = relam WHERE amname <> 'heap')
       AND NOT pgdep._explained(request, 'SELECT ' || pgdep._rows_from(request))
               @? 'strict $.** ? (@."Node Type" == "Custom Scan")';
END
$$;
