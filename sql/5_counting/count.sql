-- The entry point for counting: surveys the columns, plans passes, and has processes run them.

-- The request with its estimate, and with the columns at some places as the given ones.
CREATE FUNCTION pgdep._for_counting(request pgdep._request, columns pgdep._column[], given int[])
RETURNS pgdep._request
LANGUAGE plpgsql STABLE AS $$
BEGIN
    request.given := ARRAY(SELECT columns[place].name FROM unnest(given) AS place);
    RETURN pgdep._with_estimate(
        request, ARRAY(SELECT name FROM unnest(columns) WHERE is_raw OR bins IS NOT NULL));
END
$$;

-- One pass, in whichever process takes it. Users' views and filters need the caller's search_path.
CREATE FUNCTION pgdep._run_pass(work pgdep._work, number int) RETURNS SETOF pgdep._counted
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request CONSTANT pgdep._request := work.request;
    codings CONSTANT pgdep._coding[] := (work.coded).codings;
    pass CONSTANT pgdep._pass := work.passes[number];
    fields CONSTANT pgdep._field[] := CASE pass.rows_in
        WHEN 'memory' THEN (work.coded).fields ELSE pgdep._fields(codings, pass.places) END;
    task pgdep._task;
    grouped pgdep._cells[];
    counts bigint[] := pass.counts;
    tables refcursor;
BEGIN
    IF pass.method = 'grouped' THEN
        FOREACH task IN ARRAY pass.tasks LOOP
            EXECUTE format('SELECT ARRAY[(%s)]',
                           pgdep._task_query(request, codings, task, work.kept_cells)) INTO grouped;
            RETURN NEXT pgdep._as_wanted(
                task.id, grouped[1], work.wanted, request.drop_nulls, work.kept_cells);
        END LOOP;
        RETURN;
    ELSIF pass.method = 'bitmaps' THEN
        IF pass.rows_in = 'memory' THEN
            counts := pgdep._counts_from_memory((work.coded).words, fields, pass);
        ELSIF pass.rows_in = 'source' THEN
            counts := pgdep._counts_from_source(
                request, codings, pass, (pgdep._bitmap_stretches(request, fields, 1))[1]);
        END IF;
        OPEN tables NO SCROLL FOR SELECT * FROM pgdep._bitmap_tables(counts, fields, pass.tasks);
    ELSIF pass.rows_in = 'memory' THEN
        OPEN tables NO SCROLL FOR SELECT * FROM pgdep._tile_tables(
            (work.coded).words, fields, pass.tasks, request.weight IS NOT NULL);
    ELSE
        OPEN tables NO SCROLL FOR EXECUTE pgdep._tile_query(request, codings, fields)
            USING codings, fields, pass.tasks;
    END IF;
    RETURN QUERY SELECT * FROM pgdep._decoded_tables(
        request, codings, pass, tables, work.wanted, work.kept_cells);
END
$$;

-- Counts jobs with the work's codings, and leaves out those with a missed value. share is their
-- part in the call's progress.
CREATE FUNCTION pgdep._run_passes(work pgdep._work, jobs pgdep._job[], share float8)
RETURNS SETOF pgdep._counted
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Passes go to the workers through shared memory, about this many bytes at a time.
    most_bytes CONSTANT int := 2000000;
    request pgdep._request := work.request;
    is_in_memory CONSTANT boolean := (work.coded).words IS NOT NULL;
    passes pgdep._pass[] :=
        ARRAY(SELECT pgdep._passes(request, (work.coded).codings, jobs, is_in_memory));
    places CONSTANT int[] := ARRAY(
        SELECT DISTINCT unnest(pass.places) FROM unnest(passes) AS pass WHERE rows_in = 'memory');
    share_a_second CONSTANT float8 :=
        share / (SELECT sum(cost + measuring_cost) FROM unnest(passes));
    memory record;
    seconds float8 := 0;
    needs_source boolean := false;
