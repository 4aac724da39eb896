-- Adds to a measured row what it is about: its columns, their treatment, and a note for a person.

CREATE FUNCTION pgdep._quantity_note(plain pgdep._column, levels bigint, n bigint) RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    -- Up to 31 values may be days of the month.
    SELECT CASE WHEN plain.may_be_quantity AND levels > 31 AND levels < n THEN pgdep._note(
        'may_be_quantity', jsonb_build_object('column', plain.name),
        jsonb_build_array(jsonb_build_object('bins', jsonb_build_object(plain.name, 10)))) END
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
    result.notes := pgdep._notes(
        CASE WHEN result.status <> 'ok'
             THEN pgdep._note(result.status, jsonb_build_object('x', x.name, 'y', y.name)) END,
        result.notes, pgdep._quantity_note(x, result.x_levels, result.n),
        pgdep._quantity_note(y, result.y_levels, result.n));
    result.note := pgdep._sentences(result.notes);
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
