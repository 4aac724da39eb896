-- A count table in the form that permutation tests take.

-- The observed measures, and the cells as parallel arrays of level numbers. The cells are in order
-- of stratum, x, and entity or else y. Levels of x and entities are numbered on in that order.
CREATE TYPE pgdep._permutable AS (
    x text, y text, given text, unit text, sample float8, status text,
    n bigint, pdep float8, expected_pdep float8, tau float8, mu float8,
    v float8, ew float8,
    -- The closed form without its continuity correction, if that tests rows by pdep alone.
    uncorrected_p float8,
    direction text,         -- What it is if the pair is dependent. For rows only.
    strata int[],
    entities int[],         -- NULL where single rows are permuted.
    xs int[], ys int[], counts bigint[]
);

-- For each of some places in turn, the number of its run of equal levels within a stratum.
CREATE FUNCTION pgdep._runs(strata int[], levels int[], places int[]) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT sum(is_new::int) OVER (ROWS UNBOUNDED PRECEDING)::int
        FROM (SELECT (z = lag(z) OVER () AND level = lag(level) OVER ()) IS NOT TRUE
              FROM (SELECT strata[place], levels[place]
                    FROM (SELECT unnest(places)) AS in_order (place)) AS cells (z, level)
        ) AS changes (is_new));
END
$$;

CREATE FUNCTION pgdep._in_dealing_order(design pgdep._permutable) RETURNS pgdep._permutable
LANGUAGE plpgsql IMMUTABLE SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    places CONSTANT int[] := pgdep._places_by(design.strata, pgdep._places_by(
        design.xs, pgdep._places_by(coalesce(design.entities, design.ys))));
BEGIN
    IF design.entities IS NOT NULL THEN
        design.entities := pgdep._runs(design.strata, design.entities, places);
    END IF;
    design.xs := pgdep._runs(design.strata, design.xs, places);
    design.strata := ARRAY(SELECT design.strata[unnest(places)]);
    design.ys := ARRAY(SELECT design.ys[unnest(places)]);
    design.counts := ARRAY(SELECT design.counts[unnest(places)]);
    RETURN design;
END
$$;
