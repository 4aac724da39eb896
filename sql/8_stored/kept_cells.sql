-- Prepares the count tables that a run keeps.

-- A count table as counts() gives it, so added over strata. NULL if its labels are too long.
CREATE FUNCTION pgdep._kept_cells(
    request pgdep._request, first pgdep._column, second pgdep._column, cells pgdep._cells,
    max_cells int
) RETURNS pgdep._stored_cells
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    bytes_a_cell CONSTANT int := 100;
    x_side record;
    y_side record;
BEGIN
    IF request.drop_nulls THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    IF cells.z IS NOT NULL THEN
        SELECT array_agg(x), array_agg(y), array_agg(n) INTO cells.x, cells.y, cells.n
        FROM (SELECT x, y, sum(n) AS n FROM unnest(cells.x, cells.y, cells.n) AS cell (x, y, n)
              GROUP BY x, y) AS added;
    END IF;
    IF cells.n IS NULL OR octet_length(array_to_string(cells.x_labels || cells.y_labels, ''))
                          > bytes_a_cell * greatest(max_cells, 10) THEN
        RETURN NULL;
    END IF;
    x_side := pgdep._sorted_side(request, first, cells.x, cells.x_labels);
    y_side := pgdep._sorted_side(request, second, cells.y, cells.y_labels);
    RETURN ROW(NULL, first.name, second.name, x_side.numbers, y_side.numbers, cells.n,
               x_side.labels, y_side.labels)::pgdep._stored_cells;
END
$$;

CREATE FUNCTION pgdep._crosstabs(kept pgdep._stored_cells[]) RETURNS pgdep._crosstab[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg(ROW(x, y, pgdep._as_cells(x_numbers, y_numbers, counts, x_labels, y_labels))
                         ::pgdep._crosstab)
    FROM unnest(kept)
$$;
