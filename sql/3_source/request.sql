-- Checks the options that all functions share, and settles which rows a call reads.

-- The condition that an argument gives, checked, in a form that can stand beside others.
CREATE FUNCTION pgdep._checked_condition(request pgdep._request, argument text, condition text)
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wrapping text;
    original_hint text;
BEGIN
    -- Only one whole expression parses within both kinds of bracket.
    FOREACH wrapping IN ARRAY ARRAY[E'ARRAY[%s\n] IS NULL', E'(%s\n)'] LOOP
        PERFORM FROM pgdep._read(request, format(
            'SELECT 1 FROM %s WHERE %s LIMIT 0',
            request.relation, format(wrapping, condition))) AS probe (one int);
    END LOOP;
    RETURN '(' || condition || E'\n)';
EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception THEN
    GET STACKED DIAGNOSTICS original_hint = PG_EXCEPTION_HINT;
    PERFORM pgdep._refuse(
        argument || ': ' || replace(SQLERRM, 'at or near "]"', 'at end of input'),
        CASE WHEN original_hint <> '' THEN original_hint
             WHEN SQLSTATE = '42501' THEN 'Ask the owner for a GRANT on all that the filter reads.'
             ELSE 'Give one condition, without the word WHERE, such as: amount > 0.' END,
        SQLSTATE);
    RETURN NULL;
END
$$;

CREATE FUNCTION pgdep._check_weights(request pgdep._request) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hint CONSTANT text := 'A weight counts rows: a whole number from 0 up, and never NULL.';
    -- Below 2^53, so that a float8 holds every total exactly.
    most CONSTANT numeric := 1e15;
    type CONSTANT text := (pgdep._column_type(
        request.source, pgdep._base_column(request.source, request.weight))).name;
    unweighted pgdep._request := request;
    seen record;
BEGIN
    IF type <> ALL ('{smallint,integer,bigint,numeric,real,double precision}') THEN
        PERFORM pgdep._refuse(
            format('the weight "%s" is of type %s', request.weight, type), hint, '42804');
    END IF;
    unweighted.weight := NULL;
    -- For NaN and infinity, the fractional part is NaN.
    SELECT * INTO seen FROM pgdep._read(request, format(
        $sql$ SELECT min(coalesce(w::text, 'NULL'))
                         FILTER (WHERE w IS NULL OR w < 0 OR w - trunc(w) <> 0),
                     sum(w::numeric * n)
              FROM (%s) AS weights (w, n) $sql$,
        pgdep._group_query(unweighted, pgdep._raw_columns(ARRAY[request.weight]))))
        AS weights (bad text, total numeric);
    IF seen.bad IS NOT NULL THEN
        PERFORM pgdep._refuse(format('the weight "%s" holds %s', request.weight, seen.bad), hint);
    ELSIF seen.total > most THEN
        PERFORM pgdep._refuse(
            format('the weights in "%s" add up to more than the limit of 10^15', request.weight),
            hint, '22003');
    END IF;
END
$$;

-- The bins option, under its columns' exact names.
CREATE FUNCTION pgdep._bins_by_name(source regclass, bins jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    resolved jsonb := '{}'::jsonb;
    name text;
    rule jsonb;
BEGIN
    IF jsonb_typeof(bins) <> 'object' THEN
        PERFORM pgdep._refuse('bins must be a JSON object with an entry for each column',
                              'For example: {"age": [18, 35, 65], "income": 5}.');
    END IF;
    FOR name, rule IN SELECT key, value FROM jsonb_each(bins) LOOP
        name := pgdep._column_name(source, name);
        IF resolved ? name THEN
            PERFORM pgdep._refuse(format('bins names "%s" twice', name), 'Keep one entry.');
        END IF;
        resolved := resolved || jsonb_build_object(name, rule);
    END LOOP;
    RETURN resolved;
END
$$;

CREATE FUNCTION pgdep._source_kind(source regclass) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT CASE
        WHEN relpersistence = 't' AND starts_with(relname, 'pgdep: ') THEN 'stand_in'
        WHEN relkind = 'f' OR relhassubclass AND EXISTS (
            SELECT FROM pgdep._parts(source) AS parts WHERE parts.relkind = 'f') THEN 'shards'
        -- A grant on some columns does not cover ctid.
        WHEN relkind = 'v' OR NOT has_table_privilege(source, 'SELECT') THEN 'view'
        ELSE 'table' END FROM pg_class WHERE oid = source);
