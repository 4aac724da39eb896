-- Counts one pair with GROUP BY. It suits every source, type and option.

-- The query for the counts of some expressions, as the columns c1, c2, ... and n.
CREATE FUNCTION pgdep._group_query(request pgdep._request, expressions text[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    outputs text[];
    places int[];
BEGIN
    FOR place IN 1 .. cardinality(expressions) LOOP
        outputs[place] := format('%s AS c%s', expressions[place], place);
        places[place] := place;
    END LOOP;
    IF request.is_stand_in THEN
        RETURN pgdep._supplied_group_query(request, expressions);
    ELSIF request.is_remote THEN
        RETURN pgdep._sharded_group_query(request, outputs, places);
    END IF;
    RETURN format('SELECT %s, %s AS n %s GROUP BY %s', array_to_string(outputs, ', '),
                  pgdep._row_count(request), request.rows_from, array_to_string(places, ', '));
END
$$;

CREATE FUNCTION pgdep._row_count(request pgdep._request) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce('sum(' || quote_ident(request.weight) || '::bigint)::bigint', 'count(*)')
$$;

-- SQL for one side of a count table, whose columns follow the first `skipped` of a group query.
CREATE FUNCTION pgdep._side(
    columns pgdep._column[], skipped int,
    OUT expressions text[], OUT has_null text, OUT number text, OUT label text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    one pgdep._column;
    output text;
    outputs text;
BEGIN
    expressions := '{}';
    FOREACH one IN ARRAY columns LOOP
        expressions := expressions || one.level;
        output := 'c' || skipped + cardinality(expressions);
        -- Bytewise order is quicker, and tells the same values apart.
        outputs := concat_ws(', ', outputs,
                             output || CASE WHEN one.kind = 'text' THEN ' COLLATE "C"' ELSE '' END);
        label := concat_ws(', ', label, CASE
            WHEN one.labels IS NULL THEN output
            ELSE format('(%L::text[])[%s]', one.labels, output) END);
    END LOOP;
    has_null := coalesce('num_nulls(' || outputs || ') > 0', 'false');
    number := CASE cardinality(columns)
        WHEN 0 THEN 'NULL::int'
        WHEN 1 THEN format('dense_rank() OVER (ORDER BY %s)::int', outputs)
        ELSE format('dense_rank() OVER (ORDER BY %s, %s)::int', has_null, outputs) END;
    label := format('(%s)::text COLLATE "C"', label);
END
$$;

CREATE FUNCTION pgdep._most_cells() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 25000000;

CREATE FUNCTION pgdep._too_many_cells(most int) RETURNS bigint
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    PERFORM pgdep._refuse(
        format('the count table has more than the limit of %s cells', most),
        'Use bins or sample, or leave out columns whose values hardly repeat.', '54000');
    RETURN NULL;
END
$$;

-- The query for one _cells value, with labels for the first `labelled` levels of x and y. Unless
-- all are wanted, a table with more cells than that, or with very long labels, has the first 3.
CREATE FUNCTION pgdep._cells_query(
    request pgdep._request, xs pgdep._column[], y pgdep._column, given pgdep._column[],
    labelled int DEFAULT 3
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- A key needs no counting, unless all labels are wanted.
    may_skip CONSTANT boolean := labelled < 2147483647;
    x_is_key CONSTANT boolean := may_skip AND cardinality(xs) = 1 AND xs[1].is_key IS TRUE;
    y_is_key CONSTANT boolean := may_skip AND y.is_key IS TRUE;
    one_level CONSTANT pgdep._column := ROW('', '', '', '0::int', NULL, NULL, NULL, NULL);
    x_side CONSTANT record := pgdep._side(CASE WHEN x_is_key THEN ARRAY[one_level] ELSE xs END, 0);
    y_side CONSTANT record := pgdep._side(
        ARRAY[CASE WHEN y_is_key THEN one_level ELSE y END], cardinality(xs));
    z_side CONSTANT record := pgdep._side(given, cardinality(xs) + 1);
    last_labelled CONSTANT text := CASE WHEN may_skip AND labelled > 3 THEN format($sql$(
        SELECT CASE WHEN count(*) > %1$s OR sum(octet_length(concat(x_label, y_label))) > 1e7
                    THEN 3 ELSE %1$s END
        FROM (TABLE cells LIMIT %1$s + 1) AS head)$sql$, labelled) ELSE labelled::text END;
BEGIN
    RETURN format($sql$
        WITH cells AS (
            SELECT %s AS z, %s AS x, %s AS y, n, %s AS z_null, %s AS x_null, %s AS y_null,
                   %s AS x_label, %s AS y_label
            FROM (%s LIMIT %s + 1) AS counted
        )
        SELECT CASE WHEN count(*) <= %10$s OR pgdep._too_many_cells(%10$s) > count(*) THEN ROW(
            array_agg(z) FILTER (WHERE z IS NOT NULL), array_agg(x), array_agg(y), array_agg(n),
            min(z) FILTER (WHERE z_null),
            min(x) FILTER (WHERE x_null), min(y) FILTER (WHERE y_null),
            ARRAY(SELECT min(x_label) FROM cells WHERE x <= %11$s GROUP BY x ORDER BY x),
            ARRAY(SELECT min(y_label) FROM cells WHERE y <= %11$s GROUP BY y ORDER BY y),
            %12$L, %13$L)::pgdep._cells END
        FROM cells
        $sql$,
        z_side.number, x_side.number, y_side.number,
        z_side.has_null, x_side.has_null, y_side.has_null, x_side.label, y_side.label,
        pgdep._group_query(request, x_side.expressions || y_side.expressions || z_side.expressions),
        pgdep._most_cells(), last_labelled, x_is_key, y_is_key);
END
$$;

CREATE FUNCTION pgdep._grouped_cells(
    request pgdep._request, xs pgdep._column[], y pgdep._column,
    given pgdep._column[] DEFAULT '{}', labelled int DEFAULT 3
) RETURNS pgdep._cells
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT cells
            FROM pgdep._read(request, pgdep._cells_query(request, xs, y, given, labelled))
                AS counted (cells pgdep._cells));
END
$$;

CREATE FUNCTION pgdep._without_nulls(cells pgdep._cells) RETURNS pgdep._cells
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    SELECT array_agg(z) FILTER (WHERE z IS NOT NULL), array_agg(x), array_agg(y), array_agg(n)
    INTO cells.z, cells.x, cells.y, cells.n
    FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y), unnest(cells.n))
        AS cell (z, x, y, n)
    WHERE (z >= cells.z_null OR x >= cells.x_null OR y >= cells.y_null) IS NOT TRUE;
    RETURN cells;
END
$$;

CREATE FUNCTION pgdep._null_rows(cells pgdep._cells) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT coalesce(sum(n), 0)
            FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y), unnest(cells.n))
                AS cell (z, x, y, n)
            WHERE z >= cells.z_null OR x >= cells.x_null OR y >= cells.y_null);
END
$$;
