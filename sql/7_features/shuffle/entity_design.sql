-- The cells and the measures of a test that permutes whole entities.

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
                                     pgdep._bytewise(rows, keys || xs || y || given))));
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
