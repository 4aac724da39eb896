-- Says where each driver moves its target, in the target's own terms.

-- The values of x with the highest and the lowest scores, among those that have enough rows and
-- differ from the rest beyond chance. The rate is that of y_value, or without one, of the value
-- of y that each has most in excess. Without scores, these excesses decide.
CREATE FUNCTION pgdep._extreme_values(
    cells pgdep._cells, y_value text, scores float8[], most int
) RETURNS jsonb
LANGUAGE sql IMMUTABLE SET enable_nestloop = off AS $$
    WITH totalled AS (
        SELECT *, sum(n) OVER (PARTITION BY x) AS x_total, sum(n) OVER () AS total,
               sum(n) OVER (PARTITION BY y) / sum(n) OVER () AS usual,
               sum(n * scores[y]) OVER (PARTITION BY x) AS x_score
        FROM unnest(cells.x, cells.y, cells.n::float8[]) AS cell (x, y, n)
    ), levels AS (
        SELECT DISTINCT ON (x) x, x_total, total, coalesce(y_value, cells.y_labels[y]) AS named,
               CASE WHEN (cells.y_labels[y] <> y_value) IS NOT TRUE THEN n ELSE 0 END / x_total
                   AS rate,
               coalesce((SELECT min(usual) FROM totalled WHERE cells.y_labels[y] = y_value), usual)
                   AS overall,
               coalesce(x_score / sqrt(x_total * (1 - x_total / total)), excess) AS deviations,
               coalesce(x_score / x_total, greatest(excess, 0)) AS score
        FROM totalled, LATERAL (
            SELECT (n - x_total * usual) / sqrt(x_total * usual * (1 - usual))) AS cell (excess)
        WHERE x_total < total AND usual < 1 AND cells.y_labels[y] IS NOT NULL
        ORDER BY x, cells.y_labels[y] = y_value DESC, excess DESC, cells.y_labels[y] COLLATE "C"
    ), clear AS (
        SELECT *, row_number() OVER (
            PARTITION BY score > 0 ORDER BY abs(score) DESC, cells.x_labels[x] COLLATE "C") AS rank,
            max(abs(score)) OVER (PARTITION BY score > 0) AS farthest
        FROM levels
        WHERE x_total >= greatest(10, least(30, total / 50), total / 1000) AND score <> 0
          -- About the largest that chance gives among so many values.
          AND abs(deviations) > greatest(2, (SELECT sqrt(2 * ln(count(*) + 1)) FROM levels))
    )
    SELECT jsonb_agg(jsonb_build_object(
               'x_value', cells.x_labels[x], 'y_value', named, 'x_total', x_total, 'rate', rate,
               'lift', rate / overall, 'overall_rate', overall,
               'side', CASE WHEN score > 0 THEN 'high' ELSE 'low' END)
           ORDER BY score DESC, rank)
    FROM clear WHERE rank <= most AND abs(score) >= farthest / 3
$$;

-- Those values with the mean and median of y, highest first. One whose mean contradicts its ranks
-- is left out.
CREATE FUNCTION pgdep._with_means(extremes jsonb, summaries pgdep._summary[], whole pgdep._summary)
RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_agg(extreme || jsonb_build_object(
               'mean', mean, 'median', median, 'overall_mean', whole.mean,
               'overall_median', whole.median) ORDER BY mean DESC, place)
    FROM jsonb_array_elements(extremes) WITH ORDINALITY AS listed (extreme, place)
    JOIN unnest(summaries) USING (place)
    WHERE (mean > whole.mean) = (extreme ->> 'side' = 'high')
$$;

-- By place, the leading values of the drivers at some places, which come best first.
CREATE FUNCTION pgdep._leading_values(study pgdep._study, places int[]) RETURNS jsonb[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Each takes a pass over the rows.
    most_with_means CONSTANT int := 10;
    request CONSTANT pgdep._request := study.request;
    target CONSTANT pgdep._target := study.target;
    -- Means from another server would take a row for each value of y.
    has_means CONSTANT boolean := target.y_values IS NULL
        AND (request.kind IN ('table', 'view') OR (target.y).levels <= 10000) IS TRUE;
    y_value CONSTANT text :=
        CASE WHEN cardinality(target.y_values) = 1 THEN target.y_values[1] END;
    scores CONSTANT float8[] := CASE WHEN coalesce(cardinality(target.y_values), 1) = 1
                                     THEN pgdep._target_scores(target, y_value) END;
    at int;
    cells pgdep._cells;
    extremes jsonb[];
    queries text[] := '{}'::text[];
    summaries pgdep._summary[];
BEGIN
    FOREACH at IN ARRAY places LOOP
        cells := study.tables[at];
        CONTINUE WHEN cells.n IS NULL OR cells.z IS NOT NULL;
        EXIT WHEN cardinality(queries) >= most_with_means AND study.drivers[at].step IS NULL;
        extremes[at] := pgdep._extreme_values(
            CASE WHEN request.drop_nulls THEN pgdep._without_nulls(cells) ELSE cells END,
            CASE WHEN y_value IS NOT NULL THEN cells.y_labels[
                (pgdep._places_among(cells.y_labels, ARRAY[y_value]))[1]] END,
            pgdep._scores_of(cells.y_labels, target, scores),
            CASE WHEN study.columns[at].is_ordered THEN 2 ELSE 3 END);
        IF has_means AND extremes[at] IS NOT NULL THEN
            queries := queries || pgdep._summary_query(
                request, at, target.y, NULL, study.columns[at],
                ARRAY(SELECT jsonb_array_elements(extremes[at]) ->> 'x_value'));
        END IF;
    END LOOP;
    IF queries = '{}' THEN
        RETURN extremes;
    END IF;

    summaries := pgdep._summaries(
        request, queries || pgdep._summary_query(request, 0, target.y, NULL));
    FOREACH at IN ARRAY places LOOP
        extremes[at] := pgdep._with_means(
            extremes[at], ARRAY(SELECT one FROM unnest(summaries) AS one WHERE asked = at),
            (SELECT one FROM unnest(summaries) AS one WHERE asked = 0));
    END LOOP;
    RETURN extremes;
END
$$;
