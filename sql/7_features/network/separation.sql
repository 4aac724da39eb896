-- Removes the links between columns that other columns explain, as the PC-stable algorithm does.

-- A pair of places, of which a predicts better, with what is known of its dependence.
CREATE TYPE pgdep._link AS (
    a int, b int,
    result pgdep.dependency,
    reverse pgdep.dependency,
    log10_p float8,             -- The largest of its tests by rows.
    tests int,
    information float8,         -- A lower bound on the mutual information times n.
    remainder float8            -- The least share of its excess per row that a test has left.
);

-- A pair's own test. Chi-square sees effects on rare levels, but errs on sparse tables, and where
-- nearly all rows share one level.
CREATE FUNCTION pgdep._marginal_log10_p(result pgdep.dependency, reverse pgdep.dependency)
RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN result.n * (1 - result.pdep_y) * (1 - reverse.pdep_y) >= 2 * result.dof
                THEN pgdep._log_gamma_tail(result.dof / 2::float8, result.chi2 / 2) / ln(10::float8)
                ELSE result.log10_p END
$$;

-- The largest of a link's tests, with its own one by entities or time.
CREATE FUNCTION pgdep._largest_log10_p(link pgdep._link) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(link.log10_p,
                    CASE WHEN (link.result).unit IS NOT NULL THEN (link.result).log10_p END)
$$;

-- Chi-square beyond chance, for each row.
CREATE FUNCTION pgdep._excess_per_row(result pgdep.dependency) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT (result.chi2 - result.dof) / result.n
$$;

-- A conditional test's result, or NULL if it is no evidence either way: if its strata are so thin
-- that it would probably miss the pair's whole dependency, were that still there.
CREATE FUNCTION pgdep._conditional_log10_p(score pgdep._score, result pgdep.dependency)
RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN score.dof > 0 THEN (
        SELECT log_p / ln(10::float8)
        FROM pgdep._log_gamma_tail(score.dof / 2, score.chi2 / 2) AS log_p
        WHERE score.testable_n * pgdep._excess_per_row(result) >= 2 * sqrt(2 * score.dof)
    ) END
$$;

-- Whether z nearly determines a, but is less surely linked to b. It must not explain a's link to b
-- away, since a may do the same to its own, and b would be left with neither.
CREATE FUNCTION pgdep._is_weaker_twin(known float8[], doubts float8[], z int, a int, b int)
RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT known[a][z] >= 0.6 AND (doubts[z][b], z) > (doubts[a][b], a)
$$;

-- The sets of `size` neighbours that might explain each link away, the likeliest first.
-- known[a][z] is the share of the entropy of a that z explains, and doubts[a][z] their log10_p.
CREATE FUNCTION pgdep._separating_sets(
    links pgdep._link[], size int, known float8[], doubts float8[], levels float8[]
) RETURNS TABLE (link int, given int[], rank bigint)
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    most_neighbours CONSTANT int := CASE size WHEN 1 THEN 30 ELSE 8 END;
    -- A dense network gets about as many tests in all as a sparse one.
    most_sets CONSTANT int := greatest(4, least(30, 4000 / greatest(1, cardinality(links))));
    -- One column explains at most what it shares with each end. Several may do better together.
    synergy CONSTANT float8 := CASE size WHEN 1 THEN 1 ELSE 2 END;
