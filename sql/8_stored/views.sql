-- The views for BI tools. They read the tables with the owner's rights, behind security barriers.
-- Columns may only be appended. An ORDER BY in a LATERAL subquery keeps it from being flattened:
-- a reader's conditions still reach its index, but never the rows of a run that is hidden.

CREATE OR REPLACE VIEW pgdep.runs WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at,
       pgdep._role_name((run).author) AS author, (run).n, (run).pairs, (run).seconds,
       array_to_string((run).columns, ', ') AS columns, array_to_string((run).given, ', ') AS given,
       (run).bins::text AS bins, (run).nulls, (run).weight,
       array_to_string((run).unit, ', ') AS unit, (run).where_sql, (run).sample, (run).seed,
       (run).max_cells, (run).engine, (run).version
FROM pgdep._visible_runs;

CREATE OR REPLACE VIEW pgdep.dependency_history WITH (security_barrier) AS
SELECT source_schema, source_name, visible.run_id, (run).computed_at,
       x, y, tau, mu, pdep, direction, p_value, n, status, pdep_y, expected_pdep, expected_tau,
       tau_reverse, mu_reverse, x_levels, y_levels, log10_p,
       -- It is worked out from all of the run's pairs.
       CASE WHEN only_columns IS NULL THEN q_value END AS q_value,
       coarse, mu_low, mu_high, chi2, dof, chi2_p, cramers_v, theil_u, lambda, g3,
       given, unit, x_bins, y_bins, null_rows, sample, note, author, (run).where_sql,
       strength, strength_reverse, naive_p
FROM pgdep._visible_runs AS visible, pgdep._role_name((run).author) AS author, LATERAL (
    SELECT * FROM pgdep._stored_pairs AS stored
    WHERE stored.run_id = visible.run_id
      AND (only_columns IS NULL OR only_columns @> (ARRAY[x, y] || string_to_array(unit, ', ')))
    ORDER BY stored.run_id) AS pair;

CREATE OR REPLACE VIEW pgdep.dependencies WITH (security_barrier) AS
SELECT pair.*
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT * FROM pgdep.dependency_history WHERE run_id = latest.run_id ORDER BY run_id) AS pair
-- Always true. It carries a reader's condition on the source over to the search for runs.
WHERE pair.source_schema = latest.source_schema AND pair.source_name = latest.source_name;

CREATE OR REPLACE VIEW pgdep.columns WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at, profile.*
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT column_name, data_type, levels, null_rows, bins, status
    FROM pgdep._stored_columns AS stored
    WHERE stored.run_id = latest.run_id
      AND (only_columns IS NULL OR column_name = ANY (only_columns))
    ORDER BY stored.run_id) AS profile;

CREATE OR REPLACE FUNCTION pgdep._cell_rows(
    x_numbers int[], y_numbers int[], counts bigint[], x_labels text[], y_labels text[]
) RETURNS SETOF pgdep.cell
LANGUAGE plpgsql IMMUTABLE ROWS 20 AS $$
DECLARE
    cells pgdep._cells;
BEGIN
    cells.x := x_numbers;
    cells.y := y_numbers;
    cells.n := counts;
    cells.x_labels := x_labels;
    cells.y_labels := y_labels;
    RETURN QUERY SELECT * FROM pgdep._listed_cells(cells);
END
$$;

CREATE OR REPLACE VIEW pgdep.count_tables WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at, pair.x, pair.y,
       x_value, y_value, n, x_total, y_total, share, expected, lift,
       array_position(x_labels, x_value) AS x_order, array_position(y_labels, y_value) AS y_order
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT direction.*, counts FROM pgdep._stored_cells AS stored, LATERAL (VALUES
        (x, y, x_numbers, y_numbers, x_labels, y_labels),
        (y, x, y_numbers, x_numbers, y_labels, x_labels)
    ) AS direction (x, y, x_numbers, y_numbers, x_labels, y_labels)
    WHERE stored.run_id = latest.run_id
      AND (only_columns IS NULL OR only_columns @> ARRAY[stored.x, stored.y])
    ORDER BY stored.run_id) AS pair,
    pgdep._cell_rows(x_numbers, y_numbers, counts, x_labels, y_labels);

-- Equal for runs whose scores can be compared. Another seed only draws another sample, and a
-- pair's scores do not depend on which other columns were scanned.
CREATE OR REPLACE FUNCTION pgdep._treatment(run pgdep._stored_runs) RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE
RETURN jsonb_build_array(
    ARRAY(SELECT unnest(run.given) ORDER BY 1), run.bins, run.nulls, run.weight, run.unit,
    run.where_sql, run.sample,
    CASE WHEN run.source_id IS NULL THEN pgdep._role_name(run.author) END);

CREATE OR REPLACE VIEW pgdep.drift WITH (security_barrier) AS
SELECT source_schema, source_name, change.*
FROM pgdep._latest_runs AS latest, LATERAL (
    -- A run with all of the columns is preferred, so that a look at a few in between hides nothing.
    SELECT run_id FROM (VALUES (true), (false)) AS choice (has_all), LATERAL (
        SELECT run_id FROM pgdep._visible_runs AS earlier
        WHERE earlier.source_schema = latest.source_schema
          AND earlier.source_name = latest.source_name AND earlier.run_id < latest.run_id
          AND pgdep._treatment(earlier.run) = pgdep._treatment(latest.run)
          AND ((earlier.run).columns @> (latest.run).columns OR NOT has_all)
        ORDER BY run_id DESC LIMIT 1) AS candidate
    ORDER BY has_all DESC LIMIT 1) AS previous, LATERAL (
    SELECT run_id, computed_at, x, y,
           mu, lag(mu) OVER pair AS previous_mu, mu - lag(mu) OVER pair AS mu_change,
           tau, lag(tau) OVER pair AS previous_tau, tau - lag(tau) OVER pair AS tau_change,
           x_bins IS DISTINCT FROM lag(x_bins) OVER pair
               OR y_bins IS DISTINCT FROM lag(y_bins) OVER pair AS bins_changed,
           p_value, lag(p_value) OVER pair AS previous_p_value, n, lag(n) OVER pair AS previous_n,
           direction, lag(direction) OVER pair AS previous_direction,
           status, lag(status) OVER pair AS previous_status,
           lag(run_id) OVER pair AS previous_run_id,
           lag(computed_at) OVER pair AS previous_computed_at
    FROM pgdep.dependency_history WHERE run_id IN (latest.run_id, previous.run_id)
    WINDOW pair AS (PARTITION BY x, y ORDER BY run_id)) AS change
WHERE previous_run_id IS NOT NULL;

CREATE OR REPLACE VIEW pgdep.shares WITH (security_barrier) AS
SELECT DISTINCT source_schema, source_name, pgdep._role_name(author) AS author,
       pgdep._role_name(reader) AS reader
FROM pgdep._stored_shares WHERE pgdep._acts_as(author) OR pgdep._acts_as(reader);
