-- Tries in deciles the integers that have many values. results holds, by place, a column's row
-- against some other. If deciles keep a third of that mu, the column acts as a quantity: its
-- values mean something by their order, unlike codes.
CREATE FUNCTION pgdep._in_deciles(
    request pgdep._request, columns pgdep._column[], results pgdep.dependency[], kept_cells int
) RETURNS TABLE (place int, binned pgdep._column, is_quantity boolean, cells pgdep._cells)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    all_names CONSTANT text[] := ARRAY(SELECT name FROM unnest(columns));
    plain CONSTANT int := cardinality(columns);
    places int[];
    partners int[];
    names text[];
BEGIN
    SELECT array_agg(ordinality), array_agg(array_position(all_names, y)), array_agg(x),
           coalesce(request.bins, '{}') || jsonb_object_agg(x, 10)
    INTO places, partners, names, request.bins
    FROM unnest(results) WITH ORDINALITY
    WHERE status = 'ok' AND pgdep._quantity_note(columns[ordinality], x_levels, n) IS NOT NULL;
    IF places IS NULL THEN
        RETURN;
    END IF;
    columns := columns || pgdep._columns(request, names);
    RETURN QUERY
    SELECT places[first - plain], columns[first],
           (forward).mu >= (results[places[first - plain]]).mu / 3 AND (forward).p_value <= 0.01,
           pair.cells
    FROM pgdep._measure_pairs(
        request, columns, ARRAY(SELECT generate_series(plain + 1, cardinality(columns))), partners,
        kept_cells) AS pair;
END
$$;
