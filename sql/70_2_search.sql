-- What the searches over a source's columns share.

-- The columns that can be grouped, with every value a level of its own.
CREATE FUNCTION pgdep._unbinned_columns(request pgdep._request, names text[])
RETURNS pgdep._column[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT described FROM unnest(names) WITH ORDINALITY AS listed (name, place),
             pgdep._described(request, listed.name) AS described
        WHERE described.kind <> 'unsupported' ORDER BY place)
$$;

-- The subsets of some distinct places that have `size` members, or any number of them if size is
-- NULL. Each is in ascending order.
CREATE FUNCTION pgdep._subsets(members int[], size int) RETURNS SETOF int[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 20 AS $$
    WITH RECURSIVE growing (subset, last) AS (
        SELECT '{}'::int[], 0
        UNION ALL
        SELECT subset || member, member FROM growing, unnest(members) AS member
        WHERE (cardinality(subset) < size) IS NOT FALSE AND member > last
    )
    SELECT subset FROM growing WHERE (cardinality(subset) = size) IS NOT FALSE
$$;

-- The query for the counts of some columns, without the rows that nulls => 'drop' leaves out.
CREATE FUNCTION pgdep._complete_groups(request pgdep._request, columns pgdep._column[])
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._group_query(pgdep._complete_rows(request, columns), pgdep._levels_of(columns))
$$;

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
