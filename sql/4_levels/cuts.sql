-- Chooses where to cut a quantity into bins of about equally many rows.

-- The cuts for ascending values with these counts. Each follows the value at `place`, and moves
-- under a fifth of a bin's rows if it lies anywhere from the value at `low` to before `high`.
-- A heavy value, which holds more than a bin's share, is fenced in on both sides. The cuts that
-- are left over divide the rows of the light values evenly.
CREATE FUNCTION pgdep._cut_places(counts bigint[], bins int)
RETURNS TABLE (low int, place int, high int)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    last CONSTANT int := cardinality(counts);
    so_far CONSTANT bigint[] := ARRAY(
        SELECT (sum(n::float8) OVER (ROWS UNBOUNDED PRECEDING))::bigint FROM unnest(counts) AS n);
    share CONSTANT bigint := so_far[last] / bins;
    heavies CONSTANT int[] := ARRAY(
        SELECT ordinality FROM unnest(counts) WITH ORDINALITY AS n WHERE n > share);
    fences CONSTANT int[] := ARRAY(
        SELECT DISTINCT fence FROM unnest(heavies) AS one, unnest(ARRAY[one - 1, one]) AS fence
        WHERE fence BETWEEN 1 AND last - 1);
    parts CONSTANT int := greatest(1, bins - cardinality(fences));
    light CONSTANT bigint :=
        so_far[last] - (SELECT coalesce(sum(counts[one]), 0) FROM unnest(heavies) AS one);
    leeway CONSTANT bigint := least(share, light / parts) / 5;
    heavy int;
    target bigint;
BEGIN
    RETURN QUERY SELECT fence, fence, fence + 1 FROM unnest(fences) AS fence;
    FOR part IN 1 .. parts - 1 LOOP
        target := (part * light + parts - 1) / parts;
        FOREACH heavy IN ARRAY heavies LOOP
            EXIT WHEN so_far[heavy] - counts[heavy] >= target;
            target := target + counts[heavy];
        END LOOP;
        place := width_bucket(target - 1, so_far) + 1;
        CONTINUE WHEN light = 0 OR place = last OR place = ANY (fences);
        low := width_bucket(so_far[place] - leeway - 1, so_far) + 1;
        high := least(last, width_bucket(so_far[place] + leeway, so_far) + 1);
        RETURN NEXT;
    END LOOP;
END
$$;
