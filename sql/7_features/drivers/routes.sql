-- Finds the tables that follow => n reaches, and names the way to each.

CREATE TYPE pgdep._route AS (
    name text,              -- The table's, after the columns that lead there if that is unclear.
    reached regclass,
    joins pgdep._reference[],
    leads_down boolean      -- To children, by one join. Otherwise each join leads to a parent.
);

-- The foreign keys from or to a table that the caller can join by, and that give a child at most
-- one parent.
CREATE FUNCTION pgdep._followable(source regclass) RETURNS SETOF pgdep._reference
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM (
        SELECT * FROM pgdep._declared_references(source)
        UNION
        SELECT declared.* FROM pg_constraint AS key,
             pgdep._declared_references(confrelid, source) AS declared
        WHERE conrelid = source AND contype = 'f'
          -- A key to a partitioned table has a copy for each partition.
          AND NOT EXISTS (SELECT FROM pg_constraint
                          WHERE oid = key.conparentid AND conrelid = source)) AS keys
    WHERE via <@ pgdep._readable_columns(child) AND parent_key <@ pgdep._readable_columns(parent)
      AND (SELECT bool_and(has_schema_privilege(relnamespace, 'USAGE'))
           FROM pg_class WHERE oid IN (parent, child))
      AND pgdep._is_unique(parent, parent_key)
$$;

-- Whether the children of one parent are all equal in their own columns of the key.
CREATE FUNCTION pgdep._groups_by_parent(key pgdep._reference) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pgdep._period_of(key.parent, key.parent_key) IS NULL AND NOT EXISTS (
        SELECT FROM unnest(key.parent_key, key.via) AS names (up, down)
        JOIN pg_attribute AS above ON above.attrelid = key.parent AND above.attname = up
        JOIN pg_attribute AS below ON below.attrelid = key.child AND below.attname = down
        JOIN pg_collation ON oid = above.attcollation
        WHERE NOT collisdeterministic AND below.attcollation <> oid)
$$;

-- Nearest first. A way takes no key twice, which ends every cycle.
CREATE FUNCTION pgdep._routes(source regclass, follow int) RETURNS pgdep._route[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most CONSTANT int := 100;
    routes pgdep._route[];
BEGIN
    PERFORM pgdep._check_between('follow', follow, 0, 3);
    IF follow = 0 THEN
        RETURN ARRAY[]::pgdep._route[];
    END IF;
    WITH RECURSIVE upward (reached, joins) AS (
        SELECT source, '{}'::pgdep._reference[]
        UNION ALL
        SELECT key.parent, joins || key FROM upward, pgdep._followable(reached) AS key
        WHERE key.child = reached AND cardinality(joins) < follow AND key <> ALL (joins)
    ), ways AS (
        (SELECT *, false AS leads_down FROM upward WHERE joins <> '{}' LIMIT most + 1)
        UNION ALL
        SELECT child, ARRAY[key], true FROM pgdep._followable(source) AS key
        WHERE parent = source AND pgdep._groups_by_parent(key)
    ), named AS (
        SELECT ways.*, concat_ws(' -> ',
                   CASE WHEN count(*) OVER (PARTITION BY relname, leads_down) > 1
                             OR reached = source
                        THEN (SELECT string_agg(array_to_string(via, '+'), ' -> ')
                              FROM unnest(joins)) END,
                   CASE WHEN min(oid) OVER namesakes < max(oid) OVER namesakes
                        THEN reached::text ELSE relname END) AS name
        FROM ways JOIN pg_class ON oid = reached WINDOW namesakes AS (PARTITION BY relname)
    )
    SELECT coalesce(array_agg(ROW(name, reached, joins, leads_down)::pgdep._route
                              ORDER BY leads_down, cardinality(joins), name COLLATE "C"), '{}')
    INTO routes FROM named;
    IF cardinality(routes) > most THEN
        PERFORM pgdep._refuse(
            format('follow => %s reaches more than the limit of %s tables', follow, most),
            'Follow fewer joins, or measure a view that joins the tables that matter.', '54000');
    END IF;
    RETURN routes;
END
$$;

-- The names that are meant for the tables of some routes, and not for the source.
CREATE FUNCTION pgdep._followed_names(source regclass, routes pgdep._route[], names text[])
RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT given FROM unnest(names) AS given
        WHERE given <> ALL (pgdep._readable_columns(source))
          AND EXISTS (SELECT FROM unnest(routes) WHERE strpos(given, name || '.') > 0))
$$;

-- The SQL before and after a condition on the far table of a route, which together ask whether a
-- row of the source leads to a row that meets it. Children are asked as a group.
CREATE FUNCTION pgdep._asking_along(route pgdep._route, OUT opening text, OUT closing text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key pgdep._reference;
    aliases text[];
    near text[];
BEGIN
    FOREACH key IN ARRAY route.joins LOOP
        -- Only these are in scope, so the near side's columns need no table name.
        aliases := string_to_array(pgdep._each('pgdep_key_#', cardinality(key.via)), ', ');
        near := pgdep._levels_of(pgdep._raw_columns(
            CASE WHEN route.leads_down THEN key.parent_key ELSE key.via END));
        opening := concat(opening, 'EXISTS (SELECT FROM (', CASE WHEN route.leads_down
            THEN format('SELECT %1$s FROM %2$s GROUP BY %1$s HAVING ', pgdep._name_list(key.via),
                        key.child)
            ELSE format('SELECT %s FROM %s WHERE ', pgdep._name_list(key.parent_key), key.parent)
        END);
        closing := concat(format(
            ') AS found (%s) WHERE %s)', array_to_string(aliases, ', '),
            CASE WHEN route.leads_down THEN pgdep._matching(key, near, aliases)
                 ELSE pgdep._matching(key, aliases, near) END), closing);
    END LOOP;
END
$$;
