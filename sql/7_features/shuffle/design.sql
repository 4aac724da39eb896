-- What a permutation test of a pair permutes: rows, or whole entities where a unit applies.

CREATE FUNCTION pgdep._row_design(
    request pgdep._request, pair pgdep._pair, cells pgdep._cells
) RETURNS pgdep._permutable
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sums CONSTANT pgdep._sums := (pair.sums).forward;
    forward CONSTANT pgdep.dependency := pair.forward;
    design pgdep._permutable;
BEGIN
    IF request.drop_nulls THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    SELECT forward.status, forward.n, forward.pdep, forward.expected_pdep, forward.tau, forward.mu
    INTO design.status, design.n, design.pdep, design.expected_pdep, design.tau, design.mu;
    design.v := sums.v;
    design.ew := sums.ew;
    IF forward.status = 'ok' THEN
        IF (sums.first).k2 = sums.k2 AND (sums.second).d IS NULL THEN
            design.uncorrected_p :=
                pgdep._probability(pgdep._log_tail(sums.d, sums.k2, sums.k3, 0));
        END IF;
        design.direction := pgdep._leaning(
            forward, pair.backward, cells,
            NOT request.drop_nulls AND coalesce(cells.x_null, cells.y_null) IS NOT NULL);
    END IF;
    design.counts := coalesce(cells.n, '{}');
    design.strata := coalesce(cells.z, array_fill(1, ARRAY[cardinality(design.counts)]));
    design.xs := coalesce(cells.x, '{}');
    design.ys := coalesce(cells.y, '{}');
    RETURN design;
END
$$;

-- The key whose entities a pair's permutations must keep whole, if any. Rows that are alike in
-- another way are refused, unless that changes no conclusion.
CREATE FUNCTION pgdep._permuted_key(
    request pgdep._request, sides pgdep._column[], pair pgdep._pair
) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    by_rows CONSTANT float8 := (pair.forward).log10_p * ln(10::float8);
    made record;
    units pgdep._units;
    retest pgdep._retest;
    cause pgdep._cause;
BEGIN
    -- The draws are wanted however large the p-value is.
    pair.forward.p_value := 0;
    made := pgdep._retests(request, sides, ARRAY[pair], NULL);
    units := made.units;
    SELECT * INTO retest FROM unnest(made.retests) WHERE result = 1;
    SELECT * INTO cause FROM unnest(retest.causes) ORDER BY origin = 'order' DESC, fixes_x DESC;
    IF cause.fixes_x AND cause.origin <> 'order' THEN
        RETURN units.groupings[cause.turn].key;
    ELSIF cause.origin = 'named' OR cause.origin = 'declared' AND cause.fixes_y
          OR by_rows < ln(0.05::float8)
             AND retest.log_p > greatest(by_rows + ln(2::float8), ln(1e-4::float8)) THEN
        PERFORM pgdep._refuse(
            format('rows are alike within "%s", and "%s" cannot be permuted among its values, '
                   'since it varies within them',
                   (pgdep._retested(pair.forward, retest, units)).unit, (pair.forward).x),
            CASE WHEN cause.fixes_y AND cause.origin <> 'order'
                 THEN 'Swap x and y, which tests the same independence.'
                 ELSE 'pgdep.tau tests such a pair.' END
            || ' With an empty unit, rows count as independent.');
    END IF;
    RETURN NULL;
END
$$;

CREATE FUNCTION pgdep._requested_design(request pgdep._request, x text[], y text)
RETURNS pgdep._permutable
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] :=
        pgdep._countable_columns(request, pgdep._pair_names(request, x, y));
    given CONSTANT pgdep._column[] := pgdep._countable_columns(request, request.given);
    xs pgdep._column[] := trim_array(columns, 1);
    sides pgdep._column[] := ARRAY[pgdep._as_one(xs), columns[cardinality(columns)]];
    cells pgdep._cells;
    pair pgdep._pair;
    key text[];
    design pgdep._permutable;
BEGIN
    -- A key's levels are counted like any others, since each is a place to deal to.
    xs[1].is_key := false;
    sides[2].is_key := false;
    cells := pgdep._grouped_cells(request, xs, sides[2], given);
    pair := pgdep._measured_pair(request, sides, 1, 2, cells);
    key := pgdep._permuted_key(request, sides, pair);
    IF key IS NULL THEN
        design := pgdep._row_design(request, pair, cells);
        cells := NULL;
    ELSE
        cells := NULL;
        design := pgdep._cells_by_entity(request, key, xs, sides[2], given);
        design := pgdep._entity_measures(design);
        design.unit := array_to_string(key, ', ');
    END IF;
    design.x := sides[1].name;
    design.y := sides[2].name;
    design.given := (pair.forward).given;
    design.sample := request.sample;
    RETURN pgdep._in_dealing_order(design);
END
$$;

-- The client's way in. Like a public function, it hands on the caller's search_path.
CREATE FUNCTION pgdep._design(
    source regclass, x text[], y text, given text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'level', weight text DEFAULT NULL, unit text[] DEFAULT NULL,
    where_sql text DEFAULT NULL, sample float8 DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS SETOF pgdep._permutable
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT * FROM pgdep._requested_design(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed), x, y)
$$;
