-- Decides how each column's values become levels.

-- Whether a clause such as ORDER BY accepts a column's type.
CREATE FUNCTION pgdep._accepts(request pgdep._request, name text, clause text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM FROM pgdep._read(request, format(
        'SELECT 1 FROM %s %s %s.%I LIMIT 0', request.relation, clause, request.relation, name))
        AS probe (one int);
    RETURN true;
EXCEPTION WHEN undefined_function THEN
    RETURN false;
END
$$;

-- Whether the catalog guarantees that GROUP BY finds no two rows alike in a column.
CREATE FUNCTION pgdep._is_declared_key(source regclass, place smallint) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_index
        JOIN pg_class ON pg_class.oid = indrelid
        JOIN pg_attribute ON attrelid = indrelid AND attnum = place
        JOIN pg_opclass ON pg_opclass.oid = indclass[0]
        WHERE indrelid = source AND indnkeyatts = 1 AND indkey[0] = place
          AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL
          AND opcdefault AND indcollation[0] = attcollation
          AND (relkind = 'p' OR NOT relhassubclass)
          AND NOT EXISTS (SELECT FROM pg_constraint
                          WHERE conrelid = source AND contype = 'n' AND NOT convalidated));
END
$$;

-- Built-in types are recognised by their unquoted names.
CREATE FUNCTION pgdep._type_name(type oid) RETURNS text
LANGUAGE plpgsql STABLE SET quote_all_identifiers = off AS $$
BEGIN
    RETURN format_type(type, -1);
END
$$;

-- A column as it is without bins.
CREATE FUNCTION pgdep._described(request pgdep._request, name text) RETURNS pgdep._column
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    identifier_name CONSTANT text :=
        '(?i)((^|[^a-z])(id|key|code|no|nr|num|number|sku|zip|fk)|code|(?<!pa)id|key)$|^id[^a-z]';
    attribute record;
    type record;
    described pgdep._column;
BEGIN
    SELECT attnum, attnotnull, atttypid, atttypmod,
           (SELECT collisdeterministic FROM pg_collation WHERE oid = attcollation) AS is_bytewise
    INTO attribute
    FROM pg_attribute WHERE attrelid = request.source AND attname = name::name;
    LOOP
        SELECT typtype, typcategory, typbasetype, typtypmod INTO type
        FROM pg_type WHERE oid = attribute.atttypid;
        EXIT WHEN type.typtype <> 'd';
        attribute.atttypid := type.typbasetype;
        attribute.atttypmod := type.typtypmod;
    END LOOP;

    described.name := name;
    described.type := pgdep._type_name(attribute.atttypid);
    described.level := quote_ident(name);
    described.kind := CASE
        WHEN described.type = 'boolean' THEN 'boolean'
        WHEN described.type IN ('smallint', 'integer', 'bigint') THEN 'integer'
        WHEN described.type IN ('text', 'character varying', 'bpchar') AND attribute.is_bytewise
            THEN 'text'
        WHEN described.type = 'numeric'
             AND format_type(attribute.atttypid, attribute.atttypmod) ~ ',(0|-[0-9]+)[)]'
            THEN 'other'
        WHEN described.type ~ '^(numeric|real|double precision|money|date|interval|time.* zone)$'
            THEN 'continuous'
        ELSE 'other' END;
    IF described.kind = 'other' AND type.typcategory NOT IN ('N', 'E') THEN
        IF NOT pgdep._accepts(request, name, 'GROUP BY') THEN
            described.kind := 'unsupported';
        ELSIF NOT pgdep._accepts(request, name, 'ORDER BY') THEN
            described.level := format('(%I)::text', name);
        END IF;
    END IF;
    described.may_be_quantity := (described.kind = 'integer' OR described.type = 'numeric')
                                 AND described.kind <> 'continuous' AND name !~ identifier_name
                                 AND NOT coalesce(request.bins ? name, false);
    described.is_key := false;
    IF attribute.attnotnull AND request.weight IS NULL THEN
        described.is_key := pgdep._is_declared_key(request.source, attribute.attnum);
    END IF;
    RETURN described;
END
$$;

-- Columns, by their exact names, with the bins that the request or their type gives them.
CREATE FUNCTION pgdep._columns(request pgdep._request, names text[]) RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns pgdep._column[] := '{}'::pgdep._column[];
    described pgdep._column;
    rule jsonb;
    cut_queries text[] := '{}'::text[];
    cut record;
BEGIN
    FOR place IN 1 .. cardinality(names) LOOP
        described := pgdep._described(request, names[place]);
        rule := request.bins -> described.name;
        IF jsonb_typeof(rule) = 'number' OR rule IS NULL AND described.kind = 'continuous' THEN
            cut_queries := cut_queries || format(
                'SELECT %s, (%s)', place, pgdep._quantiles_query(request, described, rule));
        ELSIF rule <> '"none"' THEN
            described := pgdep._binned(request, described, rule);
        END IF;
        columns[place] := described;
    END LOOP;

    IF cut_queries <> '{}' THEN
        IF cardinality(cut_queries) > 1 THEN
            request := pgdep._with_estimate(request, names);
        END IF;
        FOR cut IN
            SELECT * FROM pgdep._read_all(
                request, cut_queries, 'place int, points jsonb',
                3e-7 * request.estimated_rows * cardinality(cut_queries))
                AS cuts (place int, points jsonb)
            WHERE points IS NOT NULL
        LOOP
            columns[cut.place] := pgdep._binned(request, columns[cut.place], cut.points);
        END LOOP;
    END IF;
    IF request.is_stand_in THEN
        RETURN pgdep._stand_in_columns(request, columns);
    END IF;
    RETURN columns;
END
$$;

-- The same, for columns that the call cannot do without.
CREATE FUNCTION pgdep._countable_columns(request pgdep._request, names text[])
RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] := pgdep._columns(request, names);
    one pgdep._column;
BEGIN
    FOREACH one IN ARRAY columns LOOP
        IF one.kind = 'unsupported' THEN
            PERFORM pgdep._refuse(
                format('"%s" is of type %s, which cannot be grouped', one.name, one.type),
                'Measure a view that casts it, for example to text or jsonb.', '42804');
        END IF;
    END LOOP;
    RETURN columns;
END
$$;
