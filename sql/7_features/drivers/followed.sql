-- Joins the columns of other tables to a request's rows: a parent's as they are, and those of
-- children by count, mean or commonest value. No join adds or loses a row.

CREATE TYPE pgdep._followed AS (
    route int,
    own pgdep._column,      -- In terms of its own table, where children are grouped by their key.
    summary text            -- count, mean or commonest. NULL for a parent's column.
);

-- The columns of the joined rows that hold the key of a route's parent. A result names its unit by
-- them, so they are readable unless they are too long.
CREATE FUNCTION pgdep._unit_names(route pgdep._route) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT CASE cardinality(route.joins) WHEN 1 THEN route.joins[1].via ELSE ARRAY(
        SELECT CASE WHEN alias::name::text = alias THEN alias ELSE md5(alias) END
        FROM unnest(route.joins[cardinality(route.joins)].parent_key) AS name,
             concat(route.name, '.', name) AS alias) END
$$;

-- What one table offers. Columns that name things, or say nothing, are left out, but for the first
-- that names the rows of a small parent: it reads better than their key.
CREATE FUNCTION pgdep._offered(
    request pgdep._request, route pgdep._route, number int, bins jsonb
) RETURNS SETOF pgdep._followed
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    prefix CONSTANT text := route.name || '.';
    key CONSTANT pgdep._reference := route.joins[cardinality(route.joins)];
    joining CONSTANT text[] := CASE WHEN route.leads_down THEN key.via ELSE key.parent_key END;
    far CONSTANT pgdep._request := pgdep._new_request(request.search_path, route.reached, bins => (
        SELECT jsonb_object_agg(substr(name, length(prefix) + 1), rule)
        FROM jsonb_each(bins) AS rules (name, rule)
        WHERE starts_with(name, prefix) AND NOT route.leads_down));
    own pgdep._column;
    wants_name boolean := NOT route.leads_down;
BEGIN
    IF route.leads_down THEN
        RETURN NEXT ROW(number, pgdep._computed(
            'count of ' || prefix || joining[1], 'count(*)', 'bigint', 'integer'), 'count'::text);
    END IF;
    FOREACH own IN ARRAY pgdep._scanned_columns(far, NULL) LOOP
        CONTINUE WHEN own.name = ANY (joining);
        IF wants_name AND own.role = 'key' AND own.kind = 'text' AND own.levels <= 200 THEN
            wants_name := false;
            own.role := 'category';
            own.made_of := pgdep._unit_names(route);
        END IF;
        CONTINUE WHEN own.role NOT IN ('category', 'quantity', 'time');
        own.name := prefix || own.name;
        IF NOT route.leads_down THEN
            RETURN NEXT ROW(number, own, NULL::text);
        ELSIF own.role = 'quantity' OR own.role = 'category' AND own.kind = 'boolean'
              OR own.reason = 'few_values' AND own.kind = 'continuous' THEN
            -- A sum of floats would vary with the order of the rows, and could cross a bin's edge.
            RETURN NEXT ROW(number, pgdep._computed('mean of ' || own.name, format(
                'trim_scale(avg(%s))', CASE
                    WHEN own.type IN ('smallint', 'integer', 'bigint', 'numeric') THEN own.value
                    WHEN own.kind = 'boolean' THEN format('(%s)::int', own.value)
                    ELSE format('(%s)::numeric', pgdep._as_number(own, own.value)) END),
                'numeric', 'continuous'), 'mean'::text);
        ELSIF own.role = 'category' THEN
            own.name := 'commonest ' || own.name;
            own.value := format('mode() WITHIN GROUP (ORDER BY %s)', own.level);
            own.level := own.value;
            RETURN NEXT ROW(number, own, 'commonest'::text);
        END IF;
    END LOOP;
END
$$;

