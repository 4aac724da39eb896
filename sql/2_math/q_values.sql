-- Benjamini and Hochberg's adjustment of some p-values, by place. A NULL is no test, and stays.
CREATE FUNCTION pgdep._q_values(p_values float8[]) RETURNS float8[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN ARRAY(
        SELECT CASE WHEN p IS NOT NULL THEN min(scaled) OVER (ORDER BY p DESC) END
        FROM (SELECT p, place, p * count(p) OVER () / nullif(count(p) OVER (ORDER BY p), 0)
              FROM unnest(p_values) WITH ORDINALITY AS listed (p, place)
        ) AS tests (p, place, scaled)
        ORDER BY place);
END
$$;
