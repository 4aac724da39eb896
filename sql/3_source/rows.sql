-- Narrows a request's rows, and writes them as SQL.

-- The request for those of its rows that meet a condition.
CREATE FUNCTION pgdep._where(request pgdep._request, predicate text) RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    request.predicates := request.predicates || predicate;
    RETURN request;
END
$$;

-- The request for other rows: all those of a FROM item, such as a subquery with its alias.
CREATE FUNCTION pgdep._derived(request pgdep._request, relation text) RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    request.kind := 'view';
    request.relation := relation;
    request.predicates := '{}';
    request.partition_count := NULL;
    request.shards := NULL;
    request.drawn_by := NULL;
    RETURN request;
END
$$;

CREATE FUNCTION pgdep._unsampled(request pgdep._request) RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    request.sample := NULL;
    request.drawn_by := NULL;
    RETURN request;
END
$$;

CREATE FUNCTION pgdep._salt(request pgdep._request) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT hashfloat8extended(request.seed, 1)
$$;

-- SQL for whether a row with this hash is in the sample, which so depends on no other option.
CREATE FUNCTION pgdep._is_drawn(request pgdep._request, hash text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT format('%s & 4294967295 < %s', hash, round(request.sample * 4294967296)::bigint)
$$;

-- All that can be tested of one row, as a condition.
CREATE FUNCTION pgdep._condition(request pgdep._request) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    predicates text[] := request.predicates || (quote_ident(request.weight) || ' > 0');
BEGIN
    IF request.drawn_by IN ('ctid', 'part_and_ctid') THEN
        predicates := predicates || pgdep._is_drawn(request, format(
            'hashtidextended(ctid, (%s)%s)', pgdep._salt(request),
            CASE request.drawn_by WHEN 'part_and_ctid' THEN ' # tableoid::bigint' END));
    END IF;
    RETURN coalesce(nullif(array_to_string(predicates, ' AND '), ''), 'true');
END
$$;

-- A sample of rows that have no address. Equal rows are numbered, or all or none would be drawn.
CREATE FUNCTION pgdep._rows_drawn_by_values(request pgdep._request) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill($sql$
        FROM (SELECT {{names}}, hashtextextended(
                  ROW({{names}})::text COLLATE "C" || row_number() OVER (
                      PARTITION BY ROW({{names}})::text COLLATE "C"), {{salt}}) AS "pgdep draw"
              FROM {{relation}} WHERE {{condition}}) AS drawn
        WHERE {{is_drawn}}$sql$, jsonb_build_object(
        'names', pgdep._name_list(pgdep._readable_columns(request.source)),
        'salt', pgdep._salt(request), 'relation', request.relation,
        'condition', pgdep._condition(request),
        'is_drawn', pgdep._is_drawn(request, '"pgdep draw"')))
$$;

CREATE FUNCTION pgdep._has_many_partitions(request pgdep._request) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(request.partition_count > 20, false)
$$;

-- The FROM and WHERE clauses for a request's rows. Shards then send theirs, and a stand-in refuses.
CREATE FUNCTION pgdep._rows_from(request pgdep._request) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF request.drawn_by = 'values' THEN
        RETURN pgdep._rows_drawn_by_values(request);
    END IF;
    RETURN format('FROM %s WHERE %s', request.relation, pgdep._condition(request));
END
$$;

-- The same for a long select list, which would otherwise be planned again for every partition. The
-- list cannot use ctid or tableoid.
CREATE FUNCTION pgdep._rows_fenced(request pgdep._request, rows_from text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN pgdep._has_many_partitions(request)
                THEN format('FROM (SELECT * %s OFFSET 0) AS "pgdep rows"', rows_from)
                ELSE rows_from END
$$;

-- The FROM and WHERE clauses for a fixed share of a table's pages.
CREATE FUNCTION pgdep._rows_on_pages(request pgdep._request, share float8) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    condition CONSTANT text := pgdep._condition(request);
BEGIN
    -- TABLESAMPLE takes the same page numbers from every partition: of many, all or none.
    IF pgdep._has_many_partitions(request) THEN
        request.sample := share;
        RETURN format('FROM %s WHERE %s AND %s', request.relation, condition, pgdep._is_drawn(
            request, $sql$hashtextextended(
                encode(substr(tidsend(ctid), 1, 4), 'hex') COLLATE "C", tableoid::bigint)$sql$));
    END IF;
    RETURN format('FROM %s TABLESAMPLE SYSTEM (%s) REPEATABLE (0) WHERE %s',
                  request.relation, 100 * share, condition);
END
$$;

-- SQL for how many rows one row of the source stands for.
CREATE FUNCTION pgdep._row_weight(request pgdep._request) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(quote_ident(request.weight) || '::bigint', '1')
$$;

CREATE FUNCTION pgdep._row_count(request pgdep._request) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce('sum(' || quote_ident(request.weight) || '::bigint)::bigint', 'count(*)')
$$;

-- The note for a result that has no sample column.
CREATE FUNCTION pgdep._sample_note(request pgdep._request) RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT pgdep._note('sample', jsonb_build_object(
        'percent', to_char(100 * request.sample, '9.9EEEE')::float8))
    WHERE request.sample IS NOT NULL
$$;
