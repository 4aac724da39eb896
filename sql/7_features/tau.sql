-- How well one or several columns predict another.
-- Public functions leave search_path alone, to hand the caller's on to where_sql and to views.

-- xs predicting y, given request.given, whose columns are passed as given.
CREATE FUNCTION pgdep._measure_columns(
    request pgdep._request, xs pgdep._column[], y pgdep._column, given pgdep._column[]
) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    one pgdep._column;
BEGIN
    FOREACH one IN ARRAY xs || y LOOP
        IF one.kind = 'unsupported' THEN
            RETURN pgdep._unsupported(request, pgdep._as_one(xs), y);
        END IF;
    END LOOP;
    RETURN pgdep._measured(
        request, pgdep._as_one(xs), y, pgdep._grouped_cells(request, xs, y, given));
END
$$;

CREATE FUNCTION pgdep._tau(request pgdep._request, x text[], y text) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] :=
        pgdep._columns(request, pgdep._pair_names(request, x, y), false);
    xs CONSTANT pgdep._column[] := trim_array(columns, 1);
    target CONSTANT pgdep._column := columns[cardinality(columns)];
    given CONSTANT pgdep._column[] := pgdep._countable_columns(request, request.given);
BEGIN
    request := pgdep._with_joint_unit(request, xs);
    RETURN (pgdep._with_units(request, ARRAY[pgdep._joint(xs), target],
                              ARRAY[pgdep._measure_columns(request, xs, target, given)]))[1];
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