BEGIN
    IF places <> '{}' AND NOT is_in_memory THEN
        memory := pgdep._read_into_memory(request, (work.coded).codings, places);
        work.coded := memory.coded;
        IF (work.coded).words IS NULL OR memory.total > 2 * request.estimated_rows + 10000 THEN
            work.request.estimated_rows := memory.total;
            work.coded.words := NULL;
            RETURN QUERY SELECT * FROM pgdep._run_passes(work, jobs, share);
            RETURN;
        END IF;
    END IF;

    FOR turn IN 1 .. cardinality(passes) LOOP
        IF passes[turn].rows_in = 'stretches' THEN
            work.passes := work.passes || pgdep._counted_in_stretches(
                work, passes[turn], passes[turn].cost * share_a_second);
        ELSE
            work.passes := work.passes || passes[turn];
            seconds := seconds + passes[turn].cost;
        END IF;
        seconds := seconds + passes[turn].measuring_cost;
        needs_source := needs_source OR passes[turn].rows_in = 'source';
        CONTINUE WHEN turn < cardinality(passes) AND pg_column_size(work.passes) < most_bytes;

        RETURN QUERY
        SELECT (counted).* FROM pgdep._read_all(
            CASE WHEN needs_source THEN request ELSE pgdep._in_memory(request) END,
            ARRAY(SELECT format('SELECT pgdep._run_pass($1[1], %s)',
                                generate_subscripts(work.passes, 1))),
            'counted pgdep._counted', seconds, seconds * share_a_second, ARRAY[work])
            AS outcomes (counted pgdep._counted);
        work.passes := NULL;
        seconds := 0;
        needs_source := false;
    END LOOP;
END
$$;

-- For a search that counts the columns at some places in many rounds: surveys them once, and reads
-- them once if they fit in memory. Any of them may then be given.
CREATE FUNCTION pgdep._code_rows(
    request pgdep._request, columns pgdep._column[], places int[], OUT coded pgdep._coded_rows
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' AS $$
BEGIN
    request := pgdep._for_counting(request, columns, places);
    coded.codings := pgdep._settled_codings(
        request, pgdep._sampled_codings(request, columns, places, cardinality(places)));
    IF pgdep._fits_memory(request, coded.codings, places) THEN
        coded := (pgdep._read_into_memory(request, coded.codings, places)).coded;
    END IF;
END
$$;

-- A row for each job, in no order. Their ids must differ, and request.given is not applied.
-- wanted is 'measures', 'score' or 'cells'. With the first two, a count table comes too if it has
-- at most kept_cells cells and no singles; only such a table is sure to have all its labels.
-- coded is NULL, or from _code_rows for all the columns of these jobs.
CREATE FUNCTION pgdep._count(
    request pgdep._request, columns pgdep._column[], jobs pgdep._job[],
    wanted text DEFAULT 'measures', kept_cells int DEFAULT 0, coded pgdep._coded_rows DEFAULT NULL
) RETURNS SETOF pgdep._counted
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    codings pgdep._coding[] := coded.codings;
    counted pgdep._counted;
    done int[];
    are_complete int[];
BEGIN
    IF coalesce(cardinality(jobs), 0) = 0 THEN
        RETURN;
    END IF;
    request := pgdep._for_counting(
        request, columns, ARRAY(SELECT DISTINCT unnest(given) FROM unnest(jobs)));
    IF request.kind = 'stand_in' THEN
        -- Building a query asks the engine for its counts, and it is best asked for all at once.
        PERFORM pgdep._cells_query(request, ARRAY[columns[x]], columns[y],
                                   pgdep._columns_at(columns, given)) FROM unnest(jobs);
    END IF;

    -- A sample's codes come first. If it missed values, all rows are surveyed. If the rows differ
    -- from pass to pass, or equal values print differently, GROUP BY is left.
    FOR attempt IN 1 .. 3 LOOP
        IF attempt > 1 OR codings IS NULL THEN
            codings := coalesce(codings, pgdep._first_codings(request, columns, jobs, kept_cells));
            codings := pgdep._with_ranks(
                request, pgdep._settled_codings(request, codings), kept_cells);
            coded := ROW(codings, NULL, NULL);
        END IF;
        done := '{}';
        FOR counted IN
            SELECT * FROM pgdep._run_passes(ROW(request, coded, wanted, kept_cells, NULL), jobs,
                                            CASE WHEN attempt = 1 THEN 1 ELSE 0 END)
        LOOP
            done := done || counted.id;
            RETURN NEXT counted;
        END LOOP;
        EXIT WHEN cardinality(done) = cardinality(jobs);

        are_complete := ARRAY(SELECT DISTINCT unnest(given || x || y) FROM unnest(jobs)
                              WHERE id IN (SELECT unnest(done)));
        jobs := ARRAY(SELECT job FROM unnest(jobs) AS job WHERE id NOT IN (SELECT unnest(done)));
        FOR place IN 1 .. cardinality(codings) LOOP
            IF attempt = 2 THEN
                codings[place] := ROW(codings[place].source, NULL, NULL, NULL, NULL);
            ELSIF codings[place].state = 'sampled' AND place <> ALL (are_complete) THEN
                codings[place].state := 'doubtful';
            END IF;
        END LOOP;
    END LOOP;
END
$$;
