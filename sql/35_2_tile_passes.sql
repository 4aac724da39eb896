-- Writes the query that reads a tile's columns once, and counts all of its pairs.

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
            null_tests := concat_ws(' OR ', null_tests,
                                    format('c%s = %s', place, pgdep._null_code(codings[place])));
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

-- The query for a tile's _coded_table rows. Its words are the packed codes, then one each for the
-- ranked columns, the stratum and the weight.
CREATE FUNCTION pgdep._tile_query(
    request pgdep._request, codings pgdep._coding[], pass pgdep._pass, given int[]
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    places CONSTANT int[] := ARRAY(SELECT DISTINCT unnest(pass.firsts || pass.seconds));
    packing CONSTANT record := pgdep._packing(codings, places);
    tile pgdep._tile :=
        ROW(pass.firsts, pass.seconds, pass.anchors, pass.ways, packing.fields, NULL, NULL);
    -- What is read from a row, and the words that are made of that.
    outputs text[] := array_remove(ARRAY[pgdep._word_list(packing.words)], NULL);
    words text[] := ARRAY(SELECT 'w' || generate_series(1, cardinality(packing.words)));
    place int;
    has_ranks boolean := false;
    rows_query text;
    arrays text;
    chunk_rows int;
BEGIN
    FOREACH place IN ARRAY places LOOP
        CONTINUE WHEN codings[place].state <> 'ranked';
        has_ranks := true;
        outputs := outputs || format('%s AS c%s', codings[place].source.level, place);
        words := words || pgdep._rank_code(request, codings[place].source, 'c' || place);
        tile.fields[place] := ROW(
            cardinality(words), 0, pgdep._code_bits(pgdep._ranked_null()), NULL::int);
    END LOOP;
    IF given <> '{}' THEN
        FOREACH place IN ARRAY given LOOP
            outputs := outputs || format('%s AS c%s', pgdep._code(codings[place]), place);
        END LOOP;
        words := words || (pgdep._stratum_code(codings, given)).code;
        tile.stratum_word := cardinality(words);
    END IF;
    IF request.weight IS NOT NULL THEN
        outputs := outputs || (pgdep._row_weight(request) || ' AS weight');
        words := words || 'weight'::text;
        tile.weight_word := cardinality(words);
    END IF;

    rows_query := format('SELECT %s %s', array_to_string(outputs, ', '), request.rows_from);
    chunk_rows := least(pgdep._tile_rows(), 2 * pgdep._tile_rows() / cardinality(words));
    IF has_ranks THEN
        -- Ranks are over all rows, so these cannot be read a range of pages at a time.
        rows_query := format('SELECT %s FROM (%s OFFSET 0) AS read',
                             pgdep._word_list(words), rows_query);
        words := ARRAY(SELECT 'w' || generate_series(1, cardinality(words)));
    END IF;
    arrays := (SELECT format('ARRAY[%s]::pgdep._word[]',
                             string_agg(format('ROW(array_agg(%s))', word), ', '))
               FROM unnest(words) AS word);
    RETURN format($sql$
        SELECT (whole).*
        FROM (SELECT pgdep._table_sum(counted) AS whole
              FROM (SELECT tables.* FROM %s, pgdep._tile_tables(chunk, %L) AS tables
                    ORDER BY turn) AS parts
              GROUP BY turn ORDER BY turn) AS summed
        $sql$,
        CASE WHEN has_ranks THEN pgdep._chunks_of(rows_query, arrays, chunk_rows)
             ELSE (pgdep._chunks(request, rows_query, arrays, chunk_rows, chunk_rows, 1))[1] END,
        tile);
END
$$;
