-- What a person should know about a result. A note is a JSON object with a code and values, and
-- this file alone turns those into its text.

CREATE FUNCTION pgdep._wording(code text, "values" jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    RETURN CASE code
        -- Statuses.
        WHEN 'empty' THEN 'Not testable: there are no rows.'
        WHEN 'constant_y' THEN 'Not testable: {{y}} has only one value.'
        WHEN 'constant_x' THEN 'Not testable: {{x}} has only one value.'
        WHEN 'key_x' THEN 'Not testable: {{x}} is different in every row.'
        WHEN 'key_y' THEN 'Not testable: {{y}} is different in every row.'
        WHEN 'untestable' THEN 'Not testable: every shuffle of {{y}} would give the same score.'
        WHEN 'unsupported' THEN 'Not testable: {{x}} or {{y}} has a type that cannot be grouped.'
        WHEN 'identifier' THEN
            'Not counted: {{column}} has too many different values. Name it in columns to count it.'
        WHEN 'too_large' THEN
            'Not counted: {{x}} and {{y}} have too many combinations. Use sample or more work_mem.'
        WHEN 'document' THEN 'Not counted: {{column}} holds JSON objects, whose keys are columns.'
        WHEN 'sample' THEN 'From a sample of {{percent}}% of the rows.'

        -- Why a column is of its kind.
        WHEN 'because_bins' THEN 'The bins option says so.'
        WHEN 'because_type' THEN 'By its type.'
        WHEN 'because_ungroupable' THEN 'PostgreSQL cannot group its type.'
        WHEN 'because_objects' THEN 'It holds JSON objects, whose keys are columns.'
        WHEN 'because_one_value' THEN 'It has only one value.'
        WHEN 'because_few_values' THEN 'It has few values.'
        WHEN 'because_unique' THEN 'It is declared unique.'
        WHEN 'because_distinct' THEN 'It is different in every row.'
        WHEN 'because_seldom_repeats' THEN 'Its values hardly repeat.'
        WHEN 'because_many_values' THEN 'It has over 100,000 values.'
        WHEN 'because_serial' THEN 'A sequence gives its values.'
        WHEN 'because_primary_key' THEN 'It is part of the primary key.'
        WHEN 'because_foreign_key' THEN 'It is a foreign key.'
        WHEN 'because_named_as_code' THEN 'It is named like a code.'
        WHEN 'because_sequence' THEN 'It numbers the rows.'
        WHEN 'because_long_numbers' THEN 'Its numbers are as long as serial numbers.'
        WHEN 'because_jagged' THEN 'Neighbouring numbers are not alike in frequency.'
        WHEN 'because_even' THEN 'Nothing shows that its numbers measure anything.'
        WHEN 'because_fractions' THEN 'It has many values, some of them fractions.'
        WHEN 'because_varied' THEN 'Its numbers hardly repeat, and do not number the rows.'
        WHEN 'because_thins_out' THEN 'Its numbers thin out towards one end.'
        WHEN 'because_smooth' THEN 'Neighbouring numbers are alike in frequency.'
        WHEN 'because_heaped' THEN 'Round numbers are the commonest.'
        WHEN 'because_years' THEN 'Its numbers look like years.'
        WHEN 'because_signed' THEN 'Its numbers lie on both sides of zero.'
        WHEN 'because_named_as_quantity' THEN 'It is named like a quantity, and could be one.'

        -- Columns and their NULLs.
        WHEN 'nulls_carry_all' THEN
            'NULLs carry this dependency: without them, nothing is left to test.'
        WHEN 'nulls_carry_most' THEN
            'NULLs carry most of this dependency: without them, mu is {{mu}}.'

        -- Permutation tests.
        WHEN 'exact_p' THEN 'The p-value is exact.'
        WHEN 'permuted_p' THEN 'The p-value is from {{draws}} permutations.'

        -- Units.
        WHEN 'unit' THEN 'p_value counts the {{entities}} values of {{unit}}, not rows.'
        WHEN 'entities_drawn' THEN
            'To bound its memory, the test uses a fixed sample of {{entities}} entities.'
        WHEN 'unit_untestable' THEN
            'Not testable: every shuffle among the values of {{unit}} would give the same score.'
        WHEN 'alike_in_unit' THEN 'p_value allows for rows of one {{unit}} being alike.'
        WHEN 'alike_in_order' THEN 'p_value allows for rows that are close in {{unit}} being alike.'
        WHEN 'alike_as_stored' THEN 'p_value allows for rows that are stored together being alike.'
        WHEN 'unit_out_of_reach' THEN
            'No p_value: rows of one {{unit}} are alike, and that test cannot run on this source.'
        WHEN 'significant_by_rows' THEN 'If rows were independent, p_value would be below 0.01.'
        WHEN 'main_stratum' THEN 'Each {{unit}} counts only in the stratum with most of its rows.'
        WHEN 'degree_may_explain' THEN
            'The unequal numbers of rows for each {{unit}} may explain the dependency.'

        -- Drivers.
        WHEN 'leak' THEN
            'Likely leak: it all but determines {{y}}, so one may be derived from the other.'
        WHEN 'names_things' THEN
            'It has so many values that it names things rather than describes them.'
        WHEN 'filled_by_outcome' THEN
            'Likely leak: it is filled in only where {{y}} has one value, so it may follow from it.'
        WHEN 'leaks_left_out' THEN 'Left out as likely leaks: {{names}}.'
        WHEN 'sample_searched' THEN 'A sample was searched and tested. The figures are of all rows.'
        WHEN 'nothing_to_follow' THEN 'No declared foreign key leads to a table that you may read.'
        WHEN 'null_targets' THEN 'Left out: {{rows}} rows in which {{y}} is NULL.'
        WHEN 'children_may_explain' THEN
            'It does not matter at an equal number of children, so their number may explain it.'

        -- Change.
        WHEN 'parts_the_sides' THEN 'The two sides share almost no value of {{x}}, so it is last.'
        WHEN 'restates_rate' THEN '{{x}} all but determines {{y}}, so it is last.'
        WHEN 'says_the_same' THEN '{{x}} says much the same as {{original}}.'
        WHEN 'other_values' THEN 'The {{values}} values of {{x}} that add least, together.'

        -- Rules.
        WHEN 'key_rule' THEN 'A key: it determines every other column.'
        WHEN 'sampled_key' THEN 'A key in the sample: other rows may repeat it.'
        WHEN 'sampled_rule' THEN 'No row of the sample breaks it, but other rows may.'
        WHEN 'thin_rule' THEN 'Could be chance: too few rows bear it out.'

        -- The network.
        WHEN 'copy' THEN '{{copy}} is a copy of {{original}}, whose other edges stand for both.'
        WHEN 'too_many_values' THEN 'These columns have too many values to be tested given others.'

        -- Related tables.
        WHEN 'left_out' THEN format('Left out: %s.', concat_ws(', ',
            'parents without children (' || ("values" ->> 'childless') || ')',
            'children whose parent is missing (' || ("values" ->> 'orphans') || ')',
            'children without a key (' || ("values" ->> 'null_keys') || ')'))
        WHEN 'few_comparable' THEN 'Parents that can be compared at an equal number of children '
                                   'have {{percent}}% of the children.'
        END;
END
$$;

-- One note, or NULL without a code. options is as in _refuse.
CREATE FUNCTION pgdep._note(code text, "values" jsonb DEFAULT '{}', options jsonb DEFAULT NULL)
RETURNS jsonb
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN CASE WHEN code IS NOT NULL THEN jsonb_strip_nulls(jsonb_build_object(
        'code', code, 'values', "values", 'options', options,
        'text', pgdep._fill(pgdep._wording(code, "values"), "values"))) END;
END
$$;

-- Notes, lists of notes and NULLs, as one list. NULL if it is empty.
CREATE FUNCTION pgdep._notes(VARIADIC parts jsonb[]) RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT nullif(jsonb_path_query_array(to_jsonb(parts), '$[*][*] ? (exists(@.code))'), '[]')
$$;

-- The text of a note or a hint, followed by any options as SQL would take them.
CREATE FUNCTION pgdep._worded(remark jsonb) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF NOT remark ? 'options' THEN
        RETURN remark ->> 'text';
    END IF;
    RETURN format('%s: %s.', remark ->> 'text', (
        SELECT string_agg((
            SELECT string_agg(format('%s => %L', key, CASE jsonb_typeof(value)
                WHEN 'array' THEN ARRAY(SELECT jsonb_array_elements_text(value))::text
                ELSE value #>> '{}' END), ', ')
            FROM jsonb_each(choice)), '; or ')
        FROM jsonb_array_elements(remark -> 'options') AS choice));
END
$$;

-- A note, or a list of them, as a result's note column.
CREATE FUNCTION pgdep._sentences(notes jsonb) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
    sentences text;
BEGIN
    notes := pgdep._notes(notes);
    FOR place IN 0 .. coalesce(jsonb_array_length(notes), 0) - 1 LOOP
        sentences := concat_ws(' ', sentences, pgdep._worded(notes -> place));
    END LOOP;
    RETURN sentences;
END
$$;
