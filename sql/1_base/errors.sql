-- Refuses bad input, with a SQLSTATE and a hint.

-- options lists the sets of options that would each mend the call. The hint gives them as SQL, and
-- the error's column field as JSON, from which clients word their own.
CREATE FUNCTION pgdep._refuse(
    message text, hint text, code text DEFAULT '22023', options jsonb DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    remedy CONSTANT jsonb := jsonb_build_object('text', hint, 'options', options);
BEGIN
    IF options IS NULL THEN
        RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
    END IF;
    RAISE USING ERRCODE = code, MESSAGE = message, HINT = pgdep._worded(remedy), COLUMN = remedy;
END
$$;

CREATE FUNCTION pgdep._check_between(name text, value float8, low float8, high float8) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF (value BETWEEN low AND high) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('%s cannot be %s', name, coalesce(value::text, 'NULL')),
                              format('Give a number from %s to %s.', low, high));
    END IF;
END
$$;
