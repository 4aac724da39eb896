-- Counts pairs from a chunk of rows whose words are in arrays. A pair's column with more levels is
-- its anchor, and the other its partner. The planner chooses one of three ways for each pair.

CREATE TYPE pgdep._word AS (by_row bigint[]);

-- Where each column's code is among a row's words, and which words are its stratum and weight.
CREATE TYPE pgdep._tile_layout AS (fields pgdep._field[], stratum_word int, weight_word int);

-- The cells of an anchor, x, and a partner, y.
CREATE TYPE pgdep._tally AS (x int[], y int[], n bigint[]);

-- For few cells, or weighted rows. The two codes are joined, since one integer hashes faster.
CREATE FUNCTION pgdep._tally_by_hash(
    x_word bigint[], x_shift int, x_mask bigint, y_word bigint[], y_shift int, y_bits int,
    weights float8[], OUT tally pgdep._tally
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_sort = off AS $$
DECLARE
    y_mask CONSTANT bigint := (1 << y_bits) - 1;
BEGIN
    SELECT array_agg((key >> y_bits)::int), array_agg((key & y_mask)::int), array_agg(n) INTO tally
    FROM (SELECT key, coalesce(sum(weight)::bigint, count(*)) AS n
          FROM (SELECT (((unnest(x_word) >> x_shift) & x_mask) << y_bits)
                       | ((unnest(y_word) >> y_shift) & y_mask), unnest(weights))
              AS joined (key, weight) GROUP BY key) AS cells;
END
$$;

-- For so many cells that a hash table would miss the processor's cache.
CREATE FUNCTION pgdep._tally_by_sort(
    x_word bigint[], x_shift int, x_mask bigint, y_word bigint[], y_shift int, y_bits int,
    OUT tally pgdep._tally
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_hashagg = off AS $$
DECLARE
    y_mask CONSTANT bigint := (1 << y_bits) - 1;
BEGIN
    SELECT array_agg((key >> y_bits)::int), array_agg((key & y_mask)::int), array_agg(n) INTO tally
    FROM (SELECT key, count(*) AS n
          FROM (SELECT (((unnest(x_word) >> x_shift) & x_mask) << y_bits)
                       | ((unnest(y_word) >> y_shift) & y_mask))
              AS joined (key) GROUP BY key) AS cells;
END
$$;

-- A word's bit planes, with the rows so ordered that each level of an anchor is a range of bits.
CREATE TYPE pgdep._ranges AS (xs int[], starts int[], lengths int[], planes varbit[]);

CREATE FUNCTION pgdep._ranges_of(
    x_word bigint[], x_shift int, x_mask bigint, y_word bigint[], bits int,
    OUT ranges pgdep._ranges
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_sort = off AS $$
DECLARE
    strings bytea[];
    widths int[];
    whole bytea;
BEGIN
    SELECT array_agg(x), array_agg(string), array_agg(length(string) / 64),
           array_agg(length(string) / 8), array_agg((upto - length(string)) / 8 + 1)
    INTO ranges.xs, strings, widths, ranges.lengths, ranges.starts
    FROM (SELECT x, string, sum(length(string)) OVER (ROWS UNBOUNDED PRECEDING) AS upto
          FROM (SELECT x, pgdep._padded(string_agg(int8send(one), '')) AS string
                FROM (SELECT (unnest(x_word) >> x_shift) & x_mask, unnest(y_word)) AS coded (x, one)
                GROUP BY x) AS levels
    ) AS placed;
    -- Each of the 64 pieces that _bit_planes interleaves gets a 64th of every level.
    SELECT string_agg((SELECT string_agg(substr(string, width * piece + 1, width), '')
                       FROM (SELECT unnest(strings), unnest(widths)) AS levels (string, width)), '')
    INTO whole FROM generate_series(0, 63) AS piece;
    ranges.planes := pgdep._bit_planes(whole, bits);
END
$$;

-- For a partner with few levels: a cell is the bits of one of its bitmaps within one range.
CREATE FUNCTION pgdep._tally_by_ranges(
    xs int[], starts int[], lengths int[], bitmaps varbit[], total int, OUT tally pgdep._tally
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    -- The code 0 has no bitmap.
    IF total > (SELECT sum(bit_count(bitmap)) FROM unnest(bitmaps) AS bitmap) THEN
        tally := ROW('{0}'::int[], '{0}'::int[], '{0}'::bigint[]);
        RETURN;
    END IF;
    SELECT array_agg(x), array_agg(y), array_agg(n) INTO tally
    FROM (SELECT unnest(xs), y,
                 bit_count(substring(bitmap FROM unnest(starts) FOR unnest(lengths)))
          FROM (SELECT unnest(bitmaps), generate_subscripts(bitmaps, 1)) AS levels (bitmap, y)
    ) AS cells (x, y, n)
    WHERE n > 0;
END
$$;

-- A chunk's count tables, each with its place in the tile. Strata count as part of the anchor.
CREATE FUNCTION pgdep._tile_tables(
    words pgdep._word[], layout pgdep._tile_layout, pass pgdep._pass
) RETURNS TABLE (turn int, counted pgdep._coded_table)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    fields CONSTANT pgdep._field[] := layout.fields;
    anchors CONSTANT int[] := pass.anchors;
    weights CONSTANT float8[] := words[layout.weight_word].by_row;
    anchor pgdep._field;
    partner pgdep._field;
    x_word bigint[];
    x_shift int;
    x_mask bigint;
    y_word bigint[];
    y_word_number int;
    ranges pgdep._ranges;
    tally pgdep._tally;
    zs int[];
BEGIN
    IF words[1].by_row IS NULL THEN
        RETURN;
    END IF;
    FOR pair IN 1 .. cardinality(anchors) LOOP
        IF anchors[pair] IS DISTINCT FROM anchors[pair - 1] THEN
            anchor := fields[anchors[pair]];
            x_word := words[anchor.word].by_row;
            x_shift := anchor.shift;
            x_mask := (1 << anchor.bits) - 1;
            IF layout.stratum_word IS NOT NULL THEN
                x_word := ARRAY(SELECT (unnest(words[layout.stratum_word].by_row) << anchor.bits)
                                       | ((unnest(x_word) >> x_shift) & x_mask));
                x_shift := 0;
                x_mask := -1;
            END IF;
            ranges := NULL;
        END IF;
        partner := fields[pass.firsts[pair] + pass.seconds[pair] - anchors[pair]];
        IF partner.word IS DISTINCT FROM y_word_number THEN
            y_word_number := partner.word;
            y_word := words[y_word_number].by_row;
            ranges := NULL;
        END IF;

        IF pass.ways[pair] = 'hash' THEN
            tally := pgdep._tally_by_hash(
                x_word, x_shift, x_mask, y_word, partner.shift, partner.bits, weights);
        ELSIF pass.ways[pair] = 'sort' THEN
            tally := pgdep._tally_by_sort(
                x_word, x_shift, x_mask, y_word, partner.shift, partner.bits);
        ELSE
            IF ranges.xs IS NULL THEN
                ranges := pgdep._ranges_of(
                    x_word, x_shift, x_mask, y_word, pgdep._bits_in_use(fields, y_word_number));
            END IF;
            tally := pgdep._tally_by_ranges(
                ranges.xs, ranges.starts, ranges.lengths,
                pgdep._code_bitmaps(ranges.planes, partner), cardinality(y_word));
        END IF;

        IF layout.stratum_word IS NOT NULL THEN
            SELECT array_agg(x >> anchor.bits), array_agg(x & ((1 << anchor.bits) - 1))
            INTO zs, tally.x FROM (SELECT unnest(tally.x)) AS joined (x);
        END IF;
        turn := pair;
        IF anchors[pair] = pass.firsts[pair] THEN
            counted := ROW(pass.firsts[pair], pass.seconds[pair], zs, tally.x, tally.y, tally.n);
        ELSE
            counted := ROW(pass.firsts[pair], pass.seconds[pair], zs, tally.y, tally.x, tally.n);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE FUNCTION pgdep._added_tables(a pgdep._coded_table, b pgdep._coded_table)
RETURNS pgdep._coded_table
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET enable_sort = off AS $$
BEGIN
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
