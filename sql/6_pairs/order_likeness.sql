-- Measures how alike each column is in rows that are close in order.

-- A count table of groups against the codes of the column at some place.
CREATE TYPE pgdep._coded_groups AS (place int, zs int[], gs int[], ys int[], ns float8[]);

-- Such tables for some columns, from one read. rows gives the columns g, z and codes.
CREATE FUNCTION pgdep._counted_groups(
    request pgdep._request, columns pgdep._column[], places int[], rows text
) RETURNS SETOF pgdep._coded_groups
LANGUAGE sql STABLE AS $$
    SELECT places[turn], zs, gs, ys, ns FROM pgdep._read_in_order(request, pgdep._fill($sql$
        SELECT turn, array_agg(z), array_agg(g), array_agg(y), array_agg(n)
        FROM (SELECT turn, z, g, y, count(*)::float8 AS n
              FROM (SELECT z, g, unnest(codes) AS y, unnest({{turns}}::int[]) AS turn
                    FROM ({{rows}}) AS placed) AS coded
              WHERE y <> ALL (({{dropped}}::int[])[turn:turn]) OR {{keeps_nulls}}
              GROUP BY 1, 2, 3, 4) AS counted
        GROUP BY turn$sql$, jsonb_build_object(
        'rows', rows, 'turns', quote_literal(ARRAY(SELECT generate_subscripts(places, 1))),
        'keeps_nulls', NOT request.drop_nulls, 'dropped', quote_literal(ARRAY(
            SELECT CASE WHEN is_ordered THEN cardinality(labels) - 1 ELSE 0 END
            FROM unnest(pgdep._columns_at(columns, places)))))),
        'turn int, zs int[], gs int[], ys int[], ns float8[]')
        AS counted (turn int, zs int[], gs int[], ys int[], ns float8[])
$$;

-- The query for rows with their group g, stratum z, the codes of some columns, and their order.
CREATE FUNCTION pgdep._grouped_rows(
    request pgdep._request, units pgdep._units, by pgdep._column, columns pgdep._column[]
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(
        'SELECT c1 AS g, hash_array(%s) AS z, %s AS codes, moment, place FROM (%s) AS placed',
        pgdep._level_codes(given, 1), pgdep._level_codes(columns, 1 + cardinality(given)),
        pgdep._placed_rows(request, units, by || given || columns, pgdep._rows_from(request)))
    FROM pgdep._countable_columns(request, request.given) AS given
$$;

-- The share of `groups` groups that has about `wanted` rows, but at least `fewest` groups.
CREATE FUNCTION pgdep._share_of_groups(units pgdep._units, wanted float8, groups float8, fewest int)
RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN groups <= fewest THEN 1
                ELSE least(1, greatest(wanted / units.total, fewest / groups)) END
$$;

-- SQL for whether the group g is in a fixed share of them.
CREATE FUNCTION pgdep._is_group_drawn(share float8) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('hashint4(g) & 1048575 < %s', ceil(1048576 * share))
$$;

-- The scales of runs of 4 to 256 consecutive rows within some of the groups of `by`.
CREATE FUNCTION pgdep._run_scales(
    request pgdep._request, units pgdep._units, by pgdep._column, groups float8,
    columns pgdep._column[], places int[]
) RETURNS TABLE (place int, runs pgdep._scale[])
LANGUAGE sql STABLE AS $$
    SELECT place, trim_array(pgdep._scales(zs, gs, ys, ns, columns[place].is_ordered, ARRAY(
        SELECT merge FROM unnest('{1,4,16,64}'::int[]) AS merge
        WHERE merge = 1 OR 6 * merge < units.total / groups), 4), 1)
    FROM pgdep._counted_groups(request, columns, places, format($sql$
        SELECT (dense_rank() OVER (ORDER BY g) * 128 + turn / 4)::int AS g, z, codes
        FROM (SELECT *, row_number() OVER (PARTITION BY g ORDER BY moment, place) - 1 AS turn
              FROM (%s) AS grouped WHERE %s) AS numbered
        WHERE turn < 512$sql$,
        pgdep._grouped_rows(request, units, by, pgdep._columns_at(columns, places)),
        pgdep._is_group_drawn(pgdep._share_of_groups(
            units, least(16384, greatest(4096, units.total / 64)), groups, 16))))
$$;

-- The count tables of the order's blocks against some columns.
CREATE FUNCTION pgdep._block_tables(
    request pgdep._request, units pgdep._units, block pgdep._column, columns pgdep._column[],
    places int[]
) RETURNS SETOF pgdep._coded_groups
LANGUAGE plpgsql STABLE AS $$
DECLARE
    planned record;
    counted pgdep._counted;
    cells pgdep._cells;
    last int;
BEGIN
    -- The engine would cost more than it saves, or could not number the rows.
    IF pgdep._sees_rows(request)
       AND (units.total < 30000 OR units.order_by IS NULL AND NOT pgdep._is_one_heap(request)) THEN
        RETURN QUERY SELECT * FROM pgdep._counted_groups(
            request, columns, places,
            pgdep._grouped_rows(request, units, block, pgdep._columns_at(columns, places)));
        RETURN;
    END IF;
    planned := pgdep._pair_jobs(
        request, columns || block, array_fill(cardinality(columns) + 1, ARRAY[cardinality(places)]),
        places);
    FOR counted IN SELECT * FROM pgdep._count(request, planned.columns, planned.jobs, 'cells') LOOP
        cells := counted.cells;
        IF request.drop_nulls THEN
            cells.x_null := NULL;
            cells := pgdep._without_nulls(cells);
        END IF;
        CONTINUE WHEN cells.n IS NULL OR cells.x_has_singles OR cells.y_has_singles;
        last := (SELECT max(x) FROM unnest(cells.x) AS x);
        RETURN NEXT ROW(places[counted.id], cells.z,
                        ARRAY(SELECT (unnest(cells.x) - 1) * pgdep._blocks() / last), cells.y,
                        cells.n::float8[]);
    END LOOP;
END
$$;

-- The likeness of some columns in 256, 64, 16, 8, 4 and 2 blocks of the order, in a share of rows.
CREATE FUNCTION pgdep._order_likenesses(
    request pgdep._request, units pgdep._units, block pgdep._column, columns pgdep._column[],
    places int[], share float8
) RETURNS SETOF pgdep._likeness
LANGUAGE plpgsql STABLE AS $$
DECLARE
    fewest_moments CONSTANT int := 8;
    counted pgdep._coded_groups;
    likeness pgdep._likeness;
BEGIN
    likeness.turn := cardinality(units.groupings);
    request := pgdep._thinned(request, share);
    units.total := units.total * share;
    FOR counted IN SELECT * FROM pgdep._block_tables(request, units, block, columns, places) LOOP
        EXIT WHEN (SELECT count(DISTINCT g) FROM unnest(counted.gs) AS g) < fewest_moments;
        likeness.place := counted.place;
        likeness.scales := pgdep._of_all_rows(pgdep._scales(
            counted.zs, counted.gs, counted.ys, counted.ns, columns[counted.place].is_ordered,
            '{1,4,16,32,64,128}', units.total::float8 / pgdep._blocks()), share, units.total);
        SELECT CASE WHEN sum(last - first) <= max(last) - min(first) THEN count(*) END
        INTO likeness.sorted_levels
        FROM (SELECT min(g) AS first, max(g) AS last
              FROM unnest(counted.gs, counted.ys) AS cells (g, y) GROUP BY y) AS spans;
        RETURN NEXT likeness;
    END LOOP;
END
$$;
