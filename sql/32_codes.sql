-- Writes the expression that codes a column's values, and measures count tables of such codes.

CREATE FUNCTION pgdep._null_code(coding pgdep._coding) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN coding.known[coding.levels] IS NULL THEN coding.levels END
$$;

-- SQL for a value's code times `unit`, as an integer of `type`. It is never NULL.
CREATE FUNCTION pgdep._code(coding pgdep._coding, type text, unit bigint DEFAULT 1) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    source CONSTANT pgdep._column := coding.source;
    present CONSTANT text[] := array_remove(coding.known, NULL);
    otherwise text := format('0::%s', type);
    lookup text;
    low bigint;
    high bigint;
BEGIN
    IF source.is_key THEN
        RETURN format('%s::%s', unit, type);
    ELSIF pgdep._null_code(coding) IS NOT NULL THEN
        otherwise := format('CASE WHEN %s IS NOT DISTINCT FROM NULL THEN %s::%s ELSE 0 END',
                            source.level, coding.levels * unit, type);
    END IF;
    IF source.kind IN ('integer', 'binned') THEN
        SELECT min(value), max(value) INTO low, high FROM unnest(present::bigint[]) AS value;
    END IF;

    IF present = '{}' THEN
        RETURN otherwise;
    ELSIF low > -1e9 AND high < 1e9 AND high - low < 1000 + 10 * coding.levels THEN
        -- A subscript out of range gives NULL, but one beyond an int is an error.
        SELECT format('(''[%s:%s]=%s''::%s[])[%s]', low, high,
                      array_agg(coalesce(code * unit, 0) ORDER BY value), type, source.level)
        INTO lookup
        FROM generate_series(low, high) AS value
        LEFT JOIN unnest(present::bigint[]) WITH ORDINALITY AS codes (value, code) USING (value);
        IF source.kind = 'integer' AND source.type = 'bigint' THEN
            lookup := format('CASE WHEN %s BETWEEN %s AND %s THEN %s END',
                             source.level, low, high, lookup);
        END IF;
    ELSIF source.kind IN ('boolean', 'integer', 'text') AND coding.levels <= 16 THEN
        RETURN (
            SELECT format('CASE %s%s %s ELSE %s END', source.level,
                          CASE source.kind WHEN 'text' THEN '::text COLLATE "C"' END,
                          string_agg(format('WHEN %L THEN %s::%s', value, code * unit, type), ' '),
                          otherwise)
            FROM unnest(present) WITH ORDINALITY AS codes (value, code));
    ELSIF source.kind IN ('continuous', 'other') AND coding.levels <= 32
          AND source.type !~ E'\\[\\]$' AND source.level = quote_ident(source.name) THEN
        -- coalesce gives the type under a domain. The caller may have no right to name it.
        lookup := format('array_position(%L, coalesce(%s, NULL)) * %s::%s',
                         present, source.level, unit, type);
    ELSE
        SELECT format('(%L::jsonb ->> (%s)::text)::%s',
                      jsonb_object_agg(value, (code * unit)::text), source.level, type)
        INTO lookup FROM unnest(present) WITH ORDINALITY AS codes (value, code);
    END IF;
    RETURN format('coalesce(%s, %s)', lookup, otherwise);
END
$$;

-- What measuring needs of a coding. It travels to a worker as text.
CREATE TYPE pgdep._legend AS (source pgdep._column, levels int, null_code int, labels text[]);

CREATE FUNCTION pgdep._legend_of(coding pgdep._coding, kept_cells int) RETURNS pgdep._legend
LANGUAGE plpgsql STABLE AS $$
DECLARE
    source pgdep._column := coding.source;
    labels text[] :=
        coding.known[:CASE WHEN coding.levels <= kept_cells THEN kept_cells ELSE 3 END];
BEGIN
    IF source.labels IS NOT NULL AND NOT source.is_key THEN
        labels := ARRAY(SELECT source.labels[bin] FROM unnest(labels::int[]) AS bin);
    END IF;
    source.level := NULL;
    source.labels := NULL;
    RETURN ROW(source, coding.levels, pgdep._null_code(coding), labels);
END
$$;

-- The legends that some pairs use, as an SQL literal, each at its column's place.
CREATE FUNCTION pgdep._legends_literal(legends pgdep._legend[], places int[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    used pgdep._legend[];
    place int;
BEGIN
    FOR place IN SELECT DISTINCT unnest(places) LOOP
        used[place] := legends[place];
    END LOOP;
    RETURN format('%L::pgdep._legend[]', used);
END
$$;

CREATE TYPE pgdep._coded_table AS (first int, second int, z int[], x int[], y int[], n bigint[]);

-- Measures count tables from one pass over the rows, so a column's margin serves all its pairs.
-- A table with a value that the survey missed is left out.
CREATE FUNCTION pgdep._measured_tables(
    request pgdep._request, legends pgdep._legend[], tables pgdep._coded_table[], z_null int,
    kept_cells int
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    counted pgdep._coded_table;
    x pgdep._legend;
    y pgdep._legend;
    margins pgdep._margin[];
    has_margin boolean[];
BEGIN
    FOREACH counted IN ARRAY tables LOOP
        CONTINUE WHEN 0 = ANY (counted.x) OR 0 = ANY (counted.y) OR 0 = ANY (counted.z);
        x := legends[counted.first];
        y := legends[counted.second];
        IF counted.z IS NULL AND has_margin[counted.first] IS NULL THEN
            margins[counted.first] :=
                pgdep._margin_of(counted.x, counted.n, (x.source).is_key, x.levels);
            has_margin[counted.first] := true;
        END IF;
        IF counted.z IS NULL AND has_margin[counted.second] IS NULL THEN
            margins[counted.second] :=
                pgdep._margin_of(counted.y, counted.n, (y.source).is_key, y.levels);
            has_margin[counted.second] := true;
        END IF;
        RETURN NEXT pgdep._measured_pair(
            request, counted.first, counted.second, x.source, y.source,
            ROW(counted.z, counted.x, counted.y, counted.n, z_null, x.null_code, y.null_code,
                x.labels, y.labels, (x.source).is_key, (y.source).is_key),
            kept_cells, margins[counted.first], margins[counted.second]);
    END LOOP;
END
$$;
