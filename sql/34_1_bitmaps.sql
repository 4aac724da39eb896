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
