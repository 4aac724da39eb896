-- Keeps a table's values out of the text of a query, which the server logs with any error.
--
-- They travel in a setting of the transaction. Unlike a parameter, that reaches every query and
-- worker which an expression ends up in.

-- SQL for a value of some type, given its text.
CREATE FUNCTION pgdep._unlogged(value text, type text) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    held text[] := nullif(current_setting('pgdep.values', true), '')::text[];
BEGIN
    IF array_position(held, value) IS NULL THEN
        held := held || value;
        PERFORM set_config('pgdep.values', held::text, true);
    END IF;
    RETURN format($sql$(SELECT (current_setting('pgdep.values')::text[])[%s]::%s)$sql$,
                  array_position(held, value), type);
END
$$;

-- For the end of a call that has used _unlogged.
CREATE FUNCTION pgdep._forget_unlogged() RETURNS text
LANGUAGE sql STABLE RETURN set_config('pgdep.values', '', true);
