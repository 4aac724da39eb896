-- Writes the descriptions that psql's \d+ and \df+ show.

-- Describes a result type or a view. meanings holds column names, each followed by its meaning.
-- Any other column means what its namesake does in pgdep.dependency, or else in pgdep.cell.
CREATE PROCEDURE pgdep._comment_on(name text, summary text, VARIADIC meanings text[] DEFAULT '{}')
LANGUAGE plpgsql AS $$
DECLARE
    relation CONSTANT regclass := format('pgdep.%I', name)::regclass;
    own pg_attribute;
BEGIN
    EXECUTE format('COMMENT ON %s %s IS %L', (
        SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TYPE' END FROM pg_class WHERE oid = relation
    ), relation, summary);
    FOR own IN SELECT * FROM pg_attribute WHERE attrelid = relation LOOP
        EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', relation, own.attname, coalesce(
            meanings[array_position(meanings, own.attname::text) + 1],
            (SELECT col_description(attrelid, attnum) FROM pg_attribute
             WHERE attrelid IN ('pgdep.dependency'::regclass, 'pgdep.cell'::regclass)
               AND attname = own.attname
             ORDER BY attrelid = 'pgdep.cell'::regclass LIMIT 1)));
    END LOOP;
END
$$;

-- COMMENT ON FUNCTION would need each overload's list of arguments.
CREATE PROCEDURE pgdep._comment_on_overloads(name text, summary text)
LANGUAGE plpgsql AS $$
DECLARE
    overload regprocedure;
BEGIN
    FOR overload IN
        SELECT oid FROM pg_proc WHERE pronamespace = 'pgdep'::regnamespace AND proname = name
    LOOP
        EXECUTE format('COMMENT ON FUNCTION %s IS %L', overload, summary);
    END LOOP;
END
$$;
