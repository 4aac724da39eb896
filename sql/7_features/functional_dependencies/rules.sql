-- Finds the minimal rules "x determines y" that a source obeys exactly or nearly.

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
        $sql$, x, pgdep._complete_groups(request, pgdep._columns_at(columns, x)))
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

-- A caller that has scanned the same rows passes the results, and the columns as request.known.
CREATE FUNCTION pgdep._functional_dependencies(
    request pgdep._request, wanted text[], max_columns int, min_mu float8,
    scanned pgdep.dependency[] DEFAULT NULL
) RETURNS SETOF pgdep.functional_dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' AS $$
DECLARE
    most_sets CONSTANT int := 250000;
    block CONSTANT int := pgdep._most_pairs();
    -- A JSON object determines its own keys, and holds those that are excluded.
    names CONSTANT text[] := ARRAY(
        SELECT listed FROM unnest(pgdep._scanned_names(request, wanted)) AS listed
        WHERE wanted IS NOT NULL OR NOT EXISTS (SELECT FROM pgdep._json_keys(request, listed)));
    columns CONSTANT pgdep._column[] := pgdep._unbinned_columns(request, names);
    hopeful record;
    pairs record;
    rules pgdep._rule[];
    places int[];
    sets float8 := cardinality(columns) * (cardinality(columns) - 1) / 2;
    tests float8 := 2 * sets;
BEGIN
    PERFORM pgdep._check_between('max_columns', max_columns, 1, 3),
            pgdep._check_between('min_mu', min_mu, 0, 1);
    FOR size IN 2 .. max_columns LOOP
        sets := sets * greatest(0, cardinality(columns) - size) / (size + 1);
        tests := tests + sets * (size + 1);
        IF sets > most_sets THEN
            PERFORM pgdep._refuse(
                format('%s columns make more than the limit of %s sets to count',
                       cardinality(columns), most_sets),
                'Choose some with the columns option, or lower max_columns.', '54000');
        END IF;
    END LOOP;

    request := pgdep._with_estimate(request, names);
    hopeful := pgdep._hopeful_pairs(request, columns, min_mu, scanned);
    request.progress := 1.0 / (1 + (cardinality(hopeful.firsts) - 1) / block);
    SELECT array_agg(ROW(ARRAY[x], y, (result).g3 = 1, result)::pgdep._rule)
               FILTER (WHERE (result).mu >= min_mu - 1e-12) AS rules,
           array_agg(DISTINCT x) FILTER (WHERE (result).x_levels < (result).n) AS repeating,
           array_agg(DISTINCT x) FILTER (WHERE (result).x_levels > 1) AS varied,
           bool_or((result).status = 'too_large') AS are_too_large
    INTO pairs
    FROM generate_series(1, cardinality(hopeful.firsts), block) AS start,
         pgdep._measure_pairs(request, columns, hopeful.firsts[start:start + block - 1],
                              hopeful.seconds[start:start + block - 1]), LATERAL (
            VALUES (first, second, forward), (second, first, backward)) AS ways (x, y, result);
    -- Left out, such a pair would pass for one without a rule.
    PERFORM pgdep._too_many_cells(pgdep._most_cells(request.work_mem)) WHERE pairs.are_too_large;
    -- A column that is known to repeat a value is no key.
    rules := pgdep._read_rules(request, ARRAY(
        SELECT pgdep._key_query(request, columns, ARRAY[place])
        FROM generate_subscripts(columns, 1) AS place
        WHERE place NOT IN (SELECT unnest(pairs.repeating))
          AND (hopeful.totals[place].levels < hopeful.totals[place].n) IS NOT TRUE));
    places := ARRAY(SELECT unnest(pairs.varied)
                    UNION SELECT ordinality FROM unnest(hopeful.totals) WITH ORDINALITY
                          WHERE levels > 1
                    EXCEPT SELECT x[1] FROM unnest(rules));
    rules := rules || pairs.rules;
    FOR size IN 1 .. max_columns LOOP
        IF size > 1 THEN
            rules := rules || pgdep._wider_rules(request, columns, places, size, rules, min_mu);
        END IF;
        rules := ARRAY(
            SELECT rule FROM unnest(rules) AS rule
            WHERE y IS NULL OR (result).x_levels > 1 AND (result).mu >= min_mu - 1e-12);
    END LOOP;

    RETURN QUERY
    SELECT array_to_string(x_names, ', '), (columns[y]).name, (result).mu,
           exact AND request.sample IS NULL,
           coalesce(round((result).n * (1 - (result).g3))::bigint, 0), y IS NULL, (result).n,
           (result).x_levels, (result).p_value, (result).log10_p, x_names, request.sample,
           pgdep._sentences(pgdep._notes(
               pgdep._note(CASE WHEN request.sample IS NOT NULL AND y IS NULL THEN 'sampled_key'
                                WHEN request.sample IS NOT NULL AND exact THEN 'sampled_rule'
                                WHEN y IS NULL THEN 'key_rule' END),
               pgdep._note(CASE WHEN (result).p_value * tests > 0.05 THEN 'thin_rule' END)))
    FROM unnest(rules), LATERAL (
        SELECT ARRAY(SELECT name FROM unnest(pgdep._columns_at(columns, x)))) AS named (x_names)
    ORDER BY round((result).mu * 1e12) DESC NULLS LAST, cardinality(x),
             round((result).log10_p), x, y;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.functional_dependencies(
    source regclass, max_columns int DEFAULT 1, min_mu float8 DEFAULT 0.7,
    columns text[] DEFAULT NULL, weight text DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.functional_dependency
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._functional_dependencies(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, NULL, 'drop',
                           weight, NULL, where_sql, sample, seed, exclude),
        columns, max_columns, min_mu)
$$;
COMMENT ON FUNCTION pgdep.functional_dependencies IS
    'The minimal rules "x determines y" that hold exactly or nearly, by mu, and then the keys.';

CALL pgdep._comment_on('functional_dependency',
    'A rule "x determines y", or a key.',
    'y', 'The determined column. NULL for a key.',
    'exact', 'Whether no row breaks the rule. Never true of a sample.',
    'violating_rows', 'The rows outside the commonest y of their x.',
    'is_key', 'Whether no two rows without NULLs share their x.',
    'x_columns', 'The names in x.');
