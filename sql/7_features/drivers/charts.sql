-- What the report's charts show: the target's mean, or the rate of y_value, by a driver's values.

-- x_values is an object with a list of labels for each driver. The rows keep their order.
CREATE FUNCTION pgdep._means_by_values(study pgdep._study, y_value text, x_values jsonb)
RETURNS TABLE (x text, x_value text, n bigint, mean float8)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET extra_float_digits = 3 AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT study.columns[asked].name, x_values -> study.columns[asked].name ->> place - 1, n, mean
    FROM unnest((SELECT pgdep._summaries(study.request, ARRAY(
        SELECT pgdep._summary_query(
            study.request, asked, (study.target).y, y_value, study.columns[asked],
            ARRAY(SELECT jsonb_array_elements_text(x_values -> study.columns[asked].name)))
        FROM generate_subscripts(study.columns, 1) AS asked))))
    WHERE mean IS NOT NULL ORDER BY asked, place;
    PERFORM pgdep._forget_unlogged();
END
$$;

-- The client's way in. Like a public function, it hands on the caller's search_path.
CREATE FUNCTION pgdep._target_by_values(
    source regclass, y text, x_values jsonb, y_value text DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT NULL, weight text DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL
) RETURNS TABLE (x text, x_value text, n bigint, mean float8)
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._means_by_values(pgdep._unmeasured_study(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, NULL, nulls,
                           weight, NULL, where_sql, sample, seed),
        y, y_value, ARRAY(SELECT pg_catalog.jsonb_object_keys(x_values)), NULL, bins, nulls, 0),
        y_value, x_values)
$$;
