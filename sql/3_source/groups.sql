-- Writes the query for a request's counts, in the way that its kind of source needs.

-- The query for the counts of some columns' levels, as c1, c2, ... and n.
CREATE FUNCTION pgdep._group_query(request pgdep._request, columns pgdep._column[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    required CONSTANT pgdep._column := request.required;
BEGIN
    IF required.name IS NOT NULL THEN
        RETURN format(
            'SELECT %1$s, sum(n)::bigint AS n FROM (%2$s) AS supplied '
            'WHERE c%3$s IS NOT NULL GROUP BY %1$s', pgdep._outputs(0, cardinality(columns)),
            pgdep._supplied_group_query(request, columns || required), cardinality(columns) + 1);
    END IF;
    RETURN CASE request.kind
        WHEN 'stand_in' THEN pgdep._supplied_group_query(request, columns)
        -- The CASE hides the order of the parts, for which a shard might be asked for sorted rows.
        WHEN 'shards' THEN format(
            'SELECT %s, sum(n)::bigint AS n FROM (%s OFFSET 0) AS parts GROUP BY %s',
            pgdep._each('CASE WHEN n > 0 THEN c# END AS c#', cardinality(columns)),
            pgdep._groups_of_shards(request, columns), pgdep._each('#', cardinality(columns)))
        ELSE format('SELECT %s, %s AS n %s GROUP BY %s', pgdep._level_list(columns),
                    pgdep._row_count(request),
                    pgdep._rows_fenced(request, pgdep._rows_from(request)),
                    pgdep._each('#', cardinality(columns))) END;
END
$$;

-- The rows themselves in the shape of a group query, for a reader that groups them anyway.
CREATE FUNCTION pgdep._row_query(request pgdep._request, columns pgdep._column[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('SELECT %s, %s AS n %s', pgdep._level_list(columns), pgdep._row_weight(request),
                  pgdep._rows_from(request))
$$;

-- The same for any kind of source: one that is not local sends its counts.
CREATE FUNCTION pgdep._rows_or_groups(request pgdep._request, columns pgdep._column[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN request.kind IN ('table', 'view') THEN pgdep._row_query(request, columns)
                ELSE pgdep._group_query(request, columns) END
$$;

-- The request for the rows in which one column is not NULL.
CREATE FUNCTION pgdep._where_present(request pgdep._request, one pgdep._column)
RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF request.kind <> 'stand_in' THEN
        RETURN pgdep._where(request, pgdep._is_present(one, one.value));
    END IF;
    request.required := one;
    RETURN request;
END
$$;

-- The request without the rows that nulls => 'drop' leaves out for these columns.
CREATE FUNCTION pgdep._complete_rows(request pgdep._request, columns pgdep._column[])
RETURNS pgdep._request
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF request.drop_nulls THEN
        request.predicates := request.predicates
            || ARRAY(SELECT pgdep._is_present(one, level) FROM unnest(columns) AS one);
    END IF;
    RETURN request;
END
$$;

-- The query for the counts of some columns, without the rows that nulls => 'drop' leaves out.
CREATE FUNCTION pgdep._complete_groups(request pgdep._request, columns pgdep._column[])
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._group_query(pgdep._complete_rows(request, columns), columns)
$$;
