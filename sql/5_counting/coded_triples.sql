-- Counts triples that are too large for bitmaps, from rows that are coded once and kept in memory.

-- The query for a triple's _cells, from the words in $1.
CREATE FUNCTION pgdep._triple_query(
    codings pgdep._coding[], fields pgdep._field[], triple pgdep._triple
) RETURNS text
LANGUAGE sql STABLE AS $$
    -- The codes are joined into one key, since one integer hashes faster.
    SELECT format($sql$
        SELECT ROW(array_agg((%s)::int), array_agg(c%s::int), array_agg(c%s::int), array_agg(n),
                   %L, %L, %L, NULL, NULL, false, false)::pgdep._cells
        FROM (SELECT %s, count(*) AS n
              FROM (SELECT %s AS key FROM (SELECT %s) AS words) AS keys GROUP BY key) AS cells
        $sql$,
        stratum.code, triple.x, triple.y, stratum.z_null,
        pgdep._null_code(codings[triple.x]), pgdep._null_code(codings[triple.y]),
        string_agg(format('(key >> %s) & %s AS c%s', start, mask, place), ', '),
        string_agg(format('((w%s %s %s) & %s::bigint)', word,
                          CASE WHEN shift < start THEN '<<' ELSE '>>' END, abs(shift - start),
                          mask << start), ' | '),
        string_agg(DISTINCT format('unnest($1[%1$s].by_row) AS w%1$s', word), ', '))
    FROM (SELECT place, word, shift, (1::bigint << bits) - 1 AS mask,
                 (sum(bits) OVER (ORDER BY word, shift) - bits)::int AS start
          FROM unnest(triple.given || triple.x || triple.y) AS place,
               LATERAL (SELECT (fields[place]).*) AS field) AS parts,
         pgdep._stratum_code(codings, triple.given) AS stratum
    GROUP BY stratum.code, stratum.z_null
$$;

-- It leaves out the triples that have no codes, or a value that the survey missed, and all of them
-- if the rows do not fit in memory.
CREATE FUNCTION pgdep._scored_by_codes(
    request pgdep._request, columns pgdep._column[], triples pgdep._triple[]
) RETURNS SETOF pgdep._scored
LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- With fewer, coding would cost more than it saves.
    least_triples CONSTANT int := 8;
    places int[] := ARRAY(SELECT DISTINCT unnest(given || x || y) FROM unnest(triples));
    codings pgdep._coding[];
    levels int[];
    shared record;
BEGIN
    IF cardinality(triples) < least_triples OR request.weight IS NOT NULL
       OR request.kind NOT IN ('table', 'view')
       OR request.estimated_rows > pgdep._most_shared_words() THEN
        RETURN;
    END IF;
    codings := pgdep._codings_up_to(request, columns, places, pgdep._most_codes());
    levels := ARRAY(SELECT coding.levels FROM unnest(codings) AS coding);
    places := ARRAY(SELECT place FROM unnest(places) AS place WHERE levels[place] > 0);
    IF request.estimated_rows * (SELECT ceil(sum(pgdep._word_share(levels[place])))
                                 FROM unnest(places) AS place) > pgdep._most_shared_words() THEN
        RETURN;
    END IF;
    shared := pgdep._shared_rows(request, codings, places, '{}');
    RETURN QUERY SELECT * FROM pgdep._read_scores(pgdep._in_memory(request), ARRAY(
        SELECT pgdep._scoring_query(
                   request, id, pgdep._triple_query(codings, (shared.layout).fields, triple))
               || ' WHERE 0 <> ALL ((cells).z || (cells).x || (cells).y)'
        FROM unnest(triples) AS triple
        WHERE shared.words IS NOT NULL AND given <> '{}'
          AND pgdep._combinations(levels, given || x || y) < 2 ^ 28
          AND cardinality(given) < 30
    ), cardinality(triples) * (1e-3 + 2e-7 * request.estimated_rows), shared.words);
END
$$;
