-- Stores a run. No role may write to the tables. It inserts a request into _new_runs, whose two
-- triggers fire in the order of their names: one measures with the caller's rights, and one writes
-- with the owner's. The caller cannot get between them, so it cannot forge a table's results.

CREATE OR REPLACE FUNCTION pgdep._measure_new_run() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    author CONSTANT pgdep._role := pgdep._recorded_role(pgdep._caller());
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
        NEW := pgdep._measured_run(NEW);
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
DECLARE
    run pgdep._stored_runs := NEW.run;
    link pgdep._stored_links :=
        pgdep._new_link(run.run_id, NEW.source, run.source_columns, false);
BEGIN
    PERFORM pgdep._check_trigger(TG_RELID, 'pgdep._new_runs');
    link.was_guarded := pgdep._needs_guard(run, link, pgdep._policed_tables());
    -- First, since two refreshes that had both written would each wait here for the other.
    IF link.was_guarded THEN
        PERFORM pgdep._guard_rows();
    END IF;
    run.since := (
        SELECT coalesce(min(since), run.run_id) FROM pgdep._stored_runs
        WHERE source_schema = run.source_schema AND source_name = run.source_name
          AND pgdep._role_id(author) = (run.author).id);
    INSERT INTO pgdep._stored_runs SELECT run.*;
    INSERT INTO pgdep._stored_links SELECT link.*;
    INSERT INTO pgdep._stored_pairs SELECT run.run_id, * FROM unnest(NEW.pairs);
    INSERT INTO pgdep._stored_columns
    SELECT run.run_id, column_name, data_type, levels, null_rows, bins, status, tally
    FROM unnest(NEW.columns);
    INSERT INTO pgdep._stored_cells
    SELECT run.run_id, x, y, x_numbers, y_numbers, counts, x_labels, y_labels
    FROM unnest(NEW.cells);
    PERFORM pgdep._keep_up();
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
    seed float8 DEFAULT NULL, max_cells int DEFAULT 1000, exclude text[] DEFAULT NULL
) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    wanted pgdep._stored_runs;
BEGIN
    SELECT columns, given, bins, nulls, weight, unit, where_sql, sample, seed, max_cells
    INTO wanted.columns, wanted.given, wanted.bins, wanted.nulls, wanted.weight, wanted.unit,
         wanted.where_sql, wanted.sample, wanted.seed, wanted.max_cells;
    PERFORM pgdep._readable_relation(source);
    INSERT INTO pgdep._new_runs (source, search_path, run, exclude)
    VALUES (source, pg_catalog.current_setting('search_path'), wanted, exclude)
    RETURNING (run).run_id INTO wanted.run_id;
    RETURN wanted.run_id;
END
$$;
COMMENT ON FUNCTION pgdep.refresh IS
    'Scans a source, stores the results for pgdep''s views, and returns the run''s id.';
