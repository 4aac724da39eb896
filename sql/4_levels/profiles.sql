-- Sums up each column's values, from one read of the fixed sample wherever that will do.

CREATE TYPE pgdep._profile AS (
    share float8,           -- Of the request's rows that were read. The rest is about those.
    rows float8,
    present float8,         -- Rows with neither NULL nor NaN.
    seen float8,            -- Distinct values, and the sum of the squares of their counts.
    squares float8,
    singles float8,         -- Values that occur once, and twice.
    doubles float8,
    largest float8,         -- The count of the commonest.
    cuts jsonb,             -- For each row of _cut_places, its three values. NULL if none.
    wholes float8[],        -- The values in order, with their counts, if they are cut and whole.
    counts bigint[]
);

-- The profile of some values. counts is NULL if each is one row. bins is NULL for no cuts, and 0
-- for the default, which leaves up to 20 values as they are.
CREATE FUNCTION pgdep._profile_of(items anyarray, counts bigint[], bins int) RETURNS pgdep._profile
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    profile pgdep._profile;
BEGIN
    IF counts IS NULL THEN
        profile.rows := coalesce(cardinality(items), 0);
        SELECT array_agg(item), array_agg(n) INTO items, counts
        FROM (SELECT item, count(*) AS n FROM (SELECT unnest(items)) AS listed (item)
              WHERE item IS NOT NULL GROUP BY item ORDER BY item) AS counted;
    END IF;
    SELECT coalesce(sum(n), 0), count(*), sum(n * n), count(*) FILTER (WHERE n = 1),
           count(*) FILTER (WHERE n = 2), coalesce(max(n), 0)
    INTO profile.present, profile.seen, profile.squares, profile.singles, profile.doubles,
         profile.largest
    FROM (SELECT unnest(counts)::float8) AS counted (n);
    IF bins IS NULL OR profile.seen <= (CASE bins WHEN 0 THEN 20 ELSE 1 END) THEN
        RETURN profile;
    END IF;

    SELECT jsonb_agg(jsonb_build_array(items[low], items[place], items[high]) ORDER BY place)
    INTO profile.cuts
    FROM (SELECT DISTINCT * FROM pgdep._cut_places(counts, coalesce(nullif(bins, 0), 10))) AS cut;
    -- Only a type of numbers gives JSON numbers, and only then is the inner test planned.
    IF bins = 0 AND profile.cuts @? '$[*][*] ? (@.type() == "number")' THEN
        IF NOT EXISTS (SELECT FROM (SELECT unnest(items)) AS listed (item)
                       WHERE item <> trunc(item)
                          OR item NOT BETWEEN -9e15::bigint AND 9e15::bigint) THEN
            profile.wholes := items;
            profile.counts := counts;
        END IF;
    END IF;
    RETURN profile;
END
$$;

