-- Writes the expressions that code a row's values, and pack the codes into 64-bit words.

CREATE FUNCTION pgdep._null_code(coding pgdep._coding) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN coding.known[coding.levels] IS NULL THEN coding.levels END
$$;

-- SQL for a value's code times `unit`, as a bigint. It is never NULL.
CREATE FUNCTION pgdep._code(coding pgdep._coding, unit bigint DEFAULT 1) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    source CONSTANT pgdep._column := coding.source;
    present CONSTANT text[] := array_remove(coding.known, NULL);
    otherwise text := '0::bigint';
    lookup text;
    low bigint;
    high bigint;
BEGIN
    IF source.is_key THEN
        RETURN format('%s::bigint', unit);
    ELSIF pgdep._null_code(coding) IS NOT NULL THEN
        otherwise := format('CASE WHEN %s IS NOT DISTINCT FROM NULL THEN %s::bigint ELSE 0 END',
                            source.level, coding.levels * unit);
    END IF;
    IF source.kind IN ('integer', 'binned') THEN
        SELECT min(value), max(value) INTO low, high FROM unnest(present::bigint[]) AS value;
    END IF;

    IF present = '{}' THEN
        RETURN otherwise;
    ELSIF low > -1e9 AND high < 1e9 AND high - low < 1000 + 10 * coding.levels THEN
        -- A subscript out of range gives NULL, but one beyond an int is an error.
        SELECT format('(''[%s:%s]=%s''::bigint[])[%s]', low, high,
                      array_agg(coalesce(code * unit, 0) ORDER BY value), source.level)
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
                          string_agg(format('WHEN %L THEN %s::bigint', value, code * unit), ' '),
                          otherwise)
            FROM unnest(present) WITH ORDINALITY AS codes (value, code));
    ELSIF source.kind IN ('continuous', 'other') AND coding.levels <= 32
          AND source.type !~ E'\\[\\]$' AND source.is_raw THEN
        -- coalesce gives the type under a domain. The caller may have no right to name it.
        lookup := format('array_position(%L, coalesce(%s, NULL)) * %s::bigint',
                         present, source.level, unit);
    ELSE
        SELECT format('(%L::jsonb ->> (%s)::text)::bigint',
                      jsonb_object_agg(value, (code * unit)::text), source.level)
        INTO lookup FROM unnest(present) WITH ORDINALITY AS codes (value, code);
    END IF;
    RETURN format('coalesce(%s, %s)', lookup, otherwise);
END
$$;

-- The code of a ranked column's NULL, above that of any rank.
CREATE FUNCTION pgdep._ranked_null() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN (1 << 24) - 1;

-- Whether the values that occur once in a ranked column share the code 1.
CREATE FUNCTION pgdep._pools_singles(request pgdep._request) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT request.given = '{}' AND request.weight IS NULL
$$;

-- The window that ranks a column, whose level is selected as `value`.
CREATE FUNCTION pgdep._rank_window(source pgdep._column, value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('(ORDER BY %s%s)', value, CASE source.kind WHEN 'text' THEN ' COLLATE "C"' END)
$$;

-- SQL for such a column's code. count(*) is the number of the last row with the same value.
CREATE FUNCTION pgdep._rank_code(request pgdep._request, source pgdep._column, value text)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(
        $sql$CASE WHEN NOT %1$s THEN %2$s
                  WHEN %3$L AND count(*) OVER %4$s = rank() OVER %4$s THEN 1
                  WHEN dense_rank() OVER %4$s < %2$s - 1 THEN dense_rank() OVER %4$s + 1
                  ELSE 0 END$sql$,
        pgdep._is_present(source, value), pgdep._ranked_null(), pgdep._pools_singles(request),
        pgdep._rank_window(source, value))
$$;

-- SQL for a run of about `length` rows that holds whole levels of such a column. A longer level is
-- cut into runs with negative numbers.
CREATE FUNCTION pgdep._run_of_levels(source pgdep._column, value text, length int) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$CASE WHEN count(*) OVER %1$s - rank() OVER %1$s < %2$s
                            THEN rank() OVER %1$s / %2$s
                            ELSE -1 - row_number() OVER %1$s / %2$s END$sql$,
                  pgdep._rank_window(source, value), length)
$$;

CREATE FUNCTION pgdep._code_bits(levels int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT length(ltrim(levels::bit(32)::text, '0'))
$$;

-- Where a code is in a row's words, which are numbered from 1.
CREATE TYPE pgdep._field AS (word int, shift int, bits int, levels int);

-- SQL for the words that hold the codes of the columns at some places, and by place, their fields.
-- Columns with few levels come first, and so share words.
CREATE FUNCTION pgdep._packing(
    codings pgdep._coding[], places int[], OUT words text[], OUT fields pgdep._field[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    field pgdep._field := ROW(1, 0, 0, 0);
    place int;
BEGIN
    words := '{}';
    fields := array_fill(NULL::pgdep._field, ARRAY[cardinality(codings)]);
    FOR place, field.levels IN
        SELECT ordinality, levels FROM unnest(codings) WITH ORDINALITY
        WHERE ordinality IN (SELECT unnest(places)) AND levels IS NOT NULL
        ORDER BY levels, ordinality
    LOOP
        field.shift := field.shift + field.bits;
        field.bits := pgdep._code_bits(field.levels);
        -- The sign bit stays clear.
        IF field.shift + field.bits > 63 THEN
            field.word := field.word + 1;
            field.shift := 0;
        END IF;
        words[field.word] := concat_ws(' | ', words[field.word],
                                       pgdep._code(codings[place], 1::bigint << field.shift));
        fields[place] := field;
    END LOOP;
END
$$;

-- A select list of some expressions, as w1, w2...
CREATE FUNCTION pgdep._word_list(words text[]) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT string_agg(format('%s AS w%s', word, number), ', ')
    FROM unnest(words) WITH ORDINALITY AS listed (word, number)
$$;
