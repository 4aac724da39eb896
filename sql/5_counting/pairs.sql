-- Counts many pairs of columns: surveys them, plans, and runs the steps.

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

CREATE FUNCTION pgdep._grouped_pair_query(
    request pgdep._request, codings pgdep._coding[], first int, second int, given int[],
    kept_cells int
) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    x CONSTANT pgdep._column := (codings[first]).source;
    y CONSTANT pgdep._column := (codings[second]).source;
BEGIN
    RETURN format(
        'SELECT pgdep._evaluated_pair(%L, %s, %s, (%s), %s)', request.drop_nulls, first, second,
        pgdep._cells_query(request, ARRAY[x], y,
                           ARRAY(SELECT (codings[place]).source FROM unnest(given) AS place),
                           greatest(3, kept_cells)),
        kept_cells);
END
$$;

-- The pairs that the plan for these codings measures. It leaves out those with a missed value.
CREATE FUNCTION pgdep._run_steps(
    request pgdep._request, codings pgdep._coding[], firsts int[], seconds int[], given int[],
    kept_cells int, share float8
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Queries are run once their text is this long, so that it never grows with the job.
    most_bytes CONSTANT int := 16000000;
    steps CONSTANT pgdep._pass[] :=
        ARRAY(SELECT pgdep._passes(request, codings, firsts, seconds, given));
    whole_cost CONSTANT float8 := (SELECT sum(cost + measuring_cost) FROM unnest(steps));
    share_per_second CONSTANT float8 := share / whole_cost;
    legends CONSTANT pgdep._legend[] := ARRAY(SELECT pgdep._legend_of(request, coding, kept_cells)
                                              FROM unnest(codings) AS coding);
    shared_places CONSTANT int[] := ARRAY(
        SELECT DISTINCT unnest(pass.firsts || pass.seconds) FROM unnest(steps) AS pass
        WHERE is_shared);
    shared CONSTANT record := pgdep._shared_rows(request, codings, shared_places, given);
    step pgdep._pass;
    steps_left int := cardinality(steps);
    tables text;
    added text[];
    queries text[] := ARRAY[]::text[];
    bytes bigint := 0;
    cost float8 := 0;
BEGIN
    IF shared.overflows THEN
        request.estimated_rows := shared.total;
        RETURN QUERY SELECT * FROM pgdep._run_steps(
            request, codings, firsts, seconds, given, kept_cells, share);
        RETURN;
    END IF;
    FOREACH step IN ARRAY steps LOOP
        tables := CASE
            WHEN step.is_shared THEN format(
                'SELECT (counted).* FROM pgdep._tile_tables($1, %L, %L)', shared.layout, step)
            WHEN step.method = 'tiles' THEN pgdep._tile_query(request, codings, step, given)
            -- One process then does it all, so it must be a small part of the work.
            WHEN step.method = 'bitmaps' AND step.firsts || step.seconds <@ shared_places
                 AND step.cost < whole_cost / (2 * pgdep._processes(request))
                THEN pgdep._shared_bitmaps_query((shared.layout).fields, step) END;
        IF tables IS NOT NULL THEN
            added := ARRAY[pgdep._measuring_query(
                request, legends, step.firsts || step.seconds, tables,
                (pgdep._stratum_code(codings, given)).z_null, kept_cells)];
        ELSIF step.method = 'bitmaps' THEN
            added := pgdep._count_by_bitmaps(request, codings, legends, step, kept_cells,
                                             step.cost * share_per_second);
            step.cost := 0;
        ELSE
            added := ARRAY[pgdep._grouped_pair_query(request, codings, step.firsts[1],
                                                     step.seconds[1], given, kept_cells)];
        END IF;
        queries := queries || added;
        bytes := bytes + pg_column_size(added);
        cost := cost + step.cost + step.measuring_cost;
        steps_left := steps_left - 1;

        IF steps_left = 0 OR bytes > most_bytes THEN
            RETURN QUERY
            SELECT (pair).* FROM pgdep._read_all(
                request, queries, 'pair pgdep._pair', cost, cost * share_per_second, shared.words)
                AS measured (pair pgdep._pair);
            queries := '{}';
            bytes := 0;
            cost := 0;
        END IF;
    END LOOP;
END
$$;

-- The codings that a sample suggests for the columns of some pairs, followed by the given ones.
CREATE FUNCTION pgdep._first_codings(
    request pgdep._request, columns pgdep._column[], firsts int[], seconds int[], kept_cells int,
    OUT codings pgdep._coding[], OUT given int[]
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    one pgdep._column;
BEGIN
    given := '{}';
    FOREACH one IN ARRAY pgdep._countable_columns(request, request.given) LOOP
        one.is_key := false;
        columns := columns || one;
        given := given || cardinality(columns);
    END LOOP;
    codings := pgdep._sampled_codings(request, columns, ARRAY(
        SELECT DISTINCT unnest(firsts || seconds || given)
        WHERE pgdep._is_worth_coding(request, cardinality(firsts))));
    codings := pgdep._with_ranks(request, codings, kept_cells);
END
$$;

-- firsts and seconds are places in columns. A pair's count table is returned too, with its labels,
-- if it has at most kept_cells cells and neither column is a key.
CREATE FUNCTION pgdep._count_pairs(
    request pgdep._request, columns pgdep._column[], firsts int[], seconds int[],
    kept_cells int DEFAULT 0
) RETURNS SETOF pgdep._pair
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET work_mem = '64MB' AS $$
DECLARE
    codings pgdep._coding[];
    given int[];
    pair pgdep._pair;
    done bigint[] := ARRAY[]::bigint[];
    is_counted boolean[];
BEGIN
    -- A sample's codes come first. If it missed values, all rows are surveyed. If the rows differ
    -- from pass to pass, or equal values print differently, GROUP BY is left.
    FOR attempt IN 1 .. 3 LOOP
        SELECT array_agg(a ORDER BY place), array_agg(b ORDER BY place) INTO firsts, seconds
        FROM unnest(firsts, seconds) WITH ORDINALITY AS pairs (a, b, place)
        LEFT JOIN unnest(done) AS finished (key) ON key = a::bigint << 32 | b
        WHERE key IS NULL;
        EXIT WHEN firsts IS NULL;

        IF request.kind = 'stand_in' THEN
            PERFORM pgdep._ask_for_pairs(request, columns, firsts, seconds, kept_cells);
        END IF;
        IF attempt = 1 THEN
            request := pgdep._with_estimate(request, ARRAY(SELECT name FROM unnest(columns)));
            SELECT * INTO codings, given
            FROM pgdep._first_codings(request, columns, firsts, seconds, kept_cells);
        END IF;
        FOR place IN 1 .. cardinality(codings) LOOP
            IF attempt = 2 AND codings[place].state = 'sampled' AND is_counted[place] IS NULL THEN
                codings[place].state := 'doubtful';
            ELSIF attempt = 3 THEN
                codings[place] := ROW(codings[place].source, NULL, NULL, NULL, NULL);
            END IF;
        END LOOP;
        codings := pgdep._with_ranks(request, pgdep._settled_codings(request, codings), kept_cells);

        FOR pair IN
            SELECT * FROM pgdep._run_steps(request, codings, firsts, seconds, given, kept_cells,
                                           CASE attempt WHEN 1 THEN 1 ELSE 0 END)
        LOOP
            done := done || (pair.first::bigint << 32 | pair.second);
            is_counted[pair.first] := true;
            is_counted[pair.second] := true;
            RETURN NEXT pair;
        END LOOP;
    END LOOP;
END
$$;
