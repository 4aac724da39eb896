-- Groups jobs into passes that fit in memory, and that processes can share evenly.

CREATE FUNCTION pgdep._places_of(tasks pgdep._task[]) RETURNS int[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT DISTINCT unnest(given || anchor || partner) FROM unnest(tasks) ORDER BY 1)
$$;

CREATE FUNCTION pgdep._reading_cost(request pgdep._request, codings pgdep._coding[], places int[])
RETURNS float8
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT sum(pgdep._cost('code a column') + request.estimated_rows * CASE
                WHEN codings[place].state = 'ranked' THEN pgdep._cost('rank a value')
                ELSE pgdep._cost('code a value') END)
            FROM unnest(places) AS place);
END
$$;

-- Where a method takes its rows from, what each further pass costs, and into how many its work is
-- cut. tiled and coded are the places of the jobs of tiles, and of all but the grouped ones.
CREATE FUNCTION pgdep._division(
    request pgdep._request, codings pgdep._coding[], is_in_memory boolean, method text,
    work float8, places int[], tiled int[], coded int[],
    OUT rows_in text, OUT overhead float8, OUT passes float8
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    processes int := pgdep._processes(request);
    fields CONSTANT pgdep._field[] := pgdep._fields(codings, places);
    has_stretches boolean := false;
BEGIN
    IF method = 'grouped' THEN
        SELECT 'source', 0, 48 INTO rows_in, overhead, passes;
        RETURN;
    ELSIF method = 'bitmaps' AND request.estimated_rows > pgdep._least_bitmap_rows()
          AND NOT is_in_memory THEN
        has_stretches := cardinality(pgdep._bitmap_stretches(request, 0, 2)) > 1;
    END IF;

    -- Bitmaps are quickest in stretches, unless their columns have to be read for tiles anyway.
    IF is_in_memory OR (NOT has_stretches OR tiled <> '{}') AND pgdep._fits_memory(
           request, codings, CASE method WHEN 'tiles' THEN tiled ELSE coded END) THEN
        rows_in := 'memory';
        processes := pgdep._processes(pgdep._in_memory(request));
        overhead := pgdep._cost('start a pass')
            + (SELECT sum(pgdep._cost('measure a column')
                          + pgdep._cost('measure a cell') * coalesce(least(
                              codings[place].likely_levels, request.estimated_rows), 0))
               FROM unnest(places) AS place)
            + request.estimated_rows * pgdep._width(request, fields) * pgdep._cost(
                CASE method WHEN 'tiles' THEN 'hand over a word' ELSE 'transpose a word' END);
    ELSE
        rows_in := CASE WHEN has_stretches THEN 'stretches' ELSE 'source' END;
        overhead := pgdep._reading_cost(request, codings, places);
    END IF;
    -- Each process gets equal passes: several, if another one's overhead is small.
    passes := CASE WHEN rows_in = 'stretches' OR work < overhead / 4 THEN 1
                   ELSE processes * least(CASE rows_in WHEN 'memory' THEN 4 END,
                                          ceil(work / (10 * processes * overhead))) END;
END
$$;

-- The costliest first. is_in_memory says that all coded columns have been read already.
CREATE FUNCTION pgdep._passes(
    request pgdep._request, codings pgdep._coding[], jobs pgdep._job[], is_in_memory boolean
) RETURNS SETOF pgdep._pass
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Of very many columns, a pass reads about this many partners.
    partners_a_block CONSTANT int := 100;
    processes CONSTANT int := pgdep._processes(request);
BEGIN
    RETURN QUERY
    WITH chosen AS MATERIALIZED (
        SELECT *, cost + measuring AS work,
               ROW(id, x, given, anchor, partner, way)::pgdep._task AS task,
               CASE WHEN way IN ('bitmaps', 'grouped') THEN way ELSE 'tiles' END AS method
        FROM pgdep._ways(request, codings, jobs), LATERAL (
            SELECT pgdep._cost('measure a job') + pgdep._cost('measure a cell') * cells
        ) AS after (measuring)
    ), methods AS MATERIALIZED (
        SELECT method, sum(work) AS all_work, pgdep._places_of(array_agg(task)) AS places
        FROM chosen GROUP BY method
    ), divided AS MATERIALIZED (
        SELECT * FROM methods, pgdep._division(
            request, codings, is_in_memory, method, all_work, places,
            ARRAY(SELECT unnest(places) FROM methods WHERE method = 'tiles'),
            ARRAY(SELECT unnest(places) FROM methods WHERE method <> 'grouped'))
    ), bundled AS (
        -- The jobs that use an anchor's ranges stay together, up to one process's share.
        SELECT chosen.*, all_work, passes, CASE
            WHEN way <> 'ranges' THEN row_number() OVER small_first
            ELSE floor(sum(work) OVER small_first / all_work * processes) - processes END AS bundle
        FROM chosen JOIN (SELECT method, all_work, passes FROM divided) AS sizes USING (method)
        WINDOW small_first AS (PARTITION BY method, given, anchor, way = 'ranges'
                               ORDER BY width, partner)
    ), dealt AS (
        SELECT *, ceil((sum(work) OVER so_far - sum(work) OVER (so_far RANGE CURRENT ROW) / 2)
                       / all_work * passes) AS share
        FROM bundled
        WINDOW so_far AS (PARTITION BY method
                          ORDER BY partner / partners_a_block, height, given, anchor, bundle)
    ), cut AS (
        SELECT *, floor((sum(bytes) OVER so_far - bytes) / pgdep._most_pass_bytes()) AS part
        FROM dealt
        WINDOW so_far AS (PARTITION BY method, share ORDER BY partner / partners_a_block, height,
                                                              given, anchor, width, partner, id)
    ), gathered AS MATERIALIZED (
        -- Small tables come first, since a column's first table gives its margin.
        SELECT method, array_agg(task ORDER BY height, given, anchor, width, partner) AS tasks,
               sum(cost) AS cost, sum(measuring) AS measuring, sum(bytes) AS bytes,
               max(cells) AS cells
        FROM cut GROUP BY method, share, part
    )
    SELECT method, tasks, own, rows_in, cost + CASE
               WHEN rows_in = 'memory' OR method = 'grouped' THEN overhead
               ELSE pgdep._reading_cost(request, codings, own) END,
           measuring, bytes, cells, NULL::bigint[]
    FROM gathered JOIN divided USING (method), pgdep._places_of(tasks) AS own
    ORDER BY cost + measuring DESC;
END
$$;

-- The bytes of private memory that a pass takes in its process, and of temporary files.
-- `python -m benchmarks.awkward` compares them with what is taken.
CREATE FUNCTION pgdep._pass_bytes(
    request pgdep._request, codings pgdep._coding[], pass pgdep._pass,
    OUT memory float8, OUT temporary float8
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    a_cell CONSTANT float8 := 200;
    a_sorted_row CONSTANT float8 := 70;
    a_word CONSTANT float8 := 48;
    work_mem CONSTANT float8 := pg_size_bytes(request.work_mem);
    words float8 := 0;
    -- A ranked column is sorted once, and the cells of a grouped job thrice.
    sorts int := 3;
    sorted float8 := a_sorted_row * pass.cells;
    repeats int := cardinality(pass.tasks);
BEGIN
    IF pass.method = 'tiles' OR pass.rows_in = 'memory' THEN
        SELECT count(*) FILTER (WHERE pass.rows_in = 'source' AND codings[place].state = 'ranked'),
               ceil(sum(pgdep._code_bits(codings[place])) / 60.0) * request.estimated_rows
        INTO sorts, words FROM unnest(pass.places) AS place;
        sorted := a_sorted_row * request.estimated_rows;
        repeats := 1;
    END IF;
    memory := a_cell * pass.cells + least(pass.bytes, work_mem) + sorts * least(sorted, work_mem)
              + a_word * least(words, 2 * pgdep._most_words());
    temporary := (sorted > work_mem)::int * repeats * sorts * sorted / 2
                 + (pass.bytes > work_mem)::int * pass.bytes;
END
$$;