END
$$;

-- What a request's drawn_by must be for a sample.
CREATE FUNCTION pgdep._way_to_draw(request pgdep._request) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE
        WHEN request.kind = 'table' THEN (
            SELECT CASE WHEN relhassubclass THEN 'part_and_ctid' ELSE 'ctid' END
            FROM pg_class WHERE oid = request.source)
        WHEN request.kind = 'shards' AND pgdep._shards_have_ctid(request) THEN 'ctid'
        ELSE 'values' END;
END
$$;

CREATE FUNCTION pgdep._work_mem() RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN pg_size_bytes(current_setting('work_mem')) > 64 * 2 ^ 20
                THEN current_setting('work_mem') ELSE '64MB' END
$$;

CREATE FUNCTION pgdep._new_request(
    caller_path text, source regclass, given text[] DEFAULT NULL, bins jsonb DEFAULT NULL,
    nulls text DEFAULT NULL, weight text DEFAULT NULL, unit text[] DEFAULT NULL,
    where_sql text DEFAULT NULL, sample float8 DEFAULT NULL, seed float8 DEFAULT NULL,
    exclude text[] DEFAULT NULL
) RETURNS pgdep._request
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    request pgdep._request;
    has_children CONSTANT boolean := (SELECT relhassubclass FROM pg_class WHERE oid = source);
BEGIN
    request.relation := pgdep._readable_relation(source);
    IF lower(nulls) NOT IN ('level', 'drop') THEN
        PERFORM pgdep._refuse(
            format('nulls cannot be "%s"', left(nulls, 100)),
            'Use ''level'' to count NULL as a value, or ''drop'' to leave such rows out.');
    ELSIF NOT (sample > 0 AND sample < 'Infinity' AND (sample < 1 OR sample = trunc(sample))) THEN
        PERFORM pgdep._refuse(
            format('sample cannot be %s', sample),
            'Give a fraction, such as 0.1 for a tenth of the rows, or a number of rows above 1.');
    ELSIF sample <> 1 AND weight IS NOT NULL THEN
        PERFORM pgdep._refuse(
            'a weighted table cannot be sampled',
            'Sampling would take or leave whole cells, which makes dependencies. Leave it out.');
    END IF;

    request.source := source;
    -- Users' filters and views need their path. Our operators must still be the built-in ones.
    request.search_path := concat_ws(', ', 'pg_catalog', nullif(caller_path, ''));
    request.work_mem := pgdep._work_mem();
    request.where_sql := CASE WHEN where_sql ~ E'\\S' THEN where_sql END;
    request.kind := pgdep._source_kind(source);
    request.predicates := '{}';
    request.drop_nulls := coalesce(lower(nulls) = 'drop', false);
    request.bins := pgdep._bins_by_name(source, bins);
    request.given := coalesce(pgdep._column_names(source, given), '{}');
    request.unit := pgdep._column_names(source, unit);
    IF greatest(cardinality(request.given), cardinality(request.unit)) > 100 THEN
        PERFORM pgdep._refuse('given or unit names more than the limit of 100 columns',
                              'Name fewer.', '54011');
    END IF;
    request.exclude := coalesce(pgdep._column_names(source, exclude), '{}');
    request.seed := coalesce(seed, 0);

    IF request.where_sql IS NOT NULL THEN
        request := pgdep._where(request, pgdep._checked_condition(request, 'where_sql', where_sql));
    END IF;
    IF request.kind IN ('table', 'view') OR has_children THEN
        PERFORM pgdep._hold_tables(request);
    END IF;
    IF request.kind = 'table' AND NOT pgdep._is_plain_heap(request) THEN
        request.kind := 'view';
    ELSIF request.kind = 'table' AND has_children THEN
        request := pgdep._in_present_parts(request);
    ELSIF request.kind = 'shards' THEN
        request := pgdep._with_shards(request);
    END IF;
    IF weight IS NOT NULL THEN
        request.weight := pgdep._column_name(source, weight);
        PERFORM pgdep._check_weights(request);
    END IF;
    IF sample > 1 THEN
        sample := sample / greatest(1, pgdep._counted_rows(request));
    END IF;
    IF sample < 1 THEN
        request.drawn_by := pgdep._way_to_draw(request);
        request.sample := sample;
    END IF;
    RETURN request;
END
$$;
