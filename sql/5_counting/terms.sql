-- The terms of this folder, and the types that its files hand on. count.sql has the flow.
--
-- job      Count the column x against the column y, within the strata of some given columns.
-- code     A small number for a level of a column, from a survey of its values or from their ranks.
--          A value that the survey missed gets 0, which voids the count tables that it is in.
-- singles  The values that occur once in a ranked column, which all share the code 1. Measures need
--          only their number. A key is all singles, so it is not read at all.
-- word     A 64-bit integer into which several codes of one row are packed, each in its field.
-- chunk    The words of as many rows as a method counts at a time.
-- anchor   The one of x and y by which rows are divided first, together with the given columns. It
--          is usually the one with more levels. The other is its partner.
-- tile     Jobs that are counted one after another from the same chunks, held as arrays.
-- pass     The jobs that one process counts by one method, in one reading of the rows.
-- legend   What turns a column's codes back into levels: their labels, and which is NULL.

-- x, y and given are places in an array of _column.
CREATE TYPE pgdep._job AS (id int, x int, y int, given int[]);

-- What was wanted of a job. The measures bear no names yet.
CREATE TYPE pgdep._counted AS (
    id int,
    forward pgdep.dependency,
    backward pgdep.dependency,
    score pgdep._score,
    cells pgdep._cells,
    sums pgdep._both_sums
);

CREATE TYPE pgdep._coding AS (
    source pgdep._column,
    levels int,             -- NULL if the column's values are not listed. A key has one code.
    known text[],           -- By code: bins in order, or else the commonest first. NULL is last.
    state text,             -- exact, sampled or ranked; until it is settled, doubtful or distinct.
    likely_levels float8    -- In endless such rows. NULL if the column was not surveyed.
);

-- Where a column's code is in a row's words, which are numbered from 1.
CREATE TYPE pgdep._field AS (word int, shift int, bits int, levels int);

-- One word of each row in a chunk. If rows have weights, those are the last word.
CREATE TYPE pgdep._word AS (by_row bigint[]);

-- By place, the columns' codings and fields; and all rows as one chunk, if they are in memory.
CREATE TYPE pgdep._coded_rows AS (
    codings pgdep._coding[], fields pgdep._field[], words pgdep._word[]
);

-- A job with its plan. way is bitmaps, grouped, or one of a tile's two: hash and ranges.
CREATE TYPE pgdep._task AS (id int, x int, given int[], anchor int, partner int, way text);

CREATE TYPE pgdep._pass AS (
    method text,            -- bitmaps, tiles or grouped.
    tasks pgdep._task[],
    places int[],
    rows_in text,           -- memory, source, or stretches: a table that processes read in parts.
    cost float8,            -- Seconds of one processor, for counting and then for measuring.
    measuring_cost float8,
    bytes float8,           -- What it is expected to hold, and the cells of its largest table.
    cells float8,
    counts bigint[]         -- The vector of bitmaps that were counted in stretches.
);

-- All that a process needs to run any of some passes. It travels as a value, since the text of a
-- query goes to the server's log with any error, and so must hold nothing from the table.
CREATE TYPE pgdep._work AS (
    request pgdep._request,
    codings pgdep._coding[],
    fields pgdep._field[],  -- Of the rows in memory.
    wanted text,
    kept_cells int,
    passes pgdep._pass[]
);

-- The cells of the task with this turn in its pass: by stratum, anchor's code and partner's code.
-- Strata are numbered from 1, with the given columns' codes as digits.
CREATE TYPE pgdep._coded_table AS (turn int, z int[], x int[], y int[], n bigint[]);
