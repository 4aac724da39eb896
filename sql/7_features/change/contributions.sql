-- Splits a change in a mean among the values of one column. It reads no table.

-- The rows with one value of x, or all rows: how many each side has, and their mean of y.
CREATE TYPE pgdep._group_means AS (
    label text, n_before float8, n_after float8, before float8, after float8
);

-- mix is what a group's change of share does at its usual distance from the overall mean, and rate
-- what the change of its own mean does at its usual share. "Usual" is midway between the sides.
--
-- The score is the part of the change that knowing x adds: the net mix, and how unevenly the rates
-- moved beyond chance. spread is y's standard deviation. A column that restates y scores 0.
CREATE FUNCTION pgdep._contributions(
    x pgdep._column, groups pgdep._group_means[], whole pgdep._group_means, spread float8,
    y text, y_value text
) RETURNS SETOF pgdep.contribution
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    most_values CONSTANT int := 200;
    -- An account that needs more values than this tells a person nothing.
    scored_values CONSTANT int := 20;
    -- The share of a rate's variance at which x restates it. Bins blur a threshold.
    restating CONSTANT float8 := CASE WHEN x.is_ordered THEN 0.75 ELSE 0.99 END;
BEGIN
    RETURN QUERY
    WITH shares AS (
        SELECT *, n_before / whole.n_before AS share_before, n_after / whole.n_after AS share_after,
               (n_before / whole.n_before + n_after / whole.n_after) / 2 AS share
        FROM unnest(groups)
    ), split AS (
        SELECT *, coalesce(share * (after - before), 0) AS rate,
               (share_after - share_before) * (coalesce((before + after) / 2, before, after)
                                               - (whole.before + whole.after) / 2) AS mix,
               -- A group on one side alone is as telling as it is unlike the rest of that side.
               (share_after - share_before) * coalesce(
                   (before - whole.before + after - whole.after) / 2,
                   before - whole.before, after - whole.after) AS telling_mix,
               sum(share * (after - before)) OVER ()
                   / sum(share) FILTER (WHERE n_before > 0 AND n_after > 0) OVER () AS common_move
        FROM shares
    ), placed AS (
        SELECT *, least(most_values + 1, row_number() OVER (
            ORDER BY round(ln(abs(mix + rate) + 1e-300) * 1e9) DESC, label COLLATE "C")) AS place,
               share * greatest(0, abs(after - before - common_move) - 2 * spread * sqrt(
                   1 / nullif(n_before, 0) + 1 / nullif(n_after, 0))) / 2 AS uneven_rate
        FROM split
    ), judged AS (
        SELECT abs(sum(telling_mix) FILTER (WHERE place <= scored_values))
                   + sum(uneven_rate) FILTER (WHERE place <= scored_values) AS score,
               CASE WHEN sum(least(share_before, share_after)) < 0.01 THEN 'parts_the_sides'
                    WHEN y_value IS NULL THEN NULL
                    WHEN sum(coalesce(share_before * before * (1 - before), 0)
                             + coalesce(share_after * after * (1 - after), 0))
                             FILTER (WHERE y_value IS NOT NULL)
                         < (1 - restating) * (whole.before * (1 - whole.before)
                                              + whole.after * (1 - whole.after))
                        THEN 'restates_rate' END AS flaw
        FROM placed
    ), pooled AS (
        SELECT place, count(*) AS "values", min(label) AS label,
               sum(share_before) AS share_before, sum(share_after) AS share_after,
               sum(share_before * before) / nullif(sum(share_before), 0) AS before,
               sum(share_after * after) / nullif(sum(share_after), 0) AS after,
               sum(mix) AS mix, sum(rate) AS rate
        FROM placed GROUP BY place
    )
    SELECT x.name, CASE WHEN "values" > 1 THEN '(others)' ELSE label END, share_before, share_after,
           before, after, mix, rate, y_value, whole.before, whole.after,
           CASE WHEN flaw IS NULL THEN score ELSE 0 END, NULL::text, notes, NULL::float8
    FROM pooled, judged, pgdep._notes(
        pgdep._note(flaw, jsonb_build_object('x', x.name, 'y', y)),
        pgdep._note(CASE WHEN "values" > 1 THEN 'other_values' END,
                    jsonb_build_object('x', x.name, 'values', "values"))) AS notes
    ORDER BY place;
END
$$;
