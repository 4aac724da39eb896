-- Writes the query that codes a row's values, and packs the codes into words.

CREATE FUNCTION pgdep._null_code(coding pgdep._coding) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN coding.known[coding.levels] IS NULL THEN coding.levels END
$$;

-- The codes of some integers times `unit`, each with its integer for a subscript.
CREATE FUNCTION pgdep._codes_by_integer(known text[], unit bigint) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    integers CONSTANT int[] := array_remove(known, NULL)::int[];
    -- A shorter array would be stored packed, and be unpacked for every row.
    codes bigint[] := (SELECT array_fill(0, ARRAY[max(one) - min(one) + 16], ARRAY[min(one)])
                       FROM unnest(integers) AS one);
BEGIN
    FOR code IN 1 .. cardinality(integers) LOOP
        codes[integers[code]] := code * unit;
    END LOOP;
    RETURN codes;
END
$$;

CREATE FUNCTION pgdep._codes_by_text(known text[], unit bigint) RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT jsonb_object_agg(value, (code * unit)::text)
    FROM unnest(array_remove(known, NULL)) WITH ORDINALITY AS codes (value, code)
$$;

-- Values in the type of an example, which the caller may have no right to name.
CREATE FUNCTION pgdep._typed_like(known text[], example anyelement, OUT typed anyarray)
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    -- Assignment converts by way of text, which is the point.
    PERFORM 'pragma:disable:other_warnings';
    typed := array_remove(known, NULL);
END
$$;

-- SQL for a value's code times `unit`, as a bigint that is never NULL. The values are taken, once,
-- from the coding at a place in "pgdep codings".
CREATE FUNCTION pgdep._code(coding pgdep._coding, place int, unit bigint) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    source CONSTANT pgdep._column := coding.source;
    present CONSTANT text[] := array_remove(coding.known, NULL);
    slots CONSTANT jsonb := jsonb_build_object(
        'level', source.level, 'unit', unit, 'once', 'FROM "pgdep codings"',
        'known', format('"pgdep codings"[%s].known', place), 'otherwise', CASE
            WHEN pgdep._null_code(coding) IS NULL THEN '0::bigint'
            ELSE format('CASE WHEN (%s) IS NOT DISTINCT FROM NULL THEN %s::bigint ELSE 0 END',
                        source.level, coding.levels * unit) END);
    are_close boolean;
    lookup text;
BEGIN
    IF source.is_key THEN
        RETURN format('%s::bigint', unit);
    ELSIF present = '{}' THEN
        RETURN slots ->> 'otherwise';
    ELSIF source.kind IN ('integer', 'binned') THEN
        SELECT min(one) > -1e9 AND max(one) < 1e9
               AND max(one) - min(one) < 1000 + 10 * coding.levels
        INTO are_close FROM unnest(present::numeric[]) AS one;
    END IF;

    IF are_close THEN
        lookup := '(SELECT pgdep._codes_by_integer({{known}}, {{unit}}) {{once}})[{{level}}]';
        -- A subscript out of range gives NULL, but one beyond an int is an error.
        IF source.kind = 'integer' AND source.type = 'bigint' THEN
            lookup := 'CASE WHEN {{level}} BETWEEN -1000000000 AND 1000000000 THEN '
                      || lookup || ' END';
        END IF;
    ELSIF source.kind IN ('boolean', 'integer', 'text') AND coding.levels <= 16 THEN
        RETURN pgdep._fill(format(
            'CASE ({{level}})%s %s ELSE {{otherwise}} END',
            CASE source.kind WHEN 'text' THEN '::text COLLATE "C"' END,
            pgdep._each(format('WHEN (SELECT {{known}}[#]::%s {{once}}) THEN # * {{unit}}::bigint',
                               replace(source.kind, 'integer', 'bigint')),
                        cardinality(present), ' ')), slots);
    ELSIF source.kind IN ('continuous', 'other') AND coding.levels <= 32
          AND source.type !~ E'\\[\\]$' AND source.is_raw THEN
        -- coalesce gives the type under a domain.
        lookup := $sql$array_position(
            (SELECT pgdep._typed_like({{known}}, CASE WHEN false THEN coalesce({{level}}, NULL) END)
             {{once}}), coalesce({{level}}, NULL)) * {{unit}}::bigint$sql$;
    ELSE
        lookup := $sql$((SELECT pgdep._codes_by_text({{known}}, {{unit}}) {{once}})
                        ->> ({{level}})::text)::bigint$sql$;
    END IF;
    RETURN pgdep._fill('coalesce(' || lookup || ', {{otherwise}})', slots);
END
$$;

-- The code of a ranked column's NULL, above that of any rank.
CREATE FUNCTION pgdep._ranked_null() RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN (1 << 24) - 1;

-- Whether the values that occur once in a ranked column share the code 1.
CREATE FUNCTION pgdep._pools_singles(request pgdep._request) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT request.given = '{}' AND request.weight IS NULL
$$;

