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

-- A stand-in's columns, with the keys that the engine finds. Their levels are never evaluated:
-- each is a JSON literal that tells the client what to group by.
CREATE FUNCTION pgdep._stand_in_columns(request pgdep._request, columns pgdep._column[])
RETURNS pgdep._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plain CONSTANT text[] := ARRAY(
        SELECT name FROM unnest(columns) WHERE bins IS NULL AND kind <> 'unsupported');
    keys jsonb := '[]'::jsonb;
BEGIN
    IF plain <> '{}' THEN
        keys := pgdep._supply(
            pgdep._asked_for(jsonb_build_object('kind', 'keys', 'names', plain)))::jsonb;
    END IF;
    FOR place IN 1 .. cardinality(columns) LOOP
        columns[place].is_key := keys ? columns[place].name AND request.weight IS NULL;
        IF columns[place].bins IS NOT NULL THEN
            columns[place].level := quote_literal(jsonb_build_object(
                'name', columns[place].name, 'bins', columns[place].bins,
                'labels', columns[place].labels));
        END IF;
    END LOOP;
    RETURN columns;
END
$$;

-- A level expression as the client reads it, and the type of its values. NULL for the constant
-- that stands for a key.
CREATE FUNCTION pgdep._stand_in_level(
    request pgdep._request, expression text, OUT level jsonb, OUT type text
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF expression ~ '^E?''' THEN
        EXECUTE 'SELECT ' || expression INTO level;
        type := 'integer';
    ELSIF expression <> '0::int' THEN
        SELECT jsonb_build_object('name', attname), format_type(atttypid, -1)
        INTO STRICT level, type
        FROM pg_attribute WHERE attrelid = request.source AND quote_ident(attname) = expression;
    END IF;
END
$$;

-- What _group_query gives for a stand-in.
CREATE FUNCTION pgdep._supplied_group_query(request pgdep._request, expressions text[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    read_part CONSTANT text := 'json_array_elements_text(pgdep._supply(%L, %s))::%s';
    -- In one order, so that x against y and y against x share a supply.
    levels CONSTANT jsonb[] := ARRAY(
        SELECT DISTINCT level FROM unnest(expressions) AS expression,
             pgdep._stand_in_level(request, expression)
        WHERE level IS NOT NULL ORDER BY level);
    key CONSTANT text := pgdep._asked_for(
        jsonb_build_object('kind', 'counts', 'levels', levels, 'weight', request.weight));
BEGIN
    -- The engine would not know of a condition that was added here.
    IF request.rows_from <> format(E'FROM %s WHERE (true\n)', request.relation)
                            || coalesce(' AND ' || quote_ident(request.weight) || ' > 0', '') THEN
        PERFORM pgdep._refuse_rows();
    END IF;
    RETURN (
        SELECT format('SELECT %s, %s AS n', string_agg(
                   CASE WHEN level IS NULL THEN expression
                        ELSE format(read_part, key, array_position(levels, level), type) END
                   || ' AS c' || place, ', ' ORDER BY place),
               format(read_part, key, 0, 'bigint'))
        FROM unnest(expressions) WITH ORDINALITY AS listed (expression, place),
             pgdep._stand_in_level(request, expression));
END
$$;

-- What _quantiles_query gives for a stand-in.
CREATE FUNCTION pgdep._supplied_cuts_query(request pgdep._request, plain pgdep._column, rule jsonb)
RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($sql$SELECT nullif(pgdep._supply(%L)::jsonb, 'null')$sql$, pgdep._asked_for(
        jsonb_build_object('kind', 'cuts', 'name', plain.name, 'rule', rule,
                           'weight', request.weight)))
$$;

-- Asks for the counts of all pairs at once, however many rounds the counting engine will take.
CREATE FUNCTION pgdep._ask_for_pairs(
    request pgdep._request, columns pgdep._column[], firsts int[], seconds int[], kept_cells int
) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given CONSTANT pgdep._column[] := pgdep._countable_columns(request, request.given);
BEGIN
    PERFORM pgdep._cells_query(request, ARRAY[columns[a]], columns[b], given, kept_cells)
    FROM unnest(firsts, seconds) AS pairs (a, b);
END
$$;
