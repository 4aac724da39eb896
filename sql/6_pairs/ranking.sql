-- Puts results in a scan's order, with their q-values.

CREATE FUNCTION pgdep._with_q_value(result pgdep.dependency, q_value float8)
RETURNS pgdep.dependency
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    result.q_value := q_value;
    RETURN result;
END
$$;

-- The query that ranks the results of another. What does not fit in work_mem goes to disk.
CREATE FUNCTION pgdep._ranking_query(results text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    -- A NULL in the array would make each subscript walk it.
    SELECT 'WITH results (result) AS MATERIALIZED (' || results || $sql$
        ), adjusted AS MATERIALIZED (
            SELECT array_replace(pgdep._q_values(array_agg(
                CASE (result).status WHEN 'ok' THEN (result).p_value END)), NULL, -1)
            FROM results
        )
        SELECT (result).*
        FROM (SELECT pgdep._with_q_value(result, nullif((TABLE adjusted)[row_number() OVER ()], -1))
              FROM results OFFSET 0) AS completed (result)
        -- Rounded, so that rows that tie do not swap with the order of a sum.
        ORDER BY (result).status <> 'ok', round((result).strength * 1e12) DESC NULLS LAST,
                 (result).x COLLATE "C", (result).y COLLATE "C"$sql$
$$;

CREATE FUNCTION pgdep._ranked(results pgdep.dependency[]) RETURNS SETOF pgdep.dependency
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB'
SET jit = off AS $$
BEGIN
    RETURN QUERY EXECUTE pgdep._ranking_query('SELECT unnest($1)') USING results;
END
$$;