-- SQL for what is profiled of a column's value. Where only its repeats matter, a hash will do.
CREATE FUNCTION pgdep._profiled_value(plain pgdep._column, value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(CASE WHEN pgdep._has_nan(plain) THEN 'nullif((%s)::%s, ''NaN'')'
                       WHEN pgdep._has_ranges(plain) OR plain.kind = 'boolean' THEN '(%s)::%s'
                       ELSE 'hashtextextended((%s)::text COLLATE "C", 0)' END, value, plain.type)
$$;

-- One read for all columns. NULL if the rows that `hash` drew are not a fair sample.
CREATE FUNCTION pgdep._sampled_profiles(
    drawn pgdep._request, columns pgdep._column[], bins int[], hash text
) RETURNS pgdep._profile[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    calls text[];
BEGIN
    FOR place IN 1 .. cardinality(columns) LOOP
        calls[place] := format('pgdep._profile_of(array_agg(%s), NULL, %L)',
                               pgdep._profiled_value(columns[place], columns[place].level),
                               bins[place]);
    END LOOP;
    RETURN (SELECT profiles FROM pgdep._read(drawn, format(
        'SELECT ARRAY[%s] %s HAVING %s', array_to_string(calls, ', '), pgdep._rows_from(drawn),
        CASE WHEN hash IS NULL THEN 'true' ELSE format(
            'count(DISTINCT %s) > 0.9 * greatest(count(*), %s)', hash, pgdep._sample_rows()) END))
        AS found (profiles pgdep._profile[]));
EXCEPTION WHEN data_exception THEN
    -- A view may fail to compute a column that only the hash reads. Other faults will recur.
    RETURN NULL;
END
$$;

-- How many values are listed of a column that has more. Quantiles then fall on listed ones.
CREATE FUNCTION pgdep._most_listed(bins int) RETURNS int
LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(2 * pgdep._sample_rows() / greatest(bins, 1), 1000) * greatest(bins, 1)
$$;

-- The query for a profile from a column's counts. Of too many values, it lists those at even steps
-- through the rows, and each that comes before a heavy one. pgdep/engines/values.py does the same.
CREATE FUNCTION pgdep._counted_profile_query(request pgdep._request, plain pgdep._column, bins int)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        WITH counted AS MATERIALIZED (
            SELECT {{value}} AS item, n::float8 FROM ({{groups}}) AS groups
        ), whole AS MATERIALIZED (
            SELECT coalesce(sum(n), 0) AS rows, count(item) AS seen,
                   coalesce(sum(n) FILTER (WHERE item IS NOT NULL), 0) AS present,
                   sum(n * n) FILTER (WHERE item IS NOT NULL) AS squares
            FROM counted
        )
        SELECT (SELECT pgdep._profile_of(
                    array_agg(item), coalesce(array_agg(listed::bigint), '{}'), {{bins}})
                FROM (SELECT item, lead(n) OVER upward AS next, CASE WHEN seen <= {{most}} THEN n
                          ELSE floor(sum(n) OVER upward * {{most}} / present)
                               - floor((sum(n) OVER upward - n) * {{most}} / present) END AS listed
                      FROM counted
                      WHERE item IS NOT NULL AND ({{bins}} IS NOT NULL OR seen <= {{most}})
                      WINDOW upward AS (ORDER BY item ROWS UNBOUNDED PRECEDING)) AS stepped
                WHERE listed > 0 OR next * {{bins}} > present),
               rows, present, seen::float8, squares
        FROM whole$sql$, jsonb_build_object(
        'value', pgdep._profiled_value(plain, 'c1'), 'bins', coalesce(bins::text, 'NULL::int'),
        'groups', pgdep._group_query(request, ARRAY[plain]), 'most', pgdep._most_listed(bins)))
$$;

-- The same for a stand-in, whose engine supplies the totals of all columns from one pass.
CREATE FUNCTION pgdep._supplied_profile_query(request pgdep._request, plain pgdep._column, bins int)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        SELECT pgdep._profile_of(
                   ARRAY(SELECT json_array_elements_text(pgdep._supply({{key}}, 1))::{{type}}),
                   ARRAY(SELECT json_array_elements_text(pgdep._supply({{key}}, 2))::bigint),
                   {{bins}}),
               rows, present, seen, NULL::float8
        FROM json_to_record(pgdep._supply({{key}})) AS whole (rows float8, present float8,
                                                              seen float8)$sql$, jsonb_build_object(
        'type', plain.type, 'bins', coalesce(bins::text, 'NULL::int'),
        'key', quote_literal(pgdep._asked_for(jsonb_build_object(
            'kind', 'values', 'name', plain.name, 'weight', request.weight, 'bins', bins,
            'most', pgdep._most_listed(bins))))))
$$;

