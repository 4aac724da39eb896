-- Adds to a measured row what it is about: its columns, their treatment, and a note for a person.

CREATE FUNCTION pgdep._status_note(status text, x text, y text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT 'Not testable: ' || CASE status
        WHEN 'empty' THEN 'there are no rows.'
        WHEN 'constant_y' THEN y || ' has only one value.'
        WHEN 'constant_x' THEN x || ' has only one value.'
        WHEN 'key_x' THEN x || ' is different in every row.'
        WHEN 'key_y' THEN y || ' is different in every row.'
        WHEN 'untestable' THEN 'every shuffle of ' || y || ' would give the same score.'
        WHEN 'unsupported' THEN x || ' or ' || y || ' has a type that cannot be grouped.' END
$$;

CREATE FUNCTION pgdep._quantity_note(plain pgdep._column, levels bigint, n bigint) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    -- Up to 31 values may be days of the month.
    SELECT CASE WHEN plain.may_be_quantity AND levels > 31 AND levels < n THEN
        format('%s is counted as categories. If it is a quantity, bin it: bins => %L.',
               plain.name, jsonb_build_object(plain.name, 10)) END
$$;

CREATE FUNCTION pgdep._named(
    result pgdep.dependency, request pgdep._request, x pgdep._column, y pgdep._column
) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    result.x := x.name;
    result.y := y.name;
    result.x_bins := x.bins;
    result.y_bins := y.bins;
    result.given := nullif(array_to_string(request.given, ', '), '');
    result.sample := request.sample;
    result.note := nullif(concat_ws(
        ' ', pgdep._status_note(result.status, x.name, y.name), result.note,
        pgdep._quantity_note(x, result.x_levels, result.n),
        pgdep._quantity_note(y, result.y_levels, result.n)), '');
    RETURN result;
END
$$;

-- Several columns as the one that a result names, with their bins in an object.
CREATE FUNCTION pgdep._as_one(columns pgdep._column[]) RETURNS pgdep._column
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    one pgdep._column;
BEGIN
    IF cardinality(columns) = 1 THEN
        RETURN columns[1];
    END IF;
    SELECT string_agg(name, ', '), jsonb_object_agg(name, bins) FILTER (WHERE bins IS NOT NULL)
    INTO one.name, one.bins FROM unnest(columns);
    RETURN one;
END
$$;

CREATE FUNCTION pgdep._unsupported(request pgdep._request, x pgdep._column, y pgdep._column)
RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE AS $$
DECLARE
    result pgdep.dependency;
BEGIN
    result.status := 'unsupported';
    RETURN pgdep._named(result, request, x, y);
END
$$;

-- A count table of two columns, measured both ways and named.
CREATE FUNCTION pgdep._measured_pair(
    request pgdep._request, first int, second int, x pgdep._column, y pgdep._column,
    cells pgdep._cells, kept_cells int,
    x_margin pgdep._margin DEFAULT NULL, y_margin pgdep._margin DEFAULT NULL
) RETURNS pgdep._pair
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    measured CONSTANT record := pgdep._evaluate(cells, request.drop_nulls, x_margin, y_margin);
BEGIN
    RETURN ROW(first, second, pgdep._named(measured.forward, request, x, y),
               pgdep._named(measured.backward, request, y, x),
               CASE WHEN cardinality(cells.n) <= kept_cells
                         AND NOT (cells.x_has_singles OR cells.y_has_singles)
                         AND cardinality(cells.x_labels) >= ALL (cells.x)
                         AND cardinality(cells.y_labels) >= ALL (cells.y) THEN cells END);
END
$$;
