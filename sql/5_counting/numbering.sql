-- Numbers the levels of cells as they pass by, without holding their values: from a list of a
-- side's levels, or by sorting where those are many too.

-- Some columns that are numbered together. They follow the first `skipped` of the cells' query.
CREATE TYPE pgdep._streamed_side AS (
    name text, columns pgdep._column[], skipped int,
    way text                -- listed, sorted, or sliced: a level's cells follow one with is_new.
);

-- Columns that are sorted bytewise, which spares a sort the copy of each text. A shard would not
-- be sent that collation.
CREATE FUNCTION pgdep._bytewise(request pgdep._request, columns pgdep._column[])
RETURNS pgdep._column[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    FOR place IN 1 .. cardinality(columns) LOOP
        IF columns[place].kind = 'text' AND request.kind <> 'shards' THEN
            columns[place].level := format('(%s) COLLATE "C"', columns[place].level);
        END IF;
    END LOOP;
    RETURN columns;
END
$$;

-- The sides x, y and z, whose columns follow the first `skipped` in that order. Rows that are read
-- only once cannot be listed.
CREATE FUNCTION pgdep._streamed_sides(
    request pgdep._request, xs pgdep._column[], ys pgdep._column[], given pgdep._column[],
    skipped int, slices int
) RETURNS pgdep._streamed_side[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(ROW(name, pgdep._bytewise(request, columns), skipped + before, CASE
        WHEN slices = 1 OR pgdep._cells_that_occur(request, columns, pgdep._many_cells())
                           > pgdep._many_cells() THEN 'sorted'
        ELSE 'listed' END)::pgdep._streamed_side)
    FROM (VALUES ('x', xs, 0), ('y', ys, cardinality(xs)), ('z', given, cardinality(xs || ys)))
        AS side (name, columns, before)
    WHERE cardinality(columns) > 0
$$;

-- SQL for a side's part in _read_numbered: the cells with its numbers, its list, and its labels.
CREATE FUNCTION pgdep._numbering(
    request pgdep._request, side pgdep._streamed_side,
    INOUT cells text, OUT list text, OUT labels text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    slots CONSTANT jsonb := jsonb_build_object(
        'cells', cells, 'x', side.name, 'levels', pgdep._group_query(request, side.columns),
        'most', 1.2 * pgdep._many_cells(),
        'matching', pgdep._same_levels(side.columns, 'cells', side.skipped, 'list', false)
    ) || to_jsonb(pgdep._side(side.columns, side.skipped * (side.way <> 'listed')::int));
BEGIN
    IF side.way = 'listed' THEN
        -- Planned alone, the levels are hashed. The limit bounds what the join expects of them.
        list := pgdep._fill($sql$
            "pgdep {{x}} levels" AS MATERIALIZED ({{levels}} LIMIT {{most}}),
            "pgdep {{x}}" AS MATERIALIZED (
                SELECT *, {{number}} AS number, {{has_null}} AS has_null
                FROM "pgdep {{x}} levels")$sql$, slots);
        cells := pgdep._fill($sql$
            SELECT cells.*, number AS {{x}}, has_null AS {{x}}_null
            FROM ({{cells}}) AS cells LEFT JOIN "pgdep {{x}}" AS list ON {{matching}}$sql$, slots);
        labels := pgdep._fill('ARRAY(SELECT {{label}} FROM "pgdep {{x}}" ORDER BY number)', slots);
    ELSIF side.way = 'sliced' THEN
        cells := pgdep._fill($sql$
            SELECT *, sum(is_new::int) OVER (ROWS UNBOUNDED PRECEDING)::int AS {{x}},
                   {{has_null}} AS {{x}}_null
            FROM ({{cells}}) AS cells$sql$, slots);
    ELSE
        cells := pgdep._fill($sql$
            SELECT *, dense_rank() OVER upward::int AS {{x}}, {{has_null}} AS {{x}}_null,
                   rank() OVER upward = row_number() OVER upward AS {{x}}_is_new,
                   {{label}} AS {{x}}_label
            FROM ({{cells}}) AS cells WINDOW upward AS (ORDER BY {{sort_keys}})$sql$, slots);
        labels := pgdep._fill($sql$pgdep._by_number(
            array_agg({{x}}_label) FILTER (WHERE {{x}}_is_new),
            array_agg({{x}}) FILTER (WHERE {{x}}_is_new))$sql$, slots);
    END IF;
END
$$;

-- An ORDER BY in the aggregate would sort all cells.
CREATE FUNCTION pgdep._by_number(labels text[], numbers int[]) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    ordered text[] := array_fill(NULL::text, ARRAY[cardinality(numbers)]);
    place int := 0;
    label text;
BEGIN
    FOREACH label IN ARRAY labels LOOP
        place := place + 1;
        ordered[numbers[place]] := label;
    END LOOP;
    RETURN ordered;
END
$$;

-- The query for one aggregate, `result`, of some cells. It may use each side's number by its name,
-- x_null and the like, and in a slot of that name its labels. Without strata, z is 0. There is no
-- row if a list missed a level.
CREATE FUNCTION pgdep._numbered_query(
    request pgdep._request, sides pgdep._streamed_side[], cells text, result text
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    labels jsonb;
    lists text[];
    side pgdep._streamed_side;
    numbering record;
BEGIN
    cells := pgdep._within_most_cells(request, cells);
    FOREACH side IN ARRAY
        ARRAY(SELECT one FROM unnest(sides) AS one ORDER BY way <> 'sliced', way = 'listed')
    LOOP
        numbering := pgdep._numbering(request, side, cells);
        cells := numbering.cells;
        lists := array_remove(lists || numbering.list, NULL);
        labels[side.name] := to_jsonb(numbering.labels);
    END LOOP;
    RETURN format(
        '%s SELECT %s FROM (SELECT * %s FROM (%s) AS cells) AS cells '
        'HAVING count(x + y + z) = count(*)',
        'WITH ' || nullif(array_to_string(lists, ', '), ''), pgdep._fill(result, labels),
        CASE WHEN NOT labels ? 'z' THEN ', 0 AS z, false AS z_null' END, cells);
END
$$;

-- Runs that query, for a result of the type of `whole`. Each worker would hold a hash table.
CREATE FUNCTION pgdep._read_numbered(
    request pgdep._request, sides pgdep._streamed_side[], cells text, result text,
    INOUT whole anyelement
) LANGUAGE plpgsql STABLE SET max_parallel_workers_per_gather = 0 SET enable_mergejoin = off
SET enable_sort = off AS $$
DECLARE
    answers int;
BEGIN
    -- Under a volatile filter, a list may lack a level.
    FOR attempt IN 1 .. 2 LOOP
        EXECUTE format('SELECT (whole).* FROM pgdep._read($1, $2) AS counted (whole %s)',
                       pg_typeof(whole))
            INTO whole USING request, pgdep._numbered_query(request, sides, cells, result);
        GET DIAGNOSTICS answers = ROW_COUNT;
        EXIT WHEN answers > 0;
        sides := ARRAY(
            SELECT ROW(name, columns, skipped,
                       replace(way, 'listed', 'sorted'))::pgdep._streamed_side FROM unnest(sides));
    END LOOP;
END
$$;
