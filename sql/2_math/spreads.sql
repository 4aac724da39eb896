-- Entities as vectors, and what their spread contributes to a permutation distribution.

-- One or several entities that are alike in everything that a test sees.
CREATE TYPE pgdep._entity AS (
    z int,                  -- The stratum; 0 unless columns are given.
    x int[],                -- The level of each x that is tested.
    copies float8,
    degree float8,          -- The rows of one entity.
    squares float8,         -- The sum of the squared counts of its levels of y.
    y int,                  -- Its level of y, if y is a column of the entity.
    v float8[]              -- Its shares of the levels of y, or one number.
);

-- The vectors of one stratum.
CREATE TYPE pgdep._spread AS (
    z int,
    degree float8,          -- 0 unless the strata are also by degree.
    n float8,
    mean float8[],
    scatter float8[],       -- The sum of v v' around the mean, as a matrix.
    trace float8,
    as_y float8[]           -- The centred invariants of the permutation cumulants.
);

-- SQL for the matrix of the sums of weight * v v', over the columns v1, v2...
CREATE FUNCTION pgdep._scatter_sql(weight text, width int) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    -- The two halves are spelled alike, so that PostgreSQL adds each sum up once.
    SELECT 'ARRAY[' || string_agg((
        SELECT '[' || string_agg(
            format('sum(%s%s * v%s)', weight, least(a, b), greatest(a, b)), ',') || ']'
        FROM generate_series(1, width) AS b), ',') || ']'
    FROM generate_series(1, width) AS a
$$;

CREATE FUNCTION pgdep._dot(a float8[], b float8[]) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN (SELECT sum(one * other) FROM (SELECT unnest(a), unnest(b)) AS pairs (one, other));
END
$$;

-- The trace of a symmetric matrix's cube.
CREATE FUNCTION pgdep._cubed_trace(matrix float8[]) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    total float8 := 0;
    paths float8;
BEGIN
    FOR a IN 1 .. array_length(matrix, 1) LOOP
        total := total + matrix[a][a] ^ 3;
        FOR b IN 1 .. a - 1 LOOP
            paths := matrix[a][b] * (matrix[a][a] + matrix[b][b]) / 2;
            FOR c IN 1 .. b - 1 LOOP
                paths := paths + matrix[a][c] * matrix[b][c];
            END LOOP;
            total := total + 6 * matrix[a][b] * paths;
        END LOOP;
    END LOOP;
    RETURN total;
END
$$;

-- The y side of the cumulants, from sums over centred vectors v of squared length l: l1 to l3 sum
-- the powers of l, scatter v v', long_scatter l v v', long_sum l v, and thirds the triple products.
CREATE FUNCTION pgdep._vector_invariants(
    n float8, l1 float8, l2 float8, l3 float8, scatter float8[], long_scatter float8[],
    long_sum float8[], thirds float8[]
) RETURNS float8[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    j CONSTANT float8 := pgdep._dot(scatter, long_scatter);
    -- _centred keeps a fixed number of decimals, so it works in units of the mean l.
    l CONSTANT float8 := l1 / n;
    centred CONSTANT float8[] := pgdep._centred(
        n::numeric, -n::numeric, ((pgdep._dot(scatter, scatter) - l2) / l ^ 2)::numeric,
        ((pgdep._dot(thirds, thirds) - l3) / l ^ 3)::numeric, (l2 / l ^ 2)::numeric,
        (-l3 / l ^ 3)::numeric, ((l3 - j) / l ^ 3)::numeric,
        ((pgdep._dot(long_sum, long_sum) - l3) / l ^ 3)::numeric,
        ((pgdep._cubed_trace(scatter) - 3 * j + 2 * l3) / l ^ 3)::numeric);
BEGIN
    RETURN pgdep._as_distances(centred, n, l);
END
$$;

-- The spread of each stratum, in the order of z and degree. Most of the work is in the invariants.
CREATE FUNCTION pgdep._spreads(
    entities pgdep._entity[], by_degree boolean, with_invariants boolean DEFAULT true
) RETURNS pgdep._spread[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    width CONSTANT int := cardinality(entities[1].v);
    scatter CONSTANT text := pgdep._scatter_sql('w', width);
    invariants text := 'NULL';
    spreads pgdep._spread[];
BEGIN
    IF with_invariants THEN
        -- A triple product stands for all of its orders, whose squares are to be added.
        SELECT format(
            $sql$ CASE WHEN sum(copies) >= 3 AND sum(l) > 0 THEN pgdep._vector_invariants(
                      sum(copies), sum(copies * l), sum(copies * l * l), sum(copies * l * l * l),
                      %s, %s, ARRAY[%s], ARRAY[%s]) END $sql$,
            scatter, pgdep._scatter_sql('l * w', width), pgdep._each('sum(l * w#)', width),
            string_agg(format('%s * sum(w%s * v%s * v%s)',
                              sqrt(CASE WHEN a = c THEN 1 WHEN b IN (a, c) THEN 3 ELSE 6 END),
                              a, b, c), ','))
        INTO invariants
        FROM generate_series(1, width) AS a, generate_series(a, width) AS b,
             generate_series(b, width) AS c;
    END IF;

    -- OFFSET 0 has each column computed once. A constant's mean must leave exactly nothing.
    EXECUTE pgdep._fill($sql$
        WITH points AS MATERIALIZED (
            SELECT z, {{degree}} AS degree, copies, {{coordinates}} FROM unnest($1)
        ), means AS (
            SELECT z, degree, sum(copies) AS n, {{means}} FROM points GROUP BY z, degree
        ), centred AS (
            SELECT z, degree, copies, {{gaps}} FROM points JOIN means USING (z, degree) OFFSET 0
        ), sums AS (
            SELECT z, degree, {{scatter}} AS scatter, sum(copies * l) AS trace,
                   ({{invariants}})::float8[] AS as_y
            FROM (SELECT *, {{weighted}}, {{length}} AS l FROM centred OFFSET 0) AS weighted
            GROUP BY z, degree
        )
        SELECT array_agg(ROW(z, degree, n, ARRAY[{{mean}}], scatter, trace, as_y)::pgdep._spread
                         ORDER BY z, degree)
        FROM sums JOIN means USING (z, degree)
        $sql$, jsonb_build_object(
        'degree', CASE WHEN by_degree THEN 'degree' ELSE '0::float8' END,
        'coordinates', pgdep._each('v[#] AS v#', width), 'mean', pgdep._each('m#', width),
        'means', pgdep._each('CASE WHEN min(v#) = max(v#) THEN min(v#) '
                             'ELSE sum(copies * v#) / sum(copies) END AS m#', width),
        'gaps', pgdep._each('v# - m# AS v#', width), 'scatter', scatter, 'invariants', invariants,
        'weighted', pgdep._each('copies * v# AS w#', width),
        'length', pgdep._each('v# * v#', width, ' + ')))
    INTO spreads USING entities;
    RETURN spreads;
END
$$;

-- The entities of each stratum, degree and level of one x, as one that holds their mean vector.
CREATE FUNCTION pgdep._entity_groups(entities pgdep._entity[], place int) RETURNS pgdep._entity[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    groups pgdep._entity[];
BEGIN
    EXECUTE format($sql$
        SELECT ARRAY(
            SELECT ROW(z, ARRAY[x[$2]], sum(copies), degree, NULL, NULL, ARRAY[%s])::pgdep._entity
            FROM unnest($1) GROUP BY z, degree, x[$2])
        $sql$, pgdep._each('sum(copies * v[#]) / sum(copies)', cardinality(entities[1].v)))
    INTO groups USING entities, place;
    RETURN groups;
END
$$;
