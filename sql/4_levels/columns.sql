-- Decides how each column's values become levels.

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
    IF request.kind = 'stand_in' THEN
        RETURN pgdep._with_supplied_keys(request, columns);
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
