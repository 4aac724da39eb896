-- The pairs of columns whose dependency no other columns explain.

-- A link for each pair of a scan's results, whether or not it is dependent. A result with a unit
-- was testable by rows, whatever its status is now.
CREATE FUNCTION pgdep._links(request pgdep._request, names text[], results pgdep.dependency[])
RETURNS pgdep._link[]
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH placed AS MATERIALIZED (
        SELECT array_position(names, x) AS a, array_position(names, y) AS b, result
        FROM unnest(results) AS result
    )
    SELECT ARRAY(
        SELECT ROW(a, b, result, reverse, pgdep._marginal_log10_p(result, reverse), 0,
                   -- Entropy is at least -ln(pdep_y). Dropped NULLs make pairs incomparable.
                   CASE WHEN request.drop_nulls AND (result).null_rows > 0 THEN 0
                        ELSE (result).n * greatest(-ln((result).pdep_y) * (result).theil_u,
                                                   -ln((reverse).pdep_y) * (reverse).theil_u) END,
                   1)::pgdep._link
        FROM (SELECT DISTINCT ON (least(a, b), greatest(a, b)) *
              FROM placed JOIN placed AS back (b, a, reverse) USING (a, b)
              WHERE (result).status = 'ok' OR (result).unit IS NOT NULL
              ORDER BY least(a, b), greatest(a, b), (result).direction = 'y->x', a) AS better)
$$;

-- For each place, the first place whose column is the same but for the names of its values.
CREATE FUNCTION pgdep._first_equivalents(request pgdep._request, links pgdep._link[], columns int)
RETURNS int[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg(coalesce(first, place) ORDER BY place)
    FROM generate_series(1, columns) AS place LEFT JOIN (
        SELECT greatest(a, b) AS place, min(least(a, b)) AS first FROM unnest(links)
        WHERE (result).g3 = 1 AND (reverse).g3 = 1
          AND ((result).p_value <= 0.01 OR (result).unit IS NOT NULL)
          AND (NOT request.drop_nulls OR (result).null_rows = 0)
        GROUP BY 1) AS copies USING (place)
$$;

-- The network of a scan's columns, from both results of each of some pairs.
CREATE FUNCTION pgdep._edges(
    request pgdep._request, columns pgdep._column[], results pgdep.dependency[], alpha float8,
    max_given int, min_mu float8
) RETURNS SETOF pgdep.edge
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    names CONSTANT text[] := ARRAY(SELECT name FROM unnest(columns));
    known float8[] := array_fill(0, ARRAY[cardinality(names), cardinality(names)]);
    doubts float8[] := known;
    levels float8[] := array_fill(1, ARRAY[cardinality(names)]);
    links pgdep._link[] := pgdep._links(request, names, results);
    -- Given its copy, a column has nothing left to test, so a copy would repeat all of its links.
    originals CONSTANT int[] := pgdep._first_equivalents(request, links, cardinality(names));
    one pgdep._link;
    copies pgdep._link[];
    coded pgdep._coded_rows;
BEGIN
    FOREACH one IN ARRAY links LOOP
        known[one.b][one.a] := (one.result).theil_u;
        known[one.a][one.b] := (one.reverse).theil_u;
        doubts[one.a][one.b] := one.log10_p;
        doubts[one.b][one.a] := one.log10_p;
        levels[one.a] := greatest(levels[one.a], (one.result).x_levels);
        levels[one.b] := greatest(levels[one.b], (one.result).y_levels);
    END LOOP;
    SELECT coalesce(array_agg(link) FILTER (WHERE originals[a] <> originals[b]), '{}'),
           array_agg(link) FILTER (WHERE originals[a] = originals[b])
    INTO links, copies FROM unnest(links) AS link
    WHERE (originals[a] = a AND originals[b] = b OR originals[a] = b OR originals[b] = a)
      AND least((result).theil_u, (reverse).theil_u) > 0
      AND pgdep._largest_log10_p(link) <= log(alpha)
      AND (greatest((result).mu, (reverse).mu) >= min_mu) IS NOT FALSE;

    IF max_given > 0 AND cardinality(links) > 1 THEN
        -- The conditional tests are by chi-square, and need no strength.
        FOR place IN 1 .. cardinality(columns) LOOP
            columns[place].is_ordered := false;
        END LOOP;
        request := pgdep._with_estimate(request, names);
        coded := pgdep._code_rows(
            request, columns, ARRAY(SELECT DISTINCT unnest(ARRAY[a, b]) FROM unnest(links)));
        FOR size IN 1 .. max_given LOOP
            links := pgdep._unexplained_links(
                request, columns, coded, links, size, known, doubts, levels, alpha, min_mu);
        END LOOP;
    END IF;

    RETURN QUERY
    SELECT (result).x, (result).y, (result).mu, pgdep._probability(largest * ln(10::float8)),
           (result).direction, (result).mu_reverse, largest, (result).n, tests, (result).unit,
           (result).x_bins, (result).y_bins, request.sample,
           pgdep._sentences(pgdep._notes(CASE
               WHEN originals[a] = originals[b] THEN pgdep._note('copy', jsonb_build_object(
                   'copy', names[greatest(a, b)], 'original', names[least(a, b)]))
               WHEN tests = 0 AND max_given > 0 AND 2 * (result).dof > (result).n
                   THEN pgdep._note('too_many_values') END,
               (result).notes)),
           (result).strength
    FROM unnest(links || copies) AS link, pgdep._largest_log10_p(link) AS largest
    ORDER BY round((result).strength * 1e12) DESC, (result).x COLLATE "C", (result).y COLLATE "C";
END
$$;

CREATE FUNCTION pgdep._network(
    request pgdep._request, wanted text[], alpha float8, max_given int, min_mu float8
) RETURNS SETOF pgdep.edge
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Every pair is held in memory, and each dependent one takes a dozen tests or more.
    most_columns CONSTANT int := 300;
    scanned record;
BEGIN
    PERFORM pgdep._scanned_names(request, wanted, most_columns),
            pgdep._check_between('alpha', alpha, 1e-300, 1),
            pgdep._check_between('max_given', max_given, 0, 4),
            pgdep._check_between('min_mu', coalesce(min_mu, 0), 0, 1);
    scanned := pgdep._scan(request, wanted, 0);
    RETURN QUERY
    SELECT * FROM pgdep._edges(request, scanned.columns, scanned.results, alpha, max_given, min_mu);
END
$$;

CREATE OR REPLACE FUNCTION pgdep.network(
    source regclass, alpha float8 DEFAULT 0.01, columns text[] DEFAULT NULL,
    max_given int DEFAULT 3, min_mu float8 DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT 'level', weight text DEFAULT NULL, unit text[] DEFAULT NULL,
    where_sql text DEFAULT NULL, sample float8 DEFAULT NULL, seed float8 DEFAULT NULL,
    exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.edge
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._network(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, nulls,
                           weight, unit, where_sql, sample, seed, exclude),
        columns, alpha, max_given, min_mu)
$$;
COMMENT ON FUNCTION pgdep.network IS
    'The pairs of columns that stay dependent given their neighbours. Direction is not causal.';

CALL pgdep._comment_on('edge',
    'A dependency that no other columns explain.',
    'p_value', 'The largest p-value of the pair''s tests, alone and given neighbours.',
    'tests', 'The conditional tests that could have removed the edge.');
