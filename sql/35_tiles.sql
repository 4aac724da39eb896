-- Counts a tile of up to 31 pairs in one pass, with a grouping set for each. A pair's two codes
-- are joined into one integer, which hashes faster than the values.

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
    code := CASE WHEN given = '{}' THEN 'NULL::int'
                 ELSE format('CASE WHEN 0 IN (c%s) THEN 0 ELSE %s END',
                             array_to_string(given, ', c'), number) END;
END
$$;

-- By place, the _code of each column that some of these passes count in tiles.
CREATE FUNCTION pgdep._tile_codes(codings pgdep._coding[], passes pgdep._pass[], given int[])
RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    codes text[];
    place int;
BEGIN
    FOR place IN
        SELECT DISTINCT unnest(firsts || seconds || given) FROM unnest(passes)
        WHERE method = 'tiles'
    LOOP
        codes[place] := pgdep._code(codings[place], 'int');
    END LOOP;
    RETURN codes;
END
$$;

-- The query for a tile's cells: pair (a place in firsts), z if columns are given, key and n.
CREATE FUNCTION pgdep._tile_counts_query(
    request pgdep._request, codings pgdep._coding[], codes text[], pass pgdep._pass, given int[]
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    firsts CONSTANT int[] := pass.firsts;
    seconds CONSTANT int[] := pass.seconds;
    used CONSTANT int[] := ARRAY(SELECT DISTINCT unnest(firsts || seconds || given));
    keys CONSTANT text[] := ARRAY(SELECT 'k' || generate_series(1, cardinality(firsts)));
BEGIN
    RETURN format($sql$
        SELECT %1$s AS pair, %2$s coalesce(%3$s) AS key, %4$s AS n
        FROM (SELECT %5$s AS z, %6$s, weight
              FROM (SELECT %7$s, %8$s AS weight %9$s %10$s OFFSET 0) AS coded) AS joined
        GROUP BY %2$s GROUPING SETS (%3$s)
        $sql$,
        pgdep._grouping_set_number(keys), CASE WHEN given <> '{}' THEN 'z,' END,
        array_to_string(keys, ', '),
        CASE WHEN request.weight IS NULL THEN 'count(*)' ELSE 'sum(weight)::bigint' END,
        (pgdep._stratum_code(codings, given)).code,
        (SELECT string_agg(format('c%s << 15 | c%s AS %s', a, b, key), ', ')
         FROM unnest(firsts, seconds, keys) AS pairs (a, b, key)),
        (SELECT string_agg(format('%s AS c%s', codes[place], place), ', ')
         FROM unnest(used) AS place),
        pgdep._row_weight(request), request.rows_from,
        'ORDER BY ' || array_position(used, pass.sorted_by));
END
$$;

-- The query that counts and measures a tile.
CREATE FUNCTION pgdep._tile_query(
    request pgdep._request, codings pgdep._coding[], codes text[], legends pgdep._legend[],
    pass pgdep._pass, given int[], kept_cells int
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        SELECT pgdep._measured_tables(%L, %s, ARRAY(
            SELECT ROW((%L::int[])[pair], (%L::int[])[pair], %s, array_agg(key >> 15),
                       array_agg(key & 32767), array_agg(n))::pgdep._coded_table
            FROM (%s) AS cells GROUP BY pair), %L, %s)
        $sql$,
        request, pgdep._legends_literal(legends, pass.firsts || pass.seconds),
        pass.firsts, pass.seconds,
        CASE WHEN given = '{}' THEN 'NULL' ELSE 'array_agg(z)' END,
        pgdep._tile_counts_query(request, codings, codes, pass, given),
        (pgdep._stratum_code(codings, given)).z_null, kept_cells)
$$;
