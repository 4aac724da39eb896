COMMENT ON TYPE pgdep.driver IS 'How well a column predicts the target, alone and with others.';
COMMENT ON TYPE pgdep.functional_dependency IS 'A rule "x determines y", or a key.';
COMMENT ON TYPE pgdep.violation IS 'A row that disagrees with most rows of the same x.';
COMMENT ON TYPE pgdep.edge IS 'A dependency that no other columns explain.';
COMMENT ON TYPE pgdep.statistics_suggestion IS 'Extended statistics that the planner lacks.';

DO $$
DECLARE
    described record;
BEGIN
    FOR described IN VALUES
        ('driver.step', 'When the greedy combination takes x. NULL if it does not.'),
        ('driver.gain', 'The partial mu of x, given the columns of the earlier steps.'),
        ('driver.same_as', 'A column, at least as strong, that says the same as x.'),
        ('driver.leak', 'Whether x predicts y so well that one may be derived from the other.'),
        ('driver.identifier', 'Whether x has so many values that it names things.'),
        ('driver.gain_p', 'The p-value of gain, times the number of columns that competed.'),
        ('driver.combined_mu', 'The mu of x together with the columns of the earlier steps.'),
        ('driver.leading_values', 'Up to three values of x that raise the rate of a value of y: '
                                  'x_value, y_value, x_total, rate and lift.'),
        ('functional_dependency.y', 'The determined column. NULL for a key.'),
        ('functional_dependency.exact', 'Whether no row breaks the rule.'),
        ('functional_dependency.violating_rows', 'The rows outside the commonest y of their x.'),
        ('functional_dependency.is_key', 'Whether no two rows without NULLs share their x.'),
        ('functional_dependency.x_columns', 'The names in x.'),
        ('violation.row_key', 'The row''s primary or unique key, or else all of its columns.'),
        ('violation.x_value', 'The row''s x.'),
        ('violation.y_value', 'The row''s y.'),
        ('violation.expected', 'The commonest y of the rows with this x; of several, the first.'),
        ('violation.share', 'The share of the rows with this x that hold the expected y.'),
        ('violation.tied', 'Whether another y is as common as the expected one.'),
        ('violation.x_total', 'The rows with this x.'),
        ('edge.p_value', 'The largest p-value of the pair''s tests, alone and given neighbours.'),
        ('edge.tests', 'The conditional tests that could have removed the edge.'),
        ('statistics_suggestion.ddl', 'The statement to run, before an ANALYZE.'),
        ('statistics_suggestion.columns', 'The two columns.'),
        ('statistics_suggestion.mu', 'The larger of their two mu.'),
        ('statistics_suggestion.reason', 'Why, in a sentence.'),
        ('statistics_suggestion.underestimate', 'Roughly, the rows that equal a typical row in '
                                                'both columns, over the planner''s estimate.')
        UNION ALL
        -- The others mean what they do in pgdep.dependency.
        SELECT format('%s.%I', relname, own.attname),
               col_description(shared.attrelid, shared.attnum)
        FROM pg_class JOIN pg_attribute AS own ON own.attrelid = pg_class.oid
        JOIN pg_attribute AS shared
            ON shared.attrelid = 'pgdep.dependency'::regclass AND shared.attname = own.attname
        WHERE relnamespace = 'pgdep'::regnamespace
          AND relname IN ('driver', 'functional_dependency', 'edge', 'statistics_suggestion')
          AND (relname, own.attname) NOT IN (
              ('functional_dependency', 'y'), ('edge', 'p_value'), ('statistics_suggestion', 'mu'))
    LOOP
        EXECUTE format('COMMENT ON COLUMN pgdep.%s IS %L', described.column1, described.column2);
    END LOOP;
END
$$;
