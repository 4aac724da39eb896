-- Asks another engine for what decides a stand-in's levels.

-- A stand-in's columns, with the keys that the engine finds.
CREATE FUNCTION pgdep._with_supplied_keys(request pgdep._request, columns pgdep._column[])
RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plain CONSTANT text[] := ARRAY(
        SELECT name FROM unnest(columns) WHERE bins IS NULL AND kind <> 'unsupported');
    keys jsonb := '[]'::jsonb;
BEGIN
    IF plain <> '{}' THEN
        keys := pgdep._supply(
            pgdep._asked_for(jsonb_build_object('kind', 'keys', 'names', plain)))::jsonb;
    END IF;
    FOR place IN 1 .. cardinality(columns) LOOP
        columns[place].is_key := keys ? columns[place].name AND request.weight IS NULL;
    END LOOP;
    RETURN columns;
END
$$;

-- What _quantiles_query gives for a stand-in.
CREATE FUNCTION pgdep._supplied_cuts_query(request pgdep._request, plain pgdep._column, rule jsonb)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($sql$SELECT nullif(pgdep._supply(%L)::jsonb, 'null')$sql$, pgdep._asked_for(
        jsonb_build_object('kind', 'cuts', 'name', plain.name, 'rule', rule,
                           'weight', request.weight)))
$$;
