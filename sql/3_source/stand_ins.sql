-- Lets the measuring functions work on a table that lives in another engine.
--
-- The Python client makes a stand-in: a temporary view with that table's columns and no rows.
-- Its counts come from the temporary table "pgdep supplies". Building a query whose counts are
-- missing tells the client what is needed, and running it fails with SQLSTATE PD001. The client
-- has the engine count all that it was told of, and calls again.

-- The filter of a stand-in, which would otherwise pass for an empty table.
CREATE FUNCTION pgdep._refuse_rows() RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pgdep._refuse('this call needs rows, and another engine sends only counts',
                          'Load the table into PostgreSQL.', '0A000');
    RETURN false;
END
$$;

-- One part of a supply, or NULL. A count table's part 0 is its counts, and the rest its levels.
CREATE FUNCTION pgdep._stored_supply(wanted text, place int) RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- For plpgsql_check, in whose session the table does not exist.
    PERFORM 'pragma:table: "pgdep supplies" (key text, part int, content json)';
    RETURN (SELECT content FROM "pgdep supplies" WHERE key = wanted AND part = place);
END
$$;

-- The key of the supply that meets a need. The client is told if there is none yet.
CREATE FUNCTION pgdep._asked_for(need jsonb) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT text := encode(sha256(convert_to(need::text, 'UTF8')), 'hex');
BEGIN
    IF pgdep._stored_supply(key, 0) IS NULL THEN
        RAISE INFO 'pgdep needs' USING DETAIL = need || jsonb_build_object('key', key);
    END IF;
    RETURN key;
END
$$;

CREATE FUNCTION pgdep._supply(key text, part int DEFAULT 0) RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    supplied CONSTANT json := pgdep._stored_supply(key, part);
BEGIN
    IF supplied IS NULL THEN
        PERFORM pgdep._refuse('the engine has not supplied these counts',
                              'Measure other engines'' tables from Python.', 'PD001');
    END IF;
    RETURN supplied;
END
$$;

-- Hands the client the outcome of some long work, to supply it when the call comes again.
CREATE FUNCTION pgdep._hand_back(key text, outcome anyarray) RETURNS void
LANGUAGE plpgsql STABLE SET extra_float_digits = 3 AS $$
BEGIN
    RAISE INFO 'pgdep needs' USING DETAIL = jsonb_build_object(
        'kind', 'outcome', 'key', key, 'outcome', outcome::text);
END
$$;

-- What the client is to group by. NULL for a constant, which has no name.
CREATE FUNCTION pgdep._wanted_level(one pgdep._column) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN one.bins IS NOT NULL
            THEN jsonb_build_object('name', one.name, 'bins', one.bins, 'labels', one.labels)
        WHEN one.name IS NOT NULL THEN jsonb_build_object('name', one.name) END
$$;

-- What _group_query gives for a stand-in.
CREATE FUNCTION pgdep._supplied_group_query(request pgdep._request, columns pgdep._column[])
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    read_part CONSTANT text := 'json_array_elements_text(pgdep._supply(%L, %s))::%s';
    -- In one order, so that x against y and y against x share a supply.
    levels CONSTANT jsonb[] := ARRAY(
        SELECT DISTINCT pgdep._wanted_level(one) FROM unnest(columns) AS one
        WHERE name IS NOT NULL ORDER BY 1);
    key CONSTANT text := pgdep._asked_for(
        jsonb_build_object('kind', 'counts', 'levels', levels, 'weight', request.weight));
BEGIN
    -- The engine would not know of a condition or a sample that was added here.
    IF request.predicates <> '{}' OR request.drawn_by IS NOT NULL THEN
        PERFORM pgdep._refuse_rows();
    END IF;
    FOR place IN 1 .. cardinality(columns) LOOP
        CONTINUE WHEN columns[place].name IS NULL;
        columns[place].level := format(
            read_part, key, array_position(levels, pgdep._wanted_level(columns[place])),
            CASE WHEN columns[place].bins IS NOT NULL THEN 'integer'
                 ELSE (pgdep._column_type(request.source, columns[place].name)).name END);
    END LOOP;
    RETURN format('SELECT %s, %s AS n',
                  pgdep._level_list(columns), format(read_part, key, 0, 'bigint'));
END
$$;
