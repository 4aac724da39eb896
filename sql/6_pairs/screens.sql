-- Screens, on a glimpse of the rows, which columns are alike within which groupings.

-- What a glimpse of the rows shows of one grouping. Each list holds places among the columns.
CREATE TYPE pgdep._screen AS (
    alike int[],            -- Those that seem alike within its groups.
    surely_alike int[],     -- Those of them that chance could hardly make seem so.
    drifting int[],         -- Those that are still more alike in rows that are close in order.
    kept int[],             -- Those that its groups mostly keep to one level.
    holds int[],            -- The places, among the groupings, of entities that its groups keep to.
    keyless float8          -- The share of rows whose key is NULL, if that is known.
);

-- Among many columns, one often seems a little alike. That matters only beside another.
CREATE FUNCTION pgdep._may_matter(screen pgdep._screen, x int, y int) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY[x, y] && screen.surely_alike OR ARRAY[x, y] <@ screen.alike
$$;

-- The query for how far each of some groups explains each column, by an analysis of variance of
-- one number for each level. Keys come first among the columns. Key k has the groups 2k - 1 and,
-- cut into stretches, 2k. The order has short runs and then stretches.
CREATE FUNCTION pgdep._variance_query(
    request pgdep._request, units pgdep._units, keys int, columns pgdep._column[]
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        WITH glimpse AS MATERIALIZED (
            SELECT row_number() OVER (ORDER BY moment, place) - 1 AS turn, {{codes}}
            FROM ({{rows}}) AS placed
        ), whole AS MATERIALIZED (
            SELECT count(*) AS n, ARRAY[{{totals}}] AS totals, ARRAY[{{squares}}] AS squares
            FROM glimpse
        ), groups AS (
            SELECT way, g, count(*)::float8 AS m, {{sums}}
            FROM (SELECT *, unnest(ARRAY[{{ways}}]) AS way, unnest(ARRAY[{{groups}}]) AS g
                  FROM (SELECT *, turn * 16 / (SELECT n FROM whole) AS stretch FROM glimpse) AS cut
            ) AS dealt GROUP BY way, g
        )
        SELECT way, place::int,
               1 - (square - explained) * (n - 1) / (n - groups) / (square - total ^ 2 / n),
               sqrt(2 * (groups - 1)::float8 / (n - groups) / n), keyless::float8 / n
        FROM (SELECT way, count(*) AS groups, count(*) FILTER (WHERE g <> trunc(g)) AS keyless,
                     ARRAY[{{between}}] AS betweens
              FROM groups GROUP BY way) AS ways, whole,
             unnest(betweens, totals, squares) WITH ORDINALITY
                 AS listed (explained, total, square, place)
        WHERE groups < n AND square - total ^ 2 / n > 1e-11 * square$sql$, jsonb_build_object(
        'codes', (SELECT string_agg(format('%s::float8 AS v%s', pgdep._level_code(
                             columns[place], 'c' || place), place), ', ')
                  FROM generate_subscripts(columns, 1) AS place),
        'rows', pgdep._glimpsed_rows(request, units, columns),
        'totals', pgdep._each('sum(v#)', cardinality(columns)),
        'squares', pgdep._each('sum(v# * v#)', cardinality(columns)),
        'sums', pgdep._each('sum(v#) AS sum#', cardinality(columns)),
        'between', pgdep._each('sum(sum# * sum# / m)', cardinality(columns)),
        'ways', pgdep._each('#', 2 * keys + 2),
        -- A row without a key is a group of its own.
        'groups', concat(pgdep._each(
            'coalesce(nullif(v#, 0), turn + 0.5::float8), '
            'coalesce(nullif(v#, 0) * 16 + stretch, turn + 0.5::float8), ', keys, ''),
            'turn / 4, stretch')))
$$;

-- The screens of a source's groupings, for the columns at some places. The order comes last.
CREATE FUNCTION pgdep._screens(
    request pgdep._request, units pgdep._units, columns pgdep._column[], places int[]
) RETURNS pgdep._screen[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    least_z CONSTANT float8 := 3;
    sure_z CONSTANT float8 := 6;
    keys CONSTANT pgdep._column[] := ARRAY(
        SELECT pgdep._key_column(request, units, key) FROM unnest(units.groupings)
        WHERE origin <> 'order');
    width CONSTANT int := cardinality(keys);
BEGIN
    IF NOT pgdep._sees_rows(request) OR units.total < pgdep._fewest_alike() THEN
        RETURN array_fill(ROW(places, places, '{}', '{}', '{}', NULL)::pgdep._screen,
                          ARRAY[cardinality(units.groupings)]);
    END IF;
    RETURN ARRAY(
        WITH explained AS (
            SELECT (way + 1) / 2 AS turn, place, min(keyless) AS keyless,
                   min(share) FILTER (WHERE way % 2 = 1) AS share,
                   min(error) FILTER (WHERE way % 2 = 1) AS error,
                   min(share) FILTER (WHERE way % 2 = 0) AS stretch_share,
                   min(error) FILTER (WHERE way % 2 = 0) AS stretch_error
            FROM pgdep._read_in_order(
                request,
                pgdep._variance_query(request, units, width,
                                       keys || pgdep._columns_at(columns, places)),
                'way int, place int, share float8, error float8, keyless float8')
                AS found (way int, place int, share float8, error float8, keyless float8)
            GROUP BY 1, 2
        ), judged AS (
            SELECT turn, origin, place, places[place - width] AS column_place, share, keyless,
                   CASE WHEN origin = 'order'
                            THEN greatest(share / error, stretch_share / stretch_error)
                        WHEN origin = 'declared' AND share > 0.8 THEN 'Infinity'
                        WHEN levels >= 20 THEN share / error END AS z,
                   CASE origin WHEN 'order' THEN share - stretch_share > least_z * error
                       ELSE stretch_share - share - greatest(0, shared_drift)
                            > least_z * stretch_error * (1 - share) + 1e-6 END AS is_drifting
            FROM unnest(units.groupings) WITH ORDINALITY
                AS listed (key, origin, levels, repeats, turn)
            LEFT JOIN explained USING (turn)
            LEFT JOIN (SELECT place, stretch_share AS shared_drift FROM explained
                       WHERE turn > width) AS along_order USING (place)
        )
        SELECT ROW(
            CASE WHEN origin = 'named' THEN places ELSE coalesce(
                array_agg(column_place) FILTER (WHERE place > width AND z > least_z), '{}') END,
            CASE WHEN origin = 'named' THEN places ELSE coalesce(
                array_agg(column_place) FILTER (WHERE place > width AND z > sure_z), '{}') END,
            coalesce(array_agg(column_place) FILTER (WHERE place > width AND is_drifting), '{}'),
            coalesce(array_agg(column_place) FILTER (WHERE place > width AND share >= 0.5), '{}'),
            coalesce(array_agg(place) FILTER (WHERE place <= width AND share >= 0.5), '{}'),
            min(keyless))::pgdep._screen
        FROM judged GROUP BY turn, origin ORDER BY turn);
END
$$;
