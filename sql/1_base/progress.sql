-- Reports a newly finished fraction of the work to clients that ask for debug messages.
CREATE FUNCTION pgdep._progress(fraction float8) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RAISE DEBUG 'pgdep progress' USING DETAIL = fraction;
END
$$;
