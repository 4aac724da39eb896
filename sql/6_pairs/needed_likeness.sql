-- Gathers the likenesses that some results need, and no others.

-- A pair one way round. Results 2p - 1 and 2p are the pair at place p, forward and backward.
CREATE TYPE pgdep._open_result AS (
    result int, x int, y int, x_levels float8, y_levels float8, log_p float8, sums pgdep._sums
);

-- The places in the results that a grouping may matter to, of those without a skipped place.
CREATE FUNCTION pgdep._doubted_places(
    results pgdep._open_result[], screen pgdep._screen, skipped int[] DEFAULT '{}'
) RETURNS int[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT DISTINCT unnest(ARRAY[x, y]) FROM unnest(results)
                 WHERE pgdep._may_matter(screen, x, y) AND NOT ARRAY[x, y] && skipped)
$$;

-- The columns, with those of many levels folded into 64. That keeps their likeness, and bounds the
-- cells of their count tables.
CREATE FUNCTION pgdep._with_fewer_levels(
    request pgdep._request, INOUT columns pgdep._column[], results pgdep._open_result[],
    OUT places int[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    place int;
BEGIN
    places := ARRAY(
        SELECT DISTINCT side
        FROM unnest(results), LATERAL (VALUES (x, x_levels), (y, y_levels)) AS sides (side, levels)
        WHERE levels > 64 AND columns[side].is_ordered IS NOT TRUE);
    IF request.kind IN ('table', 'view') THEN
        FOR place IN SELECT generate_subscripts(columns, 1) LOOP
            IF place = ANY (places) THEN
                columns[place] := pgdep._hashed(columns[place], 63);
            ELSIF columns[place].kind IS NULL THEN
                columns[place] := pgdep._hashed(columns[place]);
            END IF;
        END LOOP;
    END IF;
END
$$;

-- Whether a column is sorted along the order in so many steps that it is time itself.
CREATE FUNCTION pgdep._is_time_itself(likeness pgdep._likeness) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT (likeness.sorted_levels >= 5) IS TRUE
$$;

-- The likenesses, with their runs where two or more of the drifting columns have one.
CREATE FUNCTION pgdep._with_runs(
    request pgdep._request, units pgdep._units, likenesses pgdep._likeness[], by pgdep._column,
    groups float8, columns pgdep._column[], drifting int[]
) RETURNS pgdep._likeness[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    places CONSTANT int[] := ARRAY(SELECT place FROM unnest(likenesses));
    found_runs record;
BEGIN
    drifting := ARRAY(SELECT place FROM unnest(likenesses) AS likeness
                      WHERE place = ANY (drifting) AND NOT pgdep._is_time_itself(likeness));
    IF cardinality(drifting) > 1 AND units.total > 6 * groups THEN
        FOR found_runs IN
            SELECT * FROM pgdep._run_scales(request, units, by, groups, columns, drifting)
        LOOP
            likenesses[array_position(places, found_runs.place)].runs := found_runs.runs;
        END LOOP;
    END IF;
    RETURN likenesses;
END
$$;

-- Of some places, those of the quantities that rows without a time were sorted by, if only in runs.
CREATE FUNCTION pgdep._sort_keys(
    request pgdep._request, units pgdep._units, columns pgdep._column[], places int[]
) RETURNS int[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    places := ARRAY(SELECT place FROM unnest(places) AS place WHERE columns[place].is_ordered);
    IF places = '{}' OR (pgdep._column_type(request.source, units.order_by)).category = 'D' THEN
        RETURN '{}'::int[];
    END IF;
    RETURN ARRAY(
        SELECT place FROM unnest(places, pgdep._rising_shares(
            request, units, pgdep._columns_at(columns, places))) AS listed (place, rising)
        WHERE rising NOT BETWEEN 0.1 AND 0.9);
END
$$;

-- The likenesses along the order that some results need.
CREATE FUNCTION pgdep._along_order(
    request pgdep._request, units pgdep._units, screen pgdep._screen, columns pgdep._column[],
    results pgdep._open_result[]
) RETURNS pgdep._likeness[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    folded CONSTANT record := pgdep._with_fewer_levels(request, columns, results);
    -- A column of many levels that come in runs names the stretches of the order, as a clock does.
    clocks int[] := ARRAY(SELECT unnest(folded.places) INTERSECT SELECT unnest(screen.kept))
        || pgdep._sort_keys(request, units, columns, ARRAY(
               SELECT x FROM unnest(results) WHERE x_levels >= 5
               INTERSECT SELECT unnest(screen.kept)));
    places int[] := ARRAY(SELECT unnest(pgdep._doubted_places(results, screen, clocks))
                          INTERSECT SELECT unnest(screen.alike));
    -- A switch's effect must be told from the other column's wandering, which takes all rows.
    share CONSTANT float8 := CASE
        WHEN EXISTS (SELECT FROM unnest(results) WHERE x = ANY (screen.kept) AND x_levels < 5)
        THEN 1
        ELSE pgdep._measured_share(request, units.total) END;
    held CONSTANT text := current_setting('pgdep.values', true);
    block pgdep._column;
    likenesses pgdep._likeness[];
BEGIN
    IF places = '{}' THEN
        RETURN '{}'::pgdep._likeness[];
    END IF;
    columns := folded.columns;
    block := pgdep._block_column(request, units);
    likenesses :=
        ARRAY(SELECT pgdep._order_likenesses(request, units, block, columns, places, share));
    -- Often only clocks are alike, and then the others need no counting.
    clocks := clocks || ARRAY(
        SELECT place FROM unnest(likenesses) AS one WHERE pgdep._is_time_itself(one));
    places := ARRAY(SELECT unnest(pgdep._doubted_places(results, screen, clocks))
                    EXCEPT SELECT unnest(places));
    IF places <> '{}' AND likenesses <> '{}' THEN
        likenesses := likenesses
            || ARRAY(SELECT pgdep._order_likenesses(request, units, block, columns, places, share));
    END IF;
    likenesses := pgdep._with_runs(
        request, units, likenesses, block, pgdep._blocks(), columns, screen.drifting);
    -- The blocks' edges are forgotten, and what the caller left unlogged is not.
    PERFORM set_config('pgdep.values', coalesce(held, ''), true);
    RETURN likenesses;
END
$$;

-- The likenesses within entities that some results need.
CREATE FUNCTION pgdep._within_entities(
    request pgdep._request, units pgdep._units, screens pgdep._screen[], columns pgdep._column[],
    results pgdep._open_result[], pairs pgdep._pair[]
) RETURNS pgdep._likeness[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    grouped pgdep._grouping;
    entity pgdep._column;
    places int[];
    one_in int;
    drawn pgdep._request;
    likenesses pgdep._likeness[] := '{}'::pgdep._likeness[];
BEGIN
    FOR turn IN 1 .. cardinality(units.groupings) LOOP
        grouped := units.groupings[turn];
        -- Within one entity, rows are the only thing to count.
        CONTINUE WHEN grouped.origin = 'order' OR screens[turn].alike = '{}'
                      OR grouped.key <@ request.given;
        -- A second name for an entity, such as a customer's address, would add nothing.
        CONTINUE WHEN grouped.origin = 'found' AND EXISTS (
            SELECT FROM unnest(screens[turn].holds) AS other
            WHERE other < turn AND turn = ANY (screens[other].holds)
              AND abs(ln(units.groupings[other].levels / grouped.levels)) < 0.2);
        entity := pgdep._key_column(request, units, grouped.key);
        -- That a key determines itself is no matter of chance.
        places := pgdep._doubted_places(results, screens[turn], CASE grouped.origin
            WHEN 'named' THEN '{}'
            ELSE array_positions(pgdep._levels_of(columns), entity.level) END);
        CONTINUE WHEN places = '{}';
        one_in := pgdep._entities_per_draw(request, units, grouped, (
            SELECT max(x_levels) FROM unnest(results)
            WHERE x = ANY (places) AND x = ANY (screens[turn].kept)));
        drawn := request;
        IF one_in > 1 THEN
            drawn := pgdep._where(request, format(
                '%s %% %s = 0', pgdep._level_code(entity, entity.level), one_in));
            drawn.estimated_rows := request.estimated_rows / one_in;
        END IF;
        likenesses := likenesses || pgdep._with_runs(
            request, units,
            ARRAY(SELECT pgdep._entity_likenesses(
                drawn, units, turn, one_in, screens[turn].keyless, columns, places, pairs)),
            pgdep._hashed(entity), greatest(1, grouped.levels),
            (pgdep._with_fewer_levels(request, columns, results)).columns, screens[turn].drifting);
    END LOOP;
    RETURN likenesses;
END
$$;
