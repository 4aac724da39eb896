-- Reads a target in its own terms: as the mean of a quantity, or the rate of one of its values.

CREATE TYPE pgdep._target AS (
    y pgdep._column,
    labels text[],          -- Its commonest levels, without NULL. Bins are in their order.
    counts float8[],
    nulls bigint,           -- Rows without a value.
    y_values text[]         -- The values whose rates describe it, best first. NULL for a mean.
);

-- SQL for a value, given its text: to be shown to the caller, or else to be run. A real would not
-- equal the same digits unquoted.
CREATE FUNCTION pgdep._literal(value text, type text, is_shown boolean) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN NOT is_shown THEN pgdep._unlogged(value, type)
                WHEN type ~ '^(boolean|smallint|integer|bigint|numeric|double precision)$'
                     AND value ~ '^(-?[0-9]{1,18}([.][0-9]+)?|true|false)$'
                THEN value ELSE quote_literal(value) END
$$;

-- SQL for whether `level`, which stands for a column's level, has one of some labels, or none of
-- them. A NULL level that does not qualify may give NULL.
CREATE FUNCTION pgdep._is_among(
    one pgdep._column, level text, labels text[], is_negated boolean DEFAULT false,
    is_shown boolean DEFAULT false
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ignores_case CONSTANT boolean := one.labels IS NULL AND one.type ~ '(^|[.])citext$';
    type text := one.type;
    literals text[];
    test text;
BEGIN
    -- The caller's path may lack the = of other types, which may also have no readable literal.
    IF ignores_case THEN
        level := format('lower(%s::text)', level);
        labels := ARRAY(SELECT lower(unnest(labels) COLLATE "default"));
        type := 'text';
    ELSIF one.kind = 'other' AND one.type !~ '^(numeric|bpchar|character varying|text)$' THEN
        level := format('(%s)::text', level);
        type := 'text';
    END IF;
    literals := ARRAY(
        SELECT CASE WHEN one.labels IS NULL THEN pgdep._literal(label, type, is_shown)
                    ELSE array_position(one.labels, label)::text END
        FROM unnest(labels) AS label WHERE label IS NOT NULL);
    IF literals = '{}' THEN
        RETURN level || CASE WHEN is_negated THEN ' IS NOT NULL' ELSE ' IS NULL' END;
    END IF;
    test := CASE cardinality(literals)
        WHEN 1 THEN format('%s %s %s', level, CASE WHEN is_negated THEN '<>' ELSE '=' END,
                           literals[1])
        ELSE format('%s %sIN (%s)', level, CASE WHEN is_negated THEN 'NOT ' END,
                    array_to_string(literals, ', ')) END;
    RETURN CASE WHEN (cardinality(literals) < cardinality(labels)) = is_negated THEN test
                ELSE format('(%s OR %s IS NULL)', test, level) END;
END
$$;

-- SQL for `value`, which stands for a quantity's, as a float8. An interval is in seconds. NaN and
-- infinities, which would swamp a mean, give NULL.
CREATE FUNCTION pgdep._as_number(quantity pgdep._column, value text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format(CASE
        WHEN quantity.type = 'money' THEN '(%s)::numeric::float8'
        WHEN quantity.type = 'interval'
            THEN 'CASE WHEN isfinite(%1$s) THEN date_part(''epoch'', %1$s) END'
        WHEN pgdep._has_nan(quantity) THEN 'CASE WHEN abs(%1$s) < 1e290 THEN (%1$s)::float8 END'
        ELSE '(%s)::float8' END, value)
$$;

-- A quantity has a mean, unless y_value or the caller's own ranges ask for a rate. Of two values,
-- the rate is that of the true one, unless nearly all rows have it, or else of the rarer. Of
-- ranges it is that of the last, and otherwise those of the commonest values.
CREATE FUNCTION pgdep._read_target(request pgdep._request, y pgdep._column, y_value text)
RETURNS pgdep._target
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_levels CONSTANT int := 1002;
    most_values CONSTANT int := 5;
    target pgdep._target;
    total float8;
    truth int;
BEGIN
    target.y := y;
    SELECT array_agg(label ORDER BY place) FILTER (WHERE label IS NOT NULL),
           array_agg(n ORDER BY place) FILTER (WHERE label IS NOT NULL),
           coalesce(sum(n) FILTER (WHERE label IS NULL), 0), sum(n) FILTER (WHERE label IS NOT NULL)
    INTO target.labels, target.counts, target.nulls, total
    FROM (SELECT *, row_number() OVER (ORDER BY array_position(y.labels, label), n DESC,
                                                label COLLATE "C") AS place
          FROM pgdep._read(request, format(
              'SELECT %s COLLATE "default", n FROM (%s) AS counted '
              'ORDER BY num_nulls(c1) DESC, n DESC, c1 LIMIT %s',
              '(' || (pgdep._side(ARRAY[y], 0)).label || ')', pgdep._group_query(request, ARRAY[y]),
              most_levels)) AS levels (label text, n bigint)) AS placed;

    IF y_value <> ALL (target.labels) THEN
        PERFORM pgdep._refuse(
            format('"%s" has no value "%s"', y.name, left(y_value, 100)),
            CASE WHEN y.is_ordered
                 THEN 'It is cut into ranges. Leave y_value out, or name a range of your own bins.'
                 ELSE 'Write y_value as pgdep.counts lists it.' END);
    ELSIF y_value IS NOT NULL THEN
        target.y_values := ARRAY[y_value];
    ELSIF y.role = 'quantity' AND (jsonb_typeof(request.bins -> y.name) <> 'number') IS NOT TRUE
    THEN
        RETURN target;
    ELSIF y.is_ordered AND cardinality(target.labels) <> 2 THEN
        target.y_values := ARRAY(
            SELECT label FROM unnest(target.labels) WITH ORDINALITY AS listed (label, place)
            ORDER BY label IN ('outside', 'NaN'), place DESC LIMIT 1);
    ELSIF cardinality(target.labels) = 2 THEN
        truth := pgdep._true_level(target.labels, NULL);
        target.y_values := ARRAY[target.labels[CASE
            WHEN target.counts[truth] < 0.8 * total THEN truth
            WHEN target.counts[1] < target.counts[2] THEN 1 ELSE 2 END]];
    ELSE
        target.y_values := coalesce(target.labels[:most_values], '{}');
    END IF;
    RETURN target;
END
$$;
