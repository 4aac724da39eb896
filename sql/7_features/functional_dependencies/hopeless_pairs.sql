-- Spares the counting of pairs that cannot make a rule. With a column of many values, a count table
-- is nearly as large as the rows. The bounds here are exact, so they never change the answer.

-- A column's rows that are not NULL, its values, and the sum of the squares of their counts.
CREATE TYPE pgdep._totals AS (n float8, levels float8, squares float8);

CREATE FUNCTION pgdep._column_totals(request pgdep._request, columns pgdep._column[])
RETURNS pgdep._totals[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT totals FROM pgdep._read_all(request, ARRAY(
            SELECT format('SELECT %s, ROW(coalesce(sum(n), 0), count(*), sum(n ^ 2))'
                          '::pgdep._totals FROM (%s) AS counted',
                          place, pgdep._complete_groups(request, columns[place:place]))
            FROM generate_subscripts(columns, 1) AS place
        ), 'place int, totals pgdep._totals', 2e-7 * request.estimated_rows * cardinality(columns))
            AS found (place int, totals pgdep._totals)
        ORDER BY place)
$$;

-- The query that gives, for x and each of ys, a number that W is not below and one that N - K is
-- not above. With the rows in order of x, a row that breaks the rule changes y twice at most.
CREATE FUNCTION pgdep._changes_query(
    request pgdep._request, columns pgdep._column[], x int, ys int[]
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        SELECT {{x}}, unnest({{ys}}::int[]), unnest(changes) / 2::float8, unnest(followers)::float8
        FROM (SELECT ARRAY[{{changes}}] AS changes, ARRAY[{{followers}}] AS followers
              FROM (SELECT *, row_number() OVER same > 1 AS follows, {{previous}}
                    FROM (SELECT {{x_value}}, {{y_values}} {{rows}}) AS listed (x, {{outputs}})
                    WINDOW same AS (PARTITION BY x)) AS neighbours
              WHERE follows) AS counted$sql$, jsonb_build_object(
        'x', x, 'ys', quote_literal(ys), 'outputs', pgdep._each('y#', cardinality(ys)),
        'x_value', columns[x].level || CASE columns[x].kind WHEN 'text' THEN ' COLLATE "C"'
                                                            ELSE '' END,
        -- Values with different hashes differ. Of other types, nothing is claimed.
        'y_values', (
            SELECT string_agg(format(CASE
                WHEN kind IN ('boolean', 'integer', 'continuous') THEN '%s'
                WHEN kind = 'text' THEN 'hashtext(%s::text COLLATE "C")'
                WHEN type IN ('uuid', 'inet', 'jsonb', 'numeric')
                    THEN 'CASE WHEN %1$s IS NOT NULL THEN hash_array(ARRAY[%1$s]) END'
                ELSE 'nullif(num_nulls(%s), 1)' END, level), ', ')
            FROM unnest(pgdep._columns_at(columns, ys))),
        'rows', pgdep._rows_from(pgdep._complete_rows(request, columns[x:x])),
        'previous', pgdep._each('lag(y#) OVER same AS before#', cardinality(ys)),
        'changes', pgdep._each('count(*) FILTER (WHERE y# <> before#)', cardinality(ys)),
        'followers', pgdep._each('count(y#)', cardinality(ys))))
$$;

-- The pairs to count: all, but for those with a column of many values in which neither column can
-- predict the other with min_mu. varied lists the columns known to have more than one value.
CREATE FUNCTION pgdep._hopeful_pairs(
    request pgdep._request, columns pgdep._column[], min_mu float8,
    OUT firsts int[], OUT seconds int[], OUT varied int[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    many_values CONSTANT int := 5000;
    -- A hair more, so that rounding drops no rule.
    share_left CONSTANT float8 := 1 - min_mu + 1e-6;
    large int[];
    totals pgdep._totals[];
    rows float8;
BEGIN
    SELECT * INTO firsts, seconds FROM pgdep._all_pairs(cardinality(columns));
    IF request.kind NOT IN ('table', 'view') OR request.weight IS NOT NULL OR min_mu <= 0.5
       OR request.estimated_rows < 4 * many_values OR cardinality(columns) > 500 THEN
        RETURN;
    END IF;
    large := ARRAY(
        SELECT ordinality
        FROM unnest((SELECT pgdep._columns(request, ARRAY(SELECT name FROM unnest(columns)))))
            WITH ORDINALITY
        WHERE (levels > many_values OR role = 'document') AND NOT columns[ordinality].is_key);
    IF large = '{}' THEN
        RETURN;
    END IF;
    totals := pgdep._column_totals(request, columns);
    varied := ARRAY(SELECT ordinality FROM unnest(totals) WITH ORDINALITY WHERE levels > 1);
    rows := pgdep._counted_rows(request);

    WITH open AS MATERIALIZED (
        -- mu is at most pdep, and N pdep at most the root of K times y's squares.
        SELECT x.ordinality::int AS x, y.ordinality::int AS y, x.n + y.n - rows AS least_n,
               y.n - y.squares / y.n AS v
        FROM unnest(totals) WITH ORDINALITY AS x, unnest(totals) WITH ORDINALITY AS y
        WHERE x.ordinality <> y.ordinality AND ARRAY[x.ordinality, y.ordinality]::int[] && large
          AND x.levels BETWEEN 2 AND x.n - 1 AND y.levels > 1
          AND sqrt(x.levels * y.squares) >= (1 - share_left) * (x.n + y.n - rows)
    ), bounded AS (
        SELECT * FROM pgdep._read_all(request, ARRAY(
            SELECT pgdep._changes_query(request, columns, x, array_agg(y)) FROM open GROUP BY x
        ), 'x int, y int, least_w float8, followers float8', 2e-6 * rows * cardinality(large))
            AS found (x int, y int, least_w float8, followers float8)
    ), kept (first, second) AS (
        -- EW is V (N - K) / (N - 1), and V does not grow as rows are dropped.
        SELECT least(x, y), greatest(x, y) FROM open JOIN bounded USING (x, y)
        WHERE followers > 0
          AND least_w <= share_left * followers * least(1, v / greatest(1, least_n - 1))
        UNION
        SELECT * FROM unnest(firsts, seconds) AS pair (a, b) WHERE NOT ARRAY[a, b] && large
    )
    SELECT coalesce(array_agg(first), '{}'), coalesce(array_agg(second), '{}') INTO firsts, seconds
    FROM kept;
END
$$;
