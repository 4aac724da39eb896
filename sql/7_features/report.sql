-- What the report needs of a scan: its rows, with their count tables cut down to fit a page.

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
CREATE FUNCTION pgdep._short_table(cells pgdep._cells, x_shown text[], y_shown text[]) RETURNS json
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

-- One row of each pair has its count table, unless that is very large.
CREATE FUNCTION pgdep._scan_with_tables(request pgdep._request, wanted text[])
RETURNS TABLE (measured pgdep.dependency, counts json)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB'
SET enable_nestloop = off SET jit = off AS $$
DECLARE
    width CONSTANT int := cardinality(pgdep._scanned_names(request, wanted));
    pairs CONSTANT float8 := greatest(1, width * (width - 1) / 2);
    -- The more pairs there are, the less each may take of the server's memory and of the page.
    kept_cells CONSTANT int := least(20000, greatest(200, 5e6 / pairs));
    most_shown CONSTANT int := least(30, greatest(5, sqrt(6e5 / pairs)));
    scanned CONSTANT record := pgdep._scan(request, wanted, kept_cells);
    columns CONSTANT pgdep._column[] := scanned.columns;
BEGIN
    RETURN QUERY
    WITH shown AS MATERIALIZED (
        SELECT place, pgdep._shown_labels(
                   request, columns[place], levels, n, all_labels, most_shown) AS labels
        FROM (SELECT DISTINCT ON (place) side.*, (cells).n
              FROM unnest(scanned.tables), LATERAL (
                  VALUES (first, (cells).x, (cells).x_labels), (second, (cells).y, (cells).y_labels)
              ) AS side (place, levels, all_labels)) AS sides
    ), short AS MATERIALIZED (
        SELECT columns[first].name AS x, columns[second].name AS y, pgdep._short_table(
                   CASE WHEN request.drop_nulls THEN pgdep._without_nulls(cells) ELSE cells END,
                   of_x.labels, of_y.labels) AS short_table
        FROM unnest(scanned.tables)
        JOIN shown AS of_x ON of_x.place = first JOIN shown AS of_y ON of_y.place = second
    )
    SELECT result, short_table
    FROM (SELECT ranked, row_number() OVER () FROM pgdep._ranked(scanned.results) AS ranked)
        AS listed (result, place)
    LEFT JOIN short ON (x, y) = ((result).x, (result).y)
    ORDER BY place;
END
$$;

CREATE FUNCTION pgdep._report_scan(
    source regclass, columns text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT NULL, weight text DEFAULT NULL, unit text[] DEFAULT NULL,
    where_sql text DEFAULT NULL, sample float8 DEFAULT NULL, seed float8 DEFAULT NULL,
    exclude text[] DEFAULT NULL
) RETURNS TABLE (measured pgdep.dependency, counts json)
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._scan_with_tables(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, nulls,
                           weight, unit, where_sql, sample, seed, exclude), columns)
$$;
