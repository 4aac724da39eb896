-- Lists each column's values, so that the fast counting methods can replace them by small codes.

CREATE TYPE pgdep._finding AS (
    place int, known text[], total bigint, rarest bigint, likely_levels float8, is_distinct boolean,
    narrowest bigint        -- In a sample, the least distance between a value's first and last row.
);

-- SQL for which of up to 31 expressions, each a grouping set, a row is grouped by.
CREATE FUNCTION pgdep._grouping_set_number(expressions text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('%s - width_bucket(%s - GROUPING(%s), %L::int[])',
                  cardinality(expressions) + 1, (1::bigint << cardinality(expressions)) - 1,
                  array_to_string(expressions, ', '),
                  ARRAY(SELECT 1 << generate_series(0, cardinality(expressions) - 1)))
$$;

-- The query for the _finding of some columns, in one pass. likely_levels is Chao's estimate.
CREATE FUNCTION pgdep._survey_query(
    rows_from text, codings pgdep._coding[], places int[], is_sample boolean
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        SELECT ROW(('{{places}}'::int[])[number],
                   array_agg(value ORDER BY value IS NULL, n DESC) FILTER (WHERE is_short),
                   sum(n), min(n),
                   count(*) + count(*) FILTER (WHERE n = 1) ^ 2
                              / (2 * count(*) FILTER (WHERE n = 2) + 2),
                   count(value) = sum(n), min(span))::pgdep._finding
        FROM (SELECT *, count(*) OVER same <= {{most}}
                        AND coalesce(sum(octet_length(value)) OVER same, 0) <= 2e6 AS is_short
              FROM (SELECT {{number}} AS number, coalesce({{texts}}) AS value, count(*) AS n,
                           {{span}} AS span
                    FROM (SELECT {{levels}}{{turn}} {{rows}}) AS source
                    GROUP BY GROUPING SETS ({{sets}})) AS counted
              WINDOW same AS (PARTITION BY number)) AS sized
        GROUP BY number$sql$, jsonb_build_object(
        'places', places::text, 'most', pgdep._most_codes(), 'rows', rows_from,
        'number', pgdep._grouping_set_number(array_agg('c' || place)),
        'texts', string_agg(format('c%s::text COLLATE "C"', place), ', '),
        'span', CASE WHEN is_sample THEN 'max(turn) - min(turn)' ELSE '0' END,
        'levels', string_agg(format('%s AS c%s', (codings[place]).source.level, place), ', '),
        'turn', CASE WHEN is_sample THEN ', row_number() OVER () AS turn' ELSE '' END,
        'sets', string_agg('c' || place, ', ')))
    FROM unnest(places) AS place
$$;

CREATE FUNCTION pgdep._survey_queries(
    request pgdep._request, rows_from text, codings pgdep._coding[], places int[], is_sample boolean
) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT pgdep._survey_query(
            pgdep._rows_fenced(request, rows_from), codings, array_agg(place), is_sample)
        FROM unnest(places) WITH ORDINALITY AS listed (place, position)
        GROUP BY position % (2 * ceil(cardinality(places) / 24.0)::int))
$$;

CREATE FUNCTION pgdep._findings(request pgdep._request, queries text[], values_read float8)
RETURNS SETOF pgdep._finding
LANGUAGE sql STABLE AS $$
    SELECT finding FROM pgdep._read_all(
        request, queries, 'finding pgdep._finding', pgdep._cost('survey a value') * values_read)
        AS findings (finding pgdep._finding)
$$;

-- The FROM clause for about `wanted` rows: from all over a table, or the first of a view.
CREATE FUNCTION pgdep._glimpse(request pgdep._request, wanted int) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN request.kind = 'table' AND request.estimated_rows > wanted
                THEN pgdep._rows_on_pages(request, wanted / request.estimated_rows)
                ELSE pgdep._rows_from(request) END || format(' LIMIT %s', 2 * wanted)
$$;

CREATE FUNCTION pgdep._coding_of(
    source pgdep._column, known text[] DEFAULT NULL, state text DEFAULT NULL,
    likely_levels float8 DEFAULT NULL
) RETURNS pgdep._coding
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF source.is_key THEN
        RETURN ROW(source, 1, '{key}'::text[], 'exact'::text, 1::float8);
    ELSIF source.kind = 'binned' THEN
        known := (SELECT array_agg(bin ORDER BY bin::int) FROM unnest(known) AS bin);
    ELSIF source.kind NOT IN ('boolean', 'integer', 'text') THEN
        -- Codes are found by a value's text, so no two values may print alike.
        IF cardinality(known) > (SELECT count(*) FROM (SELECT DISTINCT unnest(known)) AS texts) THEN
            known := NULL;
        END IF;
    END IF;
    RETURN ROW(source, cardinality(known), known, state,
               coalesce(CASE state WHEN 'exact' THEN cardinality(known) END, likely_levels));
END
$$;

-- A given column is never treated as a key, since every stratum needs a code.
CREATE FUNCTION pgdep._is_found_key(
    request pgdep._request, source pgdep._column, is_distinct boolean
) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT is_distinct IS TRUE AND request.weight IS NULL AND source.name <> ALL (request.given)
$$;

