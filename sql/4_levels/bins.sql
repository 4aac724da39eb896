-- Turns a rule of the bins option into an expression that numbers each value's bin.

-- Part of a bin: a range, or one value of a group, which is both of its bounds. NULL is no bound.
CREATE TYPE pgdep._piece AS (
    code int, low text, high text, has_low boolean, has_high boolean, is_range boolean
);

CREATE FUNCTION pgdep._refuse_bins(binned pgdep._column, problem text, hint text) RETURNS void
LANGUAGE sql STABLE AS $$
    SELECT pgdep._refuse(format('bins for "%s": %s', binned.name, left(problem, 300)), hint)
$$;

CREATE FUNCTION pgdep._has_ranges(binned pgdep._column) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT binned.kind IN ('integer', 'continuous') OR binned.type = 'numeric'
$$;

CREATE FUNCTION pgdep._has_nan(binned pgdep._column) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT binned.type IN ('numeric', 'real', 'double precision')
$$;

CREATE FUNCTION pgdep._listed_values(binned pgdep._column, list jsonb) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF list = '[]' OR list @? 'strict $[*].type() ? (@ == "null" || @ == "array" || @ == "object")'
    THEN
        PERFORM pgdep._refuse_bins(
            binned, format('%s is not a list of values', list),
            'List one or more numbers or strings. NULL is in no bin: it stays NULL.');
    END IF;
    RETURN ARRAY(SELECT jsonb_array_elements_text(list));
END
$$;

