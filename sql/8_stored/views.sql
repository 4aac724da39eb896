-- The views for BI tools. They read the tables with the owner's rights, behind security barriers.
-- Columns may only be appended. An ORDER BY in a LATERAL subquery keeps it from being flattened:
-- a reader's conditions still reach its index, but never the rows of a run that is hidden.

CREATE OR REPLACE VIEW pgdep.runs WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at,
       pgdep._role_name((run).author) AS author, (run).n, (run).pairs, (run).seconds,
       array_to_string((run).columns, ', ') AS columns, array_to_string((run).given, ', ') AS given,
       (run).bins::text AS bins, (run).nulls, (run).weight,
       array_to_string((run).unit, ', ') AS unit, (run).where_sql, (run).sample, (run).seed,
       (run).max_cells, (run).engine, (run).version, (run).settings ->> 'TimeZone' AS time_zone
FROM pgdep._visible_runs;
CALL pgdep._comment_on_view('runs', 'Each stored run, with its options.',
    'n', 'The rows read, after filtering, sampling and weighting.',
    'pairs', 'The ordered pairs stored.',
    'seconds', 'How long the scan took. NULL if it ran elsewhere.',
    'columns', 'The columns scanned, joined by commas.',
    'bins', 'The bins option, as JSON. pgdep.columns has the bins in force.',
    'nulls', 'level if NULL was a value, drop if its rows were left out.',
    'weight', 'The column that holds each row''s count.',
    'unit', 'The unit option. NULL: pgdep chose. Empty: independent rows.',
    'sample', 'The sample option: a fraction, or above 1 a number of rows.',
    'seed', 'The number that chose the sample.',
    'max_cells', 'The most cells that a pair in pgdep.count_tables can have.',
    'engine', 'What computed the results, if not this database.',
    'version', 'The version of pgdep that stored the run.',
    'time_zone', 'The time zone in which the filter and the bins read timestamps.');

CREATE OR REPLACE VIEW pgdep.dependency_history WITH (security_barrier) AS
SELECT source_schema, source_name, visible.run_id, (run).computed_at,
       x, y, tau, mu, pdep, test.direction, test.p_value, n, status, pdep_y, expected_pdep,
       expected_tau, tau_reverse, mu_reverse, x_levels, y_levels, test.log10_p,
       -- It is worked out from all of the run's pairs.
       CASE WHEN only_columns IS NULL THEN q_value END AS q_value,
       test.coarse, test.mu_low, test.mu_high, chi2, dof, chi2_p, cramers_v, theil_u, lambda, g3,
       given, test.unit, x_bins, y_bins, null_rows, sample, test.note, author, (run).where_sql,
       strength, strength_reverse, naive_p
FROM pgdep._visible_runs AS visible, pgdep._role_name((run).author) AS author, LATERAL (
    SELECT * FROM pgdep._stored_pairs AS stored
    WHERE stored.run_id = visible.run_id AND (only_columns IS NULL OR only_columns @> ARRAY[x, y])
    ORDER BY stored.run_id) AS pair
-- The test also rests on the columns of its unit.
LEFT JOIN LATERAL (
    SELECT direction, p_value, log10_p, coarse, mu_low, mu_high, unit, note
    WHERE (only_columns @> string_to_array(unit, ', ')) IS NOT FALSE) AS test ON true;
CALL pgdep._comment_on_view('dependency_history',
    'Each ordered pair of columns in every stored run.');

CREATE OR REPLACE VIEW pgdep.dependencies WITH (security_barrier) AS
SELECT pair.*
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT * FROM pgdep.dependency_history WHERE run_id = latest.run_id ORDER BY run_id) AS pair
-- Always true. It carries a reader's condition on the source over to the search for runs.
WHERE pair.source_schema = latest.source_schema AND pair.source_name = latest.source_name;
CALL pgdep._comment_on_view('dependencies',
    'Each ordered pair of columns in a source''s latest run.');

CREATE OR REPLACE VIEW pgdep.columns WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at, profile.*
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT column_name, data_type, levels, null_rows, bins, status
    FROM pgdep._stored_columns AS stored
    WHERE stored.run_id = latest.run_id
      AND (only_columns IS NULL OR column_name = ANY (only_columns))
    ORDER BY stored.run_id) AS profile;
