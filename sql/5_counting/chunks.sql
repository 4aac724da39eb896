-- Reads a request's rows as chunks of words: a few at a time, or all into memory.

-- A part of a table: `chunks` runs of `pages` pages each, from the page `first`.
CREATE TYPE pgdep._stretch AS (first bigint, pages bigint, chunks bigint);

-- Up to `most` stretches that cover a request's rows, in chunks of about chunk_rows. Whatever the
-- statistics say, no chunk can have over most_rows. A source that cannot be cut so has one, NULL.
CREATE FUNCTION pgdep._stretches(request pgdep._request, chunk_rows int, most_rows int, most int)
RETURNS pgdep._stretch[]
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    most_rows_a_page CONSTANT int := current_setting('block_size')::int / 28;
    longest bigint;
    pages bigint;
    chunks bigint;
BEGIN
    -- A run of pages is read from every partition.
    SELECT max(own), most_rows / most_rows_a_page / nullif(count(*), 0) INTO longest, pages
    FROM pgdep._page_counts(request) AS own WHERE own > 0;
    IF (pages > 0) IS NOT TRUE THEN
        RETURN ARRAY[NULL::pgdep._stretch];
    END IF;

    chunks := ceil(greatest(request.estimated_rows / chunk_rows, longest::float8 / pages));
    IF chunks > 1 AND most > 1 THEN
        -- An even number keeps two workers busy to the end.
        chunks := chunks + chunks % 2;
    END IF;
    chunks := least(longest, chunks);
    pages := ceil(longest::float8 / chunks);
    most := least(most, chunks);
    RETURN ARRAY(
        SELECT ROW(before * pages, pages, chunks * part / most - before)::pgdep._stretch
        FROM generate_series(1, most) AS part,
             LATERAL (SELECT chunks * (part - 1) / most) AS earlier (before));
END
$$;

-- The query for the chunks of a stretch, or else of all rows, chunk_rows at a time. A chunk is an
-- array with an aggregate of each word, w#, and may have no rows. The query's $1 is the codings.
CREATE FUNCTION pgdep._chunks_query(
    request pgdep._request, codings pgdep._coding[], fields pgdep._field[], aggregate text,
    chunk_rows int, stretch pgdep._stretch
) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    template text := $sql$
        SELECT ARRAY[{{aggregates}}] AS chunk
        FROM (SELECT *, row_number() OVER () / {{rows}} AS run FROM ({{words}}) AS coded) AS runs
        GROUP BY run$sql$;
BEGIN
    IF stretch.pages IS NOT NULL THEN
        request := pgdep._where(request, format(
            $sql$ctid >= format('(%%s,0)', "pgdep page")::tid
                 AND ctid < format('(%%s,0)', "pgdep page" + %s)::tid$sql$, stretch.pages));
        template := $sql$
            SELECT chunk FROM generate_series({{first}}, {{last}}, {{pages}}) AS "pgdep page",
                LATERAL (SELECT ARRAY[{{aggregates}}] FROM ({{words}}) AS coded) AS chunks (chunk)
            $sql$;
    END IF;
    RETURN pgdep._fill(template, jsonb_build_object(
        'aggregates', pgdep._each(aggregate, pgdep._width(request, fields)), 'rows', chunk_rows,
        'words', pgdep._words_query(request, codings, fields), 'pages', stretch.pages,
        'first', stretch.first, 'last', stretch.first + stretch.pages * stretch.chunks - 1));
END
$$;

-- The rows in a chunk of arrays.
CREATE FUNCTION pgdep._array_rows(request pgdep._request, fields pgdep._field[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 2 * pgdep._most_words() / greatest(2, pgdep._width(request, fields))
$$;

-- Ranks are over all rows, so a ranked column cannot be read in parts.
CREATE FUNCTION pgdep._array_stretches(request pgdep._request, fields pgdep._field[], most int)
RETURNS pgdep._stretch[]
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN pgdep._has_ranks(fields) THEN ARRAY[NULL::pgdep._stretch]
                ELSE pgdep._stretches(
                    request, least(rows, greatest(1e4, ceil(request.estimated_rows / most)))::int,
                    3 * rows, most) END
    FROM pgdep._array_rows(request, fields) AS rows
$$;

CREATE FUNCTION pgdep._arrays_query(
    request pgdep._request, codings pgdep._coding[], fields pgdep._field[], stretch pgdep._stretch
) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT pgdep._chunks_query(request, codings, fields, 'ROW(array_agg(w#))::pgdep._word',
                               pgdep._array_rows(request, fields), stretch)
$$;

CREATE FUNCTION pgdep._array_chunks(work pgdep._work, stretch pgdep._stretch)
RETURNS TABLE (chunk pgdep._word[])
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN QUERY EXECUTE
        pgdep._arrays_query(work.request, work.codings, work.fields, stretch) USING work.codings;
END
$$;

CREATE AGGREGATE pgdep._concatenated(anycompatiblearray) (
    SFUNC = array_cat, STYPE = anycompatiblearray
);

CREATE FUNCTION pgdep._fits_memory(request pgdep._request, codings pgdep._coding[], places int[])
RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT (request.estimated_rows * pgdep._width(request, pgdep._fields(codings, places))
            <= pgdep._most_words()) IS TRUE
$$;

-- All rows as one chunk. If they turn out too many for memory, only their number is returned.
CREATE FUNCTION pgdep._read_into_memory(
    request pgdep._request, codings pgdep._coding[], fields pgdep._field[],
    OUT words pgdep._word[], OUT total float8
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    width CONSTANT int := pgdep._width(request, fields);
    columns CONSTANT int := (SELECT count(word) FROM unnest(fields));
    work CONSTANT pgdep._work := ROW(request, codings, fields, NULL, NULL, NULL);
BEGIN
    WITH chunks AS MATERIALIZED (
        SELECT chunk FROM pgdep._read_all(
            request,
            ARRAY(SELECT format('SELECT * FROM pgdep._array_chunks($1[1], %L)', unnest(
                pgdep._array_stretches(request, fields, 2 * pgdep._processes(request))))),
            'chunk pgdep._word[]',
            pgdep._cost('code a value') * request.estimated_rows * columns, 0, ARRAY[work])
            AS read (chunk pgdep._word[])
    )
    SELECT rows, CASE WHEN rows * width <= pgdep._most_words() THEN ARRAY(
        SELECT ROW((SELECT pgdep._concatenated(chunk[number].by_row) FROM chunks))::pgdep._word
        FROM generate_series(1, width) AS number) END
    INTO total, words
    FROM (SELECT coalesce(sum(cardinality(chunk[1].by_row)), 0) FROM chunks) AS sized (rows);
END
$$;
