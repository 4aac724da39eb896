-- Finds the key by which one table's rows refer to another's.

CREATE TYPE pgdep._reference AS (
    parent regclass,
    parent_key text[],
    child regclass,
    via text[]              -- The child's columns, in the order of parent_key.
);

-- A partition's copy of its table's key counts only if the partition is asked for.
CREATE FUNCTION pgdep._declared_references(parent regclass, child regclass DEFAULT NULL)
RETURNS SETOF pgdep._reference
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT confrelid::regclass, pgdep._attribute_names(confrelid, confkey),
                    conrelid::regclass, pgdep._attribute_names(conrelid, conkey)
    FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid
    WHERE contype = 'f' AND confrelid = parent
      AND coalesce(conrelid = child, conparentid = 0 OR NOT relispartition)
$$;

CREATE FUNCTION pgdep._refuse_unrelated(parent regclass, child regclass, options text[])
RETURNS void
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pgdep._refuse(
        format('no foreign key leads from %s to %s', child, parent),
        CASE WHEN is_reversed THEN
                 'One leads the other way. Name the table that is referred to first, as parent.'
             WHEN link IS NOT NULL THEN 'Join them by a link table'
             ELSE format('Name the columns to join: %s for those of %s, and %s for those of %s.',
                         options[1], child, options[2], parent) END,
        '42830',
        CASE WHEN NOT is_reversed AND link IS NOT NULL
             THEN jsonb_build_array(jsonb_build_object('through', link)) END)
    FROM (SELECT $1 <> $2 AND EXISTS (SELECT FROM pgdep._declared_references($2, $1)),
                 (SELECT min(one.child::text) FROM pgdep._declared_references($1) AS one
                  JOIN pgdep._declared_references($2) AS other ON other.child = one.child
                  WHERE other.via <> one.via)) AS found (is_reversed, link)
$$;

-- The declared key that fits the columns named, or else the undeclared one that they make up.
-- options are the names of the two arguments, and taken are columns that another key has.
CREATE FUNCTION pgdep._find_reference(
    parent regclass, child regclass, named_via text[], named_key text[], options text[],
    taken text[] DEFAULT '{}'
) RETURNS pgdep._reference
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted pgdep._reference := ROW(parent, nullif(pgdep._column_names(parent, named_key), '{}'),
                                   child, nullif(pgdep._column_names(child, named_via), '{}'));
    choices CONSTANT pgdep._reference[] := ARRAY(
        SELECT declared FROM pgdep._declared_references(parent, child) AS declared
        WHERE (wanted.via IS NULL OR wanted.parent_key IS NULL) AND via <> taken
          AND coalesce(via <@ wanted.via AND via @> wanted.via, true)
          AND coalesce(parent_key <@ wanted.parent_key AND parent_key @> wanted.parent_key, true)
        ORDER BY via, parent_key);
BEGIN
    IF cardinality(choices) > 1 THEN
        PERFORM pgdep._refuse(
            format('%s foreign keys lead from %s to %s', cardinality(choices), child, parent),
            'Choose one', '42702',
            (SELECT jsonb_agg(jsonb_build_object(options[1], via, options[2], parent_key))
             FROM unnest(choices)));
    ELSIF cardinality(choices) = 1 THEN
        wanted := choices[1];
    ELSIF wanted.via IS NULL AND wanted.parent_key IS NULL THEN
        PERFORM pgdep._refuse_unrelated(parent, child, options);
    END IF;

    wanted.via := coalesce(wanted.via, wanted.parent_key);
    wanted.parent_key := coalesce(wanted.parent_key, (
        SELECT pgdep._attribute_names(parent, conkey) FROM pg_constraint
        WHERE conrelid = parent AND contype = 'p'));
    IF cardinality(wanted.via) IS DISTINCT FROM cardinality(wanted.parent_key) THEN
        PERFORM pgdep._refuse(
            format('it is not clear which columns of %s match (%s)',
                   parent, array_to_string(wanted.via, ', ')),
            format('Name as many in %s, in the same order.', options[2]), '42830');
    END IF;
    -- This also checks the right to read them.
    wanted.via := pgdep._column_names(child, wanted.via);
    wanted.parent_key := pgdep._column_names(parent, wanted.parent_key);
    RETURN wanted;
