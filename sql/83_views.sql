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
SELECT source_schema, source_name, run_id, (run).computed_at, pair.*, author, (run).where_sql
FROM pgdep._visible_runs AS visible, pgdep._role_name((run).author) AS author, LATERAL (
    SELECT x, y, tau, mu, pdep, direction, p_value, n, status, pdep_y, expected_pdep, expected_tau,
           tau_reverse, mu_reverse, x_levels, y_levels, log10_p,
           -- It is worked out from all of the run's pairs.
           CASE WHEN only_columns IS NULL THEN q_value END AS q_value,
           coarse, mu_low, mu_high, chi2, dof, chi2_p, cramers_v, theil_u, lambda, g3,
           given, unit, x_bins, y_bins, null_rows, sample, note
    FROM pgdep._stored_pairs AS stored
    WHERE stored.run_id = visible.run_id
      AND (only_columns IS NULL OR only_columns @> (ARRAY[x, y] || string_to_array(unit, ', ')))
    ORDER BY stored.run_id) AS pair;

CREATE OR REPLACE VIEW pgdep.dependencies WITH (security_barrier) AS
SELECT pair.*
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT * FROM pgdep.dependency_history WHERE run_id = latest.run_id ORDER BY run_id) AS pair;

CREATE OR REPLACE VIEW pgdep.columns WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at, profile.*
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT column_name, data_type, levels, null_rows, bins, status
    FROM pgdep._stored_columns AS stored
    WHERE stored.run_id = latest.run_id
      AND (only_columns IS NULL OR column_name = ANY (only_columns))
    ORDER BY stored.run_id) AS profile;

CREATE OR REPLACE FUNCTION pgdep._cell_rows(stored pgdep._stored_cells, flipped boolean)
RETURNS SETOF pgdep.cell
LANGUAGE plpgsql IMMUTABLE ROWS 50 AS $$
DECLARE
    cells pgdep._cells;
BEGIN
    cells.x := CASE WHEN flipped THEN stored.y_numbers ELSE stored.x_numbers END;
    cells.y := CASE WHEN flipped THEN stored.x_numbers ELSE stored.y_numbers END;
    cells.x_labels := CASE WHEN flipped THEN stored.y_labels ELSE stored.x_labels END;
    cells.y_labels := CASE WHEN flipped THEN stored.x_labels ELSE stored.y_labels END;
    cells.n := stored.counts;
    RETURN QUERY SELECT * FROM pgdep._listed_cells(cells);
END
$$;

CREATE OR REPLACE VIEW pgdep.count_tables WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at, pair.x, pair.y,
       x_value, y_value, n, x_total, y_total, share, expected, lift
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT CASE WHEN flipped THEN y ELSE x END AS x, CASE WHEN flipped THEN x ELSE y END AS y,
           stored, flipped
    FROM pgdep._stored_cells AS stored, (VALUES (false), (true)) AS direction (flipped)
    WHERE stored.run_id = latest.run_id AND (only_columns IS NULL OR only_columns @> ARRAY[x, y])
    ORDER BY stored.run_id) AS pair, pgdep._cell_rows(stored, flipped);

-- Equal for runs whose scores can be compared. Another seed only draws another sample, and a
-- pair's scores do not depend on which other columns were scanned.
CREATE OR REPLACE FUNCTION pgdep._treatment(run pgdep._stored_runs) RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE
RETURN jsonb_build_array(
    ARRAY(SELECT unnest(run.given) ORDER BY 1), run.bins, run.nulls, run.weight, run.unit,
    run.where_sql, run.sample,
    CASE WHEN run.source_id IS NULL THEN pgdep._role_name(run.author) END);

CREATE OR REPLACE VIEW pgdep.drift WITH (security_barrier) AS
SELECT source_schema, source_name, latest.run_id, (latest.run).computed_at, change.*
FROM pgdep._latest_runs AS latest, LATERAL (
    SELECT run_id FROM pgdep._visible_runs AS earlier
    WHERE earlier.source_schema = latest.source_schema AND earlier.source_name = latest.source_name
      AND earlier.run_id < latest.run_id
      AND pgdep._treatment(earlier.run) = pgdep._treatment(latest.run)
      -- A look at a few columns in between must not hide the others' changes.
      AND ((earlier.run).columns @> (latest.run).columns OR NOT EXISTS (
          SELECT FROM pgdep._stored_runs AS wider
          WHERE wider.source_schema = latest.source_schema AND wider.source_name = latest.source_name
            AND wider.run_id < earlier.run_id AND wider.columns @> (latest.run).columns
            AND pgdep._treatment(wider) = pgdep._treatment(latest.run)))
    ORDER BY run_id DESC LIMIT 1) AS previous, LATERAL (
    SELECT earlier.run_id AS previous_run_id, earlier.computed_at AS previous_computed_at, x, y,
           later.mu, earlier.mu AS previous_mu, later.mu - earlier.mu AS mu_change,
           later.tau, earlier.tau AS previous_tau, later.tau - earlier.tau AS tau_change,
           later.p_value, earlier.p_value AS previous_p_value, later.n, earlier.n AS previous_n,
           later.direction, earlier.direction AS previous_direction,
           later.status, earlier.status AS previous_status,
           (later.x_bins, later.y_bins) IS DISTINCT FROM (earlier.x_bins, earlier.y_bins)
               AS bins_changed
    FROM pgdep.dependency_history AS later JOIN pgdep.dependency_history AS earlier USING (x, y)
    WHERE later.run_id = latest.run_id AND earlier.run_id = previous.run_id
    ORDER BY earlier.run_id) AS change;

CREATE OR REPLACE VIEW pgdep.shares WITH (security_barrier) AS
SELECT DISTINCT source_schema, source_name, pgdep._role_name(author) AS author,
       pgdep._role_name(reader) AS reader
FROM pgdep._stored_shares WHERE pgdep._acts_as(author) OR pgdep._acts_as(reader);
