-- Advises on extended statistics, without which the planner takes columns to be independent.
--
-- A list of the commonest combinations (mcv) repairs the filters for those in it. But it keeps the
-- planner from using dependencies for the others, so it is given only if it holds most rows.

-- Two columns, by their places, of which x predicts y better.
CREATE TYPE pgdep._misleading_pair AS (x int, y int, mu float8, g3 float8, factor float8);

CREATE FUNCTION pgdep._misleading_pairs(
    request pgdep._request, columns pgdep._column[], min_mu float8
) RETURNS SETOF pgdep._misleading_pair
LANGUAGE sql STABLE AS $$
    SELECT x, y, (best).mu, (best).g3, factor
    FROM pgdep._scan_pairs(request, columns),
         LATERAL (SELECT * FROM (VALUES (first, second, forward), (second, first, backward))
                      AS ways (x, y, best)
                  ORDER BY round((best).mu * 1e12) DESC NULLS LAST, x LIMIT 1) AS better,
         -- A row's cell holds on average 1 + chi2 / n times its expected count, less chance. But no
         -- estimate is under one row, and no cell is larger than its level.
         least(1 + ((best).chi2 - (best).dof) / nullif((best).n, 0),
               (best).n / coalesce(request.sample, 1)
               / nullif(greatest((best).x_levels, (best).y_levels), 0) * (best).pdep) AS factor
    WHERE (best).status = 'ok' AND (best).mu >= min_mu AND (best).p_value <= 0.001 AND factor >= 1.5
    ORDER BY round(factor * 1e6) DESC, round((best).mu * 1e12) DESC, x, y
$$;

-- How long a list of some columns' commonest combinations must be to hold a share of the rows.
-- NULL if it would be longer than ANALYZE should be made to sample for.
CREATE FUNCTION pgdep._list_length(request pgdep._request, columns pgdep._column[], share float8)
RETURNS int
LANGUAGE sql STABLE AS $$
    SELECT length FROM pgdep._read(request, format($sql$
        SELECT CASE WHEN sum(n) FILTER (WHERE rank <= 100) >= %2$s * min(total) THEN 100
                    WHEN sum(n) >= %2$s * min(total) THEN 1000 END
        FROM (SELECT n, total, row_number() OVER (ORDER BY n DESC) AS rank
              FROM (SELECT n, sum(n) OVER () AS total FROM (%1$s) AS cells
                    ORDER BY n DESC LIMIT 1000) AS commonest) AS ranked
        $sql$, pgdep._group_query(request, columns), share)) AS listed (length int)
$$;

