-- What the report needs of a scan: its rows, with their count tables cut down to fit a page.

-- For each level of one side, its place among the `most` largest, which stay in the order of their
-- values. All other levels share the place after them.
CREATE FUNCTION pgdep._largest_levels(
    levels int[], counts bigint[], labels text[], most int,
    OUT places int[], OUT shown text[], OUT others bigint
) LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    WITH totals AS (
        SELECT level, sum(n) AS total, min(label) AS label
        FROM (SELECT level, n, NULL FROM unnest(levels, counts) AS cell (level, n)
              UNION ALL
              SELECT level, 0, left(label, 200)
              FROM unnest(labels) WITH ORDINALITY AS listed (label, level)
        ) AS entries (level, n, label)
        GROUP BY level
    ), marked AS (
        SELECT *, total > 0 AND row_number() OVER (ORDER BY total DESC, level) <= most AS is_shown
        FROM totals
    )
    SELECT array_agg(CASE WHEN is_shown THEN place ELSE most + 1 END ORDER BY level),
           array_agg(label ORDER BY level) FILTER (WHERE is_shown),
           count(*) FILTER (WHERE total > 0 AND NOT is_shown)
    FROM (SELECT *, count(*) FILTER (WHERE is_shown) OVER (ORDER BY level) AS place
          FROM marked) AS placed
$$;

-- Labels, the number of other levels, and cells as [place of x, place of y, rows].
CREATE FUNCTION pgdep._short_table(cells pgdep._cells, side int) RETURNS json
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    xs CONSTANT record := pgdep._largest_levels(cells.x, cells.n, cells.x_labels, side);
    ys CONSTANT record := pgdep._largest_levels(cells.y, cells.n, cells.y_labels, side);
    x_places CONSTANT int[] := xs.places;
    y_places CONSTANT int[] := ys.places;
BEGIN
    RETURN json_build_object(
        'x_labels', xs.shown, 'x_others', xs.others, 'y_labels', ys.shown, 'y_others', ys.others,
        'cells', ARRAY(SELECT ARRAY[x_places[x], y_places[y], sum(n)::bigint]
                       FROM unnest(cells.x, cells.y, cells.n) AS cell (x, y, n)
                       GROUP BY x_places[x], y_places[y]));
END
$$;

-- One row of each tested pair has its count table, unless that is very large.
CREATE FUNCTION pgdep._scan_with_tables(request pgdep._request, wanted text[])
RETURNS TABLE (measured pgdep.dependency, counts json)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB'
SET enable_nestloop = off SET jit = off AS $$
DECLARE
    names CONSTANT text[] := pgdep._scanned_names(request, wanted);
    pairs CONSTANT float8 := greatest(1, cardinality(names) * (cardinality(names) - 1) / 2);
    -- The more pairs there are, the less each may take of the server's memory and of the page.
    kept_cells CONSTANT int := least(50000, greatest(200, 2e7 / pairs));
    side CONSTANT int := least(30, greatest(5, sqrt(6e5 / pairs)));
    scanned CONSTANT record := pgdep._scan(request, wanted, kept_cells);
BEGIN
    RETURN QUERY
    SELECT result, CASE WHEN first > 0 AND 'ok' IN ((result).status, reverse.status) THEN
        pgdep._short_table(
            CASE WHEN request.drop_nulls THEN pgdep._without_nulls(cells) ELSE cells END, side) END
    FROM (SELECT ranked, row_number() OVER () FROM pgdep._ranked(scanned.results) AS ranked)
        AS listed (result, place)
    JOIN unnest(scanned.results) AS reverse ON (reverse.x, reverse.y) = ((result).y, (result).x)
    LEFT JOIN unnest(scanned.tables) ON (names[first], names[second]) = ((result).x, (result).y)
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
