-- Every pair of a source's columns.

CREATE OR REPLACE FUNCTION pgdep.ranked(results pgdep.dependency[]) RETURNS SETOF pgdep.dependency
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB' AS $$
    WITH tests AS (
        SELECT *, CASE status WHEN 'ok' THEN
            p_value * count(*) OVER (PARTITION BY status)
            / count(*) OVER (PARTITION BY status ORDER BY log10_p) END AS scaled_p
        FROM unnest(results)
    )
    SELECT x, y, tau, mu, pdep, direction, p_value, n, status, pdep_y, expected_pdep, expected_tau,
           tau_reverse, mu_reverse, x_levels, y_levels, log10_p,
           min(scaled_p) OVER (PARTITION BY status ORDER BY log10_p DESC),
           coarse, mu_low, mu_high, chi2, dof, chi2_p, cramers_v, theil_u, lambda, g3,
           given, unit, x_bins, y_bins, null_rows, sample, note
    FROM tests
    -- Rounded, so that rows that tie do not swap with the order of a sum.
    ORDER BY status <> 'ok', round(mu * 1e12) DESC NULLS LAST, x COLLATE "C", y COLLATE "C"
$$;
COMMENT ON FUNCTION pgdep.ranked(pgdep.dependency[]) IS
    'Sorts results as scan does, and sets q_value over the testable ones by Benjamini-Hochberg.';

-- One of `parts` equal runs of all pairs. Pairs are in blocks, so a run reads few of the columns.
CREATE FUNCTION pgdep._all_pairs(
    columns int, part int DEFAULT 1, parts int DEFAULT 1, OUT firsts int[], OUT seconds int[]
) LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(a), '{}'), coalesce(array_agg(b), '{}')
    FROM (SELECT a, b, ntile(parts) OVER (ORDER BY a / side, b / side, a, b) AS run
          FROM generate_series(1, columns) AS a, generate_series(a + 1, columns) AS b,
               ceil((columns + 1) / sqrt(2 * parts)) AS size, CAST(size AS int) AS side) AS pairs
    WHERE run = part
$$;

-- The pairs of a scan, in no order. Their first and second are places in `columns`.
CREATE FUNCTION pgdep._scan_pairs(
    request pgdep._request, columns pgdep._column[], kept_cells int DEFAULT 0,
    part int DEFAULT 1, parts int DEFAULT 1
) RETURNS SETOF pgdep._pair
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pgdep._measure_pairs(request, columns, firsts, seconds, kept_cells)
    FROM pgdep._all_pairs(cardinality(columns), part, parts)
$$;

-- Both rows of each pair in one part of a scan.
CREATE FUNCTION pgdep._scan(request pgdep._request, wanted text[], part int, parts int)
RETURNS SETOF pgdep.dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names CONSTANT text[] := pgdep._scanned_names(request, wanted);
    columns pgdep._column[];
BEGIN
    IF (part BETWEEN 1 AND parts) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('there is no part %s of %s', part, parts),
                              'Number the parts from 1 to parts.');
    END IF;
    request := pgdep._with_estimate(request, names);
    columns := pgdep._columns(request, names);
    RETURN QUERY SELECT * FROM unnest(pgdep._with_units(request, columns, ARRAY(
        SELECT unnest(ARRAY[forward, backward])
        FROM pgdep._scan_pairs(request, columns, 0, part, parts))));
END
$$;

CREATE OR REPLACE FUNCTION pgdep.scan_part(
    source regclass, part int, parts int, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.dependency
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._scan(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed), columns, part, parts)
$$;
COMMENT ON FUNCTION pgdep.scan_part IS
    'One share of a scan, for one of several connections. pgdep.ranked joins the shares.';

CREATE OR REPLACE FUNCTION pgdep.scan(
    source regclass, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.dependency
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM pgdep.ranked(ARRAY(SELECT pgdep.scan_part(
        source, 1, 1, columns, given, bins, nulls, weight, unit, where_sql, sample, seed)));
END
$$;
COMMENT ON FUNCTION pgdep.scan IS
    'How well each column predicts each other one: a row for each ordered pair, strongest first.';
