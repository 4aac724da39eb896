-- Writes SQL text.

-- A template with the text of each slot's value in the place of {{slot}}. A value is never taken
-- for part of the template. In SQL, the caller quotes what needs quoting.
CREATE FUNCTION pgdep._fill(template text, slots jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    pieces text[] := string_to_array(replace(template, '}}', '{{'), '{{');
BEGIN
    FOR place IN 2 .. cardinality(pieces) BY 2 LOOP
        ASSERT slots ? pieces[place], 'no value for the slot ' || pieces[place];
        pieces[place] := slots ->> pieces[place];
    END LOOP;
    RETURN array_to_string(pieces, '');
END
$$;

-- A list of a template's copies, with 1 to width in the place of #. NULL if there are none.
CREATE FUNCTION pgdep._each(template text, width int, separator text DEFAULT ', ') RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    copies text[];
BEGIN
    FOR place IN 1 .. width LOOP
        copies[place] := replace(template, '#', place::text);
    END LOOP;
    RETURN array_to_string(copies, separator);
END
$$;

-- A list of the columns of a group query that follow its first `skipped`.
CREATE FUNCTION pgdep._outputs(skipped int, columns int) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT string_agg('c' || skipped + place, ', ') FROM generate_series(1, columns) AS place
$$;

-- Names as a select list, each once.
CREATE FUNCTION pgdep._name_list(names text[]) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT string_agg(quote_ident(name), ', ')
    FROM unnest(names) WITH ORDINALITY AS listed (name, place)
    WHERE place = array_position(names, name)
$$;

CREATE FUNCTION pgdep._qualified(alias text, names text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT alias || '.' || quote_ident(name) FROM unnest(names) AS name)
$$;
