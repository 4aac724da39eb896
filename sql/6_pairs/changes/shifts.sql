-- Measures how far one count table is from another. Cells are matched by their labels, and those
-- with a NULL are left out.

-- How the shares of y moved within the values of x that both tables have.
CREATE TYPE pgdep._shift AS (
    is_flipped boolean,     -- Whether x and y are the tables' y and x.
    size float8,            -- The share of the rows that moved, corrected for chance as mu is.
    distance float8,        -- The sum of the squared changes of y's shares, less its chance mean.
    x_value text,           -- These four tell of the cell that gained or lost the most rows.
    y_value text,
    before float8,
    after float8,
    xs int[],               -- The matched cells.
    ys int[],
    befores bigint[],
    afters bigint[]
);

CREATE FUNCTION pgdep._as_cells(x int[], y int[], n bigint[], x_labels text[], y_labels text[])
RETURNS pgdep._cells
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    cells pgdep._cells;
BEGIN
    cells.x := x;
    cells.y := y;
    cells.n := n;
    cells.x_labels := x_labels;
    cells.y_labels := y_labels;
    cells.x_has_singles := false;
    cells.y_has_singles := false;
    RETURN cells;
END
$$;

CREATE FUNCTION pgdep._flipped(cells pgdep._cells) RETURNS pgdep._cells
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT pgdep._as_cells(cells.y, cells.x, cells.n, cells.y_labels, cells.x_labels)
$$;

-- Equal values of some types print in several ways, and each count takes whichever it meets.
CREATE FUNCTION pgdep._matchable(labels text[], type text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF type LIKE '%citext' THEN
        RETURN ARRAY(SELECT lower(unnest(labels)));
    ELSIF type = 'numeric' THEN
        RETURN ARRAY(SELECT regexp_replace(unnest(labels), '[.]0+$|([.][0-9]*[1-9])0+$', E'\\1'));
    END IF;
    RETURN labels;
END
$$;

-- A row for each direction. With only_added, `after` stands for what it has beyond `before`, and
-- there are no rows if it has less in any cell.
CREATE FUNCTION pgdep._shifts(
    before pgdep._cells, after pgdep._cells, only_added boolean, x_type text, y_type text
) RETURNS SETOF pgdep._shift
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    x_labels CONSTANT text[] := pgdep._matchable(before.x_labels || after.x_labels, x_type);
    y_labels CONSTANT text[] := pgdep._matchable(before.y_labels || after.y_labels, y_type);
BEGIN
    RETURN QUERY
    WITH matched AS (
        SELECT x_labels[x] COLLATE "C" AS x_value, y_labels[y] COLLATE "C" AS y_value,
               sum(b) AS b, sum(a) - only_added::int * sum(b) AS a
        FROM (SELECT unnest(before.x), unnest(before.y), unnest(before.n)::float8, 0::float8
              UNION ALL
              SELECT unnest(after.x) + cardinality(before.x_labels),
                     unnest(after.y) + cardinality(before.y_labels), 0, unnest(after.n)
        ) AS cell (x, y, b, a)
        GROUP BY 1, 2
    ), totalled AS (
        SELECT *, dense_rank() OVER by_x AS x, dense_rank() OVER by_y AS y,
               sum(b) OVER by_x AS b_x, sum(a) OVER by_x AS a_x,
               sum(b) OVER by_y AS b_y, sum(a) OVER by_y AS a_y,
               sum(a) OVER () AS a_all, min(a) OVER () AS least_a
        FROM matched WHERE x_value IS NOT NULL AND y_value IS NOT NULL
        WINDOW by_x AS (ORDER BY x_value RANGE CURRENT ROW),
               by_y AS (ORDER BY y_value RANGE CURRENT ROW)
    ), shares AS (
        SELECT way.*, b, a, a_total / a_all AS weight, a / a_total - b / b_total AS move,
               1 / a_total + 1 / b_total AS fewness,
               (a + b) * (a_total + b_total - a - b)
                   / ((a_total + b_total) * (a_total + b_total - 1)) AS spread
        FROM totalled, LATERAL (VALUES
            (false, x, y, x_value, y_value, b_x, a_x), (true, y, x, y_value, x_value, b_y, a_y)
        ) AS way (is_flipped, x, y, x_value, y_value, b_total, a_total)
        WHERE least_a >= 0 AND a_total > 0 AND b_total > 0
        OFFSET 0
    ), summed AS (
        SELECT is_flipped, sum(weight * abs(move)) / 2 AS moved,
               sum(weight * by_chance) / 2 AS moved_by_chance,
               sum(weight * (move * move - spread * fewness)) AS distance,
               -- Rounded, so that of a gain and an equal loss the gain is told.
               max(ARRAY[round(1e12 * weight * (abs(move) - by_chance)), sign(move), -x, -y,
                         b / b_total, a / a_total]) AS leader,
               array_agg(x::int) AS xs, array_agg(y::int) AS ys,
               array_agg(b::bigint) AS befores, array_agg(a::bigint) AS afters,
               array_agg(x_value) AS x_values, array_agg(y_value) AS y_values
        -- The mean of abs(move) over shuffles: a normal one's, or its bound in thin cells.
        FROM shares, LATERAL (SELECT least(sqrt(2 / pi() * spread * fewness), 2 * spread))
            AS mean (by_chance)
        GROUP BY is_flipped
    )
    SELECT is_flipped, greatest(0, moved - moved_by_chance) / greatest(1e-9, 1 - moved_by_chance),
           distance, x_values[array_position(xs, -leader[3]::int)] COLLATE "default",
           y_values[array_position(ys, -leader[4]::int)] COLLATE "default", leader[5], leader[6],
           xs, ys, befores, afters
    FROM summed;
END
$$;

-- The p-value of a shift: that of the side, before or after, predicting y given x.
CREATE FUNCTION pgdep._shift_p(shift pgdep._shift) RETURNS float8
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    cells pgdep._cells;
    strata int[];
BEGIN
    SELECT array_agg(side), array_agg(y), array_agg(n),
           CASE WHEN max(x) > min(x) THEN array_agg(x) END
    INTO cells.x, cells.y, cells.n, strata
    FROM unnest(shift.xs, shift.ys, shift.befores, shift.afters) AS cell (x, y, b, a),
         LATERAL (VALUES (1, b), (2, a)) AS sides (side, n)
    WHERE n > 0;
    cells := pgdep._as_cells(cells.x, cells.y, cells.n, NULL, NULL);
    cells.z := strata;
    RETURN ((pgdep._evaluate(cells, false)).forward).p_value;
END
$$;