-- SQL for a ranked column's code. count(*) is the number of the last row with the same value.
CREATE FUNCTION pgdep._rank_code(request pgdep._request, source pgdep._column, value text)
RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT pgdep._fill($sql$
        CASE WHEN NOT {{is_present}} THEN {{null_code}}
             WHEN {{pools}} AND count(*) OVER {{order}} = rank() OVER {{order}} THEN 1
             WHEN dense_rank() OVER {{order}} < {{null_code}} - 1
                 THEN dense_rank() OVER {{order}} + 1
             ELSE 0 END$sql$, jsonb_build_object(
        'is_present', pgdep._is_present(source, value), 'null_code', pgdep._ranked_null(),
        'pools', pgdep._pools_singles(request),
        'order', format('(ORDER BY %s%s)', value,
                        CASE source.kind WHEN 'text' THEN ' COLLATE "C"' END)))
$$;

CREATE FUNCTION pgdep._code_bits(coding pgdep._coding) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT length(ltrim((CASE coding.state WHEN 'ranked' THEN pgdep._ranked_null()
                              ELSE coding.levels END)::bit(32)::text, '0'))
$$;

-- By place, the fields of those columns at some places that have codes. Columns with few levels
-- come first, and so share words.
CREATE FUNCTION pgdep._fields(codings pgdep._coding[], places int[], OUT fields pgdep._field[])
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    field pgdep._field := ROW(1, 0, 0, 0);
    place int;
BEGIN
    fields := array_fill(NULL::pgdep._field, ARRAY[cardinality(codings)]);
    FOR place, field.bits, field.levels IN
        SELECT used, bits, codings[used].levels
        FROM (SELECT DISTINCT unnest(places)) AS listed (used),
             pgdep._code_bits(codings[used]) AS bits
        WHERE bits IS NOT NULL ORDER BY 3, 1
    LOOP
        -- The sign bit stays clear.
        IF field.shift + field.bits > 63 THEN
            field.word := field.word + 1;
            field.shift := 0;
        END IF;
        fields[place] := field;
        field.shift := field.shift + field.bits;
    END LOOP;
END
$$;

-- The words in a row.
CREATE FUNCTION pgdep._width(request pgdep._request, fields pgdep._field[]) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT max(word) + num_nonnulls(request.weight) FROM unnest(fields)
$$;

-- The bits that some fields, and those below them, take up in a word.
CREATE FUNCTION pgdep._bits_in_use(fields pgdep._field[], word_number int) RETURNS int
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT max(shift + bits) FROM unnest(fields) WHERE word = word_number);
END
$$;

CREATE FUNCTION pgdep._has_ranks(fields pgdep._field[]) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT EXISTS (SELECT FROM unnest(fields) WHERE word > 0 AND levels IS NULL)
$$;

-- The query for each row's words, as w1, w2... It gets the codings again, as `argument`.
CREATE FUNCTION pgdep._words_query(
    request pgdep._request, codings pgdep._coding[], fields pgdep._field[],
    argument text DEFAULT '$1'
) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    width CONSTANT int := pgdep._width(request, fields);
    -- Listed codes are packed as a row is read. Ranks are added once the rows are sorted.
    listed text[] := array_fill('0::bigint'::text, ARRAY[width]);
    ranked text[] := string_to_array(pgdep._each('w#', width), ', ');
    to_rank text := '';
    field pgdep._field;
BEGIN
    FOR place IN 1 .. cardinality(fields) LOOP
        field := fields[place];
        IF field.levels IS NOT NULL THEN
            listed[field.word] := concat_ws(
                ' | ', nullif(listed[field.word], '0::bigint'),
                pgdep._code(codings[place], place, 1::bigint << field.shift));
        ELSIF field.word IS NOT NULL THEN
            to_rank := format('%s, %s AS c%s', to_rank, codings[place].source.level, place);
            ranked[field.word] := format(
                '%s | (%s << %s)', ranked[field.word],
                pgdep._rank_code(request, codings[place].source, 'c' || place), field.shift);
        END IF;
    END LOOP;
    IF request.weight IS NOT NULL THEN
        listed[width] := pgdep._row_weight(request);
    END IF;
    RETURN pgdep._fill($sql$
        WITH "pgdep codings" ("pgdep codings") AS MATERIALIZED (SELECT {{argument}})
        SELECT * FROM (SELECT {{ranked}}
                       FROM (SELECT {{listed}}{{to_rank}} {{rows}} OFFSET 0) AS read ({{words}})
        ) AS coded ({{words}})$sql$, jsonb_build_object(
        'argument', argument, 'rows', pgdep._rows_fenced(request, pgdep._rows_from(request)),
        'ranked', array_to_string(ranked, ', '), 'listed', array_to_string(listed, ', '),
        'to_rank', to_rank, 'words', pgdep._each('w#', width)));
END
$$;
