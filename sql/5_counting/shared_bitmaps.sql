-- Counts a small bitmap pass from the words that tiles share, which saves reading the rows again.

-- Each word that holds some fields as a string, without the bits above them.
CREATE FUNCTION pgdep._strings_of(words pgdep._word[], fields pgdep._field[]) RETURNS bytea[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    strings bytea[];
    mask bigint;
BEGIN
    FOR number IN 1 .. (SELECT max(word) FROM unnest(fields)) LOOP
        mask := ~ (-1::bigint << coalesce(pgdep._bits_in_use(fields, number), 0));
        strings[number] := (SELECT string_agg(int8send(one & mask), '')
                            FROM (SELECT unnest(words[number].by_row)) AS coded (one));
    END LOOP;
    RETURN strings;
END
$$;

-- The query for a pass's _coded_table rows, from the words in $1.
CREATE FUNCTION pgdep._shared_bitmaps_query(fields pgdep._field[], pass pgdep._pass) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        SELECT * FROM pgdep._bitmap_tables(
            %1$L, pgdep._part_counts(pgdep._strings_of($1, %2$L), %1$L, 1, 1))
        $sql$, layout, layout.fields)
    FROM pgdep._bitmap_layout_of(fields, pass.firsts, pass.seconds) AS layout
$$;