-- Codings from a sample, for the columns at some places, which so many jobs will count.
CREATE FUNCTION pgdep._sampled_codings(
    request pgdep._request, columns pgdep._column[], places int[], jobs int
) RETURNS pgdep._coding[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    wanted CONSTANT int := least(20000, greatest(4000, request.estimated_rows / 100));
    -- A value seen less often than this suggests others that a sample of pages has missed.
    safe_count CONSTANT int := 60;
    -- With fewer, a survey would cost more than it saves.
    least_jobs CONSTANT int := 3;
    codings pgdep._coding[];
    finding pgdep._finding;
    source pgdep._column;
    state text;
BEGIN
    FOREACH source IN ARRAY columns LOOP
        source.is_key := pgdep._is_found_key(request, source, source.is_key);
        codings := codings || pgdep._coding_of(source);
    END LOOP;
    IF jobs < least_jobs OR request.kind IN ('shards', 'stand_in') THEN
        RETURN codings;
    END IF;
    places := ARRAY(SELECT place FROM (SELECT DISTINCT unnest(places)) AS listed (place)
                    WHERE NOT codings[place].source.is_key ORDER BY place);
    FOR finding IN
        SELECT * FROM pgdep._findings(
            request,
            pgdep._survey_queries(request, pgdep._glimpse(request, wanted), codings, places, true),
            least(wanted, request.estimated_rows) * cardinality(places))
    LOOP
        source := columns[finding.place];
        state := CASE
            WHEN finding.total < 2 * wanted
                 AND NOT (request.kind = 'table' AND request.estimated_rows > wanted) THEN 'exact'
            WHEN finding.is_distinct THEN 'distinct'
            WHEN finding.likely_levels > 2 * pgdep._most_codes() OR finding.known IS NULL THEN NULL
            -- All of its bins have been seen.
            WHEN source.kind = 'binned' AND cardinality(array_remove(finding.known, NULL))
                                            >= cardinality(source.labels) - 2 THEN 'sampled'
            WHEN finding.rarest < safe_count THEN 'doubtful'
            -- A value that keeps to one part of the table suggests others in unsampled parts.
            WHEN finding.narrowest < finding.total / 4 THEN 'doubtful'
            ELSE 'sampled' END;
        IF state = 'sampled' AND source.kind = 'binned' THEN
            -- A code for a stray NULL costs less than counting again.
            finding.known := array_remove(finding.known, NULL) || NULL::text;
        END IF;
        source.is_key :=
            pgdep._is_found_key(request, source, state = 'exact' AND finding.is_distinct);
        codings[finding.place] := pgdep._coding_of(
            source, CASE WHEN state <> 'distinct' THEN finding.known END, state,
            finding.likely_levels);
    END LOOP;
    RETURN codings;
END
$$;

-- Reads all rows for what a sample left open: the values of the doubtful columns, and whether
-- the distinct ones are keys.
CREATE FUNCTION pgdep._settled_codings(request pgdep._request, codings pgdep._coding[])
RETURNS pgdep._coding[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    doubtful int[];
    key_checks text[];
    finding pgdep._finding;
    source pgdep._column;
BEGIN
    SELECT array_agg(ordinality) FILTER (WHERE state = 'doubtful'),
           array_agg(format(
               'SELECT ROW(%s, NULL, NULL, NULL, NULL, count(DISTINCT %s %s) = count(*), 0)'
               '::pgdep._finding %s', ordinality, (coding.source).level,
               CASE WHEN (coding.source).kind = 'text' THEN 'COLLATE "C"' END,
               pgdep._rows_from(request)))
               FILTER (WHERE state = 'distinct' AND request.weight IS NULL)
    INTO doubtful, key_checks FROM unnest(codings) WITH ORDINALITY AS coding;
    IF doubtful IS NULL AND key_checks IS NULL THEN
        RETURN codings;
    END IF;

    FOR finding IN
        SELECT * FROM pgdep._findings(
            request,
            key_checks || pgdep._survey_queries(
                request, pgdep._rows_from(request), codings, doubtful, false),
            request.estimated_rows * (coalesce(cardinality(doubtful), 0)
                                      + 3 * coalesce(cardinality(key_checks), 0)))
    LOOP
        source := (codings[finding.place]).source;
        source.is_key := pgdep._is_found_key(request, source, finding.is_distinct);
        codings[finding.place] := pgdep._coding_of(
            source, finding.known, 'exact',
            coalesce(finding.likely_levels, (codings[finding.place]).likely_levels));
    END LOOP;
    RETURN codings;
END
$$;

-- The same codings, but for those whose values are too many to list, or hardly repeat. These are
-- ranked as the rows are read. That gives no labels, which a kept count table would need.
CREATE FUNCTION pgdep._with_ranks(request pgdep._request, codings pgdep._coding[], kept_cells int)
RETURNS pgdep._coding[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    least_levels CONSTANT int := greatest(2000, kept_cells);
    -- Each holds a sort in memory until all rows are read.
    most_columns CONSTANT int := 4;
    place int;
BEGIN
    FOR place IN
        SELECT ordinality FROM unnest(codings) WITH ORDINALITY
        WHERE likely_levels > least_levels AND request.estimated_rows > least_levels
          AND (known IS NULL OR likely_levels > request.estimated_rows / 3)
          AND (state = 'distinct' AND request.weight IS NULL) IS NOT TRUE
          AND (source).name <> ALL (request.given)
        ORDER BY state IS DISTINCT FROM 'ranked', likely_levels DESC, ordinality LIMIT most_columns
    LOOP
        codings[place] := pgdep._coding_of(
            codings[place].source, NULL, 'ranked', codings[place].likely_levels);
    END LOOP;
    RETURN codings;
END
$$;

-- The codings that a sample suggests for the columns of some jobs.
CREATE FUNCTION pgdep._first_codings(
    request pgdep._request, columns pgdep._column[], jobs pgdep._job[], kept_cells int
) RETURNS pgdep._coding[]
LANGUAGE sql STABLE AS $$
    SELECT pgdep._with_ranks(request, pgdep._sampled_codings(
        request, columns, ARRAY(SELECT DISTINCT unnest(given || x || y) FROM unnest(jobs)),
        cardinality(jobs)), kept_cells)
$$;
