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