BEGIN
    RETURN QUERY
    WITH numbered AS MATERIALIZED (
        SELECT ordinality::int AS id, a, b, (result).n, (result).dof, information,
               known[a][b] AS of_a, known[b][a] AS of_b
        FROM unnest(links) WITH ORDINALITY
    ), neighbours AS MATERIALIZED (
        SELECT node, array_agg(other) AS others
        FROM numbered, LATERAL (VALUES (a, b), (b, a)) AS ends (node, other) GROUP BY node
    ), sets AS (
        SELECT DISTINCT numbered.*, subset
        FROM numbered, unnest(ARRAY[a, b]) AS node JOIN neighbours USING (node),
             pgdep._subsets(ARRAY(
                 SELECT z FROM unnest(others) AS z WHERE z NOT IN (a, b)
                   AND NOT pgdep._is_weaker_twin(known, doubts, z, a, b)
                   AND NOT pgdep._is_weaker_twin(known, doubts, z, b, a)
                 ORDER BY least(known[a][z] / of_a, known[b][z] / of_b) DESC, z
                 LIMIT most_neighbours), size) AS subset
    ), promising AS (
        SELECT id, subset, row_number() OVER (PARTITION BY id ORDER BY shared DESC, subset) AS place
        FROM sets, LATERAL (
            SELECT sum(least(known[a][z] / of_a, known[b][z] / of_b)) AS shared,
                   least(sum(known[a][z]) / of_a, sum(known[b][z]) / of_b) AS explained,
                   dof * exp(sum(ln(levels[z]))) AS all_dof
            FROM unnest(subset) AS z) AS bounds
        WHERE all_dof <= n AND information * (1 - synergy * explained) <= all_dof + 15
    )
    SELECT * FROM promising WHERE place <= most_sets;
END
$$;

-- The links that no set of `size` neighbours explains away. The sets are chosen before any link
-- is removed, so the order of the columns does not matter.
CREATE FUNCTION pgdep._unexplained_links(
    request pgdep._request, columns pgdep._column[], coded pgdep._coded_rows,
    links pgdep._link[], size int, known float8[], doubts float8[], levels float8[], alpha float8,
    min_mu float8
) RETURNS pgdep._link[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    always_tried CONSTANT int := CASE size WHEN 1 THEN 4 ELSE 2 END;
    jobs pgdep._job[];
    ranks bigint[];
    last_rank int;
    done int := 0;
    outcome record;
BEGIN
    SELECT array_agg(ROW(link, (links[link]).a, (links[link]).b, given)::pgdep._job),
           array_agg(rank)
    INTO jobs, ranks FROM pgdep._separating_sets(links, size, known, doubts, levels);
    -- Most links that go, go at their first sets. Later sets are for links that are weakening.
    FOREACH last_rank IN ARRAY ARRAY[1, always_tried, 2147483647] LOOP
        FOR outcome IN
            -- A link with less than min_mu left goes as if nothing were left.
            SELECT link, max(CASE WHEN (score).mu < min_mu THEN 1 ELSE log10_p END) AS log10_p,
                   count(*) AS tests,
                   min(((score).chi2 - (score).dof) / (score).testable_n
                       / pgdep._excess_per_row((links[link]).result)) AS remainder
            FROM pgdep._count(request, columns, ARRAY(
                SELECT ROW(ordinality, x, y, given)::pgdep._job
                FROM unnest(jobs) WITH ORDINALITY
                WHERE ranks[ordinality] BETWEEN done + 1 AND last_rank
                  AND (links[id]).log10_p <= log(alpha)
                  AND (last_rank <= always_tried OR (links[id]).remainder < 0.25
                       OR (links[id]).log10_p > -10 OR (links[id]).tests = 0)), 'score', 0, coded),
                LATERAL (SELECT (jobs[id]).id) AS tested (link),
                pgdep._conditional_log10_p(score, (links[link]).result) AS log10_p
            WHERE log10_p IS NOT NULL GROUP BY link
        LOOP
            links[outcome.link].log10_p := greatest(links[outcome.link].log10_p, outcome.log10_p);
            links[outcome.link].tests := links[outcome.link].tests + outcome.tests;
            links[outcome.link].remainder :=
                least(links[outcome.link].remainder, outcome.remainder);
        END LOOP;
        done := last_rank;
    END LOOP;
    RETURN ARRAY(SELECT link FROM unnest(links) AS link WHERE log10_p <= log(alpha));
END
$$;
