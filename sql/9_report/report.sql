-- What the report reads of a table: a scan, and the sections that start from its results.

-- The network of the strongest pairs in a ranked scan, of those that are notable by a q-value and a
-- strength. More pairs would be slow, and a tangle.
CREATE FUNCTION pgdep._strongest_edges(
    request pgdep._request, ranked pgdep.dependency[], most_q float8, least_strength float8
) RETURNS SETOF pgdep.edge
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_pairs CONSTANT int := 120;
    pairs_a_column CONSTANT int := 2;
    min_mu float8;
    names text[];
BEGIN
    WITH notable AS MATERIALIZED (
        SELECT x, y, mu
        FROM (SELECT DISTINCT ON (least(x, y), greatest(x, y)) x, y, mu, q_value, strength
              FROM unnest(ranked) WITH ORDINALITY WHERE status = 'ok'
              ORDER BY least(x, y), greatest(x, y), ordinality) AS stronger
        WHERE q_value <= most_q AND strength >= least_strength
    ), ends AS (
        SELECT mu, unnest(ARRAY[x, y]) AS name FROM notable
    )
    SELECT lowest, ARRAY(SELECT DISTINCT name FROM ends WHERE mu >= lowest) INTO min_mu, names
    FROM (SELECT least(most_pairs, pairs_a_column * count(DISTINCT name)) FROM ends) AS fit (most),
         LATERAL (SELECT CASE WHEN count(*) <= most THEN least_strength
                              ELSE (array_agg(mu ORDER BY mu DESC))[most] - 1e-9 END
                  FROM notable) AS cut (lowest);
    RETURN QUERY SELECT * FROM pgdep._edges(request, request.known, ARRAY(
        SELECT result FROM unnest(ranked) AS result WHERE ARRAY[x, y] <@ names), 0.01, 3, min_mu);
END
$$;

-- The rows of the section network or rules, or else the message of its refusal, which spares the
-- other sections.
CREATE FUNCTION pgdep._report_section(
    section text, request pgdep._request, wanted text[], ranked pgdep.dependency[], most_q float8,
    least_strength float8
) RETURNS json
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF section = 'network' THEN
        RETURN to_json(ARRAY(
            SELECT pgdep._strongest_edges(request, ranked, most_q, least_strength)));
    END IF;
    request.drop_nulls := true;
    RETURN to_json(ARRAY(SELECT pgdep._functional_dependencies(request, wanted, 1, 0.7, ranked)));
EXCEPTION WHEN program_limit_exceeded OR feature_not_supported OR insufficient_privilege THEN
    RETURN to_json(SQLERRM);
END
$$;

-- The ranked rows of a scan, and then a row for each count table and for each section.
CREATE FUNCTION pgdep._report_rows(
    request pgdep._request, wanted text[], sections text[], most_q float8, least_strength float8
) RETURNS TABLE (measured pgdep.dependency, section text, content json)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET work_mem = '64MB'
SET jit = off SET extra_float_digits = 3 AS $$
DECLARE
    grid_columns CONSTANT int := 100;
    width int := cardinality(pgdep._scanned_names(request, wanted));
    strongest text[];
    scanned record;
    ranked pgdep.dependency[];
BEGIN
    -- A larger scan is not held in memory. Its strongest columns, the grid's, are scanned again.
    IF width * (width - 1) / 2 > pgdep._most_pairs() THEN
        strongest := '{}';
        FOR measured IN SELECT * FROM pgdep._ranked_scan(request, wanted) LOOP
            IF cardinality(strongest) < grid_columns AND measured.status = 'ok' THEN
                strongest := array_remove(array_remove(strongest, measured.x), measured.y)
                             || measured.x || measured.y;
            END IF;
            RETURN NEXT;
        END LOOP;
        measured := NULL;
        width := cardinality(strongest);
    END IF;
    -- The more pairs there are, the less each may take of the server's memory and of the page.
    scanned := pgdep._scan(request, coalesce(strongest, wanted),
                           least(20000, 1e7 / greatest(1, width * (width - 1)))::int);
    ranked := ARRAY(SELECT pgdep._ranked(scanned.results));
    request.known := scanned.columns;
    RETURN QUERY SELECT unnest(ranked), NULL::text, NULL::json WHERE strongest IS NULL;
    RETURN QUERY SELECT measured, 'table', short FROM pgdep._short_tables(
        request, request.known, scanned.tables,
        least(30, sqrt(1.2e6 / greatest(1, width * (width - 1))))::int) AS short;
    scanned := NULL;
    FOREACH section IN ARRAY sections LOOP
        content := pgdep._report_section(section, request, wanted, ranked, most_q, least_strength);
        RETURN NEXT;
    END LOOP;
END
$$;

-- The client's way in. Like a public function, it hands on the caller's search_path.
CREATE FUNCTION pgdep._report(
    source regclass, sections text[], most_q float8, least_strength float8,
    columns text[] DEFAULT NULL, bins jsonb DEFAULT NULL, nulls text DEFAULT NULL,
    weight text DEFAULT NULL, unit text[] DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS TABLE (measured pgdep.dependency, section text, content json)
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._report_rows(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, nulls,
                           weight, unit, where_sql, sample, seed, exclude),
        columns, sections, most_q, least_strength)
$$;
