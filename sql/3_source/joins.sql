-- Settles which rows of a parent and a child table a call reads, and how they join.

CREATE TYPE pgdep._join AS (
    parent pgdep._request,
    child pgdep._request,
    reference pgdep._reference,     -- To the parent, from the child or the link table.
    link pgdep._request,            -- These two are NULL without a link table.
    link_reference pgdep._reference
);

-- Whether a name in an option, which applies to all of a call's tables, means a column of this one.
CREATE FUNCTION pgdep._has_column(source regclass, named text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT lower(pgdep._base_column(source, named) COLLATE "default") IN (
        SELECT lower(name COLLATE "default") FROM unnest(pgdep._readable_columns(source)) AS name)
$$;

-- The entries of the bins option that name columns of a table.
CREATE FUNCTION pgdep._bins_of(source regclass, bins jsonb) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN jsonb_typeof(bins) <> 'object' THEN bins ELSE (
        SELECT jsonb_object_agg(key, value) FROM jsonb_each(bins)
        WHERE pgdep._has_column(source, key)) END
$$;

-- The request under a filter, or NULL if the filter names something that its table lacks.
CREATE FUNCTION pgdep._filtered(request pgdep._request, caller_path text, where_sql text)
RETURNS pgdep._request
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN pgdep._new_request(caller_path, request.source, bins => request.bins,
                              nulls => CASE WHEN request.drop_nulls THEN 'drop' END,
                              where_sql => where_sql);
EXCEPTION WHEN undefined_column OR undefined_table THEN
    RETURN NULL;
END
$$;

-- A filter goes to the first of the child, the parent and the link table that has its columns.
-- Failing that, it goes to the children together with their parents.
CREATE FUNCTION pgdep._with_filter(joined pgdep._join, caller_path text, where_sql text)
RETURNS pgdep._join
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sides pgdep._request[] := ARRAY[joined.child, joined.parent, joined.link];
    filtered pgdep._request;
    both_tables pgdep._request := joined.child;
    child CONSTANT pgdep._request := joined.child;
BEGIN
    FOR side IN 1 .. 3 LOOP
        EXIT WHEN sides[side].source IS NULL;
        filtered := pgdep._filtered(sides[side], caller_path, where_sql);
        IF filtered.source IS NOT NULL THEN
            sides[side] := filtered;
            RETURN ROW(sides[2], sides[1], joined.reference, sides[3], joined.link_reference);
        END IF;
    END LOOP;

    both_tables.where_sql := where_sql;
    IF (joined.link).source IS NULL AND child.source <> (joined.parent).source THEN
        both_tables.relation := format('%s, %s', child.relation, (joined.parent).relation);
    END IF;
    PERFORM pgdep._checked_condition(both_tables, 'where_sql', both_tables.where_sql);
    joined.child := pgdep._where(child, format(
        E'EXISTS (SELECT FROM %s WHERE %s AND (%s\n))', (joined.parent).relation,
        pgdep._matching(joined.reference,
                        pgdep._qualified((joined.parent).relation, (joined.reference).parent_key),
                        pgdep._qualified(child.relation, (joined.reference).via)),
        where_sql));
    -- No shard could test that condition.
    joined.child.kind := CASE child.kind WHEN 'shards' THEN 'view' ELSE child.kind END;
    RETURN joined;
END
$$;

CREATE FUNCTION pgdep._new_join(
    caller_path text, parent regclass, child regclass, via text[], parent_key text[],
    through regclass, child_via text[], child_key text[], bins jsonb, nulls text, where_sql text
) RETURNS pgdep._join
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    joined pgdep._join;
BEGIN
    joined.parent :=
        pgdep._new_request(caller_path, parent, NULL, pgdep._bins_of(parent, bins), nulls);
    joined.child :=
        pgdep._new_request(caller_path, child, NULL, pgdep._bins_of(child, bins), nulls);
    IF through IS NOT NULL THEN
        joined.link := pgdep._new_request(caller_path, through);
    ELSIF child_via IS NOT NULL OR child_key IS NOT NULL THEN
        PERFORM pgdep._refuse('child_via and child_key join a link table to the child',
                              'Name the link table with through, or use via and parent_key.');
    END IF;
    joined.reference := pgdep._find_reference(
        parent, coalesce(through, child), via, parent_key, '{via,parent_key}');
    IF through IS NOT NULL THEN
        joined.link_reference := pgdep._find_reference(
            child, through, child_via, child_key, '{child_via,child_key}', (joined.reference).via);
    END IF;

    IF where_sql ~ E'\\S' THEN
        joined := pgdep._with_filter(joined, caller_path, where_sql);
    END IF;
    IF through IS NULL THEN
        PERFORM pgdep._check_reference(joined.reference, joined.parent, joined.child);
    ELSE
        PERFORM pgdep._check_reference(joined.reference, joined.parent, joined.link),
                pgdep._check_reference(joined.link_reference, joined.child, joined.link);
    END IF;
    RETURN joined;
END
$$;

-- Refuses a name in the options bins and exclude that none of a call's tables has.
CREATE FUNCTION pgdep._check_names(joins pgdep._join[], bins jsonb, excluded text[] DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgdep._column_name((joins[1].child).source, name)
    FROM unnest(ARRAY(SELECT jsonb_object_keys(bins)) || excluded) AS name
    WHERE NOT EXISTS (
        SELECT FROM unnest(joins), unnest(ARRAY[(parent).source, (child).source]) AS source
        WHERE pgdep._has_column(source, name));
    PERFORM pgdep._check_excluded_keys(array_agg(parent) || array_agg(child), excluded)
    FROM unnest(joins);
END
$$;
