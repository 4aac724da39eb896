-- What counting costs in time, and what it may take of memory.

-- Seconds of one processor. They choose the plan, never the answer.
-- `python -m benchmarks.costs` measures them again.
CREATE FUNCTION pgdep._cost(step text) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN CASE step
    WHEN 'start a call' THEN 3e-2
    WHEN 'plan a partition' THEN 1.2e-3
    WHEN 'judge a column' THEN 3e-3
    WHEN 'survey a value' THEN 2e-7
    WHEN 'code a column' THEN 2e-4
    WHEN 'code a value' THEN 7e-8
    WHEN 'rank a value' THEN 1e-6
    WHEN 'start a pass' THEN 5e-3
    WHEN 'hand over a word' THEN 2e-8
    WHEN 'transpose a word' THEN 1.6e-7
    WHEN 'bitmap cell' THEN 2.5e-7
    WHEN 'bitmap cell, each row' THEN 1.2e-10
    WHEN 'pgvector cell, each row' THEN 1e-11
    WHEN 'hash a job' THEN 1.2e-4
    WHEN 'hash a row' THEN 1.5e-7
    WHEN 'hash a cell' THEN 2.2e-7
    WHEN 'order a word' THEN 3e-4
    WHEN 'order a row' THEN 2.3e-7
    WHEN 'order a level' THEN 8e-6
    WHEN 'range a job' THEN 6e-5
    WHEN 'range cell' THEN 1.8e-7
    WHEN 'range bitmap, each row' THEN 3e-10
    WHEN 'add a cell' THEN 2.5e-7
    WHEN 'group a row' THEN 2.5e-7
    WHEN 'group a cell' THEN 2e-6
    WHEN 'sort a row' THEN 2e-6
    WHEN 'measure a column' THEN 5e-4
    WHEN 'measure a job' THEN 3.5e-4
    WHEN 'measure a cell' THEN 1.2e-6
    WHEN 'retest a pair' THEN 5e-4
    WHEN 'retest a value' THEN 1e-7
    ELSE step::float8 END;  -- A misspelt step is an error.

-- The most values that a survey lists for a column.
CREATE FUNCTION pgdep._most_codes() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 32767;

-- The fewest and the most rows that bitmaps count at a time. Few stay in the processor's cache,
-- and many make each cell's own cost count for less.
CREATE FUNCTION pgdep._least_bitmap_rows() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 40000;
CREATE FUNCTION pgdep._most_bitmap_rows() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 120000;

-- The most bits in a chunk's bitmaps of columns, of one anchor, or of one partner: 32 MB each.
CREATE FUNCTION pgdep._most_bits() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 1 << 28;

-- The most rows that a tile counts at a time, and the most words that are kept in memory: 12 MB.
-- Workers get these through shared memory, of which a container may have only 64 MB.
CREATE FUNCTION pgdep._most_words() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 1500000;

-- A pass holds all its count tables until it has measured them. It takes no further job once they
-- would fill this many bytes.
CREATE FUNCTION pgdep._most_pass_bytes() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 48000000;

-- The most pairs that a scan measures at a time. Each takes about 5 kB.
CREATE FUNCTION pgdep._most_pairs() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 20000;

-- How many times the usual memory a caller allows. The limits that guard memory grow with it.
CREATE FUNCTION pgdep._memory_factor(work_mem text) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN greatest(1, pg_size_bytes(work_mem) / 2 ^ 26);

-- The most cells of one count table.
CREATE FUNCTION pgdep._most_cells(work_mem text) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN least(25e6, 3e6 * pgdep._memory_factor(work_mem))::int;

-- How many processes may run at once, if each takes this many bytes for its pass. There are 200 MB
-- for each worker that the server allows.
CREATE FUNCTION pgdep._room_for(bytes float8) RETURNS int
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT greatest(1, floor(2e8 * current_setting('max_parallel_workers_per_gather')::int
                             / greatest(bytes, 1e6)))::int
$$;
