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
                                max(n) FILTER (WHERE name IS NOT NULL))
    FROM unnest(pairs) LEFT JOIN complete ON name = y
    GROUP BY x
$$;

-- Counts only what the pairs leave open.
CREATE FUNCTION pgdep._profiled(
    request pgdep._request, columns pgdep._column[], pairs pgdep.dependency[],
    OUT profiles pgdep._stored_columns[], OUT n bigint
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    known record;
    profile pgdep._stored_columns;
    counted bigint;
BEGIN
    n := (SELECT max(pair.n) FROM unnest(pairs) AS pair WHERE pair.null_rows = 0);
    FOR known IN
        SELECT one, one.*, told FROM unnest(columns) AS one
        LEFT JOIN pgdep._columns_from_pairs(pairs) AS told ON told.column_name = one.name
    LOOP
        profile := known.told;
        profile.column_name := known.name;
        profile.data_type := known.type;
        profile.bins := known.bins;
        IF known.kind = 'unsupported' THEN
            profile.status := CASE known.role WHEN 'identifier' THEN known.role ELSE known.kind END;
        ELSIF profile.status IS NULL THEN
            SELECT * INTO profile.levels, counted, profile.null_rows, n
            FROM pgdep._read(request, format(
                $sql$ SELECT count(*) FILTER (WHERE NOT (is_null AND %1$L)),
                             sum(n) FILTER (WHERE NOT (is_null AND %1$L))::bigint,
                             coalesce(sum(n) FILTER (WHERE is_null), 0)::bigint,
                             coalesce(sum(n), 0)::bigint
                      FROM (SELECT n, num_nulls(c1) = 1 AS is_null FROM (%2$s) AS g) AS l $sql$,
                request.drop_nulls, pgdep._group_query(request, ARRAY[known.one])))
                AS totals (levels bigint, counted bigint, nulls bigint, total bigint);
            profile.status := pgdep._column_status(profile.levels, counted);
        END IF;
        profiles := profiles || profile;
    END LOOP;
END
$$;

-- The run that `wanted` asks for, of which it takes only the options. STABLE, for one snapshot.
CREATE FUNCTION pgdep._measured_run(source regclass, caller_path text, wanted pgdep._stored_runs)
RETURNS pgdep._new_runs
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cells_a_run CONSTANT int := 5000000;
    where_sql CONSTANT text := CASE WHEN wanted.where_sql ~ E'\\S' THEN wanted.where_sql END;
    is_same_for_all CONSTANT boolean := pgdep._is_same_for_all(source, where_sql);
    -- What others will see must not pass through operators of the author's making.
    request pgdep._request := pgdep._new_request(
        CASE WHEN is_same_for_all THEN 'pg_temp' ELSE caller_path END, source, wanted.given,
        wanted.bins, wanted.nulls, wanted.weight, wanted.unit, where_sql, wanted.sample,
        wanted.seed);
    scanned record;
    run pgdep._stored_runs;
    made pgdep._new_runs;
BEGIN
    IF (wanted.max_cells BETWEEN 0 AND 100000) IS NOT TRUE THEN
        PERFORM pgdep._refuse(
            format('max_cells cannot be %s', coalesce(wanted.max_cells::text, 'NULL')),
            'Give a number from 0, which stores no count tables, to 100000.');
    END IF;
    run.columns := pgdep._scanned_names(request, wanted.columns);
    run.pairs := cardinality(run.columns) * (cardinality(run.columns) - 1);
    run.max_cells := least(wanted.max_cells, cells_a_run / greatest(1, run.pairs / 2));
    scanned := pgdep._scan(request, wanted.columns, run.max_cells);
    made.pairs := ARRAY(SELECT pgdep._ranked(scanned.results));
    made.cells := array_remove(ARRAY(
        SELECT pgdep._kept_cells(
            request, scanned.columns[first], scanned.columns[second], cells, run.max_cells)
        FROM unnest(scanned.tables)), NULL);
    SELECT profiles, n INTO made.columns, run.n
    FROM pgdep._profiled(request, scanned.columns, made.pairs);

    SELECT nspname, relname INTO run.source_schema, run.source_name
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE pg_class.oid = source;
    run.given := nullif(request.given, '{}');
    run.bins := nullif(request.bins, '{}');
    run.nulls := CASE WHEN request.drop_nulls THEN 'drop' ELSE 'level' END;
    run.weight := request.weight;
    run.unit := request.unit;
    run.where_sql := where_sql;
    run.sample := request.sample;
    run.seed := CASE WHEN request.sample IS NOT NULL THEN request.seed END;
    IF is_same_for_all THEN
        run.source_id := source;
        run.source_grants := pgdep._grants(source);
        run.source_columns := ARRAY(
            SELECT CASE WHEN NOT attisdropped THEN attname::text END FROM pg_attribute
            WHERE attrelid = source AND attnum > 0 ORDER BY attnum);
        run.unit_columns := ARRAY(
            SELECT DISTINCT string_to_table(unit, ', ') FROM unnest(made.pairs));
    END IF;
    made.run := run;
    RETURN made;
END
$$;
