-- What the stages hand to each other: request -> columns -> cells -> margins -> sums.

-- A call's source and options, checked, with every name resolved.
CREATE TYPE pgdep._request AS (
    source regclass,
    relation text,          -- The source's quoted, qualified name.
    search_path text,       -- The caller's, under which users' SQL runs.
    work_mem text,
    where_sql text,
    rows_from text,         -- 'FROM ... WHERE ...', to which ' AND ...' can be added.
    has_ctid boolean,       -- Whether rows_from can be split into ctid ranges.
    is_remote boolean,      -- Whether rows are on another server: count with _group_query.
    shards text[],          -- FROM items that together hold those rows, if each can be named.
    is_stand_in boolean,    -- Whether the source stands for a table in another engine.
    weight text,
    drop_nulls boolean,
    bins jsonb,
    given text[],
    unit text[],            -- NULL: from foreign keys. Empty: rows are independent.
    sample float8,
    seed float8,
    estimated_rows float8,  -- These two are NULL until _with_estimate sets them.
    parallel_safe boolean
);

-- How a column's values become levels.
CREATE TYPE pgdep._column AS (
    name text,
    type text,              -- Qualified, and under any domains.
    kind text,              -- boolean, integer, continuous, text, other, binned or unsupported.
    level text,             -- The SQL expression to group by. For bins, an index into labels.
    labels text[],
    bins jsonb,             -- The bins in force, in the form that the bins option takes.
    is_key boolean,         -- Whether every row is known to have a level of its own.
    may_be_quantity boolean -- An integer, by default a category, whose name suggests no identifier.
);

-- A count table, as parallel arrays with one element for each cell that occurs.
-- Levels are numbered from 1, and those that involve a NULL come last.
CREATE TYPE pgdep._cells AS (
    z int[],                -- The stratum. NULL unless columns are given.
    x int[],
    y int[],
    n bigint[],
    z_null int,             -- The first number that involves a NULL, if any.
    x_null int,
    y_null int,
    x_labels text[],        -- By number. There may be fewer labels than levels.
    y_labels text[],
    x_has_singles boolean,  -- Level 1 stands for a level per row. A key is counted as just that.
    y_has_singles boolean
);

-- All that the measures need of one column's totals.
CREATE TYPE pgdep._margin AS (
    totals float8[],        -- By level number; 0 for a level that does not occur, 1 for singles.
    n float8,
    levels float8,
    largest float8,
    cubes float8,
    exact_cubes numeric,
    agreeing float8,        -- The chance that two different rows share a level.
    entropy float8,         -- Times n.
    v float8,
    exact_v numeric,
    as_x float8[],          -- The centred invariants of the permutation cumulants.
    as_y float8[],
    least_step float8
);

-- The sums for x predicting y. Each adds over strata.
CREATE TYPE pgdep._sums AS (
    n float8,
    w float8,               -- Disagreement about y within the levels of x.
    v float8,               -- Disagreement about y.
    ew float8,              -- The mean of w over permutations.
    d float8,               -- ew - w, computed without cancellation.
    k2 float8,              -- The variance and third cumulant of d over permutations.
    k3 float8,
    kh float8,              -- k2 times the spacing of d's values.
    misses float8,          -- Rows outside the commonest y of their x.
    blind_misses float8,    -- Rows outside the commonest y.
    chi2 float8,
    largest_chi2 float8,
    dof float8,
    information float8,     -- Mutual information and the entropy of y, times n.
    entropy float8,
    w_variance float8       -- From sampling. NULL over strata, and where x is sparse.
);

-- Two columns, by their places in an array of _column, measured both ways.
CREATE TYPE pgdep._pair AS (
    first int,
    second int,
    forward pgdep.dependency,
    backward pgdep.dependency,
    cells pgdep._cells
);
