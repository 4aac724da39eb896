-- Counts jobs of many cells, or of weighted rows, from a chunk whose words are in arrays. Besides
-- the chunk it holds one hash table, within work_mem, or one partner's bitmaps, of _most_bits().

-- Groups a chunk's rows by the codes of some given columns and of one or two others. Opens a cursor
-- on four arrays: the groups' strata, their two codes, and an aggregate of the word at value_word.
CREATE FUNCTION pgdep._grouped_words(
    words pgdep._word[], fields pgdep._field[], given int[], others int[], value_word int,
    aggregate text, OUT groups refcursor
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- The codes are joined into one key, since one integer hashes faster.
    key text;
    start int := 0;
    codes text[];
    stratum text := '1';
    used pgdep._word[];
    field pgdep._field;
    mask bigint;
    place int;
BEGIN
    FOREACH place IN ARRAY others || given LOOP
        field := fields[place];
        mask := (1::bigint << field.bits) - 1;
        used[field.word] := words[field.word];
        key := concat_ws(' | ', key, format(
            '(unnest($1[%s].by_row) %s %s & %s::bigint)', field.word,
            CASE WHEN field.shift < start THEN '<<' ELSE '>>' END, abs(field.shift - start),
            mask << start));
        codes := codes || format('(key >> %s & %s)::int', start, mask);
        IF cardinality(codes) > cardinality(others) THEN
            stratum := format('(%s - 1) * %s + %s',
                              stratum, field.levels, codes[cardinality(codes)]);
        END IF;
        start := start + field.bits;
    END LOOP;
    IF value_word IS NOT NULL THEN
        used[value_word] := words[value_word];
    END IF;
    OPEN groups NO SCROLL FOR EXECUTE pgdep._fill($sql$
        SELECT {{strata}}, array_agg({{first}}), array_agg({{last}}), array_agg(result)
        FROM (SELECT key, {{aggregate}} AS result FROM (SELECT {{key}} AS key{{value}}) AS keys
              GROUP BY key) AS groups$sql$, jsonb_build_object(
        'strata', CASE WHEN given = '{}' THEN 'NULL::int[]' ELSE format(
            'array_agg(CASE WHEN 0 IN (%s) THEN 0 ELSE %s END)',
            array_to_string(codes[cardinality(others) + 1:], ', '), stratum) END,
        'first', codes[1], 'last', codes[cardinality(others)], 'aggregate', aggregate, 'key', key,
        'value', coalesce(', unnest($1[' || value_word || '].by_row) AS value', '')))
        USING used;
END
$$;

-- The way `hash`: GROUP BY the codes.
CREATE FUNCTION pgdep._table_by_hash(
    words pgdep._word[], fields pgdep._field[], task pgdep._task, weight_word int,
    OUT counted pgdep._coded_table
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    groups CONSTANT refcursor := pgdep._grouped_words(
        words, fields, task.given, ARRAY[task.anchor, task.partner], weight_word,
        CASE WHEN weight_word IS NULL THEN 'count(*)' ELSE 'sum(value::float8)::bigint' END);
BEGIN
    FETCH groups INTO counted.z, counted.x, counted.y, counted.n;
    CLOSE groups;
END
$$;

-- A word's bit planes, with the rows so ordered that each level of an anchor, in each stratum, is
-- a range of bits.
CREATE TYPE pgdep._ranges AS (zs int[], xs int[], starts int[], lengths int[], planes varbit[]);

CREATE FUNCTION pgdep._ranges_of(
    words pgdep._word[], fields pgdep._field[], task pgdep._task, OUT ranges pgdep._ranges
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    word CONSTANT int := fields[task.partner].word;
    groups CONSTANT refcursor := pgdep._grouped_words(
        words, fields, task.given, ARRAY[task.anchor], word,
        'pgdep._padded(string_agg(int8send(value), ''''))');
    strings bytea[];
    widths int[];
    whole bytea;
BEGIN
    FETCH groups INTO ranges.zs, ranges.xs, ranges.xs, strings;
    CLOSE groups;
    SELECT array_agg(length / 8), array_agg(length), array_agg(upto - length + 1)
    INTO widths, ranges.lengths, ranges.starts
    FROM (SELECT length, sum(length) OVER (ROWS UNBOUNDED PRECEDING) AS upto
          FROM (SELECT length(unnest(strings)) / 8) AS levels (length)) AS placed;
    -- Each of the 64 pieces that _bit_planes interleaves gets a 64th of every level.
    SELECT string_agg((SELECT string_agg(substr(string, width * piece + 1, width), '')
                       FROM (SELECT unnest(strings), unnest(widths)) AS levels (string, width)), '')
    INTO whole FROM generate_series(0, 63) AS piece;
    ranges.planes := pgdep._bit_planes(whole, pgdep._bits_in_use(fields, word));
END
$$;

-- The way `ranges`, for an anchor with many partners of few levels: a cell is the bits of one of a
-- partner's bitmaps within one range.
CREATE FUNCTION pgdep._table_by_ranges(
    zs int[], xs int[], starts int[], lengths int[], bitmaps varbit[], total int,
    OUT counted pgdep._coded_table
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    -- The code 0 has no bitmap.
    IF total > (SELECT sum(bit_count(bitmap)) FROM unnest(bitmaps) AS bitmap) THEN
        counted := ROW(NULL::int, NULL::int[], '{0}'::int[], '{0}'::int[], '{0}'::bigint[]);
        RETURN;
    END IF;
    SELECT array_agg(z) FILTER (WHERE z IS NOT NULL), array_agg(x), array_agg(y), array_agg(n)
    INTO counted.z, counted.x, counted.y, counted.n
    FROM (SELECT unnest(zs), unnest(xs), y,
                 bit_count(substring(bitmap FROM unnest(starts) FOR unnest(lengths)))
          FROM (SELECT unnest(bitmaps), generate_subscripts(bitmaps, 1)) AS levels (bitmap, y)
    ) AS cells (z, x, y, n)
    WHERE n > 0;
END
$$;

-- A chunk's count tables. Generic plans take the arrays as they are, without copies.
CREATE FUNCTION pgdep._tile_tables(
    words pgdep._word[], fields pgdep._field[], tasks pgdep._task[], is_weighted boolean
) RETURNS SETOF pgdep._coded_table
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_sort = off AS $$
DECLARE
    total CONSTANT int := cardinality(words[1].by_row);
    task pgdep._task;
    ordered_for int[];
    ranges pgdep._ranges;
    counted pgdep._coded_table;
BEGIN
    FOR turn IN 1 .. cardinality(tasks) LOOP
        EXIT WHEN total IS NULL;
        task := tasks[turn];
        IF task.way = 'hash' THEN
            counted := pgdep._table_by_hash(
                words, fields, task, CASE WHEN is_weighted THEN cardinality(words) END);
        ELSE
            IF task.given || task.anchor || fields[task.partner].word
               IS DISTINCT FROM ordered_for THEN
                ordered_for := task.given || task.anchor || fields[task.partner].word;
                ranges := pgdep._ranges_of(words, fields, task);
            END IF;
            counted := pgdep._table_by_ranges(
                ranges.zs, ranges.xs, ranges.starts, ranges.lengths,
                pgdep._code_bitmaps(ranges.planes, fields[task.partner]), total);
        END IF;
        counted.turn := turn;
        RETURN NEXT counted;
    END LOOP;
END
$$;

CREATE FUNCTION pgdep._added_tables(a pgdep._coded_table, b pgdep._coded_table)
RETURNS pgdep._coded_table
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET enable_sort = off AS $$
BEGIN
    -- Far more cells than were expected void the table, as a missed value does.
    IF greatest(cardinality(a.n), cardinality(b.n)) > 1.5 * pgdep._many_cells() THEN
        RETURN ROW(a.turn, NULL::int[], '{0}'::int[], '{0}'::int[], '{0}'::bigint[]);
    END IF;
    SELECT array_agg(z) FILTER (WHERE z IS NOT NULL), array_agg(x), array_agg(y), array_agg(n)
    INTO a.z, a.x, a.y, a.n
    FROM (SELECT z, x, y, sum(n::float8)::bigint AS n
          FROM (SELECT unnest(a.z || b.z), unnest(a.x || b.x), unnest(a.y || b.y),
                       unnest(a.n || b.n)) AS both_tables (z, x, y, n)
          GROUP BY z, x, y) AS cells;
    RETURN a;
END
$$;

CREATE AGGREGATE pgdep._table_sum(pgdep._coded_table) (
    SFUNC = pgdep._added_tables, STYPE = pgdep._coded_table, PARALLEL = SAFE
);

-- The query for the count tables of a tile that reads the source itself. Its $1 is the codings, $2
-- the fields and $3 the tasks.
CREATE FUNCTION pgdep._tile_query(
    request pgdep._request, codings pgdep._coding[], fields pgdep._field[]
) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT pgdep._fill($sql$
        SELECT (pgdep._table_sum(part)).*
        FROM (SELECT part FROM ({{chunks}}) AS chunks,
                               pgdep._tile_tables(chunk, $2, $3, {{is_weighted}}) AS part
              ORDER BY part.turn) AS parts
        GROUP BY (part).turn ORDER BY (part).turn$sql$, jsonb_build_object(
        'chunks', pgdep._arrays_query(
            request, codings, fields, (pgdep._array_stretches(request, fields, 1))[1]),
        'is_weighted', request.weight IS NOT NULL))
$$;
