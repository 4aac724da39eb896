-- Writes SQL that hashes a column's values, as GROUP BY tells them apart.

CREATE FUNCTION pgdep._is_hashable(type text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF type IS NULL THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT hash_array(ARRAY[NULL::%s])', type);
    RETURN true;
EXCEPTION WHEN undefined_function OR insufficient_privilege THEN
    RETURN false;
END
$$;

-- SQL for a number that a column's equal values share. It is NULL where they are.
CREATE FUNCTION pgdep._value_hash(one pgdep._column) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(CASE
        WHEN one.kind = 'boolean' THEN '%s::int'
        WHEN one.kind IN ('integer', 'binned') THEN 'hashint8(%s)'
        WHEN one.kind = 'text' OR one.type IN ('bit', 'bit varying')
            THEN 'hashtext(%s::text COLLATE "C")'
        WHEN one.type = 'money' THEN 'hash_numeric(%s::numeric)'
        WHEN one.kind = 'continuous' OR pgdep._is_hashable(one.type)
            THEN 'CASE num_nulls(%1$s) WHEN 0 THEN hash_array(ARRAY[%1$s]) END'
        ELSE 'nullif(num_nulls(%s), 1)' END, one.level)
$$;

-- Whether this server and all shards hold a text column in UTF-8, in which chr(233) has two bytes.
CREATE FUNCTION pgdep._is_utf8_throughout(request pgdep._request, one pgdep._column)
RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- The column keeps the planner from working the test out here.
    RETURN getdatabaseencoding() = 'UTF8' AND NOT pgdep._has_rows(pgdep._where(request, format(
        'octet_length(left(%1$s, 0) || chr(233 + 0 * octet_length(%1$s))) <> 2', one.level)));
EXCEPTION WHEN program_limit_exceeded THEN
    -- Other encodings of several bytes have no such character.
    RETURN false;
END
$$;

-- What _value_hash gives, with 0 for NULL. Shards work it out if they all would as this server
-- does. Otherwise it is in coalesce(), which they are not sent.
CREATE FUNCTION pgdep._slicing_hash(request pgdep._request, one pgdep._column) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF request.kind = 'shards' AND one.kind = 'text' THEN
        IF pgdep._is_utf8_throughout(request, one) THEN
            RETURN pgdep._coalesce(request, format('hashtext(%s)', one.level), 0);
        END IF;
    ELSIF one.kind <> 'other' OR one.type IN ('uuid', 'numeric', 'inet', 'macaddr', 'bytea') THEN
        RETURN pgdep._coalesce(request, pgdep._value_hash(one), 0);
    END IF;
    RETURN format('coalesce(%s, 0)', pgdep._value_hash(one));
END
$$;
