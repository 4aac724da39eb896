-- Shows how a scan would count, from a sample of the rows.

-- The steps for one block of pairs. cost is in seconds of one processor, and the others in bytes.
CREATE FUNCTION pgdep._plan_steps(
    request pgdep._request, columns pgdep._column[], firsts int[], seconds int[]
) RETURNS TABLE (method text, places int[], pairs int, cost float8, memory float8,
                 temporary float8, query text)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    a_large_cell CONSTANT float8 := 140;
    processes CONSTANT int := pgdep._processes(request);
    planned CONSTANT record := pgdep._pair_jobs(request, columns, firsts, seconds);
    codings CONSTANT pgdep._coding[] :=
        pgdep._first_codings(request, planned.columns, planned.jobs, 0);
    parted CONSTANT record := pgdep._jobs_by_size(request, codings, planned.jobs);
BEGIN
    RETURN QUERY
    SELECT method, places, cardinality(tasks), cost + measuring_cost, taken.*,
           CASE WHEN row_number() OVER (PARTITION BY method ORDER BY cost DESC) = 1
                THEN pgdep._step_query(request, codings, pass) END
    FROM pgdep._passes(request, codings, parted.small, false) AS pass,
         pgdep._pass_bytes(request, codings, pass) AS taken
    UNION ALL
    SELECT 'grouped', given || anchor || partner, 1,
           (pgdep._cost('sort a row') * request.estimated_rows
            + pgdep._cost('measure a cell') * cells) * processes,
           a_large_cell * least(cells, pgdep._most_cells(request.work_mem)) / processes, 0,
           pgdep._group_query(request, pgdep._columns_at(planned.columns,
                                                         given || anchor || partner))
    FROM pgdep._ways(request, codings, parted.large)
    UNION ALL
    SELECT 'survey', ARRAY[ordinality::int], 0,
           pgdep._cost('survey a value') * request.estimated_rows, 0, 0, NULL
    FROM unnest(codings) WITH ORDINALITY WHERE state IN ('doubtful', 'distinct');
END
$$;

CREATE FUNCTION pgdep._scan_plan(request pgdep._request, wanted text[])
RETURNS SETOF pgdep.plan_step
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' AS $$
DECLARE
    -- Bytes of memory, besides those of the passes.
    a_process CONSTANT float8 := 2e7;
    a_partition CONSTANT float8 := 4e4;
    a_pair CONSTANT float8 := 3000;
    a_ranked_pair CONSTANT float8 := 2500;
    most_ranked CONSTANT float8 := 3 * pg_size_bytes('64MB');
    columns pgdep._column[];
    names text[];
    jobs int;
    processes int;
    retesting float8 := 0;
BEGIN
    request := pgdep._reaching_pgvector(
        pgdep._with_estimate(request, pgdep._scanned_names(request, wanted)));
    processes := pgdep._processes(request);
    columns := pgdep._scanned_columns(request, wanted);
    names := ARRAY(SELECT name FROM unnest(columns)) || request.given;
    SELECT count(*) * (count(*) - 1) / 2 INTO jobs FROM unnest(columns) WHERE kind <> 'unsupported';
    IF request.unit IS DISTINCT FROM '{}' THEN
        -- A key or two are likely to matter, if there are any, and are counted against each column.
        SELECT pgdep._cost('retest a pair') * jobs
               + pgdep._cost('retest a value') * request.estimated_rows * count(*)
                 * least(2, count(*) FILTER (WHERE may_be_entity)) / processes
        INTO retesting FROM unnest(columns);
    END IF;

    RETURN QUERY
    WITH steps AS (
        SELECT step.* FROM pgdep._pair_blocks(request, cardinality(columns), 1, 1) AS block,
                           pgdep._plan_steps(block.request, columns, firsts, seconds) AS step
    )
    SELECT method, sum(steps.pairs), ARRAY(
               SELECT names[place]
               FROM (SELECT DISTINCT unnest(places) FROM steps AS same
                     WHERE same.method = steps.method ORDER BY 1) AS used (place)),
           request.estimated_rows::bigint,
           -- The steps share the time before and after them by their pairs.
           sum(cost) / least(processes, pgdep._room_for(max(memory)))
               + sum(steps.pairs) / greatest(1, jobs)::float8
                 * (pgdep._cost('start a call')
                    + pgdep._cost('plan a partition') * coalesce(request.partition_count, 0)
                    + pgdep._cost('judge a column') * cardinality(columns) + retesting),
           min(query),
           ceil((least(processes, pgdep._room_for(max(memory))) * max(memory)
                 + a_pair * least(sum(steps.pairs), pgdep._most_pairs())
                 + least(a_ranked_pair * sum(steps.pairs), most_ranked)
                 + (a_process + a_partition * coalesce(request.partition_count, 0))
                   * (processes + 1)) / 2 ^ 20)::bigint,
           ceil((sum(temporary) + greatest(0, a_ranked_pair * sum(steps.pairs) - most_ranked))
                / 2 ^ 20)::bigint
    FROM steps GROUP BY method
    ORDER BY array_position('{survey,bitmaps,tiles,grouped}', method);
END
$$;

CREATE OR REPLACE FUNCTION pgdep.scan_plan(
    source regclass, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.plan_step
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._scan_plan(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed, exclude), columns)
$$;
COMMENT ON FUNCTION pgdep.scan_plan IS
    'How scan would count and roughly what time and memory it would take, judged from a sample.';

-- The query by which a pass reads the rows, for a person to read.
CREATE FUNCTION pgdep._step_query(request pgdep._request, codings pgdep._coding[], pass pgdep._pass)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE pass.method
        WHEN 'grouped' THEN pgdep._group_query(request, ARRAY(
            SELECT codings[place].source FROM unnest(pgdep._places_of(pass.tasks[:1])) AS place))
        ELSE pgdep._words_query(request, codings, pgdep._fields(codings, pass.places),
                                format('%L::pgdep._coding[]', codings)) END
$$;

CALL pgdep._comment_on('plan_step',
    'One step of a scan, with its estimated cost.',
    'method', 'What the step does.',
    'pairs', 'The unordered pairs that it counts.',
    'columns', 'The columns that it reads.',
    'estimated_rows', 'The planner''s estimate of the rows in one pass.',
    'estimated_seconds', 'A rough estimate of its time, with workers.',
    'query', 'One of its queries.',
    'estimated_memory_mb', 'A rough estimate of its peak of private memory, with workers.',
    'estimated_temp_mb', 'A rough estimate of the temporary files that it writes.');
