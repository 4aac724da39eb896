-- Turns a scan into the rows of a run.

-- Why a column takes part in no test, or ok.
CREATE FUNCTION pgdep._column_status(levels bigint, n bigint) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN levels = 0 THEN 'empty' WHEN levels = 1 THEN 'constant'
                WHEN levels = n THEN 'key' WHEN levels > 1 THEN 'ok' END
$$;

-- What a run's pairs tell of its columns. A pair without NULLs has a column that is complete, and
-- against that one every other column shows all of its levels and only its own NULLs.
CREATE FUNCTION pgdep._columns_from_pairs(pairs pgdep.dependency[])
RETURNS SETOF pgdep._stored_columns
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH complete AS (SELECT DISTINCT y AS name FROM unnest(pairs) WHERE null_rows = 0)
    SELECT NULL::bigint, x, NULL, max(x_levels) FILTER (WHERE name IS NOT NULL OR null_rows = 0),
           min(null_rows) FILTER (WHERE name IS NOT NULL OR null_rows = 0), min(x_bins),
           pgdep._column_status(max(x_levels) FILTER (WHERE name IS NOT NULL),
                                max(n) FILTER (WHERE name IS NOT NULL)), NULL::jsonb
    FROM unnest(pairs) LEFT JOIN complete ON name = y
    GROUP BY x
$$;

-- The rows of a measured run's columns.
CREATE FUNCTION pgdep._profiled(
    request pgdep._request, columns pgdep._column[], tallies pgdep._tally[], stored jsonb
) RETURNS SETOF pgdep._stored_columns
LANGUAGE sql STABLE AS $$
    SELECT NULL::bigint, name, one.type, counted.levels, null_rows, one.bins::text,
           CASE WHEN kind <> 'unsupported' THEN pgdep._column_status(counted.levels, counted.n)
                WHEN role = 'identifier' THEN role ELSE kind END, stored -> name
    FROM unnest(columns) AS one JOIN unnest(tallies) AS tally USING (name), LATERAL (
        SELECT CASE WHEN kind <> 'unsupported'
                    THEN tally.levels + (null_rows > 0 AND NOT request.drop_nulls)::int END,
               n - null_rows * request.drop_nulls::int) AS counted (levels, n)
$$;

-- The results for a run whose options are settled, cut and printed as its series was before.
-- The SET clauses undo the set_config calls, and keep the planner from copying the count tables.
CREATE FUNCTION pgdep._scanned_run(
    request pgdep._request, wanted text[], run pgdep._stored_runs, previous pgdep._stored_runs
) RETURNS pgdep._new_runs
LANGUAGE plpgsql STABLE SET TimeZone = 'UTC' SET DateStyle = ISO SET IntervalStyle = postgres
SET bytea_output = hex SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    scanned record;
    tallies pgdep._tally[];
    made pgdep._new_runs;
BEGIN
    PERFORM set_config(key, value, true) FROM jsonb_each_text(run.settings);
    request.bins := coalesce(request.bins, '{}') || pgdep._kept_rules(request, previous.kept_bins);
    run.columns := pgdep._scanned_names(request, wanted);
    run.pairs := cardinality(run.columns) * (cardinality(run.columns) - 1);
    run.max_cells := pgdep._cells_a_pair(run.max_cells, cardinality(run.columns));
    scanned := pgdep._scan(request, wanted, run.max_cells);
    made.pairs := ARRAY(SELECT pgdep._ranked(scanned.results));
    made.cells := array_remove(ARRAY(
        SELECT pgdep._kept_cells(
            request, scanned.columns[first], scanned.columns[second], cells, run.max_cells)
        FROM unnest(scanned.tables)), NULL);
    request := pgdep._with_estimate(request, run.columns);
    tallies := pgdep._tallies(
        request, scanned.columns, pgdep._crosstabs(made.cells),
        (SELECT max(n) FROM unnest(made.pairs) WHERE null_rows = 0), run.max_cells);
    run.n := (SELECT max(n) FROM unnest(tallies));
    made.columns := ARRAY(SELECT pgdep._profiled(
        request, scanned.columns, tallies, pgdep._stored_tallies(
            request, scanned.columns, tallies, pgdep._tallies_of(previous.run_id), run.max_cells)));

    run.unit_columns := ARRAY(SELECT DISTINCT string_to_table(unit, ', ') FROM unnest(made.pairs));
    run.kept_bins := coalesce(previous.kept_bins, '{}') || pgdep._bins_to_keep(
        request.source, scanned.columns || pgdep._columns(request, request.given), made.columns,
        run.n);
    made.source := request.source;
    made.run := run;
    RETURN made;
END
$$;

-- The run that is asked for, of which it takes only the options. STABLE, for one snapshot.
CREATE FUNCTION pgdep._measured_run(asked pgdep._new_runs) RETURNS pgdep._new_runs
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted CONSTANT pgdep._stored_runs := asked.run;
    where_sql CONSTANT text := CASE WHEN wanted.where_sql ~ E'\\S' THEN wanted.where_sql END;
    is_same_for_all CONSTANT boolean := pgdep._is_same_for_all(asked.source, where_sql);
    -- What others will see must not pass through operators of the author's making.
    request CONSTANT pgdep._request := pgdep._new_request(
        CASE WHEN is_same_for_all THEN 'pg_temp' ELSE asked.search_path END, asked.source,
        wanted.given, wanted.bins, wanted.nulls, wanted.weight, wanted.unit, where_sql,
        wanted.sample, wanted.seed, asked.exclude);
    run pgdep._stored_runs;
    previous pgdep._stored_runs;
BEGIN
    IF (wanted.max_cells BETWEEN 0 AND 100000) IS NOT TRUE THEN
        PERFORM pgdep._refuse(
            format('max_cells cannot be %s', coalesce(wanted.max_cells::text, 'NULL')),
            'Give a number from 0, which stores no count tables, to 100000.');
    END IF;
    SELECT nspname, relname, pgdep._recorded_role(relowner) AS owner
    INTO run.source_schema, run.source_name, run.owner
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = asked.source;
    run.source_id := CASE WHEN is_same_for_all THEN asked.source END;
    run.source_columns := pgdep._readable_columns(asked.source);
    run.policies := pgdep._policies(asked.source, pgdep._caller());
    run.choice := pgdep._choice(wanted.columns, asked.exclude);
    run.given := nullif(request.given, '{}');
    run.bins := nullif(request.bins, '{}');
    run.nulls := CASE WHEN request.drop_nulls THEN 'drop' ELSE 'level' END;
    run.weight := request.weight;
    run.unit := request.unit;
    run.where_sql := where_sql;
    run.sample := nullif(wanted.sample, 1);
    run.seed := CASE WHEN run.sample IS NOT NULL THEN request.seed END;
    run.max_cells := wanted.max_cells;

    previous := pgdep._previous_run(run);
    run.previous_run_id := previous.run_id;
    run.settings := coalesce(previous.settings, (
        SELECT jsonb_object_agg(name, current_setting(name))
        FROM unnest('{TimeZone, DateStyle, IntervalStyle, bytea_output}'::text[]) AS name));
    RETURN pgdep._scanned_run(request, wanted.columns, run, previous);
END
$$;
