-- What a permutation test of a pair permutes: rows, or whole entities where a unit applies.

-- The observed measures, and the cells as parallel arrays of level numbers.
CREATE TYPE pgdep._permutable AS (
    x text, y text, given text, unit text, sample float8, status text,
    n bigint, pdep float8, expected_pdep float8, tau float8, mu float8,
    v float8, ew float8,
    -- The closed form without its continuity correction, if that tests rows by pdep alone.
    uncorrected_p float8,
    direction text,         -- What it is if the pair is dependent. For rows only.
    strata int[],
    entities int[],         -- NULL where single rows are permuted.
    xs int[], ys int[], counts bigint[]
);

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

-- The cells of each entity. As in tau, a row without a key is an entity of its own, and an entity
-- that spans strata or levels of x counts only in those that have most of its rows.
CREATE FUNCTION pgdep._cells_by_entity(
    request pgdep._request, key text[], xs pgdep._column[], y pgdep._column, given pgdep._column[]
) RETURNS pgdep._permutable
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_cells CONSTANT int := least(10000000, pgdep._most_cells(request.work_mem));
    keys CONSTANT pgdep._column[] :=
        ARRAY(SELECT pgdep._described(request, name) FROM unnest(key) AS name);
    entity CONSTANT record := pgdep._side(keys, 0);
    query CONSTANT text := pgdep._fill(
        'SELECT {{entity}}, {{is_keyless}}, {{x}}, {{y}}, coalesce({{z}}, 1), n '
        'FROM ({{groups}}) AS counted',
        jsonb_build_object(
            'entity', entity.number, 'is_keyless', entity.has_null,
            'x', (pgdep._side(xs, cardinality(keys))).number,
            'y', (pgdep._side(ARRAY[y], cardinality(keys || xs))).number,
            'z', (pgdep._side(given, cardinality(keys || xs) + 1)).number,
            'groups', pgdep._group_query(pgdep._complete_rows(request, xs || y || given),
                                         keys || xs || y || given)));
    design pgdep._permutable;
BEGIN
    WITH counted AS (
        SELECT *, sum(n) OVER (PARTITION BY e, z, i) AS alike,
               sum(CASE WHEN is_keyless THEN n ELSE 1 END) OVER () AS cells
        FROM pgdep._read(request, query)
            AS counted (e int, is_keyless boolean, i int, j int, z int, n bigint)
    ), kept AS (
        SELECT *, rank() OVER (PARTITION BY e ORDER BY alike DESC, z, i) AS choice
        FROM counted
        -- With a constant argument, the planner would make the call.
        WHERE cells <= most_cells OR pgdep._too_many_cells(least(cells, most_cells)::int) > cells
    ), cells AS (
        SELECT z, e, i, j, n FROM kept WHERE choice = 1 AND NOT is_keyless
        UNION ALL
        SELECT z, -row_number() OVER (ORDER BY z, i, j), i, j, 1
        FROM kept, generate_series(1, n) WHERE is_keyless
    )
    SELECT array_agg(z), array_agg(e), array_agg(i), array_agg(j), array_agg(n)
    INTO design.strata, design.entities, design.xs, design.ys, design.counts FROM cells;
    RETURN design;
END
$$;

-- Adds the measures of entities that each weigh as one row, shared among their levels of y.
CREATE FUNCTION pgdep._entity_measures(design pgdep._permutable) RETURNS pgdep._permutable
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET enable_nestloop = off AS $$
DECLARE
    w float8;
    can_vary boolean;
BEGIN
    WITH shares AS (
        SELECT z, e, i, j, round(n, 30) / sum(n) OVER (PARTITION BY e) AS share
        FROM unnest(design.strata, design.entities, design.xs, design.ys, design.counts)
            AS cells (z, e, i, j, n)
    ), groups AS (
        -- The disagreement about y in each level of x, each entity and each whole stratum.
        SELECT z, e, i, round(sum(part)) AS size, sum(part) - sum(part ^ 2) / sum(part) AS spread
        FROM (SELECT z, e, i, sum(share) AS part FROM shares
              GROUP BY z, j, GROUPING SETS (i, e, ())) AS parts
        GROUP BY z, e, i
    ), strata AS (
        SELECT max(size) AS n, count(i) AS levels,
               sum(spread) FILTER (WHERE i IS NOT NULL) AS within_levels,
               sum(spread) FILTER (WHERE e IS NOT NULL) AS within_entities,
               sum(spread) FILTER (WHERE coalesce(e, i) IS NULL) AS whole
        FROM groups GROUP BY z
    )
    -- Theorem 2 holds for the disagreement between entities. That within them stays as it is.
    SELECT sum(n), round(sum(within_levels), 20), round(sum(whole), 20),
           round(sum(within_entities + pgdep._expected_w(whole - within_entities, n, levels)),
                 20),
           bool_or(levels > 1 AND levels < n AND whole - within_entities > 1e-20)
    INTO design.n, w, design.v, design.ew, can_vary FROM strata;
    design.status := CASE WHEN can_vary THEN 'ok' ELSE 'untestable' END;
    design.pdep := 1 - w / design.n;
    design.expected_pdep := 1 - design.ew / design.n;
    design.tau := 1 - w / nullif(design.v, 0);
    design.mu := pgdep._mu(design.ew - w, design.ew);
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
    ELSE
        design := pgdep._entity_measures(pgdep._cells_by_entity(request, key, xs, sides[2], given));
        design.unit := array_to_string(key, ', ');
    END IF;
    design.x := sides[1].name;
    design.y := sides[2].name;
    design.given := (pair.forward).given;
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
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT * FROM pgdep._requested_design(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed), x, y)
$$;
