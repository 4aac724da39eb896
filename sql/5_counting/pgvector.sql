-- Finds pgvector's hamming_distance, which compares two bitmaps many times faster than `&` does.
-- The extension may come, go or move at any time, so it is reached through the search_path.

-- Whether the name means pgvector's function here. Only a superuser can create one in C.
CREATE FUNCTION pgdep._has_distance() RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
        WHERE pg_proc.oid = to_regprocedure('hamming_distance(bit, bit)')::oid AND lanname = 'c'
          AND prosrc = 'hamming_distance' AND probin ~ '(^|/)vector$'
          AND has_function_privilege(pg_proc.oid, 'EXECUTE'));
END
$$;

-- The request with pgvector's schema last on its path, unless that would bring in other operators,
-- such as those of citext, which could change what a filter means.
CREATE FUNCTION pgdep._reaching_pgvector(request pgdep._request) RETURNS pgdep._request
LANGUAGE plpgsql STABLE AS $$
BEGIN
    request.search_path := concat_ws(', ', request.search_path, (
        SELECT extnamespace::regnamespace FROM pg_extension
        WHERE extname = 'vector' AND NOT EXISTS (
            SELECT FROM pg_operator
            WHERE oprnamespace = extnamespace AND (
                SELECT probin ~ '(^|/)vector$' FROM pg_proc WHERE oid = oprcode) IS NOT TRUE)));
    RETURN request;
END
$$;
