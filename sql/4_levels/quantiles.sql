-- Chooses the cut points of quantile bins.

-- The query for a column's cut points, as a JSON array, or NULL if it is to stay as it is.
-- rule is a number of bins, or NULL for the default.
CREATE FUNCTION pgdep._quantiles_query(request pgdep._request, plain pgdep._column, rule jsonb)
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bins CONSTANT numeric := coalesce(rule::numeric, 10);
    has_value CONSTANT text :=
        plain.level || CASE WHEN pgdep._has_nan(plain) THEN ' <> ''NaN''' ELSE ' IS NOT NULL' END;
    source CONSTANT text := format(
        '(%s) AS source (value, weight)',
        pgdep._row_query(pgdep._where(request, has_value), ARRAY[plain]));
    from_counts text;
BEGIN
    IF bins NOT BETWEEN 2 AND 1000 OR bins <> trunc(bins) THEN
        PERFORM pgdep._refuse_bins(plain, format('%s is not a number of quantiles', rule),
                                   'Give a whole number from 2 to 1000. One cut point is [18].');
    ELSIF NOT pgdep._has_ranges(plain) THEN
        PERFORM pgdep._refuse_bins(plain, format('its type, %s, has no quantiles', plain.type),
                                   'Use named groups, such as {"west": ["CA", "OR"]}.');
    END IF;

    IF request.kind = 'stand_in' THEN
        RETURN pgdep._supplied_cuts_query(request, plain, rule);
    ELSIF request.kind = 'shards' THEN
        RETURN pgdep._remote_quantiles_query(pgdep._where(request, has_value), plain, rule);
    END IF;
    from_counts := pgdep._cuts_query(
        format('SELECT value, sum(weight)::bigint FROM %s GROUP BY value', source), rule);
    IF request.weight IS NOT NULL THEN
        RETURN from_counts;
    END IF;

    -- One sort is quicker where values seldom repeat. If the quantiles at every half step differ,
    -- no value is heavy, and the cuts are the same.
    RETURN format($sql$
        SELECT coalesce(
            CASE WHEN (SELECT count(DISTINCT value) > 800
                       FROM (SELECT value FROM %1$s LIMIT 1000) AS peek)
            THEN (SELECT CASE WHEN count(DISTINCT value) = count(*) THEN
                         jsonb_agg(value ORDER BY place)
                             FILTER (WHERE place %% 2 = 1 AND place BETWEEN 2 AND 2 * %2$s) END
                  FROM unnest((SELECT percentile_disc(%3$L::float8[]) WITHIN GROUP (ORDER BY value)
                               FROM %1$s)) WITH ORDINALITY AS quantiles (value, place)) END,
            (%4$s))
        $sql$, source, bins::int,
        -- A hair less, so that rounding never moves an exact position up by one row.
        ARRAY(SELECT greatest(0, round(step / (2 * bins), 16) - 1e-13)
              FROM generate_series(0, 2 * bins) AS step),
        from_counts);
END
$$;
