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
    keys CONSTANT pgdep._column[] :=
        ARRAY(SELECT pgdep._described(request, name) FROM unnest(key) AS name);
    rows CONSTANT pgdep._request := pgdep._complete_rows(request, xs || y || given);
    slices CONSTANT int :=
        pgdep._slices_for(rows, keys || xs || y || given, pgdep._many_cells() / 3);
    sides CONSTANT pgdep._streamed_side[] :=
        pgdep._streamed_sides(rows, xs, ARRAY[y], given, cardinality(keys), slices);
    entity CONSTANT record := pgdep._side(keys, 0);
    cells CONSTANT text := pgdep._fill($sql$
        SELECT {{outputs}}, CASE WHEN {{is_keyless}} THEN 1 ELSE n END AS n,
               is_new OR {{is_keyless}} AS is_new
        FROM (SELECT *, rank() OVER best AS choice, row_number() OVER best = 1 AS is_new,
                     generate_series(1, CASE WHEN {{is_keyless}} THEN n ELSE 1 END)
              FROM (SELECT *, sum(n) OVER (PARTITION BY {{key}}, {{level}}) AS alike
                    FROM ({{groups}}) AS counted) AS sized
              WINDOW best AS (PARTITION BY {{key}} ORDER BY alike DESC, {{level}})) AS ranked
        WHERE choice = 1 OR {{is_keyless}}$sql$, jsonb_build_object(
        'outputs', pgdep._outputs(0, cardinality(keys || xs || y || given)),
        'key', entity.sort_keys, 'is_keyless', entity.has_null,
        'level', concat_ws(', ', (pgdep._side(given, cardinality(keys || xs) + 1)).sort_keys,
                           (pgdep._side(xs, cardinality(keys))).sort_keys),
        'groups', pgdep._group_query(pgdep._in_slice(rows, keys, slices),
                                     pgdep._bytewise(keys || xs || y || given))));
BEGIN
    RETURN pgdep._read_numbered(
        rows, sides || ROW('e', keys, 0, 'sliced')::pgdep._streamed_side,
        pgdep._slice_by_slice(cells, slices), format($sql$
            ROW(%s, array_agg(greatest(z, 1)), array_agg(e), array_agg(x), array_agg(y),
                array_agg(n))::pgdep._permutable$sql$, pgdep._each('NULL', 15)),
        NULL::pgdep._permutable);
END
$$;

-- Adds the measures of entities that each weigh as one row, shared among their levels of y.
CREATE FUNCTION pgdep._entity_measures(design pgdep._permutable) RETURNS pgdep._permutable
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB'
SET plan_cache_mode = force_generic_plan SET enable_sort = off SET jit = off AS $$
DECLARE
    sizes CONSTANT bigint[] := pgdep._level_totals(design.entities, design.counts);
    slices CONSTANT int := (
        SELECT 1 + least(count(*), 1.0 * max(z) * max(i) * max(j)) * 2 / pgdep._many_cells()
        FROM (SELECT unnest(design.strata), unnest(design.xs), unnest(design.ys))
            AS cells (z, i, j));
    w float8;
    can_vary boolean;
BEGIN
    -- The disagreement about y in each level of x, and within its entities. Level 0 is the stratum.
    WITH groups AS (
        SELECT sliced.* FROM generate_series(0, slices - 1) AS slice, LATERAL (
            SELECT z, i, round(sum(part)) AS size, sum(part) - sum(part ^ 2) / sum(part) AS spread,
                   sum(part - squares) AS own_spread
            FROM (SELECT z, i, sum(share) AS part, sum(share * share) AS squares
                  FROM (SELECT z, i, j, round(n, 30) / sizes[e] AS share
                        FROM (SELECT z, e, generate_series(0, i, i), j, n
                              FROM (SELECT unnest(design.strata), unnest(design.entities),
                                           unnest(design.xs), unnest(design.ys),
                                           unnest(design.counts)) AS cells (z, e, i, j, n)
                        ) AS twice (z, e, i, j, n)
                        WHERE (z + i) % slices = slice OFFSET 0) AS shares
                  GROUP BY z, i, j) AS parts
            GROUP BY z, i) AS sliced
    ), strata AS (
        SELECT max(size) AS n, count(*) - 1 AS levels,
               sum(spread) FILTER (WHERE i > 0) AS within_levels,
               max(own_spread) FILTER (WHERE i = 0) AS within_entities,
               max(spread) FILTER (WHERE i = 0) AS whole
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