CALL pgdep._comment_on_view('columns', 'Each column in a source''s latest run.',
    'column_name', 'The column.',
    'data_type', 'Its type, under any domains.',
    'levels', 'Its distinct values or bins. NULL is one, unless dropped.',
    'null_rows', 'The rows in which it is NULL.',
    'bins', 'Its bins, as JSON that the bins option takes.',
    'status', 'ok, empty, constant, key, identifier or unsupported.');

CREATE OR REPLACE FUNCTION pgdep._cell_rows(
    x_numbers int[], y_numbers int[], counts bigint[], x_labels text[], y_labels text[]
) RETURNS SETOF pgdep.cell
LANGUAGE plpgsql IMMUTABLE ROWS 20 AS $$
BEGIN
    RETURN QUERY SELECT * FROM pgdep._listed_cells(
        pgdep._as_cells(x_numbers, y_numbers, counts, x_labels, y_labels));
END
$$;

CREATE OR REPLACE VIEW pgdep.count_tables WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at, pair.x, pair.y,
       x_value, y_value, n, x_total, y_total, share, expected, lift,
       array_position(x_labels, x_value) AS x_order, array_position(y_labels, y_value) AS y_order,
       -- The fraction, whereas a run's may be a number of rows.
       (SELECT sample FROM pgdep._stored_pairs WHERE run_id = latest.run_id LIMIT 1) AS sample
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT direction.*, counts FROM pgdep._stored_cells AS stored, LATERAL (VALUES
        (x, y, x_numbers, y_numbers, x_labels, y_labels),
        (y, x, y_numbers, x_numbers, y_labels, x_labels)
    ) AS direction (x, y, x_numbers, y_numbers, x_labels, y_labels)
    WHERE stored.run_id = latest.run_id
      AND (only_columns IS NULL OR only_columns @> ARRAY[stored.x, stored.y])
    ORDER BY stored.run_id) AS pair,
    pgdep._cell_rows(x_numbers, y_numbers, counts, x_labels, y_labels);
CALL pgdep._comment_on_view('count_tables',
    'The cells of each pair in a source''s latest run, for pairs of at most runs.max_cells cells.',
    'n', 'The rows with both values.',
    'x_order', 'Sorts x_value as the column sorts, and bins by their edges.',
    'y_order', 'Sorts y_value as the column sorts, and bins by their edges.');

CREATE OR REPLACE VIEW pgdep.drift WITH (security_barrier) AS
SELECT source_schema, source_name, change.*
FROM pgdep._series AS series, LATERAL (
    SELECT run_id, computed_at, x, y,
           mu, lag(mu) OVER pair AS previous_mu, mu - lag(mu) OVER pair AS mu_change,
           tau, lag(tau) OVER pair AS previous_tau, tau - lag(tau) OVER pair AS tau_change,
           x_bins IS DISTINCT FROM lag(x_bins) OVER pair
               OR y_bins IS DISTINCT FROM lag(y_bins) OVER pair AS bins_changed,
           p_value, lag(p_value) OVER pair AS previous_p_value, n, lag(n) OVER pair AS previous_n,
           direction, lag(direction) OVER pair AS previous_direction,
           status, lag(status) OVER pair AS previous_status,
           lag(run_id) OVER pair AS previous_run_id,
           lag(computed_at) OVER pair AS previous_computed_at,
           strength, lag(strength) OVER pair AS previous_strength,
           strength - lag(strength) OVER pair AS strength_change
    FROM pgdep.dependency_history
    WHERE run_id IN (series.run_id, series.previous_run_id)
      AND x IN (SELECT unnest(compared_columns)) AND y IN (SELECT unnest(compared_columns))
    WINDOW pair AS (PARTITION BY x, y ORDER BY run_id)) AS change
WHERE change.previous_run_id IS NOT NULL
  -- As a table grows, its values come to repeat. That is no change in the data.
  AND (previous_status, status) IS DISTINCT FROM ('identifier', 'ok');
CALL pgdep._comment_on_view('drift',
    'How each pair of a source''s latest run has changed since the previous comparable run.',
    'previous_mu', 'mu in the previous run.',
    'mu_change', 'mu less previous_mu.',
    'previous_tau', 'tau in the previous run.',
    'tau_change', 'tau less previous_tau.',
    'previous_strength', 'strength in the previous run.',
    'strength_change', 'strength less previous_strength.',
    'previous_p_value', 'p_value in the previous run.',
    'previous_n', 'n in the previous run.',
    'previous_direction', 'direction in the previous run.',
    'previous_status', 'status in the previous run.',
    'bins_changed', 'Whether the bin edges of x or y moved, as those of dates do, which can by '
        'itself change the scores.');
