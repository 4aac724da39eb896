-- Finds exact quantile cuts without fetching a column's values.
--
-- The values are counted in spans: runs of neighbours, each known by its lowest value, its highest
-- and its rows. The usual rule runs on the spans as if each were one value. A span of several
-- values in which it cuts is split and counted again, until it cuts at single values only.

-- The rule's cuts, and the places of the spans that must be split before those can be trusted.
CREATE FUNCTION pgdep._judged_spans(
    type regtype, rule jsonb, lows text[], highs text[], counts bigint[],
    OUT cuts jsonb, OUT open int[]
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET extra_float_digits = 3 AS $$
BEGIN
    EXECUTE format($sql$
        WITH spans AS (
            SELECT * FROM unnest($1::%1$s[], $2::%1$s[], $3) WITH ORDINALITY
                AS span (low, high, n, place)
        ), found (cuts) AS MATERIALIZED (%2$s)
        SELECT cuts, ARRAY(
            SELECT place::int FROM spans
            WHERE low < high AND (cuts IS NULL OR cuts @> to_jsonb(high)
                                  OR high = (SELECT max(high) FROM spans))
            ORDER BY low)
        FROM found
        $sql$, type, pgdep._cuts_query('SELECT high, n FROM spans', rule))
    INTO cuts, open USING lows, highs, counts;
END
$$;

-- Values that split the request's rows into about `parts` even spans, from each shard's quantiles.
CREATE FUNCTION pgdep._pivots(request pgdep._request, plain pgdep._column, parts int, ends text[])
RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT pivots FROM pgdep._read(request, format(
        $sql$ SELECT ARRAY(
                  SELECT value FROM (
                      SELECT value, row_number() OVER (ORDER BY value) AS place
                      FROM (%s) AS shards (quantiles), unnest(quantiles) AS value) AS merged
                  WHERE place %% %s = 0
                  UNION SELECT unnest($1::%s[]) ORDER BY 1)::text[] $sql$,
        pgdep._on_each_shard(request, format(
            'percentile_disc(%L::float8[]) WITHIN GROUP (ORDER BY %s)',
            ARRAY(SELECT step::float8 / parts FROM generate_series(0, parts) AS step),
            plain.level), ''),
        cardinality(request.shards), plain.type), ends) AS found (pivots text[])
$$;

-- The request's rows in spans. Each pivot is a span, and so are the values between two pivots.
CREATE FUNCTION pgdep._spans_query(request pgdep._request, plain pgdep._column, pivots text[])
RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- Shards run concurrently only if their columns are used in the order in which they come.
    RETURN format(
        $sql$ SELECT min(low)::text, max(high)::text, sum(n)::bigint
              FROM (%s) AS parts (low, high, n, bucket, is_pivot) GROUP BY bucket, is_pivot $sql$,
        pgdep._on_each_shard(request, pgdep._fill(
            'min({{value}}), max({{value}}), {{count}}, width_bucket({{value}}, {{pivots}}), '
            '{{value}} = ANY ({{pivots}})',
            jsonb_build_object('value', plain.level, 'count', pgdep._row_count(request),
                               'pivots', format('%L::%s[]', pivots, plain.type))),
            'GROUP BY 4, 5' || pgdep._on_the_shard()));
END
$$;

-- The request's rows hold no NULL or NaN in the column. Values pass through text, so must print
-- exactly.
CREATE FUNCTION pgdep._cuts_on_shards(request pgdep._request, plain pgdep._column, rule jsonb)
RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO
SET extra_float_digits = 3 AS $$
DECLARE
    parts CONSTANT int := 20 * coalesce(rule::int, 10);
    region pgdep._request := request;
    lows text[] := '{}'::text[];
    highs text[] := '{}'::text[];
    counts bigint[] := '{}'::bigint[];
    open int[] := '{}'::int[];
    open_lows text[] := '{}'::text[];
    open_highs text[] := '{}'::text[];
    cuts jsonb;
BEGIN
    LOOP
        -- The ends of open spans are pivots, so every round splits each of them.
        SELECT array_agg(low), array_agg(high), array_agg(n) INTO lows, highs, counts
        FROM (SELECT low, high, n
              FROM unnest(lows, highs, counts) WITH ORDINALITY AS span (low, high, n, place)
              WHERE place <> ALL (open)
              UNION ALL
              SELECT * FROM pgdep._read(region, pgdep._spans_query(
                  region, plain, pgdep._pivots(region, plain, parts, open_lows || open_highs)))
                  AS span (low text, high text, n bigint)) AS spans;
        SELECT * INTO cuts, open
        FROM pgdep._judged_spans(plain.type::regtype, rule, lows, highs, counts);
        EXIT WHEN open = '{}';

        SELECT array_agg(lows[place]), array_agg(highs[place]) INTO open_lows, open_highs
        FROM unnest(open) AS place;
        region := pgdep._where(request, pgdep._fill(
            '{{value}} <= ({{highs}}::{{type}}[])[width_bucket({{value}}, {{lows}}::{{type}}[])]',
            jsonb_build_object('value', plain.level, 'lows', quote_literal(open_lows),
                               'highs', quote_literal(open_highs), 'type', plain.type)));
    END LOOP;
    RETURN cuts;
END
$$;

-- What _quantiles_query gives for a remote source, whose rows hold no NULL or NaN in the column.
CREATE FUNCTION pgdep._remote_quantiles_query(
    request pgdep._request, plain pgdep._column, rule jsonb
) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    probe CONSTANT text :=
        pgdep._on_each_shard(request, format('max(%s), count(*)', plain.level), '');
BEGIN
    -- Where rows travel anyway, they travel once.
    IF probe IS NULL OR EXISTS (SELECT FROM pgdep._relation_scans(request, probe) AS scan
                                WHERE scan ->> 'Node Type' = 'Foreign Scan') THEN
        RETURN pgdep._cuts_query(pgdep._group_query(request, ARRAY[plain]), rule);
    END IF;
    RETURN format('SELECT %L::jsonb', pgdep._cuts_on_shards(request, plain, rule));
END
$$;
