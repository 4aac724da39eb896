-- Counts one job with GROUP BY. It suits every source, type and option. It holds the count table,
-- and sorts and hash tables within work_mem.

-- SQL for one side of a count table, whose columns follow the first `skipped` of a group query.
CREATE FUNCTION pgdep._side(
    columns pgdep._column[], skipped int,
    OUT has_null text, OUT sort_keys text, OUT number text, OUT label text, OUT labels text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    one pgdep._column;
    output text;
    outputs text;
    texts text[];
BEGIN
    FOREACH one IN ARRAY columns LOOP
        skipped := skipped + 1;
        output := 'c' || skipped;
        -- Bytewise order is quicker, and tells the same values apart.
        outputs := concat_ws(', ', outputs,
                             output || CASE WHEN one.kind = 'text' THEN ' COLLATE "C"' ELSE '' END);
        texts := texts || CASE WHEN one.labels IS NULL THEN output
                               ELSE format('(%L::text[])[%s]', one.labels, output) END;
    END LOOP;
    has_null := coalesce('num_nulls(' || outputs || ') > 0', 'false');
    sort_keys := CASE WHEN cardinality(columns) > 1 THEN has_null || ', ' ELSE '' END || outputs;
    number := coalesce('dense_rank() OVER (ORDER BY ' || sort_keys || ')::int', 'NULL::int');
    label := format('(%s)::text COLLATE "C"', array_to_string(texts, ', '));
    labels := coalesce('ARRAY[' || array_to_string(texts, '::text, ') || '::text]::text', 'NULL');
END
$$;

CREATE FUNCTION pgdep._too_many_cells(most bigint) RETURNS bigint
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    PERFORM pgdep._refuse(
        format('the count table has more than the limit of %s cells', most),
        'Use bins or sample, or leave out columns whose values hardly repeat. '
        'A work_mem above 64MB raises the limit.', '54000');
    RETURN NULL;
END
$$;

-- A key needs no counting, unless all labels are wanted.
CREATE FUNCTION pgdep._is_skipped_key(side pgdep._column[], labelled int) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT labelled < 2147483647 AND cardinality(side) = 1 AND side[1].is_key IS TRUE
$$;

-- The columns by which a side is counted. A key becomes a constant.
CREATE FUNCTION pgdep._counted_side(side pgdep._column[], labelled int) RETURNS pgdep._column[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN pgdep._is_skipped_key(side, labelled)
                THEN ARRAY[pgdep._computed(NULL, '0::int', NULL, NULL)] ELSE side END
$$;

-- The rows of a group query, or an error if they are too many. An estimate refuses what is clearly
-- too many, and this stops what it misses.
CREATE FUNCTION pgdep._within_most_cells(request pgdep._request, groups text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        SELECT * FROM (SELECT *, row_number() OVER () AS turn FROM (%1$s) AS groups) AS numbered
        WHERE turn <= %2$s + %2$s / 40 OR pgdep._too_many_cells(least(turn, %2$s)) = 0
        $sql$, groups, pgdep._most_cells(request.work_mem))
$$;

-- The query for one _cells value, with labels for the first `labelled` levels of x and y. Unless
-- all are wanted, a table with more cells than that, or with very long labels, has the first 3.
CREATE FUNCTION pgdep._cells_query(
    request pgdep._request, xs pgdep._column[], y pgdep._column, given pgdep._column[],
    labelled int DEFAULT 3
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    x_is_key CONSTANT boolean := pgdep._is_skipped_key(xs, labelled);
    y_is_key CONSTANT boolean := pgdep._is_skipped_key(ARRAY[y], labelled);
    x_side record;
    y_side record;
    z_side CONSTANT record := pgdep._side(given, cardinality(xs) + 1);
    last_labelled CONSTANT text := CASE WHEN labelled BETWEEN 4 AND 1e9 THEN pgdep._fill($sql$(
        SELECT CASE WHEN count(*) > {{most}} OR sum(octet_length(concat(x_label, y_label))) > 1e7
                    THEN 3 ELSE {{most}} END
        FROM (TABLE cells LIMIT {{most}} + 1) AS head)$sql$, jsonb_build_object('most', labelled))
        ELSE labelled::text END;
    labels CONSTANT text := $sql$(
        SELECT array_agg(label ORDER BY number) FROM (
            SELECT %1$s AS number, min(%1$s_label COLLATE "C") AS label FROM cells
            WHERE %1$s <= %2$s GROUP BY 1) AS levels)$sql$;
BEGIN
    xs := pgdep._counted_side(xs, labelled);
    y := (pgdep._counted_side(ARRAY[y], labelled))[1];
    x_side := pgdep._side(xs, 0);
    y_side := pgdep._side(ARRAY[y], cardinality(xs));
    -- The last window is computed first, so x's can use the order of a sorting GROUP BY.
    RETURN pgdep._fill($sql$
        WITH cells AS (
            SELECT {{z}} AS z, {{y}} AS y, {{x}} AS x, n,
                   {{z_null}} AS z_null, {{x_null}} AS x_null, {{y_null}} AS y_null,
                   {{x_label}} AS x_label, {{y_label}} AS y_label, {{z_label}} AS z_label
            FROM ({{counted}}) AS counted
        )
        SELECT ROW(
            array_agg(z) FILTER (WHERE z IS NOT NULL), array_agg(x), array_agg(y), array_agg(n),
            min(z) FILTER (WHERE z_null),
            min(x) FILTER (WHERE x_null), min(y) FILTER (WHERE y_null),
            {{x_labels}}, {{y_labels}}, {{x_is_key}}, {{y_is_key}}, {{z_labels}},
            {{x_is_ordered}}, {{y_is_ordered}})::pgdep._cells
        FROM cells
        $sql$, jsonb_build_object(
        'x_is_ordered', cardinality(xs) = 1 AND xs[1].is_ordered IS TRUE,
        'y_is_ordered', y.is_ordered IS TRUE,
        'z', z_side.number, 'x', x_side.number, 'y', y_side.number,
        'z_null', z_side.has_null, 'x_null', x_side.has_null, 'y_null', y_side.has_null,
        'x_label', x_side.label, 'y_label', y_side.label,
        'x_labels', format(labels, 'x', last_labelled),
        'y_labels', format(labels, 'y', last_labelled),
        'z_labels', format(labels, 'z', last_labelled),
        'z_label', CASE WHEN labelled > 3 THEN z_side.labels ELSE 'NULL' END || '::text',
        'counted', pgdep._within_most_cells(request, pgdep._group_query(request, xs || y || given)),
        'x_is_key', x_is_key, 'y_is_key', y_is_key));
END
$$;

CREATE FUNCTION pgdep._task_query(
    request pgdep._request, codings pgdep._coding[], task pgdep._task, kept_cells int
) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN pgdep._cells_query(
        request, ARRAY[codings[task.x].source],
        codings[task.anchor + task.partner - task.x].source,
        ARRAY(SELECT codings[place].source FROM unnest(task.given) AS place),
        greatest(3, kept_cells));
END
$$;
