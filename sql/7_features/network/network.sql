-- The pairs of columns whose dependency no other columns explain.

-- For each place, the first place whose column is the same but for the names of its values.
CREATE FUNCTION pgdep._first_equivalents(pairs pgdep._pair[], columns int) RETURNS int[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg(coalesce(first, place) ORDER BY place)
    FROM generate_series(1, columns) AS place LEFT JOIN (
        SELECT second AS place, min(first) AS first FROM unnest(pairs)
        WHERE (forward).status = 'ok' AND (forward).g3 = 1 AND (backward).g3 = 1
          AND (forward).p_value <= 0.01
        GROUP BY second) AS copies USING (place)
$$;

-- The pairs that are dependent on their own: by rows, and by entities where a unit applies.
CREATE FUNCTION pgdep._dependent_links(
    request pgdep._request, columns pgdep._column[], pairs pgdep._pair[], alpha float8
) RETURNS pgdep._link[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    pair pgdep._pair;
    link pgdep._link;
    links pgdep._link[] := '{}'::pgdep._link[];
    linked pgdep._pair[] := '{}'::pgdep._pair[];
    retested pgdep.dependency[];
BEGIN
    FOREACH pair IN ARRAY pairs LOOP
        CONTINUE WHEN least((pair.forward).theil_u, (pair.backward).theil_u) = 0;
        IF (pair.forward).direction = 'y->x' OR (pair.forward).status <> 'ok' THEN
            pair := ROW(pair.second, pair.first, pair.backward, pair.forward, NULL, ROW(
                (pair.sums).backward, (pair.sums).forward, (pair.sums).y_levels,
                (pair.sums).x_levels)::pgdep._both_sums);
        END IF;
        link := ROW(
            pair.first, pair.second, pair.forward,
            pgdep._marginal_log10_p(pair.forward, pair.backward), 0,
            -- Entropy is at least -ln(pdep_y). Dropped NULLs make pairs incomparable.
            CASE WHEN request.drop_nulls AND (pair.forward).null_rows > 0 THEN 0
                 ELSE (pair.forward).n
                      * greatest(-ln((pair.forward).pdep_y) * (pair.forward).theil_u,
                                 -ln((pair.backward).pdep_y) * (pair.backward).theil_u) END, 1);
        IF link.log10_p <= log(alpha) THEN
            links := array_append(links, link);
            linked := array_append(linked, pair);
        END IF;
    END LOOP;

    linked := pgdep._with_units(request, columns, linked);
    retested := ARRAY(SELECT forward FROM unnest(linked));
    FOR place IN 1 .. cardinality(links) LOOP
        CONTINUE WHEN retested[place].unit IS NULL;
        links[place].result := retested[place];
        links[place].log10_p := retested[place].log10_p;
    END LOOP;
    RETURN ARRAY(SELECT kept FROM unnest(links) AS kept WHERE log10_p <= log(alpha));
END
$$;

CREATE FUNCTION pgdep._network(
    request pgdep._request, wanted text[], alpha float8, max_given int, min_mu float8
) RETURNS SETOF pgdep.edge
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- Every pair is held in memory, and each dependent one takes a dozen tests or more.
    most_columns CONSTANT int := 300;
    names CONSTANT text[] := pgdep._scanned_names(request, wanted, most_columns);
    known float8[] := array_fill(0, ARRAY[cardinality(names), cardinality(names)]);
    levels float8[] := array_fill(1, ARRAY[cardinality(names)]);
    columns pgdep._column[];
    pairs pgdep._pair[];
    pair pgdep._pair;
    originals int[];
    links pgdep._link[];
    copies pgdep._link[];
    coded pgdep._coded_rows;
BEGIN
    PERFORM pgdep._check_between('alpha', alpha, 1e-300, 1),
            pgdep._check_between('max_given', max_given, 0, 4),
            pgdep._check_between('min_mu', coalesce(min_mu, 0), 0, 1);
    request := pgdep._with_estimate(request, names);
    columns := pgdep._scanned_columns(request, wanted);
    pairs := ARRAY(SELECT measured FROM pgdep._scan_pairs(request, columns) AS measured
                   WHERE 'ok' IN ((forward).status, (backward).status));
    FOREACH pair IN ARRAY pairs LOOP
        known[pair.second][pair.first] := (pair.forward).theil_u;
        known[pair.first][pair.second] := (pair.backward).theil_u;
        levels[pair.first] := greatest(levels[pair.first], (pair.forward).x_levels);
        levels[pair.second] := greatest(levels[pair.second], (pair.forward).y_levels);
    END LOOP;
    -- Given its copy, a column has nothing left to test, so a copy would repeat all of its links.
    originals := pgdep._first_equivalents(
        ARRAY(SELECT whole FROM unnest(pairs) AS whole
              WHERE NOT request.drop_nulls OR (forward).null_rows = 0), cardinality(names));

    SELECT coalesce(array_agg(link) FILTER (WHERE originals[a] <> originals[b]), '{}'),
           array_agg(link) FILTER (WHERE originals[a] = originals[b])
    INTO links, copies
    FROM unnest((SELECT pgdep._dependent_links(request, columns, ARRAY(
        SELECT kept_pair FROM unnest(pairs) AS kept_pair
        WHERE (originals[first] = first AND originals[second] = second OR originals[second] = first)
          AND (greatest((forward).mu, (backward).mu) >= min_mu) IS NOT FALSE), alpha))) AS link;

    IF max_given > 0 THEN
        -- The conditional tests are by chi-square, and need no strength.
        FOR place IN 1 .. cardinality(columns) LOOP
            columns[place].is_ordered := false;
        END LOOP;
        coded := pgdep._code_rows(
            request, columns, ARRAY(SELECT DISTINCT unnest(ARRAY[a, b]) FROM unnest(links)));
    END IF;
    FOR size IN 1 .. max_given LOOP
        links := pgdep._unexplained_links(
            request, columns, coded, links, size, known, levels, alpha, min_mu);
    END LOOP;

    RETURN QUERY
    SELECT (result).x, (result).y, (result).mu, pgdep._probability(log10_p * ln(10::float8)),
           (result).direction, (result).mu_reverse, log10_p, (result).n, tests, (result).unit,
           (result).x_bins, (result).y_bins, request.sample,
           pgdep._sentences(pgdep._notes(CASE
               WHEN originals[a] = originals[b] THEN pgdep._note('copy', jsonb_build_object(
                   'copy', names[greatest(a, b)], 'original', names[least(a, b)]))
               WHEN tests = 0 AND max_given > 0 AND 2 * (result).dof > (result).n
                   THEN pgdep._note('too_many_values') END,
               (result).notes)),
           (result).strength
    FROM unnest(links || copies)
    ORDER BY round((result).strength * 1e12) DESC, (result).x COLLATE "C", (result).y COLLATE "C";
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
