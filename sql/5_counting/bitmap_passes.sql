-- Writes the queries that feed chunks of rows to the bitmaps, and reads count tables from the sum.

-- The layout for some pairs, whose columns are among these fields.
CREATE FUNCTION pgdep._bitmap_layout_of(
    fields pgdep._field[], firsts int[], seconds int[], OUT layout pgdep._bitmap_layout
) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT array_agg(field), array_agg((field).levels), array_agg(totals_after),
           1 + sum((field).levels), firsts, seconds, 0
    INTO layout
    FROM (SELECT field, 1 + sum((field).levels) OVER (ORDER BY place) - (field).levels
          FROM generate_subscripts(fields, 1) AS place, LATERAL (
              SELECT CASE WHEN place IN (SELECT unnest(firsts || seconds)) THEN fields[place] END
          ) AS used (field)) AS placed (field, totals_after);
    layout.size := layout.totals_end + (SELECT sum((layout.levels[a] - 1) * (layout.levels[b] - 1))
                                        FROM unnest(firsts, seconds) AS pairs (a, b));
END
$$;

-- The layout for some pairs; the query for the words of each row; and the aggregate that joins
-- rows of those words into strings.
CREATE FUNCTION pgdep._bitmap_reading(
    request pgdep._request, codings pgdep._coding[], firsts int[], seconds int[],
    OUT layout pgdep._bitmap_layout, OUT rows_query text, OUT strings text
) LANGUAGE sql STABLE AS $$
    SELECT pgdep._bitmap_layout_of(fields, firsts, seconds),
           format('SELECT %s %s', pgdep._word_list(words), pgdep._rows_from(request)),
           format('ARRAY[%s]', pgdep._each('string_agg(int8send(w#), '''')', cardinality(words)))
    FROM pgdep._packing(codings, firsts || seconds)
$$;

-- A chunk's bitmaps stay within 32 MB.
CREATE FUNCTION pgdep._bitmap_rows(layout pgdep._bitmap_layout) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT least(pgdep._chunk_rows(), 2 ^ 28 / layout.totals_end)::int
$$;

-- Queries whose vectors add up to the counts. A source without pages has only one.
CREATE FUNCTION pgdep._bitmap_queries(
    request pgdep._request, layout pgdep._bitmap_layout, rows_query text, strings text
) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(format(
        'SELECT pgdep._vector_sum(pgdep._chunk_counts(chunk, %L)) FROM %s', layout, chunks))
    FROM unnest(pgdep._chunks(request, rows_query, strings, pgdep._bitmap_rows(layout),
                              10 * pgdep._bitmap_rows(layout), most_items => 24)) AS chunks
$$;

-- The vector of one of several equal parts of long strings.
CREATE FUNCTION pgdep._part_counts(
    strings bytea[], layout pgdep._bitmap_layout, part int, parts int
) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    bytes CONSTANT int := 8 * pgdep._bitmap_rows(layout);
BEGIN
    RETURN (SELECT pgdep._vector_sum(pgdep._chunk_counts(ARRAY(
                SELECT substr(strings[generate_subscripts(strings, 1)], start, bytes)), layout))
            FROM generate_series(1 + (part - 1) * bytes, length(strings[1]), parts * bytes)
                AS start);
END
$$;

-- The counts of a source that cannot be split. It is read in long strings, which workers share.
CREATE FUNCTION pgdep._relayed_counts(
    request pgdep._request, layout pgdep._bitmap_layout, rows_query text, strings text,
    seconds float8
) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    words CONSTANT int := (SELECT max(word) FROM unnest(layout.fields));
    in_memory CONSTANT pgdep._request := pgdep._in_memory(request);
    queries text[];
BEGIN
    queries := ARRAY(
        SELECT format('SELECT pgdep._part_counts($1, %L, %s, %s)', layout, part, parts)
        FROM pgdep._processes(in_memory) AS parts, generate_series(1, parts) AS part);
    RETURN (
        SELECT pgdep._vector_sum(vector)
        FROM pgdep._read(request, 'SELECT chunk FROM ' || pgdep._chunks_of(
                 rows_query, strings, pgdep._most_shared_words() / 2 / words))
                 AS read (long bytea[]),
             pgdep._read_all(in_memory, queries, 'vector bigint[]', seconds, 0, long)
                 AS vectors (vector bigint[]));
END
$$;

-- Whole count tables for the pairs of a layout, from its vector.
CREATE FUNCTION pgdep._bitmap_tables(layout pgdep._bitmap_layout, counts bigint[])
RETURNS SETOF pgdep._coded_table
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    levels CONSTANT int[] := layout.levels;
    totals_after CONSTANT int[] := layout.totals_after;
    firsts CONSTANT int[] := layout.firsts;
    seconds CONSTANT int[] := layout.seconds;
    is_whole boolean[];
    at int := layout.totals_end;
    height int;
    width int;
    -- What is left of the totals, which ends up in the first row and the first column.
    x_left bigint;
    y_left bigint[];
    xs int[];
    ys int[];
    ns bigint[];
    n bigint;
BEGIN
    is_whole := ARRAY(
        SELECT counts[1] = (SELECT sum(total) FROM unnest(
            counts[totals_after[place] + 1:totals_after[place] + levels[place]]) AS total)
        FROM generate_series(1, cardinality(levels)) AS place);
    FOR pair IN 1 .. cardinality(firsts) LOOP
        height := levels[firsts[pair]];
        width := levels[seconds[pair]];
        y_left := counts[totals_after[seconds[pair]] + 1:totals_after[seconds[pair]] + width];
        xs := '{}';
        ys := '{}';
        ns := '{}';
        FOR x IN REVERSE height .. 1 LOOP
            x_left := counts[totals_after[firsts[pair]] + x];
            FOR y IN REVERSE width .. 1 LOOP
                n := CASE WHEN y = 1 THEN x_left WHEN x = 1 THEN y_left[y]
                          ELSE counts[at + (x - 2) * (width - 1) + y - 1] END;
                CONTINUE WHEN n = 0;
                x_left := x_left - n;
                y_left[y] := y_left[y] - n;
                xs := xs || x;
                ys := ys || y;
                ns := ns || n;
            END LOOP;
        END LOOP;
        at := at + (height - 1) * (width - 1);
        IF counts[1] > 0 AND is_whole[firsts[pair]] AND is_whole[seconds[pair]] THEN
            RETURN NEXT ROW(firsts[pair], seconds[pair], NULL::int[], xs, ys, ns);
        END IF;
    END LOOP;
END
$$;

-- The queries that measure a pass's pairs. A pass of several chunks is counted here first.
CREATE FUNCTION pgdep._count_by_bitmaps(
    request pgdep._request, codings pgdep._coding[], legends pgdep._legend[],
    pass pgdep._pass, kept_cells int, share float8
) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tables CONSTANT text := 'SELECT * FROM pgdep._bitmap_tables(%L, (%s))';
    reading CONSTANT record := pgdep._bitmap_reading(request, codings, pass.firsts, pass.seconds);
    layout pgdep._bitmap_layout := reading.layout;
    counting CONSTANT text[] :=
        pgdep._bitmap_queries(request, layout, reading.rows_query, reading.strings);
    head CONSTANT int := layout.totals_end;
    batches CONSTANT int := least(48, ceil(sqrt(cardinality(pass.firsts)) / 6));
    counts bigint[];
    batch record;
    at int := head;
    measuring text[] := ARRAY[]::text[];
BEGIN
    IF cardinality(counting) = 1 AND request.estimated_rows <= pgdep._chunk_rows() THEN
        PERFORM pgdep._progress(share);
        RETURN ARRAY[pgdep._measuring_query(request, legends, pass.firsts || pass.seconds,
                                            format(tables, layout, counting[1]), NULL, kept_cells)];
    ELSIF cardinality(counting) = 1 THEN
        counts := pgdep._relayed_counts(
            request, layout, reading.rows_query, reading.strings, pass.cost);
        PERFORM pgdep._progress(share);
    ELSE
        SELECT pgdep._vector_sum(vector) INTO counts
        FROM pgdep._read_all(request, counting, 'vector bigint[]', pass.cost, share)
            AS vectors (vector bigint[]);
    END IF;

    FOR batch IN
        SELECT array_agg(a) AS firsts, array_agg(b) AS seconds,
               sum((layout.levels[a] - 1) * (layout.levels[b] - 1))::int AS cells
        FROM (SELECT *, ntile(batches) OVER (ORDER BY place) AS number
              FROM unnest(pass.firsts, pass.seconds) WITH ORDINALITY AS pairs (a, b, place)
        ) AS numbered
        WHERE counts IS NOT NULL GROUP BY number ORDER BY number
    LOOP
        layout.firsts := batch.firsts;
        layout.seconds := batch.seconds;
        measuring := measuring || pgdep._measuring_query(
            request, legends, batch.firsts || batch.seconds,
            format(tables, layout, quote_literal(counts[:head] || counts[at + 1:at + batch.cells])),
            NULL, kept_cells);
        at := at + batch.cells;
    END LOOP;
    RETURN measuring;
END
$$;
