-- Evidence from within groups: whether x and y change together from one row to the next.
--
-- What a group's rows share drops out of such a change, so this sees a real effect between columns
-- that both wander. Changes are dealt into buckets, which are independent if the groups are. Each
-- bucket has a vote, and the votes give their own variance. Two columns in order vote on whether
-- they rise together. Others vote for the pattern that the earlier and the latest buckets showed.

-- The query for some rows' buckets, with each column's change from the row before as two arrays of
-- levels, `before` and `after`. A column in order has a fall or a rise. Rows are compared if they
-- share a stratum, the keys, and a block if there is one.
CREATE FUNCTION pgdep._row_changes_query(
    request pgdep._request, units pgdep._units, keys pgdep._column[], block pgdep._column,
    groups float8, columns pgdep._column[]
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_rows CONSTANT int := 6000;
    shared CONSTANT pgdep._column[] := keys || pgdep._countable_columns(request, request.given);
    skipped CONSTANT int := cardinality(shared) + 1;
    one pgdep._column;
    value text;
    befores text[];
    afters text[];
BEGIN
    FOR place IN 1 .. cardinality(columns) LOOP
        one := columns[place];
        value := 'c' || skipped + place;
        IF one.is_ordered THEN
            columns[place].level := one.value;
            befores[place] := format('(%1$s < lag(%1$s) OVER onward)::int', value);
            afters[place] := format('(%1$s > lag(%1$s) OVER onward)::int', value);
        ELSE
            afters[place] := format(CASE WHEN request.drop_nulls THEN 'nullif(%s, 0)' ELSE '%s' END,
                                    pgdep._level_code(one, value));
            befores[place] := format('lag(%s) OVER onward', afters[place]);
        END IF;
    END LOOP;
    RETURN pgdep._fill($sql$
        SELECT bucket, before, after
        FROM (SELECT {{bucket}} AS bucket, ARRAY[{{befores}}] AS before, ARRAY[{{afters}}] AS after,
                     row_number() OVER onward AS turn
              FROM (SELECT *, {{group}} AS g FROM ({{rows}}) AS placed) AS grouped
              WHERE {{is_drawn}} AND {{has_keys}}
              WINDOW onward AS (PARTITION BY {{cell}} ORDER BY moment, place)) AS changed
        WHERE turn BETWEEN 2 AND {{longest}}$sql$, jsonb_build_object(
        'rows', pgdep._placed_rows(request, units, block || shared || columns,
                                   pgdep._rows_from(request)),
        'befores', array_to_string(befores, ', '), 'afters', array_to_string(afters, ', '),
        'group', CASE WHEN keys = '{}' THEN 'c1' ELSE pgdep._level_code(keys[1], 'c2') END,
        'is_drawn', pgdep._is_group_drawn(units, most_rows, groups, 64),
        'has_keys', format('num_nulls(%s) = 0',
                           coalesce(pgdep._outputs(1, cardinality(keys)), '1')),
        'bucket', CASE WHEN keys = '{}' THEN 'c1' WHEN block.kind IS NULL THEN 'g & 255'
                       ELSE 'c1 / 8 * 8' END,
        'cell', concat_ws(', ', CASE WHEN keys = '{}' THEN 'c1' ELSE 'c1 / 8' END,
                          pgdep._outputs(1, cardinality(shared))),
        'longest', ceil(most_rows / least(groups, 32))));
END
$$;

-- The p-value of the changes in each pair of places, numbered as they are listed. block
-- is NULL unless the order counts, and groups is the number of the first key's entities.
CREATE FUNCTION pgdep._neighbour_tests(
    request pgdep._request, units pgdep._units, keys pgdep._column[], block pgdep._column,
    groups float8, columns pgdep._column[], firsts int[], seconds int[]
) RETURNS TABLE (test int, log_p float8)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    places CONSTANT int[] := ARRAY(SELECT DISTINCT unnest(firsts || seconds));
BEGIN
    block.level := coalesce(block.level, '0');
    RETURN QUERY
    SELECT number, coalesce(CASE WHEN are_ordered THEN ln(2) + pgdep._log_normal_tail(abs(z))
                                 ELSE pgdep._log_normal_tail(z) END, 0)
    FROM pgdep._read_in_order(request, pgdep._fill($sql$
        WITH changes AS MATERIALIZED ({{changes}})
        SELECT number::int, are_ordered, (
            SELECT sum(vote) / nullif(sqrt(sum(vote * vote)), 0)
            FROM (SELECT regr_sxy(after[a] - before[a], after[b] - before[b]) AS vote
                  FROM changes WHERE are_ordered GROUP BY bucket / 4
                  UNION ALL
                  SELECT sum(n * (sign((so_far - n)::float8) + sign((lately - n)::float8)))
                  FROM (SELECT bucket, sum(n) AS n, sum(sum(n)::int) OVER onward AS so_far,
                               sum(sum(n)::int) OVER (onward RANGE 8 PRECEDING) AS lately
                        FROM (SELECT bucket, unnest(ARRAY[x0, x0, x1, x1]) AS i,
                                     unnest(ARRAY[y0, y1, y0, y1]) AS j,
                                     unnest(ARRAY[n, -n, -n, n]) AS n
                              FROM (SELECT bucket, before[a], after[a], before[b], after[b],
                                           count(*)::int
                                    FROM changes
                                    WHERE NOT are_ordered
                                      AND before[a] <> after[a] AND before[b] <> after[b]
                                    GROUP BY 1, 2, 3, 4, 5) AS moves (bucket, x0, x1, y0, y1, n)
                        ) AS cells GROUP BY i, j, bucket HAVING sum(n) <> 0
                        WINDOW onward AS (PARTITION BY i, j ORDER BY bucket)) AS running
                  GROUP BY bucket) AS votes)
        FROM unnest({{firsts}}::int[], {{seconds}}::int[]) WITH ORDINALITY AS pairs (a, b, number),
             LATERAL (SELECT ARRAY[a, b] <@ {{ordered}}::int[]) AS kinds (are_ordered)
        $sql$, jsonb_build_object(
        'changes', pgdep._row_changes_query(
            request, units, keys, block, groups, pgdep._columns_at(columns, places)),
        'ordered', quote_literal(array_positions(
            ARRAY(SELECT is_ordered FROM unnest(pgdep._columns_at(columns, places))), true)),
        'firsts', quote_literal(ARRAY(SELECT array_position(places, unnest(firsts)))),
        'seconds', quote_literal(ARRAY(SELECT array_position(places, unnest(seconds)))))),
        'number int, are_ordered boolean, z float8')
        AS tested (number int, are_ordered boolean, z float8);
END
$$;
