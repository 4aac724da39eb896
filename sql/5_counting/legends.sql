-- Turns count tables of codes into count tables of levels.

-- A column's first count table gives its margin and, if it is ranked, its levels.
CREATE TYPE pgdep._legend AS (
    levels int, null_code int, labels text[], is_ranked boolean, has_singles boolean,
    is_ordered boolean, is_whole boolean, margin pgdep._margin
);

CREATE FUNCTION pgdep._legend_of(request pgdep._request, coding pgdep._coding, kept_cells int)
RETURNS pgdep._legend
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    is_ranked CONSTANT boolean := coding.state IS NOT DISTINCT FROM 'ranked';
    source CONSTANT pgdep._column := coding.source;
    labels text[] :=
        coding.known[:CASE WHEN coding.levels <= kept_cells THEN kept_cells ELSE 3 END];
BEGIN
    IF source.labels IS NOT NULL AND source.is_key IS NOT TRUE THEN
        labels := ARRAY(SELECT source.labels[bin] FROM unnest(labels::int[]) AS bin);
    END IF;
    RETURN ROW(coding.levels, pgdep._null_code(coding), labels, is_ranked,
               source.is_key IS TRUE OR is_ranked AND pgdep._pools_singles(request),
               source.is_ordered, false, NULL::pgdep._margin);
END
$$;

