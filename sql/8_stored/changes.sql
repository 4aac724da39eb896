-- The view of what changed between runs, and which of that is drift.

-- A run's stored rows as a digest. One stored without tallies has those of its count tables, and
-- one from another engine has whatever bins and NULLs it claimed.
CREATE FUNCTION pgdep._stored_digest(
    run pgdep._stored_runs, columns pgdep._stored_columns[], cells pgdep._stored_cells[],
    mus pgdep._pair_mu[]
) RETURNS pgdep._digest
LANGUAGE plpgsql STABLE AS $$
DECLARE
    crosstabs CONSTANT pgdep._crosstab[] :=
        pgdep._crosstabs(ARRAY(SELECT kept FROM unnest(cells) AS kept WHERE run_id = run.run_id));
BEGIN
    columns := ARRAY(SELECT one FROM unnest(columns) AS one WHERE run_id = run.run_id);
    RETURN ROW(run.n, (columns[1].tally ->> 'sample')::float8, ARRAY(
        SELECT coalesce(jsonb_populate_record(NULL::pgdep._tally, tally), ROW(
            column_name, data_type,
            CASE run.source_schema WHEN 'pg_external' THEN to_jsonb(stored.bins)
                                   ELSE stored.bins::jsonb END,
            run.n, CASE WHEN stored.null_rows BETWEEN 0 AND run.n THEN stored.null_rows END,
            margin.levels, labels, counts)::pgdep._tally)
        FROM unnest(columns) AS stored
        LEFT JOIN pgdep._margins(CASE WHEN columns[1].tally IS NULL THEN crosstabs END) AS margin
            ON name = column_name
    ), crosstabs, mus);
END
$$;

-- The share of a run's rows that are new. Any of its tallies has it, or else its growth must do.
CREATE OR REPLACE FUNCTION pgdep._new_share(previous_n bigint, n bigint, tally jsonb) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT greatest(0, 1 - previous_n::float8 / nullif(n, 0), (tally ->> 'new_share')::float8)
$$;

-- Whether a difference is more than the arrival of new rows accounts for. They are new_share of
-- the rows that it tells of. x and y are the stored rows of its columns.
CREATE FUNCTION pgdep._is_drift(
    difference pgdep._difference, new_share float8, x pgdep._stored_columns, y pgdep._stored_columns
) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Strict, since a check runs every day.
    alpha CONSTANT float8 := 0.001;
    change CONSTANT pgdep.change := difference.change;
    -- Even in the steadiest column, the shares of values differ a little with the day of the week.
    least_distance CONSTANT float8 := 0.01;
    -- No ordinary load turns this share of its rows against a dependency, however its columns vary.
    reversal CONSTANT float8 := 0.5;
    ordinary float8;
BEGIN
    IF change.kind = 'rows' THEN
        -- A window that has moved on may hold a quieter day.
        RETURN change.after < change.before * (1 - new_share / 2);
    ELSIF change.kind <> 'nulls' AND new_share > 0 AND (
        pgdep._is_clock(x.column_name, x.data_type) OR pgdep._is_clock(y.column_name, y.data_type))
    THEN
        RETURN false;
    END IF;

    SELECT CASE change.kind
        WHEN 'nulls' THEN max(pgdep._ordinary_distance(null_moves))
        WHEN 'values' THEN max(pgdep._ordinary_distance(moves)) + least_distance
        -- A load's shift falls unevenly on x, and may carry whole groups across a quantity's cuts.
        ELSE max(pgdep._ordinary_distance(moves)
                 * CASE jsonb_typeof(tally -> 'bins')
                       WHEN 'array' THEN 1 + jsonb_array_length(tally -> 'bins') ELSE 2 END
             ) + least_distance END
    INTO ordinary
    FROM unnest(ARRAY[x, y]), jsonb_populate_record(NULL::pgdep._loads, tally)
    WHERE column_name IS NOT NULL;
    RETURN change.q_value IS NULL OR change.q_value <= alpha AND (
        difference.distance > new_share ^ 2 * ordinary
        OR change.kind = 'dependency' AND change.size > new_share * reversal);
END
$$;

