-- The three tests of rows that are alike: a wider null, shuffled entities, and neighbours.

-- How one result is tested.
CREATE TYPE pgdep._retest AS (
    result int,
    x int,
    y int,
    causes pgdep._cause[],
    shuffled pgdep._cause,  -- The one whose entities are to be shuffled, if any.
    log_p float8,           -- NULL if no shuffle of the entities would change the score.
    tests pgdep._entity_tests -- NULL unless whole entities were shuffled.
);

-- A retest only raises a p-value, unless the unit is named.
CREATE FUNCTION pgdep._may_be_retested(unit text[], p_value float8, reverse_p float8)
RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(unit <> '{}', least(p_value, reverse_p) <= 0.1)
$$;

-- The results whose p-value by rows is small enough to be misleading, or all under a named unit.
CREATE FUNCTION pgdep._open_results(request pgdep._request, pairs pgdep._pair[])
RETURNS pgdep._open_result[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(
        SELECT ROW(2 * ordinality - back, x, y, (result).x_levels, (result).y_levels,
                   (result).log10_p * ln(10::float8), own)::pgdep._open_result
        FROM unnest(pairs) WITH ORDINALITY, LATERAL (
            VALUES (1, first, second, forward, (sums).forward),
                   (0, second, first, backward, (sums).backward)) AS ways (back, x, y, result, own)
        WHERE (result).status = 'ok'
          AND pgdep._may_be_retested(request.unit, (forward).p_value, (backward).p_value))
$$;

-- The cause by whose entities a result is better tested, if any: of several, that with the fewest,
-- whose test claims least. It knows of no other grouping, so none that crosses it may weigh much.
CREATE FUNCTION pgdep._shuffled_cause(causes pgdep._cause[], screens pgdep._screen[])
RETURNS pgdep._cause
LANGUAGE sql IMMUTABLE AS $$
    SELECT one FROM unnest(causes) AS one
    WHERE is_permutable AND NOT EXISTS (
        SELECT FROM unnest(causes) AS other
        WHERE other.turn <> one.turn AND (other.widening).shift > 1
          AND other.turn <> ALL (screens[one.turn].holds)
          AND (one.turn <> ALL (screens[other.turn].holds)
               OR other.origin = 'order' AND (other.widening).shift > 2 * (one.widening).shift))
    ORDER BY entities, turn LIMIT 1
$$;

-- A retest by widening for each result that some grouping matters to.
CREATE FUNCTION pgdep._widened_retests(
    units pgdep._units, screens pgdep._screen[], likenesses pgdep._likeness[],
    columns pgdep._column[], results pgdep._open_result[], pairs pgdep._pair[]
) RETURNS pgdep._retest[]
LANGUAGE plpgsql STABLE SET enable_nestloop = off AS $$
DECLARE
    groupings CONSTANT pgdep._grouping[] := units.groupings;
    -- By grouping and column, a place among the likenesses.
    places int[] := array_fill(NULL::int, ARRAY[cardinality(groupings), cardinality(columns)]);
    turns CONSTANT int[] := ARRAY(SELECT DISTINCT turn FROM unnest(likenesses) ORDER BY 1);
    turn int;
    open pgdep._open_result;
    sums pgdep._both_sums;
    cause pgdep._cause;
    causes pgdep._cause[];
    widenings pgdep._widening[];
    retest pgdep._retest;
    retests pgdep._retest[] := '{}'::pgdep._retest[];
BEGIN
    FOR place IN 1 .. cardinality(likenesses) LOOP
        places[likenesses[place].turn][likenesses[place].place] := place;
    END LOOP;
    FOREACH open IN ARRAY results LOOP
        causes := '{}';
        sums := pairs[(open.result + 1) / 2].sums;
        FOREACH turn IN ARRAY turns LOOP
            CONTINUE WHEN places[turn][open.x] + places[turn][open.y] IS NULL
                OR NOT pgdep._may_matter(screens[turn], open.x, open.y)
                OR groupings[turn].origin <> 'named' AND groupings[turn].key <> '{}'
                   AND groupings[turn].key <@ (columns[open.x].made_of || columns[open.y].made_of);
            cause := pgdep._cause_of(
                open, CASE open.result % 2 WHEN 1 THEN sums.backward ELSE sums.forward END,
                groupings[turn].origin, likenesses[places[turn][open.x]],
                likenesses[places[turn][open.y]]);
            IF cause.turn IS NOT NULL THEN
                causes := causes || cause;
            END IF;
        END LOOP;
        CONTINUE WHEN causes = '{}';
        retest.shuffled := CASE WHEN causes[1].is_permutable THEN causes[1] END;
        IF cardinality(causes) > 1 THEN
            retest.shuffled := pgdep._shuffled_cause(causes, screens);
            causes := pgdep._crossed_causes(ARRAY(
                SELECT one FROM unnest(causes) AS one
                ORDER BY round((widening).shift * 1e6 / (1 + (origin = 'order')::int)) DESC,
                         origin, entities, one.turn), screens);
        END IF;
        widenings := '{}';
        FOREACH cause IN ARRAY causes LOOP
            widenings := widenings || cause.widening;
        END LOOP;
        retest.result := open.result;
        retest.x := open.x;
        retest.y := open.y;
        retest.causes := causes;
        retest.log_p := pgdep._widened_log_p(open.sums, widenings);
        retests := array_append(retests, retest);
    END LOOP;
    RETURN retests;
END
$$;

-- The retests, with whole entities shuffled where that is better. Independence is symmetric, so
-- either column can be the one that is dealt among them.
CREATE FUNCTION pgdep._shuffled_retests(
    request pgdep._request, units pgdep._units, likenesses pgdep._likeness[],
    columns pgdep._column[], retests pgdep._retest[]
) RETURNS pgdep._retest[]
LANGUAGE plpgsql STABLE SET enable_nestloop = off AS $$
DECLARE
    most CONSTANT float8 := (SELECT max(levels) FROM unnest(units.groupings)
                             WHERE origin = 'named' OR levels <= pgdep._many_entities());
    made record;
BEGIN
    FOR made IN
        WITH tasks AS (
            SELECT ordinality::int AS place, shuffled AS cause, turn, fixes_x,
                   fixes_x AND fixes_y AS is_shared, CASE WHEN fixes_x THEN x ELSE y END AS dealt,
                   CASE WHEN fixes_x THEN y ELSE x END AS other
            FROM unnest(retests) WITH ORDINALITY, LATERAL (SELECT (shuffled).*) AS chosen
            -- Beyond all doubt, or with very many entities, widening has the last word.
            WHERE origin = 'named' OR is_permutable AND log_p > ln(1e-12::float8)
                                      AND units.groupings[turn].levels <= pgdep._many_entities()
                                      AND NOT (request.kind = 'stand_in' AND request.drop_nulls)
        ), batched AS (
            -- Columns share a query unless they would leave out different rows.
            SELECT tasks.*, dense_rank() OVER (
                ORDER BY turn, other, CASE WHEN mu < 1 - 1e-9 OR request.drop_nulls THEN dealt END
            )::int AS batch
            FROM tasks JOIN (SELECT turn, place AS dealt, mu FROM unnest(likenesses)) AS known
                USING (turn, dealt)
        ), queries AS (
            SELECT array_agg(format(
                -- As a query of its own, it frees its hash tables before the test.
                $sql$SELECT %s, (%L::int[])[tests.place], tests
                     FROM pgdep._run(%L, $1, 0)
                              AS drawn (entities pgdep._entity[], totals float8[]),
                          pgdep._test_entities(entities, totals, false) AS tests$sql$,
                batch, places,
                pgdep._unit_query(request, units.groupings[turn].key,
                                  pgdep._columns_at(columns, places), columns[other], is_shared,
                                  units.groupings[turn].levels, units.total)))
                AS queries
            FROM (SELECT batch, turn, other, is_shared, array_agg(DISTINCT dealt) AS places
                  FROM batched GROUP BY batch, turn, other, is_shared) AS batches
        )
        SELECT place, cause, fixes_x, tests
        FROM batched LEFT JOIN (
            SELECT tested.* FROM queries, pgdep._read_all(
                pgdep._for_entities(request, most),
                queries, 'batch int, dealt int, tests pgdep._entity_tests',
                cardinality(queries) * (0.005 + 1e-6 * units.total))
                AS tested (batch int, dealt int, tests pgdep._entity_tests)) AS outcomes
            USING (batch, dealt)
    LOOP
        -- Too few entities are of one size to tell x from their size, which widening need not do.
        CONTINUE WHEN (made.cause).origin <> 'named' AND (made.tests).degree_matters
                      AND (made.tests).share_tested < 0.2;
        retests[made.place].causes := ARRAY[made.cause];
        retests[made.place].tests := made.tests;
        retests[made.place].log_p := CASE WHEN made.fixes_x THEN (made.tests).log_p
                                              ELSE (made.tests).reverse_log_p END;
    END LOOP;
    RETURN retests;
END
$$;

-- The retests, with a fifth of the level given to evidence from within the groups, where widening
-- has left a doubt and both columns change there.
CREATE FUNCTION pgdep._with_neighbours(
    request pgdep._request, units pgdep._units, columns pgdep._column[],
    results pgdep._open_result[], retests pgdep._retest[]
) RETURNS pgdep._retest[]
LANGUAGE plpgsql STABLE SET enable_nestloop = off AS $$
DECLARE
    tested record;
BEGIN
    FOR tested IN
        WITH doubts AS (
            SELECT retest.ordinality::int AS place, least(retest.x, retest.y) AS a,
                   greatest(retest.x, retest.y) AS b, retest.log_p, open.log_p AS by_rows, shared.*
            FROM unnest(retests) WITH ORDINALITY AS retest
            JOIN unnest(results) AS open USING (result),
                 LATERAL (SELECT coalesce(array_agg(turn ORDER BY turn)
                                          FILTER (WHERE origin <> 'order'), '{}'),
                                 bool_or(origin = 'order'), bool_or(fixes_x OR fixes_y),
                                 (array_agg(entities ORDER BY turn))[1]
                          FROM unnest(causes)) AS shared (turns, is_timed, is_fixed, entities)
            WHERE retest.log_p > greatest(ln(1e-3::float8), open.log_p + ln(2::float8))
              AND open.log_p < ln(0.05::float8) AND NOT is_fixed
        ), batches AS (
            SELECT turns, is_timed, array_agg(a) AS firsts, array_agg(b) AS seconds,
                   max(entities) AS entities
            FROM (SELECT turns, is_timed, a, b, max(entities) AS entities FROM doubts
                  GROUP BY 1, 2, 3, 4) AS once
            GROUP BY turns, is_timed
        ), made AS MATERIALIZED (
            SELECT turns, is_timed, firsts[test] AS a, seconds[test] AS b, log_p AS within
            FROM batches, pgdep._neighbour_tests(
                request, units,
                ARRAY(SELECT pgdep._key_column(request, units, units.groupings[turn].key)
                      FROM unnest(turns) AS turn), is_timed,
                coalesce(entities, 1), columns, firsts, seconds)
        )
        SELECT place, greatest(by_rows, least(0, log_p - ln(0.8), within - ln(0.2))) AS log_p
        FROM doubts LEFT JOIN made USING (turns, is_timed, a, b)
    LOOP
        retests[tested.place].log_p := tested.log_p;
    END LOOP;
    RETURN retests;
END
$$;