-- The columns that one statistics object should hold to repair a pair, and the length of its list
-- if it has one. There are none if no kind would help.
CREATE FUNCTION pgdep._statistics_group(
    request pgdep._request, columns pgdep._column[], pairs pgdep._misleading_pair[],
    pair pgdep._misleading_pair, OUT members int[], OUT is_hierarchy boolean, OUT length int
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- ANALYZE's work on dependencies doubles with each column.
    most_in_hierarchy CONSTANT int := 6;
    most_in_list CONSTANT int := 8;
    joining int;
BEGIN
    members := ARRAY[pair.x, pair.y];
    is_hierarchy := pair.g3 = 1;
    IF is_hierarchy THEN
        -- The whole hierarchy of the finest column above the pair.
        SELECT (x || array_agg(y ORDER BY y <> ALL (members), factor DESC, y))[:most_in_hierarchy]
        INTO members FROM unnest(pairs) WHERE g3 = 1
        GROUP BY x HAVING members <@ (x || array_agg(y)) ORDER BY count(*) DESC, x LIMIT 1;
    END IF;
    length := pgdep._list_length(request, pgdep._columns_at(columns, members), 0.95);
    IF is_hierarchy AND length > 100 OR length IS NULL THEN
        length := NULL;
        members := CASE WHEN pair.g3 >= 0.95 THEN members END;
        RETURN;
    END IF;

    FOR joining IN
        SELECT CASE WHEN x = ANY (members) THEN y ELSE x END FROM unnest(pairs)
        WHERE (x = ANY (members)) <> (y = ANY (members))
        GROUP BY 1 ORDER BY sum(ln(factor)) DESC, 1 LIMIT most_in_list
    LOOP
        EXIT WHEN is_hierarchy OR cardinality(members) = most_in_list;
        -- A list that leaves rows out blurs the estimates of those in it.
        IF pgdep._list_length(request, pgdep._columns_at(columns, members || joining), 0.995)
           <= length THEN
            members := members || joining;
        END IF;
    END LOOP;
END
$$;

CREATE FUNCTION pgdep._suggest_statistics(request pgdep._request, wanted text[], min_mu float8)
RETURNS SETOF pgdep.statistics_suggestion
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    names CONSTANT text[] := ARRAY(
        SELECT name FROM unnest(pgdep._scanned_names(request, wanted)) AS name
        WHERE pgdep._base_column(request.source, name) = name);
    -- A filter on one of these finds few rows, and its pairs have about a cell for each row.
    too_varied CONSTANT text[] := ARRAY(
        SELECT name FROM unnest((SELECT pgdep._columns(request, names) WHERE wanted IS NULL))
        WHERE levels > pgdep._most_levels() OR levels > 1000 AND repeats < 0.1);
    -- Statistics need an order, and a key's estimate is right already.
    columns CONSTANT pgdep._column[] := ARRAY(
        SELECT one FROM unnest(pgdep._unbinned_columns(request, names)) AS one
        WHERE is_raw AND NOT is_key AND name <> ALL (too_varied)
          AND pgdep._statistics_term(request.source, name) IS NOT NULL);
    pairs pgdep._misleading_pair[];
    pair pgdep._misleading_pair;
    is_served boolean[] := array_fill(false, ARRAY[cardinality(columns), cardinality(columns)]);
    member int;
    other int;
    planned record;
    suggestion pgdep.statistics_suggestion;
BEGIN
    PERFORM pgdep._check_between('min_mu', min_mu, 0, 1);
    IF (SELECT relkind = 'v' FROM pg_class WHERE oid = request.source) THEN
        PERFORM pgdep._refuse(format('%s is a view, which has no statistics', request.source),
                              'Name the table that it reads.', '42809');
    END IF;
    request := pgdep._with_estimate(request, names);
    pairs := ARRAY(SELECT pgdep._misleading_pairs(request, columns, min_mu));
    suggestion.sample := request.sample;

    FOREACH pair IN ARRAY pairs LOOP
        CONTINUE WHEN is_served[pair.x][pair.y] OR NOT EXISTS (
            SELECT FROM pgdep._lacking_statistics(
                request.source, ARRAY[columns[pair.x].name, columns[pair.y].name]));
        planned := pgdep._statistics_group(request, columns, pairs, pair);
        CONTINUE WHEN planned.members IS NULL;
        FOREACH member IN ARRAY planned.members LOOP
            FOREACH other IN ARRAY planned.members LOOP
                is_served[member][other] := true;
            END LOOP;
        END LOOP;

        suggestion.columns := ARRAY(
            SELECT name FROM unnest(pgdep._columns_at(columns, planned.members)));
        suggestion.ddl := pgdep._statistics_ddl(
            request.source, suggestion.columns,
            concat_ws(', ', CASE WHEN planned.length IS NULL THEN 'dependencies' ELSE 'mcv' END,
                      CASE WHEN planned.is_hierarchy THEN 'ndistinct' END),
            planned.length);
        suggestion.mu := pair.mu;
        suggestion.underestimate := pair.factor;
        suggestion.reason := concat(
            format('%s %s %s, so a filter on both is estimated about %s times too low.',
                   columns[pair.x].name,
                   CASE WHEN pair.g3 = 1 THEN 'determines' ELSE 'predicts' END,
                   columns[pair.y].name, round(pair.factor::numeric, (pair.factor < 10)::int)),
            (SELECT ' It also repairs filters with ' || string_agg(name, ', ') || '.'
             FROM unnest(suggestion.columns) AS name
             WHERE name NOT IN (columns[pair.x].name, columns[pair.y].name)));
        RETURN NEXT suggestion;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.suggest_statistics(
    source regclass, columns text[] DEFAULT NULL, min_mu float8 DEFAULT 0.1,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.statistics_suggestion
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._suggest_statistics(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source,
                           sample => sample, seed => seed, exclude => exclude), columns, min_mu)
$$;
COMMENT ON FUNCTION pgdep.suggest_statistics IS
    'CREATE STATISTICS statements for the columns that mislead the planner most. It runs none.';

CALL pgdep._comment_on('statistics_suggestion',
    'Extended statistics that the planner lacks.',
    'ddl', 'What to run, before an ANALYZE: for a partitioned table, also on each partition.',
    'columns', 'The columns. In a hierarchy, the first determines the others.',
    'mu', 'The larger mu of the pair that misleads the planner most.',
    'reason', 'Why, in a sentence.',
    'underestimate', 'Roughly, the rows that equal a typical row in that pair, over the '
        'planner''s estimate.');
