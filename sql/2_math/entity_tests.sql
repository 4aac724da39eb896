-- Tests that permute x among entities, not among rows. A NULL log_p means that nothing can vary.

CREATE TYPE pgdep._entity_tests AS (
    place int,              -- Which x.
    entities float8,
    rows float8,
    drawn float8,           -- How many of the entities were tested, if not all.
    log_p float8,           -- The default: the entity test, or with it the pooled one.
    reverse_log_p float8,   -- The same for y predicting x.
    coarse boolean,
    entity_log_p float8,
    degree_log_p float8,
    degree_matters boolean,
    pooled_log_p float8,
    share_tested float8     -- Of the rows, those in strata of one degree within which x varies.
);

-- The entity test, with its cumulants added over the strata of the spreads.
CREATE FUNCTION pgdep._summed_test(
    groups pgdep._entity[], spreads pgdep._spread[], OUT log_p float8, OUT coarse boolean
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    by_degree CONSTANT boolean := spreads[1].degree > 0;
    stratum record;
    spread pgdep._spread;
    cumulants record;
    d float8 := 0;
    k2 float8 := 0;
    k3 float8 := 0;
    kh float8 := 0;
BEGIN
    FOR stratum IN
        SELECT row_number() OVER (ORDER BY z, degree)::int AS place,
               sum(gap * gap / size) AS between,
               array_agg(size::bigint) FILTER (WHERE axis = 1) AS sizes
        FROM (SELECT z, degree, axis, sum(copies) AS size,
                     sum(copies * value) - sum(copies) * sum(sum(copies * value)) OVER stratum
                                           / sum(sum(copies)) OVER stratum AS gap
              FROM (SELECT z, CASE WHEN by_degree THEN degree END AS degree, x[1] AS x, copies,
                           unnest(v) AS value, generate_subscripts(v, 1) AS axis
                    FROM unnest(groups)) AS coordinates
              GROUP BY z, degree, axis, x WINDOW stratum AS (PARTITION BY z, degree, axis)) AS gaps
        GROUP BY z, degree
    LOOP
        spread := spreads[stratum.place];
        CONTINUE WHEN spread.as_y IS NULL OR cardinality(stratum.sizes) IN (1, spread.n);
        cumulants := pgdep._cumulants(spread.n, (pgdep._margin(stratum.sizes)).as_x, spread.as_y);
        -- Less is what rounding leaves of a zero.
        CONTINUE WHEN cumulants.k2
                      < 1e-11 * cardinality(stratum.sizes) * (spread.trace / spread.n) ^ 2;
        d := d + stratum.between - spread.trace * (cardinality(stratum.sizes) - 1) / (spread.n - 1);
        k2 := k2 + cumulants.k2;
        k3 := k3 + cumulants.k3;
        kh := kh + cumulants.lumpy;
    END LOOP;
    IF k2 > 0 THEN
        log_p := pgdep._log_tail(d, k2, k3, kh);
        coarse := pgdep._is_coarse(k2, kh);
    END IF;
END
$$;

-- The test of an effect that all strata of one degree share, of the Cochran-Mantel-Haenszel kind.
-- It looks at the given levels of x, which have these sizes in the strata within which x varies.
CREATE FUNCTION pgdep._pooled_log_p(
    groups pgdep._entity[], spreads pgdep._spread[], levels int[], sizes float8[]
) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    width CONSTANT int := cardinality(spreads[1].mean);
    side CONSTANT int := width * cardinality(levels);
    covariance float8[] := array_fill(0::float8, ARRAY[side, side]);
    i int;
    j int;
    entries float8[];
    score float8[];
    d float8 := 0;
    k2 float8;
BEGIN
    FOR i, j, entries, score IN EXECUTE format($sql$
        WITH cells AS MATERIALIZED (
            SELECT z, degree, level, copies, copies / sqrt($4[level]) AS u, n, v, mean
            FROM unnest($1) AS groups JOIN unnest($2) AS spreads USING (z, degree),
                 array_position($3, x[1]) AS level
            WHERE level IS NOT NULL AND copies < n
        ), weights AS MATERIALIZED (
            SELECT z, degree, one.level AS i, other.level AS j,
                   one.u * other.u * ((one.level = other.level)::int / one.copies - 1 / one.n)
                   / (one.n - 1) AS weight
            FROM cells AS one JOIN cells AS other USING (z, degree) WHERE one.level <= other.level
        )
        SELECT i::int, j::int, entries, score
        FROM (SELECT i, j, ARRAY[%s] AS entries
              FROM weights JOIN unnest($2) USING (z, degree) GROUP BY i, j) AS blocks
        JOIN (SELECT level AS i, ARRAY[%s] AS score FROM cells GROUP BY level) AS scores USING (i)
        $sql$,
        (SELECT string_agg(format('sum(weight * scatter[%s][%s])', least(a, b), greatest(a, b)), ','
                           ORDER BY a, b)
         FROM generate_series(1, width) AS a, generate_series(1, width) AS b),
        pgdep._each('sum(u * (v[#] - mean[#]))', width))
        USING groups, spreads, levels, sizes
    LOOP
        FOR a IN 1 .. width LOOP
            FOR b IN 1 .. width LOOP
                covariance[(i - 1) * width + a][(j - 1) * width + b] :=
                    entries[(a - 1) * width + b];
                covariance[(j - 1) * width + b][(i - 1) * width + a] :=
                    entries[(a - 1) * width + b];
            END LOOP;
            IF i = j THEN
                d := d + score[a] ^ 2 - entries[(a - 1) * width + a];
            END IF;
        END LOOP;
    END LOOP;
    k2 := 2 * pgdep._dot(covariance, covariance);
    RETURN CASE WHEN k2 > 0 THEN pgdep._log_tail(d, k2, 8 * pgdep._cubed_trace(covariance), 0) END;
END
$$;

-- How often y leaves its usual value: the second largest share of a level, or for one number,
-- the share of entities that differ from the majority. 1 if there is no majority.
CREATE FUNCTION pgdep._minority_share(entities pgdep._entity[], spreads pgdep._spread[])
RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF cardinality(spreads[1].mean) > 1 THEN
        RETURN (SELECT sum(n * share) / sum(n)
                FROM unnest(spreads), unnest(mean) WITH ORDINALITY AS shares (share, axis)
                GROUP BY axis ORDER BY 1 DESC OFFSET 1 LIMIT 1);
    END IF;
    RETURN (SELECT CASE WHEN max(n) > sum(n) / 2 THEN 1 - max(n) / sum(n) ELSE 1 END
            FROM (SELECT sum(copies) FROM unnest(entities) GROUP BY v[1]) AS sizes (n));
END
$$;

-- The levels of x that are large enough for the pooled test's normal approximation. NULL if they
-- do not speak for x: the strata's own tests are then added, which is safe but weaker.
CREATE FUNCTION pgdep._pooled_levels(
    groups pgdep._entity[], minority_share float8,
    OUT levels int[], OUT sizes float8[], OUT tested_rows float8
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    -- The test's cost is cubic in the levels of x times those of y.
    most_levels CONSTANT int := 160 / cardinality(groups[1].v);
    is_enough boolean;
BEGIN
    SELECT array_agg(level) FILTER (WHERE is_used), array_agg(size) FILTER (WHERE is_used),
           coalesce(sum(rows), 0),
           count(*) FILTER (WHERE is_used) > 1 AND sum(size) FILTER (WHERE is_used) > sum(size) / 2
    INTO levels, sizes, tested_rows, is_enough
    FROM (SELECT level, sum(copies) AS size, sum(copies * degree) AS rows,
                 sum(copies) * minority_share >= 5
                 AND row_number() OVER (ORDER BY sum(copies) DESC, level) <= most_levels AS is_used
          FROM (SELECT x[1] AS level, copies, degree,
                       count(*) OVER (PARTITION BY z, degree) AS stratum_levels
                FROM unnest(groups)) AS cells
          WHERE stratum_levels > 1 GROUP BY level) AS totals;
    IF is_enough IS NOT TRUE THEN
        levels := NULL;
    END IF;
END
$$;

-- The entity test of whether x goes with the number of rows.
CREATE FUNCTION pgdep._degree_log_p(groups pgdep._entity[]) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    degrees CONSTANT pgdep._entity[] := ARRAY(
        SELECT ROW(z, x, copies, degree, 0, NULL, ARRAY[ln(degree)])::pgdep._entity
        FROM unnest(groups));
BEGIN
    RETURN (pgdep._summed_test(degrees, pgdep._spreads(degrees, false))).log_p;
END
$$;

-- The count table of entities that each have one level of y.
CREATE FUNCTION pgdep._entity_cells(entities pgdep._entity[], place int) RETURNS pgdep._cells
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    cells pgdep._cells;
BEGIN
    SELECT array_agg(z) FILTER (WHERE z > 0), array_agg(x), array_agg(y), array_agg(n),
           false, false
    INTO cells.z, cells.x, cells.y, cells.n, cells.x_has_singles, cells.y_has_singles
    FROM (SELECT z, x[place], y, sum(copies)::bigint FROM unnest(entities) GROUP BY 1, 2, 3)
        AS counted (z, x, y, n);
    RETURN cells;
END
$$;

-- Each x of the entities against their y. Unless complete, only what the default needs is done;
-- two columns of the entity itself then get the plain test, as they would in its own table.
-- all_totals counts the entities and the rows from which these were drawn.
CREATE FUNCTION pgdep._test_entities(
    entities pgdep._entity[], all_totals float8[], complete boolean,
    y_follows_degree boolean DEFAULT false
) RETURNS SETOF pgdep._entity_tests
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    totals record;
    tests pgdep._entity_tests;
    groups pgdep._entity[];
    sums pgdep._both_sums;
    pooled record;
    -- These do not depend on x, and are computed when first needed.
    spreads pgdep._spread[];
    degree_spreads pgdep._spread[];
    full_degree_spreads pgdep._spread[];
    minority_share float8;
BEGIN
    SELECT sum(copies) AS entities, sum(copies * degree) AS rows,
           entities[1].y IS NOT NULL AS have_one_y
    INTO totals FROM unnest(entities);
    FOR place IN 1 .. cardinality(entities[1].x) LOOP
        tests := NULL;
        tests.place := place;
        tests.entities := all_totals[1];
        tests.rows := all_totals[2];
        tests.drawn := nullif(totals.entities, tests.entities);
        IF complete OR NOT totals.have_one_y THEN
            groups := pgdep._entity_groups(entities, place);
            tests.degree_log_p := pgdep._degree_log_p(groups);
        END IF;

        IF totals.have_one_y THEN
            sums := pgdep._table_sums(pgdep._entity_cells(entities, place));
            tests.entity_log_p := pgdep._log_p_of(sums.forward);
            tests.reverse_log_p := pgdep._log_p_of(sums.backward);
            tests.coarse := pgdep._is_coarse((sums.forward).k2, (sums.forward).kh);
        ELSE
            spreads := coalesce(spreads, pgdep._spreads(entities, false));
            SELECT log_p, log_p, coarse INTO tests.entity_log_p, tests.reverse_log_p, tests.coarse
            FROM pgdep._summed_test(groups, spreads);
        END IF;
        tests.log_p := tests.entity_log_p;
        -- A sum is so nearly the degree that even an insignificant disparity can make a finding.
        tests.degree_matters := (tests.degree_log_p <= ln(CASE
            WHEN y_follows_degree AND tests.log_p <= ln(0.05) THEN 0.5 ELSE 0.05 END)) IS TRUE;

        IF tests.entity_log_p IS NOT NULL AND (complete OR tests.degree_matters) THEN
            degree_spreads := coalesce(degree_spreads, pgdep._spreads(entities, true, false));
            minority_share := coalesce(minority_share,
                                       pgdep._minority_share(entities, degree_spreads));
            pooled := pgdep._pooled_levels(groups, minority_share);
            tests.share_tested := pooled.tested_rows / totals.rows;
            IF pooled.levels IS NOT NULL THEN
                tests.pooled_log_p := pgdep._pooled_log_p(
                    groups, degree_spreads, pooled.levels, pooled.sizes);
            ELSIF pooled.tested_rows > 0 THEN
                full_degree_spreads :=
                    coalesce(full_degree_spreads, pgdep._spreads(entities, true));
                tests.pooled_log_p := (pgdep._summed_test(groups, full_degree_spreads)).log_p;
            END IF;
            IF tests.degree_matters THEN
                tests.log_p := greatest(tests.log_p, coalesce(tests.pooled_log_p, 0));
                tests.reverse_log_p := tests.log_p;
            END IF;
        END IF;
        RETURN NEXT tests;
    END LOOP;
END
$$;

CREATE FUNCTION pgdep._drawn_note(tests pgdep._entity_tests) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT pgdep._note(CASE WHEN tests.drawn IS NOT NULL THEN 'entities_drawn' END,
                       jsonb_build_object('entities', tests.drawn::bigint))
$$;
