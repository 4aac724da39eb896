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

-- From the result of a key predicting a column, in one entity of every `one_in`. share is that of
-- the rows that have a key.
CREATE FUNCTION pgdep._entity_likeness(
    turn int, place int, result pgdep.dependency, both_sums pgdep._both_sums, is_backward boolean,
    share float8, one_in int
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
    likeness.entities := result.x_levels * one_in;
    likeness.strata := greatest(1, sums.n * result.expected_tau / result.x_levels);
    likeness.effective :=
        one_in * greatest(1 / agreeing, sums.n ^ 2 / of_key.squares / likeness.strata);
    likeness.mu := result.mu;
    -- Among fewer entities, the odds of guessing one are higher.
    likeness.mu_reverse :=
        result.mu_reverse / (1 + (one_in - 1) * (1 - greatest(0, result.mu_reverse)));
    likeness.scales := ARRAY[
        ROW(partners, (partners + 1) * likeness.strata - 1, first,
            coalesce(pgdep._mu((sums.second).d, (sums.second).room), first)),
        ROW(of_key.squares / sums.n / agreeing - 1, 0, 0, 0)];
    RETURN likeness;
END
$$;

-- Of how many of a key's entities one is counted. A share of many tells as much as all, unless a
-- few of them hold most rows. `levels` is the most of any column that the key all but determines.
CREATE FUNCTION pgdep._entities_per_draw(
    request pgdep._request, units pgdep._units, grouped pgdep._grouping, levels float8
) RETURNS int
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN pgdep._is_large(request, units) THEN greatest(1, floor(least(
        units.total / 10000,
        grouped.levels / CASE WHEN grouped.repeats * grouped.levels > 3 * units.total THEN 50000
                              ELSE least(3000, greatest(500, 5 * levels)) END)))::int ELSE 1 END
$$;

-- The pairs of a key with the columns at some places.
CREATE FUNCTION pgdep._pairs_with_key(
    request pgdep._request, units pgdep._units, key text[], columns pgdep._column[], places int[]
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE AS $$
DECLARE
    own CONSTANT int := cardinality(columns) + 1;
    entity pgdep._column := pgdep._key_column(request, units, key);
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
-- the key, which a scan may have measured already. The request has one entity of every `one_in`.
-- keyless is as in _screen.
CREATE FUNCTION pgdep._entity_likenesses(
    request pgdep._request, units pgdep._units, turn int, one_in int, keyless float8,
    columns pgdep._column[], places int[], pairs pgdep._pair[]
) RETURNS SETOF pgdep._likeness
LANGUAGE plpgsql STABLE AS $$
DECLARE
    grouped CONSTANT pgdep._grouping := units.groupings[turn];
    size CONSTANT float8 := units.total / greatest(1, grouped.levels);
    scanned CONSTANT int :=
        array_position(pgdep._levels_of(columns), pgdep._value_list(request.source, grouped.key));
    likeness pgdep._likeness;
BEGIN
    -- A row without a key is like no other. A few such rows can pass for one more entity.
    IF units.total * keyless ^ 2 < (size - 1) / 2 AND keyless < 0.02 THEN
        FOR likeness IN
            SELECT (one).* FROM (
                SELECT CASE WHEN first = scanned
                    THEN pgdep._entity_likeness(turn, second, forward, sums, false, 1, 1)
                    ELSE pgdep._entity_likeness(turn, first, backward, sums, true, 1, 1) END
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
            SELECT pgdep._entity_likeness(turn, second, forward, sums, false, CASE
                WHEN one_in > 1 THEN 1 - coalesce(keyless, 0)
                ELSE least(1, ((forward).n + (forward).null_rows * request.drop_nulls::int)::float8
                              / units.total) END, one_in)
            FROM pgdep._pairs_with_key(request, units, grouped.key, columns, places)
            WHERE (forward).n > 0 OFFSET 0) AS made (one);
    END IF;
END
$$;
