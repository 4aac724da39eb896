-- Reads the tests across a join as a verdict, and says it in a sentence.

CREATE FUNCTION pgdep._verdict(result pgdep.relationship, degree_matters boolean, alpha float8)
RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN result.entity_p IS NULL THEN 'untestable'
        WHEN degree_matters AND result.pooled_p IS NULL THEN 'inseparable'
        WHEN degree_matters AND result.entity_p <= alpha AND result.pooled_p > alpha THEN 'degree'
        WHEN degree_matters AND result.entity_p > alpha AND result.pooled_p <= alpha
            THEN 'inconclusive'
        WHEN result.p_value <= alpha AND result.cluster_p <= alpha THEN 'mixed'
        WHEN result.p_value <= alpha THEN 'associated'
        WHEN result.cluster_p <= alpha THEN 'clustered'
        ELSE 'no_evidence' END
$$;

-- No sentence claims a cause: another trait of the parents would look the same.
CREATE FUNCTION pgdep._explanation(result pgdep.relationship, naive pgdep.dependency)
RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(CASE result.verdict
        WHEN 'untestable' THEN CASE
            WHEN result.parents = 0 THEN 'Not testable: no parent has children.'
            WHEN naive.x_levels = 1 THEN 'Not testable: %1$s has only one value.'
            WHEN naive.y_levels = 1 THEN 'Not testable: %2$s has only one value.'
            WHEN naive.x_levels = result.parents
                THEN 'Not testable: %1$s is different in every parent.'
            WHEN naive.status = 'key_y' THEN 'Not testable: %2$s never repeats.'
            ELSE 'Not testable: every shuffle of %1$s among the parents would give the same score.'
            END
        WHEN 'inseparable' THEN
            '%1$s cannot be told apart from the number of children here.'
        WHEN 'degree' THEN
            'The number of children may explain why %1$s goes with %2$s: '
            'there is no evidence beyond that.'
        WHEN 'inconclusive' THEN
            '%1$s goes with %2$s only among parents with equally many children, which may be '
            'a masked association or come of comparing just those.'
        WHEN 'mixed' THEN
            '%1$s is associated with %2$s, in which parents also differ in other ways.'
        WHEN 'associated' THEN CASE
            WHEN result.cluster_p IS NULL THEN '%1$s is associated with %2$s.'
            ELSE '%1$s is associated with %2$s, and parents were not found to differ otherwise.' END
        WHEN 'clustered' THEN
            'There is no evidence that %1$s goes with %2$s: children of one parent are alike, '
            'so a p-value that counts them as independent is unreliable.'
        ELSE 'There is no evidence that %1$s goes with %2$s.' END,
        result.x,
        CASE WHEN result.aggregate IS NULL THEN result.y
             ELSE format('%s(%s)', result.aggregate, coalesce(result.y, '*')) END)
$$;

-- What was left out of the tests.
CREATE FUNCTION pgdep._coverage_notes(result pgdep.relationship, degree_matters boolean)
RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT pgdep._notes(
        CASE WHEN greatest(result.childless, result.orphans, result.null_keys) > 0
             THEN pgdep._note('left_out', jsonb_build_object(
                 'childless', nullif(result.childless, 0), 'orphans', nullif(result.orphans, 0),
                 'null_keys', nullif(result.null_keys, 0))) END,
        CASE WHEN degree_matters AND result.pooled_p IS NOT NULL AND result.share_tested < 0.9
             THEN pgdep._note('few_comparable',
                              jsonb_build_object('percent', round(100 * result.share_tested))) END)
$$;

-- A row with its names and counts filled in gets its tests and what they say.
CREATE FUNCTION pgdep._judged(
    result pgdep.relationship, naive pgdep.dependency, finding pgdep._join_tests, alpha float8
) RETURNS pgdep.relationship
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tests CONSTANT pgdep._entity_tests := finding.tests;
BEGIN
    result.mu := naive.mu;
    result.strength := naive.strength;
    result.naive_p := naive.p_value;
    result.degree_p := pgdep._probability(tests.degree_log_p);
    result.log10_p := 0;
    result.p_value := 1;
    -- Children that all differ would only seem to vary, since rare levels share a vector's places.
    IF result.aggregate IS NOT NULL OR naive.status <> 'key_y' THEN
        result.entity_p := pgdep._probability(tests.entity_log_p);
        result.pooled_p := pgdep._probability(tests.pooled_log_p);
        result.cluster_p := pgdep._probability(finding.cluster_log_p);
        result.share_tested := tests.share_tested;
        result.log10_p := coalesce(tests.log_p, 0) / ln(10::float8);
        result.p_value := pgdep._probability(coalesce(tests.log_p, 0));
    END IF;
    result.verdict := pgdep._verdict(result, tests.degree_matters, alpha);
    result.explanation := pgdep._explanation(result, naive);
    result.q_value := CASE WHEN result.verdict NOT IN ('untestable', 'inseparable')
                           THEN result.p_value END;
    result.x_bins := naive.x_bins;
    result.y_bins := naive.y_bins;
    result.note := pgdep._sentences(pgdep._notes(
        pgdep._coverage_notes(result, tests.degree_matters), pgdep._drawn_note(tests),
        naive.notes));
    RETURN result;
END
$$;
