-- Finds the minimal rules and keys, by their number of determining columns.

-- x and y are places in an array of _column. A key has no y.
CREATE TYPE pgdep._rule AS (x int[], y int, exact boolean, result pgdep.dependency);

-- Runs one query for each of some sets of columns. Each gives rows of _rule.
CREATE FUNCTION pgdep._read_rules(request pgdep._request, queries text[]) RETURNS pgdep._rule[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT ROW(x, y, exact, result)::pgdep._rule
        FROM pgdep._read_all(
            request, queries, 'x int[], y int, exact boolean, result pgdep.dependency',
            cardinality(queries) * (1e-3 + 3e-7 * request.estimated_rows))
            AS found (x int[], y int, exact boolean, result pgdep.dependency))
$$;

-- The query that gives a rule if the columns at x are a key.
CREATE FUNCTION pgdep._key_query(request pgdep._request, columns pgdep._column[], x int[])
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        SELECT %L::int[], NULL::int, true, jsonb_populate_record(
            NULL::pgdep.dependency, jsonb_build_object('n', count(*), 'x_levels', count(*)))
        FROM (%s) AS counted HAVING max(n) = 1 AND count(*) > 1
        $sql$, x, pgdep._sliced_groups(pgdep._complete_rows(request, key), key))
    FROM pgdep._columns_at(columns, x) AS key
$$;

