-- Counts one pair within the bound on memory, however many cells it has, or finds that it cannot.

-- About how many combinations of some columns occur, or 0 if a glimpse shows that they are few.
-- It stops reading once they are over `most`.
CREATE FUNCTION pgdep._cells_that_occur(request pgdep._request, columns pgdep._column[], most int)
RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Only these are held. Their hashes choose them, so the order of the rows cannot mislead.
    one_in CONSTANT int := 1 + most / 200000;
    hash CONSTANT text := (
        SELECT format('hash_record_extended(ROW(%s), 0)', string_agg(format(
            CASE WHEN kind IN ('boolean', 'integer', 'binned') THEN '%s'
                 ELSE '(%s)::text COLLATE "C"' END, level), ', '))
        FROM unnest(columns));
    new_share float8;
BEGIN
    IF request.kind NOT IN ('table', 'view') OR cardinality(columns) = 0 THEN
        RETURN 0;
    END IF;
    request := pgdep._with_estimate(request, '{}');
    IF request.estimated_rows <= pgdep._many_cells() THEN
        RETURN 0;
    END IF;
    -- New cells come no more often later than in the second half of the glimpse.
    SELECT share INTO new_share FROM pgdep._read(request, format($sql$
        SELECT sum((first > n / 2)::int) * 2::float8 / max(n)
        FROM (SELECT min(turn) AS first, max(max(turn)) OVER () AS n
              FROM (SELECT hash, row_number() OVER () AS turn FROM (SELECT %s AS hash %s) AS seen)
                  AS numbered GROUP BY hash) AS cells$sql$, hash, pgdep._glimpse(request, 4000)))
        AS glimpse (share float8);
    IF new_share * request.estimated_rows <= pgdep._many_cells() THEN
        RETURN 0;
    END IF;
    -- Unlike DISTINCT, a recursive UNION gives each value as it finds it.
    RETURN (SELECT n * one_in FROM pgdep._read(request, format($sql$
        WITH RECURSIVE "pgdep cells" AS (
            SELECT hash FROM (SELECT %s AS hash %s OFFSET 0) AS hashed WHERE hash %% %s = 0
            UNION TABLE "pgdep cells"
        ) SELECT count(*) FROM (TABLE "pgdep cells" LIMIT %s) AS found$sql$,
        hash, pgdep._rows_from(request), one_in, most / one_in + 1)) AS probe (n bigint));
END
$$;

-- The same columns, in the order that is quickest to sort.
CREATE FUNCTION pgdep._bytewise(columns pgdep._column[]) RETURNS pgdep._column[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    FOR place IN 1 .. cardinality(columns) LOOP
        CONTINUE WHEN columns[place].kind IS DISTINCT FROM 'text';
        columns[place].level := format('(%s) COLLATE "C"', columns[place].level);
    END LOOP;
    RETURN columns;
END
$$;

-- NULL if the pair has too many cells. A table of many has no labels, unless all are wanted.
CREATE FUNCTION pgdep._cells_if_they_fit(
    request pgdep._request, xs pgdep._column[], y pgdep._column, given pgdep._column[], labelled int
) RETURNS pgdep._cells
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The margin is over four standard errors of the estimate.
    most CONSTANT int := 1.01 * pgdep._most_cells(request.work_mem);
    counted CONSTANT pgdep._column[] :=
        CASE WHEN NOT pgdep._is_skipped_key(xs, labelled) THEN xs END
        || CASE WHEN NOT pgdep._is_skipped_key(ARRAY[y], labelled) THEN ARRAY[y] END || given;
    cells CONSTANT bigint := pgdep._cells_that_occur(request, counted, most);
BEGIN
    IF cells > most THEN
        RETURN NULL;
    ELSIF cells > pgdep._many_cells() THEN
        RETURN pgdep._cells_by_sorting(request, pgdep._cells_query(
            request, pgdep._bytewise(xs), (pgdep._bytewise(ARRAY[y]))[1], pgdep._bytewise(given),
            CASE labelled WHEN 2147483647 THEN labelled ELSE 0 END));
    END IF;
    RETURN (SELECT whole
            FROM pgdep._read(request, pgdep._cells_query(request, xs, y, given, labelled))
                AS counted (whole pgdep._cells));
END
$$;

-- Each worker would hold a hash table of its own, and the cells have to be sorted anyway.
CREATE FUNCTION pgdep._cells_by_sorting(request pgdep._request, query text) RETURNS pgdep._cells
LANGUAGE sql STABLE SET enable_hashagg = off SET max_parallel_workers_per_gather = 0 AS $$
    SELECT cells FROM pgdep._read(request, query) AS counted (cells pgdep._cells)
$$;

CREATE FUNCTION pgdep._grouped_cells(
    request pgdep._request, xs pgdep._column[], y pgdep._column,
    given pgdep._column[] DEFAULT '{}', labelled int DEFAULT 3
) RETURNS pgdep._cells
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cells CONSTANT pgdep._cells := pgdep._cells_if_they_fit(request, xs, y, given, labelled);
BEGIN
    IF cells IS NULL THEN
        PERFORM pgdep._too_many_cells(pgdep._most_cells(request.work_mem));
    END IF;
    RETURN cells;
END
$$;

-- The jobs that may have many cells, and the others.
CREATE FUNCTION pgdep._jobs_by_size(
    request pgdep._request, codings pgdep._coding[], jobs pgdep._job[],
    OUT large pgdep._job[], OUT small pgdep._job[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids int[];
BEGIN
    small := jobs;
    IF request.estimated_rows > pgdep._many_cells() THEN
        ids := ARRAY(SELECT id FROM pgdep._ways(request, codings, jobs)
                     WHERE cells > pgdep._many_cells());
        large := ARRAY(SELECT job FROM unnest(jobs) AS job WHERE id = ANY (ids));
        small := ARRAY(SELECT job FROM unnest(jobs) AS job WHERE id <> ALL (ids));
    END IF;
END
$$;

-- What is wanted of a job that may have many cells. With too many, it has only a status.
CREATE FUNCTION pgdep._large_job(work pgdep._work, job pgdep._job, OUT counted pgdep._counted)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    columns CONSTANT pgdep._column[] := ARRAY(SELECT source FROM unnest(work.codings));
    cells CONSTANT pgdep._cells := pgdep._cells_if_they_fit(
        work.request, ARRAY[columns[job.x]], columns[job.y], pgdep._columns_at(columns, job.given),
        greatest(3, work.kept_cells));
BEGIN
    IF cells IS NULL THEN
        counted.id := job.id;
        counted.forward.status := 'too_large';
        counted.backward := counted.forward;
    ELSE
        counted := pgdep._as_wanted(
            job.id, cells, work.wanted, (work.request).drop_nulls, work.kept_cells);
    END IF;
END
$$;
