-- Adds up and orders arrays by level number. Unlike a hash table or a sort, that never spills.

-- By number, the sum of the counts of each level, or else how often it occurs. last is the highest
-- level, if that is known.
CREATE FUNCTION pgdep._level_totals(
    levels int[], counts bigint[] DEFAULT NULL, last int DEFAULT NULL
) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    totals bigint[];
    number int;
    place int := 0;
BEGIN
    IF last IS NULL THEN
        last := (SELECT coalesce(max(level), 0) FROM (SELECT unnest(levels)) AS listed (level));
    END IF;
    totals := array_fill(0::bigint, ARRAY[last]);
    FOREACH number IN ARRAY coalesce(levels, '{}') LOOP
        place := place + 1;
        totals[number] := totals[number] + coalesce(counts[place], 1);
    END LOOP;
    RETURN totals;
END
$$;

-- For each of some sizes, the sum of those before it; and last, the sum of all.
CREATE FUNCTION pgdep._sums_before(sizes bigint[]) RETURNS bigint[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 0::bigint || ARRAY(SELECT sum(size) OVER (ROWS UNBOUNDED PRECEDING)::bigint
                              FROM (SELECT unnest(sizes)) AS listed (size))
$$;

-- The places of an array in the order of its levels. Those of one level keep the order of `places`.
CREATE FUNCTION pgdep._places_by(levels int[], places int[] DEFAULT NULL) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    filled bigint[] := pgdep._sums_before(pgdep._level_totals(levels));
    ordered int[] := array_fill(0, ARRAY[coalesce(cardinality(levels), 0)]);
    place int;
BEGIN
    FOR turn IN 1 .. cardinality(ordered) LOOP
        place := coalesce(places[turn], turn);
        filled[levels[place]] := filled[levels[place]] + 1;
        ordered[filled[levels[place]]] := place;
    END LOOP;
    RETURN ordered;
END
$$;
