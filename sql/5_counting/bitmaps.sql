-- Counts many pairs of few-level columns in one pass. Each chunk of rows becomes a bitmap for every
-- level, and a cell is the number of bits that two bitmaps share.
--
-- The counts are one vector: the rows; every column's totals; then every pair's cells, less those
-- of each column's first level, which follow from the totals.

CREATE FUNCTION pgdep._padded(string bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT string || substr(decode(repeat('00', 512), 'hex'), 1, -length(string) & 511)
$$;

-- Turns a string of 64-bit words, one word a row, into the planes of their lowest bits, from the
-- lowest up. Rows are padded with zeros to a multiple of 64. The string is cut in 64 pieces, and
-- a plane has the first row of each piece, then the second of each, and so on.
CREATE FUNCTION pgdep._bit_planes(string bytea, bits int) RETURNS varbit[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    words CONSTANT int := (length(string) + 511) / 512;
    patterns CONSTANT text[] := '{5555555555555555, 3333333333333333, 0f0f0f0f0f0f0f0f,'
                                ' 00ff00ff00ff00ff, 0000ffff0000ffff, 00000000ffffffff}'::text[];
    planes varbit[];
    distance int;
    mask varbit;
    swapped varbit;
BEGIN
    string := pgdep._padded(string);
    FOR piece IN 0 .. 63 LOOP
        planes[64 - piece] :=
            ('x' || encode(substr(string, 8 * words * piece + 1, 8 * words), 'hex'))::varbit;
    END LOOP;
    -- A butterfly transposition: each round swaps one bit of the piece's number with the same
    -- bit of the place in a word.
    FOR round IN REVERSE 6 .. 1 LOOP
        distance := 1 << (round - 1);
        mask := ('x' || repeat(patterns[round], words))::varbit;
        FOR block IN 0 .. bits - 1 BY 2 * distance LOOP
            FOR low IN block + 1 .. block + distance LOOP
                IF block + distance < bits THEN
                    swapped := (planes[low + distance] # (planes[low] >> distance)) & mask;
                    planes[low + distance] := planes[low + distance] # swapped;
                    planes[low] := planes[low] # (swapped << distance);
                ELSE
                    -- The upper half of the block holds only bits that are not in use.
                    planes[low] := planes[low] | (planes[low + distance] << distance);
                END IF;
            END LOOP;
        END LOOP;
    END LOOP;
    RETURN planes[:bits];
END
$$;

-- The bitmap of each of a field's codes from 1 up, from the planes of its word.
CREATE FUNCTION pgdep._code_bitmaps(planes varbit[], field pgdep._field) RETURNS varbit[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    levels CONSTANT int := field.levels;
    bitmaps varbit[];
    plane varbit := planes[field.shift + field.bits];
    bitmap varbit;
BEGIN
    -- From the highest bit down, each bitmap splits in two.
    bitmaps[0] := ~ plane;
    bitmaps[1 << (field.bits - 1)] := plane;
    FOR bit IN REVERSE field.bits - 2 .. 0 LOOP
        plane := planes[field.shift + bit + 1];
        FOR code IN 0 .. levels BY 2 << bit LOOP
            bitmap := bitmaps[code] & plane;
            bitmaps[code] := bitmaps[code] # bitmap;
            IF code + (1 << bit) <= levels THEN
                bitmaps[code + (1 << bit)] := bitmap;
            END IF;
        END LOOP;
    END LOOP;
    RETURN bitmaps[1:];
END
$$;

-- The bits that some fields, and those below them, take up in a word.
CREATE FUNCTION pgdep._bits_in_use(fields pgdep._field[], word_number int) RETURNS int
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT max(shift + bits) FROM unnest(fields) WHERE word = word_number);
END
$$;

-- The bitmaps of a chunk, a string for each word. Those of the column at a place are numbered from
-- the one after its offset.
CREATE FUNCTION pgdep._chunk_bitmaps(strings bytea[], fields pgdep._field[], offsets int[])
RETURNS varbit[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    bits int;
    planes varbit[];
    bitmaps varbit[];
    bitmap varbit;
    at int;
BEGIN
    FOR word IN 1 .. cardinality(strings) LOOP
        bits := pgdep._bits_in_use(fields, word);
        CONTINUE WHEN bits IS NULL;
        planes := pgdep._bit_planes(strings[word], bits);
        FOR place IN 1 .. cardinality(fields) LOOP
            CONTINUE WHEN fields[place].word IS DISTINCT FROM word;
            at := offsets[place];
            FOREACH bitmap IN ARRAY pgdep._code_bitmaps(planes, fields[place]) LOOP
                at := at + 1;
                bitmaps[at] := bitmap;
            END LOOP;
        END LOOP;
    END LOOP;
    RETURN bitmaps;
END
$$;

-- Where each column's codes, totals and pairs are. Arrays by column have NULL for those unused.
CREATE TYPE pgdep._bitmap_layout AS (
    fields pgdep._field[], levels int[], totals_after int[], totals_end int, firsts int[],
    seconds int[], size int
);

CREATE FUNCTION pgdep._chunk_counts(strings bytea[], layout pgdep._bitmap_layout) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    levels CONSTANT int[] := layout.levels;
    totals_after CONSTANT int[] := layout.totals_after;
    firsts CONSTANT int[] := layout.firsts;
    seconds CONSTANT int[] := layout.seconds;
    counts bigint[] := array_fill(0::bigint, ARRAY[layout.size]);
    bitmaps varbit[];
    bitmap varbit;
    zero int;
    x_zero int;
    at int := layout.totals_end;
BEGIN
    IF strings[1] IS NULL THEN
        RETURN counts;
    END IF;
    bitmaps := pgdep._chunk_bitmaps(strings, layout.fields, totals_after);
    counts[1] := length(strings[1]) / 8;
    FOR level IN 2 .. at LOOP
        counts[level] := bit_count(bitmaps[level]);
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
