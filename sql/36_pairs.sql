-- Measures many pairs of columns.

-- firsts and seconds are places in columns. A pair's count table is returned too, with its labels,
-- if it has at most kept_cells cells.
CREATE FUNCTION pgdep._measure_pairs(
    request pgdep._request, columns pgdep._column[], firsts int[], seconds int[],
    kept_cells int DEFAULT 0
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given CONSTANT pgdep._column[] := pgdep._countable_columns(request, request.given);
BEGIN
    RETURN QUERY
    SELECT pair.* FROM unnest(firsts, seconds) AS wanted (a, b), pgdep._measured_pair(
        request, a, b, columns[a], columns[b],
        pgdep._grouped_cells(request, ARRAY[columns[a]], columns[b], given, greatest(3, kept_cells)),
        kept_cells) AS pair
    WHERE 'unsupported' NOT IN (columns[a].kind, columns[b].kind)
    UNION ALL
    SELECT a, b, pgdep._unsupported(request, columns[a], columns[b]),
           pgdep._unsupported(request, columns[b], columns[a]), NULL
    FROM unnest(firsts, seconds) AS wanted (a, b)
    WHERE 'unsupported' IN (columns[a].kind, columns[b].kind);
END
$$;
