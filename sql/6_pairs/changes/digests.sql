-- What is kept of a set of rows so that it can be compared with another: counts, and no rows.

-- One column's counts.
CREATE TYPE pgdep._tally AS (
    name text,
    type text,
    bins jsonb,
    n bigint,
    null_rows bigint,
    levels bigint,          -- Without NULL. An identifier's levels are an estimate.
    labels text[],          -- NULL if the column has too many values.
    counts bigint[]
);

-- A pair's count table, with all of its labels.
CREATE TYPE pgdep._crosstab AS (x text, y text, cells pgdep._cells);

CREATE TYPE pgdep._digest AS (
    n bigint,
    sample float8,          -- The fraction of the rows that were counted, unless all were.
    tallies pgdep._tally[],
    crosstabs pgdep._crosstab[],
    mus pgdep._pair_mu[]    -- They speak for the pairs whose tables are too large to keep.
);

-- The tally of each column that has a count table, from the one with the most rows.
CREATE FUNCTION pgdep._margins(crosstabs pgdep._crosstab[]) RETURNS SETOF pgdep._tally
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    WITH best AS (
        SELECT DISTINCT ON (name) name, place, is_x
        FROM unnest(crosstabs) WITH ORDINALITY AS crosstab (x, y, cells, place),
             LATERAL (SELECT sum(n) FROM unnest((cells).n) AS n) AS whole (total),
             LATERAL (VALUES (x, true), (y, false)) AS side (name, is_x)
        ORDER BY name, total DESC
    )
    SELECT name, NULL, NULL::jsonb, tally.*
    FROM best JOIN unnest(crosstabs) WITH ORDINALITY AS crosstab (x, y, cells, place) USING (place),
         LATERAL (SELECT CASE WHEN is_x THEN cells ELSE pgdep._flipped(cells) END) AS turned (own),
         LATERAL (
             SELECT sum(n)::bigint, coalesce(sum(n) FILTER (WHERE label IS NULL), 0)::bigint,
                    count(label), coalesce(array_agg(label) FILTER (WHERE label IS NOT NULL), '{}'),
                    coalesce(array_agg(n) FILTER (WHERE label IS NOT NULL), '{}')
             FROM (SELECT (own).x_labels[level], sum(n)::bigint
                   FROM unnest((own).x, (own).n) AS cell (level, n) GROUP BY 1) AS levels (label, n)
         ) AS tally
$$;

-- A column with one level for all of its values.
CREATE FUNCTION pgdep._presence(one pgdep._column) RETURNS pgdep._column
LANGUAGE sql STABLE AS $$
    SELECT pgdep._computed(
        one.name, format('CASE WHEN num_nulls(%s) = 0 THEN true END', one.value), 'boolean',
        'boolean')
$$;

-- The query for one column's tally. Of a key or an identifier, only the NULLs are counted.
CREATE FUNCTION pgdep._tally_query(request pgdep._request, one pgdep._column, max_cells int)
RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    bytes_a_value CONSTANT int := 100;
    counted pgdep._column := one;
BEGIN
    IF one.kind = 'unsupported' OR one.is_key THEN
        max_cells := -1;
        counted := pgdep._presence(one);
    END IF;
    RETURN pgdep._fill($sql$
        WITH levels (label, n) AS (SELECT {{label}}, n FROM ({{groups}}) AS counted),
        kept AS (SELECT * FROM levels WHERE label IS NOT NULL LIMIT {{most}} + 1),
        fit AS (SELECT count(*) <= {{most}} AND coalesce(sum(octet_length(label)), 0) <= {{bytes}}
                FROM kept)
        SELECT ROW({{name}}, NULL, NULL, coalesce(sum(n), 0)::bigint,
               coalesce(sum(n) FILTER (WHERE label IS NULL), 0)::bigint, {{levels}}::bigint,
               CASE WHEN (TABLE fit) THEN ARRAY(SELECT label FROM kept) END,
               CASE WHEN (TABLE fit) THEN ARRAY(SELECT n::bigint FROM kept) END)::pgdep._tally
        FROM levels$sql$, jsonb_build_object(
        'label', (pgdep._side(ARRAY[counted], 0)).label, 'name', quote_literal(one.name),
        'groups', pgdep._group_query(request, ARRAY[counted]),
        'levels', CASE WHEN one.is_key THEN 'coalesce(sum(n), 0)'
                       WHEN max_cells >= 0 THEN 'count(label)'
                       ELSE quote_nullable(round(one.levels)::bigint) END,
        'most', max_cells, 'bytes', bytes_a_value * max_cells));
END
$$;

-- The tallies of some columns of n rows. Only those that no whole count table holds are counted.
CREATE FUNCTION pgdep._tallies(
    request pgdep._request, columns pgdep._column[], crosstabs pgdep._crosstab[], n bigint,
    max_cells int
) RETURNS pgdep._tally[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    seconds_a_row CONSTANT float8 := 1e-7;
    tallies pgdep._tally[] := ARRAY(
        SELECT margin FROM pgdep._margins(crosstabs) AS margin WHERE margin.n = _tallies.n);
    queries CONSTANT text[] := ARRAY(
        SELECT pgdep._tally_query(request, one, max_cells) FROM unnest(columns) AS one
        WHERE one.name NOT IN (SELECT name FROM unnest(tallies)));
BEGIN
    tallies := tallies || ARRAY(
        SELECT tally FROM pgdep._read_all(
            request, queries, 'tally pgdep._tally',
            seconds_a_row * coalesce(n, 0) * cardinality(queries)
        ) AS counted (tally pgdep._tally));
    RETURN ARRAY(
        SELECT ROW(name, one.type, one.bins, tally.n, null_rows, tally.levels, tally.labels, counts)
                   ::pgdep._tally
        FROM unnest(tallies) AS tally JOIN unnest(columns) AS one USING (name));
END
$$;

CREATE FUNCTION pgdep._mu_of(result pgdep.dependency) RETURNS pgdep._pair_mu
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ROW(result.x, result.y, result.mu, result.n, result.expected_pdep)::pgdep._pair_mu
$$;

-- The most cells that a pair may keep, so that all pairs of some columns stay within a budget.
CREATE FUNCTION pgdep._cells_a_pair(max_cells int, columns int) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT least(max_cells, 2000000 / greatest(1, columns * (columns - 1) / 2))
$$;
