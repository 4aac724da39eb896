-- Reads rows together with their order: that of time, or else of a serial key, or else as stored.

-- Something that rows may be alike within: an entity, or a stretch of the order.
CREATE TYPE pgdep._grouping AS (
    key text[],             -- Its columns. Empty for the stored order.
    origin text,            -- named, declared, found or order.
    levels float8,          -- About how many entities there are.
    repeats float8          -- About how many other rows share a row's entity, if that is known.
);

-- What may make a source's rows depend on each other.
CREATE TYPE pgdep._units AS (
    total bigint,           -- The number of rows.
    order_by text,          -- The column that orders them, if any.
    groupings pgdep._grouping[]
);

-- Whether a call can look at single rows. If not, it has only counts to go by.
CREATE FUNCTION pgdep._sees_rows(request pgdep._request) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT request.kind IN ('table', 'view') AND request.weight IS NULL
$$;

-- Whether likeness is estimated in the quickest way, which may be from some of the entities.
CREATE FUNCTION pgdep._is_large(request pgdep._request, units pgdep._units) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT pgdep._sees_rows(request) AND units.total > 30000
$$;

CREATE FUNCTION pgdep._is_one_heap(request pgdep._request) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT request.kind = 'table' AND NOT relhassubclass FROM pg_class WHERE oid = request.source
$$;

-- Runs a query whose rows are numbered as they come. They must come in the same order every time.
CREATE FUNCTION pgdep._read_in_order(request pgdep._request, query text, shape text)
RETURNS SETOF record
LANGUAGE plpgsql STABLE SET max_parallel_workers_per_gather = 0 SET synchronize_seqscans = off AS $$
BEGIN
    RETURN QUERY EXECUTE format('SELECT * FROM pgdep._read($1, $2) AS found (%s)', shape)
        USING request, query;
END
$$;

