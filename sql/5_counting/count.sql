-- The entry point for counting: surveys the columns, plans passes, and has processes run them.

-- The request with its estimate, and with the columns at some places as the given ones.
CREATE FUNCTION pgdep._for_counting(request pgdep._request, columns pgdep._column[], given int[])
RETURNS pgdep._request
LANGUAGE plpgsql STABLE AS $$
BEGIN
    request.given := ARRAY(SELECT columns[place].name FROM unnest(given) AS place);
    RETURN pgdep._reaching_pgvector(pgdep._with_estimate(
        request, ARRAY(SELECT name FROM unnest(columns) WHERE is_raw OR bins IS NOT NULL)));
END
$$;

-- One pass, in whichever process takes it. Users' views and filters need the caller's search_path.
CREATE FUNCTION pgdep._run_pass(work pgdep._work, number int, words pgdep._word[], share float8)
RETURNS SETOF pgdep._counted
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1 SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    request CONSTANT pgdep._request := work.request;
    codings CONSTANT pgdep._coding[] := work.codings;
    pass CONSTANT pgdep._pass := work.passes[number];
    fields CONSTANT pgdep._field[] := CASE pass.rows_in
        WHEN 'memory' THEN work.fields ELSE pgdep._fields(codings, pass.places) END;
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
    ELSIF pass.method = 'bitmaps' THEN
        IF pass.rows_in = 'memory' THEN
            counts := pgdep._counts_from_memory(words, fields, pass);
        ELSIF pass.rows_in = 'source' THEN
            counts := pgdep._counts_from_source(request, codings, pass, (pgdep._bitmap_stretches(
                request, pgdep._vector_length(fields, pass.tasks), 1))[1]);
        END IF;
        OPEN tables NO SCROLL FOR SELECT * FROM pgdep._bitmap_tables(counts, fields, pass.tasks);
    ELSIF pass.rows_in = 'memory' THEN
        OPEN tables NO SCROLL FOR SELECT * FROM pgdep._tile_tables(
            words, fields, pass.tasks, request.weight IS NOT NULL);
    ELSE
        OPEN tables NO SCROLL FOR EXECUTE pgdep._tile_query(request, codings, fields)
            USING codings, fields, pass.tasks;
    END IF;
    IF tables IS NOT NULL THEN
        RETURN QUERY SELECT * FROM pgdep._decoded_tables(
            request, codings, pass, tables, work.wanted, work.kept_cells);
    END IF;
    PERFORM pgdep._progress(share) WHERE share > 0;
END
$$;

-- Has processes run the work's passes. words is NULL, or a cursor on the rows in memory: every
-- function or query that they passed through as a value would hold a copy.
CREATE FUNCTION pgdep._run_passes(work pgdep._work, words refcursor, share_a_second float8)
RETURNS SETOF pgdep._counted
LANGUAGE plpgsql STABLE SET parallel_leader_participation = on AS $$
DECLARE
    seconds CONSTANT float8 := (SELECT sum(cost + measuring_cost) FROM unnest(work.passes));
    request CONSTANT pgdep._request := CASE
        WHEN EXISTS (SELECT FROM unnest(work.passes) WHERE rows_in = 'source') THEN work.request
        ELSE pgdep._in_memory(work.request) END;
    room int := (
        SELECT pgdep._room_for(max((pgdep._pass_bytes(request, work.codings, pass)).memory))
        FROM unnest(work.passes) AS pass);
    held refcursor;
    query text;
BEGIN
    IF words IS NOT NULL AND NOT pgdep._has_shared_room(
           pg_column_size(pgdep._from_leader(words, NULL::pgdep._word[]))) THEN
        room := 1;
    END IF;
    OPEN held NO SCROLL FOR SELECT ARRAY[work];
    query := pgdep._parallel_query(
        request, ARRAY(SELECT generate_subscripts(work.passes, 1)::text), format(
            $sql$pgdep._run_pass((SELECT pgdep._from_leader(%L, NULL::pgdep._work[]))[1], item::int,
                                 %s, %s) AS result$sql$, held,
            coalesce('(SELECT pgdep._from_leader(' || quote_literal(words)
                     || ', NULL::pgdep._word[]))', 'NULL'),
            seconds * share_a_second / cardinality(work.passes)), seconds, room);
    RETURN QUERY
    SELECT (counted).* FROM pgdep._read(
        request, format('SELECT outcome::pgdep._counted FROM (%s) AS outcome', query))
        AS outcomes (counted pgdep._counted);
    -- Only a rollback gives back the shared room. It also closes the cursor.
    RAISE SQLSTATE 'PD002';
