-- Keeps a bitmap of rows for each level of some few-level columns. A search tries many sets of the
-- same columns, and so counts them all from one pass over the rows.

-- By place: the levels, or NULL for a column without bitmaps, and where its bitmaps start.
CREATE TYPE pgdep._level_bitmaps AS (
    total float8, levels int[], starts int[], bitmaps varbit[]
);

-- Codings for the columns at some places that are no keys, and seem to have at most `most_levels`.
CREATE FUNCTION pgdep._codings_up_to(
    request pgdep._request, columns pgdep._column[], places int[], most_levels int
) RETURNS pgdep._coding[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    codings pgdep._coding[] := pgdep._sampled_codings(request, columns, places);
BEGIN
    FOR place IN 1 .. cardinality(codings) LOOP
        IF coalesce(codings[place].levels > most_levels, true) OR codings[place].source.is_key THEN
            codings[place] := ROW(columns[place], NULL, NULL, NULL, NULL);
        END IF;
    END LOOP;
    RETURN pgdep._settled_codings(request, codings);
END
$$;

-- Codings with few levels, for as many of the columns at some places as fit in memory.
CREATE FUNCTION pgdep._few_level_codings(
    request pgdep._request, columns pgdep._column[], places int[],
    OUT codings pgdep._coding[], OUT coded int[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_levels CONSTANT int := 200;
    most_bits CONSTANT float8 := 2 ^ 29;
BEGIN
    codings := pgdep._codings_up_to(request, columns, places, most_levels);
    coded := ARRAY(
        SELECT place
        FROM (SELECT place, sum(levels) OVER (ORDER BY levels, place) AS so_far
              FROM unnest(places) AS place, LATERAL (SELECT (codings[place]).levels) AS coding
              WHERE levels <= most_levels) AS growing
        WHERE so_far * request.estimated_rows <= most_bits);
END
$$;

-- NULL where bitmaps do not apply. Under nulls => 'drop', NULL is not among the levels.
CREATE FUNCTION pgdep._read_level_bitmaps(
    request pgdep._request, columns pgdep._column[], places int[]
) RETURNS pgdep._level_bitmaps
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_rows CONSTANT int := 4000000;
    -- The rows read are bounded too, since the estimate may be far too low.
    allowed CONSTANT int := least(most_rows, greatest(2 * request.estimated_rows, 100000));
    survey record;
    reading record;
    layout pgdep._bitmap_layout;
    strings bytea[];
    place int;
    last int;
    bitmaps varbit[];
    result pgdep._level_bitmaps;
BEGIN
    IF request.weight IS NOT NULL OR request.estimated_rows > most_rows
       OR NOT pgdep._is_worth_coding(request, cardinality(places)) THEN
        RETURN NULL;
    END IF;
    survey := pgdep._few_level_codings(request, columns, places);
    IF cardinality(survey.coded) < 3 THEN
        RETURN NULL;
    END IF;
    reading := pgdep._bitmap_reading(request, survey.codings, survey.coded, survey.coded);
    layout := reading.layout;
    strings := (SELECT words FROM pgdep._read(request, format(
        'SELECT %s FROM (%s LIMIT %s + 1) AS coded',
        reading.strings, reading.rows_query, allowed)) AS read (words bytea[]));
    result.total := length(strings[1]) / 8;
    IF (result.total <= allowed) IS NOT TRUE THEN
        RETURN NULL;
    END IF;

    bitmaps := pgdep._chunk_bitmaps(strings, layout.fields, layout.totals_after);
    FOREACH place IN ARRAY survey.coded LOOP
        result.starts[place] := layout.totals_after[place] + 1;
        last := layout.totals_after[place] + layout.levels[place];
        -- Otherwise the survey has missed a value.
        IF result.total = (SELECT sum(bit_count(bitmaps[level]))
                           FROM generate_series(result.starts[place], last) AS level) THEN
            result.levels[place] := layout.levels[place] - (
                request.drop_nulls AND pgdep._null_code(survey.codings[place]) IS NOT NULL)::int;
        END IF;
    END LOOP;
    result.bitmaps := bitmaps;
    RETURN result;
END
$$;

-- The count table of the places x and y, given one or more others.
CREATE FUNCTION pgdep._intersected_cells(
    bitmaps varbit[], starts int[], levels int[], x int, y int, given int[], drop_nulls boolean
) RETURNS pgdep._cells
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    x_before CONSTANT int := starts[x] - 1;
    y_before CONSTANT int := starts[y] - 1;
    strata varbit[] := bitmaps[starts[given[1]]:starts[given[1]] + levels[given[1]] - 1];
    split varbit[];
    stratum varbit;
    place int;
    bitmap varbit;
    z int := 0;
    rows_left bigint;
    n bigint;
    zs int[];
    xs int[];
    ys int[];
    ns bigint[];
    at int := 0;
BEGIN
    FOREACH place IN ARRAY given[2:] LOOP
        split := '{}';
        FOREACH stratum IN ARRAY strata LOOP
            FOR level IN starts[place] .. starts[place] + levels[place] - 1 LOOP
                bitmap := stratum & bitmaps[level];
                IF bit_count(bitmap) > 0 THEN
                    split := array_append(split, bitmap);
                END IF;
            END LOOP;
        END LOOP;
        strata := split;
    END LOOP;

    FOREACH stratum IN ARRAY strata LOOP
        z := z + 1;
        FOR i IN 1 .. levels[x] LOOP
            bitmap := stratum & bitmaps[x_before + i];
            rows_left := bit_count(bitmap);
            FOR j IN 1 .. levels[y] LOOP
                EXIT WHEN rows_left = 0;
                n := CASE WHEN j = levels[y] AND NOT drop_nulls THEN rows_left
                          ELSE bit_count(bitmap & bitmaps[y_before + j]) END;
                CONTINUE WHEN n = 0;
                rows_left := rows_left - n;
                at := at + 1;
                zs[at] := z;
                xs[at] := i;
                ys[at] := j;
                ns[at] := n;
            END LOOP;
        END LOOP;
    END LOOP;
    RETURN ROW(zs, xs, ys, ns, NULL::int, NULL::int, NULL::int, NULL::text[], NULL::text[],
               false, false);
END
$$;
