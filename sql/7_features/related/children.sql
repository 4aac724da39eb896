-- Reads the children of a join with the key of their parent, for a slice of the parents at a time.

-- The columns of a reference by which slices can divide it, in forms that hash alike on both sides
-- where they are equal. NULL if there are none.
CREATE FUNCTION pgdep._dividing_key(
    reference pgdep._reference, parent pgdep._request, child pgdep._request,
    OUT of_parent pgdep._column[], OUT of_child pgdep._column[]
) LANGUAGE sql STABLE AS $$
    SELECT array_agg(pgdep._computed(up, format(form, above.value), as_type, as_kind)
                     ORDER BY place),
           array_agg(pgdep._computed(down, format(form, below.value), as_type, as_kind)
                     ORDER BY place)
    FROM unnest(reference.parent_key, reference.via) WITH ORDINALITY AS key (up, down, place),
         pgdep._described(parent, up) AS above, pgdep._described(child, down) AS below,
         LATERAL (SELECT * FROM (VALUES
             (above.type = below.type OR above.kind = 'integer' AND below.kind = 'integer',
              '%s' || replace(pgdep._parents_collation(reference, up, down), '%', '%%'),
              above.type, above.kind),
             (above.kind = 'text' AND below.kind = 'text', 'rtrim(%s)', 'text', 'text'),
             (ARRAY[above.type, below.type]
              <@ '{smallint, integer, bigint, numeric, real, double precision}',
              '%s::float8', 'double precision', 'continuous'),
             (above.role = 'time' AND below.role = 'time', '%s::date', 'date', 'continuous')
         ) AS forms (fits, form, as_type, as_kind) WHERE fits LIMIT 1) AS alike
    WHERE up IS DISTINCT FROM pgdep._period_of(reference.parent, reference.parent_key)
$$;

