-- Chooses, among the boxes that a search has found, a few that are not restatements of each other.

-- The p-value of a box by its scores, over its share of alpha.
CREATE FUNCTION pgdep._box_q(box pgdep._box, total float8, design_effect float8) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT pgdep._probability(least(0, box.cost + ln(2::float8) + pgdep._log_normal_tail(
        sqrt(box.excess / (1 - box.n / total) / design_effect))))
$$;

-- The best boxes that may be significant, with few for any one column. Their costs now include
-- that of choosing their columns, and `shared_cost`.
CREATE FUNCTION pgdep._shortlist(
    search pgdep._search, boxes pgdep._box[], shared_cost float8, alpha float8
) RETURNS pgdep._box[]
LANGUAGE sql IMMUTABLE AS $$
    WITH priced AS (
        SELECT ROW(choices, direction, n, excess, cost + shared_cost + columns_cost, merit)
                   ::pgdep._box AS box, design_effect
        FROM unnest(boxes), LATERAL (
            SELECT sum(ln((search.width - ordinality + 1.0) / ordinality))::float8,
                   max(search.axes[place].design_effect)
            FROM unnest(choices) WITH ORDINALITY) AS of_columns (columns_cost, design_effect)
    ), varied AS (
        SELECT box, row_number() OVER (
            PARTITION BY (box).direction, (box).choices[1].place, cardinality((box).choices)
            ORDER BY (box).merit DESC, (box).choices) AS rank
        FROM priced
        WHERE pgdep._box_q(box, search.total, design_effect) <= alpha
    )
    SELECT ARRAY(
        SELECT box FROM (SELECT box, row_number() OVER (
            PARTITION BY (box).direction ORDER BY (box).merit DESC, (box).choices) AS rank
            FROM varied WHERE rank <= 2) AS ranked
        -- Each takes a bit of an integer.
        WHERE rank <= 15 ORDER BY (box).merit DESC, (box).choices)
$$;

-- Each turn takes the box that stands out most in its new rows: those that no earlier box of its
-- direction holds. They must be half of its rows. They must also differ from the rows in no box at
-- all, since next to one high group, everything else is low.
CREATE FUNCTION pgdep._distinct_boxes(study pgdep._study, search pgdep._search, boxes pgdep._box[])
RETURNS pgdep._box[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most CONSTANT int := 10;
    -- On a large table, the slightest difference is significant.
    least_share_of_best CONSTANT float8 := 0.02;
    cells pgdep._cells;
    grid pgdep._grid;
    -- These have a bit for each box: those that hold a cell's rows, and those chosen.
    patterns int[];
    highs int := 0;
    lows int := 0;
    rest record;
    chosen pgdep._box[] := '{}'::pgdep._box[];
    best int;
BEGIN
    IF cardinality(boxes) < 2 THEN
        RETURN boxes;
    END IF;
    cells := pgdep._grouped_cells(study.request, ARRAY[(
        SELECT pgdep._computed('boxes', string_agg(format(
            'CASE WHEN %s THEN %s ELSE 0 END',
            (pgdep._indicator(study, search.axes, boxes[bit])).level, 1 << bit
        ), ' + '), 'integer', 'integer')
        FROM generate_subscripts(boxes, 1) AS bit)], (study.target).y, labelled => 2147483647);
    grid := pgdep._grid_of(cells, study.target, search.scores);
    patterns := ARRAY(SELECT cells.x_labels[a]::int FROM unnest(grid.a) AS a);

    FOR turn IN 1 .. most LOOP
        grid.b := ARRAY(SELECT pattern & (highs | lows) FROM unnest(patterns) AS pattern);
        rest := pgdep._grid_sums(grid, NULL, '{0}');
        SELECT bit INTO best
        FROM generate_subscripts(boxes, 1) AS bit, LATERAL (SELECT (boxes[bit]).*) AS box, LATERAL (
            SELECT sum(n) AS n, box.direction * sum(total) / sum(n) AS mean
            FROM (SELECT unnest(patterns), unnest(grid.n), unnest(grid.total))
                AS cell (pattern, n, total)
            WHERE pattern & (1 << bit) > 0
              AND pattern & CASE box.direction WHEN 1 THEN highs ELSE lows END = 0) AS new,
            least(new.mean, new.mean - box.direction * rest.mean) AS gap
        WHERE new.n >= box.n / 2 AND gap >= sqrt(box.excess / box.n) / 3
          AND (turn = 1 OR new.n * gap * gap >= least_share_of_best * chosen[1].excess
               AND new.n * gap * gap / 2
                   > box.cost * rest.variance * greatest(0.25, 1 - new.n / rest.n))
        ORDER BY round(1e9 * pgdep._merit(
            new.n, gap, (SELECT sum(items + 1) FROM unnest(box.choices)), box.cost)) DESC, bit
        LIMIT 1;
        EXIT WHEN best IS NULL;
        chosen := chosen || boxes[best];
        highs := highs | ((boxes[best].direction = 1)::int << best);
        lows := lows | ((boxes[best].direction = -1)::int << best);
    END LOOP;
    RETURN chosen;
END
$$;
