-- The two sets of rows that a call compares.

-- What _checked_condition gives, for a condition that may not be left out.
CREATE FUNCTION pgdep._side_condition(request pgdep._request, argument text, condition text)
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (condition ~ E'\\S') IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('%s is empty', argument),
                              'Give a condition that selects those rows, such as: month = 6.');
    END IF;
    RETURN pgdep._checked_condition(request, argument, condition);
END
$$;
