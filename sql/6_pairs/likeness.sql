-- Measures, on all rows, how alike each column is within a grouping.

CREATE TYPE pgdep._likeness AS (
    turn int,               -- The grouping's place among the source's.
    place int,              -- The column's among the columns.
    scales pgdep._scale[],  -- The groups, larger ones if there are any, and the whole table.
    runs pgdep._scale[],    -- Runs of rows within a group. NULL unless the column drifts there.
    -- Within entities.
    entities float8,
    effective float8,       -- The number of equal entities that would have as many pairs of rows.
    strata float8,          -- In how many an entity has rows, on average.
    mu float8,
    mu_reverse float8,
    -- Along the order.
    sorted_levels int       -- How many levels it has, if each forms one run.
);

-- From the result of a key predicting a column. share is that of the rows that have a key.
CREATE FUNCTION pgdep._entity_likeness(
    turn int, place int, result pgdep.dependency, both_sums pgdep._both_sums, is_backward boolean,
    share float8
) RETURNS pgdep._likeness
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    sums CONSTANT pgdep._sums :=
        CASE WHEN is_backward THEN both_sums.backward ELSE both_sums.forward END;
    of_key CONSTANT pgdep._sums :=
        CASE WHEN is_backward THEN both_sums.forward ELSE both_sums.backward END;
    partners CONSTANT float8 := share * (of_key.squares / sums.n - 1);
    agreeing CONSTANT float8 := 1 - of_key.v / sums.n;
    first CONSTANT float8 := coalesce(result.strength, 0);
    likeness pgdep._likeness;
BEGIN
    likeness.turn := turn;
    likeness.place := place;
    likeness.entities := result.x_levels;
    likeness.strata := greatest(1, sums.n * result.expected_tau / result.x_levels);
    likeness.effective := greatest(1 / agreeing, sums.n ^ 2 / of_key.squares / likeness.strata);
    likeness.mu := result.mu;
    likeness.mu_reverse := result.mu_reverse;
    likeness.scales := ARRAY[
        ROW(partners, (partners + 1) * likeness.strata - 1, first,
            coalesce(pgdep._mu((sums.second).d, (sums.second).room), first)),
        ROW(of_key.squares / sums.n / agreeing - 1, 0, 0, 0)];
    RETURN likeness;
END
$$;

-- The pairs of a key with the columns at some places, where one entity in `one_in` is counted.
CREATE FUNCTION pgdep._pairs_with_key(
    request pgdep._request, key text[], one_in int, columns pgdep._column[], places int[]
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE AS $$
DECLARE
    own CONSTANT int := cardinality(columns) + 1;
    entity pgdep._column := pgdep._key_column(request, key);
    place int;
BEGIN
    IF cardinality(key) > 1 AND request.kind IN ('shards', 'stand_in') THEN
        RETURN QUERY
        SELECT pair.* FROM unnest(places) AS listed, pgdep._measured_pair(
            request, columns || entity, own, listed, pgdep._grouped_cells(
                request, pgdep._unbinned_columns(request, key), columns[listed],
                pgdep._countable_columns(request, request.given))) AS pair;
        RETURN;
    ELSIF cardinality(key) > 1 THEN
        entity := pgdep._hashed(entity);
    END IF;
    IF one_in > 1 THEN
        request := pgdep._where(request, format(
            '%s %% %s = 0', pgdep._level_code(entity, entity.level), one_in));
        request.estimated_rows := request.estimated_rows / one_in;
    END IF;
    FOREACH place IN ARRAY places LOOP
        IF columns[place].kind IS NULL THEN
            columns[place] := pgdep._hashed(columns[place]);
        END IF;
    END LOOP;
    RETURN QUERY SELECT * FROM pgdep._measure_pairs(
        request, columns || entity, array_fill(own, ARRAY[cardinality(places)]), places);
END
$$;

-- The likeness of the columns at some places within a key's entities. It is in their pairs with
-- the key, which a scan may have measured already. keyless is as in _screen.
CREATE FUNCTION pgdep._entity_likenesses(
    request pgdep._request, units pgdep._units, turn int, keyless float8, columns pgdep._column[],
    places int[], pairs pgdep._pair[]
) RETURNS SETOF pgdep._likeness
LANGUAGE plpgsql STABLE AS $$
DECLARE
    grouped CONSTANT pgdep._grouping := units.groupings[turn];
    size CONSTANT float8 := units.total / greatest(1, grouped.levels);
    -- A share of many entities tells as much as all, unless a few of them hold most rows.
    enough CONSTANT int := CASE WHEN grouped.repeats > 3 * size THEN 50000 ELSE 3000 END;
    one_in CONSTANT int := greatest(1, CASE WHEN pgdep._sees_rows(request)
        THEN floor(least(grouped.levels / enough, units.total / 30000)) END);
    scanned CONSTANT int :=
        array_position(pgdep._levels_of(columns), pgdep._value_list(request.source, grouped.key));
    likeness pgdep._likeness;
BEGIN
    -- A row without a key is like no other. A few such rows can pass for one more entity.
    IF one_in = 1 AND units.total * keyless ^ 2 < (size - 1) / 2 AND keyless < 0.02 THEN
        FOR likeness IN
            SELECT (one).* FROM (
                SELECT CASE WHEN first = scanned
                    THEN pgdep._entity_likeness(turn, second, forward, sums, false, 1)
                    ELSE pgdep._entity_likeness(turn, first, backward, sums, true, 1) END
                FROM unnest(pairs) WHERE scanned IN (first, second) AND (forward).n > 0
                                     AND first + second - scanned = ANY (places)
                OFFSET 0) AS made (one)
        LOOP
            places := array_remove(places, likeness.place);
            RETURN NEXT likeness;
        END LOOP;
    ELSIF request.kind = 'stand_in' THEN
        request.drop_nulls := true;
    ELSE
        request := pgdep._where(request, (
            SELECT string_agg(pgdep._is_present(one, level), ' AND ')
            FROM unnest(pgdep._unbinned_columns(request, grouped.key)) AS one));
    END IF;
    IF places <> '{}' THEN
        RETURN QUERY
        SELECT (one).* FROM (
            SELECT pgdep._entity_likeness(turn, second, forward, sums, false, least(
                1, ((forward).n + (forward).null_rows * request.drop_nulls::int)::float8
                   * one_in / units.total))
            FROM pgdep._pairs_with_key(request, grouped.key, one_in, columns, places)
            WHERE (forward).n > 0 OFFSET 0) AS made (one);
    END IF;
END
$$;
