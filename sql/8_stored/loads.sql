-- Records how much each column usually differs from one load of rows to the next. Rows that arrive
-- together are alike, as on a stormy day, so a test by rows would call every load a change.

-- It is stored with the column's tally, in one JSON object.
CREATE TYPE pgdep._loads AS (
    span text[],            -- The least and the greatest value of a clock.
    sample float8,          -- The fraction of the rows that the run counted.
    new_share float8,       -- The share of the run's rows that the previous run cannot have had.
    moves float8[],         -- As in _shift, the distance of this run's load, then of earlier ones.
    null_moves float8[]
);

-- The rows of one load that have one label of a column. Loads are numbered from the newest.
CREATE TYPE pgdep._load_cell AS (name text, load int, label text, n float8);

CREATE FUNCTION pgdep._loads_kept() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 64;

-- The counts in a sample of each of the stretches before the table's new rows. They are as long as
-- the new load, or else an eighth of the rest, and follow a clock, or else the stored order.
CREATE FUNCTION pgdep._recent_loads(
    request pgdep._request, columns pgdep._column[], new_rows float8, total float8,
    clock pgdep._column
) RETURNS pgdep._load_cell[]
LANGUAGE plpgsql STABLE SET synchronize_seqscans = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    load_rows CONSTANT float8 := least(new_rows, (total - new_rows) / 8);
    -- Fewer in a wide table, so that the work is bounded.
    sampled_rows CONSTANT int :=
        greatest(2, least(128, 5000 / cardinality(columns), load_rows))::int;
BEGIN
    RETURN ARRAY(SELECT ROW(columns[place].name, load, label, n)::pgdep._load_cell
        FROM pgdep._read(request, pgdep._fill($sql$
            WITH recent AS MATERIALIZED (
                SELECT (row_number() OVER () - 1)::int / {{sampled}} AS load, labels
                FROM (SELECT {{levels}}
                      FROM (SELECT {{names}}, row_number() OVER () AS "pgdep row" {{rows}}) AS t
                      WHERE hashint8("pgdep row") & 2147483647 < {{bound}}
                      ORDER BY {{clock}} "pgdep row" DESC OFFSET {{new}} LIMIT {{most}}) AS latest,
                     LATERAL (SELECT ARRAY[{{labels}}]) AS row (labels))
            SELECT place, load, label COLLATE "default", count(*)
            FROM (SELECT load, generate_subscripts(labels, 1), unnest(labels) FROM recent)
                AS cell (load, place, label)
            GROUP BY place, load, label$sql$, jsonb_build_object(
            'sampled', sampled_rows, 'most', sampled_rows * pgdep._loads_kept(),
            'new', round(new_rows * least(1, sampled_rows / load_rows))::bigint,
            'bound', round(2 ^ 31 * sampled_rows / load_rows)::bigint,
            'names', pgdep._name_list(pgdep._readable_columns(request.source)),
            'rows', pgdep._rows_from(request), 'levels', pgdep._level_list(columns),
            -- A bare name could be taken for one of the outputs.
            'clock', 'coalesce(' || clock.value || ') DESC NULLS LAST,',
            'labels', (SELECT string_agg((pgdep._side(columns[i:i], i - 1)).label, ', ')
                       FROM generate_subscripts(columns, 1) AS i)))
        ) AS counted (place int, load int, label text, n bigint));
END
$$;

-- The distance of each load from a column's earlier tally. A sample's is less its chance mean.
CREATE FUNCTION pgdep._load_moves(
    cells pgdep._load_cell[], earlier pgdep._tally[], are_samples boolean
) RETURNS TABLE (name text, moves float8[], null_moves float8[])
LANGUAGE sql IMMUTABLE PARALLEL SAFE SET enable_nestloop = off AS $$
    WITH shares AS (
        SELECT name, label, count::float8 / (n - null_rows) AS share
        FROM unnest(earlier), unnest(labels, counts) AS level (label, count)
    ), loads AS (
        SELECT name, load, sum(n) AS n, sum(n) FILTER (WHERE label IS NOT NULL) AS present,
               sum(n * (n - self)) FILTER (WHERE label IS NOT NULL) AS alike,
               coalesce(sum(n * share), 0) AS overlap, self
        FROM unnest(cells) LEFT JOIN shares USING (name, label), CAST(are_samples AS int) AS self
        GROUP BY name, load, self
    )
    SELECT name,
           array_agg((alike / present / (present - self) - 2 * overlap / present + squares)::float4
                     ORDER BY load) FILTER (WHERE present > self AND squares > 0),
           array_agg((2 * ((rate - null_rows::float8 / tally.n) ^ 2
                           - self * rate * (1 - rate) / (loads.n - self)))::float4 ORDER BY load)
    FROM loads JOIN unnest(earlier) AS tally USING (name)
    LEFT JOIN (SELECT name, sum(share * share) AS squares FROM shares GROUP BY name) AS whole
        USING (name),
    LATERAL (SELECT 1 - coalesce(present, 0) / loads.n) AS nulls (rate)
    WHERE loads.n > self AND tally.n > 0
    GROUP BY name
