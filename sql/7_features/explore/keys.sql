-- Finds a table's keys: those that it declares, and those that its rows obey.

CREATE TYPE pgdep._table_key AS (
    source regclass,
    names text[],
    standing text,          -- declared; main, for a table that declares none; or other.
    exceptions bigint
);

-- The query for the rows that repeat an earlier one's key, or have a NULL in it.
CREATE FUNCTION pgdep._duplicates_query(relation text, names text[]) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format(
        'SELECT %1$s FROM (SELECT %1$s, row_number() OVER (PARTITION BY %1$s) AS "pgdep turn" '
        'FROM %2$s) AS numbered WHERE "pgdep turn" > 1 OR num_nulls(%1$s) > 0',
        pgdep._name_list(names), relation)
$$;

-- Whether some columns are a key. One repeat rules them out, and the first rows often hold one.
CREATE FUNCTION pgdep._holds_as_key(explored pgdep._explored, names text[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    key CONSTANT pgdep._column[] :=
        ARRAY(SELECT one FROM unnest(explored.columns) AS one WHERE name = ANY (names));
    peeked bigint;
    rows pgdep._request;
BEGIN
    FOREACH peeked IN ARRAY ARRAY[1000, 20000, NULL] LOOP
        CONTINUE WHEN peeked > explored.rows / 4;
        rows := CASE WHEN peeked IS NULL THEN explored.request ELSE pgdep._derived(
            explored.request, format('(SELECT %s FROM %s LIMIT %s) AS head',
                                     pgdep._name_list(names), (explored.request).relation, peeked))
        END;
        IF pgdep._rows_given(rows, format(
            'SELECT FROM (%s) AS counted WHERE n > 1 OR num_nulls(%s) > 0 LIMIT 1',
            pgdep._sliced_groups(rows, key), pgdep._outputs(0, cardinality(key)))) > 0
        THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END
$$;

-- The likeliest key of so many columns that chance does not explain, or NULL.
CREATE FUNCTION pgdep._composite_key(explored pgdep._explored, size int) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_parts CONSTANT int := 12;
    most_tried CONSTANT int := 40;
    -- Of unrelated columns, at least so many pairs of rows would agree in all.
    least_collisions CONSTANT float8 := 10;
    names text[];
BEGIN
    FOR names IN
        WITH parts AS MATERIALIZED (
            SELECT *, high IS NOT NULL AND NOT pgdep._is_named_like_id(name) AS may_measure,
                   CASE WHEN levels > filled / 4 THEN explored.rows ELSE 2 * levels END AS room
            FROM unnest(explored.sketches) AS one
            WHERE filled = explored.sampled AND levels > 1 AND levels < filled
              AND pgdep._could_identify(one)
            ORDER BY place LIMIT most_parts)
        SELECT array_agg(name ORDER BY place)
        FROM pgdep._subsets(ARRAY(SELECT place FROM parts), size) AS members
        JOIN parts ON place = ANY (members)
        GROUP BY members
        HAVING sum(ln(room)) >= ln(explored.rows)
           AND sum(ln(agreeing)) >= ln(2 * least_collisions / explored.rows ^ 2)
           AND (size > 2 OR bool_or(follows[members[1] + members[2] - place] > 0) IS NOT TRUE)
        ORDER BY count(*) FILTER (WHERE may_measure), sum(place), members LIMIT most_tried
    LOOP
        IF pgdep._holds_as_key(explored, names) THEN
            RETURN names;
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

CREATE FUNCTION pgdep._table_keys(explored pgdep._explored) RETURNS pgdep._table_key[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- An identifier with more repeats than this is no damaged key, but something else.
    most_repeats CONSTANT float8 := 0.01;
    keys pgdep._table_key[] := ARRAY(
        SELECT DISTINCT ROW(explored.source, names, 'declared', 0)::pgdep._table_key
        FROM pg_index, pgdep._attribute_names(indrelid, (indkey::int2[])[:indnkeyatts - 1]) AS names
        WHERE indrelid = explored.source AND indisunique AND indisvalid AND indpred IS NULL
          AND indexprs IS NULL AND names <@ ARRAY(SELECT name FROM unnest(explored.columns)));
    declared CONSTANT int := cardinality(keys);
    -- Unique columns that look like no key. They come last, so as not to pass for the main one.
    lesser pgdep._table_key[] := '{}'::pgdep._table_key[];
    key pgdep._table_key := ROW(explored.source, NULL, 'other', 0);
    candidate record;
BEGIN
    FOR candidate IN
        SELECT ARRAY[name] AS names, levels = filled AS is_distinct, is_id, place
        FROM unnest(explored.sketches) AS one, pgdep._is_named_like_id(name) AS is_id
        WHERE filled = explored.sampled AND filled > 1 AND levels >= (1 - most_repeats) * filled
          AND pgdep._could_identify(one) AND ARRAY[name] NOT IN (SELECT names FROM unnest(keys))
          AND (is_id OR place = 1 OR is_word OR high - low < 10 * explored.rows)
        ORDER BY is_id DESC, place
    LOOP
        key.names := candidate.names;
        key.exceptions := CASE
            WHEN candidate.is_distinct AND pgdep._holds_as_key(explored, key.names) THEN 0
            WHEN keys = '{}' AND candidate.is_id THEN pgdep._rows_given(
                explored.request, pgdep._duplicates_query((explored.request).relation, key.names))
        END;
        CONTINUE WHEN (key.exceptions <= most_repeats * explored.rows) IS NOT TRUE;
        IF candidate.is_id OR candidate.place = 1 THEN
            keys := keys || key;
        ELSE
            lesser := lesser || key;
        END IF;
    END LOOP;

    -- Beside a surrogate key, only a natural key of two columns is looked for.
    FOR size IN 2 .. CASE WHEN keys = '{}' THEN 3 ELSE 2 END LOOP
        EXIT WHEN EXISTS (SELECT FROM unnest(keys) WHERE cardinality(names) > 1);
        key := ROW(explored.source, pgdep._composite_key(explored, size), 'other', 0);
        IF key.names IS NOT NULL THEN
            keys := keys || key;
        END IF;
    END LOOP;

    keys := keys || lesser;
    IF declared = 0 AND keys <> '{}' THEN
        keys[1].standing := 'main';
    END IF;
    RETURN keys;
END
$$;
