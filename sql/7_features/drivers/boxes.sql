-- Finds the best group of rows in a count table of one or two columns. It reads no table.
--
-- Each row has a score, with mean 0 and variance 1. A group's excess is its rows times its squared
-- mean score. Its cost is minus the logarithm of its share of alpha, and the shares of all groups
-- that could ever be formed add up to at most 1, so no search can overspend.

-- A column as the search sees it. Its levels are places in labels.
CREATE TYPE pgdep._axis AS (
    place int,
    labels text[],
    in_order int,           -- The levels up to this one ascend, and can form ranges.
    has_sets boolean,       -- Whether any few values can be named together, or left out.
    barred int,             -- A level that no condition may take.
    design_effect float8    -- How many of its rows are worth one independent row.
);

-- A count table of two axes, with the sums of the scores and of their squares.
CREATE TYPE pgdep._grid AS (a int[], b int[], n float8[], total float8[], squares float8[]);

-- One condition. An item is a value that it names, or an end of a range.
CREATE TYPE pgdep._criterion AS (place int, levels int[], items int, cost float8);

CREATE TYPE pgdep._box AS (
    choices pgdep._criterion[],
    direction int,          -- 1 for high, -1 for low.
    n float8,
    excess float8,
    cost float8,
    merit float8
);

-- What the search maximises: the evidence for a group beyond its cost and about that of any search,
-- less a little for each item to read. By evidence alone, the best group is a bland third of the
-- rows. Dividing by the root of its size prefers the striking part, and keeps an even group whole.
CREATE FUNCTION pgdep._merit(n float8, mean float8, items bigint, cost float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN least(n * mean * abs(mean) / 2 * 0.96::float8 ^ items - cost - 15,
             (n * mean * abs(mean) / 2 * 0.96::float8 ^ items - cost - 15) / sqrt(n));

-- The best condition on the grid's first axis, among the rows with these levels of the second.
CREATE FUNCTION pgdep._best_choice(
    axis pgdep._axis, grid pgdep._grid, within int[], direction int, least_rows float8
) RETURNS pgdep._criterion
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    most_named CONSTANT int := 5;
    most_left_out CONSTANT int := 2;
    size CONSTANT int := cardinality(axis.labels);
    item_cost CONSTANT float8 :=
        ln(size * CASE WHEN axis.has_sets AND axis.in_order > 0 THEN 5 ELSE 3 END);
    best record;
BEGIN
    WITH levels AS (
        SELECT a AS level, sum(n) AS n, direction * sum(total) AS total
        FROM (SELECT unnest(grid.a), unnest(grid.b), unnest(grid.n), unnest(grid.total))
            AS cell (a, b, n, total)
        WHERE b = ANY (within) AND a IS DISTINCT FROM axis.barred GROUP BY a
    ), ascending AS (
        SELECT *, sum(n) OVER upward AS n_so_far, sum(total) OVER upward AS total_so_far,
               lag(level) OVER upward IS NOT NULL AS has_lower,
               lead(level) OVER upward IS NOT NULL AS has_higher
        FROM levels WHERE level <= axis.in_order WINDOW upward AS (ORDER BY level)
    ), choices (low, high, named, is_left_out, items, n, total) AS (
        SELECT CASE WHEN low.has_lower THEN low.level ELSE 1 END,
               CASE WHEN high.has_higher THEN high.level ELSE axis.in_order END, NULL, false,
               greatest(1, low.has_lower::int + high.has_higher::int),
               high.n_so_far - low.n_so_far + low.n,
               high.total_so_far - low.total_so_far + low.total
        FROM ascending AS low JOIN ascending AS high ON high.level >= low.level
        UNION ALL
        SELECT NULL, NULL, ARRAY[level], false, 1, n, total FROM levels WHERE level > axis.in_order
        UNION ALL
        (SELECT NULL, NULL, array_agg(level) OVER best_first, false, row_number() OVER best_first,
                sum(n) OVER best_first, sum(total) OVER best_first
         FROM levels WHERE axis.has_sets WINDOW best_first AS (ORDER BY total / sqrt(n) DESC, level)
         LIMIT most_named)
        UNION ALL
        (SELECT NULL, NULL, array_agg(level) OVER worst_first, true, row_number() OVER worst_first,
                sum(n) OVER () - sum(n) OVER worst_first,
                sum(total) OVER () - sum(total) OVER worst_first
         FROM (SELECT *, total / n - sum(total) OVER () / sum(n) OVER () / 2 AS gain
               FROM levels) AS weighed
         WHERE axis.has_sets WINDOW worst_first AS (ORDER BY n * gain, level) LIMIT most_left_out)
    )
    SELECT * INTO best FROM choices WHERE n >= least_rows
    ORDER BY round(1e9 * pgdep._merit(n, total / n, items, items * item_cost)) DESC,
             is_left_out, low, high, named
    LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    RETURN ROW(axis.place, ARRAY(
        SELECT level FROM generate_series(1, size) AS level
        WHERE coalesce(level BETWEEN best.low AND best.high,
                       (level = ANY (best.named)) <> best.is_left_out)
          AND level IS DISTINCT FROM axis.barred), best.items::int, best.items * item_cost);
END
$$;

-- The rows with some levels of each axis, where NULL stands for all.
CREATE FUNCTION pgdep._grid_sums(
    grid pgdep._grid, a_levels int[], b_levels int[],
    OUT n float8, OUT mean float8, OUT variance float8
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    SELECT sum(rows), sum(total) / sum(rows),
           sum(squares) / sum(rows) - (sum(total) / sum(rows)) ^ 2
    INTO n, mean, variance
    FROM (SELECT unnest(grid.a), unnest(grid.b), unnest(grid.n), unnest(grid.total),
                 unnest(grid.squares)) AS cell (a, b, rows, total, squares)
    WHERE (a = ANY (a_levels) AND b = ANY (b_levels)) IS NOT FALSE;
END
$$;

-- The box of some choices, whose rows have this mean score. NULL if it leans the other way.
CREATE FUNCTION pgdep._box_of(choices pgdep._criterion[], direction int, n float8, mean float8)
RETURNS pgdep._box
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT choices, direction, n, n * mean * mean, sum(cost),
           pgdep._merit(n, abs(mean), sum(items + 1), sum(cost))
    FROM unnest(choices) HAVING mean * direction > 0
$$;

-- Whether a condition earns its place. It leaves n rows, with this mean, of some wider group.
CREATE FUNCTION pgdep._sharpens(
    n float8, mean float8, wider_n float8, wider_mean float8, wider_variance float8, cost float8,
    design_effect float8
) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT n < wider_n
       AND (mean * wider_mean < 0 OR sqrt(n) * mean ^ 2 > 1.1 * sqrt(wider_n) * wider_mean ^ 2)
       AND n * (mean - wider_mean) ^ 2 / 2
           > cost * design_effect * wider_variance * (1 - n / wider_n)
$$;

-- The best pair of conditions, by improving each in turn from a start on the second axis. NULL
-- unless each sharpens the other, at its own cost and that of choosing its column. A `parent`
-- stands in for the second axis, whose start is then fixed.
CREATE FUNCTION pgdep._best_box(
    first pgdep._axis, second pgdep._axis, parent pgdep._box, grid pgdep._grid, start int[],
    direction int, least_rows float8, column_cost float8
) RETURNS pgdep._box
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    most_turns CONSTANT int := 4;
    turned CONSTANT pgdep._grid := ROW(grid.b, grid.a, grid.n, grid.total, grid.squares);
    a pgdep._criterion;
    b pgdep._criterion := ROW(second.place, start, 0, 0);
    before int[];
    inside record;
    a_alone record;
    b_alone record;
BEGIN
    FOR turn IN 1 .. most_turns LOOP
        -- The start may be too narrow for a group of full size.
        a := pgdep._best_choice(first, grid, b.levels, direction,
                                CASE WHEN turn > 1 OR parent.n > 0 THEN least_rows ELSE 1 END);
        EXIT WHEN parent.n > 0 OR a.levels IS NULL;
        before := b.levels;
        b := pgdep._best_choice(second, turned, a.levels, direction, least_rows);
        EXIT WHEN b.levels IS NULL OR b.levels = before;
    END LOOP;
    IF a.levels IS NULL OR b.levels IS NULL THEN
        RETURN NULL;
    END IF;
    inside := pgdep._grid_sums(grid, a.levels, b.levels);
    a_alone := pgdep._grid_sums(grid, a.levels, NULL);
    b_alone := pgdep._grid_sums(grid, NULL, b.levels);
    IF pgdep._sharpens(inside.n, inside.mean, b_alone.n, b_alone.mean, b_alone.variance,
                       a.cost + column_cost, first.design_effect)
       AND pgdep._sharpens(inside.n, inside.mean, a_alone.n, a_alone.mean, a_alone.variance,
                           b.cost + column_cost, second.design_effect) THEN
        RETURN pgdep._box_of(coalesce(parent.choices, ARRAY[b]) || a, direction,
                             inside.n, inside.mean);
    END IF;
    RETURN NULL;
END
$$;