$$;

CREATE OR REPLACE VIEW pgdep._own_tallies WITH (security_barrier) AS
SELECT run_id, (SELECT jsonb_object_agg(column_name, tally) FROM pgdep._stored_columns AS stored
                WHERE stored.run_id = own.run_id AND tally IS NOT NULL) AS tallies
FROM pgdep._own_runs AS own;

-- The tallies of one of the caller's runs, by column. It frees its locks as _previous_run does.
CREATE FUNCTION pgdep._tallies_of(run bigint) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    kept jsonb;
BEGIN
    kept := (SELECT tallies FROM pgdep._own_tallies WHERE run_id = run);
    RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN
    RETURN kept;
END
$$;

-- What a run stores in each column's tally. earlier is the same of the previous run, by name.
-- A table that is mostly history shows how its loads differ. Any other is learnt from run to run.
CREATE FUNCTION pgdep._stored_tallies(
    request pgdep._request, columns pgdep._column[], tallies pgdep._tally[], earlier jsonb,
    max_cells int
) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    olds CONSTANT pgdep._tally[] := ARRAY(
        SELECT jsonb_populate_record(NULL::pgdep._tally, value) FROM jsonb_each(earlier));
    total CONSTANT float8 := (SELECT max(n) FROM unnest(tallies));
    arrived CONSTANT record := pgdep._arrivals(request, columns, tallies, olds, earlier);
    share CONSTANT float8 := arrived.new_rows / greatest(total, 1);
    is_sampled CONSTANT boolean :=
        share <= 0.5 AND request.kind IN ('table', 'view') AND request.weight IS NULL;
    cells pgdep._load_cell[];
BEGIN
    IF arrived.new_rows > 1 AND is_sampled THEN
        cells := pgdep._recent_loads(request, ARRAY(
            SELECT CASE WHEN tally.labels IS NULL THEN pgdep._presence(one) ELSE one END
            FROM unnest(columns) AS one JOIN unnest(tallies) AS tally USING (name)
        ), arrived.new_rows, total, arrived.clock);
    ELSIF arrived.new_rows > 1 THEN
        cells := ARRAY(
            SELECT ROW(name, 0, label, count)::pgdep._load_cell
            FROM unnest(tallies), unnest(coalesce(labels, '{true}') || NULL::text,
                                         coalesce(counts, ARRAY[n - null_rows]) || null_rows)
                AS level (label, count));
    END IF;

    RETURN (
        SELECT jsonb_object_agg(name, jsonb_strip_nulls(to_jsonb(tally) || to_jsonb(ROW(
            CASE WHEN max_cells > 0 THEN ARRAY(
                SELECT jsonb_array_elements_text(arrived.spans -> name)) END, request.sample, share,
            pgdep._latest_moves(seen.moves, old.moves, is_sampled, share),
            pgdep._latest_moves(seen.null_moves, old.null_moves, is_sampled, share)
        )::pgdep._loads)))
        FROM unnest(tallies) AS tally JOIN unnest(columns) AS one USING (name)
        LEFT JOIN pgdep._load_moves(cells, olds, is_sampled) AS seen USING (name),
        jsonb_populate_record(NULL::pgdep._loads, earlier -> name) AS old);
END
$$;

-- A whole run moves by the new share of what its new rows do, and distances are squares.
CREATE FUNCTION pgdep._latest_moves(
    found float8[], old float8[], is_sampled boolean, new_share float8
) RETURNS float8[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN found IS NULL THEN old WHEN is_sampled THEN NULL::float8 || found
                ELSE found[1] / new_share ^ 2 || old[:pgdep._loads_kept()] END
$$;

-- The distance beyond which a load is out of the ordinary: six times the root mean square of the
-- earlier ones. While they are few, it is widened, and so is their mean by one imagined load. None
-- counts beyond a cap, so that a past fault does not hide the next. What is gross without any
-- history stays so, unless an earlier load came near it.
CREATE FUNCTION pgdep._ordinary_distance(moves float8[]) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    deviations CONSTANT float8 := 6;
    few_loads CONSTANT float8 := 8;
    imagined CONSTANT float8 := 0.01;
    cap CONSTANT float8 := 0.125;
BEGIN
    RETURN (SELECT least(
                deviations ^ 2 / (0.5 + count(*))
                * (imagined + greatest(0, avg(least(move, cap))) * (count(*) + few_loads)),
                greatest(deviations ^ 2 / 0.5 * imagined, 2 * max(move)))
            FROM unnest(moves[2:]) AS move WHERE move IS NOT NULL);
END
$$;