END
$$;

-- The last column of a temporal key, which PostgreSQL 18 declares WITHOUT OVERLAPS. Else NULL.
CREATE FUNCTION pgdep._period_of(source regclass, key text[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT min(names[cardinality(names)])
    FROM pg_index, pgdep._attribute_names(indrelid, (indkey::int2[])[:indnkeyatts - 1]) AS names
    WHERE indrelid = source AND indisunique AND indisexclusion AND names <@ key AND names @> key
$$;

-- The COLLATE clause that a column of a child needs to be compared with that of its parent, or ''.
CREATE FUNCTION pgdep._parents_collation(reference pgdep._reference, up text, down text)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(min(' COLLATE ' || above.attcollation::regcollation), '')
    FROM pg_attribute AS above, pg_attribute AS below
    WHERE above.attrelid = reference.parent AND above.attname = up
      AND below.attrelid = reference.child AND below.attname = down
      AND above.attcollation NOT IN (0, below.attcollation) AND below.attcollation <> 0
$$;

-- The join condition between two lists of expressions that stand for a key's columns. As in a
-- foreign key, they are compared by the parent's type and collation, whatever the search_path.
-- A child's period may span several versions of its parent, and joins the one in which it starts.
CREATE FUNCTION pgdep._matching(reference pgdep._reference, parents text[], children text[])
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    period CONSTANT text := pgdep._period_of(reference.parent, reference.parent_key);
BEGIN
    RETURN (
        SELECT string_agg(format(
            CASE WHEN up IS DISTINCT FROM period THEN '%s OPERATOR(%s.=) %s%s'
                 ELSE '%3$s OPERATOR(pg_catalog.&>) (%1$s OPERATOR(pg_catalog.*) %3$s)' END,
            parents[place],
            coalesce((SELECT min(oprnamespace::regnamespace::text) FROM pg_operator
                      WHERE oprname = '=' AND oprleft = type AND oprright = type
                        AND oprnamespace = (SELECT typnamespace FROM pg_type WHERE oid = type)),
                     'pg_catalog'),
            children[place], pgdep._parents_collation(reference, up, down)), ' AND ')
        FROM unnest(reference.parent_key, reference.via) WITH ORDINALITY AS key (up, down, place),
        LATERAL (SELECT (pgdep._column_type(reference.parent, up)).id) AS base (type));
END
$$;

-- Refuses a key whose sides cannot be compared, or that several of a request's rows share.
CREATE FUNCTION pgdep._check_reference(
    reference pgdep._reference, parent pgdep._request, child pgdep._request
) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT text := pgdep._name_list(reference.parent_key);
    duplicate text;
BEGIN
    PERFORM FROM pgdep._read(parent, format(
        'SELECT 1 FROM %s AS parent JOIN %s AS child ON %s LIMIT 0',
        parent.relation, child.relation,
        pgdep._matching(reference, pgdep._qualified('parent', reference.parent_key),
                        pgdep._qualified('child', reference.via)))) AS probe (one int);
    IF NOT pgdep._is_unique(parent.source, reference.parent_key) THEN
        SELECT value INTO duplicate FROM pgdep._read(parent, format(
            'SELECT ROW(%1$s)::text COLLATE "default" %2$s '
            'GROUP BY %1$s HAVING count(*) > 1 LIMIT 1',
            key, pgdep._rows_from(pgdep._where(parent, format('num_nulls(%s) = 0', key)))))
            AS found (value text);
    END IF;
    IF duplicate IS NOT NULL THEN
        PERFORM pgdep._refuse(
            format('(%s) is not a key of %s: several rows have %s',
                   key, parent.source, left(duplicate, 200)),
            'A child must have one parent. Name more columns of the key, or remove the duplicates.',
            '42830');
    END IF;
EXCEPTION WHEN undefined_function THEN
    PERFORM pgdep._refuse(
        format('(%s) of %s cannot be compared with (%s) of %s: %s', key, parent.source,
               array_to_string(reference.via, ', '), child.source, SQLERRM),
        'Join columns of the same type, or measure a view that casts one of them.', '42804');
END
$$;
