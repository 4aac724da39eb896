-- Runs many generated queries at once, as the branches of a Parallel Append.

-- One branch of a Parallel Append: the items that one process takes at a time.
CREATE FUNCTION pgdep._branch(items text[]) RETURNS SETOF text
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN QUERY SELECT unnest(items);
END
$$;

CREATE FUNCTION pgdep._run(query text, argument anyarray, share float8) RETURNS SETOF record
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1 AS $$
BEGIN
    RETURN QUERY EXECUTE query USING argument;
    IF share > 0 THEN
        PERFORM pgdep._progress(share);
    END IF;
END
$$;

-- The planner charges a function in FROM once, however often it runs. A filter with this cost
-- makes it hand the calls to workers. It stands after an OR, and is never reached.
CREATE FUNCTION pgdep._is_costly(result anyelement) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE COST 1e9 AS $$
BEGIN
    RETURN result IS DISTINCT FROM NULL;
END
$$;

-- The value that a cursor holds. A subquery that calls this runs in the leader, which hands it to
-- the workers once, as it is. A parameter would be sent a second time, and a constant as text.
CREATE FUNCTION pgdep._from_leader(held refcursor, INOUT value anyarray)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED AS $$
BEGIN
    FETCH FIRST FROM held INTO value;
END
$$;

-- The query for all rows, in any order, of a FROM item `result` that is run for each `item`.
-- seconds estimates its time, and `room` is how many items may run at once. Whoever runs it must
-- undo its setting.
CREATE FUNCTION pgdep._parallel_query(
    request pgdep._request, items text[], from_item text, seconds float8, room int DEFAULT NULL
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    worker_start_seconds CONSTANT float8 := 0.03;
    -- A lone branch runs in the leader, where each of its queries may have workers of its own.
    branches CONSTANT int := least(cardinality(items), CASE
        WHEN (request.parallel_safe AND seconds > worker_start_seconds) IS NOT TRUE THEN 1
        WHEN room < current_setting('max_parallel_workers_per_gather')::int THEN room ELSE 48 END);
BEGIN
    -- While the leader ran a branch, workers would wait for it to take their results.
    PERFORM set_config('parallel_leader_participation', (
        branches = 1 OR current_setting('max_parallel_workers_per_gather')::int < 2)::text, true);
    RETURN (
        SELECT format($sql$SELECT result.* FROM (%s) AS dealt (item), %s
                           WHERE item <> '' OR pgdep._is_costly(result)$sql$,
                      string_agg(format('SELECT * FROM pgdep._branch(%L)', own), ' UNION ALL '),
                      from_item)
        FROM (SELECT array_agg(item) FROM unnest(items) WITH ORDINALITY AS listed (item, place)
              GROUP BY (place - 1) % branches ORDER BY (place - 1) % branches) AS dealt (own));
END
$$;

-- All rows of some queries, in any order. shape defines their columns, seconds estimates their
-- time, share is their part in the progress, and argument is their $1.
CREATE FUNCTION pgdep._read_all(
    request pgdep._request, queries text[], shape text, seconds float8, share float8 DEFAULT 0,
    argument anyarray DEFAULT NULL::text[]
) RETURNS SETOF record
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET parallel_leader_participation = on AS $$
DECLARE
    held refcursor;
BEGIN
    IF coalesce(cardinality(queries), 0) = 0 THEN
        RETURN;
    END IF;
    OPEN held NO SCROLL FOR SELECT argument;
    RETURN QUERY EXECUTE format('SELECT * FROM pgdep._read($1, $2) AS together (%s)', shape)
        USING request, pgdep._parallel_query(request, queries, format(
            'pgdep._run(item, (SELECT pgdep._from_leader(%L, NULL::%s)), %s) AS result (%s)',
            held, pg_typeof(argument), share / cardinality(queries), shape), seconds);
    CLOSE held;
END
$$;

-- Whether a value of so many bytes may go to workers. It travels through shared memory, of which a
-- container may have only 64 MB, so all calls in a database share some lots for that. The lots
-- that this takes are held until the end of the transaction, or a rollback.
CREATE FUNCTION pgdep._has_shared_room(bytes int) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT count(*) = bytes / (2 << 20)
    FROM (SELECT FROM generate_series(1, 10) AS lot
          WHERE pg_try_advisory_xact_lock(hashtext('pgdep shared memory'), lot)
          LIMIT bytes / (2 << 20)) AS taken
$$;

-- The request for queries that read only their argument, which workers can always run.
CREATE FUNCTION pgdep._in_memory(request pgdep._request) RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    request.parallel_safe := true;
    request.partition_count := NULL;
    RETURN request;
END
$$;

-- How many processes share a request's passes.
CREATE FUNCTION pgdep._processes(request pgdep._request) RETURNS int
LANGUAGE sql STABLE AS $$
    SELECT greatest(1, current_setting('max_parallel_workers_per_gather')::int
                       * request.parallel_safe::int)
$$;
