-- Writes lists of columns as SQL.

CREATE FUNCTION pgdep._columns_at(columns pgdep._column[], places int[]) RETURNS pgdep._column[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT columns[place] FROM unnest(places) AS place)
$$;

CREATE FUNCTION pgdep._levels_of(columns pgdep._column[]) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY(SELECT level FROM unnest(columns))
$$;

-- Columns to group by as they are, such as those of a key.
CREATE FUNCTION pgdep._raw_columns(names text[]) RETURNS pgdep._column[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    columns pgdep._column[] := '{}'::pgdep._column[];
    one pgdep._column;
BEGIN
    one.is_raw := true;
    FOREACH one.name IN ARRAY names LOOP
        one.level := quote_ident(one.name);
        columns := columns || one;
    END LOOP;
    RETURN columns;
END
$$;

-- A column that the source lacks. It has no role until _columns judges it.
CREATE FUNCTION pgdep._computed(name text, value text, type text, kind text)
RETURNS pgdep._column
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    one pgdep._column;
BEGIN
    one.name := name;
    one.value := value;
    one.level := value;
    one.type := type;
    one.kind := kind;
    one.is_raw := false;
    one.is_key := false;
    one.is_ordered := false;
    RETURN one;
END
$$;

-- A select list of some columns' levels, as c1, c2...
CREATE FUNCTION pgdep._level_list(columns pgdep._column[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    outputs text[];
BEGIN
    FOR place IN 1 .. cardinality(columns) LOOP
        outputs[place] := format('%s AS c%s', columns[place].level, place);
    END LOOP;
    RETURN array_to_string(outputs, ', ');
END
$$;

-- SQL for whether a column's value is not NULL. IS NOT NULL looks at a row's fields, which suits
-- several columns joined as one, but not a column of a composite type.
CREATE FUNCTION pgdep._is_present(one pgdep._column, value text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT format(CASE one.kind WHEN 'other' THEN '((%s) IS DISTINCT FROM NULL)'
                       ELSE '((%s) IS NOT NULL)' END, value)
$$;

-- SQL for whether two relations agree in some columns as GROUP BY judges, whatever the search path
-- holds. Both have them as c1, c2..., which in the first follow `skipped` others.
CREATE FUNCTION pgdep._same_levels(
    columns pgdep._column[], first text, skipped int, second text, drop_nulls boolean
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(format(form || ' = ' || form, first || '.c' || skipped + place,
                             second || '.c' || place), ' AND ')
    FROM generate_subscripts(columns, 1) AS place, LATERAL (
        SELECT CASE WHEN columns[place].kind = 'other' THEN 'ARRAY[ROW(%s)]'
                    WHEN drop_nulls THEN '%s' ELSE 'ARRAY[%s]' END) AS comparable (form)
$$;
