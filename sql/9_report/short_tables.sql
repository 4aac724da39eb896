-- Cuts count tables down to fit a page.

-- The labels of the commonest levels of one side of a count table, in the order of their values.
CREATE FUNCTION pgdep._shown_labels(
    request pgdep._request, side pgdep._column, levels int[], counts bigint[], all_labels text[],
    most int
) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT labels FROM pgdep._sorted_side(request, side, '{}', ARRAY(
        SELECT label FROM unnest(levels, counts) AS cell (level, n)
        JOIN unnest(all_labels) WITH ORDINALITY AS listed (label, level) USING (level)
        WHERE label IS NOT NULL OR NOT request.drop_nulls
        GROUP BY level, label ORDER BY sum(n) DESC, label COLLATE "C" LIMIT most))
$$;

-- Labels, the number of other levels, and cells as [place of x, place of y, rows]. The other levels
-- share the place after those shown.
CREATE FUNCTION pgdep._short_table(pair text[], cells pgdep._cells, x_shown text[], y_shown text[])
RETURNS json
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    x_places CONSTANT int[] := ARRAY(SELECT array_position(x_shown, unnest(cells.x_labels)));
    y_places CONSTANT int[] := ARRAY(SELECT array_position(y_shown, unnest(cells.y_labels)));
BEGIN
    RETURN (
        WITH placed AS (
            SELECT *, x_places[x] AS down, y_places[y] AS across
            FROM unnest(cells.x, cells.y, cells.n) AS cell (x, y, n)
        )
        SELECT json_build_object(
            'pair', pair,
            'x_labels', ARRAY(SELECT left(unnest(x_shown), 200)),
            'y_labels', ARRAY(SELECT left(unnest(y_shown), 200)),
            'x_others', count(DISTINCT x) FILTER (WHERE down IS NULL),
            'y_others', count(DISTINCT y) FILTER (WHERE across IS NULL),
            'cells', ARRAY(SELECT ARRAY[coalesce(down, cardinality(x_shown) + 1),
                                        coalesce(across, cardinality(y_shown) + 1), sum(n)::bigint]
                           FROM placed GROUP BY down, across))
        FROM placed HAVING count(*) > 0);
END
$$;

-- The short table of each count table that a scan of some columns has kept.
CREATE FUNCTION pgdep._short_tables(
    request pgdep._request, columns pgdep._column[], tables pgdep._kept_table[], most_shown int
) RETURNS SETOF json
LANGUAGE sql STABLE SET enable_nestloop = off AS $$
    WITH shown AS MATERIALIZED (
        SELECT place, pgdep._shown_labels(
                   request, columns[place], levels, n, all_labels, most_shown) AS labels
        FROM (SELECT DISTINCT ON (place) side.*, (cells).n
              FROM unnest(tables), LATERAL (
                  VALUES (first, (cells).x, (cells).x_labels), (second, (cells).y, (cells).y_labels)
              ) AS side (place, levels, all_labels)) AS sides
    )
    SELECT pgdep._short_table(
               ARRAY[columns[first].name, columns[second].name],
               CASE WHEN request.drop_nulls THEN pgdep._without_nulls(cells) ELSE cells END,
               of_x.labels, of_y.labels)
    FROM unnest(tables)
    JOIN shown AS of_x ON of_x.place = first JOIN shown AS of_y ON of_y.place = second
$$;
