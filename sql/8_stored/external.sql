-- Runs that another engine computed. Their schema is pg_external, a name that PostgreSQL keeps
-- from real schemas, so that they never pass for a table's.

-- The run that a caller's own rows make.
CREATE FUNCTION pgdep._external_run(made pgdep._new_runs) RETURNS pgdep._new_runs
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    run pgdep._stored_runs := made.run;
    longest CONSTANT int := 1000;
BEGIN
    IF (octet_length(run.source_name) BETWEEN 1 AND longest) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('a label must have from 1 to %s bytes', longest),
                              'Name the data that the results describe, such as flights.');
    ELSIF made.pairs IS NULL OR EXISTS (
        SELECT FROM unnest(made.pairs) GROUP BY x, y
        HAVING count(*) > 1 OR (greatest(octet_length(x || ''), octet_length(y)) <= longest
                                AND x <> y) IS NOT TRUE) THEN
        PERFORM pgdep._refuse(
            'results must have one row for each pair of different, named columns',
            format('Set x and y in every row, to names of at most %s bytes.', longest));
    ELSIF EXISTS (SELECT x, y FROM unnest(made.cells)
                  EXCEPT SELECT x, y FROM unnest(made.pairs)) THEN
        PERFORM pgdep._refuse('cells has a pair that results lacks',
                              'Give cells the x and y of a row of results.');
    END IF;
    made.columns := ARRAY(SELECT pgdep._columns_from_pairs(made.pairs));
    run.source_schema := 'pg_external';
    run.columns := ARRAY(SELECT DISTINCT unnest(ARRAY[x, y]) FROM unnest(made.pairs) ORDER BY 1);
    run.nulls := coalesce(lower(run.nulls), 'level');
    run.pairs := cardinality(made.pairs);
    run.n := (SELECT max(n) FROM unnest(made.pairs));
    run.source_id := NULL;
    run.source_grants := NULL;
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
               '                     && @.n >= 0 && @.n <= 1e15 && @.n.floor() == @.n)))') THEN
        PERFORM pgdep._refuse(
            'cells must be a list of objects, each with x, y and a whole count n',
            'For example: [{"x": "region", "y": "churn", "x_value": "west", "y_value": "yes", '
            '"n": 12}].');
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
        '{columns,given,bins,nulls,weight,unit,where_sql,sample,seed}'::text[];
    wanted pgdep._stored_runs;
BEGIN
    IF (CASE jsonb_typeof(options) WHEN 'object' THEN options - known ELSE options END) <> '{}' THEN
        PERFORM pgdep._refuse('options must be a JSON object of a scan''s options',
                              format('Its keys can be %s.', array_to_string(known, ', ')));
    END IF;
    wanted := jsonb_populate_record(wanted, options);
    wanted.source_name := label;
    wanted.engine := engine;
    wanted.max_cells := 1000;
    INSERT INTO pgdep._new_runs (run, pairs, cells)
    VALUES (wanted, results, pgdep._cells_from_json(cells, wanted.max_cells))
    RETURNING (run).run_id INTO wanted.run_id;
    RETURN wanted.run_id;
END
$$;
COMMENT ON FUNCTION pgdep.store_run IS
    'Stores results computed elsewhere as a run of pg_external.label, and returns its id.';