-- A side's codes as level numbers, among which NULL follows the last value.
CREATE FUNCTION pgdep._level_numbers(legend pgdep._legend, codes int[]) RETURNS int[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN legend.is_ranked
                THEN array_replace(codes, pgdep._ranked_null(), legend.levels) ELSE codes END
$$;

-- A legend, completed from one side of a count table.
CREATE FUNCTION pgdep._whole_legend(
    legend pgdep._legend, codes int[], counts bigint[], needs_margin boolean
) RETURNS pgdep._legend
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF legend.is_ranked THEN
        SELECT coalesce(max(code), 1) + 1 INTO legend.levels
        FROM (SELECT unnest(codes)) AS listed (code) WHERE code < pgdep._ranked_null();
        legend.null_code := CASE WHEN pgdep._ranked_null() = ANY (codes) THEN legend.levels END;
    END IF;
    IF needs_margin THEN
        legend.margin := pgdep._margin_of(
            pgdep._level_numbers(legend, codes), counts, legend.has_singles, legend.is_ordered,
            legend.levels);
    END IF;
    legend.is_whole := true;
    RETURN legend;
END
$$;

-- Whether a ranked column has turned out to have so few levels that their labels are wanted.
CREATE FUNCTION pgdep._lacks_labels(legend pgdep._legend, kept_cells int) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT legend.is_ranked
           AND coalesce((legend.margin).levels, legend.levels - 2) <= greatest(3, kept_cells)
$$;

-- A count table with its strata labelled, and numbered so that those with a NULL come last.
CREATE FUNCTION pgdep._with_strata(cells pgdep._cells, legends pgdep._legend[], given int[])
RETURNS pgdep._cells
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET enable_nestloop = off AS $$
DECLARE
    units int[];
BEGIN
    FOR digit IN REVERSE cardinality(given) .. 1 LOOP
        units[digit] := coalesce(units[digit + 1] * legends[given[digit + 1]].levels, 1);
    END LOOP;
    WITH strata AS MATERIALIZED (
        SELECT *, row_number() OVER (ORDER BY has_null, z)::int AS number
        FROM (SELECT z, bool_or(code = legends[place].null_code) IS TRUE AS has_null,
                     array_agg(legends[place].labels[code] ORDER BY digit)::text AS label
              FROM (SELECT z, digit, given[digit] AS place,
                           (z - 1) / units[digit] % legends[given[digit]].levels + 1 AS code
                    FROM (SELECT z, generate_subscripts(given, 1) AS digit
                          FROM (SELECT DISTINCT unnest(cells.z)) AS listed (z)) AS digits) AS codes
              GROUP BY z) AS described
    )
    SELECT ARRAY(SELECT number FROM unnest(cells.z) WITH ORDINALITY AS cell (z, place)
                 JOIN strata USING (z) ORDER BY place),
           min(number) FILTER (WHERE has_null), array_agg(label ORDER BY number)
    INTO cells.z, cells.z_null, cells.z_labels FROM strata;
    RETURN cells;
END
$$;

-- What is wanted of a job's count table. x and y are margins that the caller has already.
CREATE FUNCTION pgdep._as_wanted(
    id int, cells pgdep._cells, wanted text, drop_nulls boolean, kept_cells int,
    x pgdep._margin DEFAULT NULL, y pgdep._margin DEFAULT NULL, OUT counted pgdep._counted
) LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    measured record;
BEGIN
    counted.id := id;
    IF wanted = 'measures' THEN
        measured := pgdep._evaluate(cells, drop_nulls, x, y);
        counted.forward := measured.forward;
        counted.backward := measured.backward;
        counted.sums := measured.sums;
    ELSIF wanted = 'score' THEN
        counted.score := pgdep._score_cells(cells, drop_nulls);
    END IF;
    IF wanted = 'cells' OR cardinality(cells.n) <= kept_cells
                           AND NOT (cells.x_has_singles OR cells.y_has_singles)
                           AND cardinality(cells.x_labels) >= ALL (cells.x)
                           AND cardinality(cells.y_labels) >= ALL (cells.y) THEN
        counted.cells := cells;
    END IF;
END
$$;

-- What is wanted of the _coded_table rows of a cursor. They are from one reading of the rows, so a
-- column's margin serves all its jobs. A table with a value that the survey missed is left out.
CREATE FUNCTION pgdep._decoded_tables(
    request pgdep._request, codings pgdep._coding[], pass pgdep._pass, tables refcursor,
    wanted text, kept_cells int
) RETURNS SETOF pgdep._counted
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    tasks CONSTANT pgdep._task[] := pass.tasks;
    needs_margins CONSTANT boolean := wanted = 'measures' AND request.given = '{}';
    legends pgdep._legend[];
    counted pgdep._coded_table;
    task pgdep._task;
    place int;
    x pgdep._legend;
    y pgdep._legend;
    cells pgdep._cells;
BEGIN
    FOREACH place IN ARRAY pass.places LOOP
        legends[place] := pgdep._legend_of(request, codings[place], kept_cells);
    END LOOP;
    -- A FOR loop would hold 50 tables at a time.
    LOOP
        FETCH tables INTO counted;
        EXIT WHEN NOT FOUND;
        CONTINUE WHEN 0 = ANY (counted.x) OR 0 = ANY (counted.y) OR 0 = ANY (counted.z);
        task := tasks[counted.turn];
        IF NOT legends[task.anchor].is_whole THEN
            legends[task.anchor] :=
                pgdep._whole_legend(legends[task.anchor], counted.x, counted.n, needs_margins);
        END IF;
        IF NOT legends[task.partner].is_whole THEN
            legends[task.partner] :=
                pgdep._whole_legend(legends[task.partner], counted.y, counted.n, needs_margins);
        END IF;
        x := legends[task.x];
        y := legends[task.anchor + task.partner - task.x];
        CONTINUE WHEN pgdep._lacks_labels(x, kept_cells) OR pgdep._lacks_labels(y, kept_cells);
        IF task.x <> task.anchor THEN
            counted := ROW(counted.turn, counted.z, counted.y, counted.x, counted.n);
        END IF;
        cells.z := counted.z;
        cells.x := pgdep._level_numbers(x, counted.x);
        cells.y := pgdep._level_numbers(y, counted.y);
        cells.n := counted.n;
        counted := NULL;
        cells.z_null := NULL;
        cells.x_null := x.null_code;
        cells.y_null := y.null_code;
        cells.z_labels := NULL;
        cells.x_labels := x.labels;
        cells.y_labels := y.labels;
        cells.x_has_singles := x.has_singles;
        cells.y_has_singles := y.has_singles;
        cells.x_is_ordered := x.is_ordered;
        cells.y_is_ordered := y.is_ordered;
        IF task.given <> '{}' AND (wanted <> 'score' OR request.drop_nulls
                                   OR cardinality(cells.n) <= kept_cells) THEN
            cells := pgdep._with_strata(cells, legends, task.given);
        END IF;
        RETURN NEXT pgdep._as_wanted(
            task.id, cells, wanted, request.drop_nulls, kept_cells, x.margin, y.margin);
    END LOOP;
    CLOSE tables;
END
$$;
