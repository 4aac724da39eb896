-- Runs that another engine computed. Their schema is pg_external, a name that PostgreSQL keeps
-- from real schemas, so that they never pass for a table's.

-- Numbers that no data can give would make other roles' queries fail.
CREATE FUNCTION pgdep._check_results(pairs pgdep.dependency[]) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    longest CONSTANT int := 1000;
BEGIN
    IF pairs IS NULL OR EXISTS (
        SELECT FROM unnest(pairs) GROUP BY x, y
        HAVING count(*) > 1 OR (greatest(octet_length(x || ''), octet_length(y)) <= longest
                                AND x <> y) IS NOT TRUE) THEN
        PERFORM pgdep._refuse(
            'results must have one row for each pair of different, named columns',
            format('Set x and y in every row, to names of at most %s bytes.', longest));
    ELSIF EXISTS (
        SELECT FROM unnest(pairs),
            LATERAL (VALUES (
                ARRAY[tau, pdep, p_value, pdep_y, expected_pdep, expected_tau, tau_reverse, q_value,
                      chi2_p, cramers_v, theil_u, lambda, g3, naive_p], 0, 1),
                (ARRAY[mu, mu_reverse, mu_low, mu_high, strength, strength_reverse], -1e15, 1),
                (ARRAY[n, x_levels, y_levels, null_rows, sample], 0, 1e15),
                (ARRAY[chi2, dof, -log10_p], 0, 1e30)) AS ranges (numbers, low, high)
        WHERE low - 1e-6 > ANY (numbers) OR high + 1e-6 < ANY (numbers)) THEN
        PERFORM pgdep._refuse(
            'results has a number that no data can give',
            'Scores are at most 1, probabilities lie from 0 to 1, and counts from 0 to 10^15.');
    END IF;
END
$$;

-- The run that a caller's own rows make. Of `asked` it takes only what it has checked.
CREATE FUNCTION pgdep._external_run(asked pgdep._new_runs) RETURNS pgdep._new_runs
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted CONSTANT pgdep._stored_runs := asked.run;
    run pgdep._stored_runs;
    made pgdep._new_runs;
BEGIN
    IF (octet_length(wanted.source_name) BETWEEN 1 AND 1000) IS NOT TRUE THEN
        PERFORM pgdep._refuse('a label must have from 1 to 1000 bytes',
                              'Name the data that the results describe, such as flights.');
    END IF;
    PERFORM pgdep._check_results(asked.pairs);
    run.max_cells := 1000;
    made.pairs := asked.pairs;
    made.columns := ARRAY(SELECT pgdep._columns_from_pairs(made.pairs));
    made.cells := pgdep._cells_from_json(asked.listed_cells, run.max_cells);
    IF EXISTS (SELECT x, y FROM unnest(made.cells) EXCEPT SELECT x, y FROM unnest(made.pairs)) THEN
        PERFORM pgdep._refuse('cells has a pair that results lacks',
                              'Give cells the x and y of a row of results.');
    END IF;

    SELECT 'pg_external', wanted.source_name, wanted.engine, wanted.given, wanted.bins,
           coalesce(lower(wanted.nulls), 'level'), wanted.weight, wanted.unit, wanted.where_sql,
           wanted.sample, wanted.seed, pgdep._choice(wanted.columns, asked.exclude)
    INTO run.source_schema, run.source_name, run.engine, run.given, run.bins, run.nulls, run.weight,
         run.unit, run.where_sql, run.sample, run.seed, run.choice;
    run.columns := ARRAY(SELECT DISTINCT unnest(ARRAY[x, y]) FROM unnest(made.pairs) ORDER BY 1);
    run.pairs := cardinality(made.pairs);
    run.n := (SELECT max(n) FROM unnest(made.pairs));
    run.previous_run_id := (pgdep._previous_run(run)).run_id;
    made.run := run;
    RETURN made;
END
$$;

-- The count tables in a list of cells: one for each pair, even if it is listed both ways.
CREATE FUNCTION pgdep._cells_from_json(cells jsonb, max_cells int) RETURNS pgdep._stored_cells[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF jsonb_typeof(cells) <> 'array' OR jsonb_path_exists(
        cells, '$[*] ? (!exists(@ ? (@.x.type() == "string" && @.y.type() == "string"'
               '                     && @.n >= 0 && @.n.floor() == @.n)))') THEN
        PERFORM pgdep._refuse(
            'cells must be a list of objects, each with x, y and a whole count n',
            'For example: [{"x": "region", "y": "churn", "x_value": "west", "y_value": "yes", '
            '"n": 12}].');
    ELSIF EXISTS (SELECT FROM jsonb_to_recordset(cells) AS cell (x text, y text, n numeric)
                  GROUP BY x, y HAVING sum(n) >= 1e15) THEN
        PERFORM pgdep._refuse('the cells of a pair add up to the limit of 10^15 or more',
                              'Give the number of rows that each cell has.');
    END IF;
    RETURN ARRAY(
        SELECT DISTINCT ON (least(x, y), greatest(x, y))
               ROW(NULL, x, y, array_agg(x_number), array_agg(y_number), array_agg(n),
                   array_agg(DISTINCT x_value ORDER BY x_value),
                   array_agg(DISTINCT y_value ORDER BY y_value))::pgdep._stored_cells
        FROM (SELECT x, y, x_value, y_value, sum(n)::bigint AS n,
                     dense_rank() OVER (PARTITION BY x, y ORDER BY x_value)::int AS x_number,
                     dense_rank() OVER (PARTITION BY x, y ORDER BY y_value)::int AS y_number
              FROM jsonb_to_recordset(cells)
                  AS cell (x text, y text, x_value text, y_value text, n numeric)
              WHERE n > 0 GROUP BY x, y, x_value, y_value) AS numbered
        GROUP BY x, y HAVING count(*) <= max_cells);
END
$$;

CREATE OR REPLACE FUNCTION pgdep.store_run(
    label text, results pgdep.dependency[], cells jsonb DEFAULT NULL, options jsonb DEFAULT NULL,
    engine text DEFAULT NULL
) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    known CONSTANT text[] :=
        '{columns,exclude,given,bins,nulls,weight,unit,where_sql,sample,seed}'::text[];
    wanted pgdep._stored_runs;
BEGIN
    IF (CASE jsonb_typeof(options) WHEN 'object' THEN options - known ELSE options END) <> '{}' THEN
        PERFORM pgdep._refuse('options must be a JSON object of a scan''s options',
                              format('Its keys can be %s.', array_to_string(known, ', ')));
    END IF;
    wanted := jsonb_populate_record(wanted, options);
    wanted.source_name := label;
    wanted.engine := engine;
    INSERT INTO pgdep._new_runs (run, pairs, listed_cells, exclude)
    VALUES (wanted, results, cells,
            (SELECT exclude FROM jsonb_to_record(options) AS listed (exclude text[])))
    RETURNING (run).run_id INTO wanted.run_id;
    RETURN wanted.run_id;
END
$$;
COMMENT ON FUNCTION pgdep.store_run IS
    'Stores results computed elsewhere as a run of pg_external.label, and returns its id.';
