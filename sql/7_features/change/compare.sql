-- What differs between two sets of a source's rows.

CREATE FUNCTION pgdep._digest_of(request pgdep._request, columns pgdep._column[])
RETURNS pgdep._digest
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_cells CONSTANT int := pgdep._cells_a_pair(1000, cardinality(columns));
    names CONSTANT text[] := ARRAY(SELECT name FROM unnest(columns));
    digest pgdep._digest;
BEGIN
    request := pgdep._with_estimate(request, names);
    SELECT max((forward).n),
           array_agg(ROW(names[first], names[second], cells)::pgdep._crosstab)
               FILTER (WHERE (cells).n IS NOT NULL),
           array_agg(pgdep._mu_of(forward)) || array_agg(pgdep._mu_of(backward))
    INTO digest.n, digest.crosstabs, digest.mus
    FROM pgdep._scan_pairs(request, columns, max_cells);
    digest.tallies := pgdep._tallies(request, columns, digest.crosstabs, digest.n, max_cells);
    digest.n := (SELECT max(n) FROM unnest(digest.tallies));
    digest.sample := request.sample;
    RETURN digest;
END
$$;

-- The columns for the later rows. One that had few values before may have too many to count now.
CREATE FUNCTION pgdep._still_countable(after pgdep._request, columns pgdep._column[])
RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    names CONSTANT text[] := ARRAY(
        SELECT name FROM unnest(columns)
        WHERE bins IS NULL AND NOT is_key AND kind NOT IN ('unsupported', 'boolean'));
    later pgdep._column;
    place int;
BEGIN
    IF (pgdep._with_estimate(after, names)).estimated_rows > pgdep._many_cells() THEN
        FOREACH later IN ARRAY pgdep._columns(after, names) LOOP
            CONTINUE WHEN (later.levels > pgdep._most_levels()) IS NOT TRUE;
            place := array_position(ARRAY(SELECT name FROM unnest(columns)), later.name);
            columns[place].kind := 'unsupported';
            columns[place].levels := later.levels;
        END LOOP;
    END IF;
    RETURN columns;
END
$$;

CREATE FUNCTION pgdep._compare(
    request pgdep._request, before_sql text, after_sql text, wanted text[]
) RETURNS SETOF pgdep.change
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_columns CONSTANT int := 300;
    before CONSTANT pgdep._request :=
        pgdep._where(request, pgdep._side_condition(request, 'before_sql', before_sql));
    after CONSTANT pgdep._request :=
        pgdep._where(request, pgdep._side_condition(request, 'after_sql', after_sql));
    -- As in a series of runs, the earlier rows decide the bins.
    columns pgdep._column[] := pgdep._scanned_columns(before, wanted, most_columns);
    new_keys CONSTANT text[] := ARRAY(
        SELECT unnest(pgdep._scanned_names(after, wanted, most_columns))
        EXCEPT SELECT name FROM unnest(columns));
    later pgdep._column[];
    earlier pgdep._digest;
BEGIN
    IF new_keys <> '{}' THEN
        -- A JSON column may have had no keys at all in the earlier rows.
        later := ARRAY(
            SELECT one FROM unnest(pgdep._scanned_columns(after, wanted, most_columns)) AS one
            WHERE name = ANY (new_keys) OR role = 'document');
        columns := ARRAY(SELECT one FROM unnest(columns) AS one
                         WHERE name NOT IN (SELECT name FROM unnest(later))) || later;
    END IF;
    earlier := pgdep._digest_of(before, columns);
    IF columns = '{}' THEN
        PERFORM pgdep._refuse('there is no column to compare', 'Name one or more columns.');
    ELSIF earlier.n = 0 THEN
        PERFORM pgdep._refuse('before_sql selects no rows', 'There is nothing to compare with.');
    END IF;
    IF wanted IS NULL THEN
        columns := pgdep._still_countable(after, columns);
    END IF;
    RETURN QUERY
    SELECT (change).* FROM pgdep._differences(earlier, pgdep._digest_of(after, columns));
END
$$;

CREATE OR REPLACE FUNCTION pgdep.compare(
    source regclass, before_sql text, after_sql text, columns text[] DEFAULT NULL,
    bins jsonb DEFAULT NULL, weight text DEFAULT NULL, where_sql text DEFAULT NULL,
    sample float8 DEFAULT NULL, seed float8 DEFAULT NULL, exclude text[] DEFAULT NULL
) RETURNS SETOF pgdep.change
LANGUAGE sql STABLE AS $$
    SELECT * FROM pgdep._compare(
        pgdep._new_request(pg_catalog.current_setting('search_path'), source, NULL, bins, NULL,
                           weight, NULL, where_sql, sample, seed, exclude => exclude),
        before_sql, after_sql, columns)
$$;
COMMENT ON FUNCTION pgdep.compare IS
    'What differs between two sets of rows by more than chance, the largest difference first.';
