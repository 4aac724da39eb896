-- Decides which groupings make the rows of each result depend on each other.

-- The share of a column that the groups of a scale explain, before any correction for chance.
CREATE FUNCTION pgdep._explained_share(scale pgdep._scale, n float8) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT (n / (scale.partners + 1) - 1 + scale.first * (n - n / (scale.partners + 1))) / (n - 1)
$$;

-- How many scales count for a column against a switch, which is a sorted column of few levels. If
-- all did, no effect of a switch could be significant. So it depends on what is left beside that
-- effect: no likeness in 64 blocks, much more in 8 than in 64, or something between.
CREATE FUNCTION pgdep._scales_at_switch(
    likeness pgdep._likeness, switch pgdep._likeness, sums pgdep._sums
) RETURNS int
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN (short - effect) / (64 - levels) < (1 - short) / (sums.n - 64) THEN 2
                WHEN (long - effect) / (8 - levels) > 2.3 * (short - long) / (64 - 8) THEN 6
                ELSE 3 END
    FROM pgdep._explained_share(likeness.scales[4], sums.n) AS long,
         pgdep._explained_share(likeness.scales[2], sums.n) AS short,
         LATERAL (SELECT switch.sorted_levels,
                         (switch.sorted_levels - 1) / sums.n + pgdep._strength(sums))
             AS of_switch (levels, effect)
$$;

-- One grouping's part in one result.
CREATE TYPE pgdep._cause AS (
    turn int,
    origin text,
    widening pgdep._widening,
    entities float8,
    fixes_x boolean,        -- Whether the column hardly ever changes within a group.
    fixes_y boolean,
    is_permutable boolean   -- Whether it is better tested by shuffling whole entities.
);

-- NULL if the grouping does not matter. reverse holds the sums for y predicting x.
CREATE FUNCTION pgdep._cause_of(
    open pgdep._open_result, reverse pgdep._sums, origin text, x pgdep._likeness, y pgdep._likeness
) RETURNS pgdep._cause
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    least_shift CONSTANT float8 := 0.05;
    xs pgdep._scale[] := x.scales;
    ys pgdep._scale[] := y.scales;
    cause pgdep._cause;
    is_entity boolean;
    scales int;
BEGIN
    IF origin = 'order' THEN
        IF pgdep._is_time_itself(x) OR pgdep._is_time_itself(y) THEN
            RETURN NULL;
        END IF;
        cause.fixes_x := x.sorted_levels IS NOT NULL;
        cause.fixes_y := y.sorted_levels IS NOT NULL;
        IF cause.fixes_x OR cause.fixes_y THEN
            scales := least(
                CASE WHEN cause.fixes_x THEN pgdep._scales_at_switch(y, x, open.sums) END,
                CASE WHEN cause.fixes_y THEN pgdep._scales_at_switch(x, y, reverse) END);
            xs := xs[:scales] || xs[cardinality(xs)];
            ys := ys[:scales] || ys[cardinality(ys)];
        END IF;
    ELSE
        cause.fixes_x := (x.mu >= 0.9) IS TRUE;
        cause.fixes_y := (y.mu >= 0.9) IS TRUE;
        is_entity := x.entities >= 100 OR x.effective >= 20;
        -- A column that all but names the entity is the entity itself. A key to a few rows, such
        -- as a status, is no unit for what predicts it. Nor is a short list that very many rows
        -- choose from, such as airports, for what predicts the choice.
        IF origin <> 'named' AND (
            x.mu_reverse >= CASE WHEN origin = 'declared' AND cause.fixes_x THEN 0.9 ELSE 0.5 END
            OR y.mu_reverse >= CASE WHEN origin = 'declared' AND cause.fixes_y THEN 0.9 ELSE 0.5 END
            OR NOT (is_entity OR origin = 'declared' AND cause.fixes_x)
            OR cause.fixes_y AND NOT cause.fixes_x AND x.effective < 100 AND xs[1].reach > 500
            OR xs[1].partners = 0) THEN
            RETURN NULL;
        END IF;
        -- Widening is weak where entities are few or uneven. Shuffling is dear where they are many,
        -- and follows only a dozen levels of a column that varies within them.
        cause.is_permutable := (cause.fixes_x OR cause.fixes_y) AND (
            origin = 'named'
            OR x.effective < 1000 AND x.strata < 1.5
               AND (origin = 'declared' OR x.effective < x.entities / 3)
               AND (cause.fixes_x OR open.x_levels <= 24)
               AND (cause.fixes_y OR open.y_levels <= 24));
    END IF;
    IF x.runs IS NOT NULL AND y.runs IS NOT NULL THEN
        FOR run IN REVERSE cardinality(x.runs) .. 1 LOOP
            CONTINUE WHEN x.runs[run].partners > xs[1].partners / 2;
            xs := x.runs[run] || xs;
            ys := y.runs[run] || ys;
        END LOOP;
    END IF;
    cause.turn := x.turn;
    cause.origin := origin;
    cause.entities := x.entities;
    -- Likeness that falls off within a shell adds more than its mean says, and most if both columns
    -- change at the same moments, as with a weekly offer and weekly moods.
    cause.widening := pgdep._widening(open.sums, open.x_levels, xs, ys, CASE
        WHEN cardinality(xs) = 2 THEN 1 WHEN scales IS NOT NULL THEN 1.25 ELSE 2.1 END);
    RETURN CASE WHEN (cause.widening).shift >= least_shift OR origin = 'named'
                     OR origin = 'declared' AND cause.is_permutable THEN cause END;
END
$$;

-- Of a result's causes, the weightiest first, up to three that cross each other, and the order.
-- One that is slight beside the first is left out.
-- Where rows are stored by entity, the order counts in its place only if it adds much more.
CREATE FUNCTION pgdep._crossed_causes(causes pgdep._cause[], screens pgdep._screen[])
RETURNS pgdep._cause[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    kept pgdep._cause[] := '{}'::pgdep._cause[];
    turns int[] := '{}'::int[];
    held int[] := '{}'::int[];
    cause pgdep._cause;
BEGIN
    FOREACH cause IN ARRAY causes LOOP
        CONTINUE WHEN cause.turn = ANY (held) OR screens[cause.turn].holds && turns
                      OR cardinality(turns) = 3 AND cause.origin <> 'order'
                      OR (cause.widening).shift < (causes[1].widening).shift / 10;
        kept := kept || cause;
        held := held || screens[cause.turn].holds;
        IF cause.origin <> 'order' THEN
            turns := turns || cause.turn;
        END IF;
    END LOOP;
    RETURN kept;
END
$$;
