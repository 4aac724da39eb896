-- Advises on extended statistics, without which the planner takes columns to be independent.

-- A readable name if it is free and fits, or else a short one that the columns determine.
CREATE FUNCTION pgdep._statistics_name(source regclass, names text[], is_ambiguous boolean)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('%s.%I', relnamespace::regnamespace, CASE
        WHEN is_ambiguous OR readable <> readable::name::text
             OR EXISTS (SELECT FROM pg_statistic_ext
                        WHERE stxnamespace = relnamespace AND stxname = readable::name)
        THEN left(readable, 10) || '_' || to_hex(hashtextextended((relname || names)::text, 0))
        ELSE readable END)
    FROM pg_class, concat_ws('_', relname, names[1], names[2], 'stat') AS readable
    WHERE oid = source
$$;

CREATE FUNCTION pgdep._suggest_statistics(request pgdep._request, wanted text[], min_mu float8)
RETURNS SETOF pgdep.statistics_suggestion
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    least_factor CONSTANT float8 := 1.5;
    names CONSTANT text[] := pgdep._scanned_names(request, wanted);
    -- Statistics need an order, and a key's estimate is right already.
    columns CONSTANT pgdep._column[] := ARRAY(
        SELECT one FROM unnest(pgdep._unbinned_columns(request, names)) AS one
        WHERE is_raw AND NOT is_key);
BEGIN
    PERFORM pgdep._check_between('min_mu', min_mu, 0, 1);
    IF (SELECT relkind = 'v' FROM pg_class WHERE oid = request.source) THEN
        PERFORM pgdep._refuse(format('%s is a view, which has no statistics', request.source),
                              'Name the table that it reads.', '42809');
    END IF;
    request := pgdep._with_estimate(request, names);
    RETURN QUERY
    WITH covered AS MATERIALIZED (
        SELECT ARRAY(SELECT attname::text COLLATE "default" FROM pg_attribute
                     WHERE attrelid = stxrelid AND attnum = ANY (stxkeys)) AS together
        FROM pg_statistic_ext WHERE stxrelid = request.source AND stxkind && '{f,m}'
    ), pairs AS (
        SELECT ARRAY[(forward).x, (forward).y] AS pair,
               CASE WHEN (backward).mu > (forward).mu + 1e-12 THEN backward ELSE forward END AS best
        FROM pgdep._scan_pairs(request, columns)
    ), factors AS (
        -- A row's cell holds on average 1 + chi2 / n times its expected count, less chance. But no
        -- estimate is under one row, and no cell is larger than its level.
        SELECT *, least(1 + ((best).chi2 - (best).dof) / (best).n,
                        (best).n / coalesce(request.sample, 1)
                        / greatest((best).x_levels, (best).y_levels) * (best).pdep) AS factor
        FROM pairs
        WHERE (best).status = 'ok' AND (best).mu >= min_mu AND (best).p_value <= 0.001
          AND NOT EXISTS (SELECT FROM covered WHERE pair <@ together)
    )
    SELECT format('CREATE STATISTICS %s (dependencies, ndistinct, mcv) ON %I, %I FROM %s;',
                  pgdep._statistics_name(
                      request.source, pair,
                      count(*) OVER (PARTITION BY array_to_string(pair, '_')) > 1),
                  pair[1], pair[2], request.relation),
           pair, (best).mu,
           format('%s %s %s, so a filter on both is estimated about %s times too low.', (best).x,
                  CASE WHEN (best).g3 = 1 THEN 'determines' ELSE 'predicts' END, (best).y,
                  round(factor::numeric, (factor < 10)::int)),
           factor, request.sample
    FROM factors WHERE factor >= least_factor
    ORDER BY round(factor * 1e6) DESC, round((best).mu * 1e12) DESC, pair COLLATE "C";
END
$$;

CREATE OR REPLACE FUNCTION pgdep.suggest_statistics(
    source regclass, columns text[] DEFAULT NULL, min_mu float8 DEFAULT 0.1,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS SETOF pgdep.statistics_suggestion
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._suggest_statistics(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source,
                           sample => sample, seed => seed), columns, min_mu)
$$;
COMMENT ON FUNCTION pgdep.suggest_statistics IS
    'CREATE STATISTICS statements for the pairs that mislead the planner most. It runs none.';

CALL pgdep._comment_on('statistics_suggestion',
    'Extended statistics that the planner lacks.',
    'ddl', 'The statement to run, before an ANALYZE.',
    'columns', 'The two columns.',
    'mu', 'The larger of their two mu.',
    'reason', 'Why, in a sentence.',
    'underestimate', 'Roughly, the rows that equal a typical row in both columns, over the '
        'planner''s estimate.');
