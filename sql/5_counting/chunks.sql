-- Cuts a request's rows into chunks, each of which is aggregated into one value.

-- A FROM item with a column `chunk`: the aggregate of the rows of a query that have the same `run`.
CREATE FUNCTION pgdep._chunks_by_run(rows_query text, aggregate text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('(SELECT %s, run FROM (%s) AS numbered GROUP BY run) AS chunks (chunk, run)',
                  aggregate, rows_query)
$$;

-- The same for runs of equal length.
CREATE FUNCTION pgdep._chunks_of(rows_query text, aggregate text, chunk_rows int) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._chunks_by_run(
        format('SELECT *, row_number() OVER () / %s AS run FROM (%s OFFSET 0) AS coded',
               chunk_rows, rows_query), aggregate)
$$;

-- Up to `most_items` such FROM items, which together hold a request's rows. rows_query must end
-- with _rows_from. A table is cut by pages: into about chunk_rows rows, and about most_rows should
-- the filter pass them all. A chunk without rows may be among them.
CREATE FUNCTION pgdep._chunks(
    request pgdep._request, rows_query text, aggregate text, chunk_rows int, most_rows int,
    most_items int
) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    unknown_rows_a_page CONSTANT float8 := 100;
    pages record;
    chunk_pages bigint;
    chunks bigint;
    items int;
BEGIN
    SELECT max(size) AS longest, bool_and(amname = 'heap') AS are_heaps,
           sum(size * CASE WHEN reltuples > 0 AND relpages > 0 THEN reltuples / relpages
                           ELSE unknown_rows_a_page END) AS stored_rows
    INTO pages
    FROM (SELECT pg_relation_size(part) / current_setting('block_size')::int AS size, amname,
                 reltuples, relpages
          FROM pgdep._parts(request.source) JOIN pg_class ON oid = part
          JOIN pg_am ON pg_am.oid = relam WHERE request.kind = 'table') AS parts;
    IF (pages.are_heaps AND pages.longest > 0) IS NOT TRUE THEN
        RETURN ARRAY[pgdep._chunks_of(rows_query, aggregate, chunk_rows)];
    END IF;

    chunks := ceil(greatest(request.estimated_rows / chunk_rows, pages.stored_rows / most_rows));
    IF chunks > 1 AND most_items > 1 THEN
        -- An even number keeps two workers busy to the end.
        chunks := chunks + chunks % 2;
    END IF;
    chunks := least(pages.longest, chunks);
    chunk_pages := ceil(pages.longest::float8 / chunks);
    items := least(most_items, chunks);
    -- A range of pages applies to every partition.
    RETURN ARRAY(
        SELECT format(
            $sql$generate_series(%s, %s, %s) AS "pgdep page", LATERAL (
                     SELECT %s FROM (
                         %s AND ctid >= format('(%%s,0)', "pgdep page")::tid
                            AND ctid < format('(%%s,0)', "pgdep page" + %3$s)::tid
                     ) AS coded) AS chunks (chunk)$sql$,
            chunks * (item - 1) / items * chunk_pages, chunks * item / items * chunk_pages - 1,
            chunk_pages, aggregate, rows_query)
        FROM generate_series(1, items) AS item);
END
$$;
