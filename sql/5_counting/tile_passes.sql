-- Reads rows into words for tiles: once for all of them if the rows are few, or else for each.

-- SQL for the stratum of the given columns' codes, and the first number that involves a NULL.
CREATE FUNCTION pgdep._stratum_code(
    codings pgdep._coding[], given int[], OUT code text, OUT z_null int
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    place int;
    strata int := 1;
    number text := '1';
    null_tests text;
BEGIN
    FOREACH place IN ARRAY given LOOP
        number := format('%s + %s * (c%s - 1)', number, strata, place);
        strata := strata * (codings[place]).levels;
        IF pgdep._null_code(codings[place]) IS NOT NULL THEN
            null_tests := concat_ws(
                ' OR ', null_tests, format('c%s = %s', place, pgdep._null_code(codings[place])));
        END IF;
    END LOOP;
    IF null_tests IS NOT NULL THEN
        number := format('%s + %s * (%s)::int', number, strata, null_tests);
        z_null := strata + 1;
    END IF;
    code := format('CASE WHEN 0 IN (c%s) THEN 0 ELSE %s END',
                   array_to_string(given, ', c'), number);
END
$$;

-- Up to `most_items` FROM items for chunks of words, with the columns at some places. The words are
-- the packed codes, then one each for the ranked columns, the stratum and the weight.
-- cut_by is NULL, or a ranked column whose levels are to stay within one chunk.
CREATE FUNCTION pgdep._tile_reading(
    request pgdep._request, codings pgdep._coding[], places int[], given int[], most_items int,
    cut_by int, OUT layout pgdep._tile_layout, OUT chunks text[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    packing CONSTANT record := pgdep._packing(codings, places);
    -- What is read from a row, and the words that are made of that.
    outputs text[] := array_remove(ARRAY[pgdep._word_list(packing.words)], NULL);
    words text[] := ARRAY(SELECT 'w' || generate_series(1, cardinality(packing.words)));
    place int;
    has_ranks boolean := false;
    rows_query text;
    arrays text;
    chunk_rows int;
BEGIN
    layout.fields := packing.fields;
    FOR place IN SELECT DISTINCT unnest(places) LOOP
        CONTINUE WHEN codings[place].state IS DISTINCT FROM 'ranked';
        has_ranks := true;
        outputs := outputs || format('%s AS c%s', codings[place].source.level, place);
        words := words || pgdep._rank_code(request, codings[place].source, 'c' || place);
        layout.fields[place] := ROW(
            cardinality(words), 0, pgdep._code_bits(pgdep._ranked_null()), NULL::int);
    END LOOP;
    IF given <> '{}' THEN
        FOREACH place IN ARRAY given LOOP
            outputs := outputs || format('%s AS c%s', pgdep._code(codings[place]), place);
        END LOOP;
        words := words || (pgdep._stratum_code(codings, given)).code;
        layout.stratum_word := cardinality(words);
    END IF;
    IF request.weight IS NOT NULL THEN
        outputs := outputs || (pgdep._row_weight(request) || ' AS weight');
        words := words || 'weight'::text;
        layout.weight_word := cardinality(words);
    END IF;

    rows_query := format(
        'SELECT %s %s', array_to_string(outputs, ', '), pgdep._rows_from(request));
    chunk_rows := least(pgdep._tile_rows(), 2 * pgdep._tile_rows() / cardinality(words));
    IF has_ranks THEN
        -- Ranks are over all rows, so these cannot be read a range of pages at a time.
        rows_query := format(
            'SELECT %s%s FROM (%s OFFSET 0) AS read', pgdep._word_list(words),
            CASE WHEN cut_by IS NOT NULL THEN format(', %s AS run', pgdep._run_of_levels(
                codings[cut_by].source, 'c' || cut_by, chunk_rows / 6)) END, rows_query);
        words := ARRAY(SELECT 'w' || generate_series(1, cardinality(words)));
    END IF;
    arrays := (SELECT format('ARRAY[%s]::pgdep._word[]',
                             string_agg(format('ROW(array_agg(%s))', word), ', '))
               FROM unnest(words) AS word);
    chunks := CASE
        WHEN cut_by IS NOT NULL THEN ARRAY[pgdep._chunks_by_run(rows_query, arrays)]
        WHEN has_ranks THEN ARRAY[pgdep._chunks_of(rows_query, arrays, chunk_rows)]
        ELSE pgdep._chunks(
            request, rows_query, arrays,
            least(chunk_rows, greatest(1e4, ceil(request.estimated_rows / most_items)))::int,
            chunk_rows, most_items) END;
END
$$;

CREATE AGGREGATE pgdep._concatenated(anycompatiblearray) (
    SFUNC = array_cat, STYPE = anycompatiblearray
);

-- The query for the _coded_table rows of a tile that reads the rows itself. If its one anchor is
-- ranked, chunks share no cells but those of singles, and their tables need only be joined.
CREATE FUNCTION pgdep._tile_query(
    request pgdep._request, codings pgdep._coding[], pass pgdep._pass, given int[]
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        SELECT min((part).first), min((part).second),
               pgdep._concatenated((part).z), pgdep._concatenated((part).x),
               pgdep._concatenated((part).y), pgdep._concatenated((part).n)
        FROM (SELECT turn, pgdep._table_sum(counted) AS part
              FROM (SELECT tables.*, %s AS sharing
                    FROM %s, pgdep._tile_tables(chunk, %L, %L) AS tables
                    ORDER BY turn, sharing) AS by_chunk
              GROUP BY turn, sharing ORDER BY turn) AS parts
        GROUP BY turn ORDER BY turn
        $sql$, CASE WHEN cut_by IS NULL THEN '0' ELSE 'greatest(run, -1)' END, chunks[1],
        layout, pass)
    FROM (SELECT CASE WHEN pass.anchors[1] = ALL (pass.anchors)
                           AND (codings[pass.anchors[1]]).state = 'ranked' THEN pass.anchors[1] END
    ) AS anchor (cut_by),
    pgdep._tile_reading(request, codings, pass.firsts || pass.seconds, given, 1, cut_by)
$$;

-- All rows as words, with the columns at some places, if any. Rows that are far more than estimated
-- overflow: they are read, but only their number is returned.
CREATE FUNCTION pgdep._shared_rows(
    request pgdep._request, codings pgdep._coding[], places int[], given int[],
    OUT layout pgdep._tile_layout, OUT words pgdep._word[], OUT total bigint, OUT overflows boolean
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_rows CONSTANT float8 := 1.25 * request.estimated_rows + 10000;
    reading record;
BEGIN
    IF places = '{}' THEN
        RETURN;
    END IF;
    reading := pgdep._tile_reading(
        request, codings, places, given, 2 * pgdep._processes(request), NULL);
    layout := reading.layout;
    WITH chunks AS MATERIALIZED (
        SELECT chunk FROM pgdep._read_all(
            request, ARRAY(SELECT 'SELECT chunk FROM ' || unnest(reading.chunks)),
            'chunk pgdep._word[]', 7e-8 * request.estimated_rows * cardinality(places))
            AS read (chunk pgdep._word[])
    )
    SELECT rows, rows > most_rows, CASE WHEN rows <= most_rows THEN ARRAY(
        SELECT ROW((SELECT pgdep._concatenated(chunk[number].by_row) FROM chunks))::pgdep._word
        FROM generate_series(1, width) AS number) END
    INTO total, overflows, words
    FROM (SELECT sum(cardinality(chunk[1].by_row)), max(cardinality(chunk)) FROM chunks)
        AS sized (rows, width);
END
$$;
