-- Settles which columns a call measures.

-- The columns of a many-pair call: those named, or all that the caller may read, less those
-- excluded.
CREATE FUNCTION pgdep._scanned_names(request pgdep._request, columns text[], most int DEFAULT 1000)
RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names CONSTANT text[] := ARRAY(
        SELECT name
        FROM unnest(coalesce(pgdep._column_names(request.source, columns),
                             pgdep._columns_and_keys(request))) AS name
        WHERE name <> ALL (request.given || request.exclude)
          AND name IS DISTINCT FROM request.weight);
BEGIN
    PERFORM pgdep._check_excluded_keys(ARRAY[request], request.exclude);
    IF cardinality(names) > most THEN
        PERFORM pgdep._refuse(
            format('%s columns are more than the limit of %s for one call',
                   cardinality(names), most),
            'Choose some with the columns option.', '54011');
    END IF;
    RETURN names;
END
$$;

-- The exact names of the x columns and then of y, each of which has one role in the call.
CREATE FUNCTION pgdep._pair_names(request pgdep._request, x text[], y text) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    xs CONSTANT text[] := pgdep._column_names(request.source, coalesce(x, ARRAY[NULL]));
    target CONSTANT text := pgdep._column_name(request.source, y);
BEGIN
    IF xs = '{}' THEN
        PERFORM pgdep._refuse('x names no column', 'Name one or more columns.');
    ELSIF target = ANY (xs) THEN
        PERFORM pgdep._refuse(format('"%s" is both x and y', target),
                              'Every column predicts itself. Name different columns.');
    ELSIF (xs || target) && request.given THEN
        PERFORM pgdep._refuse('a column in given is also x or y',
                              'Nothing of it varies once it is given. Leave it out of given.');
    ELSIF cardinality(xs || request.given) > 100 THEN
        PERFORM pgdep._refuse('x and given name more than the limit of 100 columns',
                              'Name fewer.', '54011');
    END IF;
    RETURN xs || target;
END
$$;
