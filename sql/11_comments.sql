COMMENT ON TYPE pgdep.dependency IS 'How well x predicts y. Undefined values are NULL.';
COMMENT ON TYPE pgdep.cell IS 'One cell of a count table.';
COMMENT ON TYPE pgdep.implication IS 'The four cells of two binary columns, and their rule.';
COMMENT ON TYPE pgdep.plan_step IS 'One step of a scan, with its estimated cost.';

DO $$
DECLARE
    place text;
    meaning text;
BEGIN
    FOR place, meaning IN VALUES
        ('dependency.x', 'The predicting column, or several joined by commas.'),
        ('dependency.y', 'The predicted column.'),
        ('dependency.tau', 'Goodman and Kruskal''s tau: the share of errors in guessing y that '
                           'knowing x removes. Chance inflates it when x has many levels.'),
        ('dependency.mu', 'tau corrected for chance: 0 on average if x says nothing about y, '
                          '1 if x determines y. It can be negative. Rank by this.'),
        ('dependency.pdep', 'The chance that two rows drawn from one level of x agree on y.'),
        ('dependency.direction', 'x->y or y->x, whichever predicts better, or none.'),
        ('dependency.p_value', 'The chance of so high a mu if x says nothing about y.'),
        ('dependency.n', 'The rows measured.'),
        ('dependency.status', 'ok, or why there is no test: empty, constant_y, constant_x, '
                              'key_x, key_y, untestable or unsupported.'),
        ('dependency.pdep_y', 'The chance that any two rows agree on y.'),
        ('dependency.expected_pdep', 'The mean of pdep when y is shuffled.'),
        ('dependency.expected_tau', 'The mean of tau when y is shuffled.'),
        ('dependency.tau_reverse', 'tau for y predicting x.'),
        ('dependency.mu_reverse', 'mu for y predicting x.'),
        ('dependency.x_levels', 'The distinct values or bins of x that occur.'),
        ('dependency.y_levels', 'The distinct values or bins of y that occur.'),
        ('dependency.log10_p', 'The logarithm of p_value, which does not underflow.'),
        ('dependency.q_value', 'p_value adjusted by Benjamini and Hochberg''s method for the '
                               'testable rows of the same call.'),
        ('dependency.coarse', 'Whether so few tables are possible that p_value is rough.'),
        ('dependency.mu_low', 'The lower end of a 95% interval for the population''s tau.'),
        ('dependency.mu_high', 'The upper end of a 95% interval for the population''s tau.'),
        ('dependency.chi2', 'Pearson''s chi-square, without continuity correction.'),
        ('dependency.dof', 'The degrees of freedom of chi2.'),
        ('dependency.chi2_p', 'The p-value of chi2, which takes rows to be independent.'),
        ('dependency.cramers_v', 'Cramer''s V.'),
        ('dependency.theil_u', 'The share of the entropy of y that x explains.'),
        ('dependency.lambda', 'The share of errors in guessing the commonest y that x removes.'),
        ('dependency.g3', 'The largest share of rows on which x determines y exactly.'),
        ('dependency.given', 'The columns held fixed.'),
        ('dependency.unit', 'The key of the entities that p_value counts in place of rows.'),
        ('dependency.x_bins', 'The bins of x, as JSON that the bins option takes.'),
        ('dependency.y_bins', 'The bins of y, as JSON that the bins option takes.'),
        ('dependency.null_rows', 'Rows with a NULL in x, y or a given column, kept or dropped.'),
        ('dependency.sample', 'The fraction of rows sampled. NULL if all were read.'),
        ('dependency.note', 'What a reader should know about this row.'),
        ('cell.x_value', 'The value or bin of x.'),
        ('cell.y_value', 'The value or bin of y.'),
        ('cell.n', 'The rows with both.'),
        ('cell.x_total', 'The rows with this x.'),
        ('cell.y_total', 'The rows with this y.'),
        ('cell.share', 'n over x_total.'),
        ('cell.expected', 'What n would be if x and y were independent.'),
        ('cell.lift', 'n over expected.'),
        ('implication.tt', 'The rows with x true and y true.'),
        ('implication.tf', 'The rows with x true and y false.'),
        ('implication.ft', 'The rows with x false and y true.'),
        ('implication.ff', 'The rows with x false and y false.'),
        ('implication.x_implies_y', 'Of the rows with x true, the share with y true.'),
        ('implication.y_implies_x', 'Of the rows with y true, the share with x true.'),
        ('implication.direction', 'x->y or y->x, whichever rule holds more often, or none.'),
        ('plan_step.method', 'What the step does.'),
        ('plan_step.pairs', 'The unordered pairs that it counts.'),
        ('plan_step.columns', 'The columns that it reads.'),
        ('plan_step.estimated_rows', 'The planner''s estimate of the rows in one pass.'),
        ('plan_step.estimated_seconds', 'A rough estimate of its time, with workers.'),
        ('plan_step.query', 'One of its queries.')
    LOOP
        EXECUTE format('COMMENT ON COLUMN pgdep.%s IS %L', place, meaning);
    END LOOP;
END
$$;
