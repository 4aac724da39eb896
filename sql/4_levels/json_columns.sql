-- Gives the keys of JSON columns their types.

-- Refuses a key that no row has, whatever the filter, since it is most likely misspelt.
CREATE FUNCTION pgdep._check_key(request pgdep._request, name text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    request.predicates := '{}';
    PERFORM pgdep._refuse_name(request.source, name, others)
    FROM pgdep._keys_instead(request, name) AS others
    WHERE others IS NOT NULL AND pgdep._has_rows(request);
END
$$;

CREATE FUNCTION pgdep._as_numeric_key(source regclass, one pgdep._column) RETURNS pgdep._column
LANGUAGE plpgsql STABLE AS $$
BEGIN
    one.value := format('(CASE WHEN jsonb_typeof(%1$s::jsonb) = ''number'' THEN %2$s::numeric '
                        'WHEN %2$s IS NOT NULL THEN ''NaN'' END)',
                        pgdep._value_sql(source, one.name, '->'), one.value);
    one.level := one.value;
    one.type := 'numeric';
    one.kind := 'continuous';
    RETURN one;
END
$$;

-- What _described gives of some columns, once their values are known: a key that holds numbers is
-- numeric, with NaN for any other value, and if `finds_documents`, a column with keys is one.
CREATE FUNCTION pgdep._typed_columns(request pgdep._request, names text[], finds_documents boolean)
RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    columns pgdep._column[] := '{}'::pgdep._column[];
    one pgdep._column;
    base text;
    keys jsonb := '{}'::jsonb;
    rule jsonb;
BEGIN
    FOR place IN 1 .. cardinality(names) LOOP
        columns[place] := (
            SELECT known FROM unnest(request.known) AS known WHERE name = names[place]);
        CONTINUE WHEN columns[place].name IS NOT NULL;
        one := pgdep._described(request, names[place]);
        base := pgdep._base_column(request.source, one.name);
        IF (base <> one.name OR finds_documents AND one.type ~ '^jsonb?$') AND NOT keys ? base THEN
            keys[base] := (SELECT coalesce(jsonb_object_agg(name, is_number), '{}')
                           FROM pgdep._json_keys(request, base));
        END IF;
        rule := coalesce(request.bins -> one.name, 'null');
        IF base = one.name THEN
            IF finds_documents AND keys -> base <> '{}' THEN
                one.role := 'document';
                one.reason := 'objects';
            END IF;
        ELSE
            IF NOT keys -> base ? one.name THEN
                PERFORM pgdep._check_key(request, one.name);
            END IF;
            IF keys[base][one.name] = 'true' AND rule <> '"none"'
               OR jsonb_typeof(rule) IN ('array', 'number') THEN
                one := pgdep._as_numeric_key(request.source, one);
            END IF;
        END IF;
        columns[place] := one;
    END LOOP;
    RETURN columns;
END
$$;
