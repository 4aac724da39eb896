-- Prepares the count tables that a run keeps.

-- Renumbers one side of a count table in the order of its values, which counting need not keep.
CREATE FUNCTION pgdep._sorted_side(
    request pgdep._request, side pgdep._column, INOUT numbers int[], INOUT labels text[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    ranks numeric[];
    old_numbers int[];
BEGIN
    IF side.labels IS NOT NULL THEN
        ranks := ARRAY(SELECT array_position(side.labels, unnest(labels)));
    ELSIF side.kind = 'integer' OR side.bins = '"year"' THEN
        ranks := labels::numeric[];
    ELSIF pgdep._has_ranges(side) THEN
        ranks := pgdep._literal_ranks(request, side, labels, side.type);
    ELSIF side.kind = 'other' THEN
        ranks := ARRAY(
            SELECT enumsortorder FROM unnest(labels) WITH ORDINALITY AS listed (label, place)
            LEFT JOIN pg_enum ON enumlabel = label AND pgdep._type_name(enumtypid) = side.type
            ORDER BY place);
    END IF;
    SELECT array_agg(place), array_agg(label) INTO old_numbers, labels
    FROM (SELECT place, label FROM unnest(labels) WITH ORDINALITY AS listed (label, place)
          ORDER BY ranks[place], label COLLATE "C") AS sorted;
    numbers := ARRAY(SELECT array_position(old_numbers, unnest(numbers)));
END
$$;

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
