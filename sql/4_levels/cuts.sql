-- The query for the cut points of the values and counts that the query `counts` gives.
CREATE FUNCTION pgdep._cuts_query(counts text, rule jsonb) RETURNS text
LANGUAGE sql STABLE AS $$
    -- A heavy value, which holds more than a bin's share, is cut off on both sides. The cuts that
    -- are left over divide the rows of the light values evenly.
    SELECT format($sql$
        WITH counted (value, n) AS (
            %1$s
        ), ordered AS (
            SELECT value, n, is_heavy, lead(is_heavy) OVER upward AS next_is_heavy,
                   sum(n::float8) FILTER (WHERE NOT is_heavy) OVER upward AS light_so_far
            FROM (SELECT *, n > (SELECT div(sum(n), %2$s)::bigint FROM counted) AS is_heavy
                  FROM counted) AS marked
            WINDOW upward AS (ORDER BY value ROWS UNBOUNDED PRECEDING)
        ), whole AS (
            SELECT count(*) AS distinct_values, max(light_so_far)::bigint AS light,
                   greatest(1, %2$s - count(*) FILTER (WHERE next_is_heavy IS NOT NULL
                                                         AND (is_heavy OR next_is_heavy))) AS parts
            FROM ordered
        )
        SELECT jsonb_agg(value ORDER BY value) FROM ordered, whole
        WHERE distinct_values >= %3$s AND next_is_heavy IS NOT NULL
          AND (is_heavy OR next_is_heavy
               OR light_so_far::bigint * parts / light > (light_so_far::bigint - n) * parts / light)
        $sql$, counts, coalesce(rule::numeric, 10)::int, CASE WHEN rule IS NULL THEN 21 ELSE 2 END)
$$;
