-- How well one or several columns predict another.
-- Public functions leave search_path alone, to hand the caller's on to where_sql and to views.

-- Another server cannot count several columns as one level. So if a unit matters to any of them
-- against y, which is last, their result has no p-value but that by rows.
CREATE FUNCTION pgdep._judged_by_parts(
    request pgdep._request, columns pgdep._column[], result pgdep.dependency
) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE AS $$
DECLARE
    width CONSTANT int := cardinality(columns) - 1;
BEGIN
    IF result.p_value <= 0.1 THEN
        SELECT min((forward).unit) INTO result.unit
        FROM unnest((SELECT pgdep._with_units(request, columns, ARRAY(SELECT pgdep._measure_pairs(
            request, columns, ARRAY(SELECT generate_series(1, width)),
            array_fill(width + 1, ARRAY[width]))))));
    END IF;
    IF result.unit IS NOT NULL THEN
        result := jsonb_populate_record(result, '{"p_value": null, "log10_p": null,
            "q_value": null, "mu_low": null, "mu_high": null}');
        result.notes := pgdep._notes(
            pgdep._note('unit_out_of_reach', jsonb_build_object('unit', result.unit)),
            result.notes);
        result.note := pgdep._sentences(result.notes);
    END IF;
    RETURN result;
END
$$;

CREATE FUNCTION pgdep._tau(request pgdep._request, x text[], y text) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] :=
        pgdep._columns(request, pgdep._pair_names(request, x, y), false);
    width CONSTANT int := cardinality(columns) - 1;
    sides CONSTANT pgdep._column[] := ARRAY[pgdep._as_one(columns[:width]), columns[width + 1]];
    given CONSTANT pgdep._column[] := pgdep._countable_columns(request, request.given);
    pair pgdep._pair;
BEGIN
    IF EXISTS (SELECT FROM unnest(columns) WHERE kind = 'unsupported') THEN
        RETURN pgdep._unsupported(request, sides[1], sides[2]);
    END IF;
    pair := pgdep._measured_pair(
        request, sides, 1, 2, pgdep._grouped_cells(request, columns[:width], sides[2], given));
    IF width > 1 AND request.kind IN ('shards', 'stand_in') AND request.unit IS NULL THEN
        RETURN pgdep._judged_by_parts(request, columns, pair.forward);
    END IF;
    RETURN (pgdep._with_units(request, sides, ARRAY[pair]))[1].forward;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.tau(
    source regclass, x text[], y text, given text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'level', weight text DEFAULT NULL, unit text[] DEFAULT NULL,
    where_sql text DEFAULT NULL, sample float8 DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.dependency
LANGUAGE plpgsql STABLE ROWS 1 AS $$
BEGIN
    RETURN NEXT pgdep._tau(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed), x, y);
END
$$;

CREATE OR REPLACE FUNCTION pgdep.tau(
    source regclass, x text, y text, given text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'level', weight text DEFAULT NULL, unit text[] DEFAULT NULL,
    where_sql text DEFAULT NULL, sample float8 DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.dependency
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT * FROM pgdep.tau(
        source, ARRAY[x], y, given, bins, nulls, weight, unit, where_sql, sample, seed)
$$;
CALL pgdep._comment_on_overloads('tau',
    'How well the column or columns x predict the column y, and whether that is more than chance.');
