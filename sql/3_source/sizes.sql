-- Counts or estimates a request's rows.

-- The exact number of a request's rows, whatever their weights. Shards count their own.
CREATE FUNCTION pgdep._counted_rows(request pgdep._request) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT coalesce(sum(n), 0) FROM pgdep._read(request, coalesce(
        CASE WHEN request.kind = 'shards' THEN pgdep._on_each_shard(request, 'count(*)', '') END,
        concat('SELECT count(*) ', pgdep._rows_from(request), CASE request.kind WHEN 'shards' THEN
            ' GROUP BY ' || nullif(array_to_string(pgdep._list_keys(request.source), ', '), '')
        END))) AS counted (n bigint));
END
$$;

-- The pages of a table, or of each of its partitions.
CREATE FUNCTION pgdep._page_counts(request pgdep._request) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN QUERY SELECT pg_relation_size(part) / current_setting('block_size')::int
                 FROM pgdep._parts(request.source) WHERE request.kind = 'table';
END
$$;

-- The rows that a few of a table's pages suggest, which tells when statistics are far too low.
CREATE FUNCTION pgdep._rows_by_pages(request pgdep._request) RETURNS float8
LANGUAGE plpgsql STABLE AS $$
DECLARE
    pages CONSTANT float8 := 40;
    share CONSTANT float8 :=
        (SELECT pages / sum(own) FROM pgdep._page_counts(request) AS own HAVING sum(own) > pages);
BEGIN
    RETURN (SELECT n / share FROM pgdep._read(
                request, 'SELECT count(*) ' || pgdep._rows_on_pages(request, share))
                AS probe (n bigint)
            WHERE share IS NOT NULL AND NOT pgdep._has_many_partitions(request));
END
$$;

CREATE FUNCTION pgdep._with_estimate(request pgdep._request, names text[]) RETURNS pgdep._request
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plan jsonb;
    seen float8;
BEGIN
    IF request.estimated_rows IS NULL THEN
        plan := pgdep._explained(request, format(
            'SELECT %s %s', pgdep._value_list(request.source, names), pgdep._rows_from(request)));
        request.estimated_rows := (plan -> 'Plan Rows')::float8;
        -- Nothing analyses a foreign table unless asked to.
        seen := CASE request.kind WHEN 'shards' THEN pgdep._counted_rows(request)
                     ELSE pgdep._rows_by_pages(request) END;
        IF seen > 2 * request.estimated_rows THEN
            request.estimated_rows := round(seen);
        END IF;
        request.parallel_safe :=
            plan ->> 'Node Type' = 'Gather' AND NOT pgdep._is_read_alone(request);
    END IF;
    RETURN request;
END
$$;
