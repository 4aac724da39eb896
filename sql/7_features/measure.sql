-- The aggregate that measures any count query.
--
-- Its state is {cursor, x type, y type, x collation, y collation, total, rows parked, x, y, n...}.
-- PostgreSQL copies a state for every row, so a long one is parked in a cursor, whose name starts
-- the next. That keeps the time linear, and needs no write.

CREATE FUNCTION pgdep._first_state(x anyelement, y anycompatible) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- coalesce gives the type under a domain, which might refuse an outer join's NULL.
    types CONSTANT oid[] := ARRAY[pg_typeof(coalesce(x, NULL)), pg_typeof(coalesce(y, NULL))];
    x_collates CONSTANT boolean := (SELECT typcollation <> 0 FROM pg_type WHERE oid = types[1]);
    y_collates CONSTANT boolean := (SELECT typcollation <> 0 FROM pg_type WHERE oid = types[2]);
    -- A call has one collation for all of its arguments: the default one, if theirs conflict.
    shared CONSTANT text := CASE WHEN x_collates THEN pg_collation_for(x)
                                 WHEN y_collates THEN pg_collation_for(y) END;
BEGIN
    IF x_collates AND y_collates
       AND NOT (SELECT collisdeterministic FROM pg_collation WHERE oid = to_regcollation(shared))
    THEN
        PERFORM pgdep._refuse(
            'measure cannot tell whether x or y has a nondeterministic collation',
            'Use pgdep.tau with weight, or add COLLATE "C" to compare both byte by byte.', '42P22');
    END IF;
    RETURN ARRAY[NULL, format_type(types[1], -1), format_type(types[2], -1),
                 CASE WHEN x_collates THEN shared END, CASE WHEN y_collates THEN shared END,
                 '0', '0'];
END
$$;

CREATE OR REPLACE FUNCTION pgdep._measure_step(
    state text[], x anyelement, y anycompatible, n float8
) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
DECLARE
    held_rows CONSTANT int := 100;
    held_bytes CONSTANT int := 100000;
    most_rows int;
    parked refcursor;
BEGIN
    IF (n BETWEEN 0 AND 1e15 AND n = trunc(n)) IS NOT TRUE THEN
        PERFORM pgdep._refuse(format('a count cannot be %s', coalesce(n::text, 'NULL')),
                              'n counts rows: a whole number from 0 to 10^15.');
    ELSIF state IS NULL THEN
        state := pgdep._first_state(x, y);
    ELSIF cardinality(state) > 7 + 3 * (held_rows - 1) OR pg_column_size(state) > held_bytes THEN
        OPEN parked NO SCROLL FOR SELECT state;
        state := parked::text || state[2:6] || (state[7]::int + (cardinality(state) - 7) / 3)::text;
        most_rows := pgdep._most_cells(current_setting('work_mem')) / 3;
        IF state[7]::int >= most_rows THEN
            PERFORM pgdep._refuse(
                format('measure is given more than the limit of %s rows', most_rows),
                'Count them with GROUP BY first, or use pgdep.tau. '
                'A work_mem above 64MB raises the limit.', '54000');
        END IF;
    END IF;
    state[6] := state[6]::bigint + n::bigint;
    IF state[6]::bigint > 1e15 THEN
        PERFORM pgdep._refuse('the counts add up to more than the limit of 10^15',
                              'n counts rows.', '22003');
    END IF;
    RETURN state || ARRAY[x::text, y::text, n::bigint::text];
END
$$;

-- The expression that reads a value back from its text, so that it is compared as its type is.
CREATE FUNCTION pgdep._typed_again(value text, type text, collation_name text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF type IN ('record', 'record[]') THEN
        RETURN value;
    END IF;
    EXECUTE format('SELECT NULL::%s ORDER BY 1', type);
    RETURN format('%s::%s %s', value, type, 'COLLATE ' || collation_name);
EXCEPTION WHEN undefined_function THEN
    RETURN value;
END
$$;

CREATE FUNCTION pgdep._unparked(state text[]) RETURNS TABLE (x text, y text, n bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parked refcursor;
    elements text[];
BEGIN
    LOOP
        -- Expanded, so that a subscript does not walk the array.
        elements := state;
        FOR place IN 8 .. coalesce(cardinality(elements), 0) BY 3 LOOP
            x := elements[place];
            y := elements[place + 1];
            n := elements[place + 2]::bigint;
            RETURN NEXT;
        END LOOP;
        parked := state[1]::refcursor;
        EXIT WHEN parked IS NULL;
        FETCH parked INTO state;
        CLOSE parked;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION pgdep._measure_end(state text[]) RETURNS pgdep.dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    request pgdep._request;
    x pgdep._column;
    y pgdep._column;
    cells pgdep._cells;
BEGIN
    x.name := 'x';
    y.name := 'y';
    x.level := pgdep._typed_again('x', coalesce(state[2], 'text'), state[4]);
    y.level := pgdep._typed_again('y', coalesce(state[3], 'text'), state[5]);
    request := pgdep._derived(request, 'pgdep._unparked($1)');
    request.search_path := 'pg_catalog, pg_temp';
    request.work_mem := pgdep._work_mem();
    request.weight := 'n';
    request.drop_nulls := false;
    cells := (SELECT counted FROM pgdep._read(
                  request, pgdep._cells_query(request, ARRAY[x], y, '{}'), state
              ) AS one_row (counted pgdep._cells));
    RETURN (pgdep._measured_pair(request, ARRAY[x, y], 1, 2, cells)).forward;
END
$$;

CREATE OR REPLACE AGGREGATE pgdep.measure(x anyelement, y anycompatible, n float8) (
    SFUNC = pgdep._measure_step, STYPE = text[],
    FINALFUNC = pgdep._measure_end, FINALFUNC_MODIFY = READ_WRITE
);
COMMENT ON AGGREGATE pgdep.measure(anyelement, anycompatible, float8) IS
    'How well x predicts y in rows of counts n. Repeated cells are added, and NULL is a value.';
