-- What the searches over a source's columns share.

CREATE FUNCTION pgdep._check_between(name text, value float8, low float8, high float8) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF (value BETWEEN low AND high) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('%s cannot be %s', name, coalesce(value::text, 'NULL')),
                              format('Give a number from %s to %s.', low, high));
    END IF;
END
$$;

-- The columns that can be grouped, with every value a level of its own.
CREATE FUNCTION pgdep._unbinned_columns(request pgdep._request, names text[])
RETURNS pgdep._column[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT described FROM unnest(names) WITH ORDINALITY AS listed (name, place),
             pgdep._described(request, listed.name) AS described
        WHERE described.kind <> 'unsupported' ORDER BY place)
$$;

-- The subsets of some distinct places that have `size` members, or any number of them if size is
-- NULL. Each is in ascending order.
CREATE FUNCTION pgdep._subsets(members int[], size int) RETURNS SETOF int[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 20 AS $$
    WITH RECURSIVE growing (subset, last) AS (
        SELECT '{}'::int[], 0
        UNION ALL
        SELECT subset || member, member FROM growing, unnest(members) AS member
        WHERE (cardinality(subset) < size) IS NOT FALSE AND member > last
    )
    SELECT subset FROM growing WHERE (cardinality(subset) = size) IS NOT FALSE
$$;

-- The query for the counts of some columns, without the rows that nulls => 'drop' leaves out.
CREATE FUNCTION pgdep._complete_groups(request pgdep._request, columns pgdep._column[])
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._group_query(pgdep._complete_rows(request, columns), pgdep._levels_of(columns))
$$;