-- Whether a sample leaves open what a column is like, as it does of one that is nearly always NULL.
CREATE FUNCTION pgdep._is_unsettled(profile pgdep._profile, bins int) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT profile.share < 1 AND CASE
        WHEN bins IS NULL THEN profile.singles > profile.present / 2 AND profile.present < 200
        -- A long tail keeps adding values, which may be enough to cut it.
        WHEN profile.seen <= 20 AND profile.seen - 2 * profile.singles * ln(profile.share) > 20
            THEN true
        ELSE profile.present - profile.largest < 200
             AND (profile.seen <= 1 OR profile.singles > 0) END
$$;

-- A pass for each column whose profile is missing or unsettled.
CREATE FUNCTION pgdep._with_counted_profiles(
    request pgdep._request, share float8, columns pgdep._column[], bins int[],
    profiles pgdep._profile[]
) RETURNS pgdep._profile[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    shape CONSTANT text := 'place int, profile pgdep._profile, rows float8, present float8, '
                           'seen float8, squares float8';
    queries text[] := '{}'::text[];
    counted record;
    profile pgdep._profile;
BEGIN
    FOR place IN 1 .. cardinality(columns) LOOP
        CONTINUE WHEN NOT pgdep._is_unsettled(profiles[place], bins[place])
                      AND profiles[place].share IS NOT NULL;
        queries := queries || format('SELECT %s, * FROM (%s) AS profiled', place, CASE request.kind
            WHEN 'stand_in' THEN pgdep._supplied_profile_query(request, columns[place], bins[place])
            ELSE pgdep._counted_profile_query(request, columns[place], bins[place]) END);
    END LOOP;
    IF cardinality(queries) > 1 THEN
        request := pgdep._with_estimate(request, ARRAY(SELECT name FROM unnest(columns)));
    END IF;
    FOR counted IN
        SELECT * FROM pgdep._read_all(request, queries, shape,
                                      3e-7 * request.estimated_rows * cardinality(queries))
            AS found (place int, profile pgdep._profile, rows float8, present float8, seen float8,
                      squares float8)
    LOOP
        profile := counted.profile;
        profile.share := share;
        profile.rows := counted.rows;
        profile.present := counted.present;
        profile.seen := counted.seen;
        profile.squares := counted.squares;
        profiles[counted.place] := profile;
    END LOOP;
    RETURN profiles;
END
$$;

-- The profiles of some columns, each under its element of bins, which is as in _profile_of.
CREATE FUNCTION pgdep._profile_columns(request pgdep._request, columns pgdep._column[], bins int[])
RETURNS pgdep._profile[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- The sample of so many columns takes up to 100 MB.
    at_once CONSTANT int := 250;
    profiles pgdep._profile[] := array_fill(NULL::pgdep._profile, ARRAY[cardinality(columns)]);
    sample record;
    sampled pgdep._profile[];
BEGIN
    request := pgdep._unsampled(request);
    -- A sample of weighted rows could miss the heaviest.
    IF request.kind <> 'stand_in' AND request.weight IS NULL THEN
        sample := pgdep._fixed_sample(request);
        IF request.kind = 'shards' THEN
            -- Column by column, so that only counts travel.
            profiles := pgdep._with_counted_profiles(
                sample.drawn, coalesce(sample.share, 1), columns, bins, profiles);
        ELSIF sample.share IS NOT NULL THEN
            FOR head IN 1 .. cardinality(columns) BY at_once LOOP
                EXIT WHEN coalesce(cardinality(sampled), 0) < head - 1;
                sampled := sampled || pgdep._sampled_profiles(
                    sample.drawn, columns[head:head + at_once - 1],
                    bins[head:head + at_once - 1], sample.hash);
            END LOOP;
        END IF;
        FOR place IN 1 .. coalesce(cardinality(sampled), 0) LOOP
            sampled[place].share := sample.share;
            -- Quantiles that the caller asked for are exact.
            CONTINUE WHEN bins[place] > 0 AND sample.share < 1;
            profiles[place] := sampled[place];
        END LOOP;
    END IF;
    RETURN pgdep._with_counted_profiles(request, 1, columns, bins, profiles);
END
$$;
