-- Spares the counting of pairs that cannot make a rule. With a column of many values, a count table
-- is nearly as large as the rows. The bounds here are exact, so they never change the answer: mu is
-- 1 - W / EW, and W does not grow as rows are dropped or as values of y are merged.

-- A column's rows that are not NULL, its values, and the sum of the squares of their counts.
CREATE TYPE pgdep._totals AS (n float8, levels float8, squares float8);

-- For x predicting y without NULLs: a number that W is not below, and one that N - K is not above.
CREATE TYPE pgdep._rule_bound AS (x int, y int, least_w float8, followers float8);

-- By place, the totals of some columns. Only those that `known` lacks are read.
CREATE FUNCTION pgdep._column_totals(
    request pgdep._request, columns pgdep._column[], known pgdep._totals[]
) RETURNS pgdep._totals[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(coalesce(totals, known[place]) ORDER BY place)
    FROM generate_subscripts(columns, 1) AS place LEFT JOIN pgdep._read_all(request, ARRAY(
        SELECT format('SELECT %s, ROW(coalesce(sum(n), 0), count(*), sum(n::float8 * n))'
                      '::pgdep._totals FROM (%s) AS counted',
                      unread, pgdep._sliced_groups(
                          pgdep._complete_rows(request, columns[unread:unread]),
                          columns[unread:unread]))
        FROM generate_subscripts(columns, 1) AS unread WHERE known[unread].n IS NULL
    ), 'place int, totals pgdep._totals', 2e-7 * request.estimated_rows * cardinality(columns))
        AS found (place int, totals pgdep._totals) USING (place)
$$;

-- By place, SQL that merges a column's values into 0 and 1: the bit of their hash that divides a
-- glimpse of the rows most evenly.
CREATE FUNCTION pgdep._halves(request pgdep._request, columns pgdep._column[]) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(format('(%s) >> %s & 1', hash, coalesce(bit, 0)) ORDER BY place)
    FROM (SELECT place, pgdep._value_hash(columns[place])
          FROM generate_subscripts(columns, 1) AS place) AS hashes (place, hash)
    LEFT JOIN pgdep._read(request, format($sql$
        SELECT DISTINCT ON (place) place, bit
        FROM (SELECT place, hash, count(*) AS n
              FROM (SELECT generate_series(1, %s), unnest(hashes)
                    FROM (SELECT ARRAY[%s] %s) AS glimpse (hashes)) AS cells (place, hash)
              GROUP BY place, hash) AS levels, generate_series(0, 7) AS bit
        GROUP BY place, bit ORDER BY place, abs(sum(n * (2 * (hash >> bit & 1) - 1))::float8), bit
        $sql$, cardinality(columns),
        (SELECT string_agg(pgdep._value_hash(one), ', ') FROM unnest(columns) AS one),
        pgdep._glimpse(request, 200))) AS evenest (place int, bit int) USING (place)
$$;

-- The query for the _rule_bound of each of xs with each of ys. Merged into halves, a y needs only
-- two sums for each value of x, and keeps about half of its W.
CREATE FUNCTION pgdep._bounds_query(
    request pgdep._request, columns pgdep._column[], halves text[], xs int[], ys int[]
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        SELECT ({{xs}}::int[])[turn], unnest({{ys}}::int[]), 2 * unnest(ARRAY[{{ws}}]),
               unnest(ARRAY[{{followers}}])
        FROM (SELECT CASE {{turns}} END AS turn, {{sums}}
              FROM (SELECT {{values}}, {{halves}} {{rows}} OFFSET 0)
                  AS halved ({{x_outputs}}, {{y_outputs}})
              GROUP BY GROUPING SETS ({{x_outputs}})) AS levels
        WHERE turn IS NOT NULL GROUP BY turn$sql$, jsonb_build_object(
        'xs', quote_literal(xs), 'ys', quote_literal(ys), 'rows', pgdep._rows_from(request),
        'values', array_to_string(pgdep._levels_of(pgdep._columns_at(columns, xs)), ', '),
        'halves', (SELECT string_agg(halves[y], ', ') FROM unnest(ys) AS y),
        'x_outputs', pgdep._each('x#', cardinality(xs)),
        'y_outputs', pgdep._each('y#', cardinality(ys)),
        'turns', pgdep._each('WHEN num_nulls(x#) = 0 THEN #', cardinality(xs), ' '),
        'sums', pgdep._each('count(y#)::float8 AS n#, sum(y#)::float8 AS ones#', cardinality(ys)),
        'ws', pgdep._each('coalesce(sum(ones# * (n# - ones#) / n#), 0)', cardinality(ys)),
        'followers', pgdep._each('sum(n# - sign(n#))', cardinality(ys))))
$$;

-- What the results of a scan, whose columns are request.known, say of the same columns without
-- bins and NULLs. A row adds less than 2 to W, so many NULLs leave no bound worth having.
CREATE FUNCTION pgdep._bounds_from_scan(
    request pgdep._request, columns pgdep._column[], scanned pgdep.dependency[],
    OUT bounds pgdep._rule_bound[], OUT totals pgdep._totals[]
) LANGUAGE sql STABLE AS $$
    WITH placed AS MATERIALIZED (
        SELECT own.ordinality::int AS place, name, own.level = seen.level AS is_same
        FROM unnest(columns) WITH ORDINALITY AS own JOIN unnest(request.known) AS seen USING (name)
    ), results AS MATERIALIZED (
        SELECT of_x.place AS x, of_y.place AS y, of_x.is_same AS is_same_x,
               of_y.is_same AS is_same_y, n, null_rows, x_levels, y_levels, pdep, pdep_y
        FROM unnest(scanned) JOIN placed AS of_x ON of_x.name = x
        JOIN placed AS of_y ON of_y.name = y WHERE pdep IS NOT NULL
    )
    SELECT ARRAY(SELECT ROW(x, y, n * (1 - pdep) - 2 * null_rows,
                            n + null_rows - x_levels)::pgdep._rule_bound
                 FROM results WHERE is_same_x AND null_rows <= n / 10),
           ARRAY(SELECT ROW(n, y_levels, pdep_y * n * n)::pgdep._totals
                 FROM placed LEFT JOIN (SELECT DISTINCT ON (y) * FROM results
                                        WHERE is_same_y AND null_rows = 0) AS whole ON y = place
                 ORDER BY place)
$$;

-- The pairs to count: all, but for those in which neither column can predict the other with min_mu.
-- totals is NULL if none were needed.
CREATE FUNCTION pgdep._hopeful_pairs(
    request pgdep._request, columns pgdep._column[], min_mu float8, scanned pgdep.dependency[],
    OUT firsts int[], OUT seconds int[], OUT totals pgdep._totals[]
) LANGUAGE plpgsql STABLE SET enable_nestloop = off AS $$
DECLARE
    -- From about here, a pair's cells take longer to measure than its rows take to bound.
    many_values CONSTANT float8 := greatest(20, least(5000, request.estimated_rows / 3000));
    xs_a_query CONSTANT int := 4;
    -- The values of x whose sums fit in a hash table.
    room CONSTANT float8 := 1e8 / (150 + 32 * cardinality(columns));
    -- A hair more, so that rounding drops no rule.
    share_left CONSTANT float8 := 1 - min_mu + 1e-6;
    judged pgdep._column[];
    large int[];
    known record;
    rows float8;
BEGIN
    SELECT * INTO firsts, seconds FROM pgdep._all_pairs(cardinality(columns));
    IF request.kind NOT IN ('table', 'view') OR request.weight IS NOT NULL OR min_mu <= 0.5
       OR request.estimated_rows < 1000 OR cardinality(columns) NOT BETWEEN 2 AND 500 THEN
        RETURN;
    END IF;
    judged := pgdep._columns(request, ARRAY(SELECT name FROM unnest(columns)));
    FOR place IN 1 .. cardinality(columns) LOOP
        columns[place].levels := judged[place].levels;
    END LOOP;
    large := ARRAY(SELECT ordinality FROM unnest(columns) WITH ORDINALITY
                   WHERE (levels > many_values) IS NOT FALSE AND NOT is_key);
    IF large = '{}' AND scanned IS NULL THEN
        RETURN;
    END IF;
    known := pgdep._bounds_from_scan(request, columns, scanned);
    totals := pgdep._column_totals(request, columns, known.totals);
    rows := pgdep._counted_rows(request);

    WITH open AS MATERIALIZED (
        -- EW is V (N - K) / (N - 1), and V does not grow as rows are dropped.
        SELECT x.ordinality::int AS x, y.ordinality::int AS y, x.levels,
               least(1, (y.n - y.squares / y.n) / greatest(1, x.n + y.n - rows - 1)) AS ew_each
        FROM unnest(totals) WITH ORDINALITY AS x, unnest(totals) WITH ORDINALITY AS y
        WHERE x.ordinality <> y.ordinality AND x.levels BETWEEN 2 AND x.n - 1
          AND y.levels BETWEEN 2 AND y.n - 1
          -- mu is at most pdep, and N pdep at most the root of K times y's squares.
          AND sqrt(x.levels * y.squares) >= (1 - share_left) * (x.n + y.n - rows)
    ), batches AS (
        SELECT array_agg(DISTINCT x) AS xs, array_agg(DISTINCT y) AS ys,
               pgdep._slices(request, max(levels), room) AS slices
        FROM (SELECT *, CASE WHEN levels > room / xs_a_query THEN -x ELSE
                            (dense_rank() OVER (ORDER BY levels, x) - 1) / xs_a_query END AS batch
              FROM open LEFT JOIN unnest(known.bounds) USING (x, y)
              WHERE least_w IS NULL AND ARRAY[x, y] && large) AS unbounded
        GROUP BY batch
    ), bounds AS (
        SELECT * FROM unnest(known.bounds)
        UNION ALL
        SELECT x, y, sum(least_w), sum(followers) FROM pgdep._read_all(request, ARRAY(
            SELECT pgdep._slice_by_slice(pgdep._bounds_query(
                pgdep._in_slice(request, ARRAY[columns[xs[1]]], slices), columns,
                (SELECT pgdep._halves(request, columns)), xs, ys), slices)
            FROM batches ORDER BY slices DESC, cardinality(xs) DESC
        ), 'x int, y int, least_w float8, followers float8, slice bigint',
            5e-7 * rows * cardinality(large))
            AS found (x int, y int, least_w float8, followers float8, slice bigint)
        GROUP BY x, y
    ), kept (first, second) AS (
        SELECT DISTINCT least(x, y), greatest(x, y) FROM open LEFT JOIN bounds USING (x, y)
        GROUP BY x, y
        HAVING bool_and(followers > 0 AND least_w <= share_left * followers * ew_each)
               IS NOT FALSE
    )
    SELECT coalesce(array_agg(first), '{}'), coalesce(array_agg(second), '{}') INTO firsts, seconds
    FROM kept;
END
$$;
