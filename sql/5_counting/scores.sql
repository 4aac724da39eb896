-- Scores a pair within the strata of its given columns.

-- x, y and given are places in an array of _column.
CREATE TYPE pgdep._triple AS (id int, x int, y int, given int[]);

-- The part of _sums that a search compares. It takes one query for all strata.
CREATE TYPE pgdep._score AS (
    n float8,
    testable_n float8,      -- Rows in strata where both x and y vary.
    groups float8,          -- Combinations of a stratum and a level of x.
    mu float8,
    chi2 float8,            -- Scaled in each stratum so that its mean by chance is exactly dof.
    dof float8
);

CREATE TYPE pgdep._scored AS (id int, score pgdep._score, cells pgdep._cells);

CREATE FUNCTION pgdep._score_cells(cells pgdep._cells, drop_nulls boolean) RETURNS pgdep._score
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    score pgdep._score;
BEGIN
    IF drop_nulls AND coalesce(cells.x_null, cells.y_null, cells.z_null) IS NOT NULL THEN
        cells := pgdep._without_nulls(cells);
    END IF;
    SELECT sum(total), coalesce(sum(total) FILTER (WHERE k > 1 AND m > 1), 0), sum(k),
           pgdep._mu(sum(pgdep._expected_w(v, total, k)) - sum(w),
                     sum(pgdep._expected_w(v, total, k))),
           greatest(0, sum((total - 1) * (lift - 1))), sum((k - 1) * (m - 1))
    INTO score
    FROM (
        -- A level's shares add up to 1, which counts the levels.
        SELECT sum(n) AS total, round(sum(n / x_total)) AS k, round(sum(n / y_total)) AS m,
               sum(n * (x_total - n) / x_total) AS w, sum(n) - sum(n * y_total) / sum(n) AS v,
               sum(n * n / (x_total * y_total)) AS lift
        FROM (SELECT z, n, sum(n) OVER (PARTITION BY z, x) AS x_total,
                     sum(n) OVER (PARTITION BY z, y) AS y_total
              FROM (SELECT unnest(cells.z), unnest(cells.x), unnest(cells.y),
                           unnest(cells.n)::float8) AS cell (z, x, y, n)) AS totalled
        GROUP BY z) AS strata;
    RETURN score;
END
$$;

-- The product of the levels at some places. NULL if any is.
CREATE FUNCTION pgdep._combinations(levels int[], places int[]) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    product float8 := 1;
    place int;
BEGIN
    FOREACH place IN ARRAY places LOOP
        product := product * levels[place];
        -- More would do no more than overflow.
        EXIT WHEN product > 1e100;
    END LOOP;
    RETURN product;
END
$$;

-- The query for a triple's _scored row, from the query for its _cells.
CREATE FUNCTION pgdep._scoring_query(request pgdep._request, id int, cells_query text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('SELECT %s, pgdep._score_cells(cells, %L), cells FROM (%s) AS counted (cells)',
                  id, request.drop_nulls, cells_query)
$$;

-- _read_all for queries that give _scored rows.
CREATE FUNCTION pgdep._read_scores(
    request pgdep._request, queries text[], seconds float8, argument anyarray DEFAULT NULL::text[]
) RETURNS SETOF pgdep._scored
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM pgdep._read_all(
        request, queries, 'id int, score pgdep._score, cells pgdep._cells', seconds, 0, argument)
        AS scored (id int, score pgdep._score, cells pgdep._cells);
END
$$;
