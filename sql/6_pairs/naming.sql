-- Adds to a measured row what it is about: its columns, their treatment, and a note for a person.

CREATE FUNCTION pgdep._named(
    result pgdep.dependency, request pgdep._request, x pgdep._column, y pgdep._column
) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    skipped pgdep._column;
BEGIN
    IF result.status IN ('identifier', 'unsupported') THEN
        skipped := CASE x.kind WHEN 'unsupported' THEN x ELSE y END;
    END IF;
    result.x := x.name;
    result.y := y.name;
    result.x_bins := x.bins;
    result.y_bins := y.bins;
    result.given := nullif(array_to_string(request.given, ', '), '');
    result.sample := request.sample;
    IF result.status = 'ok' AND result.notes IS NULL THEN
        RETURN result;
    END IF;
    result.notes := pgdep._notes(
        CASE WHEN skipped.role IN ('identifier', 'document')
                 THEN pgdep._note(skipped.role, jsonb_build_object('column', skipped.name))
             WHEN result.status <> 'ok'
                 THEN pgdep._note(result.status, jsonb_build_object('x', x.name, 'y', y.name)) END,
        result.notes);
    result.note := pgdep._sentences(result.notes);
    RETURN result;
END
$$;

-- Several columns as one, with their bins in an object. To `IS NOT NULL`, its level is NULL if any
-- of theirs is.
CREATE FUNCTION pgdep._as_one(columns pgdep._column[]) RETURNS pgdep._column
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    one pgdep._column;
BEGIN
    IF cardinality(columns) = 1 THEN
        RETURN columns[1];
    END IF;
    SELECT string_agg(name, ', '), jsonb_object_agg(name, bins) FILTER (WHERE bins IS NOT NULL),
           array_agg(name), 'ROW(' || string_agg(level, ', ') || ')'
    INTO one.name, one.bins, one.made_of, one.level FROM unnest(columns);
    RETURN one;
END
$$;

CREATE FUNCTION pgdep._unsupported(request pgdep._request, x pgdep._column, y pgdep._column)
RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE AS $$
DECLARE
    result pgdep.dependency;
BEGIN
    result.status := CASE
        WHEN (x.role = 'identifier' OR y.role = 'identifier')
             AND 'unsupported' NOT IN (x.role, y.role) THEN 'identifier' ELSE 'unsupported' END;
    RETURN pgdep._named(result, request, x, y);
END
$$;
