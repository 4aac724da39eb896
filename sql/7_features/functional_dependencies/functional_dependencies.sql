-- The rules "x determines y" that a source obeys exactly or nearly, and its keys.

-- A caller that has scanned the same rows passes the results, and the columns as request.known.
CREATE FUNCTION pgdep._functional_dependencies(
    request pgdep._request, wanted text[], max_columns int, min_mu float8,
    scanned pgdep.dependency[] DEFAULT NULL
) RETURNS SETOF pgdep.functional_dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' AS $$
DECLARE
    most_sets CONSTANT int := 250000;
    -- A JSON object determines its own keys, and holds those that are excluded.
    names CONSTANT text[] := ARRAY(
        SELECT listed FROM unnest(pgdep._scanned_names(request, wanted)) AS listed
        WHERE wanted IS NOT NULL OR NOT EXISTS (SELECT FROM pgdep._json_keys(request, listed)));
    columns CONSTANT pgdep._column[] := pgdep._unbinned_columns(request, names);
    rules pgdep._rule[];
    places int[];
    sets float8 := cardinality(columns) * (cardinality(columns) - 1) / 2;
    tests float8 := 2 * sets;
BEGIN
    PERFORM pgdep._check_between('max_columns', max_columns, 1, 3),
            pgdep._check_between('min_mu', min_mu, 0, 1);
    FOR size IN 2 .. max_columns LOOP
        sets := sets * greatest(0, cardinality(columns) - size) / (size + 1);
        tests := tests + sets * (size + 1);
        IF sets > most_sets THEN
            PERFORM pgdep._refuse(
                format('%s columns make more than the limit of %s sets to count',
                       cardinality(columns), most_sets),
                'Choose some with the columns option, or lower max_columns.', '54000');
        END IF;
    END LOOP;

    request := pgdep._with_estimate(request, names);
    SELECT * INTO rules, places FROM pgdep._narrow_rules(request, columns, min_mu, scanned);
    FOR size IN 2 .. max_columns LOOP
        rules := rules || ARRAY(
            SELECT rule
            FROM unnest((SELECT pgdep._wider_rules(request, columns, places, size, rules, min_mu)))
                AS rule
            WHERE y IS NULL OR pgdep._is_rule(result, min_mu));
    END LOOP;

    RETURN QUERY
    SELECT array_to_string(x_names, ', '), (columns[y]).name, (result).mu,
           exact AND request.sample IS NULL,
           coalesce(round((result).n * (1 - (result).g3))::bigint, 0), y IS NULL, (result).n,
           (result).x_levels, (result).p_value, (result).log10_p, x_names, request.sample,
           pgdep._sentences(pgdep._notes(
               pgdep._note(CASE WHEN request.sample IS NOT NULL AND y IS NULL THEN 'sampled_key'
                                WHEN request.sample IS NOT NULL AND exact THEN 'sampled_rule'
                                WHEN y IS NULL THEN 'key_rule' END),
               pgdep._note(CASE WHEN (result).p_value * tests > 0.05 THEN 'thin_rule' END)))
    FROM unnest(rules), LATERAL (
        SELECT ARRAY(SELECT name FROM unnest(pgdep._columns_at(columns, x)))) AS named (x_names)
    ORDER BY round((result).mu * 1e12) DESC NULLS LAST, cardinality(x),
             round((result).log10_p), x, y;
END
$$;

CREATE OR REPLACE FUNCTION pgdep.functional_dependencies(
    source regclass, max_columns int DEFAULT 1, min_mu float8 DEFAULT 0.7,
    columns text[] DEFAULT NULL, weight text DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.functional_dependency
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._functional_dependencies(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, NULL, 'drop',
                           weight, NULL, where_sql, sample, seed, exclude),
        columns, max_columns, min_mu)
$$;
COMMENT ON FUNCTION pgdep.functional_dependencies IS
    'The minimal rules "x determines y" that hold exactly or nearly, by mu, and then the keys.';

CALL pgdep._comment_on('functional_dependency',
    'A rule "x determines y", or a key.',
    'y', 'The determined column. NULL for a key.',
    'exact', 'Whether no row breaks the rule. Never true of a sample.',
    'violating_rows', 'The rows outside the commonest y of their x.',
    'is_key', 'Whether no two rows without NULLs share their x.',
    'x_columns', 'The names in x.');
