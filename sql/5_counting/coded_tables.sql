-- Measures count tables of codes.

-- What measuring needs of a coding. It travels to a worker as text, and there the column's first
-- count table gives its margin and, if it is ranked, its levels.
CREATE TYPE pgdep._legend AS (
    levels int, null_code int, labels text[], is_ranked boolean, has_singles boolean,
    margin pgdep._margin
);

CREATE FUNCTION pgdep._legend_of(request pgdep._request, coding pgdep._coding, kept_cells int)
RETURNS pgdep._legend
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_ranked CONSTANT boolean := coding.state IS NOT DISTINCT FROM 'ranked';
    source CONSTANT pgdep._column := coding.source;
    labels text[] :=
        coding.known[:CASE WHEN coding.levels <= kept_cells THEN kept_cells ELSE 3 END];
BEGIN
    IF source.labels IS NOT NULL AND NOT source.is_key THEN
        labels := ARRAY(SELECT source.labels[bin] FROM unnest(labels::int[]) AS bin);
    END IF;
    RETURN ROW(coding.levels, pgdep._null_code(coding), labels, is_ranked,
               source.is_key IS TRUE OR is_ranked AND pgdep._pools_singles(request),
               NULL::pgdep._margin);
END
$$;

CREATE TYPE pgdep._coded_table AS (first int, second int, z int[], x int[], y int[], n bigint[]);

-- A side's codes as level numbers, among which NULL follows the last value.
CREATE FUNCTION pgdep._level_numbers(legend pgdep._legend, codes int[]) RETURNS int[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN legend.is_ranked
                THEN array_replace(codes, pgdep._ranked_null(), legend.levels) ELSE codes END
$$;

-- A legend, completed from one side of a count table.
CREATE FUNCTION pgdep._whole_legend(
    legend pgdep._legend, codes int[], counts bigint[], has_strata boolean
) RETURNS pgdep._legend
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF legend.is_ranked THEN
        SELECT coalesce(max(code), 1) + 1 INTO legend.levels
        FROM (SELECT unnest(codes)) AS listed (code) WHERE code < pgdep._ranked_null();
        legend.null_code := CASE WHEN pgdep._ranked_null() = ANY (codes) THEN legend.levels END;
    END IF;
    IF NOT has_strata THEN
        legend.margin := pgdep._margin_of(
            pgdep._level_numbers(legend, codes), counts, legend.has_singles, legend.levels);
    END IF;
    RETURN legend;
END
$$;

-- Whether a ranked column has turned out to have so few levels that their labels are wanted.
CREATE FUNCTION pgdep._lacks_labels(legend pgdep._legend, kept_cells int) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT legend.is_ranked
           AND coalesce((legend.margin).levels, legend.levels - 2) <= greatest(3, kept_cells)
$$;

-- Measures the _coded_table rows of a query. They are from one pass over the rows, so a column's
-- margin serves all its pairs. A table with a value that the survey missed is left out.
CREATE FUNCTION pgdep._measured_tables(
    request pgdep._request, legends pgdep._legend[], query text, z_null int, kept_cells int,
    argument anyarray
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- A FOR loop would hold 50 tables at a time.
    tables refcursor;
    counted pgdep._coded_table;
    is_whole boolean[];
    x pgdep._legend;
    y pgdep._legend;
BEGIN
    OPEN tables NO SCROLL FOR EXECUTE query USING argument;
    LOOP
        FETCH tables INTO counted;
        EXIT WHEN NOT FOUND;
        CONTINUE WHEN 0 = ANY (counted.x) OR 0 = ANY (counted.y) OR 0 = ANY (counted.z);
        IF cardinality(counted.n) > pgdep._most_cells() THEN
            PERFORM pgdep._too_many_cells(pgdep._most_cells());
        END IF;
        IF is_whole[counted.first] IS NULL THEN
            legends[counted.first] := pgdep._whole_legend(
                legends[counted.first], counted.x, counted.n, counted.z IS NOT NULL);
            is_whole[counted.first] := true;
        END IF;
        IF is_whole[counted.second] IS NULL THEN
            legends[counted.second] := pgdep._whole_legend(
                legends[counted.second], counted.y, counted.n, counted.z IS NOT NULL);
            is_whole[counted.second] := true;
        END IF;
        x := legends[counted.first];
        y := legends[counted.second];
        CONTINUE WHEN pgdep._lacks_labels(x, kept_cells) OR pgdep._lacks_labels(y, kept_cells);
        RETURN NEXT pgdep._evaluated_pair(
            request.drop_nulls, counted.first, counted.second,
            ROW(counted.z, pgdep._level_numbers(x, counted.x), pgdep._level_numbers(y, counted.y),
                counted.n, z_null, x.null_code, y.null_code, x.labels, y.labels,
                x.has_singles, y.has_singles),
            kept_cells, x.margin, y.margin);
    END LOOP;
    CLOSE tables;
END
$$;

-- The query that does so for tables of the columns at some places.
CREATE FUNCTION pgdep._measuring_query(
    request pgdep._request, legends pgdep._legend[], places int[], tables_query text, z_null int,
    kept_cells int
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    used pgdep._legend[];
    place int;
BEGIN
    FOR place IN SELECT DISTINCT unnest(places) LOOP
        used[place] := legends[place];
    END LOOP;
    RETURN format('SELECT pgdep._measured_tables(%L, %L, %L, %L, %s, $1)',
                  request, used, tables_query, z_null, kept_cells);
END
$$;
