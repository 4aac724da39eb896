-- Counts many pairs, each within the strata of its own given columns.

CREATE FUNCTION pgdep._scored_by_bitmaps(
    bitmaps varbit[], starts int[], levels int[], triples pgdep._triple[], drop_nulls boolean
) RETURNS SETOF pgdep._scored
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    triple pgdep._triple;
    cells pgdep._cells;
BEGIN
    FOREACH triple IN ARRAY triples LOOP
        cells := pgdep._intersected_cells(
            bitmaps, starts, levels, triple.x, triple.y, triple.given, drop_nulls);
        RETURN NEXT ROW(triple.id, pgdep._score_cells(cells, false), cells);
    END LOOP;
END
$$;

-- A rough time for one triple.
CREATE FUNCTION pgdep._grouping_seconds(request pgdep._request) RETURNS float8
LANGUAGE sql IMMUTABLE AS $$
    SELECT 1e-3 + 4e-7 * request.estimated_rows
$$;

CREATE FUNCTION pgdep._scored_by_grouping(
    request pgdep._request, columns pgdep._column[], triples pgdep._triple[]
) RETURNS SETOF pgdep._scored
LANGUAGE plpgsql STABLE AS $$
DECLARE
    most_queries CONSTANT int := 200;
    queries text[];
BEGIN
    FOR start IN 1 .. cardinality(triples) BY most_queries LOOP
        queries := ARRAY(
            SELECT pgdep._scoring_query(request, id, pgdep._cells_query(
                request, ARRAY[columns[x]], columns[y], pgdep._columns_at(columns, given), 0))
            FROM unnest(triples[start:start + most_queries - 1]));
        RETURN QUERY SELECT * FROM pgdep._read_scores(
            request, queries, cardinality(queries) * pgdep._grouping_seconds(request));
    END LOOP;
END
$$;

-- Each triple by the quickest method that can count it. The ids must differ. kept is NULL, or the
-- bitmaps of some of the columns.
CREATE FUNCTION pgdep._score_triples(
    request pgdep._request, columns pgdep._column[], kept pgdep._level_bitmaps,
    triples pgdep._triple[]
) RETURNS SETOF pgdep._scored
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    levels CONSTANT int[] := kept.levels;
    -- For each possible cell. Empty strata and exhausted rows are skipped.
    bitmap_seconds CONSTANT float8 := 3e-7 + 7e-11 * kept.total;
    parts CONSTANT int := 2 * pgdep._processes(pgdep._in_memory(request));
    can_share CONSTANT boolean :=
        kept.total * cardinality(kept.bitmaps) / 64 <= pgdep._most_shared_words();
    by_bitmaps pgdep._triple[];
    seconds float8;
    scored pgdep._scored;
    is_done boolean[];
BEGIN
    SELECT array_agg(triple), sum(2e-4 + cost) INTO by_bitmaps, seconds
    FROM unnest(triples) AS triple, LATERAL (
        SELECT bitmap_seconds * pgdep._combinations(levels, given || x || y)) AS priced (cost)
    WHERE given <> '{}' AND cost < pgdep._grouping_seconds(request);
    IF can_share AND seconds > 0.1 THEN
        RETURN QUERY SELECT * FROM pgdep._read_scores(pgdep._in_memory(request), ARRAY(
            SELECT format('SELECT * FROM pgdep._scored_by_bitmaps($1, %L, %L, %L, %L)',
                          kept.starts, levels, array_agg(triple), request.drop_nulls)
            FROM unnest(by_bitmaps) AS triple GROUP BY id % parts), seconds, kept.bitmaps);
    ELSIF by_bitmaps IS NOT NULL THEN
        RETURN QUERY SELECT * FROM pgdep._scored_by_bitmaps(
            kept.bitmaps, kept.starts, levels, by_bitmaps, request.drop_nulls);
    END IF;

    triples := ARRAY(SELECT triple FROM unnest(triples) AS triple
                     WHERE id NOT IN (SELECT id FROM unnest(by_bitmaps)));
    FOR scored IN SELECT * FROM pgdep._scored_by_codes(request, columns, triples) LOOP
        is_done[scored.id] := true;
        RETURN NEXT scored;
    END LOOP;
    RETURN QUERY SELECT * FROM pgdep._scored_by_grouping(request, columns, ARRAY(
        SELECT triple FROM unnest(triples) AS triple WHERE is_done[id] IS NULL));
END
$$;
