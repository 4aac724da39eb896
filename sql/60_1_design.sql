-- What a permutation test of a pair permutes: rows, or whole entities where a unit applies.

-- The observed measures, and the cells as parallel arrays of level numbers.
CREATE TYPE pgdep._permutable AS (
    x text, y text, given text, unit text, sample float8, status text,
    n bigint, pdep float8, expected_pdep float8, tau float8, mu float8,
    v float8, ew float8,
    uncorrected_p float8,   -- The closed form without its continuity correction. For rows only.
    direction text,         -- What it is if the pair is dependent. For rows only.
    strata int[],
    entities int[],         -- NULL where single rows are permuted.
    xs int[], ys int[], counts bigint[]
);

CREATE FUNCTION pgdep._row_design(
    request pgdep._request, xs pgdep._column[], y pgdep._column, given pgdep._column[]
) RETURNS pgdep._permutable
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Asking for over three labels has a key's levels counted too.
    cells pgdep._cells := pgdep._grouped_cells(request, xs, y, given, labelled => 4);
    both_sums pgdep._both_sums;
    sums pgdep._sums;
    forward pgdep.dependency;
    backward pgdep.dependency;
    design pgdep._permutable;
BEGIN
    IF request.drop_nulls THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    both_sums := pgdep._table_sums(cells);
    sums := both_sums.forward;
    forward := pgdep._dependency(sums, both_sums.x_levels, both_sums.y_levels);
    backward := pgdep._dependency(both_sums.backward, both_sums.y_levels, both_sums.x_levels);
    SELECT forward.status, forward.n, forward.pdep, forward.expected_pdep, forward.tau, forward.mu
    INTO design.status, design.n, design.pdep, design.expected_pdep, design.tau, design.mu;
    design.v := sums.v;
    design.ew := sums.ew;
    IF forward.status = 'ok' THEN
        design.uncorrected_p := pgdep._probability(pgdep._log_tail(sums.d, sums.k2, sums.k3, 0));
        forward.p_value := 0;
        design.direction := pgdep._direction(
            forward, backward, cells,
            NOT request.drop_nulls AND coalesce(cells.x_null, cells.y_null) IS NOT NULL);
    END IF;
    design.counts := coalesce(cells.n, '{}');
    design.strata := coalesce(cells.z, array_fill(1, ARRAY[cardinality(design.counts)]));
    design.xs := coalesce(cells.x, '{}');
    design.ys := coalesce(cells.y, '{}');
    RETURN design;
END
$$;

CREATE FUNCTION pgdep._requested_design(request pgdep._request, x text[], y text)
RETURNS pgdep._permutable
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names CONSTANT text[] := pgdep._pair_names(request, x, y);
    columns CONSTANT pgdep._column[] := pgdep._countable_columns(request, names);
    xs CONSTANT pgdep._column[] := trim_array(columns, 1);
    target CONSTANT pgdep._column := columns[cardinality(columns)];
    given CONSTANT pgdep._column[] := pgdep._countable_columns(request, request.given);
    design pgdep._permutable;
BEGIN
    design := pgdep._row_design(request, xs, target, given);
    design.x := (pgdep._as_one(xs)).name;
    design.y := target.name;
    design.given := nullif(array_to_string(request.given, ', '), '');
    design.sample := request.sample;
    RETURN design;
END
$$;

-- The client's way in. Like a public function, it hands on the caller's search_path.
CREATE FUNCTION pgdep._design(
    source regclass, x text[], y text, given text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'level', weight text DEFAULT NULL, unit text[] DEFAULT NULL,
    where_sql text DEFAULT NULL, sample float8 DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS SETOF pgdep._permutable
LANGUAGE plpgsql STABLE ROWS 1 AS $$
BEGIN
    RETURN NEXT pgdep._requested_design(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed), x, y);
END
$$;
