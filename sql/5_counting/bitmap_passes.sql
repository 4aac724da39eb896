-- Feeds chunks of rows to the bitmaps: from memory, or from the source.

-- The rows of a chunk, for a vector of this length.
CREATE FUNCTION pgdep._bitmap_rows(length int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT greatest(pgdep._least_bitmap_rows(), least(pgdep._most_bitmap_rows(), length))
$$;

CREATE FUNCTION pgdep._bitmap_stretches(request pgdep._request, length int, most int)
RETURNS pgdep._stretch[]
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT pgdep._stretches(
        request, pgdep._bitmap_rows(length), 10 * pgdep._least_bitmap_rows(), most)
$$;

-- The vector of any number of rows, which are a string for each word. They are counted in equal
-- chunks, whose bitmaps stay within _most_bits().
CREATE FUNCTION pgdep._counts_of(strings bytea[], fields pgdep._field[], tasks pgdep._task[])
RETURNS bigint[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    length CONSTANT int := pgdep._vector_length(fields, tasks);
    total CONSTANT float8 := length(strings[1]) / 8;
    most_rows CONSTANT float8 := least(1.25 * pgdep._bitmap_rows(length), (
        SELECT pgdep._most_bits() / sum(levels) FROM unnest(fields)));
    bytes CONSTANT int := 8 * ceil(total / ceil(total / most_rows));
BEGIN
    RETURN (SELECT pgdep._vector_sum(pgdep._chunk_counts(
                ARRAY(SELECT substr(strings[generate_subscripts(strings, 1)], start, bytes)),
                fields, tasks, length))
            FROM generate_series(1, 8 * total::int, bytes) AS start);
END
$$;

-- A pass's vector for the rows in a stretch, or else for all.
CREATE FUNCTION pgdep._counts_from_source(
    request pgdep._request, codings pgdep._coding[], pass pgdep._pass, stretch pgdep._stretch,
    OUT counts bigint[]
) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    fields CONSTANT pgdep._field[] := pgdep._fields(codings, pass.places);
BEGIN
    EXECUTE format(
        'SELECT pgdep._vector_sum(pgdep._counts_of(chunk, $2, $3)) FROM (%s) AS chunks',
        pgdep._chunks_query(request, codings, fields, 'string_agg(int8send(w#), '''')',
                            3 * pgdep._least_bitmap_rows(), stretch))
        INTO counts USING codings, fields, pass.tasks;
END
$$;

CREATE FUNCTION pgdep._counts_from_memory(
    words pgdep._word[], all_fields pgdep._field[], pass pgdep._pass
) RETURNS bigint[]
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    fields CONSTANT pgdep._field[] := ARRAY(
        SELECT CASE WHEN place = ANY (pass.places) THEN all_fields[place] END
        FROM generate_subscripts(all_fields, 1) AS place);
    strings bytea[];
    mask bigint;
BEGIN
    FOR number IN 1 .. (SELECT max(word) FROM unnest(fields)) LOOP
        -- The bits above the fields in use must be clear.
        mask := ~ (-1::bigint << coalesce(pgdep._bits_in_use(fields, number), 0));
        strings[number] := (SELECT string_agg(int8send(one & mask), '')
                            FROM (SELECT unnest(words[number].by_row)) AS coded (one));
    END LOOP;
    RETURN pgdep._counts_of(strings, fields, pass.tasks);
END
$$;

-- Has processes count a pass, each in some stretches of the table. Returns smaller passes, which
-- hold their counts and have only to be measured.
CREATE FUNCTION pgdep._counted_in_stretches(work pgdep._work, pass pgdep._pass, share float8)
RETURNS pgdep._pass[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    fields CONSTANT pgdep._field[] := pgdep._fields(work.codings, pass.places);
    lengths CONSTANT int[] :=
        ARRAY(SELECT pgdep._task_length(fields, task) FROM unnest(pass.tasks) AS task);
    all_cells CONSTANT int := (SELECT sum(length) FROM unnest(lengths) AS length);
    -- Each stretch plans its own query, and its vector is held until all are added.
    seconds_a_stretch CONSTANT float8 := 0.15;
    processes CONSTANT int := pgdep._processes(work.request);
    stretches CONSTANT pgdep._stretch[] := pgdep._bitmap_stretches(work.request, all_cells, least(
        24, processes * ceil(pass.cost / processes / seconds_a_stretch)::int,
        greatest(2, pgdep._most_pass_bytes() / 24 / all_cells)));
    batches CONSTANT int := least(48, ceil(sqrt(cardinality(lengths)) / 6));
    counts bigint[];
BEGIN
    work.passes := ARRAY[pass];
    SELECT pgdep._vector_sum(vector) INTO counts
    FROM pgdep._read_all(work.request, ARRAY(
        SELECT format('SELECT pgdep._counts_from_source('
                      '$1[1].request, $1[1].codings, $1[1].passes[1], %L)', unnest(stretches))),
        'vector bigint[]', pass.cost, share, ARRAY[work]) AS vectors (vector bigint[]);
    RETURN ARRAY(
        SELECT ROW(pass.method, pass.tasks[min(turn):max(turn)], pass.places, pass.rows_in, 0,
                   pass.measuring_cost / batches, 0, pass.cells,
                   counts[min(upto - length) + 1:max(upto)])::pgdep._pass
        FROM (SELECT *, sum(length) OVER in_turn AS upto, ntile(batches) OVER in_turn AS batch
              FROM unnest(lengths) WITH ORDINALITY AS tasks (length, turn)
              WINDOW in_turn AS (ORDER BY turn)) AS placed
        GROUP BY batch);
END
$$;
