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

-- The share of a table's rows on which likeness is measured, where `rows` would be read.
CREATE FUNCTION pgdep._measured_share(request pgdep._request, rows float8) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN request.kind = 'table' AND request.weight IS NULL AND rows > 50000
                THEN 20000 / rows ELSE 1 END
$$;

CREATE FUNCTION pgdep._thinned(request pgdep._request, share float8) RETURNS pgdep._request
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF share < 1 THEN
        request := pgdep._where(
            request, format('hashtid(ctid) & 1048575 < %s', ceil(1048576 * share)));
        request.estimated_rows := request.estimated_rows * share;
    END IF;
    RETURN request;
END
$$;

-- The scales of all rows, from those of a share that has n rows, in `groups` groups unless those
-- are equal. Likeness is raised by about its standard error, so that the share's luck gives no
-- false finding. That costs only effects far too weak to see in so many rows.
CREATE FUNCTION pgdep._of_all_rows(
    scales pgdep._scale[], share float8, n float8, groups float8 DEFAULT NULL
) RETURNS pgdep._scale[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN share = 1 THEN scales ELSE ARRAY(
        SELECT ROW(partners / share, reach / share, first + error, second + error)::pgdep._scale
        FROM unnest(scales) WITH ORDINALITY, coalesce(groups, n / (partners + 1)) AS own,
             LATERAL (SELECT CASE WHEN ordinality = cardinality(scales) THEN 0
                                  ELSE (1 - share) * sqrt(own / n / greatest(1, n - own)) END)
                 AS likely (error)
        ORDER BY ordinality) END
$$;

-- From the result of a key predicting a column, in one entity of every `one_in`. share is that of
-- the rows that have a key, and `measured` that of those rows that were counted.
CREATE FUNCTION pgdep._entity_likeness(
    turn int, place int, result pgdep.dependency, both_sums pgdep._both_sums, is_backward boolean,
    share float8, one_in int, measured float8 DEFAULT 1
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
    IF measured < 1 THEN
        likeness.scales := pgdep._of_all_rows(
            likeness.scales, measured, sums.n, result.x_levels * likeness.strata);
    END IF;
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
    measured CONSTANT float8 := pgdep._measured_share(request, units.total / one_in);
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
                WHEN one_in > 1 OR measured < 1 THEN 1 - coalesce(keyless, 0)
                ELSE least(1, ((forward).n + (forward).null_rows * request.drop_nulls::int)::float8
                              / units.total) END, one_in, measured)
            FROM pgdep._pairs_with_key(
                pgdep._thinned(request, measured), units, grouped.key, columns, places)
            WHERE (forward).n > 0 OFFSET 0) AS made (one);
    END IF;
END
$$;
