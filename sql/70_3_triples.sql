-- Counts many pairs, each within the strata of its own given columns.

-- x, y and given are places in an array of _column.
CREATE TYPE pgdep._triple AS (id int, x int, y int, given int[]);

-- The part of _sums that a search compares. It takes one query for all strata.
CREATE TYPE pgdep._score AS (
    n float8,
    testable_n float8,      -- Rows in strata where both x and y vary.
    groups float8,          -- Combinations of a stratum and a level of x.
    mu float8,
    chi2 float8,            -- Scaled in each stratum so that its mean by chance is exactly dof.
    dof float8
);

CREATE TYPE pgdep._scored AS (id int, score pgdep._score, cells pgdep._cells);

CREATE FUNCTION pgdep._score_cells(cells pgdep._cells, drop_nulls boolean) RETURNS pgdep._score
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    score pgdep._score;
BEGIN
    IF drop_nulls AND coalesce(cells.x_null, cells.y_null, cells.z_null) IS NOT NULL THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    SELECT sum(total), coalesce(sum(total) FILTER (WHERE k > 1 AND m > 1), 0), sum(k),
           1 - sum(w) / nullif(sum(v * (total - k) / greatest(total - 1, 1)), 0),
           greatest(0, sum((total - 1) * (lift - 1))), sum((k - 1) * (m - 1))
    INTO score
    FROM (
        -- A level's shares add up to 1, which counts the levels.
        SELECT sum(n) AS total, round(sum(n / x_total)) AS k, round(sum(n / y_total)) AS m,
               sum(n * (x_total - n) / x_total) AS w, sum(n) - sum(n * y_total) / sum(n) AS v,
               sum(n * n / (x_total * y_total)) AS lift
        FROM (SELECT z, n, sum(n) OVER (PARTITION BY z, x) AS x_total,
                     sum(n) OVER (PARTITION BY z, y) AS y_total
              FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y),
                           unnest(cells.n)::float8) AS cell (z, x, y, n)) AS totalled
        GROUP BY z) AS strata;
    RETURN score;
END
$$;

-- kept is NULL, or the bitmaps of some of the columns.
CREATE FUNCTION pgdep._score_triples(
    request pgdep._request, columns pgdep._column[], kept pgdep._level_bitmaps,
    triples pgdep._triple[]
) RETURNS SETOF pgdep._scored
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    grouping_seconds CONSTANT float8 := 1e-3 + 4e-7 * request.estimated_rows;
    bitmaps CONSTANT varbit[] := kept.bitmaps;
    most_queries CONSTANT int := 200;
    triples_left int := cardinality(triples);
    triple pgdep._triple;
    place int;
    bitmap_seconds float8;
    cells pgdep._cells;
    queries text[] := '{}'::text[];
BEGIN
    FOREACH triple IN ARRAY triples LOOP
        -- For each possible cell. Empty strata and exhausted rows are skipped.
        bitmap_seconds := 3e-7 + 7e-11 * kept.total;
        FOREACH place IN ARRAY triple.given || triple.x || triple.y LOOP
            bitmap_seconds := bitmap_seconds * kept.levels[place];
        END LOOP;
        IF bitmap_seconds < grouping_seconds AND triple.given <> '{}' THEN
            cells := pgdep._intersected_cells(bitmaps, kept.starts, kept.levels,
                                              triple.x, triple.y, triple.given);
            RETURN NEXT ROW(triple.id, pgdep._score_cells(cells, false), cells)::pgdep._scored;
        ELSE
            queries := queries || format(
                'SELECT %s, pgdep._score_cells(cells, %L), cells FROM (%s) AS counted (cells)',
                triple.id, request.drop_nulls,
                pgdep._cells_query(request, ARRAY[columns[triple.x]], columns[triple.y],
                                   pgdep._columns_at(columns, triple.given), 0));
        END IF;

        triples_left := triples_left - 1;
        IF cardinality(queries) = most_queries OR triples_left = 0 AND queries <> '{}' THEN
            RETURN QUERY
            SELECT * FROM pgdep._read_all(
                request, queries, 'id int, score pgdep._score, cells pgdep._cells',
                cardinality(queries) * grouping_seconds)
                AS scored (id int, score pgdep._score, cells pgdep._cells);
            queries := '{}';
        END IF;
    END LOOP;
END
$$;