-- The join of one route. The source is r0, and each route has its number.
CREATE FUNCTION pgdep._join_along(routes pgdep._route[], number int, followed pgdep._followed[])
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    route CONSTANT pgdep._route := routes[number];
    key CONSTANT pgdep._reference := route.joins[cardinality(route.joins)];
    far CONSTANT text := 'r' || number;
    near CONSTANT text := 'r' || coalesce((
        SELECT ordinality FROM unnest(routes) WITH ORDINALITY
        WHERE NOT leads_down AND joins = trim_array(route.joins, 1)), 0);
    outputs CONSTANT text := (
        SELECT string_agg(format(', %s AS "pgdep level %3$s", %2$s AS "pgdep value %3$s"',
                                 (own).level, (own).value, ordinality), '')
        FROM unnest(followed) WITH ORDINALITY AS one WHERE one.route = number);
BEGIN
    IF route.leads_down THEN
        RETURN format(
            'LEFT JOIN (SELECT %1$s%2$s FROM %3$s GROUP BY %1$s) AS %4$s ON %5$s',
            pgdep._name_list(key.via), format('%s, count(*) AS "pgdep rows %s"', outputs, number),
            key.child, far, pgdep._matching(
                key, pgdep._qualified(near, key.parent_key), pgdep._qualified(far, key.via)));
    END IF;
    RETURN format(
        'LEFT JOIN (SELECT %s%s FROM %s) AS %s ON %s',
        pgdep._name_list(pgdep._readable_columns(key.parent)), outputs, key.parent, far,
        pgdep._matching(key, pgdep._qualified(far, key.parent_key),
                        pgdep._qualified(near, key.via)));
END
$$;

-- The request for the joined rows, which keep the source's columns, and the followed columns in
-- its terms. keys lists the columns of the keys of the parents beyond the first.
CREATE FUNCTION pgdep._joined(
    INOUT request pgdep._request, routes pgdep._route[], followed pgdep._followed[],
    OUT columns pgdep._column[], OUT keys jsonb
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own_names CONSTANT text[] := pgdep._readable_columns(request.source);
    outputs text[] := ARRAY['r0.*'];
    joins text[];
    parent_key text[];
    aliases text[];
    one pgdep._column;
BEGIN
    FOR number IN 1 .. cardinality(routes) LOOP
        joins := joins || pgdep._join_along(routes, number, followed);
        IF routes[number].leads_down THEN
            outputs := outputs || format('"pgdep rows %s"', number);
        END IF;
        CONTINUE WHEN cardinality(routes[number].joins) = 1;
        parent_key := routes[number].joins[cardinality(routes[number].joins)].parent_key;
        aliases := pgdep._unit_names(routes[number]);
        outputs := outputs || ARRAY(SELECT format('r%s.%I AS %I', number, name, alias)
                                    FROM unnest(parent_key, aliases) AS pairs (name, alias));
        keys := coalesce(keys, '[]') || jsonb_build_array(aliases);
    END LOOP;
    FOR place IN 1 .. cardinality(followed) LOOP
        one := followed[place].own;
        one.level := format('"pgdep level %s"', place);
        one.value := format('"pgdep value %s"', place);
        one.is_raw := false;
        one.is_key := false;
        outputs := outputs || format(CASE followed[place].summary
            WHEN 'count' THEN 'coalesce(%1$s, 0) AS %1$s, coalesce(%2$s, 0) AS %2$s'
            ELSE '%s, %s' END, one.level, one.value);
        columns[place] := one;
    END LOOP;
    request := pgdep._derived(request, format(
        '(SELECT %s FROM (SELECT %s %s) AS r0 %s) AS followed', array_to_string(outputs, ', '),
        pgdep._name_list(own_names), pgdep._rows_from(request), array_to_string(joins, ' ')));

    request.estimated_rows := NULL;
    request := pgdep._with_estimate(request, ARRAY(
        SELECT 'pgdep level ' || generate_subscripts(followed, 1)) || own_names);
    -- Counts and means are judged and cut as any column would be.
    request.known := columns;
    columns := pgdep._columns(request, ARRAY(SELECT name FROM unnest(columns)));
END
$$;
