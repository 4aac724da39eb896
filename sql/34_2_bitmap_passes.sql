-- Writes the queries that feed chunks of rows to the bitmaps, and reads count tables from the sum.

-- The layout for some pairs; a select list of the words into which a row's codes are packed; and
-- the aggregate that joins rows of those words into strings.
CREATE FUNCTION pgdep._packing(
    codings pgdep._coding[], firsts int[], seconds int[],
    OUT layout pgdep._bitmap_layout, OUT outputs text, OUT strings text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    words text[];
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
    SELECT string_agg(format('%s AS w%s', packed, number), ', '),
           format('ARRAY[%s]', string_agg(format('string_agg(int8send(w%s), '''')', number), ', '))
    INTO outputs, strings FROM unnest(words) WITH ORDINALITY AS listed (packed, number);
END
$$;

CREATE FUNCTION pgdep._totals_end(layout pgdep._bitmap_layout) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 1 + sum(levels)::int FROM unnest(layout.levels) AS levels
$$;

-- Queries whose vectors add up to the counts.
CREATE FUNCTION pgdep._bitmap_queries(
    request pgdep._request, layout pgdep._bitmap_layout, outputs text, strings text
) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- A chunk's bitmaps stay within 32 MB.
    chunk_rows CONSTANT int := least(pgdep._chunk_rows(), 2 ^ 28 / pgdep._totals_end(layout));
    summed CONSTANT text := format(
        'SELECT pgdep._vector_sum(pgdep._chunk_counts(strings, %L)) FROM ', layout);
    most_queries CONSTANT int := 24;
    pages record;
    chunk_pages bigint;
    chunks bigint;
    queries int;
BEGIN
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

    -- A range of pages applies to every partition. Pages count too, should the estimate be low.
    chunks := ceil(greatest(request.estimated_rows, 8 * pages.total) / chunk_rows);
    -- An even number keeps two workers busy to the end.
    chunks := least(pages.longest, CASE WHEN chunks > 1 THEN chunks + chunks % 2 ELSE 1 END);
    chunk_pages := ceil(pages.longest::float8 / chunks);
    queries := least(most_queries, chunks);
    RETURN ARRAY(
        SELECT summed || format(
            $sql$generate_series(%s, %s, %s) AS "pgdep page", LATERAL (
                     SELECT %s FROM (
                         SELECT %s %s AND ctid >= format('(%%s,0)', "pgdep page")::tid
                                      AND ctid < format('(%%s,0)', "pgdep page" + %3$s)::tid
                     ) AS coded) AS chunks (strings)$sql$,
            chunks * (query - 1) / queries * chunk_pages,
            chunks * query / queries * chunk_pages - 1, chunk_pages,
            strings, outputs, request.rows_from)
        FROM generate_series(1, queries) AS query);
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
    at int := pgdep._totals_end(layout);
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
    template CONSTANT text := 'SELECT pgdep._measured_tables(%L, %s, '
                              'ARRAY(SELECT pgdep._bitmap_tables(%L, (%s))), NULL, %s)';
    packing CONSTANT record := pgdep._packing(codings, pass.firsts, pass.seconds);
    layout pgdep._bitmap_layout := packing.layout;
    counting CONSTANT text[] :=
        pgdep._bitmap_queries(request, layout, packing.outputs, packing.strings);
    head CONSTANT int := pgdep._totals_end(layout);
    batches CONSTANT int := least(48, ceil(sqrt(cardinality(pass.firsts)) / 6));
    counts bigint[];
    batch record;
    at int := head;
    measuring text[] := ARRAY[]::text[];
BEGIN
    IF cardinality(counting) = 1 AND request.estimated_rows <= pgdep._chunk_rows() THEN
        PERFORM pgdep._progress(share);
        RETURN ARRAY[format(
            template, request, pgdep._legends_literal(legends, pass.firsts || pass.seconds),
            layout, counting[1], kept_cells)];
    END IF;

    SELECT pgdep._vector_sum(vector) INTO counts
    FROM pgdep._read_all(request, counting, 'vector bigint[]', pass.cost, share)
        AS vectors (vector bigint[]);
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
        measuring := measuring || format(
            template, request, pgdep._legends_literal(legends, batch.firsts || batch.seconds),
            layout, quote_literal(counts[:head] || counts[at + 1:at + batch.cells]), kept_cells);
        at := at + batch.cells;
    END LOOP;
    RETURN measuring;
END
$$;
