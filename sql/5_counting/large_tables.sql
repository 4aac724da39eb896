-- Counts one pair within the bound on memory, however many cells it has, or finds that it cannot.

-- What _cells_query gives, for about so many cells. It has no labels, unless all are wanted.
CREATE FUNCTION pgdep._streamed_cells(
    request pgdep._request, xs pgdep._column[], y pgdep._column, given pgdep._column[],
    labelled int, likely_cells bigint
) RETURNS pgdep._cells
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_labelled CONSTANT boolean := labelled = 2147483647;
    slices CONSTANT int := pgdep._slices(request, likely_cells, pgdep._many_cells());
    sides pgdep._streamed_side[] := pgdep._streamed_sides(
        request, pgdep._counted_side(xs, labelled), pgdep._counted_side(ARRAY[y], labelled), given,
        0, slices);
    columns CONSTANT pgdep._column[] := sides[1].columns || sides[2].columns || sides[3].columns;
    -- Slices leave a side's levels in no order, but for NULL, which comes last.
    sliced CONSTANT int := (
        SELECT min(ordinality) FROM unnest(sides) WITH ORDINALITY AS side
        WHERE way = 'sorted' AND NOT is_labelled AND cardinality(side.columns) = 1
          AND side.columns[1].is_ordered IS NOT TRUE);
    cells text := pgdep._group_query(
        pgdep._in_slice(request, coalesce(sides[sliced].columns, columns), slices), columns);
BEGIN
    IF sliced IS NOT NULL THEN
        sides[sliced].way := 'sliced';
        cells := format(
            'SELECT *, rank() OVER upward = row_number() OVER upward AS is_new '
            'FROM (%s) AS cells WINDOW upward AS (ORDER BY c%s)', cells, sides[sliced].skipped + 1);
    END IF;
    RETURN pgdep._read_numbered(request, sides, pgdep._slice_by_slice(cells, slices), format($sql$
        ROW(array_agg(z) FILTER (WHERE z > 0), array_agg(x), array_agg(y), array_agg(n),
            min(z) FILTER (WHERE z_null), min(x) FILTER (WHERE x_null),
            min(y) FILTER (WHERE y_null), %s, %L, %L, NULL, %L, %L)::pgdep._cells$sql$,
        CASE WHEN is_labelled THEN '{{x}}, {{y}}' ELSE 'NULL, NULL' END,
        pgdep._is_skipped_key(xs, labelled), pgdep._is_skipped_key(ARRAY[y], labelled),
        cardinality(xs) = 1 AND xs[1].is_ordered IS TRUE, y.is_ordered IS TRUE),
        NULL::pgdep._cells);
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
    cells CONSTANT bigint := pgdep._cells_that_occur(
        request, pgdep._counted_side(xs, labelled) || pgdep._counted_side(ARRAY[y], labelled)
                 || given, most);
BEGIN
    IF cells > most THEN
        RETURN NULL;
    ELSIF cells > pgdep._many_cells() THEN
        RETURN pgdep._streamed_cells(request, xs, y, given, labelled, cells);
    END IF;
    RETURN (SELECT whole
            FROM pgdep._read(request, pgdep._cells_query(request, xs, y, given, labelled))
                AS counted (whole pgdep._cells));
END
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
