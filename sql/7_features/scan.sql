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
    SELECT pg_catalog.unnest(scanned.results)
    FROM pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                            weight, unit, where_sql, sample, seed, exclude) AS request,
         pgdep._scan(request, columns, 0, part, parts) AS scanned
$$;
COMMENT ON FUNCTION pgdep.scan_part IS
    'One share of a scan, for one of several connections. pgdep.ranked joins the shares.';

CREATE OR REPLACE FUNCTION pgdep.scan(
    source regclass, columns text[] DEFAULT NULL, given text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, nulls text DEFAULT 'level', weight text DEFAULT NULL,
    unit text[] DEFAULT NULL, where_sql text DEFAULT NULL, sample float8 DEFAULT NULL,
    seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.dependency
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM pgdep._ranked((pgdep._scan(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, given, bins, nulls,
                           weight, unit, where_sql, sample, seed, exclude), columns, 0)).results);
END
$$;
COMMENT ON FUNCTION pgdep.scan IS
    'How well each column predicts each other one: a row for each ordered pair, strongest first.';