-- The query for some rows with their levels as c1, c2..., which `moment, place` puts in order.
CREATE FUNCTION pgdep._placed_rows(
    request pgdep._request, units pgdep._units, columns pgdep._column[], rows_from text
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('SELECT %s, %s AS moment, %s AS place %s', pgdep._level_list(columns),
                  coalesce(quote_ident(units.order_by), '0'),
                  CASE WHEN pgdep._is_one_heap(request) THEN 'ctid' ELSE 'row_number() OVER ()' END,
                  rows_from)
$$;

-- The same for short runs of stored rows from all over the source. By default, enough are wanted
-- that some share an entity, however large the source is.
CREATE FUNCTION pgdep._glimpsed_rows(
    request pgdep._request, units pgdep._units, columns pgdep._column[], wanted float8 DEFAULT NULL
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    fewest_pages CONSTANT float8 := 40;
    run CONSTANT int := 64;
    share float8 := coalesce(wanted, greatest(4000, 5 * sqrt(units.total::float8))) / units.total;
    rows_from text := pgdep._rows_from(request);
BEGIN
    IF request.kind = 'table' AND share < 0.7 THEN
        share := greatest(share, fewest_pages / pgdep._pages_in_use(request, fewest => 1));
        rows_from := CASE WHEN share < 0.7 THEN pgdep._rows_on_pages(request, share)
                          ELSE rows_from END;
    ELSIF share < 0.7 THEN
        RETURN format('SELECT * FROM (%s) AS placed WHERE hashint8(place / %s) & 1048575 < %s',
                      pgdep._placed_rows(request, units, columns, rows_from), run,
                      ceil(share * 1048576));
    END IF;
    RETURN pgdep._placed_rows(request, units, columns, rows_from);
END
$$;

-- For each column, the share of rises among the changes of its value along a glimpse of the order.
CREATE FUNCTION pgdep._rising_shares(
    request pgdep._request, units pgdep._units, columns pgdep._column[]
) RETURNS float8[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    width CONSTANT int := cardinality(columns);
BEGIN
    FOR place IN 1 .. width LOOP
        columns[place].level := coalesce(columns[place].value, columns[place].level);
    END LOOP;
    RETURN (SELECT shares FROM pgdep._read_in_order(request, format(
        'SELECT ARRAY[%s]::float8[] FROM (SELECT %s FROM (%s) AS placed '
        'WINDOW onward AS (ORDER BY moment, place)) AS steps',
        pgdep._each('avg(rises#)', width),
        pgdep._each('(nullif(c#, lag(c#) OVER onward) > lag(c#) OVER onward)::int AS rises#',
                    width),
        pgdep._glimpsed_rows(request, units, columns)), 'shares float8[]')
        AS found (shares float8[]));
END
$$;

-- SQL for an int that tells a column's levels apart, and ascends with them if they are in order.
-- value is SQL for the level. A NULL that is not in order is 0.
CREATE FUNCTION pgdep._level_code(one pgdep._column, value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN one.is_ordered THEN format('coalesce(%s, %s)', value, cardinality(one.labels) - 1)
        WHEN one.kind = 'boolean' THEN format('coalesce((%s)::int + 1, 0)', value)
        WHEN one.kind IN ('integer', 'binned') THEN format('coalesce(hashint8(%s), 0)', value)
        ELSE format('coalesce(hashtext((%s)::text COLLATE "C"), 0)', value) END
$$;

-- SQL for an array of the codes of some columns, which follow the first `skipped` of c1, c2...
CREATE FUNCTION pgdep._level_codes(columns pgdep._column[], skipped int DEFAULT 0) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT 'ARRAY[' || coalesce(string_agg(
        pgdep._level_code(columns[place], 'c' || skipped + place), ', '), '') || ']::int[]'
    FROM generate_series(1, cardinality(columns)) AS place
$$;

CREATE FUNCTION pgdep._integer_column(level text) RETURNS pgdep._column
LANGUAGE sql IMMUTABLE AS $$
    SELECT pgdep._computed(level, '(' || level || ')', 'integer', 'integer')
$$;

-- A key as one column, which is NULL if a part of it is.
CREATE FUNCTION pgdep._key_column(request pgdep._request, units pgdep._units, key text[])
RETURNS pgdep._column
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN cardinality(key) = 1 THEN pgdep._described(request, key[1])
        -- Printing a row is slow, but not every type has a hash.
        WHEN pgdep._is_large(request, units) AND (
            SELECT bool_and((type.name ~ '^(smallint|integer|bigint|text|character varying|uuid|'
                                         'date|timestamp with(out)? time zone)$') IS TRUE)
            FROM unnest(key) AS part, pgdep._column_type(request.source, part) AS type)
        THEN pgdep._integer_column(format(
            'CASE WHEN num_nulls(%1$s) = 0 THEN hash_record(ROW(%1$s)) END', parts))
        ELSE pgdep._computed(array_to_string(key, ', '), format(
            'CASE WHEN num_nulls(%1$s) = 0 THEN ROW(%1$s)::text COLLATE "C" END', parts),
            'text', 'text') END
    FROM pgdep._value_list(request.source, key) AS parts
$$;

CREATE FUNCTION pgdep._blocks() RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 256;

-- A column as one of integers, which is quick to count. mask folds many levels into fewer.
CREATE FUNCTION pgdep._hashed(one pgdep._column, mask int DEFAULT -1) RETURNS pgdep._column
LANGUAGE sql STABLE AS $$
    SELECT pgdep._integer_column(
        format('nullif(%s, 0) & (%s)', pgdep._level_code(one, one.level), mask))
$$;

-- A column that deals the order into equal blocks, which ascend with it. Ties stay together.
CREATE FUNCTION pgdep._block_column(request pgdep._request, units pgdep._units)
RETURNS pgdep._column
LANGUAGE plpgsql STABLE AS $$
DECLARE
    blocks CONSTANT int := pgdep._blocks();
    moment CONSTANT text := coalesce(quote_ident(units.order_by),
                                     CASE WHEN pgdep._is_one_heap(request) THEN 'ctid' END);
    type CONSTANT text :=
        coalesce((pgdep._column_type(request.source, units.order_by)).name, 'tid');
    edges text;
    block pgdep._column;
BEGIN
    IF NOT pgdep._sees_rows(request) THEN
        request.bins := jsonb_build_object(units.order_by, blocks / 4);
        RETURN (pgdep._columns(request, ARRAY[units.order_by]))[1];
    ELSIF moment IS NULL THEN
        RETURN pgdep._integer_column(format(
            'least((row_number() OVER () - 1) * %s / %s, %1$s - 1)::int', blocks, units.total));
    ELSIF units.total > 4 * pgdep._sample_rows() THEN
        request := (pgdep._fixed_sample(pgdep._unsampled(request))).drawn;
    END IF;
    SELECT coalesce(cuts, '{}') INTO edges FROM pgdep._read(request, format(
        'SELECT (percentile_disc(%L::float8[]) WITHIN GROUP (ORDER BY %s))::text %s',
        ARRAY(SELECT generate_series(1, blocks - 1)::float8 / blocks), moment,
        pgdep._rows_from(request))) AS cut (cuts text);
    block := pgdep._integer_column(format(
        'least(width_bucket((%s)::%s, %s), %s)', moment, type, pgdep._unlogged(edges, type || '[]'),
        blocks - 1));
    block.name := 'block';
    block.kind := 'binned';
    RETURN block;
END
$$;
