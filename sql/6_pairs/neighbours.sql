-- Evidence from within groups: whether x and y change together from one row to the next.
--
-- What a group's rows share drops out of such a change, so this sees a real effect between columns
-- that both wander. Rows are taken two by two. If x says nothing about y, a step into a level of x
-- is as likely to go out of a level of y as into it, which a sign test checks for each two levels.

-- The query for some steps, numbered from 0, with each column's levels `before` and `after`. A
-- column in order has a fall or a rise. Rows make a step if they share a stratum and the keys.
-- Steps are numbered along the order if is_timed, or else entity by entity.
CREATE FUNCTION pgdep._steps_query(
    request pgdep._request, units pgdep._units, keys pgdep._column[], is_timed boolean,
    groups float8, columns pgdep._column[]
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_rows CONSTANT int := 8000;
    share CONSTANT float8 := pgdep._share_of_groups(units, most_rows, groups, 64);
    shared CONSTANT pgdep._column[] := keys || pgdep._countable_columns(request, request.given);
    one pgdep._column;
    value text;
    befores text[];
    afters text[];
BEGIN
    FOR place IN 1 .. cardinality(columns) LOOP
        one := columns[place];
        value := 'c' || cardinality(shared) + place;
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
        SELECT row_number() OVER (ORDER BY {{first}} moment, place)::int - 1 AS step, before, after
        FROM (SELECT g, moment, place, ARRAY[{{befores}}] AS before, ARRAY[{{afters}}] AS after,
                     row_number() OVER onward AS turn
              FROM (SELECT *, {{group}} AS g FROM ({{rows}}) AS placed) AS grouped
              WHERE {{is_drawn}} AND num_nulls({{keys}}) = 0
              WINDOW onward AS (PARTITION BY {{cell}} ORDER BY moment, place)) AS changed
        WHERE turn % 2 = 0 AND turn <= {{longest}}$sql$, jsonb_build_object(
        'rows', pgdep._glimpsed_rows(request, units, shared || columns, most_rows / share),
        'befores', array_to_string(befores, ', '), 'afters', array_to_string(afters, ', '),
        'group', CASE WHEN keys = '{}' THEN '0' ELSE pgdep._level_code(keys[1], 'c1') END,
        'is_drawn', pgdep._is_group_drawn(share),
        'keys', coalesce(pgdep._outputs(0, cardinality(keys)), 'g'),
        'cell', coalesce(pgdep._outputs(0, cardinality(shared)), 'g'),
        'first', CASE WHEN is_timed THEN '' ELSE 'g,' END,
        'longest', ceil(2 * most_rows / least(groups, 64))));
END
$$;

-- The two-sided sign test of the steps that agree against those that disagree. Steps may be alike
-- within each of some stretches, so its variance is raised as far as their balances differ.
CREATE FUNCTION pgdep._sign_log_p(agree varbit, disagree varbit, stretches int) RETURNS float8
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    stretch CONSTANT int := length(agree) / stretches + 1;
    steps CONSTANT float8 := bit_count(agree) + bit_count(disagree);
    balance CONSTANT float8 := 2 * bit_count(agree) - steps;
    -- For the error of a variance from so few stretches.
    allowance CONSTANT float8 := 1.2;
    variance float8 := 0;
BEGIN
    FOR start IN 1 .. length(agree) BY stretch LOOP
        variance := variance + (
            bit_count(substring(agree, start, stretch)) * (1 - balance / steps)
            - bit_count(substring(disagree, start, stretch)) * (1 + balance / steps)) ^ 2;
    END LOOP;
    RETURN ln(2::float8) + pgdep._log_normal_tail(
        greatest(0, abs(balance) - 1) / sqrt(greatest(steps, allowance * variance)));
END
$$;

-- A bitmap in which some places, ascending from 0, are set.
CREATE FUNCTION pgdep._bitmap_of(places int[], length int) RETURNS varbit
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT rpad(coalesce(string_agg(lpad('1', place - previous, '0'), ''), ''), length, '0')
            FROM (SELECT unnest(places), unnest(-1 || places)) AS gaps (place, previous))::varbit;
END
$$;

-- The p-value of the steps in each pair of places, numbered as they are listed: that of its
-- clearest two levels, times their number. Up to 16 levels of a column get bitmaps of the steps
-- into them and out of them. groups is the number of the first key's entities.
CREATE FUNCTION pgdep._neighbour_tests(
    request pgdep._request, units pgdep._units, keys pgdep._column[], is_timed boolean,
    groups float8, columns pgdep._column[], firsts int[], seconds int[]
) RETURNS TABLE (test int, log_p float8)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    places CONSTANT int[] := ARRAY(SELECT DISTINCT unnest(firsts || seconds));
BEGIN
    RETURN QUERY
    SELECT number, ln(tries::float8) + pgdep._sign_log_p(agree, disagree, CASE
        -- Two smooth curves rise together for a while. Categories cannot keep stepping one way.
        WHEN keys <> '{}' OR columns[firsts[number]].is_ordered
                             AND columns[seconds[number]].is_ordered THEN 32 ELSE 1 END)
    FROM pgdep._read_in_order(request, pgdep._fill($sql$
        WITH steps AS MATERIALIZED ({{steps}}), moves AS (
            SELECT place, array_agg(step) FILTER (WHERE is_in) AS ins,
                   array_agg(step) FILTER (WHERE NOT is_in) AS outs,
                   row_number() OVER (PARTITION BY place ORDER BY count(*) DESC, level) AS rank,
                   count(*) OVER (PARTITION BY place) AS levels
            FROM (SELECT place, step, unnest(ARRAY[after, before]) AS level,
                         unnest('{t,f}'::boolean[]) AS is_in
                  FROM (SELECT step, unnest({{places}}::int[]) AS place, unnest(before) AS before,
                               unnest(after) AS after FROM steps) AS each
                  WHERE before <> after) AS moved
            GROUP BY place, level
        ), levels AS MATERIALIZED (
            SELECT place, rank AS level,
                   pgdep._bitmap_of(ins, length) AS ins, pgdep._bitmap_of(outs, length) AS outs
            FROM moves, (SELECT count(*)::int FROM steps) AS counted (length)
            WHERE rank <= CASE levels WHEN 2 THEN 1 ELSE 16 END
        )
        SELECT number::int, clearest.*
        FROM unnest({{firsts}}::int[], {{seconds}}::int[]) WITH ORDINALITY AS pairs (a, b, number),
             LATERAL (SELECT count(*) OVER (), agree::varbit, disagree::varbit
                      FROM (SELECT x.level AS i, y.level AS j,
                                   (x.ins & y.ins) | (x.outs & y.outs) AS agree,
                                   (x.ins & y.outs) | (x.outs & y.ins) AS disagree
                            FROM levels AS x, levels AS y
                            WHERE x.place = a AND y.place = b OFFSET 0) AS cells
                      WHERE bit_count(agree | disagree) > 5
                      ORDER BY abs(bit_count(agree) - bit_count(disagree))
                               / sqrt(bit_count(agree | disagree)::float8) DESC, i, j
                      LIMIT 1) AS clearest$sql$, jsonb_build_object(
        'steps', pgdep._steps_query(
            request, units, keys, is_timed, groups, pgdep._columns_at(columns, places)),
        'places', quote_literal(places), 'firsts', quote_literal(firsts),
        'seconds', quote_literal(seconds))),
        'number int, tries bigint, agree varbit, disagree varbit')
        AS tested (number int, tries bigint, agree varbit, disagree varbit);
END
$$;
