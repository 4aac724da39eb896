-- Puts the p-values of permutation tests into a scan's rows.

-- tests has an object for each refined row: x, y, p_value, draws (0 if exact) and the leaning.
CREATE FUNCTION pgdep._refined(results pgdep.dependency[], tests jsonb)
RETURNS SETOF pgdep.dependency
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_nestloop = off AS $$
DECLARE
    test record;
    result pgdep.dependency;
BEGIN
    FOR test IN
        WITH places AS (SELECT x, y, ordinality::int AS place FROM unnest(results) WITH ORDINALITY)
        SELECT made.*, own.place, other.place AS reverse
        FROM jsonb_to_recordset(tests)
            AS made (x text, y text, p_value float8, draws int, leaning text)
        JOIN places AS own USING (x, y)
        JOIN places AS other ON (other.x, other.y) = (made.y, made.x)
    LOOP
        result := results[test.place];
        result.p_value := test.p_value;
        result.naive_p := test.p_value;
        result.log10_p := log(test.p_value);
        result.notes := pgdep._notes(result.notes, pgdep._note(
            CASE test.draws WHEN 0 THEN 'exact_p' ELSE 'permuted_p' END,
            jsonb_build_object('draws', to_char(test.draws, 'FM9,999,999'))));
        result.note := pgdep._sentences(result.notes);
        result.direction :=
            pgdep._direction(test.leaning, test.p_value, results[test.reverse].p_value);
        results[test.place] := result;
        results[test.reverse].direction := pgdep._reversed(result.direction);
    END LOOP;
    RETURN QUERY SELECT * FROM pgdep._ranked(results);
END
$$;
