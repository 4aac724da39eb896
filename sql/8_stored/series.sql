-- A series is one author's runs of a source. A reader follows one series, which no other role's
-- runs can enter or displace.

-- The latest run of the series that the caller follows, for each source.
CREATE OR REPLACE VIEW pgdep._latest_runs WITH (security_barrier) AS
SELECT latest.run_id, source.source_schema, source.source_name, latest.run, latest.only_columns
FROM (SELECT DISTINCT source_schema, source_name FROM pgdep._stored_runs) AS source, LATERAL (
    SELECT newest.* FROM (
        SELECT coalesce(pgdep._role_id(author), 0) AS author_id, min(since) AS since,
               bool_or(pgdep._role_id(author) = pgdep._role_id(owner)
                       AND num_nonnulls(where_sql, sample, choice) = 0) IS TRUE AS is_owners_whole
        FROM pgdep._stored_runs
        WHERE source_schema = source.source_schema AND source_name = source.source_name
        GROUP BY 1) AS series, LATERAL (
        SELECT * FROM pgdep._visible_runs
        WHERE source_schema = source.source_schema AND source_name = source.source_name
          AND author_id = series.author_id
        ORDER BY run_id DESC LIMIT 1) AS newest
    ORDER BY series.author_id <> pgdep._caller(), series.author_id = 0, NOT is_owners_whole, since,
             run_id DESC
    LIMIT 1) AS latest;

-- Each of those with the run before it, if the caller may see that. A column is left uncompared
-- where a new version of pgdep treats it differently.
CREATE OR REPLACE VIEW pgdep._series WITH (security_barrier) AS
SELECT latest.source_schema, latest.source_name, latest.run_id, latest.run, latest.only_columns,
       earlier.run_id AS previous_run_id, earlier.run AS previous,
       ARRAY(SELECT name FROM unnest((latest.run).columns) AS name
             LEFT JOIN pgdep._stored_columns AS new
                 ON new.run_id = latest.run_id AND new.column_name = name
             LEFT JOIN pgdep._stored_columns AS old
                 ON old.run_id = earlier.run_id AND old.column_name = name
             WHERE name = ANY ((earlier.run).columns)
               AND (name = ANY (latest.only_columns)) IS NOT FALSE
               AND (name = ANY (earlier.only_columns)) IS NOT FALSE
               AND (is_same_version OR (latest.run).given IS NULL
                    AND new.bins IS NOT DISTINCT FROM old.bins
                    AND (new.levels IS NULL) = (old.levels IS NULL))) AS compared_columns,
       ARRAY(SELECT unnest((earlier.run).columns) WHERE is_same_version AND is_same_choice
             EXCEPT SELECT unnest((latest.run).columns || rare_keys) ORDER BY 1) AS gone_columns,
       ARRAY(SELECT unnest((latest.run).columns) WHERE is_same_version AND is_same_choice
             EXCEPT SELECT unnest((earlier.run).columns || rare_keys) ORDER BY 1) AS added_columns
FROM pgdep._latest_runs AS latest
LEFT JOIN LATERAL (
    SELECT *, (run).version = (latest.run).version AS is_same_version,
           (run).choice IS NOT DISTINCT FROM (latest.run).choice AS is_same_choice
    FROM pgdep._visible_runs WHERE run_id = (latest.run).previous_run_id LIMIT 1
) AS earlier ON true, LATERAL (
    -- JSON keys are found in a sample, which meets a rare one in some runs and not in others.
    SELECT ARRAY(
        SELECT column_name FROM unnest(ARRAY[latest.run, earlier.run]) AS one
        JOIN pgdep._stored_columns AS stored ON stored.run_id = one.run_id
        WHERE column_name = ANY (one.columns) AND column_name <> ALL (one.source_columns)
          AND null_rows > 0.99 * one.n)
) AS missable (rare_keys);

CREATE OR REPLACE VIEW pgdep._own_runs WITH (security_barrier) AS
SELECT source_schema, source_name, run_id, run
FROM pgdep._visible_runs WHERE author_id = pgdep._caller();

-- Equal for runs whose scores can be compared. Another seed only draws another sample, and a
-- pair's scores do not depend on which other columns were scanned.
CREATE OR REPLACE FUNCTION pgdep._treatment(run pgdep._stored_runs) RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE
RETURN jsonb_build_array(
    ARRAY(SELECT unnest(run.given) ORDER BY 1), run.bins, run.nulls, run.weight, run.unit,
    run.where_sql, run.sample);

CREATE FUNCTION pgdep._choice(columns text[], exclude text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT md5(ROW(ARRAY(SELECT unnest(columns) ORDER BY 1),
                   ARRAY(SELECT unnest(exclude) ORDER BY 1))::text)
    WHERE columns IS NOT NULL OR exclude <> '{}'
$$;

-- The caller's run with which a new one is to be compared. One with the same choice of columns is
-- preferred, so that a look at a few in between hides nothing.
CREATE FUNCTION pgdep._previous_run(next pgdep._stored_runs) RETURNS pgdep._stored_runs
LANGUAGE plpgsql STABLE AS $$
DECLARE
    previous pgdep._stored_runs;
BEGIN
    previous := (
        SELECT run FROM pgdep._own_runs
        WHERE source_schema = next.source_schema AND source_name = next.source_name
          AND pgdep._treatment(run) = pgdep._treatment(next)
        ORDER BY (run).choice IS DISTINCT FROM next.choice, run_id DESC LIMIT 1);
    -- This frees the query's locks. Held through a scan, they could deadlock with _guard_rows.
    RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN
    RETURN previous;
END
$$;

-- The rules that a series has kept for the columns that still have their types.
CREATE FUNCTION pgdep._kept_rules(request pgdep._request, kept_bins jsonb) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_object_agg(key, value -> 'rule'), '{}') FROM jsonb_each(kept_bins)
    WHERE value ->> 'type' IS NOT DISTINCT FROM (pgdep._column_type(request.source, key)).name
$$;

-- What a series keeps of how some columns were cut. Dates are cut anew, or all later rows would
-- share a bin, and a column is a category for good only once its values have repeated. A JSON
-- key of numbers never is, since "none" would make it text, nor a JSON column, which may gain keys.
CREATE FUNCTION pgdep._bins_to_keep(
    source regclass, columns pgdep._column[], profiles pgdep._stored_columns[], n bigint
) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_object_agg(name, jsonb_build_object(
        'type', (pgdep._column_type(source, name)).name,
        'rule', coalesce(one.bins, '"none"'))), '{}')
    FROM unnest(columns) AS one LEFT JOIN unnest(profiles) AS profile ON column_name = name
    WHERE type !~ '^(date|timestamp)'
      AND (one.bins IS NOT NULL
           OR status = 'ok' AND n >= 5 * profile.levels AND type <> 'jsonb'
              AND (is_raw OR type <> 'numeric'))
$$;