-- The query that gives the unmeasured rules among some columns: those members of `targets` that
-- the other members predict with about min_mu or more. One count of the set serves them all.
CREATE FUNCTION pgdep._screening_query(
    request pgdep._request, columns pgdep._column[], members int[], targets int[], min_mu float8
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('WITH cells AS MATERIALIZED (%s) ',
                  pgdep._complete_groups(request, pgdep._columns_at(columns, members)))
           || string_agg(pgdep._fill($sql$
        SELECT {{x}}::int[], {{y}}, w = 0, NULL::pgdep.dependency
        FROM (SELECT sum(total) AS n, count(*) AS k, sum(total - squares / total) AS w
              FROM (SELECT sum(n::float8) AS total, sum(n::float8 * n) AS squares
                    FROM cells GROUP BY {{x_outputs}}) AS levels) AS x
        -- V is below n, so most rules fail without the margin of y.
        WHERE CASE WHEN k < n AND w <= {{share_left}} * pgdep._expected_w(n, n, k) THEN (
            SELECT count(*) > 1 AND w <= {{share_left}} * pgdep._expected_w(
                x.n - sum(total * total) / x.n, x.n, x.k)
            FROM (SELECT sum(n::float8) AS total FROM cells GROUP BY {{y_output}}) AS y) END
        $sql$, jsonb_build_object(
        'x', quote_literal(array_remove(members, y)), 'y', y, 'share_left', 1 - min_mu + 1e-6,
        'x_outputs', (SELECT string_agg('c' || other, ', ')
                      FROM generate_subscripts(members, 1) AS other WHERE members[other] <> y),
        'y_output', 'c' || array_position(members, y))), ' UNION ALL ')
    FROM unnest(targets) AS y
$$;

CREATE FUNCTION pgdep._is_rule(result pgdep.dependency, min_mu float8) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT result.x_levels > 1 AND result.mu >= min_mu - 1e-12
$$;

-- The rules and keys of one column, and the places of the columns that could be in wider ones.
CREATE FUNCTION pgdep._narrow_rules(
    request pgdep._request, columns pgdep._column[], min_mu float8, scanned pgdep.dependency[],
    OUT rules pgdep._rule[], OUT places int[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    hopeful CONSTANT record := pgdep._hopeful_pairs(request, columns, min_mu, scanned);
    repeats boolean[] := ARRAY(SELECT levels < n FROM unnest(hopeful.totals));
    varies boolean[] := ARRAY(SELECT levels > 1 FROM unnest(hopeful.totals));
    most CONSTANT int := pgdep._most_pairs();
    way record;
BEGIN
    request.progress := 1 / greatest(1, ceil(cardinality(hopeful.firsts)::float8 / most));
    FOR way IN
        SELECT ways.* FROM generate_series(1, cardinality(hopeful.firsts), most) AS start,
             pgdep._measure_pairs(request, columns, hopeful.firsts[start:start + most - 1],
                                  hopeful.seconds[start:start + most - 1]),
             LATERAL (VALUES (first, second, forward), (second, first, backward))
                 AS ways (x, y, result)
    LOOP
        -- Left out, such a pair would pass for one without a rule.
        IF (way.result).status = 'too_large' THEN
            PERFORM pgdep._too_many_cells(pgdep._most_cells(request.work_mem));
        ELSIF pgdep._is_rule(way.result, min_mu) THEN
            rules := array_append(
                rules, ROW(ARRAY[way.x], way.y, (way.result).g3 = 1, way.result)::pgdep._rule);
        END IF;
        repeats[way.x] := repeats[way.x] OR (way.result).x_levels < (way.result).n;
        varies[way.x] := varies[way.x] OR (way.result).x_levels > 1;
    END LOOP;
    rules := rules || pgdep._read_rules(request, ARRAY(
        SELECT pgdep._key_query(request, columns, ARRAY[place])
        FROM generate_subscripts(columns, 1) AS place WHERE repeats[place] IS NOT TRUE));
    places := ARRAY(SELECT unnest(array_positions(varies, true))
                    EXCEPT SELECT x[1] FROM unnest(rules) WHERE y IS NULL);
END
$$;

-- The rules and keys with `size` determining columns, given all those with fewer.
CREATE FUNCTION pgdep._wider_rules(
    request pgdep._request, columns pgdep._column[], places int[], size int,
    smaller pgdep._rule[], min_mu float8
) RETURNS pgdep._rule[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Planning takes some 20 times the memory of the queries' text.
    sets_at_once CONSTANT int := 2000;
    keys pgdep._rule[];
    queries text[];
    likely pgdep._rule[];
BEGIN
    keys := pgdep._read_rules(request, ARRAY(
        SELECT pgdep._key_query(request, columns, members)
        FROM pgdep._subsets(places, size) AS members
        WHERE NOT EXISTS (SELECT FROM unnest(smaller)
                          WHERE exact AND x <@ members AND coalesce(y = ANY (members), true))));

    FOR queries IN
        WITH settled AS MATERIALIZED (
            SELECT x, y FROM unnest(smaller || keys) WHERE exact
        ), open AS (
            -- x holds no key and no column that its others determine, nor does a part of it give y.
            SELECT members, array_agg(target) AS targets,
                   row_number() OVER () / sets_at_once AS run
            FROM pgdep._subsets(places, size + 1) AS members, unnest(members) AS target
            WHERE NOT EXISTS (
                SELECT FROM pgdep._subsets(array_remove(members, target), NULL) AS part
                JOIN settled ON x = part WHERE coalesce(y = ANY (members), true))
            GROUP BY members
        )
        SELECT array_agg(pgdep._screening_query(request, columns, members, targets, min_mu))
        FROM (SELECT * FROM open ORDER BY run) AS in_order GROUP BY run
    LOOP
        likely := likely || pgdep._read_rules(request, queries);
    END LOOP;

    RETURN keys || pgdep._read_rules(request, ARRAY(
        SELECT format(
            'SELECT %L::int[], %s, %L::boolean, (pgdep._evaluate(cells, true)).forward '
            'FROM (%s) AS counted (cells)', x, y, exact,
            pgdep._cells_query(request, pgdep._columns_at(columns, x), columns[y], '{}'))
        FROM unnest(likely) AS wide
        WHERE exact OR NOT EXISTS (SELECT FROM unnest(smaller) AS narrow
                                   WHERE narrow.y = wide.y AND narrow.x <@ wide.x)));
END
$$;
