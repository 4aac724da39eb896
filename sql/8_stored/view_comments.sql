COMMENT ON VIEW pgdep.dependencies IS 'Each ordered pair of columns in a source''s latest run.';
COMMENT ON VIEW pgdep.dependency_history IS 'Each ordered pair of columns in every stored run.';
COMMENT ON VIEW pgdep.drift IS
    'How each pair of a source''s latest run has changed since the previous comparable run.';
COMMENT ON VIEW pgdep.count_tables IS
    'The cells of each pair in a source''s latest run, for pairs of at most runs.max_cells cells.';
COMMENT ON VIEW pgdep.columns IS 'Each column in a source''s latest run.';
COMMENT ON VIEW pgdep.runs IS 'Each stored run, with its options.';
COMMENT ON VIEW pgdep.shares IS 'The shares that you have given or received.';

-- A column takes the meaning listed for its view, or for any view, or that of a result type.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        WITH meanings (place, meaning) AS (VALUES
            ('source_schema', 'The source''s schema when it was measured, or pg_external.'),
            ('source_name', 'The source''s name when it was measured, or its label.'),
            ('run_id', 'The run. Those that start later have higher ids.'),
            ('computed_at', 'When the run started.'),
            ('author', 'The role that made the run.'),
            ('where_sql', 'The run''s row filter. NULL if it has none.'),
            ('runs.n', 'The rows read, after filtering, sampling and weighting.'),
            ('runs.pairs', 'The ordered pairs stored.'),
            ('runs.seconds', 'How long the scan took. NULL if it ran elsewhere.'),
            ('runs.columns', 'The columns scanned, joined by commas.'),
            ('runs.bins', 'The bins option, as JSON. pgdep.columns has the bins in force.'),
            ('runs.nulls', 'level if NULL was a value, drop if its rows were left out.'),
            ('runs.weight', 'The column that holds each row''s count.'),
            ('runs.unit', 'The unit option. NULL: from foreign keys. Empty: independent rows.'),
            ('runs.seed', 'The number that chose the sample.'),
            ('runs.max_cells', 'The most cells that a pair in pgdep.count_tables can have.'),
            ('runs.engine', 'What computed the results, if not this database.'),
            ('runs.version', 'The version of pgdep that stored the run.'),
            ('columns.column_name', 'The column.'),
            ('columns.data_type', 'Its type, under any domains.'),
            ('columns.levels', 'Its distinct values or bins. NULL is one, unless dropped.'),
            ('columns.null_rows', 'The rows in which it is NULL.'),
            ('columns.bins', 'Its bins, as JSON that the bins option takes.'),
            ('columns.status', 'ok, empty, constant, key or unsupported.'),
            ('count_tables.n', 'The rows with both values.'),
            ('count_tables.x_order', 'Sorts x_value as the column sorts, and bins by their edges.'),
            ('count_tables.y_order', 'Sorts y_value as the column sorts, and bins by their edges.'),
            ('drift.previous_run_id', 'The last earlier run with the same options.'),
            ('drift.previous_computed_at', 'When that run started.'),
            ('drift.previous_mu', 'mu in the previous run.'),
            ('drift.mu_change', 'mu less previous_mu.'),
            ('drift.previous_tau', 'tau in the previous run.'),
            ('drift.tau_change', 'tau less previous_tau.'),
            ('drift.previous_p_value', 'p_value in the previous run.'),
            ('drift.previous_n', 'n in the previous run.'),
            ('drift.previous_direction', 'direction in the previous run.'),
            ('drift.previous_status', 'status in the previous run.'),
            ('drift.bins_changed', 'Whether the bin edges of x or y moved, which can by itself '
                                   'change the scores.'),
            ('shares.author', 'The role whose runs are shared.'),
            ('shares.reader', 'The role that may see them, or public.'))
        SELECT format('COMMENT ON COLUMN pgdep.%I.%I IS %L', relname, shown.attname, coalesce(
            (SELECT meaning FROM meanings WHERE place = relname || '.' || shown.attname),
            (SELECT meaning FROM meanings WHERE place = shown.attname),
            (SELECT col_description(attrelid, attnum) FROM pg_attribute
             WHERE attrelid IN ('pgdep.dependency'::regclass, 'pgdep.cell'::regclass)
               AND attname = shown.attname
             ORDER BY attrelid = 'pgdep.cell'::regclass LIMIT 1)))
        FROM pg_class JOIN pg_attribute AS shown ON attrelid = pg_class.oid
        WHERE relnamespace = 'pgdep'::regnamespace AND relname IN (
            'dependencies', 'dependency_history', 'drift', 'count_tables', 'columns', 'runs',
            'shares')
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