-- Each array holds the rows of both runs, as far as the reader may compare them.
CREATE OR REPLACE FUNCTION pgdep._run_changes(
    previous pgdep._stored_runs, run pgdep._stored_runs, gone_columns text[], added_columns text[],
    columns pgdep._stored_columns[], cells pgdep._stored_cells[],
    previous_mus pgdep._pair_mu[], mus pgdep._pair_mu[]
) RETURNS TABLE (change pgdep.change, is_drift boolean, of_added_rows boolean)
LANGUAGE plpgsql STABLE ROWS 20 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    fewest_added CONSTANT int := 20;
    before CONSTANT pgdep._digest := pgdep._stored_digest(previous, columns, cells, previous_mus);
    after CONSTANT pgdep._digest := pgdep._stored_digest(run, columns, cells, mus);
    latest CONSTANT pgdep._stored_columns[] :=
        ARRAY(SELECT one FROM unnest(columns) AS one WHERE run_id = run.run_id);
    new_share CONSTANT float8 := pgdep._new_share(previous.n, run.n, latest[1].tally);
    has_grown CONSTANT boolean :=
        after.n >= before.n + fewest_added AND new_share < 1
        AND before.sample IS NOT DISTINCT FROM after.sample
        AND pgdep._keeps_its_counts(before.tallies, after.tallies);
BEGIN
    RETURN QUERY
    SELECT ROW('column', name, NULL, state, NULL, NULL, 1, NULL,
               pgdep._column_sentence(name, state, was, type), NULL)::pgdep.change,
           state <> 'new', false
    FROM (SELECT unnest(gone_columns), 'gone', NULL, NULL
          UNION ALL
          SELECT column_name, 'retyped', old.data_type, later.data_type
          FROM unnest(columns) AS old JOIN unnest(latest) AS later USING (column_name)
          WHERE old.data_type <> later.data_type
          UNION ALL
          SELECT unnest(added_columns), 'new', NULL, NULL) AS altered (name, state, was, type);

    RETURN QUERY
    SELECT seen.change, judged.is_drift, only_added
    FROM unnest(CASE WHEN has_grown THEN ARRAY[false, true] ELSE ARRAY[false] END) AS only_added
    CROSS JOIN pgdep._differences(before, after, only_added) WITH ORDINALITY AS seen
    LEFT JOIN unnest(latest) AS x ON x.column_name = (seen.change).x
    LEFT JOIN unnest(latest) AS y ON y.column_name = (seen.change).y,
    pgdep._is_drift(ROW(seen.change, distance), CASE WHEN only_added THEN 1 ELSE new_share END,
                    x, y) AS judged (is_drift)
    WHERE judged.is_drift OR NOT only_added
    ORDER BY only_added, ordinality;
END
$$;

CREATE OR REPLACE VIEW pgdep.changes WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, (run).computed_at, (change).*, is_drift, of_added_rows,
       previous_run_id
FROM pgdep._series AS series, LATERAL (
    SELECT array_agg(ROW(x, y, mu, n, expected_pdep)::pgdep._pair_mu)
               FILTER (WHERE stored.run_id = series.previous_run_id),
           array_agg(ROW(x, y, mu, n, expected_pdep)::pgdep._pair_mu)
               FILTER (WHERE stored.run_id = series.run_id)
    FROM pgdep._stored_pairs AS stored
    WHERE stored.run_id IN (series.run_id, series.previous_run_id)
      AND x IN (SELECT unnest(compared_columns)) AND y IN (SELECT unnest(compared_columns))
) AS scores (previous_mus, mus), pgdep._run_changes(
    previous, run, gone_columns, added_columns,
    ARRAY(SELECT stored FROM pgdep._stored_columns AS stored
          WHERE stored.run_id IN (series.run_id, series.previous_run_id)
            AND column_name = ANY (compared_columns)),
    ARRAY(SELECT stored FROM pgdep._stored_cells AS stored
          WHERE stored.run_id IN (series.run_id, series.previous_run_id)
            AND x IN (SELECT unnest(compared_columns)) AND y IN (SELECT unnest(compared_columns))),
    previous_mus, mus)
WHERE previous_run_id IS NOT NULL;

CALL pgdep._comment_on_view('changes',
    'What differs between the latest run of each source and the previous comparable one.',
    VARIADIC pgdep._change_meanings() || ARRAY[
        'is_drift', 'Whether it is more than growth, new dates and the usual loads account for.',
        'of_added_rows', 'Whether the later rows are only those that the table gained.']);

-- What a drift bound needs to know of the two runs that it judges.
CREATE OR REPLACE VIEW pgdep._drift_basis WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, pgdep._role_name((run).author) AS author,
       (run).computed_at, (run).n, previous_run_id,
       (previous).n AS previous_n, compared_columns AS columns, compared.*
FROM pgdep._series AS series, LATERAL (
    SELECT pgdep._new_share((previous).n, (run).n, min(tally::text)::jsonb) AS new_share,
           array_remove(array_agg(CASE WHEN pgdep._is_clock(column_name, data_type)
                                       THEN column_name END), NULL) AS clocks
    FROM pgdep._stored_columns AS stored
    WHERE stored.run_id = series.run_id AND column_name = ANY (compared_columns)) AS compared;
