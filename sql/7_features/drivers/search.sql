-- Counts the tables in which segments are looked for: each column, pairs of them, and then each
-- column within the best boxes of two.

-- By place, the axes of the columns at some places.
CREATE FUNCTION pgdep._axes(study pgdep._study, places int[]) RETURNS pgdep._axis[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    axes pgdep._axis[] := array_fill(NULL::pgdep._axis, ARRAY[cardinality(study.columns) - 1]);
    axis pgdep._axis;
    one pgdep._column;
    cells pgdep._cells;
BEGIN
    FOREACH axis.place IN ARRAY places LOOP
        one := study.columns[axis.place];
        cells := study.tables[axis.place];
        CONTINUE WHEN cells.n IS NULL;
        SELECT array_agg(label ORDER BY rank, label COLLATE "C"), count(rank)
        INTO axis.labels, axis.in_order
        FROM (SELECT DISTINCT cells.x_labels[x] FROM unnest(cells.x) AS x) AS seen (label),
             LATERAL (SELECT CASE
                 WHEN label IN ('outside', 'NaN') THEN NULL
                 WHEN study.followed[axis.place].summary = 'count' AND one.bins IS NULL
                     THEN label::numeric
                 WHEN one.is_ordered THEN array_position(one.labels, label)
                 WHEN one.reason = 'few_values' AND NOT pgdep._is_named_like_id(one.name)
                      AND label ~ '^-?[0-9.]+$' THEN label::numeric END) AS ranked (rank);
        axis.has_sets := NOT one.is_ordered AND (axis.in_order = 0 OR one.kind = 'integer')
                         AND study.followed[axis.place].summary IS DISTINCT FROM 'count';
        axis.barred := CASE WHEN (study.request).drop_nulls
                            THEN array_position(axis.labels, NULL) END;
        axis.design_effect := study.design_effects[axis.place];
        axes[axis.place] := axis;
    END LOOP;
    RETURN axes;
END
$$;

-- The grid of a count table whose y is the target. With strata, those are the target instead, and
-- y is the second axis.
CREATE FUNCTION pgdep._grid_of(
    cells pgdep._cells, target pgdep._target, scores float8[], first text[] DEFAULT NULL,
    second text[] DEFAULT NULL
) RETURNS pgdep._grid
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    firsts CONSTANT int[] := CASE WHEN first IS NOT NULL
                                  THEN pgdep._places_among(first, cells.x_labels) END;
    seconds CONSTANT int[] := pgdep._places_among(second, cells.y_labels);
    grid pgdep._grid;
BEGIN
    scores := pgdep._scores_of(CASE WHEN cells.z IS NULL THEN cells.y_labels ELSE ARRAY(
        SELECT (stratum::text[])[1] FROM unnest(cells.z_labels) AS stratum) END, target, scores);
    SELECT array_agg(CASE WHEN first IS NULL THEN x ELSE firsts[x] END),
           array_agg(CASE WHEN cells.z IS NULL THEN 1 ELSE seconds[b] END),
           array_agg(n), array_agg(total), array_agg(squares)
    INTO grid
    FROM (SELECT x, CASE WHEN z IS NOT NULL THEN y END AS b, sum(n) AS n,
                 sum(n * scores[coalesce(z, y)]) AS total,
                 sum(n * scores[coalesce(z, y)] ^ 2) AS squares
          FROM (SELECT unnest(cells.x), unnest(cells.y), unnest(cells.z), unnest(cells.n)::float8)
              AS cell (x, y, z, n)
          GROUP BY 1, 2) AS summed;
    RETURN grid;
END
$$;

-- What a search for one kind of group needs.
CREATE TYPE pgdep._search AS (
    axes pgdep._axis[],
    width int,              -- How many axes there are.
    scores float8[],
    directions int[],
    least_rows float8,
    total float8
);

CREATE FUNCTION pgdep._single_boxes(study pgdep._study, search pgdep._search)
RETURNS SETOF pgdep._box
LANGUAGE plpgsql STABLE AS $$
DECLARE
    axis pgdep._axis;
    grid pgdep._grid;
BEGIN
    FOR axis IN SELECT * FROM unnest(search.axes) WHERE place > 0 LOOP
        grid := pgdep._grid_of(study.tables[axis.place], study.target, search.scores, axis.labels);
        RETURN QUERY
        SELECT box.* FROM unnest(search.directions) AS way,
             pgdep._best_choice(axis, grid, '{1}', way, search.least_rows) AS choice,
             pgdep._grid_sums(grid, choice.levels, NULL) AS sums,
             pgdep._box_of(ARRAY[choice], way, sums.n, sums.mean) AS box
        WHERE choice.place > 0 AND box.n < search.total;
    END LOOP;
END
$$;

-- The boxes of two conditions if `narrower` holds those of one, or of three if it also holds
-- those of two. Of too many tables, it counts those whose two sides rank highest.
CREATE FUNCTION pgdep._deeper_boxes(
    study pgdep._study, coded pgdep._coded_rows, search pgdep._search, narrower pgdep._box[],
    conditions int
) RETURNS SETOF pgdep._box
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    most_tables CONSTANT int := 200;
    most_cells CONSTANT int := 300000;
    most_parents CONSTANT int := 10;
    target CONSTANT int := cardinality(study.columns);
    parents CONSTANT pgdep._box[] := ARRAY(
        SELECT box FROM unnest(narrower) AS box WHERE conditions = 3 AND cardinality(choices) = 2
        ORDER BY merit DESC, choices LIMIT most_parents);
    -- A parent's axis follows the target.
    axes CONSTANT pgdep._axis[] := search.axes || NULL::pgdep._axis || ARRAY(
        SELECT ROW(target + turn, '{false,true}', 0, false, NULL, 1)::pgdep._axis
        FROM generate_subscripts(parents, 1) AS turn);
    jobs pgdep._job[];
    counted record;
    grid pgdep._grid;
BEGIN
    WITH ranked AS (
        SELECT place, row_number() OVER (ORDER BY (
            SELECT max(merit) FROM unnest(narrower)
            WHERE cardinality(choices) = 1 AND choices[1].place = axis.place
        ) DESC NULLS LAST, place) AS rank
        FROM unnest(search.axes) AS axis WHERE place > 0
    ), sides (x, y, rank) AS (
        SELECT a.place, b.place, a.rank * b.rank
        FROM ranked AS a JOIN ranked AS b ON b.rank < a.rank
        WHERE conditions = 2 AND b.rank * b.rank <= most_tables * 2
        UNION ALL
        SELECT place, target + turn, rank * turn
        FROM ranked, generate_subscripts(parents, 1) AS turn
        WHERE place NOT IN (SELECT choice.place FROM unnest(parents[turn].choices) AS choice)
    )
    SELECT array_agg(ROW(id, x, y, ARRAY[target])::pgdep._job ORDER BY id) INTO jobs
    FROM (SELECT x, y, row_number() OVER best_first AS id, sum(size) OVER best_first AS so_far
          FROM sides, least(search.total, cardinality(axes[x].labels) * cardinality(axes[y].labels)
                                          * (cardinality(search.scores) - 1.0)) AS size
          WHERE size <= most_cells / 10 WINDOW best_first AS (ORDER BY rank, x, y)) AS sized
    WHERE id <= most_tables AND so_far <= most_cells;

    FOR counted IN
        SELECT axes[jobs[id].x] AS first, axes[jobs[id].y] AS second,
               parents[jobs[id].y - target] AS parent, cells
        FROM pgdep._count(
            study.request,
            study.columns || ARRAY(SELECT pgdep._indicator(study, axes, parent)
                                   FROM unnest(parents) AS parent),
            jobs, 'cells', most_cells, CASE WHEN parents = '{}' THEN coded END)
        WHERE jobs IS NOT NULL
    LOOP
        grid := pgdep._grid_of(counted.cells, study.target, search.scores, (counted.first).labels,
                               (counted.second).labels);
        RETURN QUERY
        SELECT DISTINCT box.*
        FROM (SELECT direction, '{2}'::int[] FROM unnest(ARRAY[counted.parent]) WHERE n > 0
              UNION
              SELECT direction, choices[1].levels FROM unnest(narrower)
              WHERE conditions = 2 AND choices[1].place = (counted.second).place
              UNION
              -- The most striking cell finds what neither column shows alone.
              SELECT way, (SELECT ARRAY[b]
                           FROM unnest(grid.b, grid.n, grid.total) AS cell (b, n, total)
                           ORDER BY way * total / sqrt(n) DESC, b LIMIT 1)
              FROM unnest(search.directions) AS way WHERE conditions = 2) AS starts (way, levels),
             pgdep._best_box(counted.first, counted.second, counted.parent, grid, levels, way,
                             search.least_rows, ln(search.width)) AS box
        WHERE box.n > 0;
    END LOOP;
END
$$;
