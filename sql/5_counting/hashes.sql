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

-- The same in a form that a shard is sent, and works out alike whatever its encoding.
CREATE FUNCTION pgdep._sendable_hash(one pgdep._column) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN one.kind = 'text'
            THEN format($sql$hashtext(regexp_replace(%s, '[^ -~]', '', 'g'))$sql$, one.level)
        WHEN one.kind <> 'other' OR one.type IN ('uuid', 'numeric') THEN pgdep._value_hash(one)
        ELSE '0' END
$$;
