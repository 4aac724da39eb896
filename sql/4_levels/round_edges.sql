-- Moves default cuts to numbers and dates that a person can read.

-- The multiple of step from low to before high that is nearest to `near`. NULL if there is none.
CREATE FUNCTION pgdep._multiple_between(low numeric, near numeric, high numeric, step numeric)
RETURNS numeric
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    below CONSTANT numeric := near - mod(mod(near, step) + step, step);
BEGIN
    RETURN CASE WHEN below + step < high AND (below < low OR 2 * (near - below) > step)
                    THEN below + step
                WHEN below >= low THEN below END;
END
$$;

CREATE FUNCTION pgdep._round_number(low numeric, near numeric, high numeric) RETURNS numeric
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    exponent int := split_part(to_char(high - low, '9EEEE'), 'e', 2)::int + 1;
    edge numeric;
BEGIN
    WHILE edge IS NULL LOOP
        edge := coalesce(pgdep._multiple_between(low, near, high, ('1e' || exponent)::numeric),
                         pgdep._multiple_between(low, near, high, ('5e' || exponent - 1)::numeric));
        exponent := exponent - 1;
    END LOOP;
    RETURN trim_scale(edge);
END
$$;

-- The same in seconds, which for dates are counted from 1970.
CREATE FUNCTION pgdep._round_seconds(low numeric, near numeric, high numeric, is_date boolean)
RETURNS numeric
LANGUAGE plpgsql STABLE AS $$
DECLARE
    day CONSTANT int := 86400;
    unit text;
    step int;
    edge numeric;
BEGIN
    IF is_date THEN
        FOREACH unit IN ARRAY ARRAY['year', 'quarter', 'month'] LOOP
            edge := extract(epoch FROM date_trunc(unit, to_timestamp(ceil(high) - 1), 'UTC'));
            IF edge >= low THEN
                RETURN edge;
            END IF;
        END LOOP;
    ELSIF high - low >= day THEN
        RETURN day * pgdep._round_number(low / day, near / day, high / day);
    END IF;
    FOREACH step IN ARRAY ARRAY[day, 21600, 3600, 900, 300, 60] LOOP
        edge := pgdep._multiple_between(low, near, high, step);
        EXIT WHEN edge IS NOT NULL;
    END LOOP;
    RETURN coalesce(edge, pgdep._round_number(low, near, high));
END
$$;

-- A value, as to_jsonb wrote it, on a line of numbers. A date stands at its end, so that bins
-- hold whole months.
CREATE FUNCTION pgdep._on_the_line(value text, type text) RETURNS numeric
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE type
        WHEN 'date' THEN extract(epoch FROM value::date) + 86400
        WHEN 'timestamp without time zone' THEN extract(epoch FROM value::timestamp)
        WHEN 'timestamp with time zone' THEN extract(epoch FROM value::timestamptz)
        WHEN 'time without time zone' THEN extract(epoch FROM value::time)
        WHEN 'interval' THEN extract(epoch FROM value::interval)
        WHEN 'money' THEN value::money::numeric
        ELSE value::numeric END;
END
$$;

CREATE FUNCTION pgdep._off_the_line(edge numeric, type text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE type
        WHEN 'date' THEN to_jsonb(to_timestamp(edge)::date - 1)
        WHEN 'timestamp without time zone'
            THEN replace(to_jsonb(to_timestamp(edge)::timestamp)::text, 'T00:00:00"', '"')::jsonb
        WHEN 'timestamp with time zone' THEN to_jsonb(to_timestamp(edge))
        WHEN 'time without time zone' THEN to_jsonb(make_interval(secs => edge)::time)
        WHEN 'interval' THEN to_jsonb(make_interval(days => div(edge, 86400)::int,
                                                    secs => mod(edge, 86400)))
        WHEN 'money' THEN to_jsonb(edge::money)
        ELSE to_jsonb(edge) END;
END
$$;

-- The cut points for a _profile's cuts. In UTC, so that they do not depend on who asks.
CREATE FUNCTION pgdep._round_edges(cuts jsonb, type text) RETURNS jsonb
LANGUAGE plpgsql STABLE SET TimeZone = 'UTC' AS $$
DECLARE
    -- An edge closer than this to the next value could be read back as that value.
    blur CONSTANT numeric :=
        CASE type WHEN 'real' THEN 2e-7 WHEN 'double precision' THEN 3e-16 ELSE 0 END;
    edges numeric[];
    low numeric;
    near numeric;
    high numeric;
BEGIN
    IF type = 'time with time zone' THEN
        RETURN jsonb_path_query_array(cuts, '$[*][1]');
    END IF;
    FOR place IN 0 .. jsonb_array_length(cuts) - 1 LOOP
        low := pgdep._on_the_line(cuts -> place ->> 0, type);
        near := pgdep._on_the_line(cuts -> place ->> 1, type);
        high := pgdep._on_the_line(cuts -> place ->> 2, type);
        high := high - blur * abs(high);
        edges := edges || CASE
            WHEN NOT (low <= near AND near < high AND high - low < 'Infinity') THEN near
            WHEN type ~ '^(date|time|interval)'
                THEN pgdep._round_seconds(low, near, high, type ~ '^(date|timestamp)')
            ELSE pgdep._round_number(low, near, high) END;
    END LOOP;
    RETURN (SELECT jsonb_agg(pgdep._off_the_line(edge, type) ORDER BY edge)
            FROM (SELECT DISTINCT unnest(edges)) AS chosen (edge));
END
$$;
