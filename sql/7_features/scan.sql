-- Every pair of a source's columns.

CREATE OR REPLACE FUNCTION pgdep.ranked(results pgdep.dependency[]) RETURNS SETOF pgdep.dependency
LANGUAGE sql IMMUTABLE AS $$
    SELECT * FROM pgdep._ranked(ARRAY(SELECT pg_catalog.unnest(results)))
$$;
COMMENT ON FUNCTION pgdep.ranked(pgdep.dependency[]) IS
    'Sorts results as scan does, and sets q_value over the testable ones by Benjamini-Hochberg.';

CREATE OR REPLACE FUNCTION pgdep.scan_part(
    source regclass, part int, parts int, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.dependency
LANGUAGE sql STABLE AS $$
    SELECT result.*
    FROM pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                            weight, unit, where_sql, sample, seed, exclude) AS request,
         pgdep._scan_results(request, columns, part, parts) AS result
$$;
COMMENT ON FUNCTION pgdep.scan_part IS
    'One share of a scan, for one of several connections. pgdep.ranked joins the shares.';

CREATE FUNCTION pgdep._ranked_scan(request pgdep._request, wanted text[])
RETURNS SETOF pgdep.dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB' SET jit = off
AS $$
BEGIN
    RETURN QUERY EXECUTE pgdep._ranking_query(
        'SELECT result FROM pgdep._scan_results($1, $2, 1, 1) AS result') USING request, wanted;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.scan(
    source regclass, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.dependency
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._ranked_scan(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed, exclude), columns)
$$;
COMMENT ON FUNCTION pgdep.scan IS
    'How well each column predicts each other one: a row for each ordered pair, strongest first.';
