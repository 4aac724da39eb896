-- Sums a target up within groups of rows: by scores, which need only counts, and in its own units.

-- For each label of a target, and last for NULL: whether it is y_value, or without one, its rank.
-- Scores have mean 0 and variance 1. What has no rank scores 0.
CREATE FUNCTION pgdep._target_scores(target pgdep._target, y_value text) RETURNS float8[]
LANGUAGE sql IMMUTABLE AS $$
    WITH scored AS (
        SELECT place, n, CASE WHEN y_value IS NOT NULL THEN ((label = y_value) IS TRUE)::int
                              WHEN label <> 'NaN' THEN sum(n) OVER (ORDER BY place) - n / 2
                         END AS score
        FROM unnest(target.labels || NULL::text, target.counts || target.nulls::float8)
             WITH ORDINALITY AS levels (label, n, place)
    ), centred AS (
        SELECT place, n, coalesce(score - sum(n * score) OVER ()
                   / nullif(sum(n) FILTER (WHERE score IS NOT NULL) OVER (), 0), 0) AS score
        FROM scored
    )
    SELECT array_agg(coalesce(score / nullif(spread, 0), 0) ORDER BY place)
    FROM (SELECT *, sqrt(sum(n * score * score) OVER () / nullif(sum(n) OVER (), 0)) FROM centred)
        AS spreads (place, n, score, spread)
$$;

-- A label without what may differ between equal values: case, padding and trailing zeros.
CREATE FUNCTION pgdep._folded(label text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(lower(rtrim(label)), '([.][0-9]*[1-9])0+$|[.]0+$', E'\\1')
$$;

-- The places of one count table's labels among another's, which may spell them otherwise.
CREATE FUNCTION pgdep._places_among(known text[], labels text[]) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT coalesce(array_position(known, label), array_position(
            ARRAY(SELECT pgdep._folded(unnest(known))), pgdep._folded(label)))
        FROM unnest(labels) AS label);
END
$$;

-- For each of some labels, its score. One too rare to be listed scores as NULL does.
CREATE FUNCTION pgdep._scores_of(labels text[], target pgdep._target, scores float8[])
RETURNS float8[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT scores[coalesce(place, cardinality(scores))]
                 FROM unnest(pgdep._places_among(target.labels, labels)) AS place)
$$;

CREATE TYPE pgdep._summary AS (
    asked int, place int, n bigint, mean float8, median float8, deviation float8
);

-- The query for a _summary of each of some levels of x, or without x, of all rows. It is of y's
-- values, or with y_value, of whether y has that one.
CREATE FUNCTION pgdep._summary_query(
    request pgdep._request, asked int, y pgdep._column, y_value text,
    x pgdep._column DEFAULT NULL, x_values text[] DEFAULT NULL
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    grouping CONSTANT text := coalesce('CASE ' || (
        SELECT string_agg(
            format('WHEN %s THEN %s', pgdep._is_among(x, 'c2', ARRAY[label]), place), ' ')
        FROM unnest(x_values) WITH ORDINALITY AS listed (label, place)) || ' END', '1');
    number text := format('((%s) IS TRUE)::int::float8', pgdep._is_among(y, 'c1', ARRAY[y_value]));
BEGIN
    IF y_value IS NULL THEN
        number := pgdep._as_number(y, 'c1');
        y.level := y.value;
        y.bins := NULL;
    END IF;
    -- Dividing by the largest value keeps the squares within range.
    RETURN pgdep._fill($sql$
        SELECT {{asked}}, place, sum(rows)::bigint, min(mean),
               avg(v) FILTER (WHERE so_far >= total / 2 AND so_far - n <= total / 2),
               min(largest) * sqrt(sum(n * ((v - mean) / nullif(largest, 0)) ^ 2) / min(total))
        FROM (SELECT *, sum(n) OVER (whole ORDER BY v ROWS UNBOUNDED PRECEDING) AS so_far,
                     sum(n) OVER whole AS total, sum(n * v) OVER whole / sum(n) OVER whole AS mean,
                     max(abs(v)) OVER whole AS largest
              FROM (SELECT {{grouping}} AS place, {{number}} AS v, n AS rows,
                           CASE WHEN {{number}} IS NOT NULL THEN n::float8 END AS n
                    FROM ({{groups}}) AS counted) AS numbered
              WHERE place IS NOT NULL WINDOW whole AS (PARTITION BY place)) AS totalled
        GROUP BY place$sql$, jsonb_build_object(
        'asked', asked, 'grouping', grouping, 'number', number, 'groups', pgdep._group_query(
            request, CASE WHEN x_values IS NULL THEN ARRAY[y] ELSE ARRAY[y, x] END)));
END
$$;

CREATE FUNCTION pgdep._summaries(request pgdep._request, queries text[]) RETURNS pgdep._summary[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT ROW(found.*)::pgdep._summary FROM pgdep._read_all(
            request, queries,
            'asked int, place int, n bigint, mean float8, median float8, deviation float8',
            3e-7 * request.estimated_rows * cardinality(queries))
        AS found (asked int, place int, n bigint, mean float8, median float8, deviation float8));
END
$$;
