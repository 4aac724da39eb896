-- Count tables.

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
    y_has_singles boolean,
    z_labels text[],        -- By stratum, the given columns' labels as the text of an array.
    x_is_ordered boolean,   -- Whether the levels are ranges, and their numbers ascend with them.
    y_is_ordered boolean
);

-- So many cells fit in one sort or hash table. A count table of more is handled in slices.
CREATE FUNCTION pgdep._many_cells() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 600000;

CREATE FUNCTION pgdep._without_nulls(cells pgdep._cells) RETURNS pgdep._cells
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    SELECT array_agg(z) FILTER (WHERE z IS NOT NULL), array_agg(x), array_agg(y), array_agg(n)
    INTO cells.z, cells.x, cells.y, cells.n
    FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y), unnest(cells.n))
        AS cell (z, x, y, n)
    WHERE (z >= cells.z_null OR x >= cells.x_null OR y >= cells.y_null) IS NOT TRUE;
    RETURN cells;
END
$$;

CREATE FUNCTION pgdep._null_rows(cells pgdep._cells) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT coalesce(sum(n), 0)
            FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y), unnest(cells.n))
                AS cell (z, x, y, n)
            WHERE z >= cells.z_null OR x >= cells.x_null OR y >= cells.y_null);
END
$$;

-- The cells of a count table that has all of its labels, in the order of the values. A plan for the
-- arrays' values would walk the labels.
CREATE FUNCTION pgdep._listed_cells(cells pgdep._cells, sample float8 DEFAULT NULL)
RETURNS SETOF pgdep.cell
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    x_labels CONSTANT text[] := cells.x_labels;
    y_labels CONSTANT text[] := cells.y_labels;
    x_totals CONSTANT bigint[] := pgdep._level_totals(cells.x, cells.n);
    y_totals CONSTANT bigint[] := pgdep._level_totals(cells.y, cells.n);
    total CONSTANT float8 := (SELECT sum(size) FROM (SELECT unnest(y_totals)) AS levels (size));
BEGIN
    RETURN QUERY
    SELECT x_labels[x], y_labels[y], n, x_totals[x], y_totals[y], n::float8 / x_totals[x],
           x_totals[x]::float8 * y_totals[y] / total,
           n * total / (x_totals[x]::float8 * y_totals[y]), sample
    FROM (SELECT cells.x[place], cells.y[place], cells.n[place]
          FROM (SELECT unnest(pgdep._places_by(cells.x, pgdep._places_by(cells.y))))
              AS in_order (place)) AS cell (x, y, n);
END
$$;

CALL pgdep._comment_on('cell',
    'One cell of a count table.',
    'x_value', 'The value or bin of x.',
    'y_value', 'The value or bin of y.',
    'n', 'The rows with both.',
    'x_total', 'The rows with this x.',
    'y_total', 'The rows with this y.',
    'share', 'n over x_total.',
    'expected', 'What n would be if x and y were independent.',
    'lift', 'n over expected.');
