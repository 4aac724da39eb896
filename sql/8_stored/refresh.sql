-- Stores a run. No role may write to the tables. It inserts a request into _new_runs, whose two
-- triggers fire in the order of their names: one measures with the caller's rights, and one writes
-- with the owner's. The caller cannot get between them, so it cannot forge a table's results.

CREATE OR REPLACE FUNCTION pgdep._measure_new_run() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    author CONSTANT pgdep._role := pgdep._recorded_role(current_user);
    started timestamptz;
    run_id bigint;
    run pgdep._stored_runs;
BEGIN
    IF NEW.source IS NOT NULL THEN
        -- The lock comes before the snapshot, to which a table just reloaded would look empty.
        EXECUTE format('SELECT FROM %s LIMIT 0', pgdep._readable_relation(NEW.source));
    END IF;
    -- Taken first, so that the latest run is the one with the newest data, whichever ends last.
    run_id := nextval('pgdep._run_ids');
    started := clock_timestamp();
    IF NEW.source IS NULL THEN
        NEW := pgdep._external_run(NEW);
    ELSE
        NEW := pgdep._measured_run(NEW.source, NEW.search_path, NEW.run);
    END IF;

    run := NEW.run;
    run.run_id := run_id;
    run.author := author;
    run.computed_at := started;
    run.seconds := CASE WHEN run.source_schema <> 'pg_external'
                        THEN extract(epoch FROM clock_timestamp() - started) END;
    run.version := pgdep.version();
    NEW.run := run;
    RETURN NEW;
END
$$;

CREATE OR REPLACE FUNCTION pgdep._write_new_run() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_RELID <> 'pgdep._new_runs'::regclass THEN
        PERFORM pgdep._refuse('this trigger function is for pgdep._new_runs alone',
                              'Call pgdep.refresh or pgdep.store_run.', '42501');
    END IF;
    INSERT INTO pgdep._stored_runs SELECT (NEW.run).*;
    INSERT INTO pgdep._stored_pairs SELECT (NEW.run).run_id, * FROM unnest(NEW.pairs);
    INSERT INTO pgdep._stored_columns
    SELECT (NEW.run).run_id, column_name, data_type, levels, null_rows, bins, status
    FROM unnest(NEW.columns);
    INSERT INTO pgdep._stored_cells
    SELECT (NEW.run).run_id, x, y, x_numbers, y_numbers, counts, x_labels, y_labels
    FROM unnest(NEW.cells);
    RETURN NEW;
END
$$;

CREATE OR REPLACE TRIGGER step_1_measure INSTEAD OF INSERT ON pgdep._new_runs
FOR EACH ROW EXECUTE FUNCTION pgdep._measure_new_run();
CREATE OR REPLACE TRIGGER step_2_write INSTEAD OF INSERT ON pgdep._new_runs
FOR EACH ROW EXECUTE FUNCTION pgdep._write_new_run();

CREATE OR REPLACE FUNCTION pgdep.refresh(
    source regclass, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL, max_cells int DEFAULT 1000
) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    wanted pgdep._stored_runs;
BEGIN
    SELECT columns, given, bins, nulls, weight, unit, where_sql, sample, seed, max_cells
    INTO wanted.columns, wanted.given, wanted.bins, wanted.nulls, wanted.weight, wanted.unit,
         wanted.where_sql, wanted.sample, wanted.seed, wanted.max_cells;
    PERFORM pgdep._readable_relation(source);
    INSERT INTO pgdep._new_runs (source, search_path, run)
    VALUES (source, pg_catalog.current_setting('search_path'), wanted)
    RETURNING (run).run_id INTO wanted.run_id;
    RETURN wanted.run_id;
END
$$;
COMMENT ON FUNCTION pgdep.refresh IS
    'Scans a source, stores the results for pgdep''s views, and returns the run''s id.';
