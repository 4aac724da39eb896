-- Turns the words of a chunk into a bitmap of rows for each code.

CREATE FUNCTION pgdep._padded(string bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT string || substr(decode(repeat('00', 512), 'hex'), 1, -length(string) & 511)
$$;

-- Turns a string of 64-bit words, one word a row, into the planes of their lowest bits, from the
-- lowest up. Rows are padded with zeros to a multiple of 64. The string is cut in 64 pieces, and
-- a plane has the first row of each piece, then the second of each, and so on.
CREATE FUNCTION pgdep._bit_planes(string bytea, bits int) RETURNS varbit[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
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
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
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
