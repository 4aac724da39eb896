-- Feeds chunks of rows to the bitmaps: from memory, or from the source.

-- The rows of a chunk, whose bitmaps stay within _most_bits().
CREATE FUNCTION pgdep._bitmap_chunk_rows(fields pgdep._field[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT least(pgdep._bitmap_rows(), pgdep._most_bits() / sum(levels))::int FROM unnest(fields)
$$;

CREATE FUNCTION pgdep._bitmap_stretches(request pgdep._request, fields pgdep._field[], most int)
RETURNS pgdep._stretch[]
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT pgdep._stretches(request, rows, 10 * rows, most)
    FROM pgdep._bitmap_chunk_rows(fields) AS rows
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
        'SELECT pgdep._vector_sum(pgdep._chunk_counts(chunk, $2, $3, $4)) FROM (%s) AS chunks',
        pgdep._chunks_query(request, codings, fields, 'string_agg(int8send(w#), '''')',
                            pgdep._bitmap_chunk_rows(fields), stretch))
        INTO counts USING codings, fields, pass.tasks, pgdep._vector_length(fields, pass.tasks);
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
    rows CONSTANT int := pgdep._bitmap_chunk_rows(fields);
    length CONSTANT int := pgdep._vector_length(fields, pass.tasks);
    -- The bits above the fields in use must be clear.
    masks CONSTANT bigint[] := ARRAY(
        SELECT ~ (-1::bigint << coalesce(pgdep._bits_in_use(fields, number), 0))
        FROM generate_series(1, (SELECT max(word) FROM unnest(fields))) AS number);
BEGIN
    RETURN (
        SELECT pgdep._vector_sum(pgdep._chunk_counts(ARRAY(
            SELECT (SELECT string_agg(int8send(one & mask), '')
                    FROM (SELECT unnest(words[number].by_row[start:start + rows - 1]))
                        AS coded (one))
            FROM unnest(masks) WITH ORDINALITY AS used (mask, number)), fields, pass.tasks, length))
        FROM generate_series(1, cardinality(words[1].by_row), rows) AS start);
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
    -- The vectors of all stretches are held until they are added.
    most_stretches CONSTANT int := (
        SELECT least(24, greatest(2, pgdep._most_pass_bytes() / 16 / sum(length)))
        FROM unnest(lengths) AS length);
    batches CONSTANT int := least(48, ceil(sqrt(cardinality(lengths)) / 6));
    counts bigint[];
BEGIN
    work.passes := ARRAY[pass];
    SELECT pgdep._vector_sum(vector) INTO counts
    FROM pgdep._read_all(work.request, ARRAY(
        SELECT format('SELECT pgdep._counts_from_source('
                      '$1[1].request, $1[1].codings, $1[1].passes[1], %L)',
                      unnest(pgdep._bitmap_stretches(work.request, fields, most_stretches)))),
        'vector bigint[]', pass.cost, share, ARRAY[work]) AS vectors (vector bigint[]);
    RETURN ARRAY(
        SELECT ROW(pass.method, pass.tasks[min(turn):max(turn)], pass.places, pass.rows_in, 0,
                   pass.measuring_cost / batches, counts[min(upto - length) + 1:max(upto)]
               )::pgdep._pass
        FROM (SELECT *, sum(length) OVER in_turn AS upto, ntile(batches) OVER in_turn AS batch
              FROM unnest(lengths) WITH ORDINALITY AS tasks (length, turn)
              WINDOW in_turn AS (ORDER BY turn)) AS placed
        GROUP BY batch);
END
$$;
