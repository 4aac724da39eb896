-- Counts many pairs of few-level columns in one pass. Each chunk of rows becomes a bitmap for every
-- level, and a cell is the number of bits that two bitmaps share.
--
-- The counts are one vector: the rows; every column's totals; then every pair's cells, less those
-- of each column's first level, which follow from the totals.

CREATE FUNCTION pgdep._code_bits(levels int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT length(ltrim(levels::bit(32)::text, '0'))
$$;

-- Turns strings of 64-bit words, one word a row, into 64 bit planes each, lowest bit first.
-- Rows are padded with zeros to a multiple of 64, and reordered alike in every plane.
CREATE FUNCTION pgdep._bit_planes(strings bytea[]) RETURNS varbit[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    words CONSTANT int := (length(strings[1]) + 511) / 512;
    planes varbit[];
    string bytea;
    last int := 0;
    distance int;
    pattern text;
    mask varbit;
    swapped varbit;
BEGIN
    FOREACH string IN ARRAY strings LOOP
        string := string || decode(repeat('00', 512 * words - length(string)), 'hex');
        FOR piece IN 0 .. 63 LOOP
            planes[last + 64 - piece] :=
                ('x' || encode(substr(string, 8 * words * piece + 1, 8 * words), 'hex'))::varbit;
        END LOOP;
        last := last + 64;
    END LOOP;
    -- A butterfly transposition: each round swaps one bit of the piece's number with the same
    -- bit of the place in a word.
    FOR distance, pattern IN
        VALUES (32, '00000000ffffffff'), (16, '0000ffff0000ffff'), (8, '00ff00ff00ff00ff'),
               (4, '0f0f0f0f0f0f0f0f'), (2, '3333333333333333'), (1, '5555555555555555')
    LOOP
        mask := ('x' || repeat(pattern, words))::varbit;
        FOR high IN 1 .. last LOOP
            CONTINUE WHEN (high - 1) & distance = 0;
            swapped := (planes[high] # (planes[high - distance] >> distance)) & mask;
            planes[high] := planes[high] # swapped;
            planes[high - distance] := planes[high - distance] # (swapped << distance);
        END LOOP;
    END LOOP;
    RETURN planes;
END
$$;

-- Where each column's bits, totals and pairs are. Arrays by column have NULL for those unused.
CREATE TYPE pgdep._bitmap_layout AS (
    levels int[], lowest_planes int[], totals_after int[], firsts int[], seconds int[], size int
);

CREATE FUNCTION pgdep._chunk_counts(strings bytea[], layout pgdep._bitmap_layout) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    levels CONSTANT int[] := layout.levels;
    totals_after CONSTANT int[] := layout.totals_after;
    firsts CONSTANT int[] := layout.firsts;
    seconds CONSTANT int[] := layout.seconds;
    counts bigint[] := array_fill(0::bigint, ARRAY[layout.size]);
    planes varbit[];
    bitmaps varbit[];
    plane varbit;
    bitmap varbit;
    zero int;
    x_zero int;
    at int;
BEGIN
    IF strings[1] IS NULL THEN
        RETURN counts;
    END IF;
    planes := pgdep._bit_planes(strings);
    counts[1] := length(strings[1]) / 8;
    FOR place IN 1 .. cardinality(levels) LOOP
        CONTINUE WHEN levels[place] IS NULL;
        -- From the highest bit down, each bitmap splits in two. That of code 0 borrows the slot
        -- before the column's own.
        zero := totals_after[place];
        plane := bitmaps[zero];
        bitmaps[zero] := planes[1] | ~ planes[1];
        FOR bit IN REVERSE pgdep._code_bits(levels[place]) - 1 .. 0 LOOP
            FOR code IN 0 .. levels[place] BY 2 << bit LOOP
                bitmap := bitmaps[zero + code] & planes[layout.lowest_planes[place] + bit];
                bitmaps[zero + code] := bitmaps[zero + code] # bitmap;
                IF code + (1 << bit) <= levels[place] THEN
                    bitmaps[zero + code + (1 << bit)] := bitmap;
                END IF;
            END LOOP;
        END LOOP;
        bitmaps[zero] := plane;
        at := zero + levels[place];
        FOR level IN zero + 1 .. at LOOP
            counts[level] := bit_count(bitmaps[level]);
        END LOOP;
    END LOOP;

    FOR pair IN 1 .. cardinality(firsts) LOOP
        zero := totals_after[seconds[pair]];
        x_zero := totals_after[firsts[pair]];
        FOR x IN x_zero + 2 .. x_zero + levels[firsts[pair]] LOOP
            IF counts[x] > 0 THEN
                bitmap := bitmaps[x];
                FOR y IN 2 .. levels[seconds[pair]] LOOP
                    CONTINUE WHEN counts[zero + y] = 0;
                    counts[at + y - 1] := bit_count(bitmap & bitmaps[zero + y]);
                END LOOP;
            END IF;
            at := at + levels[seconds[pair]] - 1;
        END LOOP;
    END LOOP;
    RETURN counts;
END
$$;

CREATE FUNCTION pgdep._added_vectors(a bigint[], b bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN ARRAY(SELECT unnest(a) + unnest(b));
END
$$;

CREATE AGGREGATE pgdep._vector_sum(bigint[]) (
    SFUNC = pgdep._added_vectors, STYPE = bigint[], PARALLEL = SAFE
);

-- The layout for some pairs, and SQL for the words into which a row's codes are packed.
CREATE FUNCTION pgdep._packing(
    codings pgdep._coding[], firsts int[], seconds int[],
    OUT layout pgdep._bitmap_layout, OUT words text[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    place int;
    bits int;
    word int := 1;
    used int := 0;
BEGIN
    layout := ROW(
        array_fill(NULL::int, ARRAY[cardinality(codings)]), NULL, NULL, firsts, seconds, 1);
    FOR place IN SELECT DISTINCT unnest(firsts || seconds) ORDER BY 1 LOOP
        layout.levels[place] := (codings[place]).levels;
        bits := pgdep._code_bits(layout.levels[place]);
        -- The sign bit stays clear.
        IF used + bits > 63 THEN
            word := word + 1;
            used := 0;
        END IF;
        words[word] := concat_ws(' | ', words[word],
                                 pgdep._code(codings[place], 'bigint', 1::bigint << used));
        layout.lowest_planes[place] := 64 * (word - 1) + used + 1;
        layout.totals_after[place] := layout.size;
        layout.size := layout.size + layout.levels[place];
        used := used + bits;
    END LOOP;
    layout.size := layout.size + (SELECT sum((layout.levels[a] - 1) * (layout.levels[b] - 1))
                                  FROM unnest(firsts, seconds) AS pairs (a, b));
END
$$;

-- Queries whose vectors add up to the counts.
CREATE FUNCTION pgdep._bitmap_queries(
    request pgdep._request, layout pgdep._bitmap_layout, words text[]
) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- A chunk's bitmaps should stay in the processor's cache, and within 32 MB.
    chunk_rows CONSTANT int := least(
        32768, 2 ^ 28 / (SELECT sum(levels) FROM unnest(layout.levels) AS levels));
    summed CONSTANT text := format(
        'SELECT pgdep._vector_sum(pgdep._chunk_counts(strings, %L)) FROM ', layout);
    most_queries CONSTANT int := 24;
    strings text;
    outputs text;
    pages record;
    chunk_pages bigint;
    chunks bigint;
    queries int;
BEGIN
    SELECT format('ARRAY[%s]', string_agg(format('string_agg(int8send(w%s), '''')', number), ', ')),
           string_agg(format('%s AS w%s', word, number), ', ')
    INTO strings, outputs FROM unnest(words) WITH ORDINALITY AS listed (word, number);
    SELECT max(size) AS longest, sum(size) AS total, bool_and(amname = 'heap') AS are_heaps
    INTO pages
    FROM (SELECT pg_relation_size(part) / current_setting('block_size')::int AS size, amname
          FROM pgdep._parts(request.source) JOIN pg_class ON oid = part
          JOIN pg_am ON pg_am.oid = relam WHERE request.has_ctid) AS parts;

    IF (pages.are_heaps AND pages.total > 0) IS NOT TRUE THEN
        RETURN ARRAY[summed || format(
            $sql$(SELECT %s FROM (SELECT *, row_number() OVER () / %s AS chunk
                                  FROM (SELECT %s %s OFFSET 0) AS coded) AS numbered
                  GROUP BY chunk) AS chunks (strings)$sql$,
            strings, chunk_rows, outputs, request.rows_from)];
    END IF;

    -- A range of pages applies to every partition. It is capped, should the estimate be low.
    chunk_pages := greatest(1, pages.longest * least(
        chunk_rows / request.estimated_rows, chunk_rows / 16.0 / pages.total));
    chunks := ceil(pages.longest::float8 / chunk_pages);
    queries := least(most_queries, chunks);
    RETURN ARRAY(
        SELECT summed || format(
            $sql$generate_series(%s, %s, %s) AS "pgdep page", LATERAL (
                     SELECT %s FROM (
                         SELECT %s %s AND ctid >= format('(%%s,0)', "pgdep page")::tid
                                      AND ctid < format('(%%s,0)', "pgdep page" + %3$s)::tid
                     ) AS coded) AS chunks (strings)$sql$,
            chunks * (query - 1) / queries * chunk_pages,
            chunks * query / queries * chunk_pages - 1, chunk_pages, strings, outputs, request.rows_from)
        FROM generate_series(1, queries) AS query);
END
$$;

-- Whole count tables for some pairs of a layout, from the vector's head and their run of its cells.
CREATE FUNCTION pgdep._bitmap_tables(layout pgdep._bitmap_layout, totals bigint[], cells bigint[])
RETURNS SETOF pgdep._coded_table
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    levels CONSTANT int[] := layout.levels;
    totals_after CONSTANT int[] := layout.totals_after;
    firsts CONSTANT int[] := layout.firsts;
    seconds CONSTANT int[] := layout.seconds;
    is_whole boolean[];
    at int := 0;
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
        SELECT totals[1] = (SELECT sum(total) FROM unnest(
            totals[totals_after[place] + 1:totals_after[place] + levels[place]]) AS total)
        FROM generate_series(1, cardinality(levels)) AS place);
    FOR pair IN 1 .. cardinality(firsts) LOOP
        height := levels[firsts[pair]];
        width := levels[seconds[pair]];
        y_left := totals[totals_after[seconds[pair]] + 1:totals_after[seconds[pair]] + width];
        xs := '{}';
        ys := '{}';
        ns := '{}';
        FOR x IN REVERSE height .. 1 LOOP
            x_left := totals[totals_after[firsts[pair]] + x];
            FOR y IN REVERSE width .. 1 LOOP
                n := CASE WHEN y = 1 THEN x_left WHEN x = 1 THEN y_left[y]
                          ELSE cells[at + (x - 2) * (width - 1) + y - 1] END;
                CONTINUE WHEN n = 0;
                x_left := x_left - n;
                y_left[y] := y_left[y] - n;
                xs := xs || x;
                ys := ys || y;
                ns := ns || n;
            END LOOP;
        END LOOP;
        at := at + (height - 1) * (width - 1);
        IF totals[1] > 0 AND is_whole[firsts[pair]] AND is_whole[seconds[pair]] THEN
            RETURN NEXT ROW(firsts[pair], seconds[pair], NULL::int[], xs, ys, ns);
        END IF;
    END LOOP;
END
$$;

-- Counts some pairs, and returns the queries that measure them.
CREATE FUNCTION pgdep._count_by_bitmaps(
    request pgdep._request, codings pgdep._coding[], legends pgdep._legend[],
    firsts int[], seconds int[], kept_cells int, cost float8, share float8
) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    packing CONSTANT record := pgdep._packing(codings, firsts, seconds);
    layout pgdep._bitmap_layout := packing.layout;
    counting CONSTANT text[] := pgdep._bitmap_queries(request, layout, packing.words);
    head CONSTANT int := 1 + (SELECT sum(levels) FROM unnest(layout.levels) AS levels);
    batches CONSTANT int := least(48, ceil(sqrt(cardinality(firsts)) / 6));
    counts bigint[];
    batch record;
    at int := head;
    measuring text[] := ARRAY[]::text[];
BEGIN
    SELECT pgdep._vector_sum(vector) INTO counts
    FROM pgdep._read_all(request, counting, 'vector bigint[]', cost, share)
        AS vectors (vector bigint[]);
    FOR batch IN
        SELECT array_agg(a) AS firsts, array_agg(b) AS seconds,
               sum((layout.levels[a] - 1) * (layout.levels[b] - 1))::int AS cells
        FROM (SELECT *, ntile(batches) OVER (ORDER BY place) AS number
              FROM unnest(firsts, seconds) WITH ORDINALITY AS pairs (a, b, place)) AS numbered
        WHERE counts IS NOT NULL GROUP BY number ORDER BY number
    LOOP
        layout.firsts := batch.firsts;
        layout.seconds := batch.seconds;
        measuring := measuring || format(
            'SELECT pgdep._measured_tables(%L, %s, ARRAY(SELECT pgdep._bitmap_tables(%L, %L, %L)), '
            'NULL, %s)', request, pgdep._legends_literal(legends, batch.firsts || batch.seconds),
            layout, counts[:head], counts[at + 1:at + batch.cells], kept_cells);
        at := at + batch.cells;
    END LOOP;
    RETURN measuring;
END
$$;
