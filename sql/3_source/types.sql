-- What a call reads. Both stay structures until a query is written.

-- Something to group the rows by. The next folder decides it for each column.
CREATE TYPE pgdep._column AS (
    name text,
    type text,              -- Qualified, and under any domains.
    kind text,              -- boolean, integer, continuous, text, other, binned or unsupported.
    level text,             -- The SQL expression to group by. For bins, an index into labels.
    made_of text[],         -- For a made-up column, those of the source that it is computed from.
    is_raw boolean,         -- Whether that is the column itself, neither binned nor cast.
    labels text[],
    bins jsonb,             -- The bins in force, in the form that the bins option takes.
    is_key boolean,         -- Whether every row is known to have a level of its own.
    value text,             -- The SQL expression for the value itself, whatever its bins.
    role text,              -- What it is to a person: the kind that describe shows.
    reason text,            -- Why, as the end of a note's code.
    is_ordered boolean,     -- Whether it is cut into ranges, which ascend with their numbers.
    is_serial boolean,      -- Whether it numbers the rows.
    -- Estimates from the fixed sample. NULL if the column was not judged.
    levels float8,          -- Its distinct values.
    repeats float8,         -- How many other rows share a row's value, on average.
    may_be_entity boolean   -- Whether many values repeat, and it is neither a quantity nor a time.
);

-- A call's source and options, checked, with every name resolved.
CREATE TYPE pgdep._request AS (
    source regclass,
    -- Its rows, which _rows_from and _group_query write as SQL.
    kind text,              -- table (has pages), view (any other local rows), shards or stand_in.
    relation text,          -- A FROM item: at first, the source's quoted, qualified name.
    predicates text[],      -- Conditions, each of which can stand beside an AND.
    required pgdep._column, -- A stand-in, which takes none, leaves out the NULLs of this.
    partition_count int,    -- With the table itself. NULL if it has none.
    shards text[],          -- FROM items that together hold remote rows, if each can be named.
    sample float8,
    seed float8,
    drawn_by text,          -- ctid, part_and_ctid or values. NULL if no sample is left to draw.
    -- How they are read.
    search_path text,       -- The caller's, under which users' SQL runs.
    work_mem text,
    estimated_rows float8,  -- These two are NULL until _with_estimate sets them.
    parallel_safe boolean,
    progress float8,        -- The share of the call's work that this request is, if not all.
    -- The other options.
    where_sql text,
    weight text,
    drop_nulls boolean,
    bins jsonb,
    given text[],
    known pgdep._column[],  -- Columns that their names stand for, whatever the catalog says.
    exclude text[],
    unit text[]             -- NULL: to be found. Empty: rows are independent.
);