EXCEPTION WHEN SQLSTATE 'PD002' THEN
    RETURN;
END
$$;

-- Counts jobs with the work's codings, and leaves out those with a missed value. words is a cursor,
-- if the work's fields are in memory already. share is the jobs' part in the call's progress.
CREATE FUNCTION pgdep._run_jobs(work pgdep._work, words refcursor, jobs pgdep._job[], share float8)
RETURNS SETOF pgdep._counted
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Passes go to the workers through shared memory, about this many bytes at a time.
    most_bytes CONSTANT int := 2000000;
    parted CONSTANT record := pgdep._jobs_by_size(work.request, work.codings, jobs);
    passes CONSTANT pgdep._pass[] :=
        ARRAY(SELECT pgdep._passes(work.request, work.codings, parted.small, words IS NOT NULL));
    unread CONSTANT int[] := ARRAY(SELECT DISTINCT unnest(places) FROM unnest(passes)
                                   WHERE rows_in = 'memory' AND words IS NULL);
    share_a_second CONSTANT float8 :=
        share / (SELECT sum(cost + measuring_cost) FROM unnest(passes));
    memory record;
BEGIN
    -- These come first, while the process holds little else.
    FOR turn IN 1 .. coalesce(cardinality(parted.large), 0) LOOP
        RETURN NEXT pgdep._large_job(work, parted.large[turn]);
    END LOOP;
    IF unread <> '{}' THEN
        work.fields := pgdep._fields(work.codings, unread);
        memory := pgdep._read_into_memory(work.request, work.codings, work.fields);
        IF memory.words IS NULL OR memory.total > 2 * (work.request).estimated_rows + 10000 THEN
            work.request.estimated_rows := memory.total;
            memory := NULL;
            RETURN QUERY SELECT * FROM pgdep._run_jobs(work, NULL, parted.small, share);
            RETURN;
        END IF;
        OPEN words SCROLL FOR SELECT memory.words;
        memory := NULL;
    END IF;

    FOR turn IN 1 .. cardinality(passes) LOOP
        IF passes[turn].rows_in = 'stretches' THEN
            work.passes := work.passes || pgdep._counted_in_stretches(
                work, passes[turn], passes[turn].cost * share_a_second);
        ELSE
            work.passes := work.passes || passes[turn];
        END IF;
        IF turn = cardinality(passes) OR pg_column_size(work.passes) > most_bytes THEN
            RETURN QUERY SELECT * FROM pgdep._run_passes(work, words, share_a_second);
            work.passes := NULL;
        END IF;
    END LOOP;
    IF unread <> '{}' THEN
        CLOSE words;
    END IF;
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
        coded.fields := pgdep._fields(coded.codings, places);
        coded.words := (pgdep._read_into_memory(request, coded.codings, coded.fields)).words;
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
    words refcursor;
    counted pgdep._counted;
    done int[];
    are_complete int[];
    key text;
    outcome pgdep._counted[];
BEGIN
    IF coalesce(cardinality(jobs), 0) = 0 THEN
        RETURN;
    END IF;
    request := pgdep._for_counting(
        request, columns, ARRAY(SELECT DISTINCT unnest(given) FROM unnest(jobs)));
    IF request.kind = 'stand_in' THEN
        key := sha256(textsend(ROW(request, columns, jobs, wanted, kept_cells)::text))::text;
        outcome := (pgdep._stored_supply(key, 0) #>> '{}')::pgdep._counted[];
        IF outcome IS NOT NULL THEN
            RETURN QUERY SELECT * FROM unnest(outcome);
            RETURN;
        END IF;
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
        ELSIF coded.words IS NOT NULL THEN
            OPEN words SCROLL FOR SELECT coded.words;
        END IF;
        done := '{}';
        FOR counted IN
            SELECT * FROM pgdep._run_jobs(
                ROW(request, codings, coded.fields, wanted, kept_cells, NULL), words, jobs,
                CASE WHEN attempt = 1 THEN coalesce(request.progress, 1) ELSE 0 END)
        LOOP
            done := done || counted.id;
            RETURN NEXT counted;
            IF key IS NOT NULL THEN
                outcome := array_append(outcome, counted);
            END IF;
        END LOOP;
        IF words IS NOT NULL THEN
            CLOSE words;
            words := NULL;
        END IF;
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
    IF key IS NOT NULL THEN
        PERFORM pgdep._hand_back(key, outcome);
    END IF;
END
$$;
