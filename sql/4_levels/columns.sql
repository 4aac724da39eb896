-- Decides how each column's values become levels.

-- The number of quantiles that a rule of the bins option asks for, checked.
CREATE FUNCTION pgdep._quantile_count(plain pgdep._column, rule jsonb) RETURNS int
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF rule::numeric NOT BETWEEN 2 AND 1000 OR rule::numeric % 1 <> 0 THEN
        PERFORM pgdep._refuse_bins(plain, format('%s is not a number of quantiles', rule),
                                   'Give a whole number from 2 to 1000. One cut point is [18].');
    ELSIF NOT pgdep._has_ranges(plain) THEN
        PERFORM pgdep._refuse_bins(plain, format('its type, %s, has no quantiles', plain.type),
                                   'Use named groups, such as {"west": ["CA", "OR"]}.');
    END IF;
    RETURN rule::numeric;
END
$$;

-- A column cut as its profile says, if at all. Only default edges are rounded.
CREATE FUNCTION pgdep._in_quantiles(
    request pgdep._request, plain pgdep._column, profile pgdep._profile, bins int
) RETURNS pgdep._column
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF profile.cuts IS NULL THEN
        RETURN plain;
    END IF;
    RETURN pgdep._binned(request, plain, CASE bins
        WHEN 0 THEN pgdep._round_edges(profile.cuts, plain.type)
        ELSE jsonb_path_query_array(profile.cuts, '$[*][1]') END);
END
$$;

-- Columns, by their exact names, each with its role and its bins. A caller that needs only their
-- levels can spare the reading of those that are never cut, which then pass for categories.
CREATE FUNCTION pgdep._columns(
    request pgdep._request, names text[], judges_all boolean DEFAULT true
) RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns pgdep._column[] := pgdep._typed_columns(request, names, judges_all);
    one pgdep._column;
    rule jsonb;
    places int[] := '{}'::int[];
    bins int[];
    profiles pgdep._profile[];
BEGIN
    FOR place IN 1 .. cardinality(names) LOOP
        one := columns[place];
        CONTINUE WHEN EXISTS (SELECT FROM unnest(request.known)
                              WHERE name = one.name AND role IS NOT NULL);
        one.role := coalesce(one.role, 'category');
        rule := request.bins -> one.name;
        IF rule IS NOT NULL AND one.kind <> 'unsupported' THEN
            one.reason := 'bins';
            one.role := 'category';
        END IF;
        IF jsonb_typeof(rule) = 'number' THEN
            places := places || place;
            bins := bins || pgdep._quantile_count(one, rule);
        ELSIF rule <> '"none"' THEN
            one := pgdep._binned(request, one, rule);
        ELSIF rule IS NULL AND one.role NOT IN ('unsupported', 'document')
              AND (judges_all OR pgdep._has_ranges(one) OR request.kind = 'stand_in') THEN
            places := places || place;
            bins := bins || CASE WHEN pgdep._has_ranges(one) THEN 0 END;
        END IF;
        columns[place] := one;
    END LOOP;

    IF places <> '{}' THEN
        profiles := pgdep._profile_columns(request, pgdep._columns_at(columns, places), bins);
    END IF;
    FOR turn IN 1 .. cardinality(places) LOOP
        one := columns[places[turn]];
        IF bins[turn] = 0 OR bins[turn] IS NULL THEN
            one := pgdep._with_role(request, one, profiles[turn]);
        END IF;
        IF bins[turn] > 0 OR one.role IN ('quantity', 'time') THEN
            one := pgdep._in_quantiles(request, one, profiles[turn], bins[turn]);
        END IF;
        columns[places[turn]] := one;
    END LOOP;
    RETURN columns;
END
$$;

-- The columns of a call over many. An identifier that `wanted` does not name is not to be counted.
CREATE FUNCTION pgdep._scanned_columns(request pgdep._request, wanted text[], most int DEFAULT 1000)
RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns pgdep._column[] := pgdep._columns(request, pgdep._scanned_names(request, wanted, most));
BEGIN
    FOR place IN 1 .. cardinality(columns) LOOP
        IF wanted IS NULL AND columns[place].role IN ('identifier', 'document') THEN
            columns[place].kind := 'unsupported';
        END IF;
    END LOOP;
    RETURN columns;
END
$$;

-- What _columns gives, for columns that the call cannot do without.
CREATE FUNCTION pgdep._countable_columns(request pgdep._request, names text[])
RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns CONSTANT pgdep._column[] := pgdep._columns(request, names, false);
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