-- SQL for whether a row of either side of a reference is in the current one of so many slices.
CREATE FUNCTION pgdep._sides_in_slice(
    reference pgdep._reference, parent pgdep._request, child pgdep._request, slices int,
    OUT of_parent text, OUT of_child text
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    key record;
BEGIN
    of_parent := 'true';
    of_child := 'true';
    IF slices > 1 THEN
        key := pgdep._dividing_key(reference, parent, child);
        of_parent := pgdep._is_in_slice(parent, key.of_parent, slices);
        of_child := pgdep._is_in_slice(child, key.of_child, slices);
    END IF;
END
$$;

-- A test to add to a condition. It holds, but seems to leave few rows. So a join hashes those, and
-- plans no temporary files for them.
CREATE FUNCTION pgdep._and_seemingly_rare(name text) RETURNS text
LANGUAGE sql IMMUTABLE RETURN format(' AND least(num_nulls(%I), 0) = 0', name);

-- What _sides_in_slice gives for the parents of a join, and the rows that refer to them.
CREATE FUNCTION pgdep._join_in_slice(
    joined pgdep._join, slices int, OUT of_parent text, OUT of_child text
) LANGUAGE sql STABLE AS $$
    SELECT concat(of_parent, CASE WHEN slices > 1 THEN
                      pgdep._and_seemingly_rare((joined.reference).parent_key[1]) END), of_child
    FROM pgdep._sides_in_slice(
        joined.reference, joined.parent,
        CASE WHEN (joined.link).source IS NULL THEN joined.child ELSE joined.link END, slices)
$$;

-- How many slices a join takes. has_cells: each child may have a cell of its own.
CREATE FUNCTION pgdep._join_slices(joined pgdep._join, parents float8, has_cells boolean)
RETURNS int
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_linked CONSTANT boolean := (joined.link).source IS NOT NULL;
    referring CONSTANT pgdep._request :=
        CASE WHEN is_linked THEN joined.link ELSE joined.child END;
BEGIN
    -- A link in a hash table takes a third of a cell's memory.
    RETURN pgdep._entity_slices(joined.child, parents, CASE WHEN has_cells OR is_linked THEN
        (pgdep._with_estimate(referring, '{}')).estimated_rows
        / CASE WHEN has_cells THEN 1 ELSE 3 END END);
END
$$;

-- The query for the parent's key and the column y of the children and links that meet a condition.
CREATE FUNCTION pgdep._link_query(
    joined pgdep._join, y text, of_children text, kind_of_join text, of_links text
) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._fill(
        'SELECT {{outputs}} FROM (SELECT {{child_columns}} {{children}}) AS child '
        '{{kind_of_join}} JOIN (SELECT {{link_columns}} {{links}}) AS link ON {{matching}}',
        jsonb_build_object(
            'outputs', array_to_string(
                pgdep._qualified('link', via) || ('child.' || quote_ident(y)), ', '),
            'child_columns', pgdep._name_list(child_key || y), 'kind_of_join', kind_of_join,
            'link_columns', pgdep._name_list(child_via || via),
            'children', pgdep._rows_from(pgdep._where(joined.child, of_children)),
            'links', pgdep._rows_from(pgdep._where(joined.link, of_links)),
            'matching', pgdep._matching(joined.link_reference, pgdep._qualified('child', child_key),
                                        pgdep._qualified('link', child_via))))
    FROM (SELECT (joined.reference).via, (joined.link_reference).parent_key,
                 (joined.link_reference).via) AS keys (via, child_key, child_via)
$$;

-- The same for each link in the current slice, and for a share of the children without one.
CREATE FUNCTION pgdep._linked_children(joined pgdep._join, y text, slices int) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    child_via CONSTANT text := (joined.link_reference).via[1];
    seems_rare CONSTANT text := pgdep._and_seemingly_rare(child_via);
    by_child CONSTANT record :=
        pgdep._sides_in_slice(joined.link_reference, joined.child, joined.link, slices);
BEGIN
    IF slices = 1 THEN
        RETURN pgdep._link_query(joined, y, 'true', 'LEFT', 'true');
    END IF;
    RETURN format(
        '%s UNION ALL %s WHERE link.%I IS NULL',
        pgdep._link_query(joined, y, 'true', 'INNER',
                          (pgdep._join_in_slice(joined, slices)).of_child || seems_rare),
        pgdep._link_query(joined, y, by_child.of_parent, 'LEFT', by_child.of_child || seems_rare),
        child_via);
END
$$;

-- The children of a temporal key, each with its parent's period in place of its own, so that all
-- the children of one parent have equal keys.
CREATE FUNCTION pgdep._in_parents_periods(
    joined pgdep._join, y text, slices int, INOUT request pgdep._request, INOUT key text[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    parent_key CONSTANT text[] := (joined.reference).parent_key;
    period CONSTANT text := pgdep._period_of((joined.parent).source, parent_key);
    place CONSTANT int := array_position(parent_key, period);
BEGIN
    IF period IS NULL THEN
        RETURN;
    END IF;
    request := pgdep._derived(request, pgdep._fill(
        '(SELECT child.*, coalesce(parent.{{period}}, child.{{own}}) AS "pgdep period" '
        'FROM (SELECT {{columns}} {{children}}) AS child '
        'LEFT JOIN (SELECT {{parent_key}} FROM {{parents}} WHERE {{is_in_slice}}) AS parent '
        'ON {{matching}}) AS dated',
        jsonb_build_object(
            'period', quote_ident(period), 'own', quote_ident(key[place]),
            'columns', pgdep._name_list(key || y), 'children', pgdep._rows_from(request),
            'parent_key', pgdep._name_list(parent_key), 'parents', (joined.parent).relation,
            'is_in_slice', (pgdep._join_in_slice(joined, slices)).of_parent,
            'matching', pgdep._matching(joined.reference, pgdep._qualified('parent', parent_key),
                                        pgdep._qualified('child', key)))));
    key[place] := 'pgdep period';
END
$$;

-- The request for the children in the current slice, once for each link if there is a link table,
-- with the column y and the columns of their parent's key. Without a link, a child has a NULL key.
CREATE FUNCTION pgdep._children(
    joined pgdep._join, y text, slices int, OUT request pgdep._request, OUT key text[]
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    dated record;
BEGIN
    request := joined.child;
    key := (joined.reference).via;
    y := pgdep._base_column(request.source, y);
    IF (joined.link).source IS NOT NULL THEN
        key := ARRAY(SELECT 'pgdep key ' || generate_subscripts(key, 1));
        request := pgdep._derived(request, format(
            '(%s) AS linked (%s)', pgdep._linked_children(joined, y, slices),
            pgdep._name_list(key)));
    ELSE
        request := pgdep._where(request, (pgdep._join_in_slice(joined, slices)).of_child);
    END IF;
    SELECT * INTO dated FROM pgdep._in_parents_periods(joined, y, slices, request, key);
    request := dated.request;
    key := dated.key;
END
$$;

-- The condition that joins the parent table, as `parent`, to the first columns of `child`.
CREATE FUNCTION pgdep._parent_of_child(joined pgdep._join) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT pgdep._matching(
        joined.reference, pgdep._qualified('parent', (joined.reference).parent_key),
        string_to_array(pgdep._each('child.c#', cardinality((joined.reference).via)), ', '))
$$;
