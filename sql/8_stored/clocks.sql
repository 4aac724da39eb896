-- Tells how many of a run's rows are new, by its size and by the columns that keep time.

-- Whether a column tells when its row was made, so that it moves on as rows arrive.
CREATE OR REPLACE FUNCTION pgdep._is_clock(name text, type text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(type ~ '^(date|timestamp .*)$', false) OR regexp_replace(
        name COLLATE "C", '([a-z])([A-Z])', E'\\1_\\2', 'g'
    ) ~* ('(^|(?<!per)[ _.])(year|yr|quarter|month|week|weekday|dow|day|date|dt|ds|timestamp|ts'
          '|batch|snapshot|(load|run)(?=_?id))(_?(id|key|num|number|no|of_?[a-z]+))?$')
$$;

-- The span of each clock, and how many rows lie beyond its span in the previous run.
CREATE FUNCTION pgdep._clock_readings(
    request pgdep._request, columns pgdep._column[], earlier jsonb
) RETURNS TABLE (name text, span text[], beyond bigint)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    clock pgdep._column;
    old jsonb;
BEGIN
    FOR clock IN
        SELECT * FROM unnest(columns) AS one WHERE pgdep._is_clock(one.name, type)
           AND type ~ '^(date|timestamp .*|(small|big)int|integer|numeric|text|.* varying)$'
    LOOP
        old := CASE WHEN earlier -> clock.name ->> 'type' = clock.type
                    THEN earlier -> clock.name -> 'span' END;
        RETURN QUERY SELECT clock.name, * FROM pgdep._read(request, pgdep._fill($sql$
            SELECT ARRAY[min(c1)::text, max(c1)::text] COLLATE "default", sum(n) FILTER (
                WHERE c1 < (SELECT $1[1]::{{type}}) OR c1 > (SELECT $1[2]::{{type}}))::bigint
            FROM ({{rows}}) AS clock$sql$, jsonb_build_object(
            'type', clock.type,
            'rows', pgdep._rows_or_groups(
                request, ARRAY[pgdep._computed(clock.name, clock.value, clock.type, NULL)]))),
            -- A date that goes back is no new row, but a month or a weekday starts again.
            ARRAY[CASE WHEN clock.type !~ '^(date|timestamp)' THEN old ->> 0 END, old ->> 1]
        ) AS reading (span text[], beyond bigint);
    END LOOP;
END
$$;

-- Whether no count has fallen in most columns, as when the earlier rows are all still there. A few
-- columns, such as a status, are often updated in place.
CREATE FUNCTION pgdep._keeps_its_counts(before pgdep._tally[], after pgdep._tally[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(avg((later.null_rows >= earlier.null_rows AND NOT EXISTS (
        SELECT FROM unnest(earlier.labels, earlier.counts) AS old (label, count)
        WHERE count > coalesce(later.counts[array_position(later.labels, label)], 0))
    )::int) > 0.5, true)
    FROM unnest(before) AS earlier JOIN unnest(after) AS later USING (name)
    WHERE earlier.bins IS NOT DISTINCT FROM later.bins
      AND (cardinality(earlier.labels) > 1 OR earlier.null_rows > 0)
$$;

-- The new rows, the date along which they came, if any, and each clock's span by name. earlier has
-- the previous run's stored tallies by name, and olds the same as an array.
CREATE FUNCTION pgdep._arrivals(
    request pgdep._request, columns pgdep._column[], tallies pgdep._tally[], olds pgdep._tally[],
    earlier jsonb, OUT new_rows float8, OUT clock pgdep._column, OUT spans jsonb
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    gained CONSTANT float8 :=
        (SELECT max(n) FROM unnest(tallies)) - (SELECT max(n) FROM unnest(olds));
    most_beyond float8;
    may_have_grown boolean := gained = 0;
    reading record;
BEGIN
    new_rows := greatest(0, gained);
    FOR reading IN
        SELECT one, span, beyond FROM pgdep._clock_readings(request, columns, earlier)
        JOIN unnest(columns) AS one USING (name) ORDER BY beyond NULLS FIRST, name
    LOOP
        spans[(reading.one).name] := to_jsonb(reading.span);
        most_beyond := reading.beyond;
        may_have_grown := may_have_grown OR reading.beyond BETWEEN gained / 2 AND 2 * gained;
        -- A rebuild or an update stamps old rows anew, so such a clock is passed over.
        CONTINUE WHEN reading.beyond > 2 * gained AND may_have_grown
                      AND pgdep._keeps_its_counts(olds, tallies);
        new_rows := greatest(new_rows, reading.beyond);
        IF reading.beyond >= new_rows / 2 AND (reading.one).type ~ '^(date|timestamp)' THEN
            clock := reading.one;
        END IF;
    END LOOP;
    -- Time has moved on in any case, so that the clocks' own changes are no drift.
    new_rows := greatest(new_rows, sign(most_beyond));
END
$$;