CREATE FUNCTION pgdep._named_pieces(binned pgdep._column, code int, definition jsonb)
RETURNS pgdep._piece[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    bound CONSTANT text := E'\\s*(?:"([^"]+)"|([^][(),"\\s](?:[^][(),"]*[^][(),"\\s])?))?\\s*';
    parts text[];
BEGIN
    IF jsonb_typeof(definition) = 'array' THEN
        RETURN ARRAY(SELECT ROW(code, value, value, true, true, false)::pgdep._piece
                     FROM unnest(pgdep._listed_values(binned, definition)) AS value);
    END IF;
    parts := regexp_match(definition #>> '{}', format(E'^\\s*([[(])%1$s,%1$s([])])\\s*$', bound));
    IF parts IS NULL THEN
        PERFORM pgdep._refuse_bins(
            binned, format('%s is neither a range nor a list of values', definition),
            'Write a range such as "(0,3]" or "(10,)", or a list such as ["CA", "OR"].');
    END IF;
    RETURN ARRAY[ROW(code, coalesce(parts[2], parts[3]), coalesce(parts[4], parts[5]),
                     parts[1] = '[', parts[6] = ']', true)::pgdep._piece];
END
$$;

-- Each literal's rank among them, in the order of a type.
CREATE FUNCTION pgdep._literal_ranks(
    request pgdep._request, binned pgdep._column, literals text[], type text
) RETURNS int[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT rank FROM pgdep._read(request, format(
        $sql$ SELECT CASE WHEN literal IS NOT NULL
                          THEN dense_rank() OVER (ORDER BY literal::%s) END::int
              FROM unnest($1) WITH ORDINALITY AS literals (literal, place)
              ORDER BY place $sql$, type), literals) AS ranks (rank int));
EXCEPTION WHEN data_exception OR undefined_function OR undefined_object THEN
    PERFORM pgdep._refuse_bins(
        binned, SQLERRM, format('Values must suit the column''s type, %s.', binned.type));
    RETURN NULL;
END
$$;

-- A binary search: the first leaf whose test holds, or the last.
CREATE FUNCTION pgdep._case_tree(tests text[], leaves text[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    middle CONSTANT int := cardinality(leaves) / 2;
BEGIN
    IF middle = 0 THEN
        RETURN leaves[1];
    END IF;
    RETURN format('CASE WHEN %s THEN %s ELSE %s END', tests[middle],
                  pgdep._case_tree(tests[:middle - 1], leaves[:middle]),
                  pgdep._case_tree(tests[middle + 1:], leaves[middle + 1:]));
END
$$;

-- The type in which bounds are read, so that 2.5 can cut integers and noon can cut dates.
CREATE FUNCTION pgdep._bound_type(binned pgdep._column, literals text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN binned.kind = 'integer' AND bool_or(literal !~ E'^-?\\d{1,18}$') THEN 'numeric'
        WHEN binned.kind = 'integer' THEN 'bigint'
        WHEN binned.type = 'date' AND bool_or(literal ~ ':') THEN 'timestamp'
        ELSE binned.type END
    FROM unnest(literals) AS literal
$$;

-- binned.labels ends with outside and NaN. Pieces lie on a line of edges: 2r is just before the
-- literal of rank r, and 2r + 1 just after it.
CREATE FUNCTION pgdep._pieces_level(
    request pgdep._request, binned pgdep._column, pieces pgdep._piece[], are_cuts boolean
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    outside CONSTANT int := cardinality(binned.labels) - 1;
    lows CONSTANT text[] := ARRAY(SELECT low FROM unnest(pieces));
    literals CONSTANT text[] := lows || ARRAY(SELECT high FROM unnest(pieces));
    type CONSTANT text := pgdep._bound_type(binned, literals);
    ranks CONSTANT int[] := pgdep._literal_ranks(request, binned, literals, type);
    reached int := 0;
    previous int;
    span record;
    tests text[] := '{}'::text[];
    leaves text[] := '{}'::text[];
BEGIN
    FOR span IN
        SELECT DISTINCT ON (starts < ends, starts, ends, code) *
        FROM unnest(pieces) WITH ORDINALITY, LATERAL (
            SELECT coalesce(2 * ranks[ordinality] + (NOT has_low)::int, 0) AS starts,
                   coalesce(2 * ranks[ordinality + cardinality(pieces)] + has_high::int,
                            2147483647) AS ends) AS edges
        ORDER BY starts < ends, starts, ends, code
    LOOP
        IF pgdep._has_ranges(binned) AND 'nan' IN (lower(trim(span.low)), lower(trim(span.high)))
        THEN
            PERFORM pgdep._refuse_bins(binned, 'NaN cannot be in a bin', 'It has its own level.');
        ELSIF span.starts >= span.ends THEN
            PERFORM pgdep._refuse_bins(
                binned, CASE WHEN are_cuts THEN 'cut points must ascend'
                             ELSE format('the bin "%s" is empty', binned.labels[span.code]) END,
                'Put lower values first. A range of one value is written "[0,0]".');
        ELSIF span.starts < reached THEN
            PERFORM pgdep._refuse_bins(
                binned, format('the bins "%s" and "%s" overlap',
                               binned.labels[previous], binned.labels[span.code]),
                'A value can belong to one bin only. A round bracket leaves its bound out.');
        ELSIF span.starts > reached THEN
            tests := tests || format('%s %s %L::%s', binned.level,
                                     CASE WHEN span.has_low THEN '<' ELSE '<=' END, span.low, type);
            leaves := leaves || outside::text;
        END IF;
        IF span.high IS NOT NULL THEN
            tests := tests || format(
                '%s %s %L::%s', binned.level, CASE WHEN span.has_high THEN '<=' ELSE '<' END,
                span.high, type);
            leaves := leaves || span.code::text;
        END IF;
        reached := span.ends;
        previous := span.code;
    END LOOP;

    IF NOT pgdep._has_ranges(binned) THEN
        -- array_position compares as the type does, wherever its operators are installed.
        RETURN format(
            'CASE WHEN num_nulls(%s) = 0 THEN %s END', binned.level,
            pgdep._coalesce(request, format(
                '(%2$L::int[])[array_position(%3$L::%4$s[], (%1$s)::%4$s)]',
                binned.level, ARRAY(SELECT code FROM unnest(pieces)), lows, type), outside));
    END IF;
    -- NULL and NaN fail every test, so they reach the last leaf.
    RETURN pgdep._case_tree(tests, leaves || format(
        'CASE %s WHEN %s IS NOT NULL THEN %s END',
        CASE WHEN pgdep._has_nan(binned)
             THEN format('WHEN %s = ''NaN'' THEN %s', binned.level, outside + 1) END,
        binned.level, CASE WHEN reached = 2147483647 THEN previous ELSE outside END));
END
$$;

-- The numbers of named bins, in the order of their lowest values: jsonb keeps no order of its own.
CREATE FUNCTION pgdep._ascending_codes(
    request pgdep._request, binned pgdep._column, pieces pgdep._piece[]
) RETURNS int[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lows CONSTANT text[] := ARRAY(SELECT low FROM unnest(pieces));
    ranks CONSTANT int[] :=
        pgdep._literal_ranks(request, binned, lows, pgdep._bound_type(binned, lows));
BEGIN
    RETURN ARRAY(SELECT code FROM unnest(pieces) WITH ORDINALITY GROUP BY code
                 ORDER BY min(coalesce(2 * ranks[ordinality] + (NOT has_low)::int, 0)), code);
END
$$;

CREATE FUNCTION pgdep._by_date_part(request pgdep._request, binned pgdep._column, part text)
RETURNS pgdep._column
LANGUAGE plpgsql STABLE AS $$
DECLARE
    first CONSTANT int := CASE part WHEN 'month' THEN 1 ELSE 0 END;
    last CONSTANT int := CASE part WHEN 'month' THEN 12 WHEN 'dow' THEN 6 ELSE 23 END;
BEGIN
    IF binned.type !~ (CASE part WHEN 'hour' THEN E'^time\\w* .*zone$'
                                 ELSE '^(date|timestamp .*zone)$' END) THEN
        PERFORM pgdep._refuse_bins(binned, format('its type, %s, has no %s', binned.type, part),
                                   'Use cut points, ranges or groups.');
    END IF;
    IF part = 'year' THEN
        binned.kind := 'other';
        binned.level := pgdep._date_part(request, binned, part);
    ELSE
        binned.kind := 'binned';
        binned.labels := ARRAY(SELECT generate_series(first, last)::text) || 'outside'::text;
        -- An infinite date has no such part.
        binned.level := format(
            'CASE WHEN %s IS NOT NULL THEN %s END', binned.level, pgdep._coalesce(
            request, format('%s::int + %s', pgdep._date_part(request, binned, part), 1 - first),
            cardinality(binned.labels)));
    END IF;
    RETURN binned;
END
$$;

-- A column under any rule but "none" and a number of quantiles.
CREATE FUNCTION pgdep._binned(request pgdep._request, plain pgdep._column, rule jsonb)
RETURNS pgdep._column
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_bins CONSTANT int := 1000;
    most_values CONSTANT int := 10000;
    binned pgdep._column := plain;
    cuts text[];
    pieces pgdep._piece[] := '{}'::pgdep._piece[];
    codes int[];
BEGIN
    binned.bins := rule;
    binned.is_key := false;
    binned.is_raw := false;
    IF rule IN ('"hour"', '"dow"', '"month"', '"year"') THEN
        RETURN pgdep._by_date_part(request, binned, rule #>> '{}');
    ELSIF jsonb_typeof(rule) = 'array' THEN
        cuts := pgdep._listed_values(binned, rule);
        SELECT array_agg(ROW(code, low, high, false, true, true)::pgdep._piece),
               array_agg(concat('(', low, ',', coalesce(high || ']', ')')))
        INTO pieces, binned.labels
        FROM unnest(NULL::text || cuts, cuts) WITH ORDINALITY AS ranges (low, high, code);
    ELSIF jsonb_typeof(rule) = 'object' AND rule <> '{}' THEN
        binned.labels := ARRAY(SELECT jsonb_object_keys(rule));
        IF binned.labels && '{outside,NaN}' THEN
            PERFORM pgdep._refuse_bins(binned, 'a bin cannot be named "outside" or "NaN"',
                                       'Those are the levels of values in no bin. Rename it.');
        END IF;
        FOR code IN 1 .. least(cardinality(binned.labels), most_bins) LOOP
            pieces := pieces || pgdep._named_pieces(binned, code, rule -> binned.labels[code]);
            EXIT WHEN cardinality(pieces) > most_values;
        END LOOP;
    ELSE
        PERFORM pgdep._refuse_bins(
            binned, format('%s is not a rule', rule),
            'Give named ranges or groups, a list of cut points, a number of quantiles, "none", '
            '"hour", "dow", "month" or "year".');
    END IF;

    IF cardinality(binned.labels) > most_bins OR cardinality(pieces) > most_values THEN
        PERFORM pgdep._refuse_bins(
            binned, format('more than the limit of %s bins or %s values', most_bins, most_values),
            'Use fewer, or measure a view that joins a lookup table.');
    ELSIF NOT pgdep._has_ranges(binned) AND EXISTS (SELECT FROM unnest(pieces) WHERE is_range) THEN
        PERFORM pgdep._refuse_bins(
            binned, format('its type, %s, cannot be cut into ranges', binned.type),
            'Use named groups, such as {"west": ["CA", "OR"]}.');
    ELSIF binned.type LIKE '%[]' THEN
        PERFORM pgdep._refuse_bins(binned, 'arrays cannot be binned',
                                   'Measure a view that casts it to text.');
    ELSIF cuts IS NULL THEN
        codes := pgdep._ascending_codes(request, binned, pieces);
        binned.labels := ARRAY(SELECT binned.labels[code] FROM unnest(codes) AS code);
        pieces := ARRAY(SELECT ROW(array_position(codes, code), low, high, has_low, has_high,
                                   is_range) FROM unnest(pieces));
    END IF;
    binned.is_ordered := (SELECT bool_and(is_range) FROM unnest(pieces));
    binned.role := CASE WHEN NOT binned.is_ordered THEN 'category'
                        WHEN binned.type ~ '^(date|time)' THEN 'time' ELSE 'quantity' END;
    binned.labels := binned.labels || '{outside,NaN}'::text[];
    binned.level := pgdep._pieces_level(request, binned, pieces, cuts IS NOT NULL);
    binned.kind := 'binned';
    RETURN binned;
END
$$;
